"""The WebSocket, through a real server."""

import asyncio
import json
import socket as sockets
import struct
from contextlib import contextmanager

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from stresslens_service.api import tickets
from stresslens_service.api.problems import Problem
from tests.media import CARPHONE, astronaut, decode, encoded, man, scenery, shown, write_video
from tests.servers import serving
from tests.service.calls import eventually, post

FACE, EMPTY = encoded(astronaut()), encoded(scenery())
KEY = {"Authorization": "Bearer secret"}


class Stream:
    def __init__(self, socket):
        self.socket = socket
        self.windows = []
        self.hello = self.next()

    def next(self):
        while (message := json.loads(self.socket.recv(60)))["type"] == "window":
            self.windows.append(message)
        return message

    def say(self, **message):
        self.socket.send(json.dumps(message))

    def frame(self, image, t_s=None):
        if t_s is not None:
            self.say(type="time", t_s=t_s)
        self.socket.send(image)
        return self.next()

    def end(self):
        self.say(type="end")
        return self.next()["analysis"]


@contextmanager
def stream(server, query="", **options):
    with connect(server.stream_url + query, proxy=None, max_size=None, **options) as socket:
        yield Stream(socket)


def refusal(server, query="", **options):
    with pytest.raises(InvalidStatus) as refused, stream(server, query, **options):
        pass
    response = refused.value.response
    return response.status_code, json.loads(response.body)["code"]


@pytest.fixture(scope="module")
def tight():
    with serving(
        STRESSLENS_WORKERS="1",
        STRESSLENS_MAX_STREAMS="1",
        STRESSLENS_STREAM_IDLE_S="2",
        STRESSLENS_API_KEYS="secret",
        STRESSLENS_ALLOWED_ORIGINS="https://app.example",
    ) as running:
        yield running


def has_room(server):
    with stream(server, additional_headers=KEY) as live:
        return live.hello["type"] == "ready" and live.end()


def test_each_frame_gets_a_reply_and_the_end_an_analysis(server):
    with stream(server) as live:
        assert live.hello["limits"]["max_frame_bytes"] > 0
        replies = [live.frame(encoded(astronaut(), suffix)) for suffix in (".jpg", ".png", ".webp")]
        assert [(r["type"], r["seq"], r["dropped"], r["label"]) for r in replies] == [
            ("frame", seq, 0, "low") for seq in range(3)
        ]
        assert 0 == replies[0]["t_s"] < replies[1]["t_s"] < replies[2]["t_s"]
        analysis = live.end()
        with pytest.raises(ConnectionClosed) as closed:
            live.next()
    assert closed.value.rcvd.code == 1000
    assert (analysis["stress"]["label"], analysis["video"]["frames_analysed"]) == ("low", 3)


@pytest.mark.parametrize(("suffix", "tolerance"), [(".png", 1e-6), (".jpg", 0.02)])
def test_the_same_frames_score_the_same_by_stream_and_by_upload(
    server, tmp_path, suffix, tolerance
):
    images = [shown(frame)[:, :192] for frame in decode(CARPHONE)[1]]
    video = write_video(tmp_path / "a.mov", images, codec="png", pix_fmt="rgb24")
    uploaded = post(server, video).json()
    with stream(server) as live:
        for index, image in enumerate(images):
            live.frame(encoded(image, suffix), index / 10)
        streamed = live.end()
    times, scores = (
        [[m[key] for m in a["timeline"]] for a in (uploaded, streamed)] for key in ("t_s", "stress")
    )
    assert times[0] == times[1]
    assert np.abs(np.subtract(*scores)).mean() < 2 * tolerance
    assert streamed["stress"]["score"] == pytest.approx(uploaded["stress"]["score"], abs=tolerance)
    emotions = [a["methods"]["emotion_weighting"]["emotions"] for a in (uploaded, streamed)]
    assert emotions[0] == pytest.approx(emotions[1], abs=2 * tolerance)


