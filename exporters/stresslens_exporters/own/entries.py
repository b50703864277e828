"""One labelled example, and what its label means to each model."""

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
# Other numbers are not guessed at, as every scale has its own middle.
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
    """Its text tells the user what to mend."""


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True)

    person: str
    label: str  # one of LEVELS
    path: Path | None = None
    start_s: float = 0
    end_s: float | None = None
    text: str | None = None
    behaviour: Behaviour | None = None
    split: Split | None = None

    @property
    def level(self) -> int:
        """0, 1 or 2, for low, medium and high."""
        return LEVELS[self.label]


class Source(BaseModel):
    """A data set as it was found. `about` goes into the cards of the models that learn from it."""

    about: str
    entries: list[Entry]
    skipped: list[tuple[str, str]] = []  # a file, and why
