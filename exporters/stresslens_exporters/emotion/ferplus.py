"""FERPlus: reading it, aligning its faces as serving would, and measuring a model on it."""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue
from tqdm import tqdm

from stresslens.faces.alignment import RotatedSquare, aligned_face, aligned_square
from stresslens.faces.landmarks import fit_new_face
from stresslens.files import atomic_write
from stresslens.media.picture import Picture
from stresslens_models.arrays import Floats, Pixels
from stresslens_models.emotion import EMOTIONS, EmotionModel
from stresslens_models.folder import ModelFolder
from stresslens_models.landmarks import FaceMesh

# The median search square and aligned square of the training faces. The first stands in for the
# detector; the second for the mesh, where that finds no face (mostly profiles and covered faces).
USUAL_SEARCH = RotatedSquare(24, 26, 64)
USUAL_FACE = RotatedSquare(24, 25, 43)


@dataclass(frozen=True)
class Faces:
    images: Pixels  # (n, 48, 48)
    votes: Floats  # (n, 10): our eight emotions in order, then "unknown" and "not a face"
    meshes: Floats  # (n, 468, 3), NaN where the mesh found no face

    def __len__(self) -> int:
        return len(self.images)

    def where(self, keep: NDArray[np.bool_]) -> "Faces":
        return Faces(self.images[keep], self.votes[keep], self.meshes[keep])

    @property
    def agreed_votes(self) -> Floats:
        """The votes, without those that only one tagger cast."""
        return np.where(self.votes > 1, self.votes, 0)

    @property
    def labels(self) -> NDArray[np.intp]:
        return np.asarray(self.agreed_votes.argmax(axis=1))

    def with_majority(self) -> "Faces":
        """Keep faces where one emotion has over half of the agreed votes, as the paper does."""
        votes = self.agreed_votes
        return self.where(
            (2 * votes.max(axis=1) > votes.sum(axis=1)) & (self.labels < len(EMOTIONS))
        )

    def squares(self) -> list[RotatedSquare]:
        return [
            USUAL_FACE if np.isnan(mesh[0, 0]) else aligned_square(mesh) for mesh in self.meshes
        ]

    def aligned(self, size_px: int) -> Pixels:
        pairs = zip(self.images, self.squares(), strict=True)
        return np.stack(
            [aligned_face(Picture.of(image), square, size_px) for image, square in pairs]
        )


class FerPlus:
    """Reads `{train,valid,test}.npz` from `folder`, and keeps the fitted meshes in `cache`."""

    def __init__(self, folder: Path, cache: Path, mesh: ModelFolder) -> None:
        self._folder = folder
        self._cache = cache
        self.mesh = mesh

    def split(self, name: str) -> Faces:
        with np.load(self._folder / f"{name}.npz") as arrays:
            images, votes, columns = arrays["images"], arrays["votes"], list(arrays["columns"])
        order = [columns.index(column) for column in (*EMOTIONS, "unknown", "NF")]
        return Faces(images, votes[:, order].astype(np.float32), self._meshes(name, images))

    def training(self) -> Faces:
        """Return the training faces that mostly got emotion votes and are in no other split."""
        held_out = {
            image.tobytes() for name in ("valid", "test") for image in self.split(name).images
        }
        faces = self.split("train")
        unseen = np.array([image.tobytes() not in held_out for image in faces.images])
        emotion_votes = faces.votes[:, : len(EMOTIONS)].sum(axis=1)
        return faces.where(unseen & (2 * emotion_votes > faces.votes.sum(axis=1)))

    def _meshes(self, name: str, images: Pixels) -> Floats:
        key = hashlib.sha256(images.tobytes() + self.mesh.checksum.encode()).hexdigest()[:12]
        path = self._cache / f"meshes-{name}-{key}.npy"
        if not path.exists():
            model = FaceMesh(self.mesh)

            def find(image: Pixels) -> Floats:
                landmarks = fit_new_face(model, Picture.of(image), USUAL_SEARCH)
                return landmarks.mesh if landmarks.present else np.full_like(landmarks.mesh, np.nan)

            with ThreadPoolExecutor(os.cpu_count()) as pool:
                meshes = list(tqdm(pool.map(find, images), f"aligning {name}", len(images)))
            self._cache.mkdir(parents=True, exist_ok=True)
            with atomic_write(path) as draft, draft.open("wb") as file:
                np.save(file, meshes)
        return np.asarray(np.load(path), np.float32)


def calibration_error(chances: Floats, happened: NDArray[Any]) -> float:
    """Return the expected calibration error, in ten bins."""
    gaps = np.bincount(np.minimum((chances * 10).astype(int), 9), weights=chances - happened)
    return float(np.abs(gaps).sum() / len(chances))


def predict(model: EmotionModel, faces: Faces) -> Floats:
    crops = faces.aligned(model.size_px)
    return np.concatenate([model(crops[at : at + 16])[0] for at in range(0, len(crops), 16)])


def measure(model: EmotionModel, faces: Faces, commonest: int) -> dict[str, JsonValue]:
    chances, votes = predict(model, faces), faces.votes[:, : len(EMOTIONS)]
    right, sure = chances.argmax(axis=1) == faces.labels, chances.max(axis=1)
    agreeing = votes[np.arange(len(votes)), chances.argmax(axis=1)] / votes.sum(axis=1)
    hits = {name: right[faces.labels == index] for index, name in enumerate(EMOTIONS)}
    recalls = {name: float(hit.mean()) for name, hit in hits.items() if len(hit)}
    return {
        "faces": len(faces),
        "faces_without_mesh": int(np.isnan(faces.meshes[:, 0, 0]).sum()),
        "accuracy": round(float(right.mean()), 4),
        "baseline_accuracy_commonest_class": round(float(np.mean(faces.labels == commonest)), 4),
        "mean_recall": round(float(np.mean(list(recalls.values()))), 4),
        "calibration_error_to_majority": round(calibration_error(sure, right), 4),
        "calibration_error_to_vote_shares": round(calibration_error(sure, agreeing), 4),
        "recall": {name: round(recall, 4) for name, recall in recalls.items()},
        "faces_by_class": {name: len(hit) for name, hit in hits.items()},
    }
