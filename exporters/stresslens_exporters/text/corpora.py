"""Dreaddit, SAD and GoEmotions, each read as texts with a chance of stress."""

import csv
import re
import zlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

# One in this many posts, or messages, is held out for validation.
HELD_OUT_EVERY = 8
# Neither SAD nor GoEmotions labels the writer's stress. These targets are our reading of them.
EMOTION_TARGETS = {
    **dict.fromkeys(("admiration", "amusement", "approval", "excitement", "gratitude"), 0.03),
    **dict.fromkeys(("joy", "love", "optimism", "pride", "relief"), 0.03),
    "neutral": 0.1,
    "sadness": 0.7,
    "fear": 0.8,
    "nervousness": 0.9,
}
MOST_PER_EMOTION = 800
# "That's creepy" and "I'm sorry for you" carry an emotion's label, but not the writer's stress.
_OWN_FEELING = re.compile(r"^(?!.*sorry).*\b(i['\u2019]?m|i am|i feel|makes me)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Example:
    text: str
    target: float

    @property
    def stressed(self) -> bool:
        return self.target > 0.5


@dataclass(frozen=True)
class Split:
    training: list[Example]
    validation: list[Example]


def read_dreaddit(folder: Path) -> tuple[Split, list[Example]]:
    """Return the training file, split by post, and the test file."""
    rows = [row for row in _rows(folder / "train.csv") if row["text"] != "#NAME?"]
    split = _split([(row["post_id"], _passage(row)) for row in rows])
    return split, [_passage(row) for row in _rows(folder / "test.csv")]


def read_sad(file: Path) -> Split:
    """Nearly every message names a stressor, so its severity, rated out of 10, sets the target."""
    examples = [
        Example(row["sentence"], min(max((float(row["avg_severity"]) - 0.5) / 5, 0.1), 0.95))
        for row in _rows(file)
    ]
    return _split([(example.text.lower(), example) for example in examples])


def read_goemotions(folder: Path) -> list[Example]:
    names = (folder / "emotions.txt").read_text(encoding="utf-8").split()
    by_emotion: dict[str, list[Example]] = defaultdict(list)
    for line in (folder / "train.tsv").read_text(encoding="utf-8").rstrip("\n").split("\n"):
        text, ids, _ = line.split("\t")
        emotion, *others = (names[int(index)] for index in ids.split(","))
        if others or emotion not in EMOTION_TARGETS or "[" in text:
            continue
        example = Example(text, EMOTION_TARGETS[emotion])
        if not example.stressed or _OWN_FEELING.match(text):
            by_emotion[emotion].append(example)
    return [example for group in by_emotion.values() for example in group[:MOST_PER_EMOTION]]


def _passage(row: dict[str, str]) -> Example:
    """`confidence` is the share of the raters who gave the label. A few rows state half or less."""
    agreement = max(float(row["confidence"]), 0.6)
    return Example(row["text"], agreement if row["label"] == "1" else 1 - agreement)


def _split(keyed: list[tuple[str, Example]]) -> Split:
    split = Split([], [])
    for key, example in keyed:
        held_out = zlib.crc32(key.encode()) % HELD_OUT_EVERY == 0
        (split.validation if held_out else split.training).append(example)
    return split


def _rows(file: Path) -> list[dict[str, str]]:
    with file.open(encoding="utf-8-sig", newline="") as lines:
        return list(csv.DictReader(lines))
