"""The process in which the command line analyses, so that a crash or a hang costs one file.

This module imports little. The child then loads the models while the parent does its own imports.
"""

import gc
import multiprocessing
import signal
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING

from workers.errors import CRASHED, AnalysisError
from workers.jobs.parent import exit_with_parent

if TYPE_CHECKING:
    from workers.analysis import Analysis
    from workers.jobs.ingest import Progress, Task
    from workers.models import Models


class Child:
    """Starts at once. After a crash or a hang, the next file starts another process."""

    def __init__(self, *, with_context: bool) -> None:
        self._with_context = with_context
        self._loaded = False
        self._start()

    def ready(self) -> None:
        """Return once the models are loaded, or raise what stopped them."""
        from workers.models import ModelError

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

    def analyse(self, task: "Task", progress: "Progress", timeout_s: float) -> "Analysis | str":
        """The file's Analysis, or what is wrong with it. Progress starts `timeout_s` afresh."""
        self.ready()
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
        self._loaded = False

    def _start(self) -> None:
        # Forking would copy the parent's threads.
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, self._with_context))
        # Ctrl-C reaches both processes. The child inherits this, and leaves it to the parent.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            self._process.start()
        finally:
            signal.signal(signal.SIGINT, handler)
            theirs.close()


def _serve(pipe: Connection, with_context: bool) -> None:
    exit_with_parent()
    from service.settings import Settings, SettingsError
    from workers.models import ModelError

    try:
        models = Settings.load().setup().load()
        if with_context:
            models.complete()
    except (SettingsError, ModelError) as error:
        pipe.send(error)
        return
    # All that is loaded stays until the end, so it need not be searched for garbage.
    gc.freeze()
    with suppress(EOFError, ConnectionError):  # The parent has gone.
        pipe.send(None)
        while True:
            pipe.send(_attempt(pipe.recv(), models, lambda *progress: pipe.send(progress)))


def _attempt(task: "Task", models: "Models", progress: "Progress") -> "Analysis | str":
    from workers.jobs.analyse import analyse

    try:
        return analyse(task, models, progress)
    except AnalysisError as error:
        return str(error)
    except OSError as error:
        return f"{error.strerror}."
    except Exception as error:  # One file must not end a run of thousands.
        return f"StressLens failed on this file: {error!r}"
