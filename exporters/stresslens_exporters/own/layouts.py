"""Reading published data sets from the folders that they unpack into.

The layouts were taken from other people's loaders, not from the data sets themselves.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from stresslens_exporters.own.csv_rows import Row, read_rows
from stresslens_exporters.own.entries import SPLITS, DataError, Entry, Listing

VIDEOS = (".avi", ".flv", ".mp4")
ACTED = "with acted emotions, of which anger, disgust, fear and sadness are a proxy for stress"
# A labeller returns a video's entry, or the reason why it has none.
Labeller = Callable[[Path, re.Match[str]], Entry | str]


@dataclass(frozen=True)
class Layout:
    about: str
    example_path: str
    pattern: str  # It is searched for in a video's full path, less the suffix.
    labeller: Callable[[Path], Labeller]


def _label_rows(root: Path, name: str, *columns: str) -> Iterator[Row]:
    if len(found := list(root.rglob(name))) != 1:
        raise DataError(f"{root} must hold one {name}, and holds {len(found)}.")
    return read_rows(found[0], columns)


def _rating(row: Row, column: str, count: int) -> int:
    if (number := row.number(column)) not in range(count):
        raise row.error(f"'{column}' must be a whole number from 0 to {count - 1}.")
    return int(number)


def _daisee(root: Path) -> Labeller:
    columns, labels = ("confusion", "frustration"), {}
    for split in SPLITS:
        for row in _label_rows(root, f"{split.title()}Labels.csv", "clipid", *columns):
            level = min(max(_rating(row, column, 4) for column in columns), 2)
            labels[Path(row["clipid"]).stem] = ("low", "medium", "high")[level]

    def entry(path: Path, match: re.Match[str]) -> Entry | str:
        if path.stem not in labels:
            return "The label files do not list it."
        split = next(each for each in SPLITS if each == match[1].lower())
        return Entry(path=path, person=match[2], label=labels[path.stem], split=split)

    return entry


def _stressid(root: Path) -> Labeller:
    rows = _label_rows(root, "labels.csv", "subject/task", "binary-stress")
    labels = {
        row["subject/task"]: ("low", "high")[_rating(row, "binary-stress", 2)] for row in rows
    }

    def entry(path: Path, match: re.Match[str]) -> Entry | str:
        if path.stem not in labels:
            return "labels.csv does not list it."
        return Entry(path=path, person=match[1], label=labels[path.stem])

    return entry


def _by_file_name(labels: dict[str, str]) -> Callable[[Path], Labeller]:
    def entry(path: Path, match: re.Match[str]) -> Entry | str:
        if match["label"] not in labels:
            return f"'{match['label']}' is not one of this set's labels."
        return Entry(path=path, person=match["person"], label=labels[match["label"]])

    return lambda root: entry


_CREMA_D = {
    "ANG": "anger",
    "DIS": "disgust",
    "FEA": "fear",
    "HAP": "happiness",
    "NEU": "neutral",
    "SAD": "sadness",
}
_RAVDESS = {
    "01": "neutral",
    "02": "neutral",
    "03": "happiness",
    "04": "sadness",
    "05": "anger",
    "06": "fear",
    "07": "disgust",
    "08": "surprise",
}
LAYOUTS = {
    "daisee": Layout(
        "DAiSEE (Gupta et al. 2016), with confusion and frustration as a proxy for stress",
        "DataSet/Train/PERSON/CLIP/CLIP.avi",
        r"/(Train|Validation|Test)/([^/]+)/([^/]+)/\3$",
        _daisee,
    ),
    "ubfc-phys": Layout(
        "UBFC-Phys (Meziati Sabour et al. 2021), labelled by task: rest, or speech and arithmetic",
        "s1/vid_s1_T1.avi",
        r"/vid_(?P<person>s\d+)_(?P<label>T\d)$",
        _by_file_name({"T1": "low", "T2": "high", "T3": "high"}),
    ),
    "stressid": Layout(
        "StressID (Chaptoukaev et al. 2023), with self-reported stress",
        "Videos/PERSON/PERSON_TASK.mp4",
        r"/Videos/([^/]+)/\1_[^/]+$",
        _stressid,
    ),
    "crema-d": Layout(
        f"CREMA-D (Cao et al. 2014), {ACTED}",
        "1001_DFA_ANG_XX.flv",
        r"/(?P<person>\d{4})_[A-Z]{3}_(?P<label>[A-Z]{3})_[A-Z]+$",
        _by_file_name(_CREMA_D),
    ),
    "ravdess": Layout(
        f"RAVDESS (Livingstone and Russo 2018), {ACTED}",
        "01-01-03-01-01-01-01.mp4",
        r"/\d\d-\d\d-(?P<label>\d\d)(-\d\d){3}-(?P<person>\d\d)$",
        _by_file_name(_RAVDESS),
    ),
}


def read_layout(root: Path) -> Listing:
    """List the published data set whose layout matches the videos in `root`."""
    videos = sorted(p for p in root.resolve().rglob("[!.]*") if p.suffix.lower() in VIDEOS)
    matches = {
        name: [re.search(layout.pattern, path.with_suffix("").as_posix()) for path in videos]
        for name, layout in LAYOUTS.items()
    }
    matching = [name for name in LAYOUTS if any(matches[name])]
    if len(matching) > 1:
        raise DataError(f"{root} holds {' and '.join(matching)}. Name the folder of one.")
    if not matching:
        examples = "".join(f"\n  {name}: {each.example_path}" for name, each in LAYOUTS.items())
        raise DataError(f"{root} holds no known data set. Name a manifest, or one of:{examples}")
    layout = LAYOUTS[matching[0]]
    labeller, listing = layout.labeller(root), Listing(about=layout.about, entries=[])
    for path, match in zip(videos, matches[matching[0]], strict=True):
        found = labeller(path, match) if match else f"It is not named like {layout.example_path}."
        if isinstance(found, str):
            listing.skipped.append((str(path), found))
        else:
            listing.entries.append(found)
    return listing
