import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.blinks import DARK_LENSES, VISIBLE_EYES, aligned, eye_centres, glasses
from stresslens.faces.extractor import AlignedFace
from stresslens.schema import HeadPose
from stresslens.signals.blinks import BlinkEstimator, eyes_hidden
from stresslens.signals.head_pose import HeadPoseEstimator
from tests.media import SHARED, astronaut, man, needs_shared, write_video
from tests.signals.series import measured, reported


def at_10_fps(openings):
    return reported(BlinkEstimator, openings)


@pytest.mark.parametrize("person", [astronaut, man])
@pytest.mark.parametrize("name", [*DARK_LENSES, *VISIBLE_EYES])
def test_dark_lenses_hide_the_eyes_and_nothing_else_does(models, person, name):
    image = (DARK_LENSES | VISIBLE_EYES)[name](person(), eye_centres(person(), models))
    assert eyes_hidden(aligned(image, models)) == (name in DARK_LENSES)


@given(st.integers(0, 255), st.floats(-2, 2), st.floats(-2, 2))
def test_an_even_face_has_no_lenses_wherever_its_landmarks_are(level, x, y):
    colour, points = np.full((48, 48, 3), level, "u1"), np.full((68, 2), (x, y), "f4")
    assert not eyes_hidden(AlignedFace((0, 0, 48, 48), colour[..., 0], colour, points))


@pytest.mark.parametrize("bare_frames", [0, 60])
def test_only_the_time_without_sunglasses_has_eye_signals(run, models, tmp_path, bare_frames):
    covered = glasses(astronaut(), eye_centres(astronaut(), models))
    analysis = run(write_video(tmp_path / "a.mp4", [astronaut()] * bare_frames + [covered] * 60))
    hidden = [each.face.eye_openness is None for each in analysis.timeline]
    assert hidden == [False] * bare_frames + [True] * 60
    found, expected = analysis.signals, 0 if bare_frames else None
    assert (found.blinks_per_min, found.eyes_closed) == (expected, expected)
    assert found.head_pose is not None


def test_the_blink_rate_is_of_the_time_with_the_eyes_in_view():
    openings = [0.1 if index in (20, 50) else 0.3 for index in range(101)]
    assert at_10_fps(openings + [None] * 200).blinks_per_min == pytest.approx(12, abs=1)


def test_lenses_that_are_missed_in_half_of_the_frames_give_no_eye_signals():
    found = at_10_fps([None, None, None, 0.3, 0.1, 0.3] * 50)
    assert (found.blinks_per_min, found.eyes_closed) == (None, None)


@given(
    st.lists(
        st.tuples(st.integers(1, 40), st.sampled_from([0.1, 0.3]), st.integers(-40, 40)), min_size=1
    )
)
def test_a_held_frame_counts_as_the_same_frame_repeated(shots):
    counts, openings, yaws = map(np.array, zip(*shots, strict=True))
    for estimator, values, field in (
        (BlinkEstimator, openings, "eyes_closed"),
        (HeadPoseEstimator, np.outer(yaws, (1, 0, 0)), "head_pose"),
    ):
        held = reported(estimator, values, (counts.cumsum() - counts) / 8, counts / 8)
        repeated = reported(estimator, values.repeat(counts, 0), np.arange(counts.sum()) / 8, 1 / 8)
        assert getattr(held, field) == getattr(repeated, field)


def test_a_photo_has_a_pose_and_no_share_of_closed_eyes():
    assert reported(HeadPoseEstimator, [(10, -5, 2)], held_s=1e-6).head_pose == HeadPose(10, -5, 2)
    assert reported(BlinkEstimator, [0.3], held_s=1e-6).eyes_closed is None


@needs_shared
def test_the_recording_with_sunglasses_has_no_eye_signals(run):
    analysis = run(SHARED / "awkward" / "sunglasses.mp4")
    assert (analysis.signals.blinks_per_min, analysis.signals.eyes_closed) == (None, None)
    assert {each.face.eye_openness for each in analysis.timeline if each.face} == {None}


def test_the_mean_roll_of_an_upside_down_head_is_upside_down():
    first, second = (measured(HeadPoseEstimator, [(0, 0, roll)]) for roll in (178, -176))
    both = first._make(np.add(first, second))
    assert HeadPoseEstimator(None).report(both).head_pose.roll_deg == -179
