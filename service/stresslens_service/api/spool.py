"""The private folder where uploads wait, with the limits on their number and on disk space."""

import shutil
import tempfile
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import anyio
import psutil

from stresslens_service.api.problems import Problem
from stresslens_service.executor import ConcurrencyLimit
from stresslens_workers.manager import JobManager

PREFIX = "stresslens-uploads-"


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """Make this process's private folder, and remove those that killed processes have left."""
    _remove_abandoned()
    return tempfile.TemporaryDirectory(prefix=_prefix(psutil.Process()), ignore_cleanup_errors=True)


class Spool:
    def __init__(
        self, folder: Path, limit: ConcurrencyLimit, max_mb: float, jobs: JobManager
    ) -> None:
        self._folder = folder
        self._limit = limit
        self._max_mb = max_mb  # The jobs count towards it too.
        self._jobs = jobs
        self._sizes: dict[Path, int] = {}

    @asynccontextmanager
    async def place(self, owner: str) -> AsyncIterator[Path]:
        """Yield a path for one upload, which is deleted afterwards whatever happens."""
        with self._limit.try_acquire(owner) as admitted:
            if not admitted:
                detail = "The server has all the requests that it can hold. Try again soon."
                raise Problem("busy", detail)
            self._sizes[path := self._folder / uuid.uuid4().hex] = 0
            try:
                yield path
            finally:
                await self.free(path)
                del self._sizes[path]

    async def free(self, path: Path) -> None:
        self._sizes[path] = 0
        with anyio.CancelScope(shield=True), suppress(OSError):
            await anyio.Path(path).unlink()

    def check_room(self, path: Path, size: int) -> None:
        """Raise unless there is room for this upload to reach `size`. Only `reserve` takes it."""
        others = sum(self._sizes.values()) - self._sizes[path] + self._jobs.bytes_in_use
        if others + size > self._max_mb * 1e6:
            detail = f"Uploads and jobs may take up {self._max_mb:g} MB, and this would pass that."
            raise Problem("too_large" if size > self._max_mb * 1e6 else "busy", detail)

    def reserve(self, path: Path, size: int) -> None:
        self.check_room(path, size)
        self._sizes[path] = size


def _prefix(process: psutil.Process) -> str:
    """Include the start time, as a container that restarts reuses its server's process id."""
    return f"{PREFIX}{process.pid}-{round(process.create_time() - psutil.boot_time())}-"


def _remove_abandoned() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{PREFIX}*-*"):
        pid = folder.name.removeprefix(PREFIX).partition("-")[0]
        with suppress(psutil.Error, ValueError):
            owner = psutil.Process(int(pid))
            if folder.name.startswith(_prefix(owner)) and owner.status() != psutil.STATUS_ZOMBIE:
                continue
        shutil.rmtree(folder, ignore_errors=True)
