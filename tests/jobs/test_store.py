"""The store, and what killed processes may leave in it."""

import os
import shutil
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from unittest.mock import Mock

import httpx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stresslens.faces import archive
from stresslens.faces.extractor import AlignedFace, FrameFaces, UnusableFace
from stresslens.options import SelfReport
from stresslens_workers import job_store as jobs_module
from stresslens_workers.errors import Unavailable
from stresslens_workers.job_store import JobStore
from stresslens_workers.records import Failure, JobKey, JobRequest
from stresslens_workers.store import open_store
from tests.jobs.calls import KEPT, names
from tests.service.calls import eventually

both = pytest.mark.parametrize("store_url", ["folder", "s3"], indirect=True)
REQUEST = JobRequest(
    source="a.mp4", fps=10, max_duration_s=60, context=SelfReport(text="marmalade")
)


class Killed(BaseException):
    pass


class Dying:
    """A store whose user dies after so many calls."""

    def __init__(self, store, calls):
        self._store, self._calls = store, calls

    def __getattr__(self, name):
        if (calls := self._calls) <= 0:
            raise Killed
        self._calls = calls - 1
        return getattr(self._store, name)


@pytest.fixture
def add(tmp_path):
    def added(jobs):
        (video := tmp_path / "video").write_bytes(b"pixels")
        jobs.add(key := JobKey.new("anyone"), video, REQUEST)
        return key

    return added


def finish(jobs, key):
    ended_here = jobs.end(key, b"{}")
    jobs.tidy(key)
    return ended_here


def sweep(jobs):
    return list(jobs.sweep(lambda key: False)[0])


@both
def test_a_job_ends_once(store, add, tmp_path):
    key = add(jobs := JobStore(store, 60))
    video = store.download(f"{key.work_dir}/video", tmp_path / "copy")
    with video.open("rb") as first, video.open("rb") as second:
        assert first.read() == second.read() == b"pixels"
    assert finish(jobs, key)
    assert not jobs.end(key, Failure(code="timed_out", message="Late."))
    assert (jobs.status(key).status, names(store)) == ("done", KEPT)


def test_of_many_who_create_a_name_one_wins(store):
    with ThreadPoolExecutor(8) as threads:
        wins = threads.map(lambda n: store.write("work/a", b"%d" % n, once=True), range(64))
    assert sum(wins) == 1


@both
def test_a_result_that_comes_after_an_erasure_is_not_kept(store, add):
    key = add(jobs := JobStore(store, 60))
    assert jobs.status(key).is_open
    jobs.erase(key)
    finish(jobs, key)
    assert (jobs.status(key), names(store)) == (None, [])


@both
def test_pages_hold_each_job_once_and_the_newest_first(store, add):
    jobs, ids = JobStore(store, 60), []
    for _ in range(5):
        finish(jobs, key := add(jobs))
        ids.insert(0, key.id)
        time.sleep(0.002)
    first, following = jobs.page("anyone", "", 3)
    second, last = jobs.page("anyone", following, 3)
    assert ([each.id for each in first + second], len(first), last) == (ids, 3, None)
    assert jobs.page("any", "", 3) == ([], None)


def test_a_page_takes_two_listings_and_reads_each_job_once(store, add):
    for _ in range(20):
        finish(jobs := JobStore(store, 60), add(jobs))
    jobs = JobStore(counted := Mock(wraps=store), 60)
    for _ in range(2):
        assert len(jobs.page("anyone", "", 200)[0]) == 20
    assert Counter(call[0] for call in counted.method_calls) == {"scan": 4, "read": 20}


def test_a_stale_not_found_as_on_nfs_does_not_lose_a_finished_job(store, add, monkeypatch):
    finish(jobs := JobStore(store, 60), key := add(jobs))
    with monkeypatch.context() as nfs, pytest.raises(Unavailable):
        nfs.setattr(store, "read", lambda name: None)
        JobStore(store, 60).status(key)
    assert (jobs.status(key).status, names(store)) == ("done", KEPT)


@pytest.mark.parametrize("calls", range(14))
def test_a_death_between_any_two_steps_leaves_a_whole_job_or_nothing(
    store, add, calls, monkeypatch
):
    monkeypatch.setattr(jobs_module, "ARRIVAL_S", -1)
    dying, jobs = JobStore(Dying(store, calls), 60), JobStore(store, 60)
    accepted = erasing = None
    with pytest.raises(Killed):
        finish(dying, accepted := add(dying))
        dying.erase(erasing := accepted)
        raise Killed
    for key in sweep(jobs):
        finish(jobs, key)
    if erasing and not jobs.status(erasing):
        assert names(store) == []
    else:
        assert names(store) == (KEPT if accepted else [])


