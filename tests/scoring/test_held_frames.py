"""A frame counts for as long as it is on screen."""

import numpy as np
import pytest

from benchmarks.pulse import read
from tests.media import (
    SHARED,
    astronaut,
    encoded,
    needs_shared,
    scenery,
    talking_man,
    write_video,
)
from tests.service.calls import post
from tests.service.test_stream import stream

CRYING = SHARED / "clips" / "crying_then_smiling.mp4"


def held_and_repeated(run, folder, images, at, held_s):
    """The results of a video that holds one frame, and of one that repeats it."""
    times_s = [index / 10 + (held_s - 0.1) * (index > at) for index in range(len(images))]
    repeated = images[:at] + [images[at]] * (10 * held_s) + images[at + 1 :]
    return (
        run(write_video(folder / "held.mp4", images, times_s=times_s)),
        run(write_video(folder / "repeated.mp4", repeated)),
    )


def test_a_held_frame_gives_what_a_constant_rate_does(run, tmp_path):
    images = talking_man()[:15] + [scenery()] * 5
    held, repeated = held_and_repeated(run, tmp_path, images, 10, 12)
    assert held.people[0].seen_s == pytest.approx(repeated.people[0].seen_s, abs=0.01) == 13.4
    assert held.video.face_coverage == pytest.approx(repeated.video.face_coverage, abs=0.01)
    ours, theirs = held.methods, repeated.methods
    assert ours.emotion_weighting.emotions == pytest.approx(
        theirs.emotion_weighting.emotions, abs=0.05
    )
    assert ours.stg_tcn.probabilities == pytest.approx(theirs.stg_tcn.probabilities, abs=0.02)
    assert held.signals.head_motion_deg_s == pytest.approx(
        repeated.signals.head_motion_deg_s, abs=1
    )


def test_a_held_empty_frame_lowers_the_coverage(run, tmp_path):
    images = [astronaut()] * 10 + [scenery()] * 3
    video = write_video(tmp_path / "a.mp4", images, times_s=[*np.arange(11) / 10, 19.8, 19.9])
    assert run(video).video.face_coverage == pytest.approx(0.05, abs=0.002)


def test_a_low_rate_loses_no_time(server, tmp_path):
    video = write_video(tmp_path / "a.mp4", [astronaut()] * 130, rate=1)
    analysis = post(server, video, fps="0.1", baseline="5-35").json()
    assert (analysis["video"]["frames_analysed"], analysis["people"][0]["seen_s"]) == (13, 130)
    assert [each["face_s"] for each in analysis["windows"]] == [120, 10]
    assert analysis["baseline"]["profile"]["face_s"] == 30
    assert analysis["signals"]["blinks_per_min"] is None


def test_a_clock_that_leaps_by_years_costs_a_stream_ten_minutes(server):
    with stream(server) as live:
        for t_s in (0, 1_800_000_000, 1_800_000_001):
            assert live.frame(encoded(astronaut()), t_s)["label"] == "low"
        analysis = live.end()
    assert (analysis["people"][0]["seen_s"], len(analysis["windows"])) == (602, 6)


@needs_shared
def test_steady_distress_is_one_episode_at_a_low_rate(run, tmp_path):
    crying = read(CRYING, 10)[40][1]
    analysis = run(write_video(tmp_path / "a.mp4", [crying] * 120, rate=1), fps=0.1)
    (episode,) = analysis.explanation.episodes
    assert (episode.start_s, episode.end_s, analysis.stress.label) == (0, 120, "high")


@needs_shared
@pytest.mark.parametrize(("at", "label"), [(0, "high"), (19, "low")])
def test_the_held_frame_decides_the_label(run, tmp_path, at, label):
    clip = [image for _, image in read(CRYING, 10)]
    images = clip[40:50] + clip[150:165]
    held, repeated = held_and_repeated(run, tmp_path, images, at, 15)
    assert held.stress.label == label
    assert held.stress.score == pytest.approx(repeated.stress.score, abs=0.03)
