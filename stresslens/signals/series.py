"""What the signals share: unbroken runs of frames, even resampling and spectra."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from stresslens.estimator import Doubles, Series, Value

RATE_HZ = 15
# Below this, a fast pulse would fold onto a slow one, and blinks would fall between frames.
MIN_FPS = 7
MAX_GAP_S = 0.5
REPEAT_FPS = 10
# Spectra are taken over stretches of about this length, and no shorter than the least.
STRETCH_S, LEAST_S = 15, 7.5
# With this many points, a spectrum's index is its beats per minute.
POINTS = 60 * RATE_HZ


def at_constant_rate(series: Series[Value]) -> Series[Value]:
    """Repeat the held frames of a variable-rate video, so that it gives what a constant rate would.

    If hardly any frames come quickly, the rate is just low, and nothing is known in between.
    """
    if np.count_nonzero(series.held_s <= 1 / MIN_FPS) < MIN_FPS:
        return series
    counts = np.where(series.held_s > MAX_GAP_S, np.round(series.held_s * REPEAT_FPS), 1).astype(
        int
    )
    source = np.repeat(np.arange(len(counts)), counts)
    held_s = (series.held_s / counts)[source]
    t_s = series.t_s[source] + (np.arange(len(source)) - np.searchsorted(source, source)) * held_s
    return Series(
        [series.values[index] for index in source.tolist()], t_s, held_s, series.quality[source]
    )


def runs(t_s: Doubles) -> list[NDArray[np.intp]]:
    """Return the indices of each unbroken run of frames."""
    return np.split(np.arange(len(t_s)), np.flatnonzero(np.diff(t_s) > MAX_GAP_S) + 1)


def even_stretches(t_s: Doubles, values: Doubles) -> Iterator[Doubles]:
    """Resample each run evenly. Each sample is a mean, so that a quick flicker is lost."""
    for run in runs(t_s):
        span_s = float(np.ptp(t_s[run]))
        if span_s >= LEAST_S and len(run) / span_s >= MIN_FPS:
            fine_s = t_s[run[0]] + np.arange(int(span_s * RATE_HZ) * 8) / (8 * RATE_HZ)
            columns = [np.interp(fine_s, t_s[run], c) for c in values[run].reshape(len(run), -1).T]
            even = np.transpose(columns).reshape(-1, 8, *values.shape[1:]).mean(axis=1)
            yield from np.array_split(even, max(round(span_s / STRETCH_S), 1))


def mean_power(waves: Sequence[Doubles]) -> Doubles:
    """Return the mean of the waves' power spectra, taken along their first axis."""
    spectra = [np.abs(np.fft.rfft(each, POINTS, axis=0)) ** 2 for each in waves]
    return np.asarray(np.mean(spectra, axis=0))
