"""The queue of a server with no Redis: a file for each open job, locked by whoever runs it.

The operating system releases a lock when its holder dies, so the job can then be taken again.
"""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout
from pydantic import ValidationError

from stresslens_workers.job_queue import JobQueue, JobState, Stage
from stresslens_workers.records import ANALYZE_OWNER, JobKey
from stresslens_workers.store import FolderStore, store_faults


class LocalQueue(JobQueue):
    def __init__(self, store: FolderStore) -> None:
        super().__init__()
        self._store = store
        self._folder = store.root / "queue"
        self._swept_s = -math.inf
        self._ended_bytes = 0
        # A job that was given back goes behind the others, so that it cannot hold them up.
        self._given_back_s: dict[str, float] = {}

    def check(self) -> object:
        return self._ids()

    def send(self, job: JobState) -> None:
        if not self.states([job.key.id]):
            self._store.write(f"queue/{job.key.id}.json", job.model_dump_json().encode(), once=True)
            self.notify("ingest")

    @contextmanager
    def take(self, stage: Stage | None) -> Iterator[JobState | None]:
        oldest_first = sorted(self._ids(), reverse=True)
        for id in sorted(oldest_first, key=lambda id: self._given_back_s.get(id, 0)):
            if not (held := self._lock(id)):
                continue
            try:
                for job in self.states([id]):
                    self._given_back_s[id] = time.monotonic()
                    yield job
                    return
                self._delete(id)  # It ended since the listing, and locking made a new file.
            finally:
                held.release()
        yield None

    def save(self, job: JobState) -> None:
        self._store.write(f"queue/{job.key.id}.json", job.model_dump_json().encode())

    def remove(self, key: JobKey) -> None:
        self._delete(key.id)

    def states(self, ids: Sequence[str] | None = None) -> list[JobState]:
        found = []
        for id in ids or self._ids():
            with suppress(ValidationError):  # A sweep queues a job again if its file is unreadable.
                found.append(
                    JobState.model_validate_json(self._store.read(f"queue/{id}.json") or "")
                )
        return found

    def claim_sweep(self, every_s: float) -> bool:
        if due := time.monotonic() - self._swept_s >= every_s:
            self._swept_s = time.monotonic()
        return due

    def share_ended_bytes(self, measured: int | None) -> int:
        self._ended_bytes = self._ended_bytes if measured is None else measured
        return self._ended_bytes

    def is_abandoned(self, key: JobKey) -> bool:
        return key.owner == ANALYZE_OWNER

    @store_faults()
    def _ids(self) -> list[str]:
        return [file.stem for file in self._folder.iterdir() if file.suffix == ".json"]

    @store_faults()
    def _lock(self, id: str) -> FileLock | None:
        with suppress(Timeout):
            (lock := FileLock(self._folder / f"{id}.lock")).acquire(blocking=False)
            return lock
        return None

    def _delete(self, id: str) -> None:
        self._store.delete(*(f"queue/{file.name}" for file in self._folder.glob(f"{id}.*")))
        self._given_back_s.pop(id, None)
