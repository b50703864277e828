"""A pool of warm worker processes. Steps run in the order in which they are submitted."""

import asyncio
import atexit
import threading
import time
from array import array
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import TypeVar

from stresslens.models import Models, Setup
from stresslens.options import Progress
from stresslens_workers.errors import Interrupted, TimedOut
from stresslens_workers.metrics import Metrics
from stresslens_workers.priority import BackgroundPriority, OpenStreams
from stresslens_workers.process import Monitor, Step, WorkerProcess

T = TypeVar("T")
Timings = dict[str, "array[float]"]


class Pool:
    """It may be shared between threads."""

    def __init__(
        self,
        setup: Setup,
        workers: int,
        timeout_s: float,
        metrics: Metrics,
        *,
        with_text_model: bool,
    ) -> None:
        self.workers = workers
        self.streams = OpenStreams()
        self._timeout_s = timeout_s
        self._metrics = metrics
        self._closed = False
        self._threads = ThreadPoolExecutor(workers, "pool")
        load = partial(_load, setup, self.streams, with_text_model)
        self._processes = [WorkerProcess(load, "spawn") for _ in range(workers)]
        self._idle: SimpleQueue[WorkerProcess] = SimpleQueue()
        for process in self._processes:
            self._idle.put(process)
        # Python waits for child processes as it exits.
        atexit.register(self.close)

    def ready(self) -> None:
        """Return once every process has loaded the models, or raise what stopped one."""
        for process in self._processes:
            process.ready()

    def submit(self, step: Step[T], monitor: Monitor = lambda done_s, total_s: None) -> Future[T]:
        return self._threads.submit(self._run, step, monitor)

    async def run(self, step: Step[T]) -> T:
        """Cancelling this stops the step."""
        cancelled = threading.Event()

        def monitor(done_s: float, total_s: float) -> None:
            if cancelled.is_set():
                raise Interrupted

        try:
            return await asyncio.wrap_future(self.submit(step, monitor))
        finally:
            cancelled.set()

    def close(self) -> None:
        self._closed = True
        self._threads.shutdown(cancel_futures=True)
        for process in self._processes:
            process.close()
        atexit.unregister(self.close)

    def _run(self, step: Step[T], monitor: Monitor) -> T:
        process, spent_s, last_s = self._idle.get(), 0.0, time.monotonic()

        def with_timeout(done_s: float, total_s: float) -> None:
            nonlocal spent_s, last_s
            # A long gap means that this machine stood still, which is not the file's doing.
            spent_s += min(time.monotonic() - last_s, 1)
            last_s = time.monotonic()
            if self._closed:
                raise Interrupted
            if spent_s > self._timeout_s:
                raise TimedOut(f"The analysis was stopped after {self._timeout_s:g} s.")
            monitor(done_s, total_s)

        try:
            value, timings = process.run(partial(_timed, step), with_timeout)
        finally:
            if not self._closed:
                with suppress(OSError):  # `ready` tries again, and reports it.
                    process.start()
            self._idle.put(process)
        for model, runs_s in timings.items():
            self._metrics.ran(model, *runs_s)
        return value


class _Worker:
    """What a worker process keeps between steps."""

    streams: OpenStreams
    priority: BackgroundPriority
    timings: Timings

    def after_a_run(self, model: str, run_s: float) -> None:
        self.timings[model].append(run_s)
        self.priority.lower_if_streaming()


_WORKER = _Worker()


def _load(setup: Setup, streams: OpenStreams, with_text_model: bool) -> Models:
    _WORKER.streams = streams
    try:
        return setup.load(_WORKER.after_a_run).preload(with_text_model=with_text_model)
    finally:
        # This comes last, so that no file can change between being checked and being loaded.
        setup.models.verify()


def _timed(step: Step[T], models: Models, progress: Progress) -> tuple[T, Timings]:
    _WORKER.timings = defaultdict(lambda: array("f"))
    _WORKER.priority = BackgroundPriority(_WORKER.streams)
    return _WORKER.priority.run(partial(step, models, progress)), dict(_WORKER.timings)
