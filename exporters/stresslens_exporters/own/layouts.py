"""Published sets, as they unpack. The layouts come from others' loaders, not from the sets."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from stresslens_exporters.own.entries import SPLITS, DataError, Entry, Source
from stresslens_exporters.own.sheet import Row, read_sheet

VIDEOS = (".avi", ".flv", ".mp4")
ACTED = "with acted emotions, of which anger, disgust, fear and sadness are a proxy for stress"
Labeller = Callable[[Path, re.Match[str]], Entry | str]  # the entry, or why there is none


@dataclass(frozen=True)
class Layout:
    about: str
    shape: str
    pattern: str  # of a video's whole path, without its suffix
    labeller: Callable[[Path], Labeller]


def _table(root: Path, name: str, *columns: str) -> Iterator[Row]:
    if len(found := list(root.rglob(name))) != 1:
        raise DataError(f"{root} must hold one {name}, and holds {len(found)}.")
    return read_sheet(found[0], columns)


def _choice(row: Row, column: str, count: int) -> int:
    if (number := row.number(column)) not in range(count):
        raise row.fault(f"'{column}' must be a whole number from 0 to {count - 1}.")
    return int(number)


def _daisee(root: Path) -> Labeller:
    columns, labels = ("confusion", "frustration"), {}
    for split in SPLITS:
        for row in _table(root, f"{split.title()}Labels.csv", "clipid", *columns):
            level = min(max(_choice(row, column, 4) for column in columns), 2)
            labels[Path(row["clipid"]).stem] = ("low", "medium", "high")[level]

    def entry(path: Path, match: re.Match[str]) -> Entry | str:
        if path.stem not in labels:
            return "The label files do not list it."
        split = next(each for each in SPLITS if each == match[1].lower())
        return Entry(path=path, person=match[2], label=labels[path.stem], split=split)

    return entry


def _stressid(root: Path) -> Labeller:
    rows = _table(root, "labels.csv", "subject/task", "binary-stress")
    labels = {
        row["subject/task"]: ("low", "high")[_choice(row, "binary-stress", 2)] for row in rows
    }

    def entry(path: Path, match: re.Match[str]) -> Entry | str:
        if path.stem not in labels:
            return "labels.csv does not list it."
        return Entry(path=path, person=match[1], label=labels[path.stem])

    return entry


def _named(labels: dict[str, str]) -> Callable[[Path], Labeller]:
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
        _named({"T1": "low", "T2": "high", "T3": "high"}),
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
        _named(_CREMA_D),
    ),
    "ravdess": Layout(
        f"RAVDESS (Livingstone and Russo 2018), {ACTED}",
        "01-01-03-01-01-01-01.mp4",
        r"/\d\d-\d\d-(?P<label>\d\d)(-\d\d){3}-(?P<person>\d\d)$",
        _named(_RAVDESS),
    ),
}


def read_layout(root: Path) -> Source:
    """Whichever set the names of the videos in `root` fit."""
    videos = sorted(p for p in root.resolve().rglob("[!.]*") if p.suffix.lower() in VIDEOS)
    matches = {
        name: [re.search(layout.pattern, path.with_suffix("").as_posix()) for path in videos]
        for name, layout in LAYOUTS.items()
    }
    fitting = [name for name in LAYOUTS if any(matches[name])]
    if len(fitting) > 1:
        raise DataError(f"{root} holds {' and '.join(fitting)}. Name the folder of one.")
    if not fitting:
        shapes = "".join(f"\n  {name}: {layout.shape}" for name, layout in LAYOUTS.items())
        raise DataError(f"No video in {root} lies as in a known set. Name a manifest, or:{shapes}")
    layout = LAYOUTS[fitting[0]]
    labeller, source = layout.labeller(root), Source(about=layout.about, entries=[])
    for path, match in zip(videos, matches[fitting[0]], strict=True):
        found = labeller(path, match) if match else f"It is not named like {layout.shape}."
        if isinstance(found, str):
            source.skipped.append((str(path), found))
        else:
            source.entries.append(found)
    return source
