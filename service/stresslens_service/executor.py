"""A cap on how many callers are served at once, and a few threads that they share."""

import asyncio
import os
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")
# Past this, the Python between the models' runs leaves further threads waiting for the GIL.
MAX_THREADS = 4


class ConcurrencyLimit:
    """A key that holds less than an equal share always gets in, so no key can shut out another."""

    def __init__(self, capacity: int, keys: int = 1) -> None:
        self._capacity = capacity
        self._share = max(capacity // max(keys, 1), 1)
        self._held = Counter[str]()

    @contextmanager
    def try_acquire(self, owner: str = "") -> Iterator[bool]:
        """Hold a place if there is one, and say whether there was."""
        admitted = self._held.total() < self._capacity or self._held[owner] < self._share
        self._held[owner] += admitted
        try:
            yield admitted
        finally:
            self._held[owner] -= admitted


class BoundedExecutor:
    def __init__(self, capacity: int, keys: int = 1) -> None:
        self.limit = ConcurrencyLimit(capacity, keys)
        self._threads = ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_THREADS), "analysis")

    async def run(self, work: Callable[[], T]) -> T:
        """Work runs in order of arrival. Each caller has at most one piece here at a time."""
        return await asyncio.wrap_future(self._threads.submit(copy_context().run, work))

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
