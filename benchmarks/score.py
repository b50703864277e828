"""`POST /v1/score` beside a request that does nothing."""

from functools import partial
from itertools import cycle, islice

import numpy as np

from benchmarks.timing import head, row, seconds
from stresslens.options import MAX_TEXT_CHARACTERS
from tests.servers import Server, serving

SAMPLE = (
    "The deadline moved again, and I haven't slept properly since Tuesday. My landlord wants an "
    "answer by Friday, but I don't know where we'd go. Yesterday's walk helped a little."
)
DAY = {
    "sleep_hours": 6,
    "sleep_quality": 5,
    "activity_minutes": 30,
    "heart_rate": 75,
    "steps": 5000,
}


def post(server: Server, text: str) -> None:
    server.client.post("/v1/score", json={"text": text, "behaviour": DAY}).raise_for_status()


def report() -> None:
    head("words", "median, ms", "p95, ms", "median / `/healthz`")
    with serving() as server:
        for words, runs in ((10, 300), (100, 300), (1000, 40), (8000, 5)):
            text = " ".join(islice(cycle(SAMPLE.split()), words))[:MAX_TEXT_CHARACTERS]
            score, idle = partial(post, server, text), partial(server.client.get, "/healthz")
            ms, idle_ms = 1000 * np.array([(seconds(score), seconds(idle)) for _ in range(runs)]).T
            median, p95 = np.percentile(ms, [50, 95])
            row(words, f"{median:.1f}", f"{p95:.1f}", f"{median / np.median(idle_ms):.1f}")
