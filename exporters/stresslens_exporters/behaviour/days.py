"""The paper's table and LifeSnaps, each read as days with a target."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stresslens_models.arrays import Floats

_TABLE_COLUMNS = (
    "Sleep Duration",
    "Quality of Sleep",
    "Physical Activity Level",
    "Heart Rate",
    "Daily Steps",
    "Stress Level",
)
_LIFESNAPS_COLUMNS = (
    "minutesAsleep",
    "sleep_efficiency",
    "moderately_active_minutes",
    "very_active_minutes",
    "resting_hr",
    "steps",
    "TENSE/ANXIOUS",
)


@dataclass(frozen=True)
class Days:
    values: Floats  # (n, 5), in the order of `FIELDS`.
    targets: Floats  # (n,), in 0..1.
    groups: NDArray[np.intp]  # (n,). The days of one group are never put in different splits.


def read_table(file: Path) -> Days:
    """Return one day for each distinct input, with its mean stress scaled from 1..10 to 0..1."""
    rows = _columns(file, _TABLE_COLUMNS)[0]
    values, repeats = np.unique(rows[:, :-1], axis=0, return_inverse=True)
    stress = np.bincount(repeats, rows[:, -1]) / np.bincount(repeats)
    return Days(values, ((stress - 1) / 9).astype(np.float32), np.arange(len(values)))


def read_lifesnaps(file: Path) -> Days:
    """Return days with all five values and a mood, by person. A tense or anxious day is 1."""
    rows, people = _columns(file, _LIFESNAPS_COLUMNS)
    complete = np.isfinite(rows).all(axis=1)
    asleep, efficiency, moderate, vigorous, heart_rate, steps, tense = rows[complete].T
    # Nobody rated their sleep, so Fitbit's efficiency, in per cent, is a proxy for its quality.
    values = np.stack([asleep / 60, efficiency / 10, moderate + vigorous, heart_rate, steps], 1)
    return Days(values, tense, np.unique(people[complete], return_inverse=True)[1])


def _columns(file: Path, names: tuple[str, ...]) -> tuple[Floats, NDArray[np.str_]]:
    """Return the named columns, with NaN for a blank, and each row's `id` if it has one."""
    with file.open(encoding="utf-8-sig", newline="") as lines:
        rows = list(csv.DictReader(lines))
    numbers = [[float(row[name] or "nan") for name in names] for row in rows]
    return np.array(numbers, np.float32), np.array([row.get("id", "") for row in rows])
