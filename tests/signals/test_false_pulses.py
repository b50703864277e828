from functools import cache

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.pulse import BLOOD, MOTIONS, beating, encode, looped, moving, signals
from stresslens.signals.pulse import PulseEstimator, SkinSample
from tests.media import CARPHONE, SHARED, astronaut, needs_shared
from tests.signals.series import reported

# What a quarter of a level more in each of Y, Cb and Cr does to skin, as B-frames' rounding does.
ROUNDING = np.array([0.0035, 0, 0.0066])


@cache
def carphone():
    """Every third frame, for 10 a second."""
    with av.open(CARPHONE) as container:
        return [each.to_ndarray(format="rgb24") for each in container.decode(video=0)][::3]


def with_beat(models, images, bpm):
    """The beat has the colour of blood, so only the motion can tell that it is no pulse."""
    timed = [(index / 10, image) for index, image in enumerate(images)]
    return signals(beating(timed, bpm, 3 * BLOOD, skin_only=True), models).heart_rate_bpm


def samples(t_s, bpm, gains=BLOOD, points=None):
    rng = np.random.default_rng(0)
    wave = np.sin(2 * np.pi * bpm / 60 * t_s)[:, None, None] * gains
    skins = 150 * (1 + wave) + rng.normal(0, 0.1, (len(t_s), 4, 3))
    points = rng.normal(0, 0.003, (len(t_s), 68, 2)) if points is None else points
    return [SkinSample(*each, (0, 0, 0, 0)) for each in zip(skins, points, strict=True)]


def rate(samples):
    return reported(PulseEstimator, samples).heart_rate_bpm


@pytest.mark.parametrize(("frames", "and_back"), [(5, False), (22, False), (40, True)])
def test_a_loop_has_no_pulse(models, frames, and_back):
    assert with_beat(models, looped(carphone()[:frames], 130, and_back=and_back), 104) is None


@pytest.mark.parametrize("motion", MOTIONS)
def test_a_beat_in_time_with_the_motion_is_no_pulse(models, motion):
    assert with_beat(models, moving([astronaut()] * 100, motion, 77, 10), 77) is None


def test_a_pulse_in_a_face_that_never_moves_is_kept(models):
    assert with_beat(models, [astronaut()] * 100, 77) == pytest.approx(77, abs=1)


@given(st.integers(5, 80), st.floats(50, 170))
def test_a_pulse_is_kept_unless_the_landmarks_repeat(period, bpm):
    t_s, points = np.arange(150) / 10, np.random.default_rng(1).normal(0, 0.003, (150, 68, 2))
    assert rate(samples(t_s, bpm, points=points)) == pytest.approx(bpm, abs=1.5)
    assert rate(samples(t_s, bpm, points=points[np.arange(150) % period])) is None


@pytest.mark.parametrize(("nods_per_min", "expected"), [(90, None), (45, None), (64, 90)])
def test_a_nod_explains_a_beat_at_its_own_rate_and_at_twice_that(nods_per_min, expected):
    t_s, points = np.arange(150) / 10, np.random.default_rng(1).normal(0, 0.003, (150, 68, 2))
    points[..., 1] += 0.004 * np.sin(2 * np.pi * nods_per_min / 60 * t_s)[:, None]
    assert rate(samples(t_s, 90, points=points)) == pytest.approx(expected, abs=1)


@given(st.floats(50, 170))
def test_a_codecs_rounding_is_no_pulse(bpm):
    assert rate(samples(np.arange(120) / 10, bpm, ROUNDING)) is None


@pytest.mark.parametrize("key_frame_gap", [12, 25])
def test_a_frozen_picture_has_no_pulse(run, tmp_path, key_frame_gap):
    path = encode(tmp_path / "a.mp4", [astronaut()] * 250, key_frame_gap)
    assert run(path).signals.heart_rate_bpm is None


def test_a_long_freeze_leaves_the_pulse_before_it():
    live = samples(np.arange(120) / 10, 80)
    still = [live[-1]] * 300
    assert rate(live + still) == pytest.approx(80, abs=1)
    assert reported(PulseEstimator, still).pulse_quality is None


@needs_shared
@pytest.mark.parametrize("name", ["looped_motion", "pair_reencoded", "still_gap_constant_rate"])
def test_awkward_recordings_have_no_pulse(run, name):
    assert run(SHARED / "awkward" / f"{name}.mp4").signals.heart_rate_bpm is None


@needs_shared
def test_a_real_pulse_is_kept(run):
    found = run(SHARED / "expressive" / "face_13.mp4").signals
    assert found.heart_rate_bpm == pytest.approx(65, abs=1)
