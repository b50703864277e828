"""The training recordings: their labels are true, and nothing but expression predicts them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from stresslens.scoring.verdict import METHODS
from stresslens_exporters.verdict import fit_combination
from stresslens_exporters.video.evaluate import MethodOutputs
from stresslens_exporters.video.recordings import FPS, RecordingSampler, classes, picture_qualities
from stresslens_exporters.video.synthesis import FRAMES, SyntheticClips

COUNT, EXTRA_CALM = 4000, 20
DISTRESSED = np.arange(COUNT) % 4 == 0


def clips(count, darker):
    rng = np.random.default_rng(count)
    light, contrast = rng.normal(120 - 20 * darker, 20), rng.uniform(5, 20, count) + 3 * darker
    grey = light[:, None, None] + contrast[:, None, None] * rng.normal(size=(count, 8, 8))
    colours = np.broadcast_to(grey.clip(0, 255)[:, None, ..., None], (count, FRAMES, 8, 8, 3))
    return SyntheticClips(
        np.arange(count), colours.astype(np.uint8), *np.zeros((3, count, FRAMES, 1))
    )


@pytest.fixture(scope="module")
def sampler():
    """Its distressed faces are darker and harsher than the calm ones."""
    return RecordingSampler(
        clips(COUNT, DISTRESSED), DISTRESSED, clips(EXTRA_CALM, np.zeros(EXTRA_CALM))
    )


def by_frame(values):
    return np.repeat(values, FRAMES).astype(np.float32)


@given(st.integers(0, 10_000))
def test_a_recordings_label_is_its_share_of_time_in_distress(sampler, seed):
    rng = np.random.default_rng(seed)
    recordings = sampler.sample(8, rng)
    assert 2 <= recordings.slots.shape[1] / FPS <= 120
    truth = by_frame(np.append(DISTRESSED, np.zeros(EXTRA_CALM)))
    for each in (recordings, recordings.shuffled(rng)):
        assert each.mean(truth) == pytest.approx(recordings.share, abs=1e-5)


def test_light_sharpness_source_cuts_and_length_do_not_predict_the_class(sampler):
    rng = np.random.default_rng(0)
    batches = [sampler.sample(10, rng) for _ in range(400)]
    labels = classes(np.concatenate([batch.share for batch in batches]))
    assert np.bincount(labels).min() > 0.25 * len(labels)
    qualities = picture_qualities(sampler.clips)
    assert roc_auc_score(DISTRESSED, qualities[:COUNT, 0]) < 0.3
    is_extra = np.arange(len(qualities)) >= COUNT
    clues = [[batch.mean(by_frame(each)) for batch in batches] for each in (*qualities.T, is_extra)]
    clues.append([np.full(10, batch.slots.shape[1]) for batch in batches])
    clues.append([np.full(10, batch.frames.shape[1]) for batch in batches])
    for clue in map(np.concatenate, clues):
        for label in range(3):
            assert roc_auc_score(labels == label, clue) == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize(
    ("noise", "allowed", "weighted"),
    [
        ((0.1, 0.1, 9), METHODS, ["emotion_weighting", "fuse"]),
        ((0.1, 9, 9), METHODS, ["emotion_weighting"]),
        ((0.1, 0.1, 0.1), ["emotion_weighting", "stg_tcn"], ["emotion_weighting", "stg_tcn"]),
    ],
)
def test_a_method_gets_a_weight_only_if_it_is_allowed_and_helps(models, noise, allowed, weighted):
    rng = np.random.default_rng(0)
    share = rng.uniform(0.2, 0.8, 2000)
    mean, fuse, high = (rng.normal(share, each).clip(0.01, 0.99) for each in noise)
    outputs = MethodOutputs(share, mean, fuse, np.column_stack([1 - high, 0 * high, high]))
    assert (
        list(fit_combination(models.scoring.verdict, outputs, allowed).combination.weights)
        == weighted
    )
