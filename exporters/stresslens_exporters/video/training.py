"""What FUSE and STG-TCN share in training, on synthetic recordings or on imported ones."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from stresslens.estimator import Ticker
from stresslens.faces.extractor import AlignedFace, Observation
from stresslens.limits import WINDOW_S
from stresslens.models import ScoringModels
from stresslens.schema import Methods
from stresslens.scoring.frames import repeats
from stresslens.scoring.verdict import Verdict
from stresslens_exporters.loop import Checkpoint, Losses, adamw, seed_epoch, train
from stresslens_exporters.own.dataset import Dataset
from stresslens_exporters.own.entries import Entry
from stresslens_exporters.own.learner import Learner, Predictor
from stresslens_exporters.own.run import Run
from stresslens_exporters.scoring import Scored, score_observations
from stresslens_exporters.video.recordings import Recordings, RecordingSampler
from stresslens_models.emotion import EmotionModel
from stresslens_models.folder import ModelFolder
from stresslens_models.fuse import FuseModel
from stresslens_models.stg_tcn import StgTcnModel

SAVE_EVERY = 250
# A share near a class's bound counts partly as the next class, by a logistic curve this wide.
SOFTNESS = 0.05
OWN_LABELS = "It estimates the labels of its training data, and is only as true as they are."


@dataclass(frozen=True)
class Stage:
    steps: int
    learning_rate: float
    batch_size: int
    seed: int

    def scaled(self, effort: float) -> "Stage":
        return replace(self, steps=max(round(effort * self.steps), 1))


def balanced_loss(logits: Tensor, recordings: Recordings, bounds: tuple[float, ...]) -> Tensor:
    """Cross-entropy, with each class weighted by the inverse of its range of shares."""
    edges = torch.tensor([-1, *bounds, 2])
    above = torch.sigmoid((torch.from_numpy(recordings.share)[:, None] - edges) / SOFTNESS)
    weights = 1 / (edges.clamp(0, 1).diff() * logits.shape[1])
    return F.cross_entropy(logits, -above.diff(), weights)


def train_stage(
    network: nn.Module,
    loss_of: Callable[[Recordings], Tensor],
    sampler: RecordingSampler,
    stage: Stage,
    path: Path,
) -> None:
    """Train for one stage, in which every step draws a fresh batch of recordings."""

    def losses(step: int) -> Losses:
        recordings = sampler.sample(stage.batch_size, seed_epoch(stage.seed, step))
        yield (step + 0.5) / stage.steps, loss_of(recordings)

    optimiser = adamw(network, stage.learning_rate, weight_decay=0.01)
    checkpoint = Checkpoint(path, stage, unit="step", every=SAVE_EVERY)
    train(network, optimiser, losses, stage.steps, clip_gradients=True, checkpoint=checkpoint)


def score_entry(
    data: Dataset, entry: Entry, emotion: EmotionModel, scorer: ScoringModels
) -> Scored:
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
                if isinstance(each.face, AlignedFace) and (count := clock.ticks(each.t_s)):
                    faces.append(each.face)
                    ticks.append(count)
            if faces:
                yield faces, ticks

    @abstractmethod
    def probabilities(self, methods: Methods) -> list[float] | None:
        """Pick this model's probabilities out of a result."""

    def predictor(self, folder: ModelFolder) -> Predictor:
        fuse, stg_tcn = (
            folder if name == folder.manifest.name else ModelFolder.find(name, self._models_dir)
            for name in ("fuse", "stg_tcn")
        )
        verdict, data = Verdict.of(ModelFolder.find("verdict")), self.run.dataset
        scorer = ScoringModels(FuseModel(fuse), StgTcnModel(stg_tcn), verdict)
        return lambda e: self.probabilities(score_entry(data, e, self.emotion, scorer).methods)
