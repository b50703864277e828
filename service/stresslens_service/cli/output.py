"""Writing over a user's earlier output without risking it."""

import csv
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO


class OutputError(Exception):
    pass


@contextmanager
def failing_plainly(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(f"{path}: {error.strerror}.") from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise OutputError(
            f"{path} exists and cannot be read as UTF-8 text, so it was left as it is. "
            "Save it as UTF-8, or name another file."
        ) from error


@contextmanager
def replacing(path: Path, encoding: str) -> Iterator[TextIO]:
    """A new file that takes the place of `path` in one step, once it is whole."""
    if not path.is_file():
        with path.open("w", encoding=encoding, newline="") as file:
            yield file
        return
    target = path.resolve()
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        with (draft := Path(scratch, "draft")).open("w", encoding=encoding, newline="") as file:
            yield file
        shutil.copymode(target, draft)
        draft.replace(target)
