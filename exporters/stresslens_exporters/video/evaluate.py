"""Measuring the served graphs on made-up recordings, beside baselines."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import JsonValue
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, confusion_matrix
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from stresslens.models import ScoringModels
from stresslens.scoring.verdict import FUSE, STG_TCN, method_scores
from stresslens_exporters.video.recordings import (
    FPS,
    Indices,
    Recordings,
    RecordingSampler,
    classes,
    clear_cases,
    picture_qualities,
)
from stresslens_exporters.video.synthesis import FRAMES
from stresslens_models.arrays import Floats

BATCH = 20


@dataclass(frozen=True)
class MethodOutputs:
    """The true share of distress in each of n recordings, and each method's output for it."""

    share: Floats
    frames_mean: Floats
    fuse: Floats
    stg_tcn: Floats  # (n, 3)

    @classmethod
    def of(cls, batches: Sequence[Recordings], scorer: ScoringModels) -> Self:
        clips = batches[0].clips
        by_frame = scorer.verdict.of_faces(clips.emotions)
        fuse, stg_tcn = [], []
        for batch in batches:
            rows = (batch.rows(table) for table in (clips.colours, clips.embeddings, clips.points))
            for slots, colours, embeddings, points in zip(batch.slots, *rows, strict=True):
                fuse.append(scorer.fuse([colours[slot] for slot in slots], [1 / FPS] * len(slots)))
                model = scorer.stg_tcn
                vectors, _ = model.step(
                    embeddings.astype(np.float32), points, slots, model.initial_state
                )
                stg_tcn.append(model.classify(vectors.mean(axis=0)))
        shares = np.concatenate([batch.share for batch in batches])
        means = np.concatenate([batch.mean(by_frame) for batch in batches])
        return cls(shares, means, np.array(fuse, np.float32), np.array(stg_tcn))

    @property
    def scores(self) -> Floats:
        return method_scores(self.frames_mean, self.fuse, self.stg_tcn)

    def called(self, method: str) -> Indices:
        return (self.fuse >= 0.5).astype(np.intp) if method == FUSE else self.stg_tcn.argmax(axis=1)


@dataclass(frozen=True)
class EvalSet:
    """Held-out recordings, and the methods' outputs for them."""

    batches: list[Recordings]
    outputs: MethodOutputs

    @classmethod
    def of(cls, sampler: RecordingSampler, count: int, scorer: ScoringModels) -> Self:
        rng = np.random.default_rng(0)
        batches = [sampler.sample(BATCH, rng) for _ in range(0, count, BATCH)]
        return cls(batches, MethodOutputs.of(batches, scorer))


def measure(scorer: ScoringModels, validation: EvalSet, test: EvalSet) -> dict[str, JsonValue]:
    """Return both methods' macro accuracy, beside baselines that are fitted on `validation`."""
    rng = np.random.default_rng(0)
    shuffled = MethodOutputs.of([batch.shuffled(rng) for batch in test.batches], scorer)
    fitted, tested = validation.outputs, test.outputs
    baselines = {
        "baseline_mean_emotion_weighting": [each.frames_mean[:, None] for each in (fitted, tested)],
        "baseline_all_but_expression": [_confounders(each.batches) for each in (validation, test)],
    }
    clear, results = clear_cases(tested.share), dict[str, JsonValue]()
    for method, top in ((FUSE, 1), (STG_TCN, 2)):
        known, truth = (np.minimum(classes(each.share), top) for each in (fitted, tested))
        calls = {
            "model": tested.called(method),
            "model_on_shuffled_frames": shuffled.called(method),
        }
        for name, (fit_on, predict_on) in baselines.items():
            line = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced"))
            calls[name] = line.fit(fit_on, known).predict(predict_on)
        calls["baseline_one_class"] = np.zeros_like(truth)
        results[method] = {
            "all_recordings": _accuracies(truth, calls),
            "clear_cases": _accuracies(truth[clear], {k: v[clear] for k, v in calls.items()}),
        }
    return results


def _accuracies(truth: Indices, calls: dict[str, Indices]) -> JsonValue:
    figures = {name: balanced_accuracy_score(truth, called) for name, called in calls.items()}
    return {
        "recordings": len(truth),
        "macro_accuracy": {name: round(float(figure), 4) for name, figure in figures.items()},
        "confusion_truth_by_call": confusion_matrix(truth, calls["model"]).tolist(),
    }


def _confounders(batches: Sequence[Recordings]) -> Floats:
    """Return what must not predict the label: light, sharpness, colour, cuts and length."""
    clips = batches[0].clips
    qualities = np.column_stack([picture_qualities(clips), clips.colours[:, 0].mean(axis=(1, 2))])
    by_frame = qualities.T[..., None].repeat(FRAMES, axis=2)
    rows = []
    for batch in batches:
        shape = np.log([batch.frames.shape[1], batch.slots.shape[1]])
        means = np.column_stack([batch.mean(quality) for quality in by_frame])
        rows.append(np.hstack([means, np.tile(shape, (len(means), 1))]))
    return np.concatenate(rows)
