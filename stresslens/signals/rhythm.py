"""Motion that repeats, as in a looped video or a nodding head. It tints the skin as a pulse does.

`python -m benchmarks.pulse` makes the kinds of recording on which the limits were set.
"""

import numpy as np

from stresslens.signals.series import POINTS, RATE_HZ, Doubles, even_stretches, mean_power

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


def explains(bpm: float, t_s: Doubles, points: Doubles, boxes: Doubles) -> bool:
    """Whether repeated motion may be the cause of a beat at this rate in the skin's colour.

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
    """The mean cosine between the landmarks' motion and the same motion later, at the best lag.

    Every moment counts alike, so that two similar blinks in a still face do not make a loop.
    """
    steps = shapes[STEP:] - shapes[:-STEP]
    directions, count = steps / np.maximum(_rms(steps), LEAST_STEP), len(steps)
    power = np.abs(np.fft.rfft(directions, 2 * count, axis=0)) ** 2
    by_lag = np.fft.irfft(power.mean(axis=1))[:count] / np.arange(count, 0, -1)
    return float(by_lag[LEAST_LAG:-LEAST_OVERLAP].max())


def _beat(stretches: list[Doubles], bpm: int) -> tuple[Doubles, Doubles]:
    """Each column's power at this rate, as a multiple of the noise around it, and its amplitude."""
    power = mean_power([np.diff(each, axis=0) / len(each) for each in stretches])
    noise = np.median(power[max(bpm - 30, 5) : bpm + 31], axis=0)
    return power[bpm] / (noise + 1e-30), np.sqrt(power[bpm]) / np.sin(np.pi * bpm / POINTS)
