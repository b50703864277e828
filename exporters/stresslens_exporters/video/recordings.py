"""Recordings cut from synthetic clips, labelled by the share of their time that shows distress.

Only expression may predict that label. So length and cuts are drawn before it, and a shot's
brightness, contrast and sharpness are drawn before its expression.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stresslens.limits import WINDOW_S
from stresslens_exporters.own.entries import DataError
from stresslens_exporters.video.synthesis import FRAMES, SyntheticClips
from stresslens_models.arrays import Floats

FPS = 5
SHORTEST_S = 2
SHOTS = range(4, 17)
# The shares from which a recording is `medium` and `high`. For FUSE, both are `stress`.
BOUNDS = (1 / 3, 2 / 3)
# A recording is a clear case if its share is at least this far from both.
MARGIN = 0.1
LEVELS = 4  # of each of brightness, contrast and sharpness
Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Recordings:
    """A batch of n recordings that have the same length and the same number of shots."""

    clips: SyntheticClips
    frames: Indices  # (n, k): the distinct frames of each, counted through all clips
    slots: Indices  # (n, steps): which of those k is shown at each 1/FPS s
    share: Floats  # (n,)

    def rows(self, table: NDArray[Any]) -> NDArray[Any]:
        """Return each recording's rows (n, k, ...) of one of the clips' arrays."""
        return table.reshape(-1, *table.shape[2:])[self.frames]

    def mean(self, values: Floats) -> Floats:
        """Return each recording's mean (n,) of a value that is given for every frame of a clip."""
        shown = np.take_along_axis(self.frames, self.slots, axis=1)
        return np.asarray(values.ravel()[shown].mean(axis=1), np.float32)

    def shuffled(self, rng: np.random.Generator) -> "Recordings":
        return replace(self, slots=rng.permuted(self.slots, axis=1))


def photos(clips: SyntheticClips, distressed: NDArray[np.bool_]) -> Recordings:
    """Make a recording of one frame from the start of each clip."""
    frames = FRAMES * np.arange(len(clips))[:, None]
    return Recordings(clips, frames, np.zeros_like(frames), distressed.astype(np.float32))


def classes(share: Floats) -> Indices:
    return np.digitize(share, BOUNDS)


def clear_cases(share: Floats) -> NDArray[np.bool_]:
    return np.asarray(np.abs(share[:, None] - BOUNDS).min(axis=1) >= MARGIN)


def picture_qualities(clips: SyntheticClips) -> Floats:
    """Return the brightness, contrast and sharpness (n, 3) of each clip."""
    grey = clips.colours[:, 0].mean(axis=-1, dtype=np.float32)
    contrast = grey.std(axis=(1, 2))
    detail = sum(np.abs(np.diff(grey, 2, axis)).mean(axis=(1, 2)) for axis in (1, 2))
    return np.column_stack([grey.mean(axis=(1, 2)), contrast, detail / (contrast + 1)])


class RecordingSampler:
    """Draws recordings. `extra_calm` clips are of another source, and join every class alike."""

    def __init__(
        self,
        clips: SyntheticClips,
        distressed: NDArray[np.bool_],
        extra_calm: SyntheticClips | None = None,
    ) -> None:
        self.clips = SyntheticClips.joined([clips, extra_calm]) if extra_calm else clips
        self._extra_calm = np.arange(len(clips), len(self.clips))
        ranks = picture_qualities(clips).argsort(axis=0).argsort(axis=0)
        cells = ranks * LEVELS // len(clips) @ LEVELS ** np.arange(3)
        groups = 2 * cells + distressed
        self._by_group = np.argsort(groups, kind="stable")
        self._sizes = np.bincount(groups, minlength=2 * LEVELS**3)
        pairs = self._sizes.reshape(-1, 2).min(axis=1)
        if not pairs.any():
            raise DataError("No distressed face is like a calm one in light and sharpness.")
        self._chances = pairs / pairs.sum()

    def sample(self, count: int, rng: np.random.Generator) -> Recordings:
        # Lengths are log-uniform, except that full windows are commoner.
        length_s = min(SHORTEST_S * math.exp(rng.uniform(0, 4.4)), WINDOW_S)
        steps = round(length_s * FPS)
        shots = min(int(rng.choice(SHOTS)), steps // 2)
        lengths = 1 + rng.multinomial(steps - shots, rng.dirichlet(np.full(shots, 4), count))
        shares = lengths / steps

        is_extra = np.zeros((count, shots), bool)
        if len(self._extra_calm):
            # The extra shot fills at most a quarter, so that the rest can still make any class.
            longest = np.where(shares <= 0.25, shares, 0).argmax(axis=1)
            is_extra[np.arange(count), longest] = rng.random(count) < 0.5
        distressed = _episodes(shares, is_extra, rng)

        groups = 2 * rng.choice(len(self._chances), shares.shape, p=self._chances) + distressed
        starts = np.cumsum(self._sizes) - self._sizes
        clips = self._by_group[starts[groups] + rng.integers(self._sizes[groups])]
        clips[is_extra] = rng.choice(self._extra_calm, is_extra.sum())

        shot_at = np.stack([np.repeat(np.arange(shots), each) for each in lengths])
        pose_at = np.cumsum(rng.random((count, steps)) < rng.random((count, 1)), axis=1) % FRAMES
        frames = (FRAMES * clips[..., None] + np.arange(FRAMES)).reshape(count, -1)
        share = (shares * distressed).sum(axis=1).astype(np.float32)
        return Recordings(self.clips, frames, FRAMES * shot_at + pose_at, share)


def _episodes(
    shares: NDArray[np.float64], barred: NDArray[np.bool_], rng: np.random.Generator
) -> NDArray[np.bool_]:
    """Choose distressed shots. Of many random choices, the one nearest a random total is kept."""
    count, shots = shares.shape
    aims = rng.uniform(-0.05, 1.05, (count, 1))
    choices = (rng.random((count, 32, shots)) < aims[..., None]) & ~barred[:, None]
    misses = np.abs((choices * shares[:, None]).sum(axis=2) - aims)
    return np.asarray(choices[np.arange(count), misses.argmin(axis=1)])
