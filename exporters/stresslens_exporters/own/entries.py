"""The labelled examples of a data set, and the stress level that each label stands for."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from stresslens.options import Behaviour

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = ("train", "validation", "test")

DISTRESS = ("anger", "disgust", "fear", "sadness")
# An emotion stands in for stress as it does for the shipped models.
LEVELS = {
    **dict.fromkeys(("low", "neutral", "happiness", "surprise", "contempt"), 0),
    "medium": 1,
    **dict.fromkeys(("high", *DISTRESS), 2),
}
# Numbers other than 0 and 1 are refused, because every rating scale has its own midpoint.
SYNONYMS = {
    **dict.fromkeys(
        ("0", "no", "false", "calm", "rest", "relaxed", "baseline", "no stress"), "low"
    ),
    **dict.fromkeys(("1", "yes", "true", "stress", "stressed"), "high"),
    "moderate": "medium",
    "angry": "anger",
    "disgusted": "disgust",
    "fearful": "fear",
    "sad": "sadness",
    "happy": "happiness",
    "surprised": "surprise",
}


class DataError(Exception):
    """The data cannot be used. The message tells the user what to correct."""


class Entry(BaseModel):
    """One labelled example: a stretch of a recording, a text, a day's behaviour, or several."""

    model_config = ConfigDict(frozen=True)

    person: str
    label: str  # A key of LEVELS.
    path: Path | None = None
    start_s: float = 0
    end_s: float | None = None
    text: str | None = None
    behaviour: Behaviour | None = None
    split: Split | None = None

    @property
    def level(self) -> int:
        """The stress level: 0 for low, 1 for medium and 2 for high."""
        return LEVELS[self.label]


class Listing(BaseModel):
    """The entries of a data set. `about` goes into the cards of the models that learn from it."""

    about: str
    entries: list[Entry]
    skipped: list[tuple[str, str]] = []  # Each is a file and the reason why it was skipped.
