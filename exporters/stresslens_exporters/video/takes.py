"""Still faces, filmed: each moves for a few frames before a webcam, and is read as when serving."""

import hashlib
import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from stresslens.faces.alignment import Square
from stresslens.faces.detection import Detection
from stresslens.faces.extractor import AlignedFace
from stresslens.faces.landmarks import fit
from stresslens.media.picture import Picture
from stresslens.media.recording import Frame
from stresslens_exporters.emotion.augment import through_a_webcam
from stresslens_exporters.emotion.ferplus import USUAL_SEARCH
from stresslens_exporters.whole import written_whole
from stresslens_models.arrays import Floats, Pixels
from stresslens_models.emotion import EmotionModel
from stresslens_models.face_mesh import FaceMesh
from stresslens_models.folder import ModelFolder

FRAMES = 3
STAGE_PX = 144
ZOOM = 2


@dataclass(frozen=True)
class Takes:
    """n takes of FRAMES frames each."""

    source: NDArray[np.intp]  # (n,): which of the stills it shows
    colours: Pixels  # (n, FRAMES, 48, 48, 3)
    points: Floats  # (n, FRAMES, 68, 2)
    emotions: Floats  # (n, FRAMES, 8)
    embeddings: NDArray[np.float16]  # (n, FRAMES, width)

    @classmethod
    def of(cls, source: int, faces: Sequence[AlignedFace], emotion: EmotionModel) -> Self:
        emotions, embeddings = emotion(np.stack([face.crop for face in faces]))
        colours, points = np.stack([f.colour for f in faces]), np.stack([f.points for f in faces])
        rows = colours[None], points[None], emotions[None], embeddings[None].astype(np.float16)
        return cls(np.array([source]), *rows)

    @classmethod
    def joined(cls, parts: Sequence["Takes"]) -> Self:
        return cls(*(np.concatenate([vars(p)[f.name] for p in parts]) for f in fields(cls)))

    def __len__(self) -> int:
        return len(self.source)


def digest(*parts: NDArray[Any] | bytes) -> str:
    """Names a cache after its inputs."""
    return hashlib.sha256(b"".join(map(bytes, parts))).hexdigest()[:12]


class Studio:
    """Films grey 48 px stills, framed as in FERPlus, and keeps the takes in `cache`."""

    def __init__(self, mesh: ModelFolder, emotion: ModelFolder, cache: Path) -> None:
        self._mesh = FaceMesh(mesh)
        self._emotion = EmotionModel(emotion)
        self._key = (mesh.checksum + emotion.checksum).encode()
        self._cache = cache

    def film(self, stills: Pixels) -> Takes:
        """A still whose face the serving code would lose or refuse gives no take."""
        path = self._cache / f"takes-{digest(stills, self._key)}.npz"
        if not path.exists():
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                each = pool.map(self._take, range(len(stills)), stills)
                takes = Takes.joined([take for take in tqdm(each, "filming", len(stills)) if take])
            with written_whole(path) as file:
                np.savez(file, **vars(takes))
        with np.load(path) as arrays:
            return Takes(**arrays)

    def _take(self, index: int, still: Pixels) -> Takes | None:
        rng = np.random.default_rng(index)
        scene = _tinted(through_a_webcam(still, rng), rng)
        middle = (STAGE_PX - ZOOM * len(still)) / 2
        x, y = middle + ZOOM * USUAL_SEARCH.x, middle + ZOOM * USUAL_SEARCH.y
        square = Square(x, y, ZOOM * USUAL_SEARCH.side)
        faces = []
        # The first fit only centres the next, as when the tracker takes up a face.
        for step in range(FRAMES + 1):
            picture = Picture.of(_posed(scene, rng))
            landmarks = fit(self._mesh, picture, square)
            square = landmarks.search_square
            if step:
                face = Detection.of(Frame(0, picture), landmarks)
                if not landmarks.present or face.fault:
                    return None
                faces.append(AlignedFace.of(face, picture, self._emotion.size_px))
        return Takes.of(index, faces, self._emotion)


def _tinted(grey: Pixels, rng: np.random.Generator) -> Pixels:
    """Skin under some lamp: a gain and a gamma for each of red, green and blue."""
    warmth = rng.uniform(-0.1, 0.35)
    gains = np.exp(np.array([0, -warmth / 2, -warmth]) + rng.normal(0, 0.04, 3))
    light = (grey[..., None] / 255) ** np.exp(rng.normal(0, 0.08, 3)) * gains
    return np.asarray(np.clip(np.rint(255 * light), 0, 255), np.uint8)


def _posed(scene: Pixels, rng: np.random.Generator) -> Pixels:
    """The head shifts, leans and comes closer, and a slant stands in for a small turn or nod."""
    roll, zoom = math.radians(rng.normal(0, 4)), ZOOM * math.exp(rng.normal(0, 0.04))
    x, y = STAGE_PX / 2 + rng.normal(0, 2, 2)
    cos, sin, half = zoom * math.cos(roll), zoom * math.sin(roll), len(scene) / 2
    centred: NDArray[Any] = np.array([[1, 0, -half], [0, 1, -half], [0, 0, 1]])
    slanted: NDArray[Any] = np.array([[1, 0, 0], [0, 1, 0], [*rng.normal(0, 0.0015, 2), 1]])
    placed: NDArray[Any] = np.array([[cos, -sin, x], [sin, cos, y], [0, 0, 1]])
    posed = cv2.warpPerspective(
        scene,
        placed @ slanted @ centred,
        (STAGE_PX, STAGE_PX),
        flags=cv2.INTER_CUBIC,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return np.asarray(posed, np.uint8)
