"""What the routes work with."""

import asyncio
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends
from starlette.requests import HTTPConnection

from service.api.spool import Spool
from service.api.tickets import SharedTickets, Tickets
from service.lanes import Lanes
from service.settings import Settings
from workers.jobs.pool import Pool
from workers.metrics import Metrics
from workers.models import Setup
from workers.queue.manager import JobManager


@dataclass(frozen=True)
class Backend:
    settings: Settings
    setup: Setup
    metrics: Metrics
    pool: Pool | None  # None in a cluster
    manager: JobManager
    spool: Spool
    # Apart, so that a long text does not hold up a live frame.
    stream_lanes: Lanes
    score_lanes: Lanes
    tickets: Tickets | SharedTickets
    stopping: asyncio.Event


async def _backend(connection: HTTPConnection) -> Backend:
    backend: Backend = connection.state.backend
    return backend


Serving = Annotated[Backend, Depends(_backend)]
