"""Blinks and eye closure, from how open the eyelids' landmarks are."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from stresslens.signals.series import Doubles
from stresslens_models.arrays import Floats

# Upper and lower lids, then corners, of both eyes.
_FROM, _TO = np.array([37, 38, 43, 44, 36, 42]), np.array([41, 40, 47, 46, 39, 45])
_SPANS = np.eye(68, dtype=np.float32)[_FROM] - np.eye(68, dtype=np.float32)[_TO]
# Below this rate, blinks fall between frames: see `benchmarks/blinks.py`.
MIN_FPS = 7
RATE_HZ = 60
# A blink narrows the eyes to this share of how they were just before and after. The mesh's lids
# follow real ones only part of the way. Set on the development clips.
BLINK_SHARE = 0.815
AROUND_S = (0.15, 0.5)
APART_S = 0.25
# Of that person's usual opening.
CLOSED_SHARE = 0.7


def openness(points: Floats) -> float:
    """The eyes' height over their width."""
    *heights, left, right = (math.hypot(*each) for each in (_SPANS @ points).tolist())
    return float(sum(heights) / (2 * (left + right) + 1e-9))


def blinks(t_s: Doubles, opening: Doubles) -> int:
    """In one unbroken run of frames."""
    near, far = (round(each * RATE_HZ) for each in AROUND_S)
    even = np.interp(np.arange(t_s[0], t_s[-1], 1 / RATE_HZ), t_s, opening)
    around = sliding_window_view(np.pad(even, far, "reflect"), far - near)
    # Sorting such short rows is several times quicker than `np.median`.
    medians = np.sort(around, axis=1)[:, (far - near) // 2]
    before, after = medians[: len(even)], medians[-len(even) :]
    # Eyes that were wide open and return to normal have not blinked.
    dips = (even < BLINK_SHARE * (before + after) / 2) & (even < 0.9 * np.minimum(before, after))
    (moments,) = dips.nonzero()
    return int(np.count_nonzero(np.diff(moments, prepend=-np.inf) > APART_S * RATE_HZ))


def closed(opening: Doubles, held_s: Doubles) -> NDArray[np.bool_]:
    usual = np.percentile(opening, 80, weights=held_s, method="inverted_cdf")
    return np.asarray(opening < CLOSED_SHARE * usual)
