"""Jobs through real Redis and real workers."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from stresslens_workers import redis_queue
from stresslens_workers.errors import Unavailable
from stresslens_workers.job_queue import JobState
from stresslens_workers.records import ANALYZE_OWNER, JobKey
from tests.jobs.calls import (
    KEPT,
    ended,
    log_lines,
    metric,
    names,
    not_ready,
    state,
    stop,
    submit,
    under_way,
)
from tests.media import CARPHONE, ROOT, astronaut, man, scenery, write_photo, write_video
from tests.service.calls import eventually, post, problem, stresslens

WORRY = "I can't stop worrying."


@pytest.mark.parametrize("store_url", ["folder", "s3"], indirect=True)
def test_results_equal_those_of_a_single_process(cluster, store, server, tmp_path):
    api, _, _ = map(cluster.start, (None, "ingest", "score"))
    slow = [astronaut()] * 130 + [scenery()] * 120 + [astronaut()] * 10
    files = [
        CARPHONE,
        write_video(tmp_path / "three windows.mp4", slow, rate=1),
        write_video(tmp_path / "two people.mp4", [man()] * 12 + [astronaut()] * 40),
        write_photo(tmp_path / "no face.jpg", scenery()),
    ]
    for file in files:
        fields = {"text": WORRY, "face": "all", "baseline": "0-3"}
        assert post(api, file, **fields).json() == post(server, file, **fields).json()
    problem(post(api, ROOT / "pyproject.toml"), 415, "not_a_video")
    eventually(lambda: names(store) == [])

    job = submit(api, CARPHONE, {"X-Request-ID": "trace-1"}, text=WORRY)
    assert ended(api, job)["result"] == post(server, CARPHONE, text=WORRY).json()
    assert names(store) == KEPT
    api.client.delete(job)
    assert names(store) == []
    traced = {each.get("stage") for each in log_lines(tmp_path) if "trace-1" in each.values()}
    assert traced == {None, "ingest", "score"}
    assert all(each["request_id"] for each in log_lines(tmp_path) if "job" in each)
    for file in (tmp_path / "log", *tmp_path.glob("appendonlydir/*")):
        assert b"worrying" not in file.read_bytes()


def test_without_redis_new_work_is_refused_and_results_are_still_read(cluster, clip):
    api, ingest = cluster.start(API_KEYS="key"), cluster.start("ingest")
    api.client.headers["Authorization"] = "Bearer key"
    job = submit(api, clip)
    cluster.kill_redis()
    for path in ("/v1/jobs", "/v1/analyze", "/v1/stream/tickets"):
        problem(api.client.post(path, content=b"video"), 503, "unavailable")
    for each in (api, ingest):
        assert "redis" in not_ready(each)
        assert each.client.get("/healthz").is_success
    assert metric(api, 'dependency_up{dependency="redis"}') == 0
    assert state(api, job)["error"] is None


def test_waiting_callers_go_first_are_limited_and_leave_nothing(cluster, store, clip, tmp_path):
    api = cluster.start(MAX_REQUESTS="2", MAX_JOBS="6")
    jobs = [submit(api, clip) for _ in range(6)]
    with ThreadPoolExecutor(2) as threads:
        callers = [threads.submit(post, api, clip) for _ in range(2)]
        eventually(lambda: names(store).count("order.json") == 8)
        problem(post(api, clip), 429, "busy")
        workers = [cluster.start(role) for role in ("score", "ingest")]
        assert all(caller.result().is_success for caller in callers)
        assert all(ended(api, job)["status"] == "done" for job in jobs)
        ends = [f"/v1/jobs/{each['job']}" for each in log_lines(tmp_path) if "outcome" in each]
        assert ends[2:] == jobs

        stop(workers[1])
        threads.submit(post, api, clip)
        eventually(lambda: "order.json" in names(store))
        api.process.kill()
    cluster.start()
    eventually(lambda: names(store) == sorted(KEPT * 6))


def test_a_message_whose_delivery_timed_out_comes_again(cluster, monkeypatch):
    monkeypatch.setattr(redis_queue, "TIMEOUT_S", 0.4)
    monkeypatch.setattr(redis_queue, "DEAD_AFTER_S", 1)
    queue, key = redis_queue.RedisQueue(cluster.url), JobKey.new(ANALYZE_OWNER)

    def taken():
        with suppress(Unavailable), queue.take("ingest") as job:
            return job

    queue.send(JobState(key=key, size=1))
    with ThreadPoolExecutor(1) as thread:
        thread.submit(cluster.pause_redis, 0.7)
        time.sleep(0.1)
        assert eventually(taken).key == key
    queue.client.close()


def test_a_worker_on_the_wrong_folder_leaves_the_jobs_to_others(cluster, clip, tmp_path):
    api, astray = cluster.start(), cluster.start("ingest", STORE_URL=str(tmp_path / "bare"))
    job = submit(api, clip)
    assert "store" in not_ready(astray)
    cluster.start("ingest"), cluster.start("score")
    assert ended(api, job)["status"] == "done"


def test_a_job_that_keeps_killing_its_worker_fails_with_a_reason(cluster, store, long_clip):
    api, ingest = cluster.start(), cluster.start("ingest")
    job = submit(api, long_clip)

    def reading():
        return [
            w for w in ingest.workers() if any(f.path.endswith("/video") for f in w.open_files())
        ]

    for _ in range(3):
        (worker,) = eventually(reading)
        worker.kill()
        worker.wait()
    error = ended(api, job)["error"]
    assert (error["code"], "3 attempts" in error["message"]) == ("worker_crashed", True)
    assert names(store) == ["end.json", "job.json"]


def test_sigterm_finishes_the_running_job_and_takes_no_other(cluster, long_clip, tmp_path):
    (video := tmp_path / "a.ts").write_bytes(
        long_clip.read_bytes()[: long_clip.stat().st_size // 8]
    )
    api, ingest = cluster.start(), cluster.start("ingest", DRAIN_S="60")
    running, waiting = submit(api, video), submit(api, video)
    under_way(api, running)
    stop(ingest)
    cluster.start("score")
    assert ended(api, running)["status"] == "done"
    assert state(api, waiting)["status"] == "queued"


def test_a_job_that_outlasts_the_drain_goes_to_another_worker(cluster, long_clip, tmp_path):
    api, ingest = cluster.start(), cluster.start("ingest", DRAIN_S="0")
    under_way(api, job := submit(api, long_clip))
    stop(ingest)
    cluster.start("ingest")
    starts = eventually(lambda: [each for each in log_lines(tmp_path) if "job" in each][1:])
    assert [each["message"] for each in starts] == ["Attempt 1 has started."]
    api.client.delete(job)


def test_servers_share_tickets_and_the_rate_limit(cluster):
    first, second = (cluster.start(API_KEYS="key", RATE_PER_MIN="2") for _ in range(2))
    issued = first.client.post(
        "/v1/stream/tickets", headers=(key := {"Authorization": "Bearer key"})
    )
    query = f"?ticket={issued.json()['ticket']}"
    with connect(second.stream_url + query, proxy=None) as socket:
        assert json.loads(socket.recv(60))["type"] == "ready"
    with pytest.raises(InvalidStatus, match="401"):
        connect(first.stream_url + query, proxy=None)
    assert second.client.get("/v1/jobs", headers=key).is_success
    problem(refused := first.client.get("/v1/jobs", headers=key), 429, "rate_limited")
    assert 5 < int(refused.headers["retry-after"]) <= 60


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({}, "needs STRESSLENS_REDIS_URL"),
        ({"REDIS_URL": "redis://127.0.0.1:1", "STORE_URL": ""}, "set STRESSLENS_STORE_URL"),
        ({"REDIS_URL": "redis://:se/cret@127.0.0.1:1"}, "percent-encoded"),
        ({"STORE_URL": "gs://bucket"}, "s3://BUCKET"),
        ({"REDIS_URL": "redis://127.0.0.1:1", "STORE_URL": __file__}, "cannot be used"),
    ],
)
def test_a_worker_that_is_set_up_wrongly_says_how(settings, said):
    result = stresslens("worker", "score", **{f"STRESSLENS_{k}": v for k, v in settings.items()})
    assert (result.returncode, said in result.stderr, "cret" in result.stderr) == (2, True, False)
