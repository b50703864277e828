"""Named files in a folder or a bucket. A write is whole or absent. Any fault is `Unavailable`."""

import errno
import os
import secrets
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import obstore
from obstore.exceptions import AlreadyExistsError, BaseError
from obstore.store import S3Store

from stresslens.files import atomic_write, flush_to_disk
from stresslens_workers.errors import DiskFull, Unavailable
from stresslens_workers.records import JobKey

# Videos leave this much of a disk free, or a twentieth of a small one. If they could fill it,
# no job could write its result, and so no video would ever be erased.
RESERVE_BYTES = 500_000_000


class FileInfo(NamedTuple):
    written_s: float
    size: int


Files = dict[str, FileInfo]


@contextmanager
def store_faults() -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        if any(os.strerror(code) in str(error) for code in (errno.ENOSPC, errno.EDQUOT)):
            raise DiskFull("The disk that holds jobs is full.") from error
        raise Unavailable("The job store cannot be used.") from error


@store_faults()
def open_store(url: str) -> "Store":
    return BucketStore(url) if url.startswith("s3://") else FolderStore(Path(url))


class Store(ABC):
    """It can be pickled, so that worker processes use it too."""

    @abstractmethod
    def read(self, name: str) -> bytes | None: ...

    @abstractmethod
    def write(self, name: str, data: bytes, *, once: bool = False) -> bool:
        """With `once`, only the first of all who write a name succeeds, and the rest get False."""

    @abstractmethod
    def upload(self, file: Path, name: str) -> None:
        """Store a file, which may be gone afterwards. Unlike `write`, this is not atomic."""

    @abstractmethod
    def download(self, name: str, to: Path) -> Path:
        """Return a local path with the file's content: `to`, unless it has a path already."""

    @abstractmethod
    def scan(self, folder: str, after: str = "") -> Iterator[tuple[str, FileInfo]]:
        """Yield the files under `folder` by their full names, in order, from about `after` on."""

    @abstractmethod
    def delete(self, *names: str) -> None: ...

    def check_room(self) -> None:  # noqa: B027
        """Raise if there is no room for new videos. A bucket always has room."""

    def may_hold(self, key: JobKey) -> bool:
        """Return false if the job cannot ever have been in this store."""
        return True

    def files(self, folder: str) -> Files:
        return {name.removeprefix(f"{folder}/"): info for name, info in self.scan(folder)}

    def erase(self, folder: str) -> None:
        self.delete(*(name for name, _ in self.scan(folder)))

    def check(self, *, for_uploads: bool = False) -> None:
        """Write, read, list and delete a file. If this is killed, a sweep removes the file."""
        folder, data = JobKey.new("probe").work_dir, secrets.token_bytes(8192)
        try:
            self.write(f"{folder}/probe", data, once=True)
            found = self.read(f"{folder}/probe")
        finally:
            self.erase(folder)
        if found != data:
            raise Unavailable("The job store does not return what was written to it.")
        if for_uploads:
            self.check_room()


