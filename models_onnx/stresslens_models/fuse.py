"""FUSE, which scores all the faces of a window in one pass."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stresslens_models.arrays import Pixels
from stresslens_models.folder import ModelFolder
from stresslens_models.runtime import DEFAULT_RUNTIME, Runtime, Session

LABELS = ("neutral", "stress")


def resample_indices(held_s: ArrayLike, frames: int) -> NDArray[np.intp]:
    """Return which face is on screen at each of `frames` even times, given how long each lasts."""
    ends_s = np.cumsum(held_s)
    return np.asarray(np.searchsorted(ends_s, (np.arange(frames) + 0.5) / frames * ends_s[-1]))


class FuseModel:
    def __init__(self, folder: ModelFolder, runtime: Runtime = DEFAULT_RUNTIME) -> None:
        folder.check_labels(LABELS)
        self._session = runtime.on_device(folder, "model.onnx", _frames)
        self.frames = _frames(self._session)

    def __call__(self, faces: Sequence[Pixels], held_s: Sequence[float]) -> float:
        """Return the probability of stress. The faces are stretched to fill the model's frames."""
        used, slots = np.unique(resample_indices(held_s, self.frames), return_inverse=True)
        distinct = np.stack([faces[index] for index in used])
        return float(self._session(distinct[np.newaxis], slots[np.newaxis])[0][0, 1])


def _frames(session: Session) -> int:
    return int(session.input_shapes[1][1])
