"""A POST, the commands and a stream on every input, as multiples of merely decoding it."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import clips, ways
from benchmarks.timing import head, row, seconds
from tests.servers import serving

# An input that takes this long to decode is steady enough in one run.
LONG_S = 20


def report(inputs: Mapping[str, Path], runs: int) -> None:
    with serving() as alone:
        of_file: dict[str, Callable[[Path], None]] = {
            "POST": partial(ways.post, alone),
            "CLI": ways.command_line,
            "import": ways.training_import,
        }
        head("input", "decode, s", "POST, s", *of_file, "stream")
        for name, path in inputs.items():
            stills, rounds = clips.stills(path), list[list[float]]()
            # They take turns, so that a drift in the machine's speed cancels in each ratio.
            while len(rounds) < runs and not (rounds and rounds[0][0] > LONG_S):
                plain_s = seconds(partial(ways.decode, path))
                times_s = [seconds(partial(way, path)) for way in of_file.values()]
                streamed = seconds(partial(ways.stream, alone, stills))
                streamed /= seconds(partial(ways.decode, stills))
                rounds.append([plain_s, times_s[0], *(t / plain_s for t in times_s), streamed])
            row(name, *(f"{median(column):.3g}" for column in zip(*rounds, strict=True)))
