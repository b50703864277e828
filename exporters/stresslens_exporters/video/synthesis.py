"""Short synthetic clips of still faces, with made-up motion and light, aligned as in serving."""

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

from stresslens.faces.alignment import RotatedSquare
from stresslens.faces.detection import Detection
from stresslens.faces.extractor import AlignedFace
from stresslens.faces.landmarks import fit_landmarks
from stresslens.files import atomic_write
from stresslens.media.picture import Picture
from stresslens.media.recording import Frame
from stresslens_exporters.emotion.augment import through_a_webcam
from stresslens_exporters.emotion.ferplus import USUAL_SEARCH
from stresslens_models.arrays import Floats, Pixels
from stresslens_models.emotion import EmotionModel
from stresslens_models.folder import ModelFolder
from stresslens_models.landmarks import FaceMesh

FRAMES = 3
CANVAS_PX = 144
ZOOM = 2


@dataclass(frozen=True)
class SyntheticClips:
    """The aligned faces of n clips of FRAMES frames each, and the emotion model's outputs."""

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
    def joined(cls, parts: Sequence["SyntheticClips"]) -> Self:
        return cls(*(np.concatenate([vars(p)[f.name] for p in parts]) for f in fields(cls)))

    def __len__(self) -> int:
        return len(self.source)


def digest(*parts: NDArray[Any] | bytes) -> str:
    """Return a short hash, with which a cache is named after its inputs."""
    return hashlib.sha256(b"".join(map(bytes, parts))).hexdigest()[:12]


class ClipSynthesiser:
    """Makes clips from grey 48 px stills, framed as in FERPlus, and keeps them in `cache`."""

    def __init__(self, mesh: ModelFolder, emotion: ModelFolder, cache: Path) -> None:
        self._mesh = FaceMesh(mesh)
        self._emotion = EmotionModel(emotion)
        self._key = (mesh.checksum + emotion.checksum).encode()
        self._cache = cache

    def synthesise(self, stills: Pixels) -> SyntheticClips:
        """A still whose face the serving code would lose or refuse gives no clip."""
        path = self._cache / f"takes-{digest(stills, self._key)}.npz"
        if not path.exists():
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                made = tqdm(pool.map(self._clip, range(len(stills)), stills), "clips", len(stills))
                clips = SyntheticClips.joined([clip for clip in made if clip])
            self._cache.mkdir(parents=True, exist_ok=True)
            with atomic_write(path) as draft, draft.open("wb") as file:
                np.savez(file, **vars(clips))
        with np.load(path) as arrays:
            return SyntheticClips(**arrays)

    def _clip(self, index: int, still: Pixels) -> SyntheticClips | None:
        rng = np.random.default_rng(index)
        scene = _tinted(through_a_webcam(still, rng), rng)
        middle = (CANVAS_PX - ZOOM * len(still)) / 2
        x, y = middle + ZOOM * USUAL_SEARCH.x, middle + ZOOM * USUAL_SEARCH.y
        square = RotatedSquare(x, y, ZOOM * USUAL_SEARCH.side)
        faces = []
        # The first fit only centres the next, as when the tracker picks up a face.
        for step in range(FRAMES + 1):
            picture = Picture.of(_posed(scene, rng))
            landmarks = fit_landmarks(self._mesh, picture, square)
            square = landmarks.search_square
            if step:
                face = Detection.of(Frame(0, picture), landmarks)
                if not landmarks.present or face.problem:
                    return None
                faces.append(AlignedFace.of(face, picture, self._emotion.size_px))
        return SyntheticClips.of(index, faces, self._emotion)


def _tinted(grey: Pixels, rng: np.random.Generator) -> Pixels:
    """Colour a grey face like skin under a lamp, with a gain and a gamma for each channel."""
    warmth = rng.uniform(-0.1, 0.35)
    gains = np.exp(np.array([0, -warmth / 2, -warmth]) + rng.normal(0, 0.04, 3))
    light = (grey[..., None] / 255) ** np.exp(rng.normal(0, 0.08, 3)) * gains
    return np.asarray(np.clip(np.rint(255 * light), 0, 255), np.uint8)


def _posed(scene: Pixels, rng: np.random.Generator) -> Pixels:
    """The head shifts, leans and comes closer, and a slant stands in for a small turn or nod."""
    roll, zoom = math.radians(rng.normal(0, 4)), ZOOM * math.exp(rng.normal(0, 0.04))
    x, y = CANVAS_PX / 2 + rng.normal(0, 2, 2)
    cos, sin, half = zoom * math.cos(roll), zoom * math.sin(roll), len(scene) / 2
    centred: NDArray[Any] = np.array([[1, 0, -half], [0, 1, -half], [0, 0, 1]])
    slanted: NDArray[Any] = np.array([[1, 0, 0], [0, 1, 0], [*rng.normal(0, 0.0015, 2), 1]])
    placed: NDArray[Any] = np.array([[cos, -sin, x], [sin, cos, y], [0, 0, 1]])
    posed = cv2.warpPerspective(
        scene,
        placed @ slanted @ centred,
        (CANVAS_PX, CANVAS_PX),
        flags=cv2.INTER_CUBIC,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return np.asarray(posed, np.uint8)
