"""The rule for the label: the strongest sign of stress stands, and no sign lowers another."""

from typing import get_args

from models_onnx.manifest import Reach
from workers.analysis import Sign, SignName, Signs
from workers.scoring.verdict import HIGH_FROM, labelled
from workers.scoring.weighting import DIGITS

HIGHEST_SCORE: dict[Reach, float] = {"moderate": HIGH_FROM - 10**-DIGITS, "high": 1.0}


def as_sign(score: float | None, reach: Reach) -> Sign | None:
    """A model's score, capped at the highest label that the model can reach."""
    if score is None or reach == "none":
        return None
    capped = round(min(score, HIGHEST_SCORE[reach]), DIGITS)
    return Sign(capped, labelled(capped).label)


def strongest(signs: Signs) -> tuple[SignName, Sign] | None:
    """The sign with the highest score. Of equal ones, the first in `Signs` is named."""
    present = [(name, sign) for name in get_args(SignName) if (sign := getattr(signs, name))]
    return max(present, key=lambda named: named[1].score, default=None)
