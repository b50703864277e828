"""How soon the commands answer, and how much `./run` installs."""

import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.timing import head, row, seconds
from tests.servers import serving

ROOT = Path(__file__).parents[1]
SERVED = ("LICENSE", "NOTICE", "README.md", "pyproject.toml", "run", "scripts")
PACKAGES = ("stresslens", "service", "workers", "models_onnx", "exporters")


def report(runs: int) -> None:
    """In a fresh copy, which has none of the development tools."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder)
        for name in (*SERVED, *PACKAGES):
            (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, copy / name)
        call = partial(subprocess.run, check=True, capture_output=True)
        call([copy / "run", "doctor"])
        command = copy / ".venv/bin/stresslens"
        _ready_s(command)
        head("start-up and size", "")
        for name, arguments in (
            ("`python -c pass`", [sys.executable, "-c", "pass"]),
            ("`stresslens --help`", [command, "--help"]),
        ):
            row(name, f"{median(seconds(partial(call, arguments)) for _ in range(runs)):.2f} s")
        row(
            "`stresslens serve` is ready", f"{median(_ready_s(command) for _ in range(runs)):.2f} s"
        )
        row("the installation, with the models", f"{_size_mb(copy):.0f} MB")


def _size_mb(folder: Path) -> float:
    return sum(each.lstat().st_size for each in folder.rglob("*") if each.is_file()) / 1e6


def _ready_s(command: Path) -> float:
    start_s = time.perf_counter()
    with serving(command):
        return time.perf_counter() - start_s
