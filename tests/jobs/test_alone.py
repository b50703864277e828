"""Jobs on a server with no Redis."""

import csv

import pytest

from tests.jobs.calls import KEPT, ended, log_lines, metric, names, state, stop, submit, under_way
from tests.media import ROOT
from tests.service.calls import eventually, post, problem, stresslens

ANN, BOB = ({"Authorization": f"Bearer {key}"} for key in ("ann", "bob"))


@pytest.mark.parametrize("store_url", ["folder", "s3"], indirect=True)
def test_a_job_gives_what_a_post_does_and_its_exports(start, store, clip, tmp_path):
    server = start()
    (video := tmp_path / "=<b>.mp4").write_bytes(clip.read_bytes())
    job = submit(server, video, text="I can't stop worrying.", fps="5")
    found = ended(server, job)
    assert (found["status"], found["progress"], found["error"]) == ("done", 1, None)
    assert found["result"] == post(server, video, text="I can't stop worrying.", fps="5").json()
    assert names(store) == KEPT

    stresslens("analyze", video.name, "--fps", "5", "--csv", "cli.csv", cwd=tmp_path)
    ours = server.client.get(f"{job}/timeline.csv").content.decode("utf-8-sig").splitlines()
    theirs = (tmp_path / "cli.csv").read_text(encoding="utf-8-sig").splitlines()
    assert ours[1].startswith("'=<b>.mp4,")
    for row, other in zip(csv.DictReader(ours), csv.DictReader(theirs), strict=True):
        assert row | {"path": other["path"]} == other
    report = server.client.get(f"{job}/report.html").text
    assert "StressLens report" in report
    assert "=<b>" not in report

    assert server.client.delete(job).status_code == 204
    problem(server.client.get(job), 404, "not_found")
    assert names(store) == []


def test_a_bad_file_fails_with_its_reason(start, store):
    server = start()
    job = submit(server, ROOT / "pyproject.toml")
    found = ended(server, job)
    assert (found["status"], found["error"]["code"]) == ("failed", "not_a_video")
    assert "failed" in problem(server.client.get(f"{job}/report.html"), 409, "no_result")
    assert names(store) == ["end.json", "job.json"]
    for path in ("/v1/jobs/..", "/v1/jobs/%2e%2e", f"{job}0"):
        assert server.client.delete(path).status_code in (404, 405)
    assert "limit" in problem(server.client.get("/v1/jobs?limit=0"), 422, "bad_field")


def test_a_job_belongs_to_its_key_and_lists_are_paged(start, store, clip):
    server = start(API_KEYS="ann,bob")
    jobs = [submit(server, clip, ANN) for _ in range(3)]
    for method, path in [("GET", ""), ("GET", "/timeline.csv"), ("DELETE", "")]:
        problem(server.client.request(method, jobs[0] + path, headers=BOB), 404, "not_found")
        problem(server.client.request(method, jobs[0] + path), 401, "unauthorized")
    assert state(server, "/v1/jobs", BOB) == {"jobs": [], "next": None}
    first = state(server, "/v1/jobs?limit=2", ANN)
    second = state(server, f"/v1/jobs?limit=2&after={first['next']}", ANN)
    listed = first["jobs"] + second["jobs"]
    assert [f"/v1/jobs/{each['id']}" for each in listed] == jobs[::-1]
    assert (second["next"], "result" in listed[0]) == (None, False)
    assert not any("ann" in name for name in store.files("jobs"))


def test_a_full_queue_refuses_and_deleting_stops_the_work(start, store, long_clip, clip):
    server = start(MAX_JOBS="2")
    running, waiting = submit(server, long_clip), submit(server, clip)
    under_way(server, running)
    assert [state(server, job)["status"] for job in (running, waiting)] == ["running", "queued"]
    eventually(lambda: metric(server, 'jobs_open{stage="ingest",state="running"}') == 1)
    assert metric(server, 'jobs_open{stage="ingest",state="queued"}') == 1
    assert metric(server, 'oldest_queued_job_seconds{stage="ingest"}') > 0
    problem(server.client.post("/v1/jobs", content=b"video"), 429, "busy")
    (worker,) = server.workers()
    server.client.delete(running)
    assert ended(server, waiting)["status"] == "done"
    assert not worker.is_running()
    eventually(lambda: names(store) == KEPT)
    assert metric(server, 'jobs_total{outcome="cancelled"}') == 1


def test_a_job_that_nobody_asks_for_expires(start, store, clip):
    server = start(JOB_TTL_S="1")
    job = submit(server, clip)
    eventually(lambda: not names(store))
    problem(server.client.get(job), 404, "not_found")


@pytest.mark.parametrize("gently", [True, False])
def test_jobs_survive_a_restart(start, long_clip, clip, gently, tmp_path):
    server = start(DRAIN_S="0")
    done = ended(server, submit(server, clip))
    running, waiting = submit(server, long_clip), submit(server, clip)
    under_way(server, running)
    stop(server) if gently else server.process.kill()
    # Kept jobs keep the limits that they were accepted under.
    server = start(WORKERS="3", MAX_DURATION_S="0.1")
    assert state(server, f"/v1/jobs/{done['id']}") == done
    assert ended(server, waiting)["result"] == done["result"]

    def attempts():
        lines = log_lines(tmp_path)
        return [line["message"] for line in lines if line.get("job") == running[-32:]]

    # Neither a restart nor a kill is the file's doing, so neither uses up an attempt.
    assert eventually(lambda: attempts()[1:]) == ["Attempt 1 has started."]
    server.client.delete(running)
