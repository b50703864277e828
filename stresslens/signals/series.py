"""Frames' measurements as time series: their unbroken runs, even resampling and spectra."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]

RATE_HZ = 15
# Below this, a fast pulse would fold onto a slow one.
MIN_FPS = 7
MAX_GAP_S = 0.5
# Spectra are taken over stretches of about this length, and no shorter than the least.
STRETCH_S, LEAST_S = 15, 7.5
# With this many points, a spectrum's index is its beats per minute.
POINTS = 60 * RATE_HZ


def runs(t_s: Doubles) -> list[NDArray[np.intp]]:
    """The indices of each unbroken run of frames."""
    return np.split(np.arange(len(t_s)), np.flatnonzero(np.diff(t_s) > MAX_GAP_S) + 1)


def even_stretches(t_s: Doubles, values: Doubles) -> Iterator[Doubles]:
    """Evenly resampled by timestamp. Each sample is a mean, so that a quick flicker is lost."""
    for run in runs(t_s):
        span_s = float(np.ptp(t_s[run]))
        if span_s >= LEAST_S and len(run) / span_s >= MIN_FPS:
            fine_s = t_s[run[0]] + np.arange(int(span_s * RATE_HZ) * 8) / (8 * RATE_HZ)
            columns = [np.interp(fine_s, t_s[run], c) for c in values[run].reshape(len(run), -1).T]
            even = np.transpose(columns).reshape(-1, 8, *values.shape[1:]).mean(axis=1)
            yield from np.array_split(even, max(round(span_s / STRETCH_S), 1))


def mean_power(waves: Sequence[Doubles]) -> Doubles:
    """The mean of the waves' power spectra, taken along their first axis."""
    spectra = [np.abs(np.fft.rfft(each, POINTS, axis=0)) ** 2 for each in waves]
    return np.asarray(np.mean(spectra, axis=0))
