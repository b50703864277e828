"""The process in which the command line analyses, so that a crash or a hang costs one file."""

import gc
import multiprocessing
import signal
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Connection

from service.settings import Settings
from workers.analysis import Analysis
from workers.errors import CRASHED, AnalysisError
from workers.jobs.analyse import analyse
from workers.jobs.ingest import Progress, Task
from workers.jobs.parent import exit_with_parent
from workers.models import ModelError, Models

REPORT_EVERY_S = 0.1
# Forking saves importing everything again, which takes 0.3 s. It is safe only on Linux, and only
# while the parent runs no thread and has loaded no model.
if sys.platform == "linux":
    PROCESSES = multiprocessing.get_context("fork")
else:
    PROCESSES = multiprocessing.get_context("spawn")


class Child:
    """After a crash or a hang, `ready` starts another process."""

    def __init__(self, settings: Settings, *, with_context: bool) -> None:
        self._settings = settings
        self._with_context = with_context
        self._start()

    def _start(self) -> None:
        self._loaded = False
        self._pipe, theirs = PROCESSES.Pipe()
        arguments = theirs, self._settings, self._with_context
        self._process = PROCESSES.Process(target=_serve, args=arguments)
        # Ctrl-C reaches both processes. The child inherits this, and leaves it to the parent.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            self._process.start()
        finally:
            signal.signal(signal.SIGINT, handler)
            theirs.close()

    def ready(self) -> None:
        """Return once the models are loaded, or raise what stopped them."""
        if self._pipe.closed:
            self._start()
        if not self._loaded:
            try:
                error = self._pipe.recv()
            except (EOFError, OSError):
                error = ModelError(
                    "The process that loads the models died. Run 'stresslens doctor'."
                )
            if error:
                raise error
            self._loaded = True

    def analyse(self, task: Task, progress: Progress, timeout_s: float) -> Analysis | str:
        """The file's Analysis, or what is wrong with it. Progress starts `timeout_s` afresh."""
        try:
            self._pipe.send(task)
            while self._pipe.poll(timeout_s):
                message: tuple[float, float] | Analysis | str = self._pipe.recv()
                if not isinstance(message, tuple):
                    return message
                progress(*message)
            failure = f"The analysis was stopped, as it made no progress for {timeout_s:g} s."
        except (EOFError, OSError):
            failure = CRASHED
        self.close()
        return failure

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()


def _serve(pipe: Connection, settings: Settings, with_context: bool) -> None:
    exit_with_parent()
    try:
        models = settings.setup().load()
        if with_context:
            models.complete()
    except ModelError as error:
        pipe.send(error)
        return
    # All that is loaded stays until the end, so it need not be searched for garbage.
    gc.freeze()
    with suppress(EOFError, ConnectionError):  # The parent has gone.
        pipe.send(None)
        while True:
            pipe.send(_attempt(pipe.recv(), models, _reporter(pipe)))


def _reporter(pipe: Connection) -> Progress:
    due_s = 0.0

    def report(done_s: float, total_s: float) -> None:
        nonlocal due_s
        if (now_s := time.monotonic()) >= due_s or done_s == total_s:
            due_s = now_s + REPORT_EVERY_S
            pipe.send((done_s, total_s))

    return report


def _attempt(task: Task, models: Models, progress: Progress) -> Analysis | str:
    try:
        return analyse(task, models, progress)
    except AnalysisError as error:
        return str(error)
    except OSError as error:
        return f"{error.strerror}."
    except Exception as error:  # One file must not end a run of thousands.
        return f"StressLens failed on this file: {error!r}"
