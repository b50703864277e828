"""Metrics and logs."""

import json

from websockets.sync.client import connect

from tests.jobs.calls import metric
from tests.media import astronaut, encoded
from tests.servers import serving
from tests.service.calls import eventually, post


def test_work_is_counted_and_logged_by_route_and_request(clip, tmp_path):
    with serving(log=tmp_path / "log", STRESSLENS_WORKERS="1") as server:
        named = post(server, clip, {"X-Request-ID": "abc-1"}).headers["x-request-id"]
        odd = server.client.get("/v1/jobs/secret", headers={"X-Request-ID": 'a"b'})
        server.client.get("/secret")
        with connect(server.stream_url, proxy=None) as socket:
            socket.recv(60)
            assert metric(server, "streams_open") == 1
            for _ in range(20):
                socket.send(encoded(astronaut()))
            socket.send(json.dumps({"type": "end"}))
            dropped = json.loads(list(socket)[-1])["dropped"]
        eventually(lambda: metric(server, "streams_open") == 0)
        counts = {
            'http_requests_total{method="POST",route="/v1/analyze",status="200"}': 1,
            'http_requests_total{method="GET",route="/v1/jobs/{id}",status="404"}': 1,
            'frames_total{outcome="analysed",source="file"}': 10,
            'frames_total{outcome="analysed",source="stream"}': 20 - dropped,
            'frames_total{outcome="dropped",source="stream"}': dropped,
            'labels_total{label="low"}': 2,
            "face_coverage_sum": 2,
            'stage_seconds_count{stage="analysis"}': 1,
            'model_seconds_count{model="fuse"}': 2,
            'model_info{device="cpu",model="emotion",version="1.0.0"}': 1,
        }
        assert {series: metric(server, series) for series in counts} == counts
        assert "secret" not in server.client.get("/metrics").text
    log = (tmp_path / "log").read_text()
    lines = {line.get("request_id"): line for line in map(json.loads, log.splitlines())}
    assert (named, lines[named]["route"], lines[named]["status"]) == ("abc-1", "/v1/analyze", 200)
    assert len(odd.headers["x-request-id"]) == 32
    assert lines[odd.headers["x-request-id"]]["status"] == 404
    assert clip.name not in log
