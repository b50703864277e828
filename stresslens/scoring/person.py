"""One person's frames, their baseline, and for a stream their last two minutes."""

import math
from collections import deque
from copy import copy

from stresslens.faces.extractor import Observation
from stresslens.limits import WINDOW_S
from stresslens.models import ScoringModels
from stresslens.options import Profile, TimeRange
from stresslens.schema import DIGITS, Baseline, Stress, TimelineEntry, WindowResult
from stresslens.scoring.frames import FrameScorer, ScoredFrame, repeats, within
from stresslens.scoring.span import Span, SpanResult, Totals, interval_index
from stresslens_models.emotion import EmotionModel

# With less of a face, a time range shows one expression and not a person at rest.
MIN_BASELINE_S = 2.0
# An absence that goes on is counted in steps of this length, which costs less than frame by frame.
ABSENCE_STEP_S = 1.0
# A frame that follows sooner, at over 130 fps, takes the last one's place. That bounds a window.
MIN_FRAME_GAP_S = 0.0075
# A stream's sliding window advances in steps of this length.
WINDOW_STEP_S = 5.0
MAX_STREAM_WINDOWS = 720  # A stream's result keeps 24 hours of windows.
# A client's clock may leap by years, so a stream's frame counts for no longer than this.
MAX_STREAM_HELD_S = 600


class PersonScorer:
    def __init__(self, emotion: EmotionModel, models: ScoringModels, *, live: bool = False) -> None:
        self._emotion = emotion
        self._models = models
        self._frame_scorer = FrameScorer(emotion, models)
        self._baseline: tuple[TimeRange, Span] | None = None  # while it is being measured
        self._origin_s = 0.0
        self._observed: Observation | None = None
        # The last frame, with the latest time at which it may end. The next one shows when it did.
        self._on_screen: ScoredFrame | None = None
        self._recent: deque[ScoredFrame] = deque(maxlen=None if live else 0)
        self.max_held_s = MAX_STREAM_HELD_S if live else math.inf
        self.recording = Span(models, MAX_STREAM_WINDOWS if live else None)
        self.profile: Profile | None = None

    def copy(self) -> "PersonScorer":
        """Copy a scorer that has seen no face, to start a new person who was absent until now."""
        other = copy(self)
        other._frame_scorer = FrameScorer(self._emotion, self._models)
        other._baseline = self._baseline and (self._baseline[0], self._baseline[1].copy())
        other.recording, other._recent = self.recording.copy(), self._recent.copy()
        return other

    @property
    def comparable_profile(self) -> Profile | None:
        """The profile, if it was scored on the scale that is in use."""
        same = self.profile and self.profile.scale == self._models.verdict.fingerprint
        return self.profile if same else None

    def set_baseline(self, baseline: TimeRange | Profile | None) -> None:
        if isinstance(baseline, TimeRange):
            self._baseline = baseline, Span(self._models, max_windows=0)
        else:
            self._baseline, self.profile = None, baseline

    def add(self, observations: list[Observation]) -> dict[int, TimelineEntry]:
        """Score the observations, and return entries by index. Repeated absences are skipped."""
        # The repeats of a held frame are scored as frames are, but have no index.
        queue: list[tuple[int | None, Observation]] = []
        for index, each in enumerate(observations):
            if not self._observed:
                self._origin_s = round(each.t_s, 3)
            elif self._absence_goes_on(self._observed, each):
                continue
            else:
                queue += [(None, repeat) for repeat in repeats(self._observed, each.t_s)]
            queue.append((index, each))
            self._observed = each
        return self._score(queue)

    def finish(self, end_s: float) -> None:
        if self._observed:
            self._score([(None, repeat) for repeat in repeats(self._observed, end_s)])
        self._count_until(end_s)
        self.recording.close_window()
        self._finish_baseline()

    def latest_window(self, t_s: float) -> WindowResult:
        """Score a stream's two minutes up to the start of the step that holds this time."""
        elapsed_s = WINDOW_STEP_S * interval_index(t_s, self._origin_s, WINDOW_STEP_S)
        start_s = round(self._origin_s + max(elapsed_s - WINDOW_S, 0), 3)
        end_s = round(self._origin_s + elapsed_s, 3)
        totals = Totals.of_window(within(self._recent, start_s, end_s), self._models)
        return totals.window_result(start_s, end_s, self._models)

    def stress_change(self, stress: Stress) -> float | None:
        """Return a score minus the baseline's score."""
        if stress.score is None or not (profile := self.comparable_profile):
            return None
        return round(stress.score - profile.stress, DIGITS)

    def changes(self, result: SpanResult) -> Baseline | None:
        if not (profile := self.profile):
            return None
        pairs = (
            (result.signals.heart_rate_bpm, profile.heart_rate_bpm),
            (result.signals.blinks_per_min, profile.blinks_per_min),
            (result.signals.head_motion_deg_s, profile.head_motion_deg_s),
        )
        changes = (
            None if now is None or rest is None else round(now - rest, 1) for now, rest in pairs
        )
        return Baseline(profile, self.stress_change(result.stress), *changes)

    def _absence_goes_on(self, last: Observation, new: Observation) -> bool:
        if self._baseline or not isinstance(new.face, str) or new.face != last.face:
            return False
        before, now = (interval_index(o.t_s, self._origin_s, ABSENCE_STEP_S) for o in (last, new))
        return before == now

    def _score(self, queue: list[tuple[int | None, Observation]]) -> dict[int, TimelineEntry]:
        entries, scored = {}, self._frame_scorer.score(observation for _, observation in queue)
        for (index, _), (entry, face) in zip(queue, scored, strict=True):
            start_s, last = entry.t_s, self._on_screen
            if last and start_s - last.start_s < MIN_FRAME_GAP_S:
                start_s = last.start_s
            else:
                self._count_until(start_s)
            latest_end_s = last.end_s if last and index is None else entry.t_s + self.max_held_s
            self._on_screen = ScoredFrame(start_s, latest_end_s, face)
            if index is not None:
                entries[index] = entry
        return entries

    def _count_until(self, next_s: float) -> None:
        if not (last := self._on_screen):
            return
        frame = ScoredFrame(last.start_s, min(max(next_s, last.start_s), last.end_s), last.face)
        self.recording.add(frame)
        self._recent.append(frame)
        while self._recent and self._recent[0].end_s < frame.end_s - WINDOW_S - WINDOW_STEP_S:
            self._recent.popleft()
        if self._baseline:
            time_range, span = self._baseline
            for part in within([frame], time_range.start_s, time_range.end_s):
                span.add(part)
            if next_s >= time_range.end_s:
                self._finish_baseline()

    def _finish_baseline(self) -> None:
        if not self._baseline:
            return
        (_, span), self._baseline, self.profile = self._baseline, None, None
        span.close_window()
        (stress, _, signals, _), totals = span.result(), span.totals
        if stress.score is not None and round(totals.scored.weight_s, 3) >= MIN_BASELINE_S:
            self.profile = Profile(
                format_version=1,
                scale=self._models.verdict.fingerprint,
                face_s=round(totals.scored.face_s, 3),
                stress=stress.score,
                frame_stress=round(totals.seen.frame_stress_s / totals.seen.weight_s, DIGITS),
                heart_rate_bpm=signals.heart_rate_bpm,
                blinks_per_min=signals.blinks_per_min,
                head_motion_deg_s=signals.head_motion_deg_s,
            )
