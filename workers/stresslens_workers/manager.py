"""A server's side of jobs: taking them in, reporting on them, and sweeping the store."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from stresslens.errors import StressLensError
from stresslens_workers.errors import Unavailable
from stresslens_workers.job_queue import STAGES, JobQueue, JobState
from stresslens_workers.job_store import JobStatus, JobStore
from stresslens_workers.metrics import Metrics
from stresslens_workers.records import INGESTED, REQUEST, RESULT, JobKey, JobRequest

log = logging.getLogger(__name__)

UPKEEP_EVERY_S = 2.0
# A sweep lists the whole store. A job that is asked for meanwhile still expires on time.
SWEEP_EVERY_S = 290.0


class JobManager:
    def __init__(self, jobs: JobStore, queue: JobQueue, metrics: Metrics, max_jobs: int) -> None:
        self.jobs = jobs
        self.queue = queue
        self._metrics = metrics
        self._max_jobs = max_jobs
        self._ended_bytes = 0
        self._sweep_is_due = False
        self._discarded: set[JobKey] = set()
        self._closed = threading.Event()
        self._update_counts([])
        for task in (self._read_queue, self._sweep):
            threading.Thread(target=self._repeat, args=(task,), daemon=True).start()

    @property
    def bytes_in_use(self) -> int:
        return sum(job.size for job in self._open_jobs) + self._ended_bytes

    def admit(self) -> None:
        """Refuse a job, if need be, before its video is sent."""
        self.queue.check()
        if len(self._open_jobs) >= self._max_jobs:
            message = f"{self._max_jobs:,} jobs are open, which is the limit. Try again later."
            raise StressLensError(message, "busy")

    def submit(self, key: JobKey, video: Path, request: JobRequest) -> None:
        job = JobState(key=key, size=video.stat().st_size)
        try:
            self.jobs.add(key, video, request)
            self.queue.send(job)
        except Unavailable:
            self.discard(key)
            raise
        self._open_jobs.append(job)

    def status(self, key: JobKey) -> JobStatus | None:
        return self.with_progress([status])[0] if (status := self.jobs.status(key)) else None

    def with_progress(self, statuses: list[JobStatus]) -> list[JobStatus]:
        started: dict[str, float | None] = {}
        if ids := [each.id for each in statuses if each.status == "queued"]:
            with suppress(Unavailable):  # Jobs can be read while Redis is down.
                started = {job.key.id: job.progress for job in self.queue.states(ids)}
        return [
            each
            if (progress := started.get(each.id)) is None
            else replace(each, status="running", progress=progress)
            for each in statuses
        ]

    def result(self, key: JobKey) -> bytes | None:
        """Return the result of a job that is done, or None if it has just been erased."""
        result = self.jobs.store.read(f"{key.record_dir}/{RESULT}")
        if result is None and self.jobs.status(key):
            raise Unavailable("The job's result cannot be read from the store.")
        return result

    def delete(self, key: JobKey) -> None:
        if self.jobs.is_open(key):
            self._metrics.jobs.labels("cancelled").inc()
        self.jobs.erase(key)
        self.queue.notify(key.id)
        with suppress(Unavailable):  # The next sweep removes it.
            self.queue.remove(key)

    def discard(self, key: JobKey) -> None:
        """Delete a job that nobody will ask for again, now or once the store works."""
        self._discarded.add(key)
        with suppress(Unavailable):
            self.delete(key)
            self._discarded.discard(key)

    def close(self) -> None:
        self._closed.set()

    def _repeat(self, task: Callable[[], None]) -> None:
        failing = False
        while not self._closed.is_set():
            try:
                task()
                failing = False
            except Exception:
                if not failing:
                    log.exception("The upkeep of jobs failed. It is tried until it works.")
                failing = True
            self._closed.wait(UPKEEP_EVERY_S)

    def _read_queue(self) -> None:
        self._update_counts(self.queue.states())
        self._ended_bytes = self.queue.share_ended_bytes(None)

    def _update_counts(self, jobs: list[JobState]) -> None:
        self._open_jobs = jobs
        for stage in STAGES:
            here = [job for job in jobs if job.stage == stage]
            waits_s = [time.time() - job.queued_at_s for job in here if not job.running]
            self._metrics.jobs_open.labels(stage, "queued").set(len(waits_s))
            self._metrics.jobs_open.labels(stage, "running").set(len(here) - len(waits_s))
            self._metrics.oldest_queued.labels(stage).set(max([0, *waits_s]))

    def _sweep(self) -> None:
        """Make the queue agree with the store, oldest job first."""
        abandoned = filter(self.queue.is_abandoned, (job.key for job in self._open_jobs))
        for key in {*self._discarded.copy(), *abandoned}:
            self.discard(key)
        self._sweep_is_due |= self.queue.claim_sweep(min(SWEEP_EVERY_S, self.jobs.ttl_s))
        if not self._sweep_is_due:
            return
        queued = {job.key for job in self.queue.states()}
        open_jobs, ended_bytes = self.jobs.sweep(self.queue.is_abandoned)
        for key in queued - open_jobs.keys():
            self.queue.remove(key)
        for key, files in sorted(open_jobs.items(), key=lambda job: job[0].id, reverse=True):
            job = JobState(
                key=key,
                size=sum(info.size for info in files.values()),
                stage="score" if INGESTED in files else "ingest",
                queued_at_s=files.get(INGESTED, files[REQUEST]).written_s,
            )
            self.queue.send(job)
        self.queue.share_ended_bytes(ended_bytes)
        self._sweep_is_due = False
