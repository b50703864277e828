"""What a server and a worker have in common: their components, probes and metrics."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Literal, Self
from urllib.parse import quote

import anyio
from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from platformdirs import user_data_path
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import BaseModel

from stresslens.errors import SettingsError, StressLensError
from stresslens.models import ModelError, Setup
from stresslens_service.api import problems
from stresslens_service.api.access import ApiKeys, HostAndOriginMiddleware
from stresslens_service.api.access_log import AccessLogMiddleware
from stresslens_service.api.problems import ADVICE, Problem, documented
from stresslens_service.api.spool import scratch_folder
from stresslens_service.settings import Settings
from stresslens_workers.errors import RedisUnavailable, Unavailable
from stresslens_workers.job_queue import JobQueue, Stage
from stresslens_workers.job_store import JobStore
from stresslens_workers.local_queue import LocalQueue
from stresslens_workers.metrics import Metrics
from stresslens_workers.pool import Pool
from stresslens_workers.runner import JobRunner
from stresslens_workers.store import FolderStore, open_store

if TYPE_CHECKING:
    from stresslens_workers.redis_queue import RedisQueue

# This is within the time that Kubernetes and Docker give a probe.
CHECK_TIMEOUT_S = 3.5


@dataclass(frozen=True)
class Components:
    settings: Settings
    setup: Setup
    metrics: Metrics
    jobs: JobStore
    queue: JobQueue
    redis: "RedisQueue | None"  # The queue, if this is a cluster.
    scratch: TemporaryDirectory[str]
    stopping: asyncio.Event = field(default_factory=asyncio.Event)

    @classmethod
    def of(cls, settings: Settings) -> Self:
        setup, scratch, redis = settings.setup(), scratch_folder(), None
        try:
            store = open_store(settings.store_url)
        except Unavailable as error:
            raise SettingsError(f"STRESSLENS_STORE_URL cannot be used: {error.__cause__}") from None
        queue: JobQueue
        if settings.redis_url:
            # It is imported here so that a server alone starts sooner.
            from stresslens_workers.redis_queue import RedisQueue

            queue = redis = RedisQueue(settings.redis_url.get_secret_value())
            redis.connect()
        else:
            on_disk = store if isinstance(store, FolderStore) else None
            queue = LocalQueue(on_disk or _queue_folder(settings.store_url, Path(scratch.name)))
        jobs = JobStore(store, settings.job_ttl_s)
        return cls(settings, setup, Metrics(setup), jobs, queue, redis, scratch)

    def new_runner(self, stage: Stage | None) -> JobRunner:
        settings, metrics, scratch = self.settings, self.metrics, Path(self.scratch.name)
        # Nothing is decoded beside a score stage, so its models can use a second core.
        setup = replace(self.setup, threads=2) if stage == "score" else self.setup
        pool = Pool(
            setup,
            settings.workers,
            settings.timeout_s,
            metrics,
            with_text_model=stage != "ingest",
        )
        return JobRunner(
            self.jobs, self.queue, pool, metrics, stage, scratch, settings.fault_wait_s
        )


def _queue_folder(bucket_url: str, scratch: Path) -> FolderStore:
    """A bucket has no locks. A folder that outlasts the process also counts its kills."""
    try:
        return FolderStore(user_data_path("stresslens") / "queues" / quote(bucket_url, safe=""))
    except OSError:  # A container may have no home that it can write to.
        return FolderStore(scratch)


@asynccontextmanager
async def running(components: Components, runner: JobRunner | None) -> AsyncIterator[None]:
    """Run jobs until the process is told to stop, and then drain them beside its requests."""
    with components.scratch:
        if runner is None:
            yield
            return
        runner.start()
        told = asyncio.create_task(components.stopping.wait())
        told.add_done_callback(lambda _: runner.drain(components.settings.drain_s))
        try:
            yield
            if components.stopping.is_set():
                await anyio.to_thread.run_sync(runner.join)
        finally:
            told.cancel()
            runner.drain(0)
            runner.join()
            runner.pool.close()


class Health(BaseModel):
    status: Literal["ok"] = "ok"


_bearer = HTTPBearer(auto_error=False, description="Needed if STRESSLENS_API_KEYS is set.")


async def authorise(
    request: Request, given: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> str:
    """Return the owner of the caller's jobs."""
    keys: ApiKeys = request.app.state.keys
    return await keys.admit(given.credentials if given else None)


Owner = Annotated[str, Depends(authorise)]


def install(app: FastAPI, components: Components, runner: JobRunner | None) -> None:
    """Call this last, so that its middleware sees every request."""
    store, takes_uploads = components.jobs.store, not (runner and runner.stage)

    def check_store() -> None:
        store.check()
        if takes_uploads:
            store.check_room()

    checks: dict[str, Callable[[], object]] = {"store": check_store}
    if components.redis:
        checks["redis"] = components.redis.check
    if runner:
        checks["models"] = runner.pool.ready
    app.state.keys = ApiKeys(components.settings, components.redis)
    app.include_router(_probes(checks, components.metrics, runner))
    problems.install(app)
    app.add_middleware(HostAndOriginMiddleware, settings=components.settings)
    app.add_middleware(AccessLogMiddleware, metrics=components.metrics)


def _dependency(fault: Exception) -> str:
    if isinstance(fault, ModelError):
        return "models"
    return "redis" if isinstance(fault, RedisUnavailable) else "store"


def _probes(
    checks: Mapping[str, Callable[[], object]], metrics: Metrics, runner: JobRunner | None
) -> APIRouter:
    router = APIRouter()

    async def works(name: str) -> bool:
        try:
            with anyio.fail_after(CHECK_TIMEOUT_S):
                await anyio.to_thread.run_sync(checks[name], abandon_on_cancel=True)
        except (StressLensError, ModelError, TimeoutError):
            return False
        # The check's file is tiny, so this also fails while real jobs meet such a fault.
        return not (runner and (fault := runner.fault) and _dependency(fault) == name)

    async def failing() -> list[str]:
        found = dict(zip(checks, await asyncio.gather(*map(works, checks)), strict=True))
        for name, up in found.items():
            metrics.dependency_up.labels(name).set(up)
        return [name for name, up in found.items() if not up]

    @router.get("/healthz")
    async def healthz() -> Health:
        """The process is up."""
        return Health()

    @router.get("/readyz", responses=documented(503))
    async def readyz() -> Health:
        """It can take work. Worker processes that had died are restarted here."""
        if down := await failing():
            raise Problem("not_ready", f"Not working: {', '.join(down)}. {ADVICE}")
        return Health()

    @router.get(
        "/metrics",
        response_class=Response,
        responses=documented(401, 403, 429),
        dependencies=[Depends(authorise)],
    )
    async def scrape() -> Response:
        """For Prometheus."""
        await failing()
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return router
