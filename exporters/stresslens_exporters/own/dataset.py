"""An imported data set: its entries, and each file's faces as the serving ingest gave them."""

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
from stresslens_exporters.own.entries import DataError, Entry, Source

INDEX = "dataset.json"


class Ingested(BaseModel):
    """One file. Each part of it is a window's file name, and its first and last time."""

    folder: str
    duration_s: float
    person: int  # the main one
    # Before this time, their number may have gone to a face that was only glimpsed.
    person_from_s: float = 0
    parts: list[tuple[str, float, float]]


class Index(Source):
    format_version: Literal[1] = 1
    fps: float
    files: dict[Path, Ingested]


@dataclass(frozen=True)
class Dataset:
    path: Path
    index: Index

    @classmethod
    def open(cls, path: Path) -> Self:
        try:
            return cls(path.resolve(), Index.model_validate_json((path / INDEX).read_bytes()))
        except (OSError, ValidationError) as error:
            raise DataError(f"{path} is not a folder that 'import' has finished: {error}") from None

    def end_s(self, entry: Entry) -> float:
        assert entry.path
        return min(entry.end_s or math.inf, self.index.files[entry.path].duration_s)

    def observations(self, entry: Entry, size_px: int | None = None) -> Iterator[Observation]:
        """Crops are kept at their own 48 px of detail, and enlarged as when serving."""
        assert entry.path
        file, end_s = self.index.files[entry.path], entry.end_s or math.inf
        for name, first_s, last_s in file.parts:
            if first_s < end_s and last_s >= entry.start_s:
                for scene in unpack((self.path / "faces" / file.folder / name).read_bytes()):
                    each = scene.of(file.person)
                    if scene.t_s < file.person_from_s:
                        each = Observation(scene.t_s, scene.absence)
                    if entry.start_s <= each.t_s < end_s:
                        yield _enlarged(each, size_px) if size_px else each


def _enlarged(observation: Observation, size_px: int) -> Observation:
    if not isinstance(face := observation.seen, AlignedFace):
        return observation
    return replace(observation, seen=replace(face, crop=enlarged(face.crop, size_px)))


def write_whole(path: Path, record: BaseModel) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as draft:
        draft.write_bytes(record.model_dump_json().encode())
