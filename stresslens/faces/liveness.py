"""Tells a live face from a still picture, such as a poster or a profile photo.

A picture may move, as when the camera is hand-held, but only as a whole. A live face also changes
in ways that no shift, turn or zoom explains. This is no guard against someone who means to deceive.
"""

import math
from collections import deque
from collections.abc import Callable

import cv2
import numpy as np

from stresslens.faces.alignment import DETAIL_PX
from stresslens.faces.detection import band_pass
from stresslens.faces.extractor import AlignedFace, UnusableFace
from stresslens_models.arrays import Floats

CHECK_EVERY_S = 0.3
# Each check compares the face with the one this many checks ago, and twice as many. It must differ
# from both, because a picture that someone walked past looks the same again afterwards.
LOOK_BACK = 4
# Noise and compression change a small face more, so a change must pass NOISE + NOISE_PX / the
# face's size. Photos that were filmed by a shaking camera, shaded or partly covered passed it in up
# to 21% of their checks, and the calmest people in the development clips in 52%.
NOISE, NOISE_PX = 0.07, 7
MIN_CHANGES = 2
MIN_CHANGED_SHARE = 0.3
# A face that cannot be scored has no crop, so there its box must move by this share of its size.
BOX_MOVED = 0.04
# The checks must span this long before a face is called live, and before it is called still.
LIVE_AFTER_S, STILL_AFTER_S = 0.6, 1.2
# A face that has changed this often, and is live, needs no more checks.
SETTLED_CHANGES = 12
# Both halves of a face must change, as whatever covers or cuts off a picture comes from one side.
HALVES = np.s_[8:44, 9:25], np.s_[8:44, 23:39]
Y, X = np.mgrid[:DETAIL_PX, :DETAIL_PX].astype(np.float32) / DETAIL_PX - 0.5


class ChangeCounter:
    """Counts how often a face's crop, or its box, has changed when it was checked."""

    def __init__(self) -> None:
        self._past: deque[Floats] = deque(maxlen=2 * LOOK_BACK)
        self._first_s = self._last_s = -math.inf
        self._changes = 0
        self.count = 0

    @property
    def live(self) -> bool:
        least = max(min(MIN_CHANGES, self.count), MIN_CHANGED_SHARE * self.count)
        return self.spans(LIVE_AFTER_S) and self._changes >= least

    def spans(self, least_s: float) -> bool:
        return self.count > 0 and round(self._last_s - self._first_s, 3) >= least_s

    def due(self, t_s: float) -> bool:
        settled = self._changes >= SETTLED_CHANGES and self.live
        return not settled and round(t_s - self._last_s, 3) >= CHECK_EVERY_S

    def add(self, t_s: float, now: Floats, differs: Callable[[Floats], bool]) -> None:
        if past := self._past:
            self._changes += all(differs(past[at]) for at in {0, max(len(past) - LOOK_BACK, 0)})
            self.count += 1
        else:
            self._first_s = t_s
        past.append(now)
        self._last_s = t_s


class Liveness:
    """Decides whether one person is `live` or `still`. At first a face is neither."""

    def __init__(self) -> None:
        self._crops, self._boxes = ChangeCounter(), ChangeCounter()

    @property
    def live(self) -> bool:
        return self._best.live

    @property
    def still(self) -> bool:
        return self._best.spans(STILL_AFTER_S) and not self.live

    @property
    def _best(self) -> ChangeCounter:
        """Crops tell more than boxes do, unless there are hardly any."""
        few = self._crops.count < min(LOOK_BACK, self._boxes.count)
        return self._boxes if few else self._crops

    def add(self, t_s: float, face: AlignedFace | UnusableFace) -> None:
        size_px = max(*face.box[2:], 1)
        if isinstance(face, UnusableFace):
            if self._boxes.due(t_s):
                box, least_px = np.array(face.box, np.float32), BOX_MOVED * size_px
                self._boxes.add(t_s, box, lambda old: bool(np.abs(box - old).max() > least_px))
        elif self._crops.due(t_s):
            grey = np.asarray(cv2.cvtColor(face.colour, cv2.COLOR_RGB2GRAY), np.uint8)
            now, noise = band_pass(grey, 1, 2.5), NOISE + NOISE_PX / size_px
            self._crops.add(t_s, now, lambda old: _change(old, now) > noise)


def _change(before: Floats, after: Floats) -> float:
    """Return the difference left once small movements, contrast and sharpness are fitted away."""
    mean = (before + after) / 2
    down, across = np.gradient(mean)
    movements = [slope * place for slope in (across, down) for place in (1, X, Y)]
    causes = np.stack([*movements, mean, np.ones_like(mean), cv2.Laplacian(mean, -1)], axis=-1)
    changes = []
    for half in HALVES:
        fitted = causes[half].reshape(-1, causes.shape[-1])
        difference = (after - before)[half].ravel()
        residual = difference - fitted @ np.linalg.lstsq(fitted, difference)[0]
        changes.append(float(residual.std() / (mean[half].std() + 1e-6)))
    return min(changes)
