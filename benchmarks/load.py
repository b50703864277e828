"""Many clients at once: streams, uploads, and both. The clients share the server's machine."""

import asyncio
import json
import random
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import httpx
import numpy as np
from websockets.asyncio.client import connect

from benchmarks import clips, ways
from benchmarks.timing import head, row, seconds
from tests.servers import Server, serving

FRAME_SIZE = (854, 480)


class Case(NamedTuple):
    streams: int
    uploaders: int  # each sends a 20 s clip, again and again
    length_s: int = 20


# A stream costs most once its window is full, after two minutes.
CASES = (Case(1, 0), Case(24, 0), Case(40, 0), Case(1, 1), Case(24, 1), Case(24, 2, 150))


@dataclass
class Load:
    latencies_s: list[float] = field(default_factory=list)
    probes_s: list[float] = field(default_factory=list)
    uploads_s: list[float] = field(default_factory=list)
    sent: int = 0
    refused: int = 0


def report(face: Path, runs: int) -> None:
    video = clips.clip(face, 20)
    images = list(clips.images(clips.stills(video, FRAME_SIZE)))
    with serving() as server:
        head(*Case._fields, "p95, ms", "dropped", "refused", "an upload, s", "/healthz, ms")
        for case in CASES:
            # Forwards and then backwards, so that it loops with no cut.
            load = asyncio.run(_measure(server, images + images[::-1], video, case))
            p95_ms = round(1000 * np.percentile(load.latencies_s, 95))
            dropped = f"{1 - len(load.latencies_s) / load.sent:.1%}"
            upload_s = f"{median(load.uploads_s):.1f}" if load.uploads_s else ""
            row(*case, p95_ms, dropped, load.refused, upload_s, round(1000 * max(load.probes_s)))
        head("two uploads of", "at once / one after the other")
        for length_s in (3, 20, 120):
            upload = partial(ways.post, server, clips.clip(face, length_s))
            ratios = [_twice(upload, at_once=2) / _twice(upload, at_once=1) for _ in range(runs)]
            row(f"{length_s} s, 720p", f"{median(ratios):.2f}")


def _twice(upload: Callable[[], None], at_once: int) -> float:
    with ThreadPoolExecutor(at_once) as threads:
        return seconds(lambda: list(threads.map(lambda _: upload(), range(2))))


async def _measure(server: Server, images: list[bytes], video: Path, case: Case) -> Load:
    load, frames = Load(), case.length_s * clips.FPS
    streams = (_stream(server.stream_url, images, frames, n, load) for n in range(case.streams))
    running = asyncio.gather(*streams)

    async def upload() -> None:
        while not running.done():
            load.uploads_s.append(
                await asyncio.to_thread(seconds, partial(ways.post, server, video))
            )

    async def probe() -> None:
        async with httpx.AsyncClient(base_url=server.client.base_url, trust_env=False) as client:
            while not running.done():
                start_s = time.perf_counter()
                (await client.get("/healthz")).raise_for_status()
                load.probes_s.append(time.perf_counter() - start_s)
                await asyncio.sleep(0.25)

    await asyncio.gather(running, probe(), *(upload() for _ in range(case.uploaders)))
    return load


async def _stream(url: str, images: list[bytes], frames: int, seed: int, load: Load) -> None:
    """Sends on its own clock, without waiting for replies."""
    rng = random.Random(seed)
    await asyncio.sleep(rng.uniform(0, 2))
    async with connect(url, max_size=None, proxy=None) as socket:
        if json.loads(await socket.recv())["type"] != "ready":
            load.refused += 1
            return
        sent_s: list[float] = []

        async def send() -> None:
            start_s, first = time.perf_counter(), rng.randrange(len(images))
            for index in range(frames):
                await asyncio.sleep(start_s + index / clips.FPS - time.perf_counter())
                sent_s.append(time.perf_counter())
                await socket.send(images[(first + index) % len(images)])
            await socket.send('{"type": "end"}')

        sending = asyncio.create_task(send())
        async for text in socket:
            if (message := json.loads(text))["type"] == "frame":
                load.latencies_s.append(time.perf_counter() - sent_s[message["seq"]])
        await sending
        load.sent += frames
