"""MTCNN: a network proposes faces over an image pyramid, and two more filter and refine them."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from stresslens_models.arrays import Floats, Pixels
from stresslens_models.folder import ModelFolder
from stresslens_models.runtime import DEFAULT_RUNTIME, Runtime

CELL_PX = 12
CELL_STRIDE_PX = 2
ONET_PX = 48
PYRAMID_STEP = 0.709
# Each network has a threshold. The first two are facenet-pytorch's. Its last is 0.7, but here a
# false face costs more than a late one.
MIN_PROBABILITY = (0.6, 0.7, 0.9)
# This bounds the work on a picture full of face-like texture.
MAX_CANDIDATES = 256


@dataclass(frozen=True)
class FaceBox:
    box: Floats  # left, top, right, bottom
    eyes: Floats  # (2, 2): x and y of the eye on the picture's left, then of the other


class Mtcnn:
    def __init__(self, folder: ModelFolder, runtime: Runtime = DEFAULT_RUNTIME) -> None:
        self._pnet = runtime.on_cpu(folder, "pnet.onnx")
        self._rnet = runtime.on_cpu(folder, "rnet.onnx")
        self._onet = runtime.on_cpu(folder, "onet.onnx")

    def __call__(self, rgb: Pixels, min_face_px: float) -> list[FaceBox]:
        boxes = self._propose(rgb, min_face_px)
        if len(boxes):
            offsets, scores = self._rnet(_crops(rgb, boxes, 24))
            keep = _suppress(boxes, scores, MIN_PROBABILITY[1], 0.7)
            boxes = _squared(_shifted(boxes[keep], offsets[keep]))
        if not len(boxes):
            return []
        offsets, points, scores = self._onet(_crops(rgb, boxes, ONET_PX))
        eyes = points.reshape(-1, 2, 5)[:, :, :2].transpose(0, 2, 1)
        eyes = boxes[:, None, :2] + eyes * _sizes(boxes)[:, None]
        boxes = _shifted(boxes, offsets)
        keep = _suppress(boxes, scores, MIN_PROBABILITY[2], 0.7, of_smaller=True)
        return [FaceBox(boxes[i], eyes[i]) for i in keep]

    def probability(self, crop: Pixels) -> float:
        """Return the last network's probability that an RGB crop (48, 48, 3) shows a face."""
        return float(self._onet(crop[np.newaxis])[2][0])

    def _propose(self, rgb: Pixels, min_face_px: float) -> Floats:
        size = np.array(rgb.shape[1::-1])
        level, scale = rgb, CELL_PX / min_face_px
        found = [np.empty((0, 9), np.float32)]
        while size.min() * scale >= CELL_PX:
            level_size = np.rint(size * scale).astype(int)
            level = _resized(level, *level_size)
            offsets, scores = (output[0] for output in self._pnet(level[np.newaxis]))
            rows, columns = np.nonzero(scores >= MIN_PROBABILITY[0])
            corners = CELL_STRIDE_PX * np.column_stack([columns, rows])
            cells = np.hstack([corners, corners + CELL_PX]) * np.tile(size / level_size, 2)
            table = np.column_stack([cells, offsets[:, rows, columns].T, scores[rows, columns]])
            found.append(table[_suppress(table[:, :4], table[:, 8], MIN_PROBABILITY[0], 0.5)])
            scale *= PYRAMID_STEP
        table = np.concatenate(found, dtype=np.float32)
        table = table[_suppress(table[:, :4], table[:, 8], MIN_PROBABILITY[0], 0.7)]
        return _squared(_shifted(table[:, :4], table[:, 4:8]))


def overlaps(box: Floats, boxes: Floats, *, of_smaller: bool = False) -> Floats:
    """Return the area that `box` shares with each of `boxes`, over their union or the smaller."""
    sides = np.minimum(box[2:], boxes[:, 2:]) - np.maximum(box[:2], boxes[:, :2])
    shared = np.maximum(sides, 0).prod(axis=1)
    area, areas = _sizes(box).prod(), _sizes(boxes).prod(axis=1)
    whole = np.minimum(area, areas) if of_smaller else area + areas - shared
    return np.asarray(shared / np.maximum(whole, 1e-6), np.float32)


def _suppress(
    boxes: Floats, scores: Floats, min_score: float, max_overlap: float, *, of_smaller: bool = False
) -> NDArray[np.intp]:
    """Return the indices of the boxes that score enough and that no better box overlaps."""
    order = np.argsort(-scores, kind="stable")
    order = order[scores[order] >= min_score]
    keep: list[int] = []
    while len(order) and len(keep) < MAX_CANDIDATES:
        best, order = order[0], order[1:]
        keep.append(best)
        order = order[overlaps(boxes[best], boxes[order], of_smaller=of_smaller) <= max_overlap]
    return np.array(keep, np.intp)


def _sizes(boxes: Floats) -> Floats:
    return boxes[..., 2:] - boxes[..., :2]


def _shifted(boxes: Floats, offsets: Floats) -> Floats:
    return boxes + offsets * np.tile(_sizes(boxes), 2)


def _squared(boxes: Floats) -> Floats:
    centres, half = (boxes[:, :2] + boxes[:, 2:]) / 2, _sizes(boxes).max(axis=1, keepdims=True) / 2
    return np.hstack([centres - half, centres + half])


def _crops(rgb: Pixels, boxes: Floats, size_px: int) -> Pixels:
    crops = []
    for left, top, right, bottom in boxes.tolist():
        side = max(round(right - left), 1)
        centre = (left + right - 1) / 2, (top + bottom - 1) / 2
        patch = cv2.getRectSubPix(rgb, (side, side), centre)
        crops.append(_resized(np.asarray(patch, np.uint8), size_px, size_px))
    return np.stack(crops)


def _resized(rgb: Pixels, width: int, height: int) -> Pixels:
    # Bilinear sampling sees every pixel down to half size, and is much quicker than averaging.
    method = cv2.INTER_AREA if len(rgb) > 2 * height else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(rgb, (width, height), interpolation=method), np.uint8)
