"""A few threads that many callers share, and the cap on those callers."""

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from stresslens.models import Models
from stresslens_service.places import Places

T = TypeVar("T")
# Past this, the Python between the models' runs leaves further threads waiting for the GIL.
MAX_THREADS = 4


class Lanes:
    def __init__(self, models: Models, places: Places) -> None:
        self.models = models
        self.places = places
        self._threads = ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_THREADS), "lane")

    async def run(self, work: Callable[[], T]) -> T:
        """First come, first served. Each caller has at most one piece of work here at a time."""
        return await asyncio.wrap_future(self._threads.submit(copy_context().run, work))

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
