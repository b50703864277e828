"""`stresslens analyze`."""

import gc
import sys
import time
from contextlib import closing
from functools import partial
from io import TextIOWrapper
from pathlib import Path

from stresslens.errors import StressLensError
from stresslens.inputs import progress_bar
from stresslens.models import ModelError, Models, ModelSet
from stresslens.options import Fields, SelfReport
from stresslens.outputs.text import as_text_summary
from stresslens.pipeline import Task, analyse
from stresslens.schema import Analysis
from stresslens.scoring.overall import SelfReportScores
from stresslens_service.cli.inputs import find_inputs
from stresslens_service.cli.writers import OutputPaths, OutputWriter
from stresslens_service.settings import Settings
from stresslens_workers.errors import TimedOut
from stresslens_workers.process import WorkerProcess


def run_without_video(self_report: SelfReport, *, as_json: bool) -> None:
    models = Models(ModelSet.find(Settings.load().models_dir))
    score = SelfReportScores(self_report, models).without_video()
    print(score.to_json() if as_json else as_text_summary(score))


def run(paths: list[Path], fields: Fields, *, as_json: bool, outputs: OutputPaths) -> int:
    """Return how many files failed."""
    if isinstance(sys.stdout, TextIOWrapper):
        # A file's name must not end the run on a terminal that cannot spell it.
        sys.stdout.reconfigure(errors="backslashreplace")
    settings = Settings.load()
    # All that is loaded stays until the end, where searching it for garbage would take 0.1 s.
    gc.freeze()
    load = partial(_load, settings, fields.given)
    with closing(WorkerProcess(load, "fork" if sys.platform == "linux" else "spawn")) as child:
        inputs = find_inputs(paths)
        # A fault in the models ends the run before any output is touched.
        child.ready()
        writer = OutputWriter(inputs, outputs)
        if skipped := len(inputs) - len(writer.pending):
            print(
                f"Skipping {skipped} of {len(inputs)} files: already in the summary.",
                file=sys.stderr,
            )
        failures = 0
        for number, file in enumerate(writer.pending, 1):
            task = Task.of(file.path, file.source, fields, settings.max_duration_s)
            title = f"{number}/{len(writer.pending)} {file.source}"
            outcome = file.error or _attempt(child, task, title, settings.timeout_s)
            if isinstance(outcome, str):
                failures += 1
                writer.record_failure(file, outcome)
                print(f"{file.source}: {outcome}", file=sys.stderr)
                continue
            writer.record(file, fields.fps, outcome)
            if as_json:
                sys.stdout.buffer.write(outcome.to_json_bytes() + b"\n")
            else:
                print(as_text_summary(outcome))
            sys.stdout.flush()
    return failures


def _load(settings: Settings, with_text_model: bool) -> Models:
    models = settings.setup().load()
    return models.preload() if with_text_model else models


def _attempt(child: WorkerProcess, task: Task, title: str, timeout_s: float) -> Analysis | str:
    """Return the file's Analysis, or what is wrong with it."""
    child.ready()
    with progress_bar(title, None, after_s=0) as show:
        shown_s, due_s = 0.0, time.monotonic() + timeout_s

        def monitor(done_s: float, total_s: float) -> None:
            nonlocal shown_s, due_s
            if done_s != shown_s:
                shown_s, due_s = done_s, time.monotonic() + timeout_s
                show(done_s, total_s)
            elif time.monotonic() > due_s:
                raise TimedOut(
                    f"The analysis was stopped, as it made no progress for {timeout_s:g} s."
                )

        try:
            return child.run(partial(analyse, task), monitor)
        except StressLensError as error:
            return str(error)
        except OSError as error:
            return f"{error.strerror}."
        except (RuntimeError, ModelError) as error:  # One file must not end a run of thousands.
            return f"StressLens failed on this file: {error}"
