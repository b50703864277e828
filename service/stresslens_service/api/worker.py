"""A cluster's worker, as an application that answers only probes and Prometheus."""

from fastapi import FastAPI

from stresslens_service.api import node
from stresslens_workers.job_queue import Stage


def create_worker(parts: node.Parts, stage: Stage) -> FastAPI:
    runner = parts.new_runner(stage)
    runner.pool.ready()
    app = FastAPI(lifespan=lambda _: node.running(parts, runner), openapi_url=None)
    node.install(app, parts, runner)
    return app
