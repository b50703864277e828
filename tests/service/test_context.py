"""Text and behaviour, through every interface."""

import csv
import json
import socket

import pytest

from tests.media import SHARED, astronaut, encoded, needs_shared, scenery, write_photo
from tests.servers import serving
from tests.service.calls import eventually, post, problem, stresslens
from tests.service.test_stream import stream

WORRIED = "I can't stop worrying about the rent, and I lie awake every night."
CONTENT = "Had a lovely, quiet afternoon in the garden."
TIRED = {
    "sleep_hours": 5,
    "sleep_quality": 3,
    "activity_minutes": 20,
    "heart_rate": 88,
    "steps": 3000,
}
NO_SIGNS = dict.fromkeys(("face", "words", "voice", "pulse", "behaviour"))
RANGES = {
    "sleep_hours": "0 to 24",
    "sleep_quality": "1 to 10",
    "activity_minutes": "0 to 1440",
    "heart_rate": "20 to 250",
    "steps": "0 to 200000",
}


def score(server, **body):
    return server.client.post("/v1/score", json=body)


def codes(result):
    return [warning["code"] for warning in result["warnings"]]


@pytest.mark.parametrize(("text", "label"), [(WORRIED, "high"), (CONTENT, "low")])
def test_text_alone_is_the_headline(server, text, label):
    result = score(server, text=text).json()
    said = result["methods"]["text_behaviour"]
    assert result["stress"] == {
        "label": label,
        "score": said["text"],
        "reason": None,
        "confidence": None,
        "sign": "words",
    }
    assert result["explanation"] == {
        "shares": {"text": 1, "behaviour": 0},
        "episodes": [],
        "signs": NO_SIGNS | {"words": {"score": said["text"], "label": label}},
    }
    assert (said["behaviour"], said["alpha"], result["warnings"]) == (None, 1, [])
    assert result["methods"]["fuse"] is None


@pytest.mark.parametrize("day", [TIRED, {"sleep_hours": 8}])
def test_behaviour_alone_is_unknown_and_its_number_stays_under_methods(server, day):
    result = score(server, behaviour=day).json()
    assert result["stress"] == {
        "label": "unknown",
        "score": None,
        "reason": "behaviour_alone",
        "confidence": None,
        "sign": None,
    }
    assert 0 < result["methods"]["text_behaviour"]["behaviour"] < 1
    assert result["explanation"] == {"shares": {}, "episodes": [], "signs": NO_SIGNS}
    assert codes(result) == ["behaviour_alone"]


def test_the_papers_fusion_is_reported_but_behaviour_does_not_override_text(server):
    result = score(server, text=CONTENT, behaviour=TIRED).json()
    text, behaviour, alpha, fused, _ = result["methods"]["text_behaviour"].values()
    assert alpha == pytest.approx(text / (text + behaviour), abs=1e-4)
    assert fused == pytest.approx(alpha * text + (1 - alpha) * behaviour, abs=2e-4)
    assert result["stress"]["label"] == "low"


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ({"text": " "}, "empty_text"),
        ({"text": "123 !!!"}, "no_words"),
        ({"text": "Ich mache mir große Sorgen wegen der Prüfung."}, "not_english"),
        ({"behaviour": {"steps": 4000}}, "too_little_behaviour"),
    ],
)
def test_what_cannot_be_judged_is_unknown_and_says_why(server, body, reason):
    result = score(server, **body).json()
    assert result["stress"] == {
        "label": "unknown",
        "score": None,
        "reason": reason,
        "confidence": None,
        "sign": None,
    }
    assert (result["methods"]["text_behaviour"], codes(result)) == (None, [reason])


