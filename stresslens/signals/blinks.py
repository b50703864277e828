"""Blinks and eye closure, from the eyelids' landmarks.

The mesh draws eyes on dark lenses too, so frames in which lenses hide the eyes are left out.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from stresslens.estimator import Doubles, Estimator, FaceFrame, Series, ratio
from stresslens.faces.alignment import DETAIL_PX
from stresslens.faces.extractor import AlignedFace
from stresslens.schema import Signals
from stresslens.signals.series import MIN_FPS, at_constant_rate, runs
from stresslens_models.arrays import Floats

# Upper and lower lids, then corners, of both eyes.
_FROM, _TO = np.array([37, 38, 43, 44, 36, 42]), np.array([41, 40, 47, 46, 39, 45])
_SPANS = np.eye(68, dtype=np.float32)[_FROM] - np.eye(68, dtype=np.float32)[_TO]
# The openness is resampled at this rate.
RATE_HZ = 60
# A rate or a share needs this much time behind it.
MIN_SEEN_S = 5.0
# A blink narrows the eyes to this share of how they were just before and after. The mesh's lids
# follow real ones only part of the way. Set on the development clips.
BLINK_SHARE = 0.815
BLINK_CONTEXT_S = (0.15, 0.5)
APART_S = 0.25
# Eyes count as closed below this share of that person's usual opening.
CLOSED_SHARE = 0.7

# Pixels of the aligned face, down from an eye's centre and across towards the nose. The lower lid
# and the skin under it are the parts that brows, lashes, make-up and sockets darken least.
UNDER_EYE = np.mgrid[1:5, -4:5].reshape(2, -1)
CHEEK = np.mgrid[11:15, -3:6].reshape(2, -1)
# A lens is far darker than the cheek, or has little detail and is somewhat darker, as on dark skin.
# The patches and these numbers are from a search on FERPlus's training faces and on the drawn
# lenses of `benchmarks/blinks.py`, at about 3 false alarms in 1,000 FERPlus faces.
DARK_SHARE = 0.54
PLAIN_SHARE, DETAIL_WEIGHT = 0.85, 3
# In a video, a frame is also left out if over this share of the time around it is hidden.
AROUND_S, HIDDEN_SHARE = 1.5, 0.25

_EYES = np.array([np.isin(range(68), range(first, first + 6)) / 6 for first in (36, 42)], "f4")
# Flat offsets by eye, patch and pixel.
_OFFSETS = np.array(
    [
        [DETAIL_PX * down + inwards * across for down, across in (UNDER_EYE, CHEEK)]
        for inwards in (1, -1)
    ]
)
_LOW, _MEDIAN, _HIGH = (round(share * (UNDER_EYE.shape[1] - 1)) for share in (0.1, 0.5, 0.8))


class BlinkSums(NamedTuple):
    lids_seen_s: float
    closed_s: float
    countable_s: float  # The time with frames close enough together to catch a blink.
    blinks: int


class BlinkEstimator(Estimator[float | None, BlinkSums]):
    def read(self, frames: Sequence[FaceFrame]) -> list[float | None]:
        return [None if eyes_hidden(each.face) else openness(each.face.points) for each in frames]

    def frame_fields(self, value: float | None) -> dict[str, Any]:
        return {"eye_openness": value and round(value, 3)}

    def measure(self, series: Series[float | None]) -> BlinkSums:
        series = at_constant_rate(series)
        opening = np.array(series.values, float)
        visible = in_view(series.t_s, series.held_s, np.isnan(opening))
        t_s, held_s, opening = series.t_s[visible], series.held_s[visible], opening[visible]
        seen_s, closed_s, countable_s, blinks = 0.0, 0.0, 0.0, 0
        if held_s.sum() >= MIN_SEEN_S:
            seen_s, closed_s = float(held_s.sum()), float(held_s @ closed(opening, held_s))
        for run in runs(t_s):
            span_s = float(np.ptp(t_s[run])) if len(run) else 0
            if span_s >= 1 and (len(run) - 1) / span_s >= MIN_FPS:
                countable_s += span_s
                blinks += count_blinks(t_s[run], opening[run])
        return BlinkSums(seen_s, closed_s, countable_s, blinks)

    def report(self, sums: BlinkSums) -> Signals:
        countable_s = sums.countable_s if sums.countable_s >= MIN_SEEN_S else 0
        return Signals(
            blinks_per_min=ratio(60 * sums.blinks, countable_s, 1),
            eyes_closed=ratio(sums.closed_s, sums.lids_seen_s, 3),
        )


def openness(points: Floats) -> float:
    """Return the eyes' height over their width."""
    *heights, left, right = (math.hypot(*each) for each in (_SPANS @ points).tolist())
    return float(sum(heights) / (2 * (left + right) + 1e-9))


def count_blinks(t_s: Doubles, opening: Doubles) -> int:
    """Count the blinks in one unbroken run of frames."""
    near, far = (round(each * RATE_HZ) for each in BLINK_CONTEXT_S)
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


def eyes_hidden(face: AlignedFace) -> bool:
    """Tell whether lenses hide both eyes, by comparing each with its own cheek."""
    for (x, y), offsets in zip((_EYES @ face.points).tolist(), _OFFSETS, strict=True):
        centre = DETAIL_PX * int((y + 0.5) * DETAIL_PX) + int((x + 0.5) * DETAIL_PX)
        # Skin is brightest in red, so it differs most from a lens there.
        reds = face.colour.take(3 * (centre + offsets), mode="clip")
        reds.sort()
        under_eye, cheek = reds.tolist()
        detail = under_eye[_MEDIAN] - under_eye[_LOW]
        dark = under_eye[_HIGH] < DARK_SHARE * cheek[_MEDIAN]
        plain = under_eye[_MEDIAN] + DETAIL_WEIGHT * detail < PLAIN_SHARE * cheek[_MEDIAN]
        if not (dark or plain):
            return False
    return True


def in_view(t_s: Doubles, held_s: Doubles, hidden: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Tell which frames show the eyes, allowing for reflections that make lenses look clear."""
    first, last = np.searchsorted(t_s, [t_s - AROUND_S, t_s + AROUND_S])
    hidden_s, all_s = (np.append(0, np.cumsum(each)) for each in (held_s * hidden, held_s))
    seldom = hidden_s[last] - hidden_s[first] <= HIDDEN_SHARE * (all_s[last] - all_s[first])
    return np.asarray(seldom & ~hidden)
