"""The result for a span of one person's time: a window, a baseline or the whole recording.

Every span is cut into windows, `Totals.of_window` measures each, and their totals are added. So a
stretch of time gets the same numbers however it is asked for.

A name such as `stress_s` is a value multiplied by seconds, which adds up over time.
"""

from collections import Counter, deque
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, fields, replace
from operator import add
from typing import Any, NamedTuple, Self, TypeVar, get_args

import numpy as np

from stresslens.estimator import Doubles, Series
from stresslens.labels import capped_sign
from stresslens.limits import WINDOW_S
from stresslens.models import ScoringModels
from stresslens.schema import (
    Episode,
    Explanation,
    Methods,
    QualityProblem,
    Reason,
    Signals,
    Signs,
    Stress,
    WindowExplanation,
    WindowResult,
    named,
)
from stresslens.scoring.episodes import Episodes
from stresslens.scoring.frames import ESTIMATORS, ScoredFace, ScoredFrame
from stresslens.scoring.verdict import METHODS, log_odds

T = TypeVar("T", Signals, Methods)

# A frame counts for as long as it stays on screen, but a photo must count for something.
MIN_HELD_S = 1e-6
# A face that is seen for less time is a glimpse or a false find, unless that is most of the window.
MIN_FACE_S = 0.5
# If less of a face's time in view is usable, what is left may be only the quality checks' misses.
MIN_USABLE_SHARE = 0.15
QUALITY_PROBLEMS: tuple[Reason, ...] = get_args(QualityProblem)