class FolderStore(Store):
    """What it has written is on the disk, and so outlasts a power cut."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        # The root may be a volume that others can read.
        for name in ("", "jobs", "work", "queue"):
            (root / name).mkdir(mode=0o700, parents=True, exist_ok=True)

    @store_faults()
    def read(self, name: str) -> bytes | None:
        try:
            return (self.root / name).read_bytes()
        except FileNotFoundError as error:
            self._raise_unless_missing(error)
            return None

    @store_faults()
    def write(self, name: str, data: bytes, *, once: bool = False) -> bool:
        with suppress(FileExistsError):
            with atomic_write(self._with_folders(name), overwrite=not once) as draft:
                draft.write_bytes(data)
            return True
        return False

    @store_faults()
    def upload(self, file: Path, name: str) -> None:
        flush_to_disk(Path(shutil.move(file, self._with_folders(name))))
        self.check_room()

    @store_faults()
    def check_room(self) -> None:
        total, _, free = shutil.disk_usage(self.root)
        if free < min(RESERVE_BYTES, total / 20):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def download(self, name: str, to: Path) -> Path:
        return self.root / name

    def scan(self, folder: str, after: str = "") -> Iterator[tuple[str, FileInfo]]:
        with store_faults():
            for parent, folders, names in os.walk(
                self.root / folder, onerror=self._raise_unless_missing
            ):
                folders[:] = sorted(name for name in folders if name > after)
                for path in (Path(parent, name) for name in sorted(names)):
                    with suppress(FileNotFoundError):
                        info = FileInfo((stat := path.stat()).st_mtime, stat.st_size)
                        yield path.relative_to(self.root).as_posix(), info

    @store_faults()
    def delete(self, *names: str) -> None:
        for name in names:
            (self.root / name).unlink(missing_ok=True)

    def erase(self, folder: str) -> None:
        super().erase(folder)
        with suppress(OSError):  # It has gone, or has a new file that its writer will erase.
            (self.root / folder).rmdir()

    def may_hold(self, key: JobKey) -> bool:
        """An owner's folder is never removed, but a volume that is not mounted has none."""
        return (self.root / key.record_dir).parent.is_dir()

    def _with_folders(self, name: str) -> Path:
        """Make a file's folders, but not the top ones: jobs must not land on a bare mount point."""
        for folder in reversed(Path(name).parents[:-2]):
            (self.root / folder).mkdir(exist_ok=True)
        return self.root / name

    def _raise_unless_missing(self, error: OSError) -> None:
        """A missing file is a fault if the whole store has gone, as an unmounted volume does."""
        if not (isinstance(error, FileNotFoundError) and (self.root / "queue").is_dir()):
            raise error


class BucketStore(Store):
    """Its region, endpoint and credentials come from the usual AWS_* variables."""

    def __init__(self, url: str) -> None:
        self._bucket = S3Store.from_url(
            url,
            # By default a download is cut off after 30 s, and a fault is retried for 3 minutes.
            client_options={
                "timeout": "2h",
                "read_timeout": "60s",
                "connect_timeout": "3s",
                # Given any option, obstore reads none of this kind from the environment.
                "allow_http": os.environ.get("AWS_ALLOW_HTTP", "").lower() in ("true", "1"),
            },
            retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=10)},
        )

    @store_faults()
    def read(self, name: str) -> bytes | None:
        with suppress(FileNotFoundError):
            return bytes(self._bucket.get(name).bytes())
        return None

    @store_faults()
    def write(self, name: str, data: bytes, *, once: bool = False) -> bool:
        with suppress(AlreadyExistsError):
            self._bucket.put(name, data, mode="create" if once else "overwrite")
            return True
        return False

    @store_faults()
    def upload(self, file: Path, name: str) -> None:
        # S3 takes at most 10,000 parts, of at least 5 MiB.
        part_bytes = max(file.stat().st_size // 9000, 8 << 20)
        self._bucket.put(name, file, chunk_size=part_bytes, max_concurrency=4)

    @store_faults()
    def download(self, name: str, to: Path) -> Path:
        to.parent.mkdir(mode=0o700, exist_ok=True)  # Systems clear out idle temporary folders.
        content = self._bucket.get(name)
        if content.meta["size"] > shutil.disk_usage(to.parent).free:
            raise Unavailable("A worker's temporary folder has no room for the video.")
        with to.open("wb") as file:
            file.writelines(content)
        return to

    def scan(self, folder: str, after: str = "") -> Iterator[tuple[str, FileInfo]]:
        with store_faults():
            offset = f"{folder}/{after}/~" if after else None
            for page in obstore.list(self._bucket, folder, offset=offset, chunk_size=1000):
                for each in page:
                    yield each["path"], FileInfo(each["last_modified"].timestamp(), each["size"])

    @store_faults()
    def delete(self, *names: str) -> None:
        if names:
            self._bucket.delete(names)
