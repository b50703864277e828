import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import blinks
from benchmarks.pulse import BLOOD, LAMPS, beating, read, signals
from stresslens.signals.blinks import count_blinks
from stresslens.signals.pulse import pulse
from tests.media import SHARED, astronaut, needs_shared, write_video


def still(times_s):
    rng = np.random.default_rng(0)
    noisy = (astronaut() + rng.normal(0, 3, (240, 320, 1)) for _ in times_s)
    return [
        (float(t), each.clip(0, 255).astype("u1")) for t, each in zip(times_s, noisy, strict=True)
    ]


@pytest.fixture(scope="module")
def photo():
    return still(np.arange(120) / 10)


@pytest.mark.parametrize(("bpm", "uneven"), [(50, False), (120, False), (83, True)])
def test_a_planted_pulse_survives_encoding_and_an_uneven_rate(run, photo, tmp_path, bpm, uneven):
    gaps_s = np.random.default_rng(0).uniform(0.03, 0.12, 160)
    frames = still(gaps_s.cumsum().round(3)) if uneven else photo
    times_s, images = zip(*beating(frames, bpm, BLOOD, skin_only=True), strict=True)
    found = run(write_video(tmp_path / "a.mp4", images, times_s=times_s)).signals
    assert found.heart_rate_bpm == pytest.approx(bpm, abs=3)
    assert found.pulse_quality >= 0.5


@pytest.mark.parametrize("gains", [(0, 0, 0), *LAMPS.values()])
def test_a_noisy_photo_and_a_flickering_lamp_have_no_pulse(models, photo, gains):
    found = signals(beating(photo, 80, gains, skin_only=False), models)
    assert (found.heart_rate_bpm, found.blinks_per_min) == (None, 0)
    assert found.head_motion_deg_s < 3


@pytest.mark.parametrize("length_s", [8, 30, 60])
def test_noise_alone_is_a_pulse_less_than_once_in_a_hundred(length_s):
    rng, t_s = np.random.default_rng(0), np.arange(10 * length_s) / 10
    noises = rng.normal(0, 0.3, (2, 200, len(t_s), 4, 3))
    found = [pulse(t_s, 150 + each) for each in noises[0] + 0.3 * noises[1].cumsum(axis=1)]
    assert sum(each.quality >= 0.5 for each in found) < 2


@given(st.floats(48, 170), st.sampled_from([8, 10, 30]), st.floats(0, 1e9))
def test_a_clean_pulse_is_found_at_any_rate_and_clock(bpm, fps, start_s):
    t_s = np.arange(12 * fps) / fps
    wave = np.sin(2 * np.pi * bpm / 60 * t_s)[:, None, None] * BLOOD
    noise = np.random.default_rng(0).normal(0, 0.1, (len(t_s), 4, 3))
    found = pulse(start_s + t_s, 150 * (1 + wave) + noise)
    assert (found.bpm, found.quality >= 0.5) == (pytest.approx(bpm, abs=1.5), True)


def test_too_few_frames_give_no_rates(run, photo, tmp_path):
    found = run(write_video(tmp_path / "a.mp4", [image for _, image in photo]), fps=5).signals
    assert (found.heart_rate_bpm, found.pulse_quality, found.blinks_per_min) == (None, None, None)


def test_a_dip_is_a_blink_and_a_change_of_level_is_not():
    t_s = np.arange(300) / 30
    opening = np.where(t_s < 5, 0.35, 0.24)
    assert count_blinks(t_s, opening) == 0
    opening[[60, 61, 62, 63, 240, 241, 242]] = 0.14
    assert count_blinks(t_s, opening) == 2


@needs_shared
def test_a_pulse_is_found_in_a_real_clip_where_it_is_planted_and_only_there(models):
    frames = read(SHARED / "clips" / "webcam_b.mp4", 10)
    assert signals(iter(frames), models).heart_rate_bpm is None
    found = signals(beating(frames, 110, BLOOD, skin_only=True), models)
    assert found.heart_rate_bpm == pytest.approx(110, abs=3)


@needs_shared
@pytest.mark.parametrize("name", blinks.BLINKS)
def test_blinks_match_the_model_labelled_count(run, name):
    analysis = run(SHARED / "clips" / name)
    counted = analysis.signals.blinks_per_min * analysis.video.duration_s / 60
    assert counted == pytest.approx(len(blinks.BLINKS[name]), rel=0.2)
