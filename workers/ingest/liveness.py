"""Telling a live face from a still picture, such as a poster or a profile photo.

A picture may move, as when the camera is hand-held, but only as a whole. A live face also changes
in ways that no shift, turn or zoom explains. This is no guard against someone who means to deceive.
"""

import math
from collections import deque

import cv2
import numpy as np

from models_onnx.arrays import Floats
from workers.ingest.alignment import DETAIL_PX
from workers.ingest.observation import AlignedFace

CHECK_EVERY_S = 0.3
# Each check looks back this many checks, and twice as many. A face has changed if it is unlike
# both, as a picture that someone walked past is like itself again afterwards.
LOOK_BACK = 4
# Noise and compression change a small face more. Photos that were filmed with both, by a shaking
# camera, stayed under NOISE + NOISE_PX / the face's width, and the calmest real clips passed it.
NOISE, NOISE_PX = 0.06, 6.5
MIN_CHANGES = 2
MIN_CHANGED_SHARE = 0.1
MIN_CHECKS = 4
# A face that has changed this often, and is live, needs no more checks.
SETTLED_CHANGES = 12
INNER = np.s_[6:44, 8:40]
Y, X = np.mgrid[:DETAIL_PX, :DETAIL_PX].astype(np.float32) / DETAIL_PX - 0.5


class Liveness:
    """One person's checks. At first a face is neither `live` nor `still`."""

    def __init__(self) -> None:
        self._past: deque[Floats] = deque(maxlen=2 * LOOK_BACK)
        self._checked_s = -math.inf
        self._checks = self._changes = 0

    @property
    def live(self) -> bool:
        return self._changes >= max(MIN_CHANGES, MIN_CHANGED_SHARE * self._checks)

    @property
    def still(self) -> bool:
        return self._checks >= MIN_CHECKS and not self.live

    def add(self, t_s: float, face: AlignedFace) -> None:
        settled = self._changes >= SETTLED_CHANGES and self.live
        if settled or round(t_s - self._checked_s, 3) < CHECK_EVERY_S:
            return
        shade = np.log(cv2.cvtColor(face.colour, cv2.COLOR_RGB2GRAY) + np.float32(8))
        now = cv2.GaussianBlur(shade, (0, 0), 1) - cv2.GaussianBlur(shade, (0, 0), 5)
        if past := self._past:
            noise = NOISE + NOISE_PX / max(*face.box[2:], 1)
            earlier = {0, max(len(past) - LOOK_BACK, 0)}
            self._changes += all(_change(past[index], now) > noise for index in earlier)
            self._checks += 1
        self._past.append(np.asarray(now, np.float32))
        self._checked_s = t_s


def _change(before: Floats, after: Floats) -> float:
    """The difference that is left once small movements, contrast and sharpness are fitted away."""
    mean = (before + after) / 2
    down, across = np.gradient(mean)
    movements = [slope * place for slope in (across, down) for place in (1, X, Y)]
    causes = np.stack([*movements, mean, np.ones_like(mean), cv2.Laplacian(mean, -1)], axis=-1)
    causes, difference = (
        causes[INNER].reshape(-1, causes.shape[-1]),
        (after - before)[INNER].ravel(),
    )
    left = difference - causes @ np.linalg.lstsq(causes, difference)[0]
    return float(left.std() / (mean[INNER].std() + 1e-6))
