"""A job's life in the store, from upload to erasure. Any process may die between any two lines.

A job exists while it has `job.json`, and has ended once it has `end.json`. Both are looked for by
listing their folder, because NFS may answer a read from a cached "not found".
"""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import groupby, islice
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, ValidationError

from stresslens_workers.errors import FilesLost, Unavailable
from stresslens_workers.records import (
    JOB,
    OUTCOME,
    REQUEST,
    RESULT,
    VIDEO,
    Failure,
    JobKey,
    JobOutcome,
    JobRecord,
    JobRequest,
)
from stresslens_workers.store import FileInfo, Files, Store

# The longest that moving an upload into the store may take.
ARRIVAL_S = 3600
CACHED_RECORDS = 10_000
FILES_LOST = Failure(code=FilesLost.code, message=str(FilesLost()))
# Any other file beside these is a draft, whose writer was killed.
RECORD_FILES = {JOB, RESULT, OUTCOME}


@dataclass(frozen=True)
class JobStatus:
    """A job as its owner sees it."""

    id: str
    status: Literal["queued", "running", "done", "failed"]
    progress: float
    error: Failure | None
    source: str
    created_at: AwareDatetime
    expires_at: AwareDatetime | None

    @property
    def is_open(self) -> bool:
        return self.status in ("queued", "running")


class JobStore:
    def __init__(self, store: Store, ttl_s: float) -> None:
        self.store = store
        self.ttl_s = ttl_s
        # Records never change, and are asked for only when a listing shows them.
        self._read_cached = lru_cache(CACHED_RECORDS)(self.read)

    def add(self, key: JobKey, video: Path, request: JobRequest) -> None:
        self.store.upload(video, f"{key.work_dir}/{VIDEO}")
        self.store.write(f"{key.record_dir}/{JOB}", JobRecord(source=request.source).to_json())
        self.store.write(f"{key.work_dir}/{REQUEST}", request.to_json())

    def read(self, name: str) -> bytes:
        """Read a file that a listing has shown."""
        if (data := self.store.read(name)) is None:
            raise Unavailable("The job store cannot be used.")
        return data

    def is_open(self, key: JobKey) -> bool:
        records = self.store.files(key.record_dir)
        return JOB in records and OUTCOME not in records

    def status(self, key: JobKey) -> JobStatus | None:
        """An open job is given as queued, since only the queue knows whether it has started."""
        return self._status(key, self.store.files(key.record_dir), True) if key.valid else None

    def page(self, owner: str, after: str, limit: int) -> tuple[list[JobStatus], str | None]:
        """Return the newest jobs that follow `after`, and the `after` of the next page."""
        found = list(islice(_by_job(self.store.scan(f"jobs/{owner}", after)), limit + 1))
        with_work = dict(_by_job(self.store.scan(f"work/{owner}", after)))
        with ThreadPoolExecutor(16) as threads:
            statuses = threads.map(
                lambda job: self._status(job[0], job[1], job[0] in with_work), found[:limit]
            )
        return list(filter(None, statuses)), found[limit - 1][0].id if found[limit:] else None

    def _status(self, key: JobKey, records: Files, may_have_work: bool) -> JobStatus | None:
        if JOB not in records:
            return None
        try:
            if OUTCOME not in records:
                job = self._job(key)
                return JobStatus(key.id, "queued", 0.0, None, job.source, job.created_at, None)
            outcome = self._outcome(key, records)
            job = outcome.job or self._job(key)
        except Unavailable:
            if JOB in self.store.files(key.record_dir):
                raise
            return None  # It was erased just now.
        if (expiry := outcome.ended_at + timedelta(seconds=self.ttl_s)) <= datetime.now(UTC):
            self.erase(key)
            return None
        if may_have_work:  # Nobody is told of an end while the video is still there.
            self.store.erase(key.work_dir)
        state: Literal["done", "failed"] = "failed" if outcome.error else "done"
        return JobStatus(key.id, state, 1.0, outcome.error, job.source, job.created_at, expiry)

    def _job(self, key: JobKey) -> JobRecord:
        with suppress(ValidationError):  # A damaged record must not stop the other jobs.
            return JobRecord.model_validate_json(self._read_cached(f"{key.record_dir}/{JOB}"))
        return JobRecord(source="")

    def _outcome(self, key: JobKey, records: Files) -> JobOutcome:
        with suppress(ValidationError):
            return JobOutcome.model_validate_json(self._read_cached(f"{key.record_dir}/{OUTCOME}"))
        error = None if RESULT in records and records[RESULT].size else FILES_LOST
        return JobOutcome(
            error=error, ended_at=datetime.fromtimestamp(records[OUTCOME].written_s, UTC)
        )

    def end(self, key: JobKey, outcome: bytes | Failure) -> bool:
        """Return whether this call was the one that ended the job. Call `tidy` afterwards."""
        job, error = self._job(key), outcome if isinstance(outcome, Failure) else None
        if isinstance(outcome, bytes):
            self.store.write(f"{key.record_dir}/{RESULT}", outcome, once=True)
        record = JobOutcome(error=error, job=job).to_json()
        return self.store.write(f"{key.record_dir}/{OUTCOME}", record, once=True)

    def tidy(self, key: JobKey) -> None:
        """Erase what a job that has ended, or has been deleted, no longer needs."""
        if JOB not in (records := self.store.files(key.record_dir)):
            self.erase(key)
        elif OUTCOME in records:
            self.store.erase(key.work_dir)
            self.store.delete(
                *(f"{key.record_dir}/{name}" for name in records.keys() - RECORD_FILES)
            )

    def erase(self, key: JobKey) -> None:
        # This goes first, so that whoever is working on the job stops and tidies up.
        self.store.delete(f"{key.record_dir}/{JOB}")
        self.store.erase(key.work_dir)
        self.store.erase(key.record_dir)

    def sweep(self, is_abandoned: Callable[[JobKey], bool]) -> tuple[dict[JobKey, Files], int]:
        """Erase what has expired, and what killed processes left.

        Return the open jobs with their files, and the bytes that the ended ones take up.
        """
        all_work, all_records = (dict(_by_job(self.store.scan(top))) for top in ("work", "jobs"))
        open_jobs, ended_bytes = {}, 0
        for key in all_work.keys() | all_records.keys():
            work, records = all_work.get(key, {}), all_records.get(key, {})
            age_s = time.time() - max(info.written_s for info in (work | records).values())
            if is_abandoned(key):
                self.erase(key)
            elif JOB not in records:
                if REQUEST in work or records.keys() & {RESULT, OUTCOME} or age_s > ARRIVAL_S:
                    self.tidy(key)
            elif OUTCOME in records:
                if not (work or age_s > self.ttl_s) or self._status(key, records, bool(work)):
                    ended_bytes += sum(info.size for info in records.values())
            elif REQUEST in work:
                open_jobs[key] = work
            elif age_s > ARRIVAL_S and VIDEO in work:  # It was never accepted.
                self.erase(key)
            elif age_s > ARRIVAL_S:
                self.end(key, FILES_LOST)
                self.tidy(key)
        return open_jobs, ended_bytes


def _by_job(scan: Iterable[tuple[str, FileInfo]]) -> Iterator[tuple[JobKey, Files]]:
    """Group a scan's files by their job. Files that are not ours are left out."""
    paths = ((name.split("/"), info) for name, info in scan if name.count("/") == 3)
    for key, files in groupby(paths, lambda file: JobKey(*file[0][1:3])):
        if key.valid:
            yield key, {parts[3]: info for parts, info in files}
