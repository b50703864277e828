"""`import stresslens`, as a researcher uses it."""

import io
import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from websockets.sync.client import connect

import stresslens
from stresslens import StressLensError
from tests.media import CARPHONE, ROOT, astronaut, encoded, man
from tests.servers import free_port, serving
from tests.service import calls

FIELDS = {"fps": 5, "face": "all", "baseline": "0-3", "text": "I can't stop worrying."}
DAY = {"sleep_hours": 6, "sleep_quality": 5}


@pytest.fixture(scope="module")
def analyzer():
    return stresslens.Analyzer()


@pytest.fixture
def client(server, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    return stresslens.Client(str(server.client.base_url))


@pytest.fixture(params=["analyzer", "client"])
def either(request):
    return request.getfixturevalue(request.param)


def test_python_rest_a_client_and_a_job_agree(analyzer, server, client):
    result = analyzer.analyze(CARPHONE, behaviour=DAY, **FIELDS)
    posted = calls.post(server, CARPHONE, behaviour=json.dumps(DAY), **FIELDS)
    assert json.loads(result.to_json()) == posted.json()
    assert client.analyze(str(CARPHONE), behaviour=DAY, **FIELDS) == result
    job = client.submit(CARPHONE, behaviour=DAY, **FIELDS)
    assert client.result(job) == result == stresslens.Analysis.from_json(result.to_json())
    client.delete(job)
    with pytest.raises(StressLensError) as raised:
        client.result(job)
    assert raised.value.code == "not_found"
    assert client.analyze(CARPHONE, behaviour=DAY, progress=True, **FIELDS) == result
    assert client.score(FIELDS["text"], DAY) == analyzer.score(FIELDS["text"], DAY)


def test_a_path_bytes_and_a_file_that_was_already_read_agree(either, clip):
    with clip.open("rb") as file:
        sources = clip, file.read(), file, io.BytesIO(clip.read_bytes())
        results = [either.analyze(each) for each in sources]
    assert [each.source for each in results] == ["clip.mp4", "upload"] * 2
    assert all(each.timeline == results[0].timeline for each in results)


def test_a_baseline_is_a_range_or_an_earlier_result_in_any_form(either, clip):
    rest = either.analyze(CARPHONE, baseline=(0, 3)).baseline
    forms = rest, rest.profile, rest.profile.model_dump(), rest.profile.to_json()
    assert {either.analyze(clip, baseline=each).baseline.profile for each in forms} == {
        rest.profile
    }


@pytest.mark.parametrize(
    ("video", "fields", "code", "said"),
    [
        (ROOT / "pyproject.toml", {}, "not_a_video", "not a video"),
        ("missing.mp4", {}, "bad_field", "missing.mp4: No such file"),
        (astronaut(), {}, "bad_field", "a path, bytes"),
        (CARPHONE, {"fps": 0}, "bad_field", "'fps'"),
        (CARPHONE, {"behavior": DAY}, "bad_field", "'behavior'"),
        (CARPHONE, {"baseline": (3, 1)}, "bad_field", "must end after"),
        (CARPHONE, {"track": 4}, "bad_field", "track"),
    ],
    ids=range(7),
)
def test_errors_have_the_apis_code_and_name_the_cause(either, video, fields, code, said):
    with pytest.raises(StressLensError, match=said) as raised:
        either.analyze(video, **fields)
    assert pickle.loads(pickle.dumps(raised.value)).code == code


def test_unusable_models_and_settings_are_such_errors_too(tmp_path, monkeypatch):
    with pytest.raises(StressLensError, match="holds none") as raised:
        stresslens.Analyzer(models_dir=tmp_path)
    assert raised.value.code == "not_ready"
    monkeypatch.setenv("STRESSLENS_DEVICE", "abacus")
    with pytest.raises(StressLensError, match="STRESSLENS_DEVICE"):
        stresslens.Analyzer()


def test_a_client_sends_its_key_and_says_when_there_is_no_server(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with serving(STRESSLENS_API_KEYS="secret", STRESSLENS_WORKERS="1") as server:
        client = stresslens.Client(url := str(server.client.base_url), key="secret")
        assert (client.score("Fine.").stress.label, "secret" in repr(client)) == ("low", False)
        for address, code in (
            (url, "unauthorized"),
            (f"http://127.0.0.1:{free_port()}", "unavailable"),
        ):
            with pytest.raises(StressLensError) as raised:
                stresslens.Client(address).analyze(bytes(20_000_000))
            assert raised.value.code == code


def test_a_result_prints_briefly_and_gives_the_frame_table(clip):
    shown = []
    result = stresslens.analyze(clip, progress=lambda *seconds: shown.append(seconds))
    assert (
        repr(result)
        == f"<Analysis of 'clip.mp4': low (score {result.stress.score}), 1 s, frames: 10>"
    )
    assert str(result).startswith("clip.mp4\n  stress    low")
    assert [row["t_s"] for row in result.frames()] == [round(done_s, 3) for done_s, _ in shown]
    assert [row["stress"] for row in result.frames()] == [each.stress for each in result.timeline]


def test_a_stream_takes_an_earlier_baseline_in_any_form(analyzer):
    rest = analyzer.analyze(CARPHONE, baseline="0-3").baseline
    for form in (rest, rest.profile, rest.profile.to_json()):
        (stream := analyzer.stream()).calibrate(profile=form)
        assert stream.push(astronaut(), 0).stress_change is not None


def test_threads_share_an_analyzer(analyzer, clip):
    with ThreadPoolExecutor(3) as threads:
        results = list(threads.map(analyzer.analyze, [clip, CARPHONE] * 2))
    assert results[:2] == results[2:]


def test_a_stream_of_arrays_gives_what_the_websocket_does(analyzer, server):
    images, buffer = [astronaut()] * 25 + [man()] * 5, astronaut()
    with analyzer.stream() as stream, connect(server.stream_url, proxy=None) as socket:
        replies = map(json.loads, socket)
        stream.calibrate(3)
        socket.send(json.dumps({"type": "calibrate", "seconds": 3}))
        for index, image in enumerate(images):
            buffer[:] = image  # A camera reuses its buffer.
            reading = stream.push(buffer, index / 4)
            socket.send(json.dumps({"type": "time", "t_s": index / 4}))
            socket.send(encoded(image, ".png"))
            reply = next(each for each in replies if each["type"] == "frame")
            assert (reading.stress, reading.stress_change) == (
                reply["stress"],
                reply["stress_change"],
            )
        socket.send(json.dumps({"type": "end"}))
        sent = next(each for each in replies if each["type"] == "result")["analysis"]
        assert stream.window().end_s == 5
        assert sent["baseline"]["profile"]["face_s"] == 3
    assert json.loads(stream.result().to_json()) == sent == json.loads(stream.result().to_json())


def test_a_stream_refuses_bad_frames_and_goes_on(analyzer):
    stream = analyzer.stream()
    stream.push(astronaut(), 1)
    assert stream.window() is None
    for person in ("all", -1, "first"):
        with pytest.raises(StressLensError):
            stream.follow(person)
    for image, t_s in [
        (astronaut() / 255, 2),
        (astronaut()[..., 0], 2),
        (b"no", 2),
        (astronaut(), 0),
        (astronaut(), float("nan")),
    ]:
        with pytest.raises(StressLensError):
            stream.push(image, t_s)
    assert stream.push(astronaut()[:, ::-1], 2).label == "low"
    assert stream.result().video.frames_analysed == 2
    with pytest.raises(StressLensError, match="ended"):
        stream.push(astronaut(), 3)


def test_a_client_loads_no_model_runtime_and_the_command_gives_the_version():
    code = "import sys, stresslens; stresslens.Client(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert set(loaded.split()) & {"httpx", "onnxruntime", "av", "cv2"} == {"httpx"}
    assert calls.stresslens("--version").stdout == f"stresslens {stresslens.__version__}\n"
