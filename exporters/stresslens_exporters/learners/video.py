"""FUSE and STG-TCN, on each window of an imported recording."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from stresslens.estimator import Ticker
from stresslens.faces.extractor import AlignedFace, Observation
from stresslens.limits import WINDOW_S
from stresslens.methods.fuse import kept_fps
from stresslens.models import WindowModels
from stresslens.schema import Methods
from stresslens.scoring.frames import repeats
from stresslens.scoring.verdict import Verdict
from stresslens_exporters.learners.learner import Learner, Sample, Served, stacked
from stresslens_exporters.own.dataset import Dataset
from stresslens_exporters.own.entries import DataError, Entry
from stresslens_exporters.own.run import Run
from stresslens_exporters.scoring import Scored, score_observations
from stresslens_exporters.video.export import export_fuse, export_stg_tcn
from stresslens_exporters.video.fuse import Fuse
from stresslens_exporters.video.recordings import FPS
from stresslens_exporters.video.shipped import shipped_fuse, shipped_stg_tcn
from stresslens_exporters.video.stg_tcn import StgTcn
from stresslens_models import fuse, stg_tcn
from stresslens_models.emotion import EmotionModel
from stresslens_models.folder import ModelFolder

LEARNED = "It estimates the labels of its training data, and is only as true as they are."


def analysed(dataset: Dataset, entry: Entry, emotion: EmotionModel, scorer: WindowModels) -> Scored:
    observations = dataset.observations(entry, emotion.size_px)
    return score_observations(observations, dataset.end_s(entry), emotion, scorer)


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
        self.emotion_folder = ModelFolder.find("emotion", run.record.models_dir)
        self.emotion = EmotionModel(self.emotion_folder)

    def windows(self, entry: Entry, fps: float) -> Iterator[tuple[list[AlignedFace], list[int]]]:
        """The faces that a clock at this rate picks, and for how many ticks each is shown."""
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
        return analysed(self.run.dataset, entry, self.emotion, scorer).methods

    def scorer(self, trained: ModelFolder) -> WindowModels:
        """The others only have to run: this reads the trained model's own result."""
        folders = {
            name: ModelFolder.find(name, self.run.record.models_dir) for name in ("fuse", "stg_tcn")
        }
        folders[trained.manifest.name] = trained
        verdict = Verdict.of(ModelFolder.find("verdict"))
        return WindowModels(
            fuse.FuseModel(folders["fuse"]), stg_tcn.StgTcnModel(folders["stg_tcn"]), verdict
        )


class FuseLearner(VideoLearner):
    labels = fuse.LABELS
    learning_rate = 2e-4

    def samples(self, entry: Entry) -> Iterator[Sample]:
        frames = Fuse.frames_at(self.run.plan.stride)
        for faces, ticks in self.windows(entry, kept_fps(frames)):
            used, slots = np.unique(fuse.resampled(ticks, frames), return_inverse=True)
            yield torch.from_numpy(np.stack([faces[i].colour for i in used])), torch.tensor(slots)

    def network(self, examples: list[Sample]) -> Fuse:
        return (shipped_fuse if self.from_shipped else Fuse)(self.run.plan.stride)

    def logits(self, network: Fuse, batch: list[Sample], rng: np.random.Generator | None) -> Tensor:
        mirrored = [(f.flip(2) if rng and rng.random() < 0.5 else f, slots) for f, slots in batch]
        logits: Tensor = network(*stacked(list(mirrored), network))
        return logits

    def write(self, network: Fuse, training: Sequence[Entry], folder: Path) -> dict[str, Any]:
        faces, _ = next(self.samples(training[0]))
        export_fuse(network, faces[torch.arange(4) % len(faces)], folder)
        method = f"FUSE (Gkikas et al., arXiv:2608.10442) at stride {self.run.plan.stride}."
        return {"description": f"{method} {LEARNED}", "labels": self.labels}

    def served(self, folder: ModelFolder) -> Served:
        scorer = self.scorer(folder)

        def chances(entry: Entry) -> list[float] | None:
            found = self.methods(entry, scorer).fuse
            return [1 - found.probability, found.probability] if found else None

        return chances


class StgTcnLearner(VideoLearner):
    labels = stg_tcn.LABELS
    learning_rate = 3e-4

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.fitted_on = [self.emotion_folder]

    def samples(self, entry: Entry) -> Iterator[Sample]:
        for faces, ticks in self.windows(entry, FPS):
            crops = np.stack([face.crop for face in faces])
            parts = np.split(crops, range(self.emotion.batch, len(crops), self.emotion.batch))
            embeddings = np.concatenate([self.emotion(part)[1] for part in parts])
            points, slots = np.stack([f.points for f in faces]), np.repeat(range(len(faces)), ticks)
            yield tuple(map(torch.from_numpy, (embeddings.astype(np.float16), points, slots)))

    def network(self, examples: list[Sample]) -> StgTcn:
        width = examples[0][0].shape[1]
        network = shipped_stg_tcn() if self.from_shipped else StgTcn(width)
        if network.embedding_width != width:
            raise DataError("The shipped STG-TCN reads another backbone. Use --start scratch.")
        network.without = self.run.plan.without
        return network

    def logits(
        self, network: StgTcn, batch: list[Sample], rng: np.random.Generator | None
    ) -> Tensor:
        embeddings, points, slots = stacked(batch, network)
        steps = torch.tensor([len(each) for _, _, each in batch]).to(slots)
        logits: Tensor = network(embeddings.float(), points, slots, steps)
        return logits

    def write(self, network: StgTcn, training: Sequence[Entry], folder: Path) -> dict[str, Any]:
        embeddings, points, _ = next(self.samples(training[0]))
        rows = torch.arange(4) % len(points)
        export_stg_tcn(network, embeddings[rows].float(), points[rows], folder)
        method = "STG-TCN: graph attention over 68 landmarks, and a causal TCN."
        return {"description": f"{method} {LEARNED}", "labels": self.labels, "fps": FPS}

    def served(self, folder: ModelFolder) -> Served:
        if folder.manifest.fitted_on["emotion"] != self.emotion_folder.checksum:
            raise DataError(f"{self.emotion_folder.path} has changed since this run was fitted.")
        scorer = self.scorer(folder)

        def chances(entry: Entry) -> list[float] | None:
            found = self.methods(entry, scorer).stg_tcn
            return [*found.probabilities.values()] if found else None

        return chances
