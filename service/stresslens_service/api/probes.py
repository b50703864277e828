"""The routes that both a server and a worker have: health, readiness and metrics."""

import asyncio
from collections.abc import Callable
from typing import Literal

import anyio
from fastapi import APIRouter, Depends, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import BaseModel

from stresslens.errors import StressLensError
from stresslens.models import ModelError
from stresslens_service.api.access import authorise
from stresslens_service.api.components import Components
from stresslens_service.api.problems import ADVICE, Problem, documented
from stresslens_workers.errors import RedisUnavailable

# This is within the time that Kubernetes and Docker give a probe.
CHECK_TIMEOUT_S = 3.5
# Any other fault is put down to the store.
DEPENDENCY_OF_FAULT: dict[type, str] = {ModelError: "models", RedisUnavailable: "redis"}


class Health(BaseModel):
    status: Literal["ok"] = "ok"


def probes(components: Components) -> APIRouter:
    router, runner, metrics = APIRouter(), components.runner, components.metrics
    checks: dict[str, Callable[[], object]] = {
        "store": lambda: components.jobs.store.check(for_uploads=not (runner and runner.stage))
    }
    if components.redis:
        checks["redis"] = components.redis.check
    if runner:
        checks["models"] = runner.pool.ready

    async def works(name: str) -> bool:
        try:
            with anyio.fail_after(CHECK_TIMEOUT_S):
                await anyio.to_thread.run_sync(checks[name], abandon_on_cancel=True)
        except (StressLensError, ModelError, TimeoutError):
            return False
        # The check's file is tiny, so this also fails while real jobs meet such a fault.
        fault = runner and runner.fault
        return not fault or DEPENDENCY_OF_FAULT.get(type(fault), "store") != name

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
        """The metrics, in Prometheus's format."""
        await failing()
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return router
