import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.blinks import DARK_LENSES, VISIBLE_EYES, aligned, eye_centres, glasses
from stresslens.faces.extractor import AlignedFace
from stresslens.schema import HeadPose
from stresslens.signals.lenses import eyes_hidden
from stresslens.signals.trace import Sample, measure
from tests.media import SHARED, astronaut, man, needs_shared, write_video

SKIN = np.full((4, 3), 150, "f4")


def at_10_fps(openings):
    return measure([Sample(i / 10, SKIN, e, (0, 0, 0)) for i, e in enumerate(openings)]).signals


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


@given(st.lists(st.tuples(st.integers(1, 40), st.sampled_from([0.1, 0.3]), st.integers(-40, 40))))
def test_a_held_frame_counts_as_the_same_frame_repeated(shots):
    held, repeated = [], []
    for count, opening, yaw in shots:
        first = Sample(len(repeated) / 8, SKIN, opening, (yaw, 0, 0), held_s=1 / 8)
        held.append(first._replace(held_s=count / 8))
        repeated += [first._replace(t_s=first.t_s + index / 8) for index in range(count)]
    one, other = measure(held).signals, measure(repeated).signals
    assert (one.head_pose, one.eyes_closed) == (other.head_pose, other.eyes_closed)


def test_a_photo_has_a_pose_and_no_share_of_closed_eyes():
    found = measure([Sample(0, SKIN, 0.3, (10, -5, 2), held_s=1e-6)]).signals
    assert (found.head_pose, found.eyes_closed) == (HeadPose(10, -5, 2), None)


@needs_shared
def test_the_recording_with_sunglasses_has_no_eye_signals(run):
    analysis = run(SHARED / "awkward" / "sunglasses.mp4")
    assert (analysis.signals.blinks_per_min, analysis.signals.eyes_closed) == (None, None)
    assert {each.face.eye_openness for each in analysis.timeline if each.face} == {None}


def test_the_mean_roll_of_an_upside_down_head_is_upside_down():
    skin = np.ones((4, 3), "f4")
    first, second = (measure([Sample(0, skin, 0.3, (0, 0, roll))]) for roll in (178, -176))
    assert (first + second).signals.head_pose.roll_deg == -179
