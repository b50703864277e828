"""A limit on each key's requests in any one minute, shared by a cluster's servers."""

import math
import time
from typing import TYPE_CHECKING

import anyio
from limits import RateLimitItemPerMinute
from limits.errors import StorageError
from limits.storage import MemoryStorage, RedisStorage
from limits.strategies import MovingWindowRateLimiter

from stresslens_service.api.problems import Problem

if TYPE_CHECKING:
    from stresslens_workers.redis_queue import RedisQueue

# After Redis has failed, it is left alone for this long, so that requests do not wait for it.
RETRY_REDIS_S = 5


class RateLimiter:
    """While Redis is down, each server counts for itself, so that results can still be read."""

    def __init__(self, per_minute: int, queue: "RedisQueue | None") -> None:
        self._limit = RateLimitItemPerMinute(per_minute)
        self._local = self._shared = MovingWindowRateLimiter(MemoryStorage())
        self._use_redis_at_s = math.inf
        if queue:
            storage = RedisStorage(
                "redis://",
                connection_pool=queue.client.connection_pool,
                key_prefix="stresslens:rate",
                wrap_exceptions=True,
            )
            self._shared, self._use_redis_at_s = MovingWindowRateLimiter(storage), 0

    async def spend(self, owner: str) -> None:
        if time.monotonic() >= self._use_redis_at_s:
            try:
                return await anyio.to_thread.run_sync(self._spend, self._shared, owner)
            except StorageError:
                self._use_redis_at_s = time.monotonic() + RETRY_REDIS_S
        return self._spend(self._local, owner)

    def _spend(self, limiter: MovingWindowRateLimiter, owner: str) -> None:
        if not limiter.hit(self._limit, owner):
            wait_s = limiter.get_window_stats(self._limit, owner).reset_time - time.time()
            detail = f"A key may make {self._limit.amount:,} requests a minute."
            raise Problem("rate_limited", detail, {"Retry-After": str(max(math.ceil(wait_s), 1))})
