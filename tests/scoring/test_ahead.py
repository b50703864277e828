import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stresslens.pipeline import prefetch


@given(st.lists(st.integers()), st.integers(1, 8))
def test_items_come_in_order_and_then_the_error(items, depth):
    def failing():
        yield from items
        raise KeyError

    received = []
    with pytest.raises(KeyError), prefetch(failing(), depth) as each:
        received.extend(each)
    assert received == items


def test_leaving_early_stops_the_producer():
    made, closed, threads = [], [], threading.active_count()

    def endless():
        try:
            while True:
                made.append(1)
                yield 1
        finally:
            closed.append(True)

    with prefetch(endless(), 3) as each:
        next(each)
    assert len(made) <= 4
    assert (closed, threading.active_count()) == ([True], threads)
