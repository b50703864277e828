"""The benchmarks still run. Their figures are not judged here."""

import os
import subprocess
import sys

from tests.deploy.programs import program
from tests.media import ROOT


def test_every_interface_is_timed_and_a_missing_peer_is_named(clip, tmp_path):
    program("ffmpeg")
    program("redis-server")
    options = "--parts", "files", "jobs", "peers", "--only", "3 s,", "--runs", "1"
    command = [sys.executable, "-m", "benchmarks", clip, clip, *options]
    tables = subprocess.run(
        command,
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        check=True,
        stdout=subprocess.PIPE,
        text=True,
    ).stdout
    files, jobs, theirs = (
        row.strip("| ").split(" | ") for row in tables.splitlines() if "3 s" in row
    )
    assert [float(cell) > 0 for cell in files[1:] + jobs[1:]] == [True] * 12
    assert "not installed" in theirs
