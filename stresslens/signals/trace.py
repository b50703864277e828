"""A few numbers from each frame, and what a window of them adds up to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from stresslens.faces.alignment import Pose
from stresslens.faces.extractor import AlignedFace
from stresslens.schema import Box, HeadPose, Signals
from stresslens.signals import eyes, lenses, rhythm
from stresslens.signals.pulse import frozen, pulse, skin
from stresslens.signals.series import MAX_GAP_S, Doubles, runs
from stresslens_models.arrays import Floats

# A rate needs this much time behind it.
LEAST_S = 5.0
# Head motion is taken over this time, so that neither the frame rate nor jitter counts.
MOTION_S = 0.25
REPEAT_FPS = 10


class Sample(NamedTuple):
    t_s: float
    skin: Floats
    openness: float | None  # None while the eyes are hidden
    pose: Pose
    points: Floats = np.zeros((68, 2), np.float32)
    box: Box = (0, 0, 0, 0)
    held_s: float = 0.1  # how long the frame is on screen


def sample(t_s: float, face: AlignedFace) -> Sample:
    openness = None if lenses.eyes_hidden(face) else eyes.openness(face.points)
    return Sample(t_s, skin(face.colour, face.points), openness, face.pose, face.points, face.box)


@dataclass(frozen=True)
class Measured:
    """Sums, so that windows add up to the recording."""

    seen_s: float = 0
    yaw_s: float = 0
    pitch_s: float = 0
    # Roll is summed as a direction, as it passes from 180 to -180 on a head that is upside down.
    roll_cos_s: float = 0
    roll_sin_s: float = 0
    moving_s: float = 0
    moved_deg: float = 0
    lids_seen_s: float = 0
    closed_s: float = 0
    blinkable_s: float = 0
    blinks: float = 0
    pulsable_s: float = 0
    quality_s: float = 0
    clear_s: float = 0
    bpm_s: float = 0

    def __add__(self, other: "Measured") -> "Measured":
        return Measured(*map(sum, zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def signals(self) -> Signals:
        clear = 2 * self.clear_s > self.pulsable_s
        yaw, pitch = (round(each / (self.seen_s or 1), 1) for each in (self.yaw_s, self.pitch_s))
        roll = round(math.degrees(math.atan2(self.roll_sin_s, self.roll_cos_s)), 1)
        countable = self.blinkable_s >= LEAST_S
        return Signals(
            heart_rate_bpm=_mean(self.bpm_s, self.clear_s * clear, 1),
            pulse_quality=_mean(self.quality_s, self.pulsable_s, 2),
            blinks_per_min=_mean(60 * self.blinks, self.blinkable_s * countable, 1),
            eyes_closed=_mean(self.closed_s, self.lids_seen_s, 3),
            head_pose=HeadPose(yaw, pitch, roll) if self.seen_s else None,
            head_motion_deg_s=_mean(self.moved_deg, self.moving_s, 1),
        )


def _mean(total: float, weight: float, digits: int) -> float | None:
    return round(total / weight, digits) if weight else None


def measure(samples: Sequence[Sample]) -> Measured:
    if not samples:
        return Measured()
    samples = _at_a_constant_rate(samples)
    t_s, held_s = np.array([(each.t_s, each.held_s) for each in samples], float).T
    opening = np.array([each.openness for each in samples], float)
    poses = np.array([each.pose for each in samples], float)
    return _head(t_s, held_s, poses) + _eyes(t_s, held_s, opening) + _pulse(t_s, samples)


def _at_a_constant_rate(samples: Sequence[Sample]) -> Sequence[Sample]:
    """Repeat the held frames of a variable-rate video, so that it gives what a constant rate would.

    If hardly any frames come quickly, the rate is just low, and nothing is known in between.
    """
    if sum(each.held_s <= 1 / eyes.MIN_FPS for each in samples) < eyes.MIN_FPS:
        return samples
    even = []
    for each in samples:
        if each.held_s <= MAX_GAP_S:
            even.append(each)
        else:
            step_s = each.held_s / (count := round(each.held_s * REPEAT_FPS))
            even += [each._replace(t_s=each.t_s + n * step_s, held_s=step_s) for n in range(count)]
    return even


def _head(t_s: Doubles, held_s: Doubles, poses: Doubles) -> Measured:
    yaw, pitch, roll = poses.T
    sums = np.array([yaw, pitch, np.cos(np.radians(roll)), np.sin(np.radians(roll))]) @ held_s
    found = Measured(float(held_s.sum()), *sums.tolist())
    poses = np.unwrap(poses, period=360, axis=0)
    for run in runs(t_s):
        if np.ptp(t_s[run]) >= 1:
            found += _motion(t_s[run], poses[run])
    return found


def _eyes(t_s: Doubles, held_s: Doubles, opening: Doubles) -> Measured:
    """`opening` is NaN while the eyes are hidden."""
    visible = lenses.in_view(t_s, held_s, np.isnan(opening))
    t_s, held_s, opening = t_s[visible], held_s[visible], opening[visible]
    found = Measured()
    if (seen_s := float(held_s.sum())) >= LEAST_S:
        closed_s = float(held_s @ eyes.closed(opening, held_s))
        found += Measured(lids_seen_s=seen_s, closed_s=closed_s)
    for run in runs(t_s):
        span_s = float(np.ptp(t_s[run])) if len(run) else 0
        if span_s >= 1 and (len(run) - 1) / span_s >= eyes.MIN_FPS:
            found += Measured(blinkable_s=span_s, blinks=eyes.blinks(t_s[run], opening[run]))
    return found


def _pulse(t_s: Doubles, samples: Sequence[Sample]) -> Measured:
    patches = np.array([each.skin for each in samples], float)
    live = ~frozen(t_s, patches)
    if not live.any() or not (beat := pulse(t_s[live], patches[live])):
        return Measured()
    if beat.quality >= 0.5:
        points = np.array([each.points for each in samples], float)
        boxes = np.array([each.box for each in samples], float)
        if rhythm.explains(beat.bpm, t_s[live], points[live], boxes[live]):
            beat = replace(beat, quality=0)
    clear_s = beat.length_s * (beat.quality >= 0.5)
    return Measured(
        pulsable_s=beat.length_s,
        quality_s=beat.length_s * beat.quality,
        clear_s=clear_s,
        bpm_s=clear_s * beat.bpm,
    )


def _motion(t_s: Doubles, poses: Doubles) -> Measured:
    even_s = np.arange(t_s[0], t_s[-1], MOTION_S)
    steps = np.diff([np.interp(even_s, t_s, angle) for angle in poses.T])
    moved_deg = float(np.linalg.norm(steps, axis=0).sum())
    return Measured(moving_s=MOTION_S * steps.shape[1], moved_deg=moved_deg)
