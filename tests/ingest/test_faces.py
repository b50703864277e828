"""Finding, following and aligning real faces."""

import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import landmarks
from stresslens.faces.alignment import RotatedSquare, aligned_face, aligned_square
from stresslens.media.picture import Picture
from stresslens.media.recording import Frame
from tests.media import (
    CARPHONE,
    SHARED,
    astronaut,
    man,
    needs_shared,
    scenery,
    write_photo,
    write_video,
)


def has_face(analysis):
    return [entry.face is not None for entry in analysis.timeline]


def warning_codes(analysis):
    return [warning.code for warning in analysis.warnings]


@given(st.floats(-3, 3), st.floats(0.1, 10), st.floats(-999, 999), st.floats(-999, 999))
def test_the_aligned_square_moves_with_the_mesh(angle, scale, dx, dy):
    mesh = np.random.default_rng(0).normal(0, 20, (468, 3)).astype(np.float32)
    cos, sin = math.cos(angle), math.sin(angle)
    move = scale * np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    before = aligned_square(mesh).to_picture(80)
    after = aligned_square((mesh @ move.T + [dx, dy, 0]).astype(np.float32)).to_picture(80)
    move[:, 2] = [dx, dy, 1]
    np.testing.assert_allclose(after, move @ before, atol=0.02)


def test_a_square_on_pixel_edges_gives_those_pixels():
    grey = astronaut()[..., 1].copy()
    crop = aligned_face(Picture.of(grey), RotatedSquare(120, 70, 40), 40)
    assert np.array_equal(crop, grey[50:90, 100:140])


@pytest.mark.parametrize(("degrees", "scale"), [(0, 0.6), (0, 4), (20, 1), (-20, 2)])
def test_tilt_and_size_are_aligned_away(models, degrees, scale):
    def crop(image):
        picture = Picture.of(image)
        face = models.face_extractor().tracker.update(Frame(0, picture))[0]
        return aligned_face(picture, face.square, 48).ravel()

    turned = cv2.warpAffine(
        astronaut(), cv2.getRotationMatrix2D((160, 110), degrees, 1), (320, 240)
    )
    moved = cv2.resize(turned, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    assert np.corrcoef(crop(astronaut()), crop(moved))[0, 1] > 0.93


def test_the_box_lies_on_the_face(run, clip):
    assert run(clip).timeline[0].face.box == pytest.approx((114, 64, 92, 102), abs=12)


def test_a_face_in_a_dim_room_is_scored(run, tmp_path):
    for image in (astronaut(), man()):
        assert run(write_photo(tmp_path / "a.png", image // 6)).video.face_coverage == 1


def test_a_moving_talking_face_is_followed_throughout(run):
    analysis = run(CARPHONE)
    assert (analysis.video.face_coverage, analysis.video.max_faces) == (1, 1)
    assert warning_codes(analysis) == []


def test_a_face_that_leaves_has_no_score_until_it_returns(run, tmp_path):
    images = [astronaut()] * 10 + [scenery()] * 10 + [np.roll(astronaut(), 90, axis=1)] * 15
    analysis = run(write_video(tmp_path / "a.mp4", images))
    assert has_face(analysis)[:20] == [True] * 10 + [False] * 10
    assert all(has_face(analysis)[25:])
    assert all((entry.stress is None) == (entry.face is None) for entry in analysis.timeline)
    assert warning_codes(analysis) == []


@pytest.mark.parametrize("twin", [False, True])
def test_a_bystander_is_reported_and_never_takes_over(run, tmp_path, twin):
    other = cv2.resize(astronaut() if twin else man(), None, fx=0.8, fy=0.8)
    other = cv2.copyMakeBorder(other, 24, 24, 32, 32, cv2.BORDER_REPLICATE)
    both, alone = np.hstack([astronaut(), other]), np.hstack([scenery(), other])
    analysis = run(write_video(tmp_path / "a.mp4", [both] * 10 + [alone] * 60 + [both] * 65))
    assert all(entry.face.box[0] < 320 for entry in analysis.timeline if entry.face)
    assert all(has_face(analysis)[:10] + has_face(analysis)[75:])
    assert analysis.video.max_faces == 2
    assert "several_faces" in warning_codes(analysis)


def test_a_cut_to_another_person_does_not_mix_them(run, tmp_path):
    analysis = run(write_video(tmp_path / "a.mp4", [astronaut()] * 20 + [man()] * 10))
    assert has_face(analysis) == [True] * 20 + [False] * 10
    assert warning_codes(analysis) == ["several_faces"]


def test_whoever_starts_the_camera_is_not_taken_for_the_subject(run, tmp_path):
    analysis = run(write_video(tmp_path / "a.mp4", [man()] * 10 + [astronaut()] * 40))
    assert has_face(analysis) == [False] * 10 + [True] * 40
    assert warning_codes(analysis) == ["several_faces"]


def test_a_face_too_small_to_score_does_not_hold_the_tracker(run, tmp_path):
    poster = scenery()
    poster[:60, :80] = cv2.resize(astronaut(), (80, 60), interpolation=cv2.INTER_AREA)
    images = [np.hstack([poster, scenery()])] * 10 + [np.hstack([poster, man()])] * 30
    assert all(has_face(run(write_video(tmp_path / "a.mp4", images)))[20:])


@pytest.mark.parametrize(
    ("image", "reason"),
    [
        (scenery(), "no_face"),
        (astronaut()[:1, :1], "no_face"),
        (astronaut() // 14, "too_dark"),
        (
            cv2.resize(astronaut(), None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA),
            "face_too_small",
        ),
    ],
    ids=["scenery", "one pixel", "dark", "small"],
)
def test_no_evidence_is_unknown_with_its_reason(run, tmp_path, image, reason):
    analysis = run(write_photo(tmp_path / "a.png", image))
    stress = analysis.stress
    assert (stress.label, stress.score, stress.reason) == ("unknown", None, reason)
    assert (analysis.methods.emotion_weighting, analysis.people) == (None, [])


def test_a_fault_in_a_model_is_never_reported_as_no_face(run, clip, models, monkeypatch):
    monkeypatch.setattr(models, "mesh", lambda crop: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run(clip)


@needs_shared
def test_landmarks_lie_near_the_truth():
    result = landmarks.measure(SHARED / "landmarks")
    assert result.faces == 43
    assert result.found >= 41
    assert result.error < 0.08 < result.baseline_error
