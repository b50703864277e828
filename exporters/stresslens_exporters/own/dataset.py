"""An imported data set: its entries, and the aligned faces that were found in each file."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from stresslens.faces.alignment import enlarged
from stresslens.faces.archive import unpack
from stresslens.faces.extractor import AlignedFace, Observation
from stresslens.files import atomic_write
from stresslens_exporters.own.entries import DataError, Entry, Listing

INDEX_FILE = "dataset.json"


class ImportedFile(BaseModel):
    """Where one file's faces are kept. Each part is an archive's name, first time and last time."""

    folder: str
    duration_s: float
    person: int  # The id of the main person.
    # Before this time, the same id may have belonged to a face that was seen only briefly.
    person_from_s: float = 0
    parts: list[tuple[str, float, float]]


class DatasetIndex(Listing):
    format_version: Literal[1] = 1
    fps: float
    files: dict[Path, ImportedFile]


@dataclass(frozen=True)
class Dataset:
    path: Path
    index: DatasetIndex

    @classmethod
    def open(cls, path: Path) -> Self:
        try:
            index = DatasetIndex.model_validate_json((path / INDEX_FILE).read_bytes())
        except (OSError, ValidationError) as error:
            raise DataError(f"{path} is not a folder that 'import' has finished: {error}") from None
        return cls(path.resolve(), index)

    def end_s(self, entry: Entry) -> float:
        """Return when the entry ends, which is at the end of its file at the latest."""
        assert entry.path
        return min(entry.end_s or math.inf, self.index.files[entry.path].duration_s)

    def observations(self, entry: Entry, size_px: int | None = None) -> Iterator[Observation]:
        """Yield the entry's frames. Crops are stored at 48 px, and enlarged as in serving."""
        assert entry.path
        file, end_s = self.index.files[entry.path], entry.end_s or math.inf
        for name, first_s, last_s in file.parts:
            if first_s < end_s and last_s >= entry.start_s:
                for scene in unpack((self.path / "faces" / file.folder / name).read_bytes()):
                    each = scene.observation(file.person)
                    if scene.t_s < file.person_from_s:
                        each = Observation(scene.t_s, scene.no_face_reason)
                    if entry.start_s <= each.t_s < end_s:
                        yield _enlarged(each, size_px) if size_px else each


def _enlarged(observation: Observation, size_px: int) -> Observation:
    if not isinstance(face := observation.face, AlignedFace):
        return observation
    return replace(observation, face=replace(face, crop=enlarged(face.crop, size_px)))


def write_json(path: Path, record: BaseModel) -> None:
    """Write `record` as JSON atomically, because a run may be stopped at any time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as draft:
        draft.write_bytes(record.model_dump_json().encode())
