"""Each limit is refused quickly and by name, and leaves the server whole."""

import asyncio
import os
import shutil
import socket
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from threading import Thread

import psutil
import pytest
import uvicorn
from hypothesis import given
from hypothesis import strategies as st
from starlette.responses import Response

from stresslens.errors import TooLong, TooManyFrames
from stresslens.media import probe, recording
from stresslens_models.folder import SHIPPED
from stresslens_service.api import spool, upload
from stresslens_service.api.problems import Problem
from stresslens_service.api.server import Server
from stresslens_service.executor import ConcurrencyLimit
from tests.jobs.calls import submit
from tests.media import astronaut, write_video
from tests.servers import free_port, serving
from tests.service.calls import eventually, post, problem, stresslens


def test_length_and_frames_are_refused_before_anything_is_decoded(run, long_clip, monkeypatch):
    monkeypatch.setattr(recording.Recording, "frames", None)
    # Its header says 10 s, as each of its hundred parts restarts the clock.
    assert probe.probe(long_clip, 10, 3600) == pytest.approx(999.9)
    with pytest.raises(TooLong):
        probe.probe(long_clip, 10, 600)
    monkeypatch.setattr(probe, "MAX_ANALYSED_FACES", 5000)
    with pytest.raises(TooManyFrames, match="lower 'fps'"):
        run(long_clip)
    monkeypatch.setattr(probe, "MAX_VIDEO_FRAMES", 5000)
    with pytest.raises(TooManyFrames, match="has over 5,000"):
        run(long_clip, fps=1)


def test_a_few_frames_that_span_days_are_too_long(server, tmp_path):
    video = write_video(tmp_path / "a.mkv", [astronaut()] * 3, times_s=[0, 1, 500_000])
    assert "240 minutes" in problem(post(server, video), 413, "too_long")


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("{\u201csteps\u201d: 8000}", "straight double quotes"),
        ("{'steps': 8000}", "straight double quotes"),
        ('{"sleep_hours": 6,5}', "decimal points"),
        ('{"steps": 8000,}', "no last comma"),
        ('{"Sleep Hours": 6}', "The fields are sleep_hours"),
        ('{"steps": "8.000"}', "'behaviour.steps': must be a number"),
        ('{"steps": ' + "[" * 50_000, "recursion limit"),
        ('{"steps": 8000}'.encode("utf-16"), "not UTF-8"),
    ],
    ids=range(8),
)
def test_behaviour_as_people_type_it_has_its_fault_named(server, clip, typed, cause):
    assert cause in problem(post(server, clip, behaviour=typed), 422, "bad_field")


def test_a_saved_files_mark_and_line_ends_change_nothing(server, clip):
    clean = {"text": "I can't cope.", "behaviour": '{"sleep_hours": 6}'}
    saved = {
        "text": "\ufeffI can\u2019t\u00a0cope.\r\n",
        "behaviour": '\ufeff{\r\n"sleep_hours": "6"}\r\n',
    }
    assert post(server, clip, **saved).json() == post(server, clip, **clean).json()
    assert server.client.post("/v1/score", content='\ufeff{"text": "Fine."}').is_success


def test_each_key_has_its_own_rate():
    with serving(
        STRESSLENS_API_KEYS="a,b", STRESSLENS_RATE_PER_MIN="3", STRESSLENS_WORKERS="1"
    ) as server:

        def ask(key):
            return server.client.get("/v1/jobs", headers={"Authorization": f"Bearer {key}"})

        assert [ask(key).status_code for key in "aaacab"] == [200, 200, 200, 401, 429, 200]
        problem(refused := ask("a"), 429, "rate_limited")
        assert "retry-after" in refused.headers
        assert server.client.get("/readyz").is_success


def test_one_keys_stalled_uploads_do_not_shut_out_another(clip):
    ann, bob = ({"Authorization": f"Bearer {key}"} for key in ("ann", "bob"))
    settings = {"API_KEYS": "ann,bob", "MAX_REQUESTS": "2", "WORKERS": "1"}
    with (
        serving(**{f"STRESSLENS_{k}": v for k, v in settings.items()}) as server,
        ExitStack() as stack,
    ):
        for path, sent in (("/v1/analyze", clip.read_bytes()), ("/v1/score", '{"text": "Fine."}')):
            head = f"POST {path} HTTP/1.1\r\nAuthorization: Bearer ann\r\nContent-Length: 9"
            send = partial(server.client.post, path, content=sent)
            for _ in range(4):
                stack.enter_context(raw_request(server.client.base_url.port, head))
                last = send(headers=ann)
            assert (last.status_code, send(headers=bob).status_code) == (429, 200)


