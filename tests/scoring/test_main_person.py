"""Who is scored when nobody is asked for, in a file and in a stream."""

import json

import cv2
import numpy as np
import pytest

from tests.media import astronaut, encoded, scenery, talking_man, write_video
from tests.service.calls import post
from tests.service.test_stream import stream

WALL = np.full((240, 320, 3), 128, "u1")


def smaller(image, scale):
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.copyMakeBorder(
        small, 0, 240 - len(small), 0, 320 - small.shape[1], 0, value=[128] * 3
    )


def shaken(images):
    """As a hand-held camera with a noisy sensor would film them."""
    rng = np.random.default_rng(0)
    for image, (x, y, angle) in zip(images, rng.normal(0, 0.7, (99, 3)).cumsum(0), strict=False):
        move = cv2.getRotationMatrix2D((320, 120), angle / 2, 1) + np.array([[0, 0, x], [0, 0, y]])
        moved = cv2.warpAffine(image, move, (640, 240), borderMode=cv2.BORDER_REPLICATE)
        yield (moved + rng.normal(0, 3, (240, 640, 1))).clip(0, 255).astype("u1")


def poster_then_man(man_scale=0.6):
    entering = [WALL] * 40 + [smaller(each, man_scale) for each in talking_man()[:30]]
    return [np.hstack([astronaut(), each]) for each in entering]


def replies_to(live, images, first=0):
    return [live.frame(encoded(each), (first + at) / 10) for at, each in enumerate(images)]


def half_covered(images):
    """Something moves about in front of one side of the poster's face."""
    for index, image in enumerate(images):
        image[:, 185 + 3 * (index % 7) : 300] = 40
        yield image


@pytest.mark.parametrize("camera", [list, shaken, half_covered])
def test_a_poster_loses_to_a_live_face_that_is_smaller_later_and_briefer(run, tmp_path, camera):
    analysis = run(write_video(tmp_path / "a.mp4", list(camera(poster_then_man()))))
    assert [(each.id, each.still) for each in analysis.people] == [(0, True), (1, False)]
    assert analysis.person == 1


@pytest.mark.parametrize(("blur_px", "rate"), [(0.1, 0.1), (3.7, 10)])
def test_a_poster_loses_at_a_low_rate_and_when_it_is_blurred(run, tmp_path, blur_px, rate):
    poster = cv2.GaussianBlur(astronaut(), (0, 0), blur_px)
    man = talking_man()[:: 14 if rate < 1 else 1]
    images = [np.hstack([poster, smaller(each, 0.6)]) for each in man]
    video = write_video(tmp_path / "a.mp4", images, times_s=np.arange(len(images)) / rate)
    analysis = run(video, fps=rate)
    assert ([each.still for each in analysis.people], analysis.person) == ([True, False], 1)


def test_size_counts_as_well_as_time(run, tmp_path):
    far = [smaller(each, 0.45) for each in talking_man()]

    def main_person(near_frames):
        near = [WALL] * 20 + talking_man()[:near_frames] + [WALL] * (20 - near_frames)
        images = [np.hstack(each) for each in zip(far, near, strict=True)]
        return run(write_video(tmp_path / "a.mp4", images)).person

    assert (main_person(20), main_person(4)) == (1, 0)


def test_the_live_reading_passes_to_whoever_takes_the_seat(server):
    with stream(server) as live:
        replies = replies_to(live, [scenery()] + [astronaut()] * 19 + talking_man())
        analysis = live.end()
    assert (replies[0]["person"], replies[0]["reason"]) == (None, "no_face")
    assert {(each["person"], each["label"]) for each in replies[5:20]} == {(0, "low")}
    assert {(each["person"], each["label"]) for each in replies[20:]} == {(1, "low")}
    assert ([each["person"] for each in live.windows], analysis["person"]) == ([1], 1)


def test_the_live_reading_leaves_a_poster_and_does_not_go_back_to_it(server):
    with stream(server) as live:
        replies = replies_to(live, poster_then_man() + poster_then_man()[:20])
    assert {each["person"] for each in replies[:40]} == {0}
    assert {each["person"] for each in replies[55:]} == {1}
    assert (replies[-1]["label"], replies[-1]["reason"]) == ("unknown", "other_face")


def test_follow_chooses_the_reading_and_the_result_until_it_is_undone(server):
    pair = [np.hstack([astronaut(), smaller(astronaut(), 0.6)])] * 3
    with stream(server) as live:
        people = []
        for turn, person in enumerate((1, 7, None, 1)):
            live.say(type="follow", person=person)
            reply = replies_to(live, pair, 3 * turn)[-1]
            people.append((reply["person"], reply["face"] and reply["face"]["box"][0] > 320))
        for bad in ({}, {"person": -1}, {"person": True}, {"person": "all"}):
            live.say(type="follow", **bad)
            assert live.next()["code"] == "bad_message"
        analysis = live.end()
    assert people == [(1, True), (7, None), (0, False), (1, True)]
    assert (analysis["person"], analysis["video"]["face_coverage"]) == (1, 1)
    assert analysis["warnings"] == []


def test_a_profile_is_not_handed_to_another_person(server, tmp_path):
    rest = write_video(tmp_path / "a.mp4", [astronaut()] * 25)
    profile = post(server, rest, baseline="0-3").json()["baseline"]["profile"]
    with stream(server) as live:
        replies_to(live, [astronaut()] * 2)
        live.say(type="calibrate", profile=profile)
        replies = replies_to(live, [astronaut()] * 3 + talking_man(), 2)
        analysis = live.end()
    assert [each["stress_change"] is not None for each in replies] == [True] * 3 + [False] * 40
    assert (analysis["person"], analysis["baseline"]) == (1, None)


@pytest.mark.parametrize("face", ["", "0", "all"])
@pytest.mark.parametrize("held_s", [0, 150])
def test_a_streams_result_is_that_of_the_same_frames_as_a_file(server, tmp_path, face, held_s):
    images = [astronaut()] * 12 + [scenery()] * 3 + talking_man()[:25]
    times_s = [round(at / 10 + held_s * (at > 20), 1) for at in range(len(images))]
    video = write_video(tmp_path / "a.mov", images, times_s=times_s, codec="png", pix_fmt="rgb24")
    with stream(server, f"?face={face}") as live:
        for image, t_s in zip(images, times_s, strict=True):
            live.frame(encoded(image, ".png"), t_s)
        streamed = live.end()
    uploaded = post(server, video, face=face).json()

    def numbers_and_words(analysis):
        numbers = []
        words = json.loads(
            json.dumps(analysis | {"source": ""}), parse_float=lambda n: numbers.append(float(n))
        )
        return numbers, words

    (numbers, words), (file_numbers, file_words) = map(numbers_and_words, (streamed, uploaded))
    assert words == file_words
    assert numbers == pytest.approx(file_numbers, abs=0.002)
    assert len(images) == streamed["video"]["frames_analysed"]


def test_a_calibration_that_no_frame_follows_keeps_the_baseline(server):
    with stream(server) as live:
        live.say(type="calibrate", seconds=3)
        for t_s in range(4):
            live.frame(encoded(astronaut()), t_s)
        profile = live.next()["profile"]
        live.say(type="calibrate", seconds=3)
        assert live.end()["baseline"]["profile"] == profile
