"""Fitting the weights that combine the three methods' scores into a window's score."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
from pydantic import JsonValue
from sklearn.linear_model import LogisticRegression

from stresslens.scoring.verdict import METHODS, WEIGHTING, WEIGHTING_ALONE, Verdict
from stresslens_exporters.video.evaluate import MethodOutputs
from stresslens_models.manifest import Calibration

# A further method must cut the squared error on validation by this share to get a weight.
MIN_GAIN = 0.02


def fit_combination(
    verdict: Verdict, validation: MethodOutputs, allowed: Sequence[str], c: float = 100
) -> Verdict:
    """Fit the fewest of the `allowed` methods that do nearly as well as any choice of them.

    `c` is the inverse of the penalty on their weights.
    """
    fits = [fit for fit in _fits(verdict, validation, allowed, c).values() if fit]
    least = min((squared_error(fit, validation) for fit in fits), default=0)
    return next(
        (fit for fit in fits if squared_error(fit, validation) * (1 - MIN_GAIN) <= least), verdict
    )


def compare_combinations(
    verdict: Verdict, validation: MethodOutputs, test: MethodOutputs, c: float = 100
) -> JsonValue:
    """Return the root mean squared error in the share of distress, for each choice of methods."""
    choices = {
        "headline": verdict,
        f"{WEIGHTING}_not_refitted": replace(verdict, combination=WEIGHTING_ALONE),
        **_fits(verdict, validation, METHODS, c),
    }
    results: dict[str, JsonValue] = {}
    for split, outputs in (("validation", validation), ("test", test)):
        errors = {name: squared_error(fit, outputs) for name, fit in choices.items() if fit}
        errors["baseline_mean_share"] = np.square(outputs.share - validation.share.mean()).mean()
        results[split] = {name: round(float(error) ** 0.5, 4) for name, error in errors.items()}
    return results


def _fits(
    verdict: Verdict, outputs: MethodOutputs, allowed: Sequence[str], c: float
) -> dict[str, Verdict | None]:
    """Fit each choice of methods, smallest first. A fit with a negative weight gives None.

    The combined score must rise with every method that it includes.
    """
    fits: dict[str, Verdict | None] = {}
    for names in (each for size in (1, 2, 3) for each in combinations(allowed, size)):
        scores = outputs.scores[:, [METHODS.index(name) for name in names]]
        # A recording counts as distressed for its share, and as calm for the rest.
        line = LogisticRegression(C=c).fit(
            np.vstack([scores, scores]),
            np.repeat([1, 0], len(scores)),
            np.concatenate([outputs.share, 1 - outputs.share]).clip(0),
        )
        weights = dict(zip(names, line.coef_[0].astype(float).round(4).tolist(), strict=True))
        curve = Calibration(bias=round(line.intercept_.item(), 4), weights=weights)
        rises = min(weights.values()) > 0
        fits["+".join(names)] = replace(verdict, combination=curve) if rises else None
    return fits


def squared_error(verdict: Verdict, outputs: MethodOutputs) -> float:
    return float(np.square(verdict.of_windows(outputs.scores) - outputs.share).mean())
