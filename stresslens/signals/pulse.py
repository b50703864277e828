"""The pulse in the skin's colour, by POS (Wang et al. 2017).

A wrong pulse is worse than none, so a beat is dropped if flicker, a codec or motion may explain it.
Looped video and a nodding head tint the skin as a pulse does. `python -m benchmarks.pulse` makes
the kinds of recording on which the limits were set.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from stresslens.estimator import Doubles, Estimator, FaceFrame, Series, ratio
from stresslens.faces.alignment import DETAIL_PX
from stresslens.schema import Box, Signals
from stresslens.signals.series import POINTS, RATE_HZ, at_constant_rate, even_stretches, mean_power
from stresslens_models.arrays import Floats, Pixels

# Forehead, cheeks and the bridge of the nose. Each patch is a soft blot that follows the mean of
# these landmarks, shifted down and sized across and down in sides of the aligned square.
PATCHES = (
    ((21, 22), -0.094, (0.125, 0.042)),
    ((36, 31, 3, 39), 0.031, (0.056, 0.063)),
    ((45, 35, 13, 42), 0.031, (0.056, 0.063)),
    ((28,), 0, (0.042, 0.063)),
)
_MEANS = np.array([np.isin(range(68), near) / len(near) for near, _, _ in PATCHES], np.float32)
_SHIFTS = np.array([(0, down) for _, down, _ in PATCHES], np.float32)
_SHARPNESS = -0.5 / np.array([size for _, _, size in PATCHES], np.float32)[..., None] ** 2
_PLACES = (np.arange(DETAIL_PX, dtype=np.float32) + 0.5) / DETAIL_PX - 0.5
_ONES = np.ones((DETAIL_PX, 1), np.float32)

POS_S = 1.6
SLOWEST, FASTEST = 42, 180
BAND = np.arange(SLOWEST, FASTEST + 1)
# How many times the noise around it a peak must reach, in the mean of one, two or more stretches,
# and how many times any other peak. Noise alone passes both less than once in a hundred.
OVER_NOISE = (20, 7.5, 6.5)
OVER_RIVALS = 2.5
# Blood changes green by more than red, and blue by no more than green, though a codec blurs that.
# Motion and white light change all three alike, and a tinted lamp steps evenly from red to blue.
# These bound blue's step, green's lead as a share of green, and that lead's amplitude.
MOST_BLUE = 0.6
COLOURED_SHARE = 0.1
FAINTEST = 0.0003
# Green's change, as a multiple of its lead over red. Blood gives 1.75, and planted pulses gave 1.1
# or more. A codec's rounding lifts red and blue in some frames of each group, and that quick beat
# folds onto a heart rate when only some frames are read. It gave 0.6 or less.
LEAST_GREEN = 0.85
# A beat in the skin's brightness counts as flicker from this many times the noise.
FLICKER = 30
# The picture is frozen for this long if no patch's colour varies as much as in the faintest pulse.
FROZEN_S = 0.5
# A pulse's quality runs from 0 to 1. From this on, its rate can be believed.
MIN_QUALITY = 0.5

# A third of the landmarks inside the jaw tell as much as all of them.
LANDMARKS = np.s_[:, 17::3]
# The landmarks' motion is taken over 0.2 s, and compared with itself at least 0.4 s later, for at
# least 3 s. All three are in samples.
STEP, LEAST_LAG, LEAST_OVERLAP = 3, 6, 3 * RATE_HZ
# Real clips matched themselves by up to 0.32, and nearly all re-encoded loops by over 0.7.
LOOP_SIMILARITY = 0.45
# How many times the noise around it a beat must reach. Under planted pulses the landmarks reached
# 2.6 and the box 5.1. At half of the pulse's rate they reached 5.2 and 16, as motion is slow.
LANDMARK_BEAT, BOX_BEAT, HALF_RATE_FACTOR = 5, 10, 2
# A pulse's colour alone moves the landmarks of a photo: by up to 0.00035 of the face's side for
# a pulse of 1.5%. Less than twice that is not taken for motion.
LEAST_STEP = 0.0007
# The box is rounded to pixels, which can make a beat of 0.64 px. The heart itself also shakes the
# head, for which about 0.3 mm is allowed, as a share of the face's size.
ROUNDING_PX, HEART_SHAKE = 0.7, 0.002


class SkinSample(NamedTuple):
    patches: Floats
    points: Floats
    box: Box


class PulseSums(NamedTuple):
    measured_s: float = 0
    quality_s: float = 0
    clear_s: float = 0
    bpm_s: float = 0


class PulseEstimator(Estimator[SkinSample, PulseSums]):
    def read(self, frames: Sequence[FaceFrame]) -> list[SkinSample]:
        faces = (frame.face for frame in frames)
        return [SkinSample(skin(face.colour, face.points), face.points, face.box) for face in faces]

    def measure(self, series: Series[SkinSample]) -> PulseSums:
        series = at_constant_rate(series)
        patches, points, boxes = (
            np.array(each, float) for each in zip(*series.values, strict=True)
        )
        live = ~frozen(series.t_s, patches)
        if not live.any() or not (found := pulse(t_s := series.t_s[live], patches[live])):
            return PulseSums()
        if found.quality < MIN_QUALITY:
            return PulseSums(found.length_s, found.length_s * found.quality)
        if motion_explains(found.bpm, t_s, points[live], boxes[live]):
            return PulseSums(found.length_s)
        return PulseSums(*(found.length_s * each for each in (1, found.quality, 1, found.bpm)))

    def report(self, sums: PulseSums) -> Signals:
        mostly_clear = 2 * sums.clear_s > sums.measured_s
        return Signals(
            heart_rate_bpm=ratio(sums.bpm_s, sums.clear_s, 1) if mostly_clear else None,
            pulse_quality=ratio(sums.quality_s, sums.measured_s, 2),
        )


class Pulse(NamedTuple):
    length_s: float
    bpm: float
    quality: float


def skin(face: Pixels, points: Floats) -> Floats:
    """Return the red, green and blue of each patch of an aligned face: (4, 3)."""
    # This runs on every frame, and `clip` and `sum` cost more than the arithmetic does.
    centres = np.minimum(np.maximum(_MEANS @ points + _SHIFTS, -0.5), 0.5)
    blots = np.exp(_SHARPNESS * np.square(_PLACES - centres[..., None]))
    blots /= blots @ _ONES
    rows = blots[:, 1] @ face.reshape(DETAIL_PX, -1).astype(np.float32)
    return np.asarray((blots[:, :1] @ rows.reshape(len(PATCHES), -1, 3))[:, 0], np.float32)


def frozen(t_s: Doubles, patches: Doubles) -> NDArray[np.bool_]:
    """Tell which frames repeat one picture, in which a codec's changes would pass for a pulse."""
    _, starts, counts = np.unique((t_s - t_s[0]) // FROZEN_S, return_index=True, return_counts=True)
    lead = np.log1p(patches[..., 1]) - np.log1p(patches[..., 0])
    spread = np.maximum.reduceat(lead, starts) - np.minimum.reduceat(lead, starts)
    return np.repeat((spread.max(axis=1) < 2 * FAINTEST) & (counts > 2), counts)


def pulse(t_s: Doubles, patches: Doubles) -> Pulse | None:
    """Find the pulse in frames' times and their `skin` (n, 4, 3), unless they are too few."""
    if not (stretches := list(even_stretches(t_s, np.maximum(patches, 1)))):
        return None
    power, bpm = mean_power([_wave(each) for each in stretches]), BAND
    heights = _heights(power)
    peak = int(bpm[heights.argmax()])
    # The second harmonic is the pulse's own.
    rival = heights[(np.abs(bpm - peak) > 10) & (np.abs(bpm - 2 * peak) > 10)].max()
    bar = max(OVER_NOISE[min(len(stretches), len(OVER_NOISE)) - 1], OVER_RIVALS * rival)
    sound = SLOWEST < peak < FASTEST and _is_blood(stretches, peak) and not _flickers(stretches)
    height = heights.max() * sound
    near = np.arange(peak - 2, peak + 3)
    centre = float(np.average(near, weights=power[near] ** 2 + 1e-60))
    return Pulse(sum(map(len, stretches)) / RATE_HZ, centre, float(height / (height + bar)))


def _heights(power: Doubles) -> Doubles:
    """Return the power at each rate in BAND, as a multiple of the noise around it."""
    nearby = sliding_window_view(np.pad(power[30:211], 30, "reflect"), 61)
    noise = np.maximum(np.median(nearby, axis=1)[BAND - 30], np.median(power[BAND]))
    return np.asarray(power[BAND] / (noise + 1e-30))


def _flickers(stretches: list[Doubles]) -> bool:
    """Tell whether the skin's brightness has a beat whose overtones may pass for a pulse."""
    greens = [each[..., 1].mean(axis=1) for each in stretches]
    heights = _heights(mean_power([np.diff(np.log(each)) for each in greens]))
    return heights.max() > FLICKER and not _is_blood(stretches, int(BAND[heights.argmax()]))


def _wave(patches: Doubles) -> Doubles:
    """Combine the patches into one wave, with less weight where and when motion disturbs them."""
    waves = np.array([_pos(patches[:, index]) for index in range(patches.shape[1])])
    wave = np.average(waves, axis=0, weights=1 / (waves.var(axis=1) + 1e-7))
    taper = np.hanning(2 * RATE_HZ + 1) / RATE_HZ
    unrest = np.convolve(np.pad(wave**2, RATE_HZ, "reflect"), taper, "valid")
    return np.asarray(wave / (unrest + np.median(unrest) + 1e-12))


def _pos(rgb: Doubles) -> Doubles:
    size = round(POS_S * RATE_HZ)
    windows = sliding_window_view(rgb, size, axis=0)
    red, green, blue = (windows / windows.mean(axis=2, keepdims=True)).transpose(1, 0, 2)
    first, second = green - blue, green + blue - 2 * red
    tuning = first.std(axis=1, keepdims=True) / (second.std(axis=1, keepdims=True) + 1e-9)
    waves = first + tuning * second
    places = sliding_window_view(np.arange(len(rgb)), size)
    return np.bincount(places.ravel(), (waves - waves.mean(axis=1, keepdims=True)).ravel()) / size


def _is_blood(stretches: list[Doubles], bpm: int) -> bool:
    amplitudes = []
    for patches in stretches:
        changes, taper = (patches / patches.mean(axis=0) - 1).mean(axis=1), np.hanning(len(patches))
        turning = np.exp(-2j * np.pi * bpm / POINTS * np.arange(len(patches)))
        amplitudes.append(2 * (taper * turning) @ changes / taper.sum())
    red, green, blue = np.transpose(amplitudes)
    lead = green - red
    strength = np.mean(np.abs(lead) ** 2)
    bluer = np.mean(((blue - green) * lead.conjugate()).real)
    greener = np.mean((green * lead.conjugate()).real)
    coloured = strength > COLOURED_SHARE**2 * np.mean(np.abs(green) ** 2)
    in_proportion = bluer < MOST_BLUE * strength and greener > LEAST_GREEN * strength
    return bool(in_proportion and coloured and strength > FAINTEST**2)


def motion_explains(bpm: float, t_s: Doubles, points: Doubles, boxes: Doubles) -> bool:
    """Tell whether repeated motion may be the cause of a beat at this rate in the skin's colour.

    It takes the times, landmarks (n, 68, 2) and boxes (n, 4) of the frames that gave the beat.
    """
    shapes = list(even_stretches(t_s, points[LANDMARKS].reshape(len(t_s), -1)))
    if _self_similarity(np.concatenate(shapes)) > LOOP_SIMILARITY:
        return True
    sizes = np.sqrt(boxes[:, 2] * boxes[:, 3])
    places = list(even_stretches(t_s, np.column_stack([boxes[:, :2] + boxes[:, 2:] / 2, sizes])))
    least_px = ROUNDING_PX + HEART_SHAKE * np.median(sizes)
    # A swing to either side can change the colour alike, which doubles its rate.
    for rate, factor in ((round(bpm), 1), (round(bpm / 2), HALF_RATE_FACTOR)):
        heights, amplitudes = _beat(shapes, rate)
        if heights.mean() > factor * LANDMARK_BEAT and _rms(amplitudes) > LEAST_STEP / 2:
            return True
        heights, amplitudes = _beat(places, rate)
        if np.any((heights > factor * BOX_BEAT) & (amplitudes > least_px)):
            return True
    return False


def _rms(values: Doubles) -> Doubles:
    return np.asarray(np.sqrt(np.mean(values**2, axis=-1, keepdims=True)))


def _self_similarity(shapes: Doubles) -> float:
    """Return the mean cosine between the landmarks' motion and its repetition at the best lag.

    Every moment counts alike, so that two similar blinks in a still face do not make a loop.
    """
    steps = shapes[STEP:] - shapes[:-STEP]
    directions, count = steps / np.maximum(_rms(steps), LEAST_STEP), len(steps)
    power = np.abs(np.fft.rfft(directions, 2 * count, axis=0)) ** 2
    by_lag = np.fft.irfft(power.mean(axis=1))[:count] / np.arange(count, 0, -1)
    return float(by_lag[LEAST_LAG:-LEAST_OVERLAP].max())


def _beat(stretches: list[Doubles], bpm: int) -> tuple[Doubles, Doubles]:
    """Return each column's power at this rate over the noise around it, and its amplitude."""
    power = mean_power([np.diff(each, axis=0) / len(each) for each in stretches])
    noise = np.median(power[max(bpm - 30, 5) : bpm + 31], axis=0)
    return power[bpm] / (noise + 1e-30), np.sqrt(power[bpm]) / np.sin(np.pi * bpm / POINTS)
