"""A picture on its side or upside down, with no rotation tag, scores as it does upright."""

import cv2
import numpy as np
import pytest

from stresslens.media.picture import Picture
from stresslens.media.recording import Frame
from tests.media import (
    SHARED,
    astronaut,
    encoded,
    man,
    needs_shared,
    scenery,
    talking_man,
    write_photo,
    write_video,
)
from tests.service.test_stream import stream

TURNS = [1, 2, 3]


def emotions(analysis):
    return analysis.methods.emotion_weighting.emotions


@pytest.mark.parametrize("turns", TURNS)
@pytest.mark.parametrize("person", [astronaut, man])
def test_a_turned_photo_scores_as_it_does_upright(run, tmp_path, person, turns):
    upright, turned = (
        run(write_photo(tmp_path / "a.png", np.rot90(person(), each))) for each in (0, turns)
    )
    assert emotions(turned) == pytest.approx(emotions(upright), abs=0.1)
    assert turned.stress.score == pytest.approx(upright.stress.score, abs=0.02)
    extra_deg = turned.signals.head_pose.roll_deg - upright.signals.head_pose.roll_deg
    assert (extra_deg + 90 * turns + 180) % 360 == pytest.approx(180, abs=3)


@pytest.mark.parametrize("turns", TURNS)
def test_a_small_face_in_a_turned_photo_is_found_where_it_is(run, tmp_path, turns):
    image, mask = cv2.resize(scenery(), (1280, 960)), np.zeros((960, 1280), bool)
    image[100:280, 200:440] = cv2.resize(astronaut(), (240, 180), interpolation=cv2.INTER_AREA)
    mask[160:210, 295:345] = True
    (person,) = run(write_photo(tmp_path / "a.png", np.rot90(image, turns))).people
    left, top, width, height = person.box
    assert np.rot90(mask, turns)[top + height // 2, left + width // 2]
    assert person.stress.label == "low"


@pytest.mark.parametrize("turns", TURNS)
def test_a_turned_video_is_followed_throughout(run, tmp_path, turns):
    upright, turned = (
        run(write_video(tmp_path / "a.mp4", [np.rot90(image, each) for image in talking_man()]))
        for each in (0, turns)
    )
    assert (turned.video.face_coverage, len(turned.people)) == (1, 1)
    assert emotions(turned) == pytest.approx(emotions(upright), abs=0.05)


def test_a_camera_that_is_turned_over_mid_stream_keeps_its_person_and_label(server):
    images = [np.pad(each, ((40, 40), (0, 0), (0, 0)), "edge") for each in talking_man()]
    with stream(server) as live:
        replies = [
            live.frame(encoded(np.rot90(image, (0, 2, 1, 3)[index // 10])), index / 10)
            for index, image in enumerate(images)
        ]
    assert {(each["person"], each["label"]) for each in replies} == {(0, "low")}


def test_someone_who_enters_a_sideways_picture_later_is_found(run, tmp_path):
    images = [np.rot90(each) for each in [scenery()] * 15 + talking_man()]
    assert all(each.face for each in run(write_video(tmp_path / "a.mp4", images)).timeline[46:])


@needs_shared
@pytest.mark.parametrize("turns", [0, *TURNS])
def test_every_calm_photo_is_calm_whichever_way_it_lies(models, turns):
    scores = []
    for path in sorted((SHARED / "calm_faces").glob("*.jpg")):
        image = np.ascontiguousarray(np.rot90(cv2.imread(path)[..., ::-1], turns))
        (face,) = models.face_extractor()(Frame(0, Picture.of(image))).people.values()
        scores.append(models.scoring.verdict.of_faces(models.emotion(face.crop[None])[0][0]))
        assert (face.pose[2] + 90 * turns + 180) % 360 == pytest.approx(180, abs=15)
    assert (len(scores), max(scores) < 0.7) == (100, True)