def interval_index(t_s: float, origin_s: float, length_s: float) -> int:
    """Return which of the intervals of `length_s` that follow `origin_s` holds this time."""
    return int(round(t_s - origin_s, 3) // length_s)


@dataclass(frozen=True)
class FaceTime:
    """How much of a span has a usable face, and why the rest has none."""

    face_s: float = 0.0
    weight_s: float = 0.0  # The same time, with each frame counted by its quality.
    frame_stress_s: float = 0.0  # The frames' own scores, summed over `weight_s`.
    missing_s: Counter[Reason] = field(default_factory=Counter)

    def __add__(self, other: "FaceTime") -> "FaceTime":
        return FaceTime(*map(add, vars(self).values(), vars(other).values()))

    @property
    def coverage(self) -> float:
        return self.face_s and self.face_s / (self.face_s + self.missing_s.total())

    @property
    def reason(self) -> Reason:
        """Why there is no score. An unusable face says more than an empty frame does."""
        longest = [reason for reason, _ in self.missing_s.most_common()] or ["no_face"]
        telling = (each for each in longest if each not in ("no_face", "other_face", "too_dark"))
        return longest[0] if longest[0] == "too_dark" else next(telling, longest[0])

    def without_glimpses(self) -> "FaceTime":
        """Count the face's time as missing too, if there is too little of it to score."""
        unusable_s = sum(self.missing_s[each] for each in QUALITY_PROBLEMS if each != "too_dark")
        in_view_s = self.face_s + unusable_s
        enough = round(self.face_s, 3) >= MIN_FACE_S or self.coverage >= 0.5
        if self.face_s == 0 or (enough and self.weight_s >= MIN_USABLE_SHARE * in_view_s):
            return self
        worst = max(QUALITY_PROBLEMS, key=lambda problem: self.missing_s[problem])
        reason: Reason = worst if unusable_s > self.face_s else "too_little_face"
        return FaceTime(missing_s=self.missing_s + Counter({reason: self.face_s}))


class SpanResult(NamedTuple):
    stress: Stress
    methods: Methods
    signals: Signals
    explanation: Explanation


@dataclass(frozen=True)
class Totals:
    """Sums over one or more windows."""

    seen: FaceTime = FaceTime()
    scored: FaceTime = FaceTime()  # This leaves out the windows with too little of the face.
    stress_s: float = 0.0
    # How far each method has moved the log-odds of stress, in either direction.
    influence_s: Doubles = field(default_factory=lambda: np.zeros(len(METHODS)))
    sums: dict[str, Any] = field(default_factory=dict)  # Each estimator's, if a face was scored.

    @classmethod
    def of_window(cls, frames: Sequence[ScoredFrame], models: ScoringModels) -> Self:
        faces, rows, missing_s = list[ScoredFace](), [], Counter[Any]()
        for start_s, end_s, face in frames:
            held_s: Any = max(end_s - start_s, MIN_HELD_S)
            if isinstance(face, str):
                missing_s[face] += held_s
            else:
                faces.append(face)
                rows.append((start_s, held_s, face.quality, face.stress))
        t_s, held_s, quality, stress = np.reshape(rows, (-1, 4)).T
        face_s, weights_s = float(held_s.sum()), held_s * quality
        seen = FaceTime(face_s, float(weights_s.sum()), float(weights_s @ stress), missing_s)
        if not (scored := seen.without_glimpses()).face_s:
            return cls(seen, scored)
        sums = {
            name: kind(models).measure(Series([f.values[at] for f in faces], t_s, held_s, quality))
            for at, (name, kind) in enumerate(ESTIMATORS.items())
        }
        scores = log_odds([sums[name].stress_s / face_s for name in METHODS])
        influence = np.abs(models.verdict.weights * scores).astype(np.float64)
        stress_s = face_s * float(models.verdict.of_windows(scores))
        return cls(seen, scored, stress_s, face_s * influence, sums)

    def __add__(self, other: "Totals") -> "Totals":
        sums = self.sums | other.sums
        for name in self.sums.keys() & other.sums.keys():
            sums[name] = sums[name]._make(map(add, self.sums[name], other.sums[name]))
        return Totals(
            self.seen + other.seen,
            self.scored + other.scored,
            self.stress_s + other.stress_s,
            self.influence_s + other.influence_s,
            sums,
        )

    def result(self, models: ScoringModels, episodes: Sequence[Episode] = ()) -> SpanResult:
        scored, shares = self.scored, {}
        reports = [ESTIMATORS[name](models).report(sums) for name, sums in self.sums.items()]
        stress, methods = Stress("unknown", None, scored.reason), Methods()
        if scored.face_s and (
            sign := capped_sign(self.stress_s / scored.face_s, models.verdict.reach)
        ):
            confidence = round(scored.coverage * scored.weight_s / scored.face_s, 2)
            stress = Stress(sign.label, sign.score, None, confidence, "face")
            methods = _merged(methods, reports)
        if total := self.influence_s.sum():
            shares = named(METHODS, (self.influence_s / total).astype(np.float32).tolist())
        explanation = Explanation(shares, list(episodes), Signs.of_face(stress))
        return SpanResult(stress, methods, _merged(Signals(), reports), explanation)

    def window_result(self, start_s: float, end_s: float, models: ScoringModels) -> WindowResult:
        stress, methods, signals, explanation = self.result(models)
        start_s, end_s, face_s = (round(each, 3) for each in (start_s, end_s, self.scored.face_s))
        signs = WindowExplanation(explanation.signs)
        return WindowResult(start_s, end_s, face_s, stress, methods, signals, explanation=signs)


def _merged(empty: T, reports: Sequence[Signals | Methods]) -> T:
    """Gather the fields that are set in the reports of the same type as `empty`."""
    own = [report for report in reports if isinstance(report, type(empty))]
    pairs = ((each.name, getattr(report, each.name)) for report in own for each in fields(empty))
    return replace(empty, **{name: value for name, value in pairs if value is not None})


class Span:
    """Takes frames as they come, and holds only those of its open window."""

    def __init__(self, models: ScoringModels, max_windows: int | None = None) -> None:
        self._models = models
        self._origin_s: float | None = None  # Windows are counted from the first frame.
        self._index = 0
        self._open_window: list[ScoredFrame] = []
        self._episodes = Episodes()
        self.windows: deque[WindowResult] = deque(maxlen=max_windows)
        self.totals = Totals()

    def copy(self) -> "Span":
        other = copy(self)
        other._open_window, other.windows = self._open_window.copy(), self.windows.copy()
        return other

    def add(self, frame: ScoredFrame) -> None:
        """Count a frame for the time that it is on screen, in each window that it reaches."""
        start_s, end_s, face = frame
        if not isinstance(face, str):
            self._episodes = self._episodes.with_frame(
                start_s, end_s - start_s, face.stress, face.emotions, face.quality
            )
        if self._origin_s is None:
            self._origin_s = start_s
        if (index := interval_index(start_s, self._origin_s, WINDOW_S)) != self._index:
            self.close_window()
            self._index = index
        while round(end_s - (boundary_s := self._origin_s + (self._index + 1) * WINDOW_S), 3) > 0:
            self._open_window.append(ScoredFrame(start_s, boundary_s, face))
            self.close_window()
            self._index, start_s = self._index + 1, boundary_s
        # One long absence takes no more memory than a short one.
        if (
            isinstance(face, str)
            and self._open_window
            and self._open_window[-1][1:] == (start_s, face)
        ):
            start_s = self._open_window.pop().start_s
        self._open_window.append(ScoredFrame(start_s, end_s, face))

    def close_window(self) -> None:
        """Call this after the last frame, before reading the results."""
        if frames := self._open_window:
            self._open_window, totals = [], Totals.of_window(frames, self._models)
            start_s = (self._origin_s or 0) + self._index * WINDOW_S
            self.windows.append(totals.window_result(start_s, frames[-1].end_s, self._models))
            self.totals += totals

    def result(self) -> SpanResult:
        return self.totals.result(self._models, self._episodes.found())
