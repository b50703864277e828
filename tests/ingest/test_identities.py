"""One person keeps one id, and two people never share one."""

import cv2
import numpy as np
import pytest

from benchmarks import people
from benchmarks.pulse import read
from stresslens.faces import identities
from stresslens.scoring.people import PeopleScorer
from tests.media import SHARED, astronaut, man, needs_shared, scenery, talking_man, write_video


def ids(analysis):
    return [person.id for person in analysis.people]


@pytest.mark.parametrize("seed", range(4))
def test_someone_who_returns_in_other_light_keeps_their_id(models, seed):
    back = people.relit(talking_man()[25:], np.random.default_rng(seed))
    assert people.ids_of([talking_man()[:15], [astronaut()] * 10, back], 10, models) == [0, 1, 0]


@pytest.mark.parametrize("man_in_front", [True, False])
def test_someone_who_is_hidden_for_a_second_keeps_their_id(run, tmp_path, man_in_front):
    tiles = [each[:, 70:250] for each in talking_man()], [astronaut()[:, 70:250]] * 40
    images = people.crossing(*(tiles[::-1] if man_in_front else tiles))
    analysis = run(write_video(tmp_path / "a.mp4", images))
    assert ids(analysis) == [0, 1]
    assert min(person.seen_s for person in analysis.people) > 2.8


def test_someone_who_passes_behind_a_pillar_keeps_their_id(run, tmp_path):
    tiles = [each[:, 70:250] for each in talking_man()]
    images = people.crossing(tiles, [np.full_like(tiles[0], 40)] * 40)
    assert ids(run(write_video(tmp_path / "a.mp4", images))) == [0]


def test_two_people_before_one_background_are_two(models):
    head = np.zeros((240, 320, 3), "u1")
    cv2.ellipse(head, (160, 110), (62, 80), 0, 0, 360, (1, 1, 1), cv2.FILLED)
    turns = [[np.where(head, each, 200).astype("u1")] * 10 for each in (astronaut(), man())]
    assert people.ids_of(turns * 2, 0, models) == [0, 1, 0, 1]


def test_a_newcomer_who_cannot_be_scored_does_not_get_a_passer_bys_label(run, tmp_path):
    blurred = [cv2.GaussianBlur(each, (0, 0), 4) for each in talking_man()]
    analysis = run(write_video(tmp_path / "a.mp4", [astronaut()] * 5 + blurred))
    assert (ids(analysis), analysis.person, analysis.stress.reason) == ([0, 1], 1, "too_blurred")


def test_someone_who_returns_blurred_has_their_id_again_once_they_are_clear(run, tmp_path):
    blurred = [cv2.GaussianBlur(each, (0, 0), 4) for each in talking_man()[:30]]
    images = talking_man()[:30] + [scenery()] * 5 + blurred + talking_man()[20:]
    analysis = run(write_video(tmp_path / "a.mp4", images))
    assert (analysis.person, all(each.face for each in analysis.timeline[68:])) == (0, True)


def test_a_face_in_a_single_frame_is_not_reported(run, tmp_path):
    images = [man()] + [scenery()] * 4 + [astronaut()] * 10 + [man()]
    analysis = run(write_video(tmp_path / "a.mp4", images))
    assert (ids(analysis), analysis.people[0].seen_s, analysis.warnings) == ([0], 1, [])
    assert [bool(each.face) for each in analysis.timeline] == [False] * 5 + [True] * 10 + [False]
    alone = run(write_video(tmp_path / "a.mp4", images[:5]))
    assert (alone.people, alone.stress.reason) == ([], "no_face")


def test_a_face_in_a_single_frame_that_lasts_a_second_is_reported(run, tmp_path):
    video = write_video(tmp_path / "a.mp4", [scenery(), man(), scenery()], rate=1)
    assert [person.seen_s for person in run(video).people] == [1]


def test_people_past_the_limit_are_said_to_be_left_out(run, tmp_path, monkeypatch):
    monkeypatch.setattr(identities, "MAX_PEOPLE", 1)
    analysis = run(write_video(tmp_path / "a.mp4", [astronaut()] * 5 + [man()] * 10))
    assert (ids(analysis), analysis.warnings[0].code) == ([0], "faces_left_out")


def test_no_descriptor_reaches_the_scoring_side(run, tmp_path, monkeypatch):
    """`FrameFaces` are all that an ingest worker stores, and all that a result is made from."""
    fields, add = set(), PeopleScorer.add

    def spy(scorer, frames):
        fields.update(name for each in frames for f in each.people.values() for name in vars(f))
        return add(scorer, frames)

    monkeypatch.setattr(PeopleScorer, "add", spy)
    assert ids(run(write_video(tmp_path / "a.mp4", [astronaut()] * 5 + [man()] * 10))) == [0, 1]
    assert fields == {"box", "crop", "colour", "points", "pose", "quality"}


@needs_shared
@pytest.mark.parametrize("gap_frames", [0, 10])
def test_six_people_who_take_turns_in_one_room_are_six(models, gap_frames):
    rng = np.random.default_rng(gap_frames)
    six = people.held_out_people(SHARED / "calm_faces")[gap_frames:][:6]
    turns = [people.swaying(photos[turn], rng)[:8] for turn in (0, 1) for photos in six]
    assert people.ids_of(turns, gap_frames, models) == [*range(6)] * 2


@needs_shared
def test_a_woman_who_leaves_crying_and_returns_laughing_is_one(models):
    images = [image for _, image in read(SHARED / "clips" / "crying_then_smiling.mp4", 10)]
    back = people.relit(images[150:170], np.random.default_rng(0))
    assert people.ids_of([images[:50], back], 10, models) == [0, 0]


@needs_shared
def test_three_people_before_a_hand_held_camera_are_three(run):
    analysis = run(SHARED / "clips" / "two_faces_rotated.mp4")
    assert (ids(analysis), analysis.person) == ([0, 1, 2], 0)
    # The woman in orange is in these frames, and one of the other two is in those.
    hers, others = (5, 48, 65, 100, 153), (20, 30, 40, 75, 80)
    assert [bool(analysis.timeline[at].face) for at in hers + others] == [True] * 5 + [False] * 5
