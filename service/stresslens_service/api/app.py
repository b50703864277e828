"""The applications of a server and of a cluster's worker."""

from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, closing
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline

from stresslens.models import Models
from stresslens_service.api import jobs, node, page, routes, stream
from stresslens_service.api.backend import Backend
from stresslens_service.api.spool import Spool
from stresslens_service.api.tickets import SharedTickets, Tickets
from stresslens_service.executor import BoundedExecutor, ConcurrencyLimit
from stresslens_workers.job_queue import Stage
from stresslens_workers.manager import JobManager
from stresslens_workers.pool import Pool

DESCRIPTION = (
    "Estimates **visible distress** from a face on video. That is a proxy for stress, and not a "
    "diagnosis. Analyse only people who know of it and have agreed."
)


def create_app(components: node.Components) -> FastAPI:
    settings, metrics, keys = (
        components.settings,
        components.metrics,
        len(components.settings.api_keys),
    )
    runner = None if components.redis else components.new_runner(None)
    pool = runner.pool if runner else None
    models = _warmed_up(components, pool)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Backend]]:
        manager = JobManager(components.jobs, components.queue, metrics, settings.max_jobs)
        uploads, scratch = (
            ConcurrencyLimit(settings.max_requests, keys),
            Path(components.scratch.name),
        )
        backend = Backend(
            settings,
            components.setup,
            metrics,
            pool,
            manager,
            Spool(scratch, uploads, settings.max_disk_mb, lambda: manager.bytes_in_use),
            BoundedExecutor(models, ConcurrencyLimit(settings.max_streams)),
            BoundedExecutor(models, ConcurrencyLimit(settings.max_requests, keys)),
            SharedTickets(components.redis) if components.redis else Tickets(),
            components.stopping,
        )
        async with node.running(components, runner):
            with (
                closing(manager),
                closing(backend.stream_executor),
                closing(backend.score_executor),
            ):
                yield {"backend": backend}

    app = FastAPIOffline(
        title="StressLens",
        version=version("stresslens"),
        description=DESCRIPTION,
        lifespan=lifespan,
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
    )
    app.include_router(routes.v1)
    app.include_router(jobs.router)
    app.include_router(stream.router)
    page.install(app, settings)
    app.add_middleware(
        CORSMiddleware,
        allow_origins=settings.allowed_origins,
        allow_methods=["GET", "POST", "DELETE"],
        allow_headers=["Authorization", "X-Request-ID"],
        expose_headers=["Location", "Retry-After", "X-Request-ID"],
    )
    node.install(app, components, runner)
    return app


def _warmed_up(components: node.Components, pool: Pool | None) -> Models:
    """Load the models before the server starts, which would bury a fault in a stack trace."""
    with ExitStack() as on_failure, ThreadPoolExecutor(1) as thread:
        loading = thread.submit(lambda: components.setup.load(components.metrics.ran).preload())
        if pool:
            on_failure.callback(pool.close)
            pool.ready()
        models = loading.result()
        on_failure.pop_all()
    return models


def create_worker(components: node.Components, stage: Stage) -> FastAPI:
    """A worker answers only probes and Prometheus."""
    runner = components.new_runner(stage)
    runner.pool.ready()
    app = FastAPI(lifespan=lambda _: node.running(components, runner), openapi_url=None)
    node.install(app, components, runner)
    return app
