"""Tickets that each open one stream."""

import secrets
import time
from typing import TYPE_CHECKING

import anyio
from pydantic import BaseModel, Field

from stresslens_service.api.problems import Problem

if TYPE_CHECKING:
    from stresslens_workers.redis_queue import RedisQueue

LIFE_S = 30
MAX_UNUSED = 10_000
REDIS_PREFIX = "stresslens:ticket:"
REFUSAL = "The ticket is unknown, used or expired."


class Ticket(BaseModel):
    ticket: str = Field(default_factory=secrets.token_urlsafe)
    expires_in_s: int = LIFE_S


class Tickets:
    def __init__(self) -> None:
        self._expiries: dict[str, float] = {}  # oldest first

    async def issue(self) -> Ticket:
        now = time.monotonic()
        while (oldest := next(iter(self._expiries), None)) and self._expiries[oldest] < now:
            del self._expiries[oldest]
        if len(self._expiries) >= MAX_UNUSED:
            raise Problem("busy", "Too many tickets are waiting to be used.")
        self._expiries[(issued := Ticket()).ticket] = now + LIFE_S
        return issued

    async def redeem(self, ticket: str) -> None:
        if self._expiries.pop(ticket, -1) < time.monotonic():
            raise Problem("unauthorized", REFUSAL)


class SharedTickets:
    """These are kept in Redis, as one server may issue a ticket and another redeem it."""

    def __init__(self, queue: "RedisQueue") -> None:
        self._queue = queue

    async def issue(self) -> Ticket:
        issued = Ticket()
        with self._queue.redis() as redis:
            await anyio.to_thread.run_sync(redis.set, REDIS_PREFIX + issued.ticket, "", LIFE_S)
        return issued

    async def redeem(self, ticket: str) -> None:
        with self._queue.redis() as redis:
            if not await anyio.to_thread.run_sync(redis.delete, REDIS_PREFIX + ticket):
                raise Problem("unauthorized", REFUSAL)
