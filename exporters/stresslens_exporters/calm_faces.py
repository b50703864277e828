"""Photos of calm people, listed in `labels.csv`, read through the serving ingest."""

import csv
from dataclasses import dataclass
from pathlib import Path

from stresslens.faces.extractor import AlignedFace
from stresslens.media.recording import Recording
from stresslens.models import Models, ModelSet
from stresslens_exporters.own.entries import DataError


@dataclass(frozen=True)
class CalmFace:
    person: str
    expression: str
    gender: str
    ethnicity: str
    seen: AlignedFace


def read_calm_faces(folder: Path, size_px: int) -> list[CalmFace]:
    faces, models = [], Models(ModelSet.find())
    with (folder / "labels.csv").open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            (frame,) = Recording(folder / row["file"], fps=1, max_duration_s=1).frames()
            seen = models.face_extractor(size_px)(frame).of(0).seen
            if not isinstance(seen, AlignedFace):
                raise DataError(f"{folder / row['file']} cannot be used: {seen}.")
            faces.append(
                CalmFace(row["person"], row["label"], row["gender"], row["ethnicity"], seen)
            )
    return faces
