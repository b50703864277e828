"""What FUSE and STG-TCN share when they learn from the windows of imported recordings."""

from collections.abc import Iterator
from itertools import groupby

from stresslens.faces.extractor import AlignedFace, Observation
from stresslens.limits import WINDOW_S
from stresslens.schema import Methods
from stresslens.scoring.reader import Ticker, repeats
from stresslens.scoring.scorer import WindowModels
from stresslens.scoring.verdict import Verdict
from stresslens_exporters.own.dataset import Dataset
from stresslens_exporters.own.entries import Entry
from stresslens_exporters.own.learner import Learner
from stresslens_exporters.own.run import Run
from stresslens_exporters.scoring import Scored, score_observations
from stresslens_models.emotion import EmotionModel
from stresslens_models.folder import ModelFolder
from stresslens_models.fuse import FuseModel
from stresslens_models.stg_tcn import StgTcnModel

OWN_LABELS = "It estimates the labels of its training data, and is only as true as they are."


def score_entry(data: Dataset, entry: Entry, emotion: EmotionModel, scorer: WindowModels) -> Scored:
    observations = data.observations(entry, emotion.size_px)
    return score_observations(observations, data.end_s(entry), emotion, scorer)


def with_repeats(observations: Iterator[Observation], end_s: float) -> Iterator[Observation]:
    """Repeat each held frame, as serving does."""
    last = None
    for each in observations:
        yield from repeats(last, each.t_s) if last else ()
        yield (last := each)
    yield from repeats(last, end_s) if last else ()


class VideoLearner(Learner):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._models_dir = run.record.models_dir
        self.emotion_folder = ModelFolder.find("emotion", self._models_dir)
        self.emotion = EmotionModel(self.emotion_folder)

    def windows(self, entry: Entry, fps: float) -> Iterator[tuple[list[AlignedFace], list[int]]]:
        """Yield each window's faces, sampled at `fps`, and for how many ticks each is shown."""
        observations = self.run.dataset.observations(entry, self.emotion.size_px)
        observations = with_repeats(observations, self.run.dataset.end_s(entry))
        for _, window in groupby(observations, lambda each: (each.t_s - entry.start_s) // WINDOW_S):
            clock, faces, ticks = Ticker(fps), [], []
            for each in window:
                if isinstance(each.seen, AlignedFace) and (count := clock.ticks(each.t_s)):
                    faces.append(each.seen)
                    ticks.append(count)
            if faces:
                yield faces, ticks

    def methods(self, entry: Entry, scorer: WindowModels) -> Methods:
        return score_entry(self.run.dataset, entry, self.emotion, scorer).methods

    def scorer(self, trained: ModelFolder) -> WindowModels:
        """Serve `trained` beside the other video models. Only its own result is read."""
        fuse, stg_tcn = (
            trained if name == trained.manifest.name else ModelFolder.find(name, self._models_dir)
            for name in ("fuse", "stg_tcn")
        )
        verdict = Verdict.of(ModelFolder.find("verdict"))
        return WindowModels(FuseModel(fuse), StgTcnModel(stg_tcn), verdict)