def test_the_number_is_null_when_the_face_leaves_and_says_why(server):
    images = [FACE, EMPTY, encoded(astronaut() // 14), encoded(man()), FACE]
    with stream(server, "?face=0") as live:
        replies = [live.frame(image, t_s) for t_s, image in enumerate(images)]
    assert [reply["reason"] for reply in replies] == [
        None,
        "no_face",
        "too_dark",
        "other_face",
        None,
    ]
    assert all((r["stress"] is None) == (r["face"] is None) == bool(r["reason"]) for r in replies)


@pytest.mark.parametrize("start_s", [0, 1_800_000_000])
def test_the_last_two_minutes_are_scored_every_five_seconds(server, start_s):
    with stream(server) as live:
        for t_s in range(131):
            live.frame(FACE if t_s < 8 else EMPTY, start_s + t_s)
        analysis = live.end()
    spans = [(w["start_s"] - start_s, w["end_s"] - start_s) for w in live.windows]
    assert spans == [(max(end_s - 120, 0), end_s) for end_s in range(5, 131, 5)]
    assert [w["stress"]["label"] for w in live.windows[-3:]] == ["low", "low", "unknown"]
    assert {
        **analysis["windows"][0],
        "type": "window",
        "person": 0,
        "signals": analysis["signals"],
    } == live.windows[23]
    assert analysis["video"]["duration_s"] == 131


def test_behind_it_drops_old_frames_counts_them_and_keeps_the_newest(server):
    with stream(server) as live:
        for _ in range(300):
            live.socket.send(FACE)
        live.say(type="end")
        *replies, result = map(json.loads, live.socket)
    frames = [reply for reply in replies if reply["type"] == "frame"]
    assert frames[-1]["seq"] == 299
    assert 0 < frames[-1]["dropped"] == result["dropped"] == 300 - len(frames)
    assert result["analysis"]["video"]["frames_analysed"] == len(frames)


@pytest.mark.parametrize(
    ("image", "code"),
    [
        (b"", "bad_frame"),
        (b"not an image", "bad_frame"),
        *(
            (encoded(astronaut(), suffix)[:3000], "bad_frame")
            for suffix in (".jpg", ".png", ".webp")
        ),
        *(
            (encoded(np.zeros((3000, 3000, 3), np.uint8), s), "too_many_pixels")
            for s in (".jpg", ".png", ".webp")
        ),
        (FACE + bytes(4_000_000), "too_large"),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_a_bad_frame_gets_an_error_and_the_stream_goes_on(server, image, code):
    with stream(server) as live:
        error, reply = live.frame(image), live.frame(FACE)
    assert (error["type"], error["code"], error["seq"]) == ("error", code, 0)
    assert (reply["seq"], reply["label"], reply["dropped"]) == (1, "low", 0)


@pytest.mark.parametrize(
    "text",
    [
        *("", "[]", '{"type": "pause"}', '{"type": "time"}', '{"type": "time", "t_s": NaN}'),
        *('{"type": "time", "t_s": 4}', '{"type": "time", "t_s": 1800000000000}'),
        *('{"type": "context", "behaviour": {"steps": -1}}', "[" * 5000),
    ],
    ids=lambda text: text[:40],
)
def test_a_bad_message_gets_an_error_and_the_stream_goes_on(server, text):
    with stream(server) as live:
        live.frame(FACE, 5)
        assert live.frame(text)["code"] == "bad_message"
        assert live.frame(FACE, 6)["t_s"] == 6


def test_a_stream_with_no_frames_is_unknown(server):
    with stream(server) as live:
        analysis = live.end()
    assert analysis["stress"] == {
        "label": "unknown",
        "score": None,
        "reason": "no_face",
        "confidence": None,
        "sign": None,
    }


def test_an_idle_stream_is_ended_with_its_result(tight):
    eventually(lambda: has_room(tight))
    with stream(tight, additional_headers=KEY) as live:
        live.frame(FACE)
        assert live.next()["code"] == "idle"
        assert live.next()["analysis"]["video"]["frames_analysed"] == 1


@pytest.mark.parametrize("leaving", ["close", "reset", "huge"])
def test_streams_are_capped_and_any_disconnect_frees_the_place(tight, leaving):
    eventually(lambda: has_room(tight))
    with stream(tight, additional_headers=KEY) as first:
        with stream(tight, additional_headers=KEY) as second:
            assert second.hello["code"] == "busy"
        first.socket.send(FACE)
        if leaving == "reset":
            first.socket.socket.setsockopt(
                sockets.SOL_SOCKET, sockets.SO_LINGER, struct.pack("ii", 1, 0)
            )
            first.socket.socket.shutdown(sockets.SHUT_RDWR)
        elif leaving == "huge":
            with pytest.raises(ConnectionClosed):
                first.frame(bytes(9_000_000))
                first.next()
    eventually(lambda: has_room(tight))


def test_a_key_or_a_ticket_is_needed_and_a_ticket_works_once(tight):
    assert refusal(tight) == refusal(tight, "?ticket=secret") == (401, "unauthorized")
    assert tight.client.post("/v1/stream/tickets").status_code == 401
    query = "?ticket=" + tight.client.post("/v1/stream/tickets", headers=KEY).json()["ticket"]
    eventually(lambda: has_room(tight))
    with stream(tight, query, origin="https://app.example") as live:
        assert live.frame(FACE)["label"] == "low"
    assert refusal(tight, query) == (401, "unauthorized")


def test_a_ticket_expires(monkeypatch):
    desk = tickets.Tickets()
    monkeypatch.setattr(tickets, "LIFE_S", -1)
    ticket = asyncio.run(desk.issue())
    with pytest.raises(Problem, match="expired"):
        asyncio.run(desk.redeem(ticket.ticket))


def test_another_site_cannot_open_a_stream(server):
    assert refusal(server, origin="https://other.example") == (403, "origin_not_allowed")
