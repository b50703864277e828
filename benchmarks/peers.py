"""Other tools on the same inputs, each as a multiple of a whole POST."""

import subprocess
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import clips, peer, ways
from benchmarks.timing import head, row, seconds
from tests.servers import serving

# The slower peers would take an hour over an input that takes this long to decode.
TOO_LONG_S = 20


def report(inputs: Mapping[str, Path], runs: int, python: Path, predictor: Path) -> None:
    names = [name for name in peer.PEERS if name != "papers" or predictor.exists()]
    head("input", "POST / decode", *(f"{name} / POST" for name in names))
    with serving() as server:
        for title, path in inputs.items():
            if (plain_s := seconds(partial(ways.decode, path))) < TOO_LONG_S:
                ours_s = median(seconds(partial(ways.post, server, path)) for _ in range(runs))
                commands = ([python, peer.__file__, n, path, clips.FPS, predictor] for n in names)
                row(title, f"{ours_s / plain_s:.3g}", *(_cell(c, ours_s) for c in commands))


def _cell(command: list[object], ours_s: float) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode == peer.NOT_INSTALLED:
        return "not installed"
    if done.returncode:
        raise RuntimeError(done.stderr)
    theirs_s, with_face = map(float, done.stdout.split()[-2:])
    return f"{theirs_s / ours_s:.3g} (a face in {with_face:.0%})"
