"""Warm worker processes, so that a file which hangs or crashes the decoder costs one request."""

import asyncio
import multiprocessing
import threading
from array import array
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import partial
from typing import TypeVar

from pebble import ProcessExpired, ProcessPool

from workers.errors import CRASHED, TimedOut, WorkerCrashed
from workers.jobs.courtesy import Courtesy, OpenStreams
from workers.jobs.parent import exit_with_parent
from workers.metrics import Metrics
from workers.models import ModelError, Models, Setup

T = TypeVar("T")
Step = Callable[[Models], T]
Timings = dict[str, "array[float]"]


class Pool:
    """May be shared between threads."""

    def __init__(self, setup: Setup, workers: int, timeout_s: float, metrics: Metrics) -> None:
        self.workers = workers
        self.streams = OpenStreams()
        self._setup = setup
        self._timeout_s = timeout_s
        self._metrics = metrics
        self._lock = threading.Lock()
        self._pool: ProcessPool | None = None

    def ready(self) -> ProcessPool:
        """Return once the workers have loaded the models, or raise what stopped them."""
        with self._lock:
            # Pebble replaces a worker that dies on a task, but gives up if one dies while idle.
            if self._pool and self._pool.active:
                return self._pool
            self.close()
            # Forking would copy the server's threads and sockets.
            context = multiprocessing.get_context("spawn")
            pool = ProcessPool(self.workers, 0, _start_worker, (self._setup, self.streams), context)
            try:
                for load in [pool.schedule(_load) for _ in range(self.workers)]:
                    self.result(load)
            except BaseException:
                _close(pool)
                raise
            self._pool = pool
            return pool

    def start(self, step: Step[T]) -> Future[tuple[T, Timings]]:
        """`step` must be picklable. Cancelling the future stops the work."""
        return self.ready().schedule(_run, (step,), timeout=self._timeout_s)

    def result(self, future: Future[tuple[T, Timings]]) -> T:
        try:
            value, timings = future.result()
        except TimeoutError as error:
            raise TimedOut(f"The analysis was stopped after {self._timeout_s:g} s.") from error
        except (ProcessExpired, BrokenProcessPool) as error:
            raise WorkerCrashed(CRASHED) from error
        for model, runs in timings.items():
            self._metrics.ran(model, *runs)
        return value

    async def run(self, step: Step[T]) -> T:
        await asyncio.to_thread(self.ready)
        future = self.start(step)
        with suppress(Exception):  # `result` raises it.
            await asyncio.wrap_future(future)
        return await asyncio.to_thread(self.result, future)

    def close(self) -> None:
        if pool := self._pool:
            self._pool = None
            _close(pool)


def _close(pool: ProcessPool) -> None:
    pool.stop()  # type: ignore[no-untyped-call]
    pool.join()


class _Worker:
    """What a worker process keeps between steps."""

    setup: Setup
    streams: OpenStreams
    courtesy: Courtesy
    loaded: Models | None = None

    def __init__(self) -> None:
        self.timings: Timings = defaultdict(lambda: array("f"))

    def models(self) -> Models:
        if not self.loaded:
            self.setup.models.verify()
            self.loaded = self.setup.load(self._after_a_run)
        return self.loaded

    def _after_a_run(self, model: str, run_s: float) -> None:
        self.timings[model].append(run_s)
        self.courtesy.give_way()


_WORKER = _Worker()


def _start_worker(setup: Setup, streams: OpenStreams) -> None:
    exit_with_parent()
    _WORKER.setup, _WORKER.streams = setup, streams
    # Pebble gives up on a pool whose initialiser raises, and loses the cause. A step reports it.
    with suppress(ModelError):
        _WORKER.models()


def _load() -> tuple[None, Timings]:
    return _run(lambda models: None)


def _run(step: Step[T]) -> tuple[T, Timings]:
    _WORKER.timings.clear()
    _WORKER.courtesy = Courtesy(_WORKER.streams)
    return _WORKER.courtesy.run(partial(step, _WORKER.models())), dict(_WORKER.timings)
