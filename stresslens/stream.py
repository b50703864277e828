"""The analysis of live frames, one at a time and in bounded memory."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Self

from numpy.typing import NDArray

from stresslens.errors import BadField, BadFrame
from stresslens.faces.extractor import FrameFaces
from stresslens.labels import capped_sign
from stresslens.media.photo import FrameDecoder
from stresslens.media.picture import Size
from stresslens.media.recording import Frame, VideoInfo
from stresslens.models import Models, as_not_ready
from stresslens.options import (
    MAX_TIME_S,
    AnalysisOptions,
    BehaviourLike,
    Calibration,
    Profile,
    SelfReport,
    TimeRange,
    validated,
)
from stresslens.schema import (
    DIGITS,
    Analysis,
    Box,
    Face,
    Label,
    NoFaceReason,
    ProfileLike,
    TimelineEntry,
    WindowResult,
)
from stresslens.scoring.overall import SelfReportScores
from stresslens.scoring.people import NOBODY, PeopleScorer, Timeline
from stresslens.scoring.person import WINDOW_STEP_S
from stresslens.scoring.result import build_analysis
from stresslens.scoring.span import interval_index

MAX_TIMELINE = 3000
MAX_TIMELINE_FACES = 4 * MAX_TIMELINE
# This is long enough to ride out a blink or a vowel, and short enough to follow an expression.
SMOOTHING_S = 1.0


@dataclass(frozen=True)
class PersonInView:
    """`stress` is null while a person's face cannot be scored."""

    id: int
    box: Box
    stress: float | None


@dataclass(frozen=True)
class Reading:
    """What one frame shows of `person`. `stress` is smoothed over about a second."""

    t_s: float
    person: int | None
    face: Face | None = field(repr=False)
    stress: float | None
    label: Label
    reason: NoFaceReason | None
    stress_change: float | None
    people: list[PersonInView] = field(repr=False)


class Smoother:
    """An exponential average by timestamp, so that it is the same at any frame rate."""

    def __init__(self) -> None:
        self._value = 0.0
        self._t_s = -math.inf

    def __call__(self, t_s: float, value: float | None) -> float | None:
        if value is None:
            return None
        self._value = value + (self._value - value) * math.exp((self._t_s - t_s) / SMOOTHING_S)
        self._t_s = t_s
        return round(self._value, DIGITS)


