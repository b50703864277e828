"""The objects that all routes share."""

import asyncio
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends
from starlette.requests import HTTPConnection

from stresslens.models import Setup
from stresslens_service.api.spool import Spool
from stresslens_service.api.tickets import SharedTickets, Tickets
from stresslens_service.executor import BoundedExecutor
from stresslens_service.settings import Settings
from stresslens_workers.manager import JobManager
from stresslens_workers.metrics import Metrics
from stresslens_workers.pool import Pool


@dataclass(frozen=True)
class Backend:
    settings: Settings
    setup: Setup
    metrics: Metrics
    pool: Pool | None  # None in a cluster
    manager: JobManager
    spool: Spool
    # These two are separate, so that a long text does not hold up a live frame.
    stream_executor: BoundedExecutor
    score_executor: BoundedExecutor
    tickets: Tickets | SharedTickets
    stopping: asyncio.Event


async def _backend(connection: HTTPConnection) -> Backend:
    backend: Backend = connection.state.backend
    return backend


CurrentBackend = Annotated[Backend, Depends(_backend)]
