"""A manifest: a row for each recording, text or day, with its person and label."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache
from pathlib import Path, PureWindowsPath

from pydantic import ValidationError

from stresslens.options import Behaviour
from stresslens_exporters.own.entries import (
    LEVELS,
    SPLITS,
    SYNONYMS,
    DataError,
    Entry,
    Source,
    Split,
)
from stresslens_exporters.own.sheet import Row, read_sheet

SPLIT_NAMES: dict[str, Split] = {
    **{name: name for name in SPLITS},
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "dev": "validation",
}
Listing = Callable[[Path], dict[str, list[Path]]]


def read_manifest(file: Path) -> Source:
    listing = cache(_listing)
    entries = [_entry(row, file.parent, listing) for row in read_sheet(file, ("person", "label"))]
    if not entries:
        raise DataError(f"{file} has no rows below its header.")
    return Source(about="a manifest, with its author's labels", entries=entries)


def _entry(row: Row, folder: Path, listing: Listing) -> Entry:
    label = re.sub(r"[\s_-]+", " ", _folded(row["label"]))
    label = re.sub(r"^([01])[.,]0+$", r"\1", label) if row["label"][0] != "-" else row["label"]
    if (label := SYNONYMS.get(label, label)) not in LEVELS:
        known = "0 or 1; low, medium or high; neutral or stress; or an emotion"
        raise row.fault(f"'{row['label']}' is not a label. Use {known}.")
    split = _folded(row.cells.get("split", ""))
    if split and split not in SPLIT_NAMES:
        raise row.fault(f"'split' must be {', '.join(SPLITS)} or empty, and is '{split}'.")
    # Times under another name would be ignored, and the whole file would get the label.
    for name in row.cells:
        if re.match(r"(start|end|begin|stop)(_|\(|time)", name):
            raise row.fault(f"rename the column '{name}' to 'start' or 'end', in seconds.")
    entry = Entry(
        # A spreadsheet drops the zeros of "007" in some rows or in all.
        person=re.sub(r"^0+(?=\d+$)", "", _folded(row["person"])),
        label=label,
        path=_locate(row["path"], folder, listing) if "path" in row.cells else None,
        start_s=_seconds(row, "start") or 0,
        end_s=_seconds(row, "end"),
        text=row.cells.get("text"),
        behaviour=_behaviour(row),
        split=SPLIT_NAMES.get(split),
    )
    if not (entry.path or entry.text or entry.behaviour):
        raise row.fault("it has no 'path', 'text' or behaviour field.")
    if entry.end_s is not None and entry.end_s <= entry.start_s:
        raise row.fault("'end' must come after 'start'.")
    return entry


def _seconds(row: Row, column: str) -> float | None:
    """Seconds, M:SS or H:MM:SS."""
    if column not in row.cells:
        return None
    parts = reversed(row[column].split(":", 2))
    return float(sum(60**place * row.number(column, part) for place, part in enumerate(parts)))


def _behaviour(row: Row) -> Behaviour | None:
    # Steps are whole, so there a mark before three digits groups thousands.
    cells = row.cells | {"steps": re.sub(r"[.,'\s](?=\d{3}$)", "", row.cells.get("steps", ""))}
    day = {
        name: row.number(name, cells[name]) for name in Behaviour.model_fields if cells.get(name)
    }
    try:
        return Behaviour.model_validate(day) if day else None
    except ValidationError as error:
        fault = error.errors()[0]
        raise row.fault(f"'{fault['loc'][0]}' {fault['msg']}.") from None


def _locate(typed: str, folder: Path, listing: Listing) -> Path:
    """Relative to the manifest. A path from a Windows drive is looked for there by its tail."""
    if (plain := folder / Path(typed).expanduser()).is_file():
        return plain.resolve()
    windows = PureWindowsPath(typed.strip('"'))
    parts = windows.parts[bool(windows.anchor) :]
    for skipped in range(len(parts) if windows.drive else not windows.anchor):
        place = folder
        for part in parts[skipped:]:
            alike = listing(place).get(_folded(part), [])
            place = alike[0] if len(alike) == 1 else place / part
        if place.is_file():
            return place.resolve()
    return plain.absolute()


def _listing(folder: Path) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    for path in folder.iterdir() if folder.is_dir() else ():
        found.setdefault(_folded(path.name), []).append(path)
    return found


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text.casefold()).split())
