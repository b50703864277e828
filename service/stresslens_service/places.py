"""A cap on how many callers are served at once."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager


class Places:
    """A key that holds less than an equal share always gets in, so no key can shut out another."""

    def __init__(self, capacity: int, keys: int = 1) -> None:
        self._capacity = capacity
        self._share = max(capacity // max(keys, 1), 1)
        self._held = Counter[str]()

    @contextmanager
    def hold(self, owner: str = "") -> Iterator[bool]:
        """Hold a place if there is one, and say whether there was."""
        admitted = self._held.total() < self._capacity or self._held[owner] < self._share
        self._held[owner] += admitted
        try:
            yield admitted
        finally:
            self._held[owner] -= admitted
