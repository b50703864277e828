"""Running one stage of one job. A stage may be asked for any number of times, by anyone."""

import logging
import math
import time
from concurrent.futures import wait
from contextlib import suppress
from typing import Literal

from workers.errors import AnalysisError, Unavailable, WorkerCrashed
from workers.jobs.finished import Finished
from workers.jobs.pool import Pool, Step
from workers.metrics import Metrics
from workers.models import ModelError
from workers.queue.jobs import Jobs
from workers.queue.records import INGESTED, ORDER, VIDEO, Failure, Ingested, Key, Order
from workers.queue.steps import Steps
from workers.queue.work import BEAT_S, Stage, Work, work_of

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 3
KEEPS_CRASHING = Failure(
    code=WorkerCrashed.code,
    message=f"The worker died in each of {MAX_ATTEMPTS} attempts at this file. "
    "The file may crash the decoder, or need more memory than the worker has.",
)
INTERNAL = Failure(code="internal_error", message="The worker failed. Its log holds the cause.")

Outcome = Finished | Ingested | Failure | Literal["unwanted", "handed_back"]
About = dict[str, str | None]  # for the log


class Runner:
    """With `whole`, ingest goes straight on to scoring, and no window is stored."""

    def __init__(self, jobs: Jobs, pool: Pool, metrics: Metrics, *, whole: bool) -> None:
        self.places = pool.workers
        self._jobs = jobs
        self._store = jobs.store
        self._pool = pool
        self._metrics = metrics
        self._whole = whole
        self._stop_at_s = math.inf

    def drain(self, within_s: float) -> None:
        """Start nothing more, and hand back whatever is still running after this long."""
        self._stop_at_s = time.monotonic() + within_s

    def run(self, key: Key, stage: Stage) -> Work | None:
        """Return the job if someone should take it up at once. Raises only `Unavailable`."""
        work = work_of(self._store, key)
        if not (work.open and self._jobs.wanted(key)):
            self._jobs.tidy(key)
            return None
        if work.stage != stage or work.running:
            return None
        if self._stop_at_s < math.inf:
            return work
        if not (stored := self._store.read(f"{key.work}/{ORDER}")):
            return None
        order = Order.model_validate_json(stored)
        about = {"job": key.id, "stage": stage, "request_id": order.request_id}
        if work.attempts >= MAX_ATTEMPTS:
            self._end(key, KEEPS_CRASHING, about)
            return None
        attempt = f"{key.work}/{work.attempt(work.attempts + 1)}"
        if not self._store.create(attempt, b""):
            return None
        log.info("Attempt %d has started.", work.attempts + 1, extra=about)
        self._metrics.stage_seconds.labels("queue").observe(work.waited_s)
        try:
            outcome = self._attempt(Steps(self._store, key, order), stage, attempt)
        except (WorkerCrashed, Unavailable, ModelError) as error:
            log.warning("The attempt failed.", exc_info=True, extra=about)
            # The heartbeat has stopped, so the job will be sent again.
            if work.attempts + 1 < MAX_ATTEMPTS or not isinstance(error, Unavailable):
                return None
            outcome = Failure(code=error.code, message=str(error))
        except AnalysisError as error:
            outcome = Failure(code=error.code, message=str(error))
        except Exception:
            # Deleting a job takes its video away from under the attempt.
            if self._jobs.wanted(key):
                log.exception("The attempt failed.", extra=about)
            outcome = INTERNAL
        return self._settle(work, attempt, outcome, about)

    def _attempt(self, steps: Steps, stage: Stage, attempt: str) -> Outcome:
        name = "analysis" if self._whole and stage == "ingest" else stage
        choices: dict[str, Step[Outcome]] = {
            "analysis": steps.whole,
            "ingest": steps.ingest,
            "score": steps.score,
        }
        with self._metrics.stage_seconds.labels(name).time():
            future = self._pool.start(choices[name])
            try:
                while not wait([future], BEAT_S).done:
                    if time.monotonic() > self._stop_at_s:
                        return "handed_back"
                    with suppress(Unavailable):
                        if not self._jobs.wanted(steps.key):
                            return "unwanted"
                        self._store.write(attempt, b"")
            finally:
                future.cancel()
        return self._pool.result(future)

    def _settle(self, work: Work, attempt: str, outcome: Outcome, about: About) -> Work | None:
        key = work.key
        if outcome == "handed_back":
            self._store.delete(attempt)
        elif isinstance(outcome, Ingested):
            self._store.create(f"{key.work}/{INGESTED}", outcome.to_json())
            self._store.delete(f"{key.work}/{VIDEO}")
        # An attempt that was given up for dead may fail only because another has moved on.
        elif isinstance(outcome, Finished) or (
            isinstance(outcome, Failure) and work_of(self._store, key).stage == work.stage
        ):
            self._end(key, outcome, about)
            return None
        if self._jobs.wanted(key):
            return work if (work := work_of(self._store, key)).open else None
        self._jobs.tidy(key)
        return None

    def _end(self, key: Key, outcome: Finished | Failure, about: About) -> None:
        if not self._jobs.end(key, outcome if isinstance(outcome, Failure) else outcome.document):
            return
        name = "done" if isinstance(outcome, Finished) else "failed"
        log.info("The job has ended.", extra=about | {"outcome": name})
        self._metrics.jobs.labels(name).inc()
        if isinstance(outcome, Finished):
            self._metrics.concluded(outcome.label, outcome.video)
