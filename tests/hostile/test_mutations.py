"""Damaged input and requests generated from the OpenAPI file never cause a 500 or a leak."""

import json
import os
import random
import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.deploy.programs import output
from tests.media import astronaut, encoded, write_photo, write_video
from tests.servers import serving
from tests.service.test_stream import stream

CODECS = {
    "mp4": "libx264",
    "mov": "libx265",
    "webm": "libvpx",
    "avi": "mpeg4",
    "ts": "mpeg2video",
    "flv": "flv",
}
FACE = astronaut()[14:206:2, 64:256:2]
MESSAGES = [
    {"type": "time", "t_s": 1.5},
    {"type": "context", "text": "I can't cope.", "behaviour": {"sleep_hours": 6, "steps": 900}},
    {"type": "calibrate", "seconds": 3},
]
ODD_VALUES = [None, True, -1, 1e308, 1e10, "", "\0", "\ud83d", [], {}, [[[]]], "NaN", float("nan")]


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 3, 10])):
        # Headers and indexes lie at the ends.
        at = round(rng.choice([rng.random(), rng.random() ** 4, 1 - rng.random() ** 4]) * len(data))
        span = rng.choice([1, 4, 64])
        data[at : at + span] = rng.choice(
            [rng.randbytes(span), b"\xff" * span, bytes(span), b"", 2 * data[at : at + span]]
        )
    return bytes(data[: rng.randrange(len(data) + 1)] if rng.random() < 0.1 else data) or b"\0"


@pytest.fixture
def checked_server(tmp_path):
    """A server that must end with the same processes, no files and no stack trace in its log."""
    (scratch := tmp_path / "scratch").mkdir()
    settings = {"TMPDIR": str(scratch), "STRESSLENS_STORE_URL": str(scratch / "store")}
    with serving(
        log=tmp_path / "log", STRESSLENS_WORKERS="1", STRESSLENS_TIMEOUT_S="30", **settings
    ) as server:
        workers = server.workers()
        yield server
        assert server.workers() == workers
        for job in server.client.get("/v1/jobs?limit=200").json()["jobs"]:
            server.client.delete(f"/v1/jobs/{job['id']}")
    assert [path for path in scratch.rglob("*") if path.is_file()] == []
    assert "Traceback" not in (tmp_path / "log").read_text()


def test_1200_damaged_files(checked_server, tmp_path):
    def small(stream):
        stream.bit_rate = 100_000

    files = [
        write_video(tmp_path / f"a.{n}", [FACE] * 3, codec=c, prepare=small)
        for n, c in CODECS.items()
    ]
    files += [write_photo(tmp_path / f"a.{suffix}", FACE) for suffix in ("jpg", "png", "webp")]
    files.append(write_video(tmp_path / "a.gif", [FACE] * 2, codec="gif", pix_fmt="rgb8"))
    statuses = Counter()
    for seed in range(1200):
        content = damaged(files[seed % len(files)].read_bytes(), random.Random(seed))
        response = checked_server.client.post("/v1/analyze", content=content)
        assert response.status_code in (200, 413, 415), (seed, response.text)
        statuses[response.status_code] += 1
    assert min(statuses[200], statuses[415]) > 100


def replies_until_frame(live):
    found = [live.next()]
    return found if found[0].get("seq") is not None else found + replies_until_frame(live)


def test_800_damaged_stream_messages(checked_server):
    images = [encoded(FACE, suffix) for suffix in (".jpg", ".png", ".webp")]
    codes = Counter()
    for first in range(0, 800, 40):
        replies = []
        with stream(checked_server) as live:
            for seed in range(first, first + 40):
                rng = random.Random(seed)
                message = dict(rng.choice(MESSAGES))
                if seed % 3 == 0:
                    live.socket.send(damaged(rng.choice(images), rng))
                elif seed % 3 == 1:
                    live.socket.send(
                        damaged(json.dumps(message).encode(), rng).decode(errors="replace")
                    )
                else:
                    live.say(**message | {rng.choice(list(message)): rng.choice(ODD_VALUES)})
                # We wait for each frame's reply, so that none is dropped unread.
                if seed % 3 == 0:
                    replies += replies_until_frame(live)
                live.socket.send(images[0])
                replies += replies_until_frame(live)
            live.say(type="end")
            replies += map(json.loads, live.socket)
        assert replies[-1]["type"] == "result"
        codes.update(each.get("code", each["type"]) for each in replies)
    assert "internal_error" not in codes
    assert min(codes["bad_message"], codes["frame"]) > 20


def test_schemathesis_finds_no_fault(checked_server, tmp_path):
    checks = "not_a_server_error,status_code_conformance,"
    checks += "content_type_conformance,response_schema_conformance"
    report = output(
        Path(sys.executable).with_name("schemathesis"),
        *("run", str(checked_server.client.base_url.join("/openapi.json")), "--checks", checks),
        *("--seed", "1", "--max-examples", "25", "--no-color"),
        cwd=tmp_path,
        env=os.environ | {"NO_PROXY": "127.0.0.1"},
    )
    assert "passed" in report
