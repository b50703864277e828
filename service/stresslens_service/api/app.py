"""The applications of a server and of a cluster's worker."""

from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline

from stresslens_service.api import jobs, page, problems, routes
from stresslens_service.api.access import ApiKeys, HostAndOriginMiddleware
from stresslens_service.api.access_log import AccessLogMiddleware
from stresslens_service.api.components import Backend, Components
from stresslens_service.api.probes import probes
from stresslens_service.stream import session

DESCRIPTION = (
    "Estimates **visible distress** from a face on video. That is a proxy for stress, and not a "
    "diagnosis. Analyse only people who know of it and have agreed."
)


def create_app(components: Components) -> FastAPI:
    """Load the models first, as a server that is starting would bury a fault in a stack trace."""
    with ThreadPoolExecutor(1) as thread:
        loading = thread.submit(lambda: components.setup.load(components.metrics.ran).preload())
        if components.runner:
            components.runner.pool.ready()
    settings, models = components.settings, loading.result()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Backend]]:
        async with components.running():
            with closing(Backend(components, models)) as backend:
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
    app.include_router(session.router)
    page.install(app, settings)
    app.add_middleware(
        CORSMiddleware,
        allow_origins=settings.allowed_origins,
        allow_methods=["GET", "POST", "DELETE"],
        allow_headers=["Authorization", "X-Request-ID"],
        expose_headers=["Location", "Retry-After", "X-Request-ID"],
    )
    return _with_common_parts(app, components)


def create_worker(components: Components) -> FastAPI:
    """A worker answers only probes and Prometheus."""
    assert components.runner
    components.runner.pool.ready()
    app = FastAPI(lifespan=lambda _: components.running(), openapi_url=None)
    return _with_common_parts(app, components)


def _with_common_parts(app: FastAPI, components: Components) -> FastAPI:
    """Call this last, so that its middleware sees every request."""
    app.state.keys = ApiKeys(components.settings, components.redis)
    app.include_router(probes(components))
    problems.install(app)
    app.add_middleware(HostAndOriginMiddleware, settings=components.settings)
    app.add_middleware(AccessLogMiddleware, metrics=components.metrics)
    return app