@pytest.mark.parametrize("field", RANGES)
@pytest.mark.parametrize("value", [-1, 1e6, "lots", "NaN", True, []])
def test_an_impossible_value_is_refused_with_its_field_and_range(server, field, value):
    detail = problem(score(server, behaviour=TIRED | {field: value}), 422, "bad_field")
    assert field in detail
    assert RANGES[field] in detail


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "JSON"),
        (b"{}", "Send 'text'"),
        (b'{"txt": "hello"}', "txt"),
        (b'{"text": "caf\xe9"}', "UTF-8"),
        (b"[" * 100_000, "JSON"),
        (json.dumps({"text": "a" * 50_001}), "50000"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_body_is_named(server, body, cause):
    assert cause in problem(server.client.post("/v1/score", content=body), 422, "bad_field")


def test_a_body_past_the_limit_is_refused_with_or_without_a_length(server):
    for content in (b" " * 1_000_001, iter([b" " * 600_000] * 2)):
        problem(server.client.post("/v1/score", content=content), 413, "too_large")


def test_every_interface_gives_the_same_result(server, clip, tmp_path):
    fields = {"text": WORRIED, "behaviour": json.dumps(TIRED)}
    options = [f"--{name}={value}" for name, value in fields.items()]
    alone = score(server, text=WORRIED, behaviour=TIRED).json()
    assert json.loads(stresslens("analyze", "--json", *options).stdout) == alone

    plain, upload = (
        post(server, clip, text="", behaviour="").json(),
        post(server, clip, **fields).json(),
    )
    assert upload["methods"] == plain["methods"] | {
        "text_behaviour": alone["methods"]["text_behaviour"]
    }
    assert upload["stress"] == alone["stress"] | {"confidence": plain["stress"]["confidence"]}
    of_face = plain["explanation"]["signs"]
    assert of_face == NO_SIGNS | {"face": {"score": plain["stress"]["score"], "label": "low"}}
    assert upload["explanation"]["signs"] == alone["explanation"]["signs"] | {
        "face": of_face["face"]
    }
    for own in (upload["windows"][0], upload["people"][0]):
        assert (own["stress"]["sign"], own["explanation"]["signs"]) == ("face", of_face)
    assert (upload["windows"], upload["people"]) == (plain["windows"], plain["people"])

    printed = stresslens("analyze", clip, "--json", "--summary", tmp_path / "a.csv", *options)
    assert json.loads(printed.stdout)["stress"] == upload["stress"]
    with (tmp_path / "a.csv").open(encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    assert float(row["text_behaviour_text"]) == upload["methods"]["text_behaviour"]["text"]
    assert row["stg_tcn_label"] == upload["methods"]["stg_tcn"]["label"]

    with stream(server) as live:
        live.say(type="context", text=CONTENT)
        for t_s in range(12):
            if t_s == 8:
                live.say(type="context", text=WORRIED, behaviour=TIRED)
            live.frame(encoded(astronaut()), t_s)
        streamed = live.end()
    assert live.windows[0]["stress"]["label"] == "low"
    for result in (live.windows[1], streamed):
        assert result["methods"]["text_behaviour"] == alone["methods"]["text_behaviour"]
        assert result["stress"] == upload["stress"]
        signs = result["explanation"]["signs"]
        assert signs["words"] == alone["explanation"]["signs"]["words"]
        assert signs["face"]["label"] == "low"


def test_with_no_face_text_is_scored_and_the_result_says_so(server, tmp_path):
    photo = write_photo(tmp_path / "a.jpg", scenery())
    result = post(server, photo, text=WORRIED).json()
    assert result["stress"] == score(server, text=WORRIED).json()["stress"]
    assert codes(result) == ["face_not_scored"]
    result = post(server, photo, text="???").json()
    assert (result["stress"]["reason"], codes(result)) == ("no_face", ["no_words"])
    result = post(server, photo, behaviour=json.dumps(TIRED)).json()
    assert (result["stress"]["reason"], codes(result)) == ("no_face", ["behaviour_alone"])


@needs_shared
@pytest.mark.parametrize("text", ["I had a sandwich for lunch", "I am fine"])
def test_calm_words_do_not_lower_a_crying_face(server, text):
    crying = SHARED / "clips" / "crying_then_smiling.mp4"
    plain, said = (post(server, crying, fps="2", text=each).json() for each in ("", text))
    assert said["stress"] == plain["stress"]
    assert said["stress"]["score"] > 0.3 > said["explanation"]["signs"]["words"]["score"]


@pytest.mark.parametrize(
    ("options", "status", "said"),
    [
        (["--text", WORRIED], 0, "high ("),
        (["--text", "42"], 0, "holds no words"),
        (["--behaviour", '{"steps": -1}'], 2, "200000"),
        (["--text", WORRIED, "--csv", "a.csv"], 2, "need a PATH"),
        ([], 2, "Give a PATH"),
    ],
)
def test_the_command_line_needs_no_video(options, status, said, tmp_path):
    result = stresslens("analyze", *options, cwd=tmp_path)
    assert result.returncode == status
    assert said in result.stdout + result.stderr


def test_scoring_needs_a_key_is_capped_and_logs_no_text(clip, tmp_path):
    key = {"Authorization": "Bearer secret"}
    settings = {"STRESSLENS_API_KEYS": "secret", "STRESSLENS_MAX_REQUESTS": "1"}
    with serving(log=tmp_path / "log", STRESSLENS_WORKERS="1", **settings) as server:

        def status(**body):
            return server.client.post("/v1/score", json=body, headers=key).status_code

        problem(score(server, text="marmalade"), 401, "unauthorized")
        assert (status(text="marmalade"), status(text=["marmalade"])) == (200, 422)
        assert post(server, clip, key, text="marmalade").is_success
        with socket.create_connection(("127.0.0.1", server.client.base_url.port)) as slow:
            slow.sendall(
                b"POST /v1/score HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer secret\r\n"
                b'Content-Length: 99\r\n\r\n{"text": "marmalade'
            )
            eventually(lambda: status(text="marmalade") == 429)
        eventually(lambda: status(text="marmalade") == 200)
    log = (tmp_path / "log").read_text()
    assert "/v1/score" in log
    assert "marmalade" not in log
    assert "Traceback" not in log
