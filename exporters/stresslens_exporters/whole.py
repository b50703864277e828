"""Files that are either whole or absent, as a run may be stopped at any time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def written_whole(path: Path) -> Iterator[BinaryIO]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with (draft := path.with_suffix(".partial")).open("wb") as file:
        yield file
    draft.replace(path)
