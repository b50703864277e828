"""Takes jobs from the queue and runs them, and decides whom each failure is charged to.

Only the file may use up an attempt. After a fault of the store, the queue or the models, the job
goes back to the queue, and the runner takes no other until they work again.
"""

import logging
import math
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from stresslens.errors import StressLensError
from stresslens.models import ModelError
from stresslens_workers.errors import FilesLost, Interrupted, Unavailable, WorkerCrashed
from stresslens_workers.job_queue import JobQueue, JobState, Stage
from stresslens_workers.job_store import JobStore
from stresslens_workers.metrics import Metrics
from stresslens_workers.pool import Pool
from stresslens_workers.process import Monitor
from stresslens_workers.records import INGESTED, REQUEST, VIDEO, Failure, JobKey, JobRequest
from stresslens_workers.steps import SerialisedAnalysis, Steps
from stresslens_workers.store import Files, store_faults

log = logging.getLogger(__name__)

MAX_CRASHES = 3
# A kill is seldom the file's doing, but a container that runs out of memory is killed whole.
MAX_KILLS = 10
CRASHES = Failure(
    code=WorkerCrashed.code,
    message=f"The worker died in each of {MAX_CRASHES} attempts at this file. "
    "The file may crash the decoder, or need more memory than the worker has.",
)
KILLS = Failure(
    code=WorkerCrashed.code,
    message=f"The server or worker that ran this job was killed or cut off {MAX_KILLS} times. "
    "It may have run out of memory.",
)
INTERNAL = Failure(code="internal_error", message="The worker failed. Its log holds the cause.")
# The part of a job's progress that each step covers. Ingest takes about 85% of the time.
PROGRESS = {"analysis": (0, 1), "ingest": (0, 0.85), "score": (0.85, 1)}
REPORT_EVERY_S = 0.5
# An idle runner is woken for each new job. It looks this often for those of a dead runner.
IDLE_S = 1
MAX_PAUSE_S = 10


