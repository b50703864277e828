"""Whom the runner charges for each kind of failure, with a pool that fails on demand."""

import threading
from concurrent.futures import Future
from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from stresslens.options import SelfReport
from stresslens_workers import runner as runner_module
from stresslens_workers.errors import DiskFull, Unavailable, WorkerCrashed
from stresslens_workers.job_queue import JobState
from stresslens_workers.job_store import JobStore
from stresslens_workers.local_queue import LocalQueue
from stresslens_workers.records import JobKey, JobRequest
from stresslens_workers.runner import JobRunner
from tests.jobs.calls import names
from tests.service.calls import eventually

REQUEST = JobRequest(source="a.mp4", fps=10, max_duration_s=60, context=SelfReport())
DOWN = Unavailable("The job store cannot be used.")


@pytest.fixture
def running(store, tmp_path, monkeypatch):
    """Runs one job whose attempts fail with the given errors, and then succeed."""
    monkeypatch.setattr(runner_module, "MAX_PAUSE_S", 0.01)

    @contextmanager
    def started(errors, fault_wait_s=60, **state):
        def submit(step, monitor):
            attempt = Future()
            if error := next(remaining, None):
                attempt.set_exception(error)
            else:
                attempt.set_result(SimpleNamespace(document=b"{}", label=None, video=None))
            return attempt

        remaining, jobs, queue = iter(errors), JobStore(store, 60), LocalQueue(store)
        (video := tmp_path / "video").write_bytes(b"pixels")
        jobs.add(key := JobKey.new("anyone"), video, REQUEST)
        queue.send(JobState(key=key, size=6, **state))
        pool = MagicMock(workers=1, submit=submit)
        runner = JobRunner(jobs, queue, pool, MagicMock(), None, tmp_path, fault_wait_s)
        runner.start()
        try:
            yield lambda: eventually(lambda: not jobs.is_open(key)) and jobs.status(key).error
        finally:
            runner.drain(0)
            runner.join()

    return started


@pytest.mark.parametrize(
    ("errors", "code"),
    [
        ([DOWN] * 20 + [WorkerCrashed(), RuntimeError()] + [OSError(5, "I/O")] * 5, None),
        ([WorkerCrashed(), DOWN] * 3, "worker_crashed"),
        ([RuntimeError()] * 3, "internal_error"),
    ],
)
def test_only_the_files_own_failures_use_up_attempts(running, errors, code):
    with running(errors) as error:
        assert getattr(error(), "code", None) == code


@pytest.mark.parametrize(("kills", "code"), [(8, None), (9, "worker_crashed")])
def test_the_tenth_kill_fails_a_job(running, kills, code):
    with running([], running=True, kills=kills) as error:
        assert getattr(error(), "code", None) == code


def test_a_store_that_takes_no_write_keeps_the_video_past_the_wait(running, store, monkeypatch):
    write, refused = store.write, threading.Semaphore(0)

    def refuse_to_end(name, *arguments, **options):
        if name.startswith("jobs") and "job.json" not in name:
            refused.release()
            raise DOWN
        return write(name, *arguments, **options)

    monkeypatch.setattr(store, "write", refuse_to_end)
    with running([], fault_wait_s=0.02) as error:
        assert all(refused.acquire(timeout=60) for _ in range(20))
        assert any(name.endswith("/video") for name in store.files("work"))
        monkeypatch.setattr(store, "write", write)
        assert getattr(error(), "code", None) in (None, "unavailable")


def test_a_stage_that_fills_the_disk_gives_its_space_back(running, store):
    def attempts():
        (video,) = (name for name in store.files("work") if name.endswith("/video"))
        store.write(f"work/{video}".replace("/video", "/window-0.npz"), b"faces")
        yield DiskFull()
        left.extend(names(store))

    left = []
    with running(attempts()) as error:
        assert error() is None
    assert left == ["job.json", "order.json", "video"]
