"""A stream's one waiting frame, and its clock."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass


@dataclass(frozen=True)
class Arrival:
    seq: int
    t_s: float
    image: bytes
    monotonic_s: float


class Inbox:
    """A newer frame replaces the one that waits. Only `take` may be called from another thread."""

    def __init__(self) -> None:
        # A deque's appends and pops are atomic, so each frame is either taken or dropped.
        self._waiting: deque[Arrival] = deque()
        self._stirred = asyncio.Event()
        self._closed = False
        self._next_t_s: float | None = None
        self._arrived_s: float | None = None
        self._count = 0
        self.t_s = 0.0
        self.dropped = 0

    def set_time(self, t_s: float) -> None:
        self._next_t_s = t_s

    def stamp(self, image: bytes) -> Arrival:
        """Number a frame, and time it as the client said, or else by the time since the last."""
        now_s = time.monotonic()
        if self._next_t_s is not None:
            self.t_s = self._next_t_s
        elif self._arrived_s is not None:
            self.t_s += now_s - self._arrived_s
        self._next_t_s, self._arrived_s = None, now_s
        self._count += 1
        return Arrival(self._count - 1, self.t_s, image, now_s)

    def put(self, arrival: Arrival) -> bool:
        """Return whether it replaced another."""
        replaced = self.take() is not None
        self.dropped += replaced
        self._waiting.append(arrival)
        self._stirred.set()
        return replaced

    def take(self) -> Arrival | None:
        try:
            return self._waiting.pop()
        except IndexError:
            return None

    def close(self) -> None:
        self._closed = True
        self._stirred.set()

    async def wait(self) -> bool:
        """Wait for a frame. False once the inbox is closed and empty."""
        while not (self._waiting or self._closed):
            self._stirred.clear()
            await self._stirred.wait()
        return bool(self._waiting)
