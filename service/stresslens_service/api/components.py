"""The parts of a running process: those of a server or a worker, and those that routes add."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import anyio
from fastapi import Depends
from platformdirs import user_data_path
from starlette.requests import HTTPConnection

from stresslens.errors import SettingsError
from stresslens.models import Models
from stresslens_service.api.spool import Spool, scratch_folder
from stresslens_service.api.tickets import SharedTickets, Tickets
from stresslens_service.executor import BoundedExecutor, ConcurrencyLimit
from stresslens_service.settings import Settings
from stresslens_workers.errors import Unavailable
from stresslens_workers.job_queue import JobQueue, Stage
from stresslens_workers.job_store import JobStore
from stresslens_workers.local_queue import LocalQueue
from stresslens_workers.manager import JobManager
from stresslens_workers.metrics import Metrics
from stresslens_workers.pool import Pool
from stresslens_workers.runner import JobRunner
from stresslens_workers.store import FolderStore, Store, open_store


class Components:
    """With a `stage`, this is a cluster's worker. A cluster's server has no runner."""

    def __init__(self, settings: Settings, stage: Stage | None) -> None:
        self.settings, self.setup = settings, settings.setup()
        self.metrics = Metrics(self.setup)
        self.scratch = scratch_folder()
        self.stopping = asyncio.Event()
        try:
            self.jobs = JobStore(open_store(settings.store_url), settings.job_ttl_s)
        except Unavailable as error:
            raise SettingsError(f"STRESSLENS_STORE_URL cannot be used: {error.__cause__}") from None
        self.redis = None
        if settings.redis_url:
            # It is imported here so that a server alone starts sooner.
            from stresslens_workers.redis_queue import RedisQueue

            self.redis = RedisQueue(settings.redis_url.get_secret_value())
            self.redis.connect()
        self.queue: JobQueue = self.redis or LocalQueue(self._queue_folder(self.jobs.store))
        self.runner = self._new_runner(stage) if stage or not self.redis else None

    def _queue_folder(self, store: Store) -> FolderStore:
        """A bucket has no locks, so its queue is kept in a folder that outlasts the process."""
        if isinstance(store, FolderStore):
            return store
        name = quote(self.settings.store_url, safe="")
        try:
            return FolderStore(user_data_path("stresslens") / "queues" / name)
        except OSError:  # A container may have no home that it can write to.
            return FolderStore(Path(self.scratch.name))

    def _new_runner(self, stage: Stage | None) -> JobRunner:
        settings, metrics, scratch = self.settings, self.metrics, Path(self.scratch.name)
        # Nothing is decoded beside a score stage, so its models can use a second core.
        setup, scores = replace(self.setup, threads=2 if stage == "score" else 1), stage != "ingest"
        pool = Pool(setup, settings.workers, settings.timeout_s, metrics, with_text_model=scores)
        wait_s = settings.fault_wait_s
        return JobRunner(self.jobs, self.queue, pool, metrics, stage, scratch, wait_s)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Run jobs until the process is told to stop, and then drain them beside its requests."""
        with self.scratch:
            if not (runner := self.runner):
                yield
                return
            runner.start()
            told = asyncio.create_task(self.stopping.wait())
            told.add_done_callback(lambda _: runner.drain(self.settings.drain_s))
            try:
                yield
                if self.stopping.is_set():
                    await anyio.to_thread.run_sync(runner.join)
            finally:
                told.cancel()
                runner.drain(0)
                runner.join()
                runner.pool.close()


class Backend:
    """What a server's routes work with."""

    def __init__(self, components: Components, models: Models) -> None:
        self.settings = settings = components.settings
        self.setup, self.metrics, self.models = components.setup, components.metrics, models
        self.stopping = components.stopping
        self.pool = components.runner.pool if components.runner else None
        self.tickets = SharedTickets(components.redis) if components.redis else Tickets()
        self.manager = JobManager(
            components.jobs, components.queue, self.metrics, settings.max_jobs
        )
        uploads = ConcurrencyLimit(settings.max_requests, keys := len(settings.api_keys))
        self.spool = Spool(
            Path(components.scratch.name), uploads, settings.max_disk_mb, self.manager
        )
        # These two are separate, so that a long text does not hold up a live frame.
        self.stream_executor = BoundedExecutor(settings.max_streams)
        self.score_executor = BoundedExecutor(settings.max_requests, keys)

    def close(self) -> None:
        for each in (self.score_executor, self.stream_executor, self.manager):
            each.close()


async def _backend(connection: HTTPConnection) -> Backend:
    backend: Backend = connection.state.backend
    return backend


CurrentBackend = Annotated[Backend, Depends(_backend)]