@dataclass
class JobRunner:
    """With no `stage`, it runs whole analyses."""

    jobs: JobStore
    queue: JobQueue
    pool: Pool
    metrics: Metrics
    stage: Stage | None
    scratch: Path
    fault_wait_s: float

    def __post_init__(self) -> None:
        self.fault: Exception | None = None  # It is set while the runner waits one out.
        self._failing_since_s: dict[JobKey, float] = {}
        self._draining = threading.Event()
        self._stop_at_s = math.inf
        # A lone server keeps one process free for /v1/analyze, whose caller is waiting.
        count = self.pool.workers if self.stage else max(self.pool.workers - 1, 1)
        self._wakeups = [threading.Event() for _ in range(count)]
        self._threads = [threading.Thread(target=self._work, args=(w,)) for w in self._wakeups]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def drain(self, within_s: float) -> None:
        """Take no more jobs, and give back those that are still running after this long."""
        self._stop_at_s = min(self._stop_at_s, time.monotonic() + within_s)
        for event in (self._draining, *self._wakeups):
            event.set()

    def join(self) -> None:
        for thread in self._threads:
            thread.join()

    def _work(self, wakeup: threading.Event) -> None:
        failing_since_s = math.inf
        with self.queue.watch(self.stage or "ingest", wakeup.set):
            while not self._draining.is_set():
                try:
                    # Once the wait is over, jobs are taken in order to be ended.
                    if 0 < time.time() - failing_since_s < self.fault_wait_s:
                        self.jobs.store.check()
                        self.pool.ready()
                    self.fault = None
                    with self.queue.take(self.stage) as job:
                        if job:
                            self._run_or_give_up(job, failing_since_s)
                    failing_since_s = math.inf
                    if not job:
                        wakeup.wait(IDLE_S)
                        wakeup.clear()
                except Interrupted:
                    log.info("A running job was given back to the queue.")
                except Exception as error:
                    if failing_since_s == math.inf:
                        failing_since_s = time.time()
                        log.exception("Jobs wait until this fault has cleared.")
                    self.fault = error
                    self._draining.wait(min(1 + (time.time() - failing_since_s) / 20, MAX_PAUSE_S))

    def _run_or_give_up(self, job: JobState, failing_since_s: float) -> None:
        # Its last runner could not have been killed if that was this one, stopped by a fault.
        job.kills += job.running and job.key not in self._failing_since_s
        try:
            self._run(job)
        except Exception as error:
            job.running = False
            with suppress(Unavailable):
                self.queue.save(job)
            since_s = max(min(failing_since_s, time.time()), job.queued_at_s)
            waited_s = time.time() - self._failing_since_s.setdefault(job.key, since_s)
            if waited_s > self.fault_wait_s and isinstance(error, Unavailable | ModelError):
                self._give_up(job, error)
            raise
        self._failing_since_s.pop(job.key, None)

    def _run(self, job: JobState) -> None:
        key, store = job.key, self.jobs.store
        while self.jobs.is_open(key):
            files = store.files(key.work)
            if self.stage == "ingest" and INGESTED in files:
                size = sum(info.size for name, info in files.items() if name != VIDEO)
                job = JobState(key=key, size=size, stage="score", progress=job.progress)
                self.queue.save(job)
                self.queue.send(job)
                store.delete(f"{key.work}/{VIDEO}")
                return
            if self._draining.is_set():
                raise Interrupted
            try:
                self._attempt(job, files)
            except Exception as error:
                # A job's files go when it is deleted, or when another runner has finished first.
                if self.jobs.is_open(key) and not files.keys() - store.files(key.work).keys():
                    self._charge(job, error)
        self._close(key)

    def _attempt(self, job: JobState, files: Files) -> None:
        if REQUEST not in files or not files.keys() & {VIDEO, INGESTED}:
            raise FilesLost
        if job.crashes >= MAX_CRASHES or job.kills >= MAX_KILLS:
            self._end(job, CRASHES if job.crashes >= MAX_CRASHES else KILLS)
            return
        request = JobRequest.model_validate_json(self.jobs.read(f"{job.key.work}/{REQUEST}"))
        steps = Steps(self.jobs.store, job.key, request, self.scratch / f"{job.key.id}-{id(job)}")
        name = "score" if INGESTED in files else "ingest" if self.stage else "analysis"
        job.running, job.progress, job.request_id = True, job.progress or 0, request.request_id
        self.queue.save(job)
        log.info("Attempt %d has started.", job.crashes + 1, extra=_about(job))
        self.metrics.stage_seconds.labels("queue").observe(max(time.time() - job.queued_at_s, 0))
        try:
            with self.metrics.stage_seconds.labels(name).time(), store_faults():
                step = self.pool.submit(getattr(steps, name), self._monitor(job, *PROGRESS[name]))
                outcome: SerialisedAnalysis | Failure | None = step.result()
        finally:
            steps.video_copy.unlink(missing_ok=True)
        if outcome:
            self._end(job, outcome)

    def _charge(self, job: JobState, error: Exception) -> None:
        if isinstance(error, Interrupted | Unavailable | ModelError):
            raise error
        if isinstance(error, WorkerCrashed):
            log.warning("The worker process died.", extra=_about(job))
            job.crashes += 1
        elif isinstance(error, StressLensError):
            self._end(job, Failure(code=error.code, message=str(error)))
        else:
            log.error("The attempt failed.", exc_info=error, extra=_about(job))
            self._end(job, INTERNAL)

    def _monitor(self, job: JobState, start: float, end: float) -> Monitor:
        due_s = time.monotonic() + REPORT_EVERY_S

        def monitor(done_s: float, total_s: float) -> None:
            nonlocal due_s
            if time.monotonic() > self._stop_at_s:
                raise Interrupted
            if time.monotonic() >= due_s:
                share = min(done_s / total_s, 0.98) if total_s else 0
                job.progress = max(job.progress or 0, round(start + (end - start) * share, 2))
                with suppress(Unavailable):
                    if not self.jobs.is_open(job.key):
                        raise Interrupted
                    self.queue.save(job)
                due_s = time.monotonic() + REPORT_EVERY_S

        return monitor

    def _give_up(self, job: JobState, error: Unavailable | ModelError) -> None:
        code, cause = ("not_ready", "The models cannot be loaded.")
        if isinstance(error, Unavailable):
            code, cause = error.code, str(error)
        message = f"{cause} The job waited over {self.fault_wait_s:g} s for that to be mended."
        try:
            self._end(job, Failure(code=code, message=message))
        except Unavailable:  # On a full disk, erasing the video makes room to say so.
            self.jobs.store.erase(job.key.work)
            self._end(job, Failure(code=code, message=message))
        self._close(job.key)
        del self._failing_since_s[job.key]

    def _end(self, job: JobState, outcome: SerialisedAnalysis | Failure) -> None:
        if self.jobs.end(
            job.key, outcome.document if isinstance(outcome, SerialisedAnalysis) else outcome
        ):
            name = "done" if isinstance(outcome, SerialisedAnalysis) else "failed"
            log.info("The job has ended.", extra=_about(job) | {"outcome": name})
            self.metrics.jobs.labels(name).inc()
            if isinstance(outcome, SerialisedAnalysis):
                self.metrics.concluded(outcome.label, outcome.video)

    def _close(self, key: JobKey) -> None:
        self.jobs.tidy(key)
        self.queue.notify(key.id)
        self.queue.remove(key)


def _about(job: JobState) -> dict[str, object]:
    return {"job": job.key.id, "stage": job.stage, "request_id": job.request_id}
