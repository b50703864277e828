"""The routes, through a real server."""

import json
import re

import pytest

from tests.media import CARPHONE, ROOT, astronaut, scenery, write_photo
from tests.service.calls import post, problem, stresslens


def test_an_upload_gives_the_documented_analysis(server, clip):
    response = post(server, clip)
    assert response.headers["content-type"] == "application/json"
    analysis = response.json()
    assert analysis["source"] == "clip.mp4"
    assert analysis["stress"]["label"] == "low"
    assert analysis["video"] == {
        "duration_s": 1,
        "width": 320,
        "height": 240,
        "frames_analysed": 10,
        "face_coverage": 1,
        "max_faces": 1,
        "start_s": 0,
        "track": 0,
        "tracks": 1,
    }
    weighting = analysis["methods"]["emotion_weighting"]
    assert sum(weighting["emotions"].values()) == pytest.approx(1, abs=1e-3)
    assert list(weighting["states"]) == [
        "stress",
        "fatigue",
        "anxiety",
        "cognitive_load",
        "boredom",
    ]

    def keys(value):
        if isinstance(value, dict):
            return {*value, *(key for each in value.values() for key in keys(each))}
        return keys(value[0]) if isinstance(value, list) and value else set()

    assert keys(analysis) <= set(re.findall(r"\w+", (ROOT / "docs" / "api.md").read_text()))


def test_rest_and_the_cli_give_the_same_numbers(server):
    by_cli = stresslens("analyze", "--json", "--fps", "5", CARPHONE.name, cwd=CARPHONE.parent)
    assert json.loads(by_cli.stdout) == post(server, CARPHONE, fps="5").json()


@pytest.mark.parametrize("media_type", ["video/mp4", "application/x-www-form-urlencoded", ""])
def test_a_raw_body_works_whatever_its_declared_type(server, clip, media_type):
    headers = {"content-type": media_type}
    raw = server.client.post("/v1/analyze?fps=2", content=clip.read_bytes(), headers=headers).json()
    assert raw == post(server, clip, fps="2").json() | {"source": "upload"}
    assert raw["video"]["frames_analysed"] == 2


def test_a_photo_is_a_one_frame_video(server, tmp_path):
    analysis = post(server, write_photo(tmp_path / "é 顔.jpg", astronaut())).json()
    assert (analysis["source"], analysis["stress"]["label"]) == ("é 顔.jpg", "low")
    assert len(analysis["timeline"]) == len(analysis["windows"]) == 1


def test_no_face_is_a_200_with_no_score(server, tmp_path):
    response = post(server, write_photo(tmp_path / "a.jpg", scenery()))
    assert response.status_code == 200
    assert response.json()["stress"] == {
        "label": "unknown",
        "score": None,
        "reason": "no_face",
        "confidence": None,
        "sign": None,
    }


def test_a_file_that_is_not_a_video_gets_a_415_that_says_so(server):
    assert "not a video" in problem(post(server, ROOT / "README.md"), 415, "not_a_video")


@pytest.mark.parametrize("fps", ["0", "-1", "nan", "inf", "121", "ten", "2,5", "9" * 2000])
def test_a_bad_fps_is_named(server, clip, fps):
    assert "fps" in problem(post(server, clip, fps=fps), 422, "bad_field")


@pytest.mark.parametrize(
    ("behaviour", "cause"),
    [('{"sleep_hours": 30}', "sleep_hours"), ('{"naps": 1}', "naps"), ("{'steps': 1}", "JSON")],
)
def test_bad_behaviour_is_named(server, clip, behaviour, cause):
    assert cause in problem(post(server, clip, behaviour=behaviour), 422, "bad_field")


def test_a_field_that_would_be_ignored_is_refused(server, clip):
    assert "'frames'" in problem(post(server, clip, frames="3"), 422, "bad_field")


@pytest.mark.parametrize(
    "request_",
    [
        {},
        {"files": {"fps": (None, "3")}},
        {"files": {"file": b"x"}},
        {"files": [("video", b"x")] * 2},
    ],
)
def test_there_must_be_one_video(server, request_):
    assert "video" in problem(server.client.post("/v1/analyze", **request_), 422, "bad_field")


def test_a_path_sent_in_place_of_a_file_is_explained(server):
    response = server.client.post("/v1/analyze", files={"video": (None, "clip.mp4")})
    assert "video=@" in problem(response, 422, "bad_field")


@pytest.mark.parametrize(
    ("parameters", "body"),
    [
        ("", b"x"),
        ("; boundary=b", b"nonsense"),
        ("; boundary=b", b'--b\r\nContent-Disposition: form-data; name="video"\r\n\r\ncut off'),
    ],
)
def test_a_broken_form_is_a_400(server, parameters, body):
    headers = {"content-type": f"multipart/form-data{parameters}"}
    problem(server.client.post("/v1/analyze", content=body, headers=headers), 400, "bad_request")


def test_wrong_routes_and_methods_are_problems_too(server):
    problem(server.client.get("/nowhere"), 404, "not_found")
    problem(response := server.client.get("/v1/analyze"), 405, "method_not_allowed")
    assert response.headers["allow"] == "POST"


def test_models_say_what_they_learned_from(server, clip):
    models = {model["name"]: model for model in server.client.get("/v1/models").json()["models"]}
    assert {name: m["version"] for name, m in models.items()} == post(server, clip).json()["models"]
    assert all(
        m["training_data"] and m["licence"] and m["device"] == "cpu" for m in models.values()
    )
    assert "proxy" in models["verdict"]["description"]
    assert len(models["emotion"]["results"]["ferplus_test"]["recall"]) == 8


def test_probes_answer(server):
    assert [server.client.get(p).json() for p in ("/healthz", "/readyz")] == [{"status": "ok"}] * 2


def test_the_docs_page_needs_nothing_from_outside(server):
    links = re.findall(r'(?:src|href)="([^"]+)"', server.client.get("/docs").text)
    assert links
    assert all(link.startswith("/") and server.client.get(link).is_success for link in links)
    route = server.client.get("/openapi.json").json()["paths"]["/v1/analyze"]["post"]
    assert "video" in route["requestBody"]["content"]["multipart/form-data"]["schema"]["properties"]
