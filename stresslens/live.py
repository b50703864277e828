"""One stream, a frame at a time, in bounded memory."""

import math
from dataclasses import dataclass, replace

from stresslens.faces.extractor import FrameFaces
from stresslens.labels import as_sign
from stresslens.media.picture import Size
from stresslens.media.recording import Frame, VideoInfo
from stresslens.media.stream_frames import FrameDecoder
from stresslens.models import Models
from stresslens.options import AnalysisOptions, Profile, SelfReport, TimeRange
from stresslens.schema import (
    DIGITS,
    Analysis,
    Box,
    Face,
    Label,
    NoFaceReason,
    TimelineEntry,
    WindowResult,
)
from stresslens.scoring.footage import span_index
from stresslens.scoring.overall import SelfReportScores
from stresslens.scoring.people import NOBODY, PeopleScorer, Timeline
from stresslens.scoring.person import PersonScorer
from stresslens.scoring.result import build_analysis
from stresslens.scoring.rolling import STEP_S, Rolling, Smoother
from stresslens.scoring.tally import Tally

MAX_TIMELINE = 3000
MAX_TIMELINE_FACES = 4 * MAX_TIMELINE
# A day's worth. The overall result still covers a longer stream whole.
MAX_WINDOWS = 720
# A client's clock may leap by years, so a frame counts for no longer than this.
MAX_HELD_S = 600


@dataclass(frozen=True)
class InView:
    """`stress` is null while a person's face cannot be scored."""

    id: int
    box: Box
    stress: float | None


@dataclass(frozen=True)
class LiveReading:
    t_s: float
    person: int | None  # whose reading it is
    face: Face | None
    stress: float | None  # smoothed
    label: Label
    reason: NoFaceReason | None
    stress_change: float | None
    people: list[InView]


class LiveAnalysis:
    """Not thread-safe: calls may come from any thread, but one at a time."""

    def __init__(self, models: Models, options: AnalysisOptions) -> None:
        self._models = models
        self._stills = FrameDecoder()
        self._observe = models.face_extractor()
        scorer = models.scorer
        tally = Tally(scorer, MAX_WINDOWS)
        nobody = PersonScorer(models.emotion, scorer, tally, Rolling(scorer), MAX_HELD_S)
        self._panel = PeopleScorer(nobody, options, Timeline(MAX_TIMELINE, MAX_TIMELINE_FACES))
        self._smoothers: dict[int, Smoother] = {}
        self._size: Size = (0, 0)
        self._first_s = self._last_s = self._last_gap_s = 0.0
        self._rest_end_s = -math.inf
        self._context = SelfReport()
        self._said = SelfReportScores(self._context, models)
        self.person = self._panel.followed  # whose reading the last frame gave

    @property
    def subject(self) -> PersonScorer:
        return self._panel.subject(self.person)

    @property
    def resting(self) -> bool:
        return self._last_s < self._rest_end_s

    def follow(self, person: int | None) -> None:
        """Read this person from now on, and give their result. None goes back to the main one."""
        self._panel.follow(person)
        self.person = person

    def rest_at(self, baseline: TimeRange | Profile) -> None:
        """A profile belongs to the person who is being read, unless that is a still picture."""
        self._rest_end_s = baseline.end_s if isinstance(baseline, TimeRange) else -math.inf
        presence = self._panel.roster.people.get(NOBODY if self.person is None else self.person)
        self._panel.rest_at(baseline, None if presence and presence.liveness.still else self.person)

    def push(self, image: bytes, t_s: float) -> tuple[LiveReading, bool]:
        """The frame's reading, and whether a new `window` is due.

        Times must not go back. A frame that raises leaves the stream as it was.
        """
        frame = Frame(t_s, self._stills.decode(image))
        scene, panel = self._observe(frame), self._panel
        moments = panel.add([scene])
        self.person = (
            panel.roster.main_now(self.person) if panel.followed is None else panel.followed
        )
        before_s, self._last_s, self._size = self._last_s, round(t_s, 3), frame.picture.size
        if panel.timeline.frames_added == 1:
            self._first_s = before_s = self._last_s
        self._last_gap_s = self._last_s - before_s
        steps = {span_index(each, self._first_s, STEP_S) for each in (before_s, self._last_s)}
        return self._reading(scene, moments), len(steps) > 1

    def window(self, self_report: SelfReport) -> WindowResult:
        subject = self.subject
        assert subject.rolling
        window = subject.rolling.window(self._last_s)
        change = subject.change(window.stress)
        return replace(self._scored(self_report).beside_window(window), stress_change=change)

    def finish(self, self_report: SelfReport) -> Analysis:
        span_s, gaps = self._last_s - self._first_s, max(self._panel.timeline.frames_added - 1, 1)
        # The last frame lasts as long as the one before, unless that one was held unusually long.
        last_length_s = min(self._last_gap_s, span_s / gaps)
        self._panel.finish(self._last_s + last_length_s)
        tracker = self._observe.tracker
        video_info = VideoInfo(
            self._size,
            span_s + last_length_s,
            tracker.max_faces,
            faces_left_out=tracker.max_left_out,
        )
        return build_analysis(
            "stream", video_info, self._scored(self_report), self._panel, self._models.scorer
        )

    def _reading(self, scene: FrameFaces, moments: dict[int, TimelineEntry]) -> LiveReading:
        self._smoothers = {
            person: self._smoothers.get(person) or Smoother()
            for person in self._panel.roster.people
        }
        smoothed = {p: self._smoothers[p](scene.t_s, moments[p].stress) for p in scene.people}
        people = [InView(p, face.box, smoothed[p]) for p, face in scene.people.items()]
        person = self.person if self.person in scene.people else NOBODY
        moment, profile = moments[person], self.subject.comparable
        stress = change = None
        label: Label = "unknown"
        if sign := as_sign(smoothed.get(person), self._models.scorer.verdict.reach):
            stress, label = sign.score, sign.label
            change = round(stress - profile.frame_stress, DIGITS) if profile else None
        return LiveReading(
            moment.t_s, self.person, moment.face, stress, label, moment.reason, change, people
        )

    def _scored(self, self_report: SelfReport) -> SelfReportScores:
        if self_report != self._context:
            self._context, self._said = self_report, SelfReportScores(self_report, self._models)
        return self._said
