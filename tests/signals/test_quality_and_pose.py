import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stresslens.faces.alignment import RIGID_POINTS, pose_of
from stresslens.faces.detection import face_quality
from tests.media import astronaut, write_photo, write_video


def masked():
    return cv2.ellipse(astronaut(), (160, 140), (42, 30), 0, 0, 360, (150, 190, 215), cv2.FILLED)


def blurred():
    return cv2.GaussianBlur(astronaut(), (0, 0), 4)


@given(st.floats(-60, 60), st.booleans())
def test_a_turn_to_the_right_and_a_nod_upwards_are_positive(degrees, nod):
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    x, y, away = np.array(list(RIGID_POINTS.values())).T
    points = np.zeros((68, 2), "f4")
    # The nose is nearest, so it moves the way that the head points.
    seen = (x, cos * y + sin * away) if nod else (cos * x - sin * away, y)
    points[list(RIGID_POINTS)] = np.transpose(seen)
    assert pose_of(points, 0)[:2] == pytest.approx((0, degrees) if nod else (degrees, 0), abs=0.1)


def test_a_mirror_turns_yaw_and_roll_around(run, tmp_path):
    tilted = cv2.warpAffine(astronaut(), cv2.getRotationMatrix2D((160, 120), -12, 1), (320, 240))
    a, b = (
        run(write_photo(tmp_path / "a.png", x)).signals.head_pose for x in (tilted, tilted[:, ::-1])
    )
    assert a.roll_deg > 5
    assert (a.yaw_deg, a.pitch_deg, a.roll_deg) == pytest.approx(
        (-b.yaw_deg, b.pitch_deg, -b.roll_deg), abs=5
    )


def test_a_turned_face_counts_for_less_and_then_not_at_all(models):
    face = cv2.resize(astronaut()[62:162, 110:210], (48, 48), interpolation=cv2.INTER_AREA)
    assert [face_quality(models.quality, face, yaw, 0) for yaw in (20, -45, 70)] == [
        1,
        0.5,
        "face_turned",
    ]


@pytest.mark.parametrize(("spoil", "reason"), [(masked, "face_covered"), (blurred, "too_blurred")])
def test_spoiled_frames_do_not_count_and_too_many_give_unknown(run, tmp_path, spoil, reason):
    def stress(clear, spoiled):
        return run(
            write_video(tmp_path / "a.mp4", [astronaut()] * clear + [spoil()] * spoiled)
        ).stress

    whole, half, none = stress(20, 0), stress(20, 20), stress(3, 40)
    assert (whole.confidence, half.confidence) == (1, pytest.approx(0.5, abs=0.06))
    assert half.score == pytest.approx(whole.score, abs=0.005)
    assert (none.label, none.reason, none.confidence) == ("unknown", reason, None)
