"""A fault that is not the file's makes its job wait, and is never charged to the file."""

import os
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.jobs.calls import (
    KEPT,
    ended,
    log_lines,
    names,
    not_ready,
    state,
    stop,
    submit,
    under_way,
)
from tests.jobs.faults import install_model
from tests.service.calls import eventually, post, problem


@pytest.fixture
def small_disk(store_url):
    """Makes the store a file system of 64 MB, and gives a function that fills it."""
    (root := Path(store_url)).mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", root]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this user may not mount a small file system")

    def fill():
        with suppress(OSError), (root / "filler").open("ab", buffering=0) as file:
            while True:
                file.write(os.urandom(1 << 16))
        return root / "filler"

    yield fill
    subprocess.run(["umount", "--lazy", root], check=True)


@pytest.fixture(scope="module")
def second_long(long_clip, tmp_path_factory):
    """A clip that takes about a second."""
    path = tmp_path_factory.mktemp("second") / "a.ts"
    path.write_bytes(long_clip.read_bytes()[: long_clip.stat().st_size // 20])
    return path


def test_jobs_wait_for_a_full_disk_and_at_last_fail_with_that_cause(
    small_disk, start, store, second_long, clip
):
    server = start(FAULT_WAIT_S="4")
    jobs = [submit(server, file) for file in (second_long, clip)]
    filler = small_disk()
    assert "store" in not_ready(server)
    assert "full" in problem(server.client.post("/v1/jobs", content=b"video"), 503, "unavailable")
    assert [state(server, job)["error"] for job in jobs] == [None, None]
    filler.unlink()
    assert [ended(server, job)["status"] for job in jobs] == ["done", "done"]

    job = submit(server, second_long)
    small_disk()
    error = ended(server, job)["error"]
    assert (error["code"], "is full" in error["message"]) == ("unavailable", True)
    assert names(store) == sorted([*KEPT * 2, "end.json", "job.json"])


def test_jobs_wait_for_changed_models_and_at_last_fail_with_that_cause(
    start, long_clip, clip, tmp_path
):
    server = start(MODELS_DIR=install_model(tmp_path / "models", "2"), FAULT_WAIT_S="3")
    running, waiting = submit(server, long_clip), submit(server, clip)
    under_way(server, running)
    install_model(tmp_path / "models", "3")
    server.client.delete(running)
    assert "models" in not_ready(server)
    assert state(server, waiting)["error"] is None
    error = ended(server, waiting)["error"]
    assert (error["code"], "models" in error["message"]) == ("not_ready", True)
    install_model(tmp_path / "models", "2")
    assert ended(server, submit(server, clip))["status"] == "done"


@pytest.mark.parametrize("drain_s", [0, 60])
def test_sigterm_to_every_process_lets_a_request_finish_or_says_to_retry(
    start, long_clip, second_long, drain_s, tmp_path
):
    server = start(DRAIN_S=str(drain_s))
    (worker,) = server.workers()
    with ThreadPoolExecutor(1) as thread:
        pending = thread.submit(post, server, second_long if drain_s else long_clip)
        eventually(lambda: any("stresslens-uploads-" in each.path for each in worker.open_files()))
        stop(server)
    assert pending.result().status_code == (200 if drain_s else 503)
    assert list(tmp_path.glob("stresslens-*")) == []


def test_a_wait_ends_at_its_time_or_when_the_server_stops(start, long_clip):
    server = start(DRAIN_S="60")
    server.client.delete(job := submit(server, long_clip))
    problem(server.client.get(f"{job}?wait=60"), 404, "not_found")
    problem(server.client.get(f"{job}?wait=nan"), 422, "bad_field")
    job = submit(server, long_clip)
    with ThreadPoolExecutor(1) as thread:
        waiting = thread.submit(state, server, f"{job}?wait=60")
        assert state(server, f"{job}?wait=0.5")["result"] is None
        server.process.terminate()
        assert waiting.result()["result"] is None
    server.process.kill()


def test_a_cancel_as_a_job_starts_logs_no_error(start, store, clip, tmp_path):
    server = start()
    for _ in range(40):
        server.client.delete(submit(server, clip)).raise_for_status()
    assert ended(server, submit(server, clip))["status"] == "done"
    eventually(lambda: names(store) == KEPT and not store.files("queue"))
    assert {line["level"] for line in log_lines(tmp_path)} == {"INFO"}


def test_a_second_ctrl_c_does_not_wait_for_the_drain(start, long_clip, tmp_path):
    server = start(DRAIN_S="600")
    under_way(server, submit(server, long_clip))
    server.process.send_signal(signal.SIGINT)
    eventually(lambda: "Shutting down" in (tmp_path / "log").read_text())
    server.process.send_signal(signal.SIGINT)
    eventually(lambda: server.process.status() == psutil.STATUS_ZOMBIE)
    assert list(tmp_path.glob("stresslens-*")) == []
    assert {line["level"] for line in log_lines(tmp_path)} == {"INFO"}
