"""Several people, a baseline and the explanation, through every interface."""

import csv
import json
from itertools import pairwise

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stresslens.scoring.episodes import Episodes
from tests.media import (
    SHARED,
    astronaut,
    decode,
    encoded,
    man,
    needs_shared,
    scenery,
    shown,
    write_video,
)
from tests.service.calls import post, problem, stresslens
from tests.service.test_stream import refusal, stream

PAIR = np.hstack([astronaut(), man()])
CRYING = SHARED / "clips" / "crying_then_smiling.mp4"
# As an earlier Analysis gave it. Every later release must open it.
FORMAT_1 = {"format_version": 1, "scale": "0123", "face_s": 9.0, "stress": 0.1, "frame_stress": 0.1}


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("pair") / "pair.mp4", [PAIR] * 30)


def test_the_main_face_is_scored_and_any_or_all_can_be_chosen(server, pair):
    main, second, everyone, nobody = (
        post(server, pair, face=face).json() for face in ("", "1", " All", "7")
    )
    assert [(each["id"], each["seen_s"]) for each in main["people"]] == [(0, 3), (1, 3)]
    assert [each["stress"] for each in main["people"]] == [main["stress"], None]
    assert [each["code"] for each in main["warnings"]] == ["several_faces"]
    assert [each["stress"] for each in everyone["people"]] == [main["stress"], second["stress"]]
    assert everyone["people"][1]["timeline"] == second["timeline"]
    assert (main["person"], second["person"], nobody["person"]) == (0, 1, None)
    assert (second["warnings"], nobody["stress"]["reason"]) == ([], "no_such_face")


@pytest.mark.parametrize(
    "fields",
    [
        {"face": "-1"},
        {"baseline": "30-0"},
        {"baseline": "calm"},
        {"baseline": "{}"},
        {"baseline": "[" * 9999},
    ],
)
def test_a_bad_choice_is_named(server, clip, fields):
    assert next(iter(fields)) in problem(post(server, clip, **fields), 422, "bad_field")


def test_people_keep_their_ids_across_a_cut_and_a_swap_of_places(server, tmp_path):
    swapped, empty = np.hstack([man(), astronaut()]), np.hstack([scenery()] * 2)
    video = write_video(
        tmp_path / "a.mp4", [PAIR] * 10 + [swapped] * 10 + [empty] * 10 + [PAIR] * 10
    )
    first, second = post(server, video, face="all").json()["people"]
    for person in (first, second):
        left = [(moment["t_s"], moment["face"]["box"][0] < 320) for moment in person["timeline"]]
        assert len(left) >= 24
        assert all(side == (left[0][1] != (1 <= t_s < 2)) for t_s, side in left)


@pytest.mark.parametrize("man_in_front", [True, False])
def test_one_person_passing_behind_another_never_takes_their_frames(server, tmp_path, man_in_front):
    front, back = (man(), astronaut()) if man_in_front else (astronaut(), man())
    images, places = [], range(0, 480, 8)
    for x in places:
        images.append(np.full((240, 640, 3), 110, "u1"))
        images[-1][:, 472 - x : 632 - x] = back[:, 80:240]
        images[-1][:, x : x + 160] = front[:, 80:240]
    people = post(server, write_video(tmp_path / "a.mp4", images), face="all").json()["people"]
    assert len([each for each in people if each["seen_s"] > 1]) == 2
    for person in people:
        boxes = [(places[round(m["t_s"] * 10)], m["face"]["box"]) for m in person["timeline"]]
        assert len({abs(box[0] + box[2] / 2 - x - 80) < 25 for x, box in boxes}) <= 1


@needs_shared
def test_two_clips_side_by_side_score_as_each_does_alone(server, tmp_path):
    def frames(name):
        return [shown(frame) for frame in decode(SHARED / "clips" / name)[1][:100]]

    left = frames(CRYING.name)
    right = [cv2.resize(each, (480, 360)) for each in frames("webcam_a.mp4")]
    both = write_video(tmp_path / "both.mp4", list(map(np.hstack, zip(left, right, strict=True))))
    people = sorted(post(server, both, face="all").json()["people"], key=lambda each: each["box"])
    alone = [post(server, write_video(tmp_path / "a.mp4", each)).json() for each in (left, right)]
    scores = [[each["stress"]["score"] for each in results] for results in (people, alone)]
    assert scores[0] == pytest.approx(scores[1], abs=0.05)
    assert scores[0][0] > 0.5 > scores[0][1]


