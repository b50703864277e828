"""One person who is being scored: their frames, their windows and their rest."""

import math
from copy import copy

from stresslens.faces.extractor import Observation
from stresslens.options import Profile, TimeRange
from stresslens.schema import DIGITS, Baseline, Signals, Stress, TimelineEntry
from stresslens.scoring.footage import span_index
from stresslens.scoring.reader import Reader, Reading, repeats
from stresslens.scoring.rolling import Rolling
from stresslens.scoring.scorer import WindowModels
from stresslens.scoring.tally import Tally
from stresslens_models.emotion import EmotionModel

# With less of a face, a stretch shows one expression and not a person's rest.
MIN_REST_S = 2.0
# An absence that goes on is counted in steps of this length, which costs less than frame by frame.
ABSENCE_STEP_S = 1.0


class PersonScorer:
    def __init__(
        self,
        emotion: EmotionModel,
        scorer: WindowModels,
        tally: Tally,
        rolling: Rolling | None = None,
        max_held_s: float = math.inf,
    ) -> None:
        """A frame counts until the next one, but for no longer than `max_held_s`."""
        self._emotion = emotion
        self._scorer = scorer
        self._reader = Reader(emotion, scorer)
        self._rest: tuple[TimeRange, Tally] | None = None
        self._origin_s = 0.0
        self._observed: Observation | None = None
        # The last reading. It is counted once the next frame shows how long it lasted.
        self._on_screen: Reading | None = None
        self._gone_s = math.inf  # when it stops counting, if no frame has come by then
        self.max_held_s = max_held_s
        self.tally = tally
        self.rolling = rolling  # a stream's
        self.profile: Profile | None = None

    def fork(self) -> "PersonScorer":
        """Copy a subject who has never been in view, as the past of a person who appears now."""
        other = copy(self)
        other._reader = Reader(self._emotion, self._scorer)
        other._rest = self._rest and (self._rest[0], self._rest[1].fork())
        other.tally, other.rolling = self.tally.fork(), self.rolling and self.rolling.fork()
        return other

    @property
    def comparable(self) -> Profile | None:
        """The profile, if it was scored on the scale that is in use."""
        same = self.profile and self.profile.scale == self._scorer.verdict.scale
        return self.profile if same else None

    def rest_at(self, baseline: TimeRange | Profile | None) -> None:
        if isinstance(baseline, TimeRange):
            self._rest = baseline, Tally(self._scorer, max_windows=1)
        else:
            self._rest, self.profile = None, baseline

    def add(self, observations: list[Observation]) -> dict[int, TimelineEntry]:
        """Return their timeline entries by index. An absence that merely goes on has none."""
        # The repeats of a held frame are read as frames are, but have no index.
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
        return self._read(queue)

    def finish(self, end_s: float) -> None:
        if self._observed:
            self._read([(None, repeat) for repeat in repeats(self._observed, end_s)])
        self._count_until(end_s)
        self.tally.finish()
        self._end_rest()

    def change(self, stress: Stress) -> float | None:
        """From this person's rest."""
        if stress.score is None or not (profile := self.comparable):
            return None
        return round(stress.score - profile.stress, DIGITS)

    def baseline(self, stress: Stress, signals: Signals) -> Baseline | None:
        if not (profile := self.profile):
            return None
        pairs = (
            (signals.heart_rate_bpm, profile.heart_rate_bpm),
            (signals.blinks_per_min, profile.blinks_per_min),
            (signals.head_motion_deg_s, profile.head_motion_deg_s),
        )
        changes = (
            None if now is None or rest is None else round(now - rest, 1) for now, rest in pairs
        )
        return Baseline(profile, self.change(stress), *changes)

    def _absence_goes_on(self, last: Observation, new: Observation) -> bool:
        if self._rest or not isinstance(new.seen, str) or new.seen != last.seen:
            return False
        before, now = (span_index(each.t_s, self._origin_s, ABSENCE_STEP_S) for each in (last, new))
        return before == now

    def _read(self, queue: list[tuple[int | None, Observation]]) -> dict[int, TimelineEntry]:
        moments, readings = {}, self._reader.read(observation for _, observation in queue)
        for (index, _), reading in zip(queue, readings, strict=True):
            self._count_until(reading.moment.t_s)
            self._on_screen = reading
            if index is not None:
                moments[index] = reading.moment
                self._gone_s = reading.moment.t_s + self.max_held_s
        return moments

    def _count_until(self, next_s: float) -> None:
        if not (reading := self._on_screen):
            return
        start_s = reading.moment.t_s
        end_s = min(max(next_s, start_s), self._gone_s)
        self.tally.add(reading, start_s, end_s)
        if self.rolling:
            self.rolling.add(reading, start_s, end_s)
        if self._rest:
            stretch, tally = self._rest
            if (from_s := max(start_s, stretch.start_s)) < (to_s := min(end_s, stretch.end_s)):
                tally.add(reading, from_s, to_s)
            if next_s >= stretch.end_s:
                self._end_rest()

    def _end_rest(self) -> None:
        if not self._rest:
            return
        (_, tally), self._rest, self.profile = self._rest, None, None
        tally.finish()
        stress, signals = self._scorer.conclude(tally.scored)[0], tally.measured.signals
        if stress.score is not None and round(tally.scored.weight_s, 3) >= MIN_REST_S:
            self.profile = Profile(
                format_version=1,
                scale=self._scorer.verdict.scale,
                face_s=round(tally.scored.face_s, 3),
                stress=stress.score,
                frame_stress=round(tally.seen.stress_s / tally.seen.weight_s, DIGITS),
                heart_rate_bpm=signals.heart_rate_bpm,
                blinks_per_min=signals.blinks_per_min,
                head_motion_deg_s=signals.head_motion_deg_s,
            )