class Stream:
    """One live recording, from `Analyzer.stream`. Any thread may call it, but one at a time."""

    def __init__(self, models: Models, options: AnalysisOptions) -> None:
        self._models = models
        self._decoder = FrameDecoder()
        self._extractor = models.face_extractor()
        timeline = Timeline(MAX_TIMELINE, MAX_TIMELINE_FACES)
        self._people = PeopleScorer(models, options, timeline, live=True)
        self._smoothers: dict[int, Smoother] = {}
        self._size: Size = (0, 0)
        self._first_s = self._last_s = self._last_gap_s = 0.0
        self._calibration_s: float | None = None  # It starts with the next frame.
        self._calibration_end_s = -math.inf
        self._self_report = SelfReport()
        self._scored: tuple[SelfReport, SelfReportScores] | None = None
        self._info: VideoInfo | None = None  # It is set when the stream ends.
        self.person = self._people.followed
        self.window_due = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        """A stream holds nothing but memory, so its result can still be read afterwards."""

    def push(self, image: NDArray[Any] | bytes, t_s: float) -> Reading:
        """Analyse RGB pixels (height, width, 3), or the bytes of a JPEG, PNG or WebP file.

        `t_s` is in seconds and must not go back. A frame that raises is left out.
        """
        if self._info:
            raise BadFrame("The stream has ended, as its result has been read.")
        if not self._last_s <= round(t_s := float(t_s), 3) <= MAX_TIME_S:
            raise BadField(
                f"'t_s' must be in seconds, from {self._last_s:.3f} to {MAX_TIME_S:.0e}."
            )
        frame, people = Frame(t_s, self._decoder.decode(image)), self._people
        if self._calibration_s:
            self._calibration_end_s = round(t_s + self._calibration_s, 3)
            people.set_baseline(TimeRange(start_s=round(t_s, 3), end_s=self._calibration_end_s))
            self._calibration_s = None
        entries = people.add([faces := self._extractor(frame)])
        if people.followed is None:
            self.person = people.screen_time.current_main_person(self.person)
        before_s, self._last_s, self._size = self._last_s, round(t_s, 3), frame.picture.size
        if people.timeline.frames_added == 1:
            self._first_s = before_s = self._last_s
        self._last_gap_s = self._last_s - before_s
        steps = {interval_index(t, self._first_s, WINDOW_STEP_S) for t in (before_s, self._last_s)}
        self.window_due = len(steps) > 1
        return self._reading(faces, entries)

    def window(self) -> WindowResult | None:
        """Score the last two minutes, or return None in the first 5 s. They advance every 5 s."""
        scorer = self._people.scorer_of(self.person)
        if (window := scorer.latest_window(self._last_s)).start_s == window.end_s:
            return None
        change = scorer.stress_change(window.stress)
        return replace(self._self_report_scores().with_window(window), stress_change=change)

    def result(self) -> Analysis:
        """End the stream, and return the Analysis of all its frames."""
        if not self._info:
            span_s, frames = self._last_s - self._first_s, self._people.timeline.frames_added
            # The last frame lasts as long as the one before, unless that was held unusually long.
            last_length_s = min(self._last_gap_s, span_s / max(frames - 1, 1))
            self._people.finish(self._last_s + last_length_s)
            tracker, duration_s = self._extractor.tracker, span_s + last_length_s
            self._info = VideoInfo(
                self._size, duration_s, tracker.max_faces, faces_left_out=tracker.max_left_out
            )
        return build_analysis("stream", self._info, self._people, self._self_report_scores())

    def follow(self, person: int | None) -> None:
        """Give this person's readings and result from now on, or with None the main person's."""
        if (checked := validated(AnalysisOptions, {"face": person}).face) == "all":
            raise BadField("A stream follows one person. Give their id, or None for the main one.")
        self._people.follow(checked)
        self.person = checked

    def calibrate(self, seconds: float = 15, profile: ProfileLike | None = None) -> None:
        """Take the next `seconds` as the baseline, or else an earlier profile."""
        earlier = validated(AnalysisOptions, {"baseline": profile}).baseline
        wanted = validated(Calibration, {"seconds": seconds, "profile": earlier})
        self._calibration_s = None if wanted.profile else wanted.seconds
        if wanted.profile:
            self._calibration_end_s = -math.inf
            # It belongs to the person who is being read, unless that is a still picture.
            stats = self._people.screen_time.people
            still = self.person in stats and stats[self.person].liveness.still
            self._people.set_baseline(wanted.profile, None if still else self.person)

    @property
    def calibrating(self) -> bool:
        return bool(self._calibration_s) or self._last_s < self._calibration_end_s

    @property
    def profile(self) -> Profile | None:
        """The baseline of the person who is being read, which a later analysis can be given."""
        return self._people.scorer_of(self.person).profile

    def set_context(self, text: str | None = None, behaviour: BehaviourLike = None) -> None:
        """Replace the text and behaviour that are scored with each window and with the result."""
        self._self_report = validated(SelfReport, {"text": text, "behaviour": behaviour})

    def _self_report_scores(self) -> SelfReportScores:
        self_report = self._self_report
        if not self._scored or self._scored[0] != self_report:
            with as_not_ready():
                self._scored = self_report, SelfReportScores(self_report, self._models)
        return self._scored[1]

    def _reading(self, faces: FrameFaces, entries: dict[int, TimelineEntry]) -> Reading:
        known = self._people.screen_time.people
        self._smoothers = {person: self._smoothers.get(person) or Smoother() for person in known}
        smoothed = {p: self._smoothers[p](faces.t_s, entries[p].stress) for p in faces.people}
        people = [PersonInView(p, face.box, smoothed[p]) for p, face in faces.people.items()]
        person = self.person if self.person in faces.people else NOBODY
        entry, profile = entries[person], self._people.scorer_of(self.person).comparable_profile
        stress = change = None
        label: Label = "unknown"
        if sign := capped_sign(smoothed.get(person), self._models.scoring.verdict.reach):
            stress, label = sign.score, sign.label
            change = round(stress - profile.frame_stress, DIGITS) if profile else None
        return Reading(
            entry.t_s, self.person, entry.face, stress, label, entry.reason, change, people
        )
