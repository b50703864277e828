"""Jobs, a cluster and the Python library, as multiples of a POST to a server alone."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from statistics import median

import stresslens
from benchmarks import ways
from benchmarks.timing import head, row, seconds
from tests.servers import cluster, serving

# The differences are a few milliseconds, so they need more rounds than other figures do.
ROUNDS_PER_RUN = 15
# An input gets no further round once its POSTs have taken this long.
MAX_POSTS_S = 15


def report(inputs: Mapping[str, Path], runs: int) -> None:
    with serving() as alone, cluster() as (shared, *_):
        client = stresslens.Client(str(alone.client.base_url))
        others: dict[str, Callable[[Path], object]] = {
            "job": partial(ways.job, alone),
            "cluster job": partial(ways.job, shared),
            "cluster POST": partial(ways.post, shared),
            "Python": partial(stresslens.Analyzer().analyze, progress=False),
            "Client": client.analyze,
        }
        head("input", "POST, s", *others)
        for name, path in inputs.items():
            rounds = list[list[float]]()
            while len(rounds) < runs * ROUNDS_PER_RUN and sum(r[0] for r in rounds) < MAX_POSTS_S:
                post_s = seconds(partial(ways.post, alone, path))
                ratios = (seconds(partial(way, path)) / post_s for way in others.values())
                rounds.append([post_s, *ratios])
            row(name, *(f"{median(column):.3g}" for column in zip(*rounds, strict=True)))
