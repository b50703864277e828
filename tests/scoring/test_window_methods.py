"""FUSE and STG-TCN as they are served."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stresslens.estimator import Ticker
from stresslens.faces.extractor import Observation
from stresslens.scoring.frames import ESTIMATORS, FrameScorer
from stresslens_models.fuse import resample_indices
from tests.media import CARPHONE, astronaut, decode, man, scenery, write_photo, write_video


@pytest.fixture(scope="module")
def faces(models):
    observe = models.face_extractor()
    return [observe(f).observation(0).face for f in decode(CARPHONE, 30)[1]]


def numbers(methods):
    return [methods.fuse.probability, *methods.stg_tcn.probabilities.values()]


@given(st.lists(st.floats(0.001, 2), min_size=1, max_size=300), st.sampled_from([120, 240, 3600]))
def test_each_face_fills_its_share_of_fuses_frames_in_order(held_s, frames):
    slots = resample_indices(held_s, frames)
    assert list(slots) == sorted(slots)
    due = frames * np.array(held_s) / sum(held_s)
    assert np.bincount(slots, minlength=len(held_s)) == pytest.approx(due, abs=1.001)


@given(st.lists(st.integers(0, 1900), max_size=50), st.sampled_from([0, 0.033, 1.7e9]))
def test_the_clock_ticks_five_times_a_second_at_any_frame_rate(gaps_ms, start_s):
    clock, times_ms = Ticker(5), np.cumsum([0, *gaps_ms])
    ticks = sum(clock.ticks(start_s + each / 1000) for each in times_ms)
    assert ticks == pytest.approx(1 + times_ms[-1] // 200, abs=int(times_ms[-1] % 200 == 199))


@given(st.sets(st.integers(1, 119)))
def test_cached_steps_equal_the_whole_sequence(models, faces, cuts):
    model, points = models.scoring.stg_tcn, np.stack([face.points for face in faces])
    embeddings = np.random.default_rng(0).random((120, 1280), np.float32)
    whole, _ = model.step(embeddings, points, np.arange(120), model.initial_state)
    past = model.initial_state
    for start, end in pairwise([0, *sorted(cuts), 120]):
        part, past = model.step(
            embeddings[start:end], points[start:end], np.arange(end - start), past
        )
        assert part == pytest.approx(whole[start:end], abs=1e-4)


def test_a_stream_pays_one_step_per_frame_and_gets_an_uploads_vectors(models, faces, monkeypatch):
    def vectors():
        observations = [Observation(index / 10, face) for index, face in enumerate(faces)]
        scored = FrameScorer(models.emotion, models.scoring).score(observations)
        return np.stack([face.values[list(ESTIMATORS).index("stg_tcn")] for _, face in scored])

    def counted(embeddings, points, slots, past):
        steps.append(len(slots))
        return step(embeddings, points, slots, past)

    batched, step, steps = vectors(), models.scoring.stg_tcn.step, []
    monkeypatch.setattr(models.emotion, "batch", 1)
    monkeypatch.setattr(models.scoring.stg_tcn, "step", counted)
    assert vectors() == pytest.approx(batched, abs=1e-3)
    assert steps == [1] * 60


def test_the_frame_rate_does_not_change_the_time_scale(run):
    results = [numbers(run(CARPHONE, fps).methods) for fps in (5, 10, 30)]
    assert np.ptp(results, axis=0).max() < 0.08


@pytest.mark.parametrize("image", [astronaut, man])
def test_photos_short_videos_gaps_and_a_last_partial_window_agree(run, tmp_path, image):
    face = image()
    photo = run(write_photo(tmp_path / "a.png", face))
    short = run(write_video(tmp_path / "a.mp4", [face] * 20))
    images = [face] * 20 + [scenery()] * 20 + [face] * 23
    long = run(write_video(tmp_path / "b.mp4", images, times_s=np.arange(63) * 2.0))
    assert [window.end_s - window.start_s for window in long.windows] == [
        120,
        pytest.approx(5, abs=1),
    ]
    for result in (photo, *long.windows):
        assert numbers(result.methods) == pytest.approx(numbers(short.methods), abs=0.15)
        assert result.stress.label == short.stress.label