def test_a_baseline_can_be_sent_again_and_says_when_it_cannot_be_used(server, pair):
    def result(baseline):
        found = post(server, pair, face="0", baseline=baseline).json()
        return found["baseline"], [each["code"] for each in found["warnings"]]

    first, _ = result("0:00 \u2013 2,5 s")
    assert (first["profile"]["face_s"], abs(first["stress_change"]) < 0.01) == (2.5, True)
    assert result(json.dumps(first)) == result(json.dumps(first["profile"])) == (first, [])
    assert result("60-90") == (None, ["baseline_unusable"])
    old, warnings = result(json.dumps(FORMAT_1))
    assert (old["stress_change"], warnings) == (None, ["baseline_outdated"])


@needs_shared
def test_crying_is_an_episode_and_a_rise_from_rest(server):
    found = post(server, CRYING, baseline="14-19", text="I am scared.").json()
    (episode,) = found["explanation"]["episodes"]
    assert episode["start_s"] < 2 < episode["peak_s"] < episode["end_s"] < 10
    assert episode["emotions"][0] == "sadness"
    assert found["baseline"]["stress_change"] == found["windows"][0]["stress_change"] > 0.3
    shares = found["explanation"]["shares"]
    assert (sum(shares.values()), shares["fuse"]) == (pytest.approx(1, abs=1e-3), 0)


@given(st.lists(st.tuples(st.floats(0, 1), st.integers(1, 25)), max_size=20))
def test_episodes_lie_apart_and_hold_their_peaks(runs):
    episodes, scores = Episodes(), [score for score, count in runs for _ in range(count)]
    for index, score in enumerate(scores):
        episodes = episodes.with_frame(index / 8, 1 / 8, score, np.eye(8, dtype="f4")[0])
    found = episodes.found()
    assert bool(found) >= any(score >= 0.4 and count >= 8 for score, count in runs)
    assert all(b.start_s - a.end_s >= 1 for a, b in pairwise(found))
    for each in found:
        inside = scores[round(8 * each.start_s) : round(8 * each.end_s)]
        assert 0.4 <= each.peak == max(inside) == scores[round(8 * each.peak_s)]


def test_a_stream_calibrates_and_names_everyone(server):
    assert refusal(server, "?face=nobody") == (422, "bad_field")
    with stream(server, "?face=all") as live:
        live.say(type="calibrate", seconds=3)
        frames = [live.frame(encoded(PAIR), t_s) for t_s in (10, 11, 12, 13)]
        profile = live.next()["profile"]
        analysis = live.end()
    assert [each["stress_change"] is None for each in frames] == [True, True, True, False]
    assert [(each["id"], each["stress"] > 0) for each in frames[0]["people"]] == [
        (0, True),
        (1, True),
    ]
    assert (
        analysis["baseline"]["profile"] == profile != analysis["people"][1]["baseline"]["profile"]
    )
    with stream(server) as live:
        live.say(type="calibrate", profile=profile)
        reply = live.frame(encoded(PAIR))
    assert abs(reply["stress_change"]) < 0.02


def test_the_tables_have_each_person(pair, tmp_path):
    tables = "--csv", tmp_path / "frames.csv", "--summary", tmp_path / "files.csv"
    said = stresslens("analyze", pair, "--face", "all", "--baseline", "0-3", *tables).stdout
    assert "person 1" in said
    assert "from this person's rest" in said
    frames, files = (
        list(csv.DictReader(p.read_text("utf-8-sig").splitlines())) for p in tables[1::2]
    )
    assert [row["person"] for row in frames] == ["0"] * 30 + ["1"] * 30
    assert [(r["person"], r["stress_change"], r["confidence"]) for r in files] == [
        ("0", "0.0", "1.0"),
        ("1", "0.0", "1.0"),
    ]
