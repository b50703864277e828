"""Parting people into training, validation and test."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle
from statistics import mean

from stresslens_exporters.own.entries import SPLITS, DataError, Entry, Split

# People are dealt out in this order, so 3 in 5 are trained on.
DEAL: tuple[Split, ...] = ("train", "validation", "test", "train", "train")


def check_apart(entries: Sequence[Entry]) -> None:
    splits, people = defaultdict(set), defaultdict(set)
    for entry in entries:
        splits[entry.person].add(entry.split)
        if entry.path:
            people[entry.path].add(entry.person)
    for person, found in splits.items():
        if len(named := [split for split in SPLITS if split in found]) > 1:
            raise DataError(f"'{person}' is in both {named[0]} and {named[1]}. Split by person.")
    for path, names in people.items():
        if len(names) > 1:
            raise DataError(f"{path} is listed for two people: {' and '.join(sorted(names)[:2])}.")
    if len({entry.split is None for entry in entries}) > 1:
        raise DataError("Give every row a split, or none.")


def with_splits(entries: Sequence[Entry]) -> list[Entry]:
    """Keeps splits that are given. With no validation split, that is taken from training."""
    given = {entry.split for entry in entries}
    if "validation" in given:
        return list(entries)
    levels = defaultdict(list)
    for entry in entries:
        if entry.split != "test":
            levels[entry.person].append(entry.level)
    # By their usual label, so that each split gets people of every kind.
    order = sorted(levels, key=lambda p: (mean(levels[p]), hashlib.sha256(p.encode()).digest()))
    deal = [split for split in DEAL if split != "test" or "test" not in given]
    dealt = dict(zip(order, cycle(deal)))
    return [each.model_copy(update={"split": dealt.get(each.person, "test")}) for each in entries]
