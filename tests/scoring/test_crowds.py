"""Many faces at once, and many people in turn."""

import io
import pickle

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stresslens import pipeline
from stresslens.faces.extractor import FaceBudget, FrameFaces
from stresslens.media.picture import Picture
from stresslens.media.recording import Frame
from stresslens.options import AnalysisOptions
from stresslens.scoring.people import PeopleScorer, Timeline
from tests.media import astronaut, man, write_photo, write_video


def gallery(side):
    tiles = [cv2.resize(each[20:220, 60:260], (120, 120)) for each in (astronaut(), man())]
    return np.block([[[tiles[(x + y) % 2]] for x in range(side)] for y in range(side)])


def codes(analysis):
    return [warning.code for warning in analysis.warnings]


def test_a_full_meeting_gallery_is_followed(run, tmp_path):
    analysis = run(write_video(tmp_path / "a.mp4", [gallery(7)] * 3))
    assert [(each.id, each.seen_s) for each in analysis.people] == [(n, 0.3) for n in range(49)]
    assert (analysis.video.max_faces, codes(analysis)) == (49, ["several_faces"])


def test_faces_past_the_limit_are_said_to_be_left_out(run, tmp_path):
    analysis = run(write_photo(tmp_path / "a.png", gallery(9)))
    assert (len(analysis.people), analysis.video.max_faces) == (64, 81)
    assert analysis.warnings[0].message.startswith("Up to 17 of the faces")


def test_a_face_that_is_too_small_beside_others_is_said_to_be_left_out(run, tmp_path):
    image = astronaut()
    image[:66, :88] = cv2.resize(man(), (88, 66), interpolation=cv2.INTER_AREA)
    analysis = run(write_photo(tmp_path / "a.png", image))
    assert (len(analysis.people), codes(analysis)[0]) == (1, "faces_left_out")


def test_a_file_with_too_many_faces_lowers_its_rate_and_does_not_fail(run, tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "MAX_ANALYSED_FACES", 80)
    analysis = run(write_video(tmp_path / "a.mp4", [gallery(2)] * 60))
    assert "fps_lowered" in codes(analysis)
    assert 15 <= analysis.video.frames_analysed <= 21
    assert ([each.seen_s for each in analysis.people], analysis.stress.label) == ([6] * 4, "low")


@given(st.lists(st.tuples(st.integers(0, 64), st.integers(1, 400)), min_size=1, max_size=10))
def test_the_faces_analysed_stay_near_the_limit_whenever_people_join(crowds):
    faces = [count for count, frames in crowds for _ in range(frames)]
    budget = FaceBudget(limit := 4000, (len(faces) - 1) / 10)

    def observe(frame):
        return FrameFaces(frame.t_s, dict.fromkeys(range(faces[round(10 * frame.t_s)])), "no_face")

    scenes = list(budget.extract((Frame(at / 10, None) for at in range(len(faces))), observe))
    assert sum(len(each.people) for each in scenes) <= limit + 2 * 64
    assert (budget.lowest_fps is None) == (len(scenes) == len(faces))
    assert len(scenes) == len(faces) or sum(faces) > limit / 5


def test_people_who_have_left_cost_no_memory_for_later_frames(models):
    face = models.face_extractor()(Frame(0, Picture.of(astronaut()))).people[0]
    shared = {id(models.emotion), id(models.scoring)}

    class Counter(pickle.Pickler):
        def persistent_id(self, value):
            return 0 if id(value) in shared else None

    def growth(people):
        panel, sizes = PeopleScorer(models, AnalysisOptions(), Timeline()), []
        panel.add([FrameFaces(at / 10, {at // 2: face}, "other_face") for at in range(2 * people)])
        for first in (100, 600):
            panel.add([FrameFaces(at / 10, {}, "no_face") for at in range(first, first + 500)])
            Counter(file := io.BytesIO()).dump(panel)
            sizes.append(file.tell())
        return sizes[1] - sizes[0]

    assert growth(40) == pytest.approx(growth(1), rel=0.3)
