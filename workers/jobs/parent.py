"""Ending a worker process when the process that started it has gone."""

import multiprocessing
import os
import threading


def exit_with_parent() -> None:
    """Returns at once: a thread does the waiting."""
    parent = multiprocessing.parent_process()
    assert parent is not None

    def wait() -> None:
        parent.join()
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()
