"""Splitting a data set by person into training, validation and test."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle
from statistics import mean

from stresslens_exporters.own.entries import SPLITS, DataError, Entry, Split

# People are assigned to splits in this repeating order, so 3 in 5 are used for training.
SPLIT_ORDER: tuple[Split, ...] = ("train", "validation", "test", "train", "train")


def check_no_leakage(entries: Sequence[Entry]) -> None:
    """Refuse a person in two splits, a file under two people, and splits for only some rows."""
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


def assign_splits(entries: Sequence[Entry]) -> list[Entry]:
    """Keep the given splits. If there is no validation split, take it from the training people."""
    given = {entry.split for entry in entries}
    if "validation" in given:
        return list(entries)
    levels = defaultdict(list)
    for entry in entries:
        if entry.split != "test":
            levels[entry.person].append(entry.level)
    # People are sorted by their mean label, so that each split gets people of every kind.
    order = sorted(levels, key=lambda p: (mean(levels[p]), hashlib.sha256(p.encode()).digest()))
    splits = [split for split in SPLIT_ORDER if split != "test" or "test" not in given]
    chosen = dict(zip(order, cycle(splits)))
    return [row.model_copy(update={"split": chosen.get(row.person, "test")}) for row in entries]