def test_upkeep_spares_an_upload_that_is_arriving_and_files_that_are_not_ours(store, store_url):
    key = JobKey.new("anyone")
    files = [
        f"{key.work_dir}/arriving#1",
        f"{key.record_dir}/job.json#1",
        "work/a/b/c",
        "jobs/notes.txt",
    ]
    for file in (Path(store_url, name) for name in files):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    jobs = JobStore(store, 1)
    assert sweep(jobs) == []
    assert len(names(store)) == 4
    for name in files:
        os.utime(Path(store_url, name), (0, 0))
    sweep(jobs)
    assert names(store) == ["c", "notes.txt"]


@pytest.mark.parametrize("damaged", ["job.json", "end.json"])
def test_an_empty_record_stops_neither_its_job_nor_the_others(store, add, damaged):
    jobs = JobStore(store, 60)
    key, other = add(jobs), add(jobs)
    if damaged == "end.json":
        store.write(f"{key.record_dir}/result.json", b"{}")
    store.write(f"{key.record_dir}/{damaged}", b"")
    assert other in sweep(jobs)
    finish(jobs, key)
    assert {job.status for job in jobs.page("anyone", "", 9)[0]} == {"done", "queued"}


def test_a_new_folder_is_private(store, store_url):
    assert Path(store_url).stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("store_url", ["s3"], indirect=True)
def test_a_missing_bucket_is_a_fault(store_url):
    with pytest.raises(Unavailable):
        open_store("s3://missing/a").check()


@pytest.mark.parametrize("store_url", ["s3"], indirect=True)
@pytest.mark.parametrize("refused", ["PUT", "GET", "POST"])
def test_the_check_fails_unless_it_may_write_read_and_delete(store_url, s3, refused, monkeypatch):
    class Gate(BaseHTTPRequestHandler):
        """Passes requests on to the bucket. S3 deletes with a POST."""

        def forward(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            answer = httpx.Response(403, content=b"AccessDenied")
            if self.command != refused:
                sent = {"content": body, "headers": dict(self.headers), "trust_env": False}
                answer = httpx.request(self.command, s3 + self.path, **sent)
            self.send_response(answer.status_code)
            for header in answer.headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(answer.content)

        do_GET = do_PUT = do_POST = do_DELETE = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Gate) as gate:
        Thread(target=gate.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{gate.server_port}")
        with pytest.raises(Unavailable):
            open_store(store_url).check()
        refused = None
        open_store(store_url).check()
        gate.shutdown()


def test_format_1_opens_and_its_open_jobs_end(start, store_url):
    shutil.copytree(Path(__file__).parent / "format_1", store_url)
    client = start(JOB_TTL_S=str(10 * 365 * 86_400)).client
    eventually(lambda: all(job["expires_at"] for job in client.get("/v1/jobs").json()["jobs"]))
    found = {job["source"]: job for job in client.get("/v1/jobs").json()["jobs"]}
    assert found.pop("bad.mp4")["error"]["code"] == "not_a_video"
    assert sorted(found) == ["done.jpg", "ingested.jpg", "queued.jpg"]
    for job in found.values():
        result = client.get(f"/v1/jobs/{job['id']}").json()["result"]
        assert result["methods"]["text_behaviour"]["label"] == "low"
        assert len(client.get(f"/v1/jobs/{job['id']}/timeline.csv").text.splitlines()) == 2


@given(st.lists(st.tuples(st.floats(0, 100), st.dictionaries(st.integers(0, 5), st.booleans()))))
def test_windows_come_back_as_they_went(steps):
    rng, t_s, sent = np.random.default_rng(0), 0.0, []
    for gap_s, people in steps:
        pixels, points = rng.integers(256, size=(4, 4, 3), dtype="u1"), rng.random((68, 2), "f4")
        face = AlignedFace((1, 2, 3, 4), pixels[..., 0], pixels, points, (0.1, 2, 3), 0.7)
        kinds = {True: face, False: UnusableFace((5, 6, 7, 8), "face_turned")}
        sent.append(
            FrameFaces(t_s := t_s + gap_s, {p: kinds[k] for p, k in people.items()}, "no_face")
        )
    back = [
        each
        for part in archive.split_into_parts(sent)
        for each in archive.unpack(archive.pack(part))
    ]
    np.testing.assert_equal(list(map(astuple, back)), list(map(astuple, sent)))
