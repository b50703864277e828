"""Holds the one frame of a stream that waits to be analysed, and gives frames their times."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass


@dataclass(frozen=True)
class ReceivedFrame:
    seq: int
    t_s: float
    image: bytes
    monotonic_s: float


class LatestFrameSlot:
    """A newer frame replaces the one that waits. Only `take` may be called from another thread."""

    def __init__(self) -> None:
        # A deque's appends and pops are atomic, so each frame is either taken or dropped.
        self._waiting: deque[ReceivedFrame] = deque()
        self._changed = asyncio.Event()
        self._closed = False
        self._next_t_s: float | None = None
        self._arrived_s: float | None = None
        self._count = 0
        self.t_s = 0.0
        self.dropped = 0

    def set_time(self, t_s: float) -> None:
        self._next_t_s = t_s

    def stamp(self, image: bytes) -> ReceivedFrame:
        """Number a frame, and time it as the client said, or else by the time since the last."""
        now_s = time.monotonic()
        if self._next_t_s is not None:
            self.t_s = self._next_t_s
        elif self._arrived_s is not None:
            self.t_s += now_s - self._arrived_s
        self._next_t_s, self._arrived_s = None, now_s
        self._count += 1
        return ReceivedFrame(self._count - 1, self.t_s, image, now_s)

    def put(self, frame: ReceivedFrame) -> bool:
        """Return whether it replaced another."""
        replaced = self.take() is not None
        self.dropped += replaced
        self._waiting.append(frame)
        self._changed.set()
        return replaced

    def take(self) -> ReceivedFrame | None:
        try:
            return self._waiting.pop()
        except IndexError:
            return None

    def close(self) -> None:
        self._closed = True
        self._changed.set()

    async def wait(self) -> bool:
        """Wait for a frame. Return false once the slot is closed and empty."""
        while not (self._waiting or self._closed):
            self._changed.clear()
            await self._changed.wait()
        return bool(self._waiting)
