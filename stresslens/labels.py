"""From scores to labels. The strongest sign of stress sets the label, and none lowers another."""

from typing import get_args

from stresslens.schema import DIGITS, Label, Sign, SignName, Signs, Stress
from stresslens_models.manifest import Reach

MODERATE_FROM = 0.4
HIGH_FROM = 0.7
HIGHEST_SCORE: dict[Reach, float] = {"moderate": HIGH_FROM - 10**-DIGITS, "high": 1.0}


def capped_sign(score: float | None, reach: Reach) -> Sign | None:
    """Make a sign of stress from a model's score, capped at the highest label it may give."""
    if score is None or reach == "none":
        return None
    capped = round(min(score, HIGHEST_SCORE[reach]), DIGITS)
    return Sign(capped, stress_with_label(capped).label)


def strongest(signs: Signs) -> tuple[SignName, Sign] | None:
    """Return the sign with the highest score, or of equal ones the first in `Signs`."""
    present = [(name, sign) for name in get_args(SignName) if (sign := getattr(signs, name))]
    return max(present, key=lambda named: named[1].score, default=None)


def stress_with_label(score: float) -> Stress:
    score = round(score, DIGITS)
    label: Label = "low" if score < MODERATE_FROM else "moderate" if score < HIGH_FROM else "high"
    return Stress(label, score, None)
