"""Uploads, jobs and streams at twice capacity: `python -m benchmarks.soak FACE_VIDEO`."""

import argparse
import json
import random
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import av
import cv2
import httpx
import psutil
from websockets.sync.client import connect

from tests.servers import STRESSLENS, Server, serving

# Twice as many clients of each kind try for these places.
PLACES = 3
STREAM_FRAMES = 30
FPS = 10


class Load:
    """Each of its rounds returns what became of it."""

    def __init__(self, server: Server, video: Path) -> None:
        self._server = server
        self._video = video.read_bytes()
        with av.open(video) as container:
            frames = zip(range(STREAM_FRAMES), container.decode(video=0), strict=False)
            pictures = [frame.to_ndarray(format="bgr24") for _, frame in frames]
        self._images = [cv2.imencode(".jpg", picture)[1].tobytes() for picture in pictures]
        self._file_result = self._post("/v1/analyze").json()
        self._stream_result = self._streamed()

    def upload(self) -> str:
        response = self._post("/v1/analyze")
        return self._refusal(response) or _judged(response.json(), self._file_result)

    def job(self) -> str:
        """Once in five, it is cancelled at once."""
        if refusal := self._refusal(accepted := self._post("/v1/jobs")):
            return refusal
        client, address, outcome = self._server.client, accepted.headers["location"], "cancelled"
        if random.random() > 0.2:
            while (job := client.get(address).json())["status"] in ("queued", "running"):
                time.sleep(0.25)
            outcome = _judged(job.get("result"), self._file_result)
        return outcome if client.delete(address).is_success else "LOST"

    def stream(self) -> str:
        result = self._streamed()
        return "429" if result == "busy" else _judged(result, self._stream_result)

    def probe(self) -> str:
        time.sleep(1)
        answers = [self._server.client.get(path, timeout=5) for path in ("/healthz", "/readyz")]
        return "right" if all(each.is_success for each in answers) else "WRONG"

    def _post(self, path: str) -> httpx.Response:
        return self._server.client.post(path, content=self._video)

    def _refusal(self, response: httpx.Response) -> str | None:
        return None if response.is_success else str(response.status_code)

    def _streamed(self) -> Any:
        with connect(self._server.stream_url, proxy=None, max_size=None) as socket:
            if (hello := json.loads(socket.recv()))["type"] == "error":
                return hello["code"]
            for index, image in enumerate(self._images):
                socket.send(json.dumps({"type": "time", "t_s": index / FPS}))
                socket.send(image)
                socket.recv()
                time.sleep(1 / FPS)
            socket.send(json.dumps({"type": "end"}))
            return json.loads(socket.recv())["analysis"]


def _judged(found: object, expected: object) -> str:
    return "right" if found == expected else "WRONG"


def _repeat(one_round: Callable[[], str], until_s: float) -> Counter[str]:
    outcomes: Counter[str] = Counter()
    while time.monotonic() < until_s:
        try:
            outcome = one_round()
        except Exception as error:
            outcome = repr(error)
        outcomes[f"{one_round.__name__} {outcome}"] += 1
        time.sleep(outcome == "429")
    return outcomes


def _in_use(server: Server) -> list[float]:
    """Megabytes, threads and open files, over the server and its workers."""
    rows = []
    for each in (server.process, *server.workers()):
        with suppress(psutil.Error):
            rows.append((each.memory_info().rss / 1e6, each.num_threads(), each.num_fds()))
    return [sum(column) for column in zip(*rows, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("face_video", type=Path, help="a few seconds long")
    parser.add_argument("--minutes", type=int, default=20)
    arguments = parser.parse_args()
    limits = {f"STRESSLENS_MAX_{name}": str(PLACES) for name in ("REQUESTS", "JOBS", "STREAMS")}
    with (
        serving(STRESSLENS, None, role=None, log=None, **limits) as server,
        ThreadPoolExecutor(6 * PLACES + 1) as threads,
    ):
        load, until_s = (
            Load(server, arguments.face_video),
            time.monotonic() + 60 * arguments.minutes,
        )
        rounds = [load.probe, *[load.upload, load.job, load.stream] * 2 * PLACES]
        clients = [threads.submit(_repeat, each, until_s) for each in rounds]
        print("| minute | most MB | most threads | most open files |\n|---|---|---|---|")
        for minute in range(1, arguments.minutes + 1):
            samples = []
            while time.monotonic() < until_s - 60 * (arguments.minutes - minute):
                samples.append(_in_use(server))
                time.sleep(1)
            peaks = (f"{max(column):.0f}" for column in zip(*samples, strict=True))
            print(f"| {minute} | {' | '.join(peaks)} |", flush=True)
        outcomes = sum((each.result() for each in clients), Counter[str]())
        print(*(f"{name}: {count}" for name, count in sorted(outcomes.items())), sep="\n")
        print("jobs left:", len(server.client.get("/v1/jobs").json()["jobs"]))


if __name__ == "__main__":
    main()
