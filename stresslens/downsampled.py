"""An evenly spaced sample of a sequence whose length is not known."""

import sys
from typing import Generic, TypeVar

T = TypeVar("T")


class DownsampledList(Generic[T]):
    """Keeps every item until there are over `limit`, then every second one, and so on."""

    def __init__(self, limit: int = sys.maxsize) -> None:
        self._limit = limit
        self._step = 1
        self.items: list[T] = []
        self.count = 0

    def add(self, item: T) -> bool:
        """Return whether the item was kept."""
        if taken := self.count % self._step == 0:
            self.items.append(item)
            if len(self.items) > self._limit:
                self.halve()
        self.count += 1
        return taken

    def halve(self) -> None:
        del self.items[1::2]
        self._step *= 2
