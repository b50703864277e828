"""Takes jobs from the queue and runs them, and decides whom each failure is charged to.

Only the file may use up an attempt. After a fault of the store, the queue or the models, the job
goes back to the queue, and the runner takes no other until they work again.
"""

import logging
import math
import threading
import time
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from stresslens.errors import StressLensError
from stresslens.models import ModelError
from stresslens_workers.errors import DiskFull, FilesLost, Interrupted, Unavailable, WorkerCrashed
from stresslens_workers.job_queue import JobQueue, JobState, Stage
from stresslens_workers.job_store import JobStore
from stresslens_workers.metrics import Metrics
from stresslens_workers.pool import Pool
from stresslens_workers.process import Monitor
from stresslens_workers.records import INGESTED, REQUEST, VIDEO, Failure, JobKey, JobRequest
from stresslens_workers.steps import Steps
from stresslens_workers.store import Files, store_faults

log = logging.getLogger(__name__)

MAX_CRASHES = 3
# A kill is seldom the file's doing, but a container that runs out of memory is killed whole.
MAX_KILLS = 10
TOO_MANY_CRASHES = Failure(
    code=WorkerCrashed.code,
    message=f"The worker died in each of {MAX_CRASHES} attempts at this file. "
    "The file may crash the decoder, or need more memory than the worker has.",
)
TOO_MANY_KILLS = Failure(
    code=WorkerCrashed.code,
    message=f"The server or worker that ran this job was killed or cut off {MAX_KILLS} times. "
    "It may have run out of memory.",
)
INTERNAL_ERROR = Failure(
    code="internal_error", message="The worker failed. Its log holds the cause."
)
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
        self._left_marked_running: set[JobKey] = set()
        self._one_suspect_at_a_time = threading.Lock()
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
        paused_s = 0.0  # How long this thread has waited for the current fault to clear.
        with self.queue.watch(self.stage or "ingest", wakeup.set):
            while not self._draining.is_set():
                try:
                    # After `fault_wait_s` the checks are skipped, so that jobs can be failed.
                    if 0 < paused_s < self.fault_wait_s:
                        self.jobs.store.check()
                        self.pool.ready()
                    with self.queue.take(self.stage) as job:
                        gave_up = job and self._run_or_give_up(job, paused_s)
                    if paused_s and not gave_up:
                        self.fault, paused_s = None, 0
                    if not job:
                        wakeup.wait(IDLE_S)
                        wakeup.clear()
                except Interrupted:
                    log.info("A running job was given back to the queue.")
                except Exception as error:
                    if not paused_s:
                        log.exception("Jobs wait until this fault has cleared: %s", error)
                    self.fault = error
                    self._draining.wait(_pause_s(paused_s))
                    paused_s += _pause_s(paused_s)

    def _run_or_give_up(self, job: JobState, paused_s: float) -> bool:
        """Return whether the job was failed for a fault that has lasted too long."""
        if job.running and job.key not in self._left_marked_running:
            job.kills += 1
        self._left_marked_running.discard(job.key)
        try:
            # Jobs that were killed together run apart, so that only the guilty one is failed.
            with self._one_suspect_at_a_time if job.kills > 1 else nullcontext():
                self._run(job)
        except Exception as error:
            waited_s = max(job.paused_s, min(paused_s, time.time() - job.queued_at_s))
            job.running, job.paused_s = False, job.paused_s + _pause_s(paused_s)
            try:
                if waited_s < self.fault_wait_s or isinstance(error, Interrupted):
                    raise
                self._give_up(job, error)
            except Exception:
                self._left_marked_running.add(job.key)
                self.queue.save(job)
                self._left_marked_running.remove(job.key)
                raise
            return True
        return False

    def _run(self, job: JobState) -> None:
        key, store = job.key, self.jobs.store
        while self.jobs.is_open(key):
            files = store.files(key.work_dir)
            if self.stage == "ingest" and INGESTED in files:
                size = sum(info.size for name, info in files.items() if name != VIDEO)
                next_stage = JobState(key=key, size=size, stage="score", progress=job.progress)
                self.queue.save(next_stage)
                self.queue.send(next_stage)
                store.delete(f"{key.work_dir}/{VIDEO}")
                return
            if self._draining.is_set():
                raise Interrupted
            try:
                self._attempt(job, files)
            except Exception as error:
                # A job's files go when it is deleted, or when another runner has finished first.
                if self.jobs.is_open(key) and files.keys() <= store.files(key.work_dir).keys():
                    self._handle_failure(job, error)
        if not store.may_hold(key) and self.queue.states([key.id]):
            raise Unavailable("This worker does not see the store that holds the jobs.")
        self._close(key)

    def _attempt(self, job: JobState, files: Files) -> None:
        if failure := job.failure or (TOO_MANY_KILLS if job.kills >= MAX_KILLS else None):
            self._end(job, failure)
            return
        if REQUEST not in files or not files.keys() & {VIDEO, INGESTED}:
            raise FilesLost
        request = JobRequest.model_validate_json(self.jobs.read(f"{job.key.work_dir}/{REQUEST}"))
        steps = Steps(self.jobs.store, job.key, request, self.scratch / f"{job.key.id}-{id(job)}")
        name = "score" if INGESTED in files else "ingest" if self.stage else "analysis"
        step = {"analysis": steps.analysis, "ingest": steps.ingest, "score": steps.score}[name]
        job.running, job.progress, job.request_id = True, job.progress or 0, request.request_id
        self.queue.save(job)
        log.info("Attempt %d has started.", job.crashes + 1, extra=_about(job))
        self.metrics.stage_seconds.labels("queue").observe(max(time.time() - job.queued_at_s, 0))
        try:
            with self.metrics.stage_seconds.labels(name).time(), store_faults():
                result = self.pool.submit(step, self._monitor(job, *PROGRESS[name])).result()
        finally:
            steps.video_copy.unlink(missing_ok=True)
        if result and self._end(job, result.document):
            self.metrics.concluded(result.label, result.video)

    def _handle_failure(self, job: JobState, error: Exception) -> None:
        """Charge a failure to the job, or raise it again if it is not the file's doing."""
        if isinstance(error, DiskFull):  # Two half-done jobs could hold the disk for each other.
            files = self.jobs.store.files(job.key.work_dir)
            unfinished = () if INGESTED in files else files.keys() - {VIDEO, REQUEST}
            self.jobs.store.delete(*(f"{job.key.work_dir}/{name}" for name in unfinished))
        if isinstance(error, Interrupted | Unavailable | ModelError):
            raise error
        if isinstance(error, StressLensError) and not isinstance(error, WorkerCrashed):
            job.failure = Failure(code=error.code, message=str(error))
            return
        # The process is replaced. If the machine is at fault, the new one fails to load its models.
        log.warning("The attempt failed.", exc_info=error, extra=_about(job))
        job.crashes += 1
        if job.crashes >= MAX_CRASHES:
            job.failure = TOO_MANY_CRASHES if isinstance(error, WorkerCrashed) else INTERNAL_ERROR

    def _monitor(self, job: JobState, start: float, end: float) -> Monitor:
        due_s = time.monotonic() + REPORT_EVERY_S

        def monitor(done_s: float, total_s: float) -> None:
            nonlocal due_s
            if time.monotonic() > self._stop_at_s:
                raise Interrupted
            if done_s:
                self.fault = None
            if time.monotonic() >= due_s:
                share = min(done_s / total_s, 0.98) if total_s else 0
                job.progress = max(job.progress or 0, round(start + (end - start) * share, 2))
                with suppress(Unavailable):
                    if not self.jobs.is_open(job.key):
                        raise Interrupted
                    self.queue.save(job)
                due_s = time.monotonic() + REPORT_EVERY_S

        return monitor

    def _give_up(self, job: JobState, error: Exception) -> None:
        code, cause = INTERNAL_ERROR.code, INTERNAL_ERROR.message
        if isinstance(error, ModelError):
            code, cause = "not_ready", "The models cannot be loaded."
        elif isinstance(error, Unavailable):
            code, cause = error.code, str(error)
        message = f"{cause} The job waited over {self.fault_wait_s:g} s for that to be mended."
        failure = Failure(code=code, message=message)
        try:
            self._end(job, failure)
        except DiskFull:  # Erasing the video makes room to record the failure.
            job.failure = failure
            self.jobs.store.erase(job.key.work_dir)
            self._end(job, failure)
        self._close(job.key)

    def _end(self, job: JobState, outcome: bytes | Failure) -> bool:
        if ended_here := self.jobs.end(job.key, outcome):
            name = "failed" if isinstance(outcome, Failure) else "done"
            log.info("The job has ended.", extra=_about(job) | {"outcome": name})
            self.metrics.jobs.labels(name).inc()
        return ended_here

    def _close(self, key: JobKey) -> None:
        self.jobs.tidy(key)
        self.queue.notify(key.id)
        self.queue.remove(key)


def _pause_s(paused_s: float) -> float:
    return min(1 + paused_s / 20, MAX_PAUSE_S)


def _about(job: JobState) -> dict[str, object]:
    return {"job": job.key.id, "stage": job.stage, "request_id": job.request_id}
