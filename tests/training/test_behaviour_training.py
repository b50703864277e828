"""Training on a planted signal: only heart rate tells stress, in the table and in real days."""

import csv

import numpy as np
import pytest
import torch

from stresslens_exporters.behaviour import DATA_FILES, LIFESNAPS, SLEEP_TABLE
from stresslens_exporters.behaviour.build import build
from stresslens_exporters.behaviour.days import read_table
from stresslens_exporters.behaviour.training import fit
from stresslens_models.behaviour import BehaviourModel


def write_csv(file, columns):
    with file.open("w", newline="") as lines:
        csv.writer(lines).writerows([columns, *zip(*columns.values(), strict=True)])


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    for name in DATA_FILES:
        (folder / name).parent.mkdir()
    hours, quality, minutes, heart_rate, steps = rng.uniform(
        (5, 4, 20, 60, 3000), (9, 9, 90, 90, 9000), (60, 5)
    ).T
    table = {
        "Sleep Duration": hours,
        "Quality of Sleep": quality,
        "Physical Activity Level": minutes,
        "Heart Rate": heart_rate,
        "Daily Steps": steps,
        "Stress Level": (heart_rate - 50) / 5,
    }
    write_csv(folder / SLEEP_TABLE, {name: np.tile(column, 3) for name, column in table.items()})
    days = {
        "id": np.arange(60) % 5,
        "minutesAsleep": ["", *hours[1:] * 60],
        "sleep_efficiency": quality * 10,
        "moderately_active_minutes": minutes / 2,
        "very_active_minutes": minutes / 2,
        "resting_hr": heart_rate,
        "steps": steps,
        "TENSE/ANXIOUS": (heart_rate > 75) * 1,
    }
    write_csv(folder / LIFESNAPS, days)
    return folder


# PyTorch's exporter warns of deprecations inside itself.
@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
def test_the_model_finds_the_signal_and_needs_the_field_that_carries_it(data, tmp_path):
    folder = build(data, tmp_path, "trial")
    model, real = BehaviourModel(folder), folder.manifest.results["lifesnaps_tense_or_anxious"]
    assert (real["days"], real["people"], real["finding"]) == (59, 5, "better than chance")
    assert model([None, None, None, 88, None]) > model([None, None, None, 62, None]) + 0.3
    assert model([7, 7, 50, None, 6000]) is None


def test_repeated_rows_count_once(data):
    assert len(read_table(data / SLEEP_TABLE).targets) == 60


def test_data_that_defies_physiology_cannot_turn_the_network_round(data):
    table = read_table(data / SLEEP_TABLE)
    fitted = fit(table.values, 1 - table.targets)
    scores = fitted(torch.tensor([[7.0, 7, 50, rate, 6000] for rate in range(20, 251, 10)]))
    assert (scores.diff() >= 0).all()
