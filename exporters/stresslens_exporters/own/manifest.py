"""Reading a manifest: a CSV file with a person and a label for each recording, text or day."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache
from pathlib import Path, PureWindowsPath

from pydantic import ValidationError

from stresslens.options import Behaviour
from stresslens_exporters.own.csv_rows import Row, read_rows
from stresslens_exporters.own.entries import (
    LEVELS,
    SPLITS,
    SYNONYMS,
    DataError,
    Entry,
    Listing,
    Split,
)

SPLIT_NAMES: dict[str, Split] = {
    **{name: name for name in SPLITS},
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "dev": "validation",
}
ListFolder = Callable[[Path], dict[str, list[Path]]]


def read_manifest(file: Path) -> Listing:
    list_folder = cache(_list_folder)
    entries = [
        _entry(row, file.parent, list_folder) for row in read_rows(file, ("person", "label"))
    ]
    if not entries:
        raise DataError(f"{file} has no rows below its header.")
    return Listing(about="a manifest, with its author's labels", entries=entries)


def _entry(row: Row, folder: Path, list_folder: ListFolder) -> Entry:
    label = re.sub(r"[\s_-]+", " ", _normalised(row["label"]))
    label = re.sub(r"^([01])[.,]0+$", r"\1", label) if row["label"][0] != "-" else row["label"]
    if (label := SYNONYMS.get(label, label)) not in LEVELS:
        known = "0 or 1; low, medium or high; neutral or stress; or an emotion"
        raise row.error(f"'{row['label']}' is not a label. Use {known}.")
    split = _normalised(row.cells.get("split", ""))
    if split and split not in SPLIT_NAMES:
        raise row.error(f"'split' must be {', '.join(SPLITS)} or empty, and is '{split}'.")
    # Times under another name would be ignored, and the whole file would get the label.
    for name in row.cells:
        if re.match(r"(start|end|begin|stop)(_|\(|time)", name):
            raise row.error(f"rename the column '{name}' to 'start' or 'end', in seconds.")
    entry = Entry(
        # A spreadsheet drops the zeros of "007" in some rows or in all.
        person=re.sub(r"^0+(?=\d+$)", "", _normalised(row["person"])),
        label=label,
        path=_locate(row["path"], folder, list_folder) if "path" in row.cells else None,
        start_s=_seconds(row, "start") or 0,
        end_s=_seconds(row, "end"),
        text=row.cells.get("text"),
        behaviour=_behaviour(row),
        split=SPLIT_NAMES.get(split),
    )
    if not (entry.path or entry.text or entry.behaviour):
        raise row.error("it has no 'path', 'text' or behaviour field.")
    if entry.end_s is not None and entry.end_s <= entry.start_s:
        raise row.error("'end' must come after 'start'.")
    return entry


def _seconds(row: Row, column: str) -> float | None:
    """Parse a time that is written as seconds, M:SS or H:MM:SS."""
    if column not in row.cells:
        return None
    parts = reversed(row[column].split(":", 2))
    return float(sum(60**place * row.number(column, part) for place, part in enumerate(parts)))


def _behaviour(row: Row) -> Behaviour | None:
    # Steps are whole numbers, so a mark before their last three digits separates thousands.
    cells = row.cells | {"steps": re.sub(r"[.,'\s](?=\d{3}$)", "", row.cells.get("steps", ""))}
    day = {
        name: row.number(name, cells[name]) for name in Behaviour.model_fields if cells.get(name)
    }
    try:
        return Behaviour.model_validate(day) if day else None
    except ValidationError as error:
        first = error.errors()[0]
        raise row.error(f"'{first['loc'][0]}' {first['msg']}.") from None


def _locate(typed: str, folder: Path, list_folder: ListFolder) -> Path:
    """Find a file relative to the manifest's `folder`, ignoring case and the kind of slash.

    A path that starts with a Windows drive is tried with ever fewer of its leading folders.
    """
    if (plain := folder / Path(typed).expanduser()).is_file():
        return plain.resolve()
    windows = PureWindowsPath(typed.strip('"'))
    parts = windows.parts[bool(windows.anchor) :]
    for skipped in range(len(parts) if windows.drive else not windows.anchor):
        place = folder
        for part in parts[skipped:]:
            alike = list_folder(place).get(_normalised(part), [])
            place = alike[0] if len(alike) == 1 else place / part
        if place.is_file():
            return place.resolve()
    return plain.absolute()


def _list_folder(folder: Path) -> dict[str, list[Path]]:
    """Group the contents of `folder` by their normalised names."""
    found: dict[str, list[Path]] = {}
    for path in folder.iterdir() if folder.is_dir() else ():
        found.setdefault(_normalised(path.name), []).append(path)
    return found


def _normalised(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text.casefold()).split())
