"""The two landmark models: MediaPipe's face mesh, and dlib's predictor, which the papers use."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from stresslens_models.arrays import Floats, Pixels
from stresslens_models.folder import ModelError, ModelFolder
from stresslens_models.mtcnn import Mtcnn
from stresslens_models.runtime import DEFAULT_RUNTIME, Runtime

SIZE_PX = 192
Landmarker = Callable[[Pixels], tuple[Floats, float]]
POINTS = 68
# The face fills about two thirds of the crop.
MIN_FACE_PX = 0.4 * SIZE_PX
# dlib was trained on its own detector's square boxes, which leave out the forehead. Such a box has
# a side of SIDE times the height of MTCNN's box, and its centre lies DROP heights lower.
SIDE, DROP = 0.84, 0.08


class FaceMesh:
    def __init__(self, folder: ModelFolder, runtime: Runtime = DEFAULT_RUNTIME) -> None:
        self._session = runtime.on_cpu(folder)

    def __call__(self, crop: Pixels) -> tuple[Floats, float]:
        """Return the points (468, 3) in an RGB crop (192, 192, 3), and the chance of a face."""
        points, presence = self._session(crop[np.newaxis])
        return points[0], presence.item()


class DlibLandmarker:
    """Runs MTCNN on every frame, and then dlib."""

    def __init__(self, predictor: Path, detector: Mtcnn) -> None:
        try:
            import dlib
        except ImportError as error:
            message = "dlib is not installed. In a checkout: pip install '.[dlib]'"
            raise ModelError(message) from error
        try:
            self._predictor = dlib.shape_predictor(str(predictor))
        except RuntimeError as error:
            raise ModelError(f"{predictor} is not a dlib predictor. Is it unpacked?") from error
        self.version: str = dlib.__version__
        self._rectangle = dlib.rectangle
        self._detector = detector
        if len(self._points(np.zeros((8, 8, 3), np.uint8), np.array([0, 0, 8, 8]))) != POINTS:
            raise ModelError(f"{predictor} is not dlib's predictor of {POINTS} points.")

    def __call__(self, crop: Pixels) -> tuple[Floats, float]:
        """Return points and presence as `FaceMesh` does, but the points (68, 3) have no depth."""
        boxes = [face.box for face in self._detector(crop, MIN_FACE_PX)]
        whole = np.array([SIZE_PX / 6] * 2 + [5 * SIZE_PX / 6] * 2, np.float32)
        box = min(boxes, key=lambda each: float(np.abs(each - whole).sum()), default=whole)
        return self._points(crop, box), float(bool(boxes))

    def _points(self, crop: Pixels, box: Floats) -> Floats:
        left, top, right, bottom = box.tolist()
        x, y = (left + right) / 2, (top + bottom) / 2 + DROP * (bottom - top)
        half = SIDE * (bottom - top) / 2
        square = self._rectangle(*map(round, (x - half, y - half, x + half, y + half)))
        shape = self._predictor(np.ascontiguousarray(crop), square)
        return np.array([(point.x + 0.5, point.y + 0.5, 0) for point in shape.parts()], np.float32)
