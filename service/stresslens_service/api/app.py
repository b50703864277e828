"""Putting the application together."""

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
from stresslens_service.lanes import Lanes
from stresslens_service.places import Places
from stresslens_workers.manager import JobManager
from stresslens_workers.pool import Pool

DESCRIPTION = (
    "Estimates **visible distress** from a face on video. That is a proxy for stress, and not a "
    "diagnosis. Analyse only people who know of it and have agreed."
)


def create_app(parts: node.Parts) -> FastAPI:
    settings, metrics, keys = parts.settings, parts.metrics, len(parts.settings.api_keys)
    runner = None if parts.redis else parts.new_runner(None)
    pool = runner.pool if runner else None
    models = _warmed_up(parts, pool)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Backend]]:
        manager = JobManager(parts.jobs, parts.queue, metrics, settings.max_jobs)
        uploads, scratch = Places(settings.max_requests, keys), Path(parts.scratch.name)
        backend = Backend(
            settings,
            parts.setup,
            metrics,
            pool,
            manager,
            Spool(scratch, uploads, settings.max_disk_mb, lambda: manager.bytes_in_use),
            Lanes(models, Places(settings.max_streams)),
            Lanes(models, Places(settings.max_requests, keys)),
            SharedTickets(parts.redis) if parts.redis else Tickets(),
            parts.stopping,
        )
        async with node.running(parts, runner):
            with closing(manager), closing(backend.stream_lanes), closing(backend.score_lanes):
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
    node.install(app, parts, runner)
    return app


def _warmed_up(parts: node.Parts, pool: Pool | None) -> Models:
    """Before the server starts, which would bury a model's fault in a stack trace."""
    with ExitStack() as on_failure, ThreadPoolExecutor(1) as thread:
        loading = thread.submit(lambda: parts.setup.load(parts.metrics.ran).complete())
        if pool:
            on_failure.callback(pool.close)
            pool.ready()
        models = loading.result()
        on_failure.pop_all()
    return models
