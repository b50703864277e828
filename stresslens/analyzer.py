"""Analysing in the caller's own process. See docs/python.md."""

import os
import shutil
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, Unpack

from stresslens.inputs import Video, VideoFields, open_video, progress_bar
from stresslens.models import as_not_ready
from stresslens.options import (
    AnalysisOptions,
    BehaviourLike,
    Fields,
    Progress,
    given_self_report,
    validated,
)
from stresslens.pipeline import Task, analyse
from stresslens.schema import Analysis, Score
from stresslens.scoring.overall import SelfReportScores
from stresslens.settings import AnalysisSettings
from stresslens.stream import Stream


class Analyzer:
    """Loads the models once. Threads may share it.

    An argument that is left out comes from its STRESSLENS_* variable, as for the server.
    """

    @as_not_ready()
    def __init__(
        self,
        *,
        models_dir: str | os.PathLike[str] | None = None,
        device: Literal["auto", "cpu", "cuda", "tensorrt"] | None = None,
        max_duration_s: float | None = None,
    ) -> None:
        self._settings = AnalysisSettings.load(
            models_dir=models_dir, device=device, max_duration_s=max_duration_s
        )
        self._setup = self._settings.setup()
        self._models = self._setup.load()

    def __repr__(self) -> str:
        return f"<Analyzer on {self._setup.device}>"

    def analyze(
        self,
        video: Video,
        *,
        progress: bool | Progress | None = None,
        **fields: Unpack[VideoFields],
    ) -> Analysis:
        """Analyse a video or a photo, given as a path, as bytes or as an open file.

        The fields are those of the HTTP API: fps, face, baseline, track, text and behaviour.
        `progress` turns the bar on or off, or is a function of the seconds done and in all.
        """
        given = Fields.of_form(fields)
        with ExitStack() as stack, as_not_ready():
            source, file = stack.enter_context(open_video(video))
            if not (isinstance(video, str | os.PathLike) and (path := Path(file.name)).is_file()):
                # The decoder opens a file several times, which a pipe or a buffer does not allow.
                path = Path(stack.enter_context(TemporaryDirectory(prefix="stresslens-")), "video")
                with path.open("wb") as copy:
                    shutil.copyfileobj(file, copy)
            task = Task.of(path, source, given, self._settings.max_duration_s)
            return analyse(task, self._models, stack.enter_context(progress_bar(source, progress)))

    def score(self, text: str | None = None, behaviour: BehaviourLike = None) -> Score:
        """Score text, daily behaviour or both, with no video."""
        self_report = given_self_report({"text": text, "behaviour": behaviour})
        with as_not_ready():
            return SelfReportScores(self_report, self._models).without_video()

    def stream(self, *, face: int | Literal["all"] | None = None) -> Stream:
        """Start a live analysis, which takes one frame at a time."""
        return Stream(self._models, validated(AnalysisOptions, {"face": face}))


def analyze(
    video: Video, *, progress: bool | Progress | None = None, **fields: Unpack[VideoFields]
) -> Analysis:
    """Analyse a video or a photo as `Analyzer.analyze` does. The first call loads the models."""
    return _shared_analyzer().analyze(video, progress=progress, **fields)


_shared_analyzer = cache(Analyzer)
