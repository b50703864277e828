"""What one job costs each role of a cluster."""

from pathlib import Path

from benchmarks import clips, ways
from benchmarks.timing import head, row
from tests.servers import cluster


def report(face: Path, runs: int) -> None:
    video = clips.clip(face, 120)
    with cluster() as roles:
        before_s = [role.cpu_s for role in roles]
        for _ in range(runs):
            ways.job(roles[0], video)
        costs_s = [(role.cpu_s - was_s) / runs for role, was_s in zip(roles, before_s, strict=True)]
    head("core-seconds for", "API", "ingest", "score")
    row("120 s, 720p", *(f"{each:.2f}" for each in costs_s))
