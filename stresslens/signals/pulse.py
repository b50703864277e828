"""The pulse in the skin's colour, by POS (Wang et al. 2017). A wrong one is worse than none."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from stresslens.faces.alignment import DETAIL_PX
from stresslens.signals.series import POINTS, RATE_HZ, Doubles, even_stretches, mean_power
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
FLICKER = 30  # times the noise
# The picture is frozen for this long if no patch's colour varies as much as in the faintest pulse.
FROZEN_S = 0.5


@dataclass(frozen=True)
class Pulse:
    """`quality` runs from 0 to 1. The rate can be believed from 0.5."""

    length_s: float
    bpm: float
    quality: float


def skin(face: Pixels, points: Floats) -> Floats:
    """The red, green and blue of each patch of an aligned face: (4, 3)."""
    # This runs on every frame, and `clip` and `sum` cost more than the arithmetic does.
    centres = np.minimum(np.maximum(_MEANS @ points + _SHIFTS, -0.5), 0.5)
    blots = np.exp(_SHARPNESS * np.square(_PLACES - centres[..., None]))
    blots /= blots @ _ONES
    rows = blots[:, 1] @ face.reshape(DETAIL_PX, -1).astype(np.float32)
    return np.asarray((blots[:, :1] @ rows.reshape(len(PATCHES), -1, 3))[:, 0], np.float32)


def frozen(t_s: Doubles, patches: Doubles) -> NDArray[np.bool_]:
    """Which frames repeat one picture. They hold no pulse, and a codec's changes would make one."""
    _, starts, counts = np.unique((t_s - t_s[0]) // FROZEN_S, return_index=True, return_counts=True)
    lead = np.log1p(patches[..., 1]) - np.log1p(patches[..., 0])
    spread = np.maximum.reduceat(lead, starts) - np.minimum.reduceat(lead, starts)
    return np.repeat((spread.max(axis=1) < 2 * FAINTEST) & (counts > 2), counts)


def pulse(t_s: Doubles, patches: Doubles) -> Pulse | None:
    """From frames' times and their `skin` (n, 4, 3). None if they are too few to try."""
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
    """Over the band: the power, as a multiple of the noise around it."""
    nearby = sliding_window_view(np.pad(power[30:211], 30, "reflect"), 61)
    noise = np.maximum(np.median(nearby, axis=1)[BAND - 30], np.median(power[BAND]))
    return np.asarray(power[BAND] / (noise + 1e-30))


def _flickers(stretches: list[Doubles]) -> bool:
    """Whether the skin's brightness has a beat that is no pulse. Its overtones may pass for one."""
    greens = [each[..., 1].mean(axis=1) for each in stretches]
    heights = _heights(mean_power([np.diff(np.log(each)) for each in greens]))
    return heights.max() > FLICKER and not _is_blood(stretches, int(BAND[heights.argmax()]))


def _wave(patches: Doubles) -> Doubles:
    """Quiet patches and quiet moments count most, as the rest is mostly motion."""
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
