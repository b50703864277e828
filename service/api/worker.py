"""A cluster's worker, as an application that answers only probes and Prometheus."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from fastapi import FastAPI

from service.api import node
from workers.queue.runner import Runner
from workers.queue.work import Stage


def create_worker(parts: node.Parts, stage: Stage) -> FastAPI:
    from workers.queue.consumer import Consumer

    pool = parts.new_pool()
    pool.ready()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        assert parts.cluster
        runner = Runner(parts.jobs, pool, parts.metrics, whole=False)
        with closing(pool), closing(Consumer(parts.cluster, runner, stage, parts.settings.drain_s)):
            yield

    app = FastAPI(lifespan=lifespan, openapi_url=None)
    node.install(app, parts, pool)
    return app
