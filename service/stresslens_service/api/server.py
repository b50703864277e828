"""Uvicorn, made to stop in bounded time and to drop clients that have stopped reading."""

import asyncio
import os
import signal
import socket
from collections.abc import Callable
from threading import Timer
from types import FrameType

import uvicorn

from stresslens_service.api.upload import IDLE_TIMEOUT_S

# While more than this waits to be sent, a client that reads nothing is dropped much sooner.
MAX_UNSENT_BYTES = 100_000_000
SHORT_TIMEOUT_S = 5
# Requests that outlast the drain get this long to answer with a 503, and to erase their files.
CLEANUP_S = 3
# The process exits at the latest this long after the drain.
EXIT_S = 8
TICKS_PER_S = 10


class Server(uvicorn.Server):
    def __init__(
        self, config: uvicorn.Config, stopping: asyncio.Event, clean_up: Callable[[], None]
    ) -> None:
        """`clean_up` is called if the process has to exit without its orderly shutdown."""
        super().__init__(config)
        self._stopping = stopping
        self._clean_up = clean_up
        # For each connection, the bytes that wait to be sent, and the seconds since that changed.
        self._unsent: dict[asyncio.Transport, tuple[int, int]] = {}

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if self.should_exit and sig == signal.SIGINT:
            self._exit_now()
        asyncio.get_running_loop().call_soon_threadsafe(self._stopping.set)
        deadline = Timer((self.config.timeout_graceful_shutdown or 0) + EXIT_S, self._exit_now)
        deadline.daemon = True
        deadline.start()
        super().handle_exit(sig, frame)

    def _exit_now(self) -> None:
        """A call to a store or a Redis that hangs cannot be cancelled. Jobs outlive this."""
        self._clean_up()
        os._exit(1)

    async def on_tick(self, counter: int) -> bool:
        if counter % TICKS_PER_S == 0:
            self._drop_stalled_readers()
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await super().shutdown(sockets)
        if self.server_state.tasks and not self.force_exit:
            await asyncio.wait(self.server_state.tasks, timeout=CLEANUP_S)

    def _drop_stalled_readers(self) -> None:
        """Uvicorn only ever closes a connection, which keeps its response until that is read."""
        before, self._unsent = self._unsent, {}
        for transport in (each.transport for each in self.server_state.connections):
            if size := transport.get_write_buffer_size():
                last_size, stalled_s = before.get(transport, (0, 0))
                self._unsent[transport] = size, stalled_s + 1 if size == last_size else 0
        crowded = sum(size for size, _ in self._unsent.values()) > MAX_UNSENT_BYTES
        for transport, (_, stalled_s) in self._unsent.items():
            if stalled_s >= (SHORT_TIMEOUT_S if crowded else IDLE_TIMEOUT_S):
                transport.abort()
