"""A worker that hangs or dies costs one request, and no upload is left behind."""

import os
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest
from websockets.sync.client import connect

from tests.servers import serving
from tests.service.calls import eventually, post, problem


@pytest.fixture
def spool(tmp_path):
    return lambda: list(tmp_path.glob("stresslens-uploads-*/*"))


@pytest.fixture
def small(tmp_path):
    with serving(
        STRESSLENS_WORKERS="1", STRESSLENS_MAX_REQUESTS="1", TMPDIR=str(tmp_path)
    ) as running:
        yield running


def busy_worker(server):
    (worker,) = server.workers()
    eventually(lambda: any("stresslens-uploads-" in file.path for file in worker.open_files()))
    return worker


def gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def start_upload(server, body, length=None):
    connection = socket.create_connection(("127.0.0.1", server.client.base_url.port))
    head = f"POST /v1/analyze HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length or len(body)}"
    connection.sendall(f"{head}\r\n\r\n".encode() + body)
    return connection


def test_a_crash_fails_one_request(small, long_clip, clip, spool):
    with ThreadPoolExecutor(1) as thread:
        pending = thread.submit(post, small, long_clip)
        worker = busy_worker(small)
        assert small.client.get("/readyz").is_success
        problem(refused := post(small, clip), 429, "busy")
        assert int(refused.headers["retry-after"]) > 0
        assert spool()[0].parent.stat().st_mode & 0o777 == 0o700
        worker.kill()
        problem(pending.result(), 500, "worker_crashed")
    assert post(small, clip).is_success
    assert spool() == []


def test_a_worker_that_dies_while_idle_is_replaced(small, clip):
    (worker,) = small.workers()
    worker.kill()
    eventually(lambda: gone(worker) and worker.num_threads() == 1)
    assert post(small, clip).is_success


def yielding(worker):
    """How many of its threads run only when a core is idle."""
    count = 0
    for thread in worker.threads():
        with suppress(ProcessLookupError):
            count += os.sched_getscheduler(thread.id) == os.SCHED_IDLE
    return count


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux has this priority")
def test_an_upload_gives_way_once_a_stream_opens_and_the_next_does_not(small, long_clip):
    (worker,) = small.workers()
    with ThreadPoolExecutor(1) as thread:
        for streaming in (True, False):
            begun_s = worker.cpu_times().user
            pending = thread.submit(post, small, long_clip, fps=0.5)
            eventually(lambda since_s=begun_s: worker.cpu_times().user > since_s + 0.3)
            assert not yielding(worker)
            if streaming:
                with connect(small.stream_url, proxy=None):
                    eventually(lambda: yielding(worker) > 2)
            assert pending.result().is_success


def test_a_hung_worker_is_stopped(long_clip, clip):
    with (
        serving(STRESSLENS_WORKERS="1", STRESSLENS_TIMEOUT_S="3") as server,
        ThreadPoolExecutor(1) as thread,
    ):
        pending = thread.submit(post, server, long_clip)
        busy_worker(server).suspend()
        problem(pending.result(), 504, "timed_out")
        assert post(server, clip).is_success


def test_a_client_that_leaves_frees_its_place_and_its_work_stops(small, long_clip, clip, spool):
    with start_upload(small, b"half", length=8):
        eventually(spool)
    eventually(lambda: not spool())
    with start_upload(small, long_clip.read_bytes()):
        worker = busy_worker(small)
        # Past counting the packets, after which the work would stop by itself for lack of its file.
        begun_s = worker.cpu_times().user
        eventually(lambda: worker.cpu_times().user > begun_s + 0.5)
    eventually(lambda: gone(worker) and not spool())
    assert post(small, clip).is_success


def test_a_killed_server_leaves_no_worker_and_the_next_clears_its_uploads(
    tmp_path, long_clip, spool
):
    env = {"STRESSLENS_WORKERS": "1", "TMPDIR": str(tmp_path)}
    with serving(**env) as server, start_upload(server, long_clip.read_bytes()):
        worker = busy_worker(server)
        server.process.kill()
        eventually(lambda: gone(worker))
    assert spool()
    with serving(**env):
        assert spool() == []
    assert list(tmp_path.glob("stresslens-*")) == []
