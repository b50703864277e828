"""A child process with the models loaded, so that a crash or a hang in a decoder costs one file."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from typing import Any, Literal, TypeVar

from stresslens.errors import StressLensError, is_system_fault
from stresslens.models import ModelError, Models
from stresslens.options import Progress
from stresslens_workers.errors import WorkerCrashed

T = TypeVar("T")
# Work for the child. It must be picklable, and so must what it returns.
Step = Callable[[Models, Progress], T]
# Called in the parent about ten times a second, with the latest progress. Raising stops the step.
Monitor = Callable[[float, float], None]

REPORT_EVERY_S = 0.1
# A terminal and systemd send these to every process of a service. Only the parent may act on them.
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class WorkerProcess:
    """It is started again after it has died or been stopped. One thread at a time may call `run`.

    `load` is called in the child. Forking saves 0.3 s of imports, but is safe only on Linux, and
    only while the parent runs no other thread and has loaded no model.
    """

    def __init__(self, load: Callable[[], Models], method: Literal["spawn", "fork"]) -> None:
        self._load = load
        self._context: Any = multiprocessing.get_context(method)
        self._lock = threading.RLock()
        self._state: Literal["stopped", "loading", "idle", "busy"] = "stopped"
        self.start()

    def start(self) -> None:
        """Start the process unless it is alive, without waiting for its models."""
        with self._lock:
            if self._state == "idle" and not self._process.is_alive():
                self.close()
            if self._state == "stopped":
                self._pipe, theirs = self._context.Pipe()
                self._process: multiprocessing.Process = self._context.Process(
                    target=_serve, args=(theirs, self._load)
                )
                with theirs, _stop_signals_blocked(self._context.get_start_method()):
                    self._process.start()
                self._state = "loading"

    def ready(self) -> None:
        """Return once the models are loaded, or raise a `ModelError` that says why they are not."""
        with self._lock:
            try:
                self.start()
                error = self._pipe.recv() if self._state == "loading" else None
            except (EOFError, OSError):
                error = ModelError("The process that loads the models died or could not start.")
            if error:
                self.close()
                raise error
            if self._state == "loading":
                self._state = "idle"
                if not self._process.is_alive():  # It has died since it loaded them.
                    self.ready()

    def run(self, step: Step[T], monitor: Monitor) -> T:
        """Return what the step returns, or raise what it raises."""
        with self._lock:
            self.ready()
            self._state = "busy"
        try:
            outcome: T | Exception = self._exchange(step, monitor)
        except BaseException:
            self.close()
            raise
        self._state = "idle"
        if isinstance(outcome, RuntimeError):  # An unexpected error may have left it broken.
            self.close()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _exchange(self, step: Step[Any], monitor: Monitor) -> Any:
        progress = (0.0, 0.0)
        with _noticing_death():
            self._pipe.send(step)
        while True:
            with _noticing_death():
                if self._pipe.poll(REPORT_EVERY_S):
                    is_outcome, message = self._pipe.recv()
                    if is_outcome:
                        return message
                    progress = message
            monitor(*progress)

    def close(self) -> None:
        with self._lock:
            if self._state != "stopped":
                self._process.kill()
                self._process.join()
                self._pipe.close()
                self._state = "stopped"


@contextmanager
def _noticing_death() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError) as error:
        raise WorkerCrashed("The process that was analysing this file died.") from error


@contextmanager
def _stop_signals_blocked(method: str) -> Iterator[None]:
    """A child inherits the mask, which protects it until it has started and can ignore them."""
    if sys.platform == "win32":
        yield
        return
    if method == "spawn":
        resource_tracker.ensure_running()  # Starting it later would unblock them.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(pipe: Connection, load: Callable[[], Models]) -> None:
    for each in STOP_SIGNALS:
        signal.signal(each, signal.SIG_IGN)
    # Pillow warns of odd metadata and large photos, about which a user can do nothing.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):  # The parent has gone.
        try:
            models = load()
        except ModelError as error:
            pipe.send(error)
            return
        # All that is loaded stays until the end, so it need not be searched for garbage.
        gc.freeze()
        pipe.send(None)
        while True:
            pipe.send((True, _outcome(pipe.recv(), models, _reporter(pipe))))


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(0)


def _reporter(pipe: Connection) -> Progress:
    due_s = 0.0

    def report(done_s: float, total_s: float) -> None:
        nonlocal due_s
        if (now_s := time.monotonic()) >= due_s:
            due_s = now_s + REPORT_EVERY_S
            pipe.send((False, (done_s, total_s)))

    return report


def _outcome(step: Step[T], models: Models, progress: Progress) -> T | Exception:
    try:
        return step(models, progress)
    except Exception as error:
        # Other libraries' errors may not survive pickling, and no traceback does.
        known = isinstance(error, StressLensError | ModelError) or is_system_fault(error)
        sent = error if known else RuntimeError(repr(error))
        sent.add_note(traceback.format_exc())
        return sent
