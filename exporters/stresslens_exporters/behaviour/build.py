"""`stresslens-train behaviour`: fitting, exporting and measuring the behaviour model."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import JsonValue
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold

from stresslens_exporters.behaviour import LIFESNAPS, SLEEP_TABLE
from stresslens_exporters.behaviour.days import Days, read_lifesnaps, read_table
from stresslens_exporters.behaviour.network import BITS, INPUT, SUBSETS, write_graph
from stresslens_exporters.behaviour.training import fit
from stresslens_exporters.own.entries import DataError
from stresslens_models.arrays import Floats
from stresslens_models.behaviour import FIELDS, BehaviourModel
from stresslens_models.folder import ModelFolder
from stresslens_models.manifest import ModelCard

FOLDS = 5
# A subset of fields is scored only if, on held-out days, its error is at most this share of the
# error of always answering the average.
MAX_ERROR_SHARE = 0.75


def build(data: Path, out: Path, version: str) -> ModelFolder:
    table, real = read_table(data / SLEEP_TABLE), read_lifesnaps(data / LIFESNAPS)
    # Errors are in points of the table's own scale, which runs from 1 to 10.
    errors = 9 * np.abs(_cross_validated_scores(table) - table.targets).mean(axis=1)
    averages = [table.targets[held] - table.targets[kept].mean() for kept, held in _folds(table)]
    baseline = 9 * np.abs(np.concatenate(averages)).mean()
    enough = errors <= MAX_ERROR_SHARE * baseline
    if not enough[-1]:
        raise DataError("This behaviour model does little better than the table's average.")
    network = fit(table.values, table.targets)
    card = ModelCard(
        name="behaviour",
        version=version,
        description="A 32-16 network that places a day's sleep, activity and heart rate on a "
        "synthetic table's stress scale. It has learned from no real person: see its result on "
        "LifeSnaps, where an AUC of 0.5 is chance.",
        training_data=f"The {len(table.targets)} distinct inputs of the synthetic Sleep Health "
        "and Lifestyle table. Checked on LifeSnaps (Yfantidou et al. 2022), with a tense or "
        "anxious mood as a proxy for stress and sleep efficiency as a proxy for sleep quality.",
        licence="Sleep Health and Lifestyle: CC0. LifeSnaps: CC BY 4.0.",
        input=INPUT,
        reach="none",
    )
    write_graph(network, enough, torch.from_numpy(real.values), folder := out / card.name)
    model = BehaviourModel(ModelFolder.write_manifest(folder, card))
    scores = np.array([model(day) for day in real.values.tolist()], np.float32)
    results: dict[str, JsonValue] = {
        "table_held_out_by_distinct_input": {
            "mean_error_points": _rounded(errors[-1]),
            "baseline_mean_error_points_average": _rounded(baseline),
            "worst_scored_part_record_mean_error_points": _rounded(errors[enough].max()),
            "one_field_mean_error_points": dict(
                zip(FIELDS, map(_rounded, errors[BITS]), strict=True)
            ),
        },
        "lifesnaps_tense_or_anxious": _on_real_people(real, scores),
    }
    return ModelFolder.write_manifest(folder, card.model_copy(update={"results": results}))


def _folds(days: Days) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    yield from GroupKFold(FOLDS, shuffle=True, random_state=0).split(days.values, None, days.groups)


def _cross_validated_scores(days: Days) -> Floats:
    """Return scores (subsets of fields, n), each from a network that never saw the day's group."""
    scores = np.empty((len(SUBSETS), len(days.targets)), np.float32)
    for kept, held in _folds(days):
        network = fit(days.values[kept], days.targets[kept])
        for row, subset in zip(scores, SUBSETS, strict=True):
            row[held] = network(torch.from_numpy(np.where(subset, days.values[held], np.nan)))
    return scores


def _on_real_people(real: Days, scores: Floats) -> JsonValue:
    def auc(days: NDArray[np.intp], given: Floats = scores) -> float:
        return float(roc_auc_score(real.targets[days], given[days]))

    people = [np.flatnonzero(real.groups == person) for person in np.unique(real.groups)]
    # One person's days are alike, so the interval resamples people.
    draws = np.random.default_rng(0).integers(len(people), size=(300, len(people)))
    resampled = [auc(np.concatenate([people[index] for index in draw])) for draw in draws]
    low, high = np.percentile(resampled, (2.5, 97.5))
    own = [auc(days) for days in people if np.ptp(real.targets[days])]
    refitted = _cross_validated_scores(real)[-1]
    return {
        "days": len(scores),
        "tense_days": int(real.targets.sum()),
        "people": len(people),
        "auc": _rounded(auc(np.arange(len(scores)))),
        "auc_95_interval": [_rounded(low), _rounded(high)],
        "finding": "better than chance" if low > 0.5 else "no better than chance",
        "mean_auc_within_a_person": _rounded(np.mean(own)),
        "auc_if_trained_on_lifesnaps_split_by_person": _rounded(
            np.mean([auc(held, refitted) for _, held in _folds(real)])
        ),
    }


def _rounded(value: float | np.floating) -> float:
    return round(float(value), 4)
