"""What a stretch of a recording adds up to. Stretches add, so windows sum to the recording."""

from dataclasses import dataclass, field
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from stresslens.schema import QualityProblem, Reason
from stresslens_models.emotion import EMOTIONS

# A face for less time than this is a glimpse or a false find, unless that is most of the stretch.
MIN_FACE_S = 0.5
# Of the time that the face is in view. With less, what is left may be only the checks' misses.
MIN_USABLE_SHARE = 0.15
FLAWS: tuple[Reason, ...] = get_args(QualityProblem)


@dataclass(frozen=True)
class Evidence:
    face_s: float = 0.0
    # The same time, with each frame counted by its quality. So are the integrals over it.
    weight_s: float = 0.0
    stress_s: float = 0.0
    emotions_s: NDArray[np.float64] = field(default_factory=lambda: np.zeros(len(EMOTIONS)))
    # These three are zero until the stretch has been judged as a window. From then on, every
    # integral is over `face_s`.
    fuse_s: float = 0.0
    stg_tcn_s: NDArray[np.float64] = field(default_factory=lambda: np.zeros(1))
    pulls_s: NDArray[np.float64] = field(default_factory=lambda: np.zeros(1))
    # The rest of the time, by what was wrong.
    absent_s: dict[Reason, float] = field(default_factory=dict)

    def __add__(self, other: "Evidence") -> "Evidence":
        absent_s = dict(self.absent_s)
        for reason, seconds in other.absent_s.items():
            absent_s[reason] = absent_s.get(reason, 0.0) + seconds
        return Evidence(
            self.face_s + other.face_s,
            self.weight_s + other.weight_s,
            self.stress_s + other.stress_s,
            self.emotions_s + other.emotions_s,
            self.fuse_s + other.fuse_s,
            self.stg_tcn_s + other.stg_tcn_s,
            self.pulls_s + other.pulls_s,
            absent_s,
        )

    @property
    def coverage(self) -> float:
        return self.face_s and self.face_s / (self.face_s + sum(self.absent_s.values()))

    @property
    def confidence(self) -> float:
        return self.face_s and self.coverage * self.weight_s / self.face_s

    def without_glimpses(self) -> "Evidence":
        in_view_s = self.face_s + sum(
            self.absent_s.get(flaw, 0) for flaw in FLAWS if flaw != "too_dark"
        )
        enough = round(self.face_s, 3) >= MIN_FACE_S or self.coverage >= 0.5
        if self.face_s == 0 or (enough and self.weight_s >= MIN_USABLE_SHARE * in_view_s):
            return self
        # The glimpse is not the reason if a flaw kept more of the face from being scored.
        flawed = in_view_s > 2 * self.face_s
        worst = max(FLAWS, key=lambda flaw: self.absent_s.get(flaw, 0))
        reason: Reason = worst if flawed else "too_little_face"
        return Evidence(absent_s=self.absent_s) + Evidence(absent_s={reason: self.face_s})

    @property
    def reason(self) -> Reason:
        """Why there is no score. An unusable face says more than an empty frame does."""
        longest = sorted(self.absent_s, key=lambda reason: -self.absent_s[reason]) or ["no_face"]
        telling = (each for each in longest if each not in ("no_face", "other_face", "too_dark"))
        return longest[0] if longest[0] == "too_dark" else next(telling, longest[0])
