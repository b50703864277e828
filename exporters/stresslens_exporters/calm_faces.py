"""The photos of calm people that a folder's `labels.csv` lists."""

from dataclasses import dataclass
from pathlib import Path

from stresslens.faces.extractor import AlignedFace
from stresslens.media.recording import Frame, Recording
from stresslens.models import Models, ModelSet
from stresslens_exporters.own.csv_rows import read_rows
from stresslens_exporters.own.entries import DataError


@dataclass(frozen=True)
class CalmPhoto:
    """One row of `labels.csv`. A trait that the row does not give is empty."""

    path: Path
    person: str
    expression: str
    gender: str
    ethnicity: str

    def frame(self) -> Frame:
        (frame,) = Recording(self.path, fps=1, max_duration_s=1).frames()
        return frame


@dataclass(frozen=True)
class CalmFace:
    photo: CalmPhoto
    aligned: AlignedFace


def list_calm_photos(folder: Path) -> list[CalmPhoto]:
    traits = "label", "gender", "ethnicity"
    return [
        CalmPhoto(folder / row["file"], row["person"], *(row.cells.get(t, "") for t in traits))
        for row in read_rows(folder / "labels.csv", ("file", "person"))
    ]


def read_calm_faces(folder: Path, size_px: int) -> list[CalmFace]:
    """Find and align each photo's face with the serving code."""
    faces, models = [], Models(ModelSet.find())
    for photo in list_calm_photos(folder):
        seen = models.face_extractor(size_px)(photo.frame()).observation(0).face
        if not isinstance(seen, AlignedFace):
            raise DataError(f"{photo.path} cannot be used: {seen}.")
        faces.append(CalmFace(photo, seen))
    return faces
