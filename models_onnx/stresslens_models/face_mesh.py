"""MediaPipe's face mesh."""

from collections.abc import Callable

import numpy as np

from stresslens_models.arrays import Floats, Pixels
from stresslens_models.folder import ModelFolder
from stresslens_models.runtime import DEFAULT_RUNTIME, Runtime

SIZE_PX = 192
Landmarker = Callable[[Pixels], tuple[Floats, float]]


class FaceMesh:
    def __init__(self, folder: ModelFolder, runtime: Runtime = DEFAULT_RUNTIME) -> None:
        self._session = runtime.on_cpu(folder)

    def __call__(self, crop: Pixels) -> tuple[Floats, float]:
        """Return the points (468, 3) in an RGB crop (192, 192, 3), and the chance of a face."""
        points, presence = self._session(crop[np.newaxis])
        return points[0], presence.item()
