"""Files with several video tracks."""

import json

import av
import cv2
import numpy as np
import pytest

from stresslens.faces.track_choice import choose_track
from tests.jobs.calls import ended, submit
from tests.media import CARPHONE, astronaut, scenery, write_photo, write_tracks, write_video
from tests.service.calls import post, problem, stresslens


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tracks")
    with av.open(CARPHONE) as container:
        frames = container.decode(video=0)
        live = [cv2.resize(each.to_ndarray(format="rgb24"), (320, 240)) for each in frames][:90]
    screen = cv2.resize(scenery(), (640, 480))
    images = {
        "camera": live,
        "enters_late": [scenery()] * 60 + live[:30],
        "screen": [screen] * 90,
        "portrait": [cv2.resize(astronaut()[30:180, 60:260], (640, 480))] * 90,
        "thumbnail": [np.vstack([np.hstack([each, scenery()]), screen[240:]]) for each in live],
    }
    return {
        name: write_video(folder / f"{name}.mp4", each, rate=30) for name, each in images.items()
    }


@pytest.fixture(scope="module")
def both(videos):
    return write_tracks(videos["screen"].with_name("both.mp4"), videos["screen"], videos["camera"])


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (("screen", "camera"), 1),
        (("camera", "portrait"), 0),
        (("portrait", "thumbnail", "camera"), 2),
        (("screen", "enters_late"), 1),
        (("screen", "portrait"), 1),
        (("camera", "camera"), 0),
        (("screen", "screen"), None),
    ],
)
def test_the_track_with_the_largest_live_face_is_chosen(
    tmp_path, models, videos, names, expected, suffix
):
    path = write_tracks(tmp_path / f"a.{suffix}", *(videos[name] for name in names))
    assert choose_track(path, lambda frame: models.face_extractor()(frame)) == expected


def test_a_single_track_is_not_searched_for_faces(clip):
    assert choose_track(clip, lambda frame: pytest.fail("The track was searched.")) is None


def outcome(analysis):
    warned = "several_tracks" in [each["code"] for each in analysis["warnings"]]
    video = analysis["video"]
    return video["track"], video["tracks"], video["face_coverage"] > 0.9, warned


def test_the_api_says_which_track_it_read_and_reads_the_one_asked_for(server, both):
    assert outcome(post(server, both).json()) == (1, 2, True, True)
    assert outcome(post(server, both, track="0").json()) == (0, 2, False, False)
    raw = server.client.post("/v1/analyze?track=1", content=both.read_bytes())
    assert outcome(raw.json()) == (1, 2, True, False)
    job = ended(server, submit(server, both, track="0"))
    # Other tests share the server, and list its jobs.
    server.client.delete(f"/v1/jobs/{job['id']}").raise_for_status()
    assert outcome(job["result"]) == (0, 2, False, False)


def test_a_track_that_does_not_exist_is_named(server, both, tmp_path):
    assert "tracks 0 to 1" in problem(post(server, both, track="2"), 422, "bad_field")
    photo = write_photo(tmp_path / "a.jpg", astronaut())
    assert "only track 0" in problem(post(server, photo, track="1"), 422, "bad_field")
    for typed in ("-1", "camera"):
        assert "'track'" in problem(post(server, both, track=typed), 422, "bad_field")


def test_the_command_line_takes_a_track(both, clip):
    result = stresslens("analyze", "--json", "--track", "1", clip, both)
    assert outcome(json.loads(result.stdout)) == (1, 2, True, False)
    assert (result.returncode, "no video track 1" in result.stderr) == (1, True)
