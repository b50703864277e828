"""On Linux, a file that is analysed beside a live stream gets only the time that is left over.

A mildly lower priority still leaves a live frame waiting for a core. The lowest one cannot be
undone, and lets any other program starve a thread, so only threads that end with the file get it.
"""

import ctypes
import multiprocessing
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import TypeVar

import psutil

T = TypeVar("T")


class OpenStreams:
    """A count that worker processes get as they start. It has no lock, for a killed one to hold."""

    def __init__(self) -> None:
        self._count = multiprocessing.RawValue(ctypes.c_int)

    def __bool__(self) -> bool:
        return bool(self._count.value)

    @contextmanager
    def one_more(self) -> Iterator[None]:
        """Only one thread may call this."""
        self._count.value += 1
        try:
            yield
        finally:
            self._count.value -= 1


class BackgroundPriority:
    """Lowers the priority of the threads that analyse one file."""

    def __init__(self, streams: OpenStreams) -> None:
        self._streams = streams
        self._lasting = _threads()
        self._lowered = False

    def run(self, work: Callable[[], T]) -> T:
        with ThreadPoolExecutor(1, initializer=self.lower_if_streaming) as thread:
            return thread.submit(work).result()

    def lower_if_streaming(self) -> None:
        """Call it now and then, for a stream that opens later. New threads inherit the priority."""
        if sys.platform == "linux" and self._streams and not self._lowered:
            self._lowered = True
            for thread in _threads() - self._lasting:
                with suppress(OSError):  # It has ended, or a sandbox forbids this.
                    os.sched_setscheduler(thread, os.SCHED_IDLE, os.sched_param(0))


def _threads() -> set[int]:
    return {each.id for each in psutil.Process().threads()} if psutil.LINUX else set()
