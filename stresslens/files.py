"""Writing a file so that it is either whole or absent, even if the process or the power fails."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def atomic_write(path: Path, *, overwrite: bool = True) -> Iterator[Path]:
    """Yield the path of a draft, which takes the place of `path` if the block succeeds.

    Without `overwrite`, only the first of several writers succeeds: the rest get FileExistsError.
    """
    target = path.resolve() if path.is_symlink() else path
    draft = target.with_name(f"{target.name[:100]}.{secrets.token_hex(4)}.draft")
    try:
        if overwrite and target.exists():  # The draft must be as private as what it replaces.
            draft.touch(0o600)
        yield draft
        flush_to_disk(draft)
        with suppress(FileNotFoundError):
            shutil.copymode(target, draft)
        (os.replace if overwrite else os.link)(draft, target)
    finally:
        draft.unlink(missing_ok=True)
    flush_to_disk(target.parent)


def flush_to_disk(path: Path) -> None:
    """Flush a file or a folder. Windows can flush neither through a read-only handle."""
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
