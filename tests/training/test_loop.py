"""The training loop: which weights it keeps, and the format of the checkpoints that users hold."""

import math
from dataclasses import dataclass

import pytest
import torch
from torch import nn

from stresslens_exporters.loop import Checkpoint, Validation, adamw, train
from stresslens_exporters.own.entries import DataError


@dataclass(frozen=True)
class Recipe:
    epochs: int = 3


def trained(figures, keep="lowest", key="loss", checkpoint=None):
    """Return the final weight, and the weight after each epoch that ran."""
    torch.manual_seed(0)
    network, after_epochs, remaining = nn.Linear(1, 1), [], iter(figures)

    def losses(epoch):
        yield (epoch + 0.5) / 3, network(torch.ones(1)).sum()

    def measure():
        after_epochs.append(network.weight.item())
        return next(remaining)

    options = {"validation": Validation(key, measure, keep), "checkpoint": checkpoint}
    train(network, adamw(network, 0.1, 0), losses, 3, **options)
    return network.weight.item(), after_epochs


@pytest.mark.parametrize(("keep", "epoch"), [("lowest", 0), ("highest", 1), ("last", 2)])
def test_validation_chooses_the_epoch(keep, epoch):
    weight, after_epochs = trained([1, 3, 2], keep)
    assert after_epochs.index(weight) == epoch


def test_a_run_that_never_validates_is_a_plain_error():
    with pytest.raises(DataError, match="diverged"):
        trained([math.nan] * 3)


@pytest.mark.parametrize(
    ("unit", "key", "keep", "notes"),
    [
        ("epoch", "loss", "lowest", {"loss": 0.1, "best_epoch": 1}),
        ("epoch", "best_accuracy", "highest", {"best_accuracy": 0.9}),
        ("step", "unused", "last", {}),
    ],
    ids=["own data", "emotion", "video"],
)
def test_a_checkpoint_of_the_first_release_resumes(tmp_path, unit, key, keep, notes):
    def weights(value):
        return {"weight": torch.full((1, 1), value), "bias": torch.zeros(1)}

    stored = {
        "recipe": {"epochs": 3},
        unit: 2,
        "network": weights(5.0),
        # The stored rate is the last step's, which must not be taken for the peak.
        "optimiser": adamw(nn.Linear(1, 1), 1e-9, 0).state_dict(),
        **(notes and notes | {"best": weights(7.0)}),
    }
    torch.save(stored, path := tmp_path / "checkpoint.pt")
    weight, (last,) = trained([0.5], keep, key, Checkpoint(path, Recipe(), unit))
    assert last == pytest.approx(5 - 0.1 * (1 + math.cos(math.pi * 2.5 / 3)) / 2)
    assert weight == (7 if notes else last)
    saved = torch.load(path)
    assert (saved.keys(), saved[unit]) == (stored.keys(), 3)
