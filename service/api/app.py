"""Putting the application together."""

from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, closing
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline

from service.api import jobs, node, page, routes, stream
from service.api.backend import Backend
from service.api.spool import Spool
from service.api.tickets import SharedTickets, Tickets
from service.lanes import Lanes
from workers.jobs.pool import Pool
from workers.models import Models
from workers.queue.alone import Alone
from workers.queue.desk import Desk
from workers.queue.dispatcher import Dispatcher
from workers.queue.runner import Runner

DESCRIPTION = (
    "Estimates **visible distress** from a face on video. That is a proxy for stress, and not a "
    "diagnosis. Analyse only people who know of it and have agreed."
)


def create_app(parts: node.Parts) -> FastAPI:
    settings, metrics, cluster = parts.settings, parts.metrics, parts.cluster
    pool = None if cluster else parts.new_pool()
    models = _warmed_up(parts, pool)
    tickets = SharedTickets(cluster) if cluster else Tickets()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Backend]]:
        with ExitStack() as stack:
            dispatcher: Dispatcher | None = cluster
            if pool:
                stack.callback(pool.close)
                dispatcher = Alone(Runner(parts.jobs, pool, metrics, whole=True), settings.drain_s)
            assert dispatcher
            stack.callback(dispatcher.close)
            desk = stack.enter_context(
                closing(Desk(parts.jobs, dispatcher, metrics, settings.max_jobs))
            )
            spool = stack.enter_context(
                closing(
                    Spool(settings.max_requests, settings.max_disk_mb, lambda: desk.bytes_in_use)
                )
            )
            streams = stack.enter_context(closing(Lanes(models, settings.max_streams)))
            scores = stack.enter_context(closing(Lanes(models, settings.max_requests)))
            yield {
                "backend": Backend(
                    settings, parts.setup, metrics, pool, desk, spool, streams, scores, tickets
                )
            }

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
    node.install(app, parts, pool)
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
