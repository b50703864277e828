"""What a server and a worker have in common: their parts, their probes and their metrics."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal, Self

import anyio
from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import BaseModel

from service.api import problems
from service.api.access import Keys, SiteGuard
from service.api.problems import Problem, documented
from service.api.watch import Watch
from service.settings import Settings, SettingsError
from workers.errors import AnalysisError, Unavailable
from workers.jobs.pool import Pool
from workers.metrics import Metrics
from workers.models import ModelError, Setup
from workers.queue.jobs import Jobs
from workers.queue.store import open_store

if TYPE_CHECKING:
    from workers.queue.cluster import Cluster

# Within the time that Kubernetes and Docker give a probe.
CHECK_TIMEOUT_S = 3.5


@dataclass(frozen=True)
class Parts:
    settings: Settings
    setup: Setup
    metrics: Metrics
    jobs: Jobs
    cluster: "Cluster | None"

    @classmethod
    def of(cls, settings: Settings) -> Self:
        setup, cluster = settings.setup(), None
        try:
            store = open_store(settings.store_url)
        except Unavailable as error:
            raise SettingsError(f"STRESSLENS_STORE_URL cannot be used: {error.__cause__}") from None
        if settings.redis_url:
            # Only now, as a server alone starts sooner without it.
            from workers.queue.cluster import Cluster

            cluster = Cluster(settings.redis_url.get_secret_value())
        return cls(settings, setup, Metrics(setup), Jobs(store, settings.job_ttl_s), cluster)

    def new_pool(self) -> Pool:
        return Pool(self.setup, self.settings.workers, self.settings.timeout_s, self.metrics)


class Health(BaseModel):
    status: Literal["ok"] = "ok"


_bearer = HTTPBearer(auto_error=False, description="Needed if STRESSLENS_API_KEYS is set.")


async def authorise(
    request: Request, given: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> str:
    """Return the owner of the caller's jobs."""
    keys: Keys = request.app.state.keys
    return keys.admit(given.credentials if given else None)


def install(app: FastAPI, parts: Parts, pool: Pool | None) -> None:
    """Call this last, so that its middleware sees every request."""
    checks: dict[str, Callable[[], object]] = {"store": parts.jobs.store.check}
    if parts.cluster:
        checks["redis"] = parts.cluster.check
    if pool:
        checks["models"] = pool.ready
    app.state.keys = Keys(parts.settings)
    app.include_router(_probes(checks, parts.metrics))
    problems.install(app)
    app.add_middleware(SiteGuard, settings=parts.settings)
    app.add_middleware(Watch, metrics=parts.metrics)


def _probes(checks: Mapping[str, Callable[[], object]], metrics: Metrics) -> APIRouter:
    router = APIRouter()

    async def works(name: str) -> bool:
        try:
            with anyio.fail_after(CHECK_TIMEOUT_S):
                await anyio.to_thread.run_sync(checks[name], abandon_on_cancel=True)
        except (AnalysisError, ModelError, TimeoutError):
            return False
        return True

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
            raise Problem("not_ready", f"Not working: {', '.join(down)}. Run 'stresslens doctor'.")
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