@given(st.integers(1, 9), st.lists(st.sampled_from("abc"), max_size=40))
def test_places_stay_under_twice_their_number_and_every_key_gets_one(capacity, callers):
    places = ConcurrencyLimit(capacity, keys=3)
    with ExitStack() as stack:
        admitted = [key for key in callers if stack.enter_context(places.try_acquire(key))]
    assert set(admitted) == set(callers)
    assert min(capacity, len(callers)) <= len(admitted) <= max(2 * capacity, capacity + 2)


def raw_request(port, head):
    connection = socket.create_connection(("127.0.0.1", port))
    connection.sendall(f"{head}\r\nHost: localhost\r\n\r\n".encode())
    return connection


def test_a_client_that_stops_reading_is_dropped_and_a_slow_one_is_not(monkeypatch):
    monkeypatch.setattr("stresslens_service.api.server.IDLE_TIMEOUT_S", 1)
    app = Response(bytes(size := 40_000_000))
    config = uvicorn.Config(app, port=(port := free_port()), lifespan="off", log_config=None)
    server = Server(config, asyncio.Event(), print)
    (thread := Thread(target=server.run)).start()
    try:
        eventually(lambda: server.started)
        head = "GET / HTTP/1.1\r\nConnection: close"
        with raw_request(port, head), raw_request(port, head) as slow:
            received = 0
            while chunk := slow.recv(1_000_000, socket.MSG_WAITALL):
                received += len(chunk)
                time.sleep(0.07)
            assert received > size
            eventually(lambda: not server.server_state.connections)
    finally:
        server.should_exit = True
        thread.join()


def test_the_disk_in_use_is_capped_and_freed(long_clip):
    size = long_clip.stat().st_size
    with serving(STRESSLENS_MAX_DISK_MB=str(1.5 * size / 1e6), STRESSLENS_WORKERS="1") as server:
        problem(server.client.post("/v1/analyze", content=bytes(2 * size)), 413, "too_large")
        job = submit(server, long_clip)
        for content in (bytes(size), iter([bytes(size)])):
            assert "MB" in problem(server.client.post("/v1/jobs", content=content), 429, "busy")
        server.client.delete(job)
        eventually(lambda: server.client.post("/v1/jobs", content=bytes(size)).is_success)


def test_a_disk_that_takes_no_more_gives_a_clear_error(clip, tmp_path):
    with serving(STRESSLENS_WORKERS="1", TMPDIR=str(tmp_path)) as server:
        before = server.process.rlimit(psutil.RLIMIT_FSIZE)
        server.process.rlimit(psutil.RLIMIT_FSIZE, (100_000, before[1]))
        for path in ("/v1/analyze", "/v1/jobs"):
            refused = server.client.post(path, content=bytes(200_000))
            assert "could not be stored" in problem(refused, 503, "storage_failed")
        assert list(tmp_path.glob("stresslens-uploads-*/*")) == []
        server.process.rlimit(psutil.RLIMIT_FSIZE, before)
        assert post(server, clip).is_success


def test_a_damaged_model_stops_start_up_and_is_never_loaded_later(clip, tmp_path):
    graph = shutil.copytree(SHIPPED / "emotion", tmp_path / "emotion") / "model.onnx"
    with serving(STRESSLENS_WORKERS="1", STRESSLENS_MODELS_DIR=str(tmp_path)) as server:
        graph.write_bytes(graph.read_bytes()[:-9])
        (worker,) = server.workers()
        worker.kill()
        eventually(lambda: server.client.get("/readyz").status_code == 503)
        assert "doctor" in problem(post(server, clip), 503, "not_ready")
    result = stresslens("serve", STRESSLENS_MODELS_DIR=str(tmp_path))
    assert (result.returncode, f"{graph} is damaged" in result.stderr) == (2, True)


@pytest.mark.parametrize("gap_s", [0.02, 5])
def test_a_trickle_or_a_silence_loses_its_place(monkeypatch, gap_s):
    class Slow:
        headers = {}  # noqa: RUF012

        async def stream(self):
            while True:
                await asyncio.sleep(gap_s)
                yield b"x"

    async def read():
        return [chunk async for chunk in upload.chunks(Slow(), max_mb=1)]

    monkeypatch.setattr(upload, "IDLE_TIMEOUT_S", 0.2)
    with pytest.raises(Problem, match="Nothing arrived"):
        asyncio.run(read())


def test_uploads_of_an_earlier_process_with_this_id_are_cleared(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (stale := tmp_path / f"{spool.PREFIX}{os.getpid()}-999999999-x").mkdir()
    with spool.scratch_folder(), spool.scratch_folder():
        assert (stale.exists(), len(list(tmp_path.iterdir()))) == (False, 2)


def test_onnx_runtime_keeps_no_telemetry(clip, tmp_path, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    places = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "TMPDIR"), str(tmp_path))
    assert [stresslens(*each, **places).returncode for each in (["doctor"], ["analyze", clip])] == [
        0,
        0,
    ]
    assert list(tmp_path.iterdir()) == []
