"""One stream, a frame at a time, in bounded memory."""

from collections import defaultdict
from dataclasses import dataclass, replace

from workers.analysis import Analysis, Face, Label, WindowResult
from workers.choices import Choices, Profile, Stretch
from workers.context import Context
from workers.ingest.decode import Frame
from workers.ingest.observation import Absence, Box
from workers.ingest.picture import Size
from workers.ingest.stills import Stills
from workers.jobs.conclusion import conclude
from workers.jobs.ingest import Facts
from workers.jobs.overall import Said
from workers.models import Models
from workers.scoring.panel import NOBODY, Panel
from workers.scoring.reader import Reading
from workers.scoring.rolling import Rolling, Smoother
from workers.scoring.subject import Subject
from workers.scoring.tally import Tally
from workers.scoring.verdict import labelled
from workers.scoring.weighting import DIGITS
from workers.thinned import Thinned

MAX_TIMELINE = 3000
# A day's worth. The overall result still covers a longer stream whole.
MAX_WINDOWS = 720


@dataclass(frozen=True)
class InView:
    """`stress` is null for a person who is not scored."""

    id: int
    box: Box
    stress: float | None


@dataclass(frozen=True)
class LiveReading:
    t_s: float
    face: Face | None
    stress: float | None  # smoothed
    label: Label
    reason: Absence | None
    stress_change: float | None
    people: list[InView]


class Live:
    """Not thread-safe: calls may come from any thread, but one at a time."""

    def __init__(self, models: Models, choices: Choices) -> None:
        self._models = models
        self._stills = Stills()
        self._observe = models.observer()
        tally = Tally(models.scorer, Thinned(MAX_TIMELINE), MAX_WINDOWS)
        nobody = Subject(models.emotion, models.scorer, tally, Rolling(models.scorer))
        self._panel = Panel(nobody, choices, live=True)
        self._smoothers: dict[int, Smoother] = defaultdict(Smoother)
        self._size: Size = (0, 0)
        self._last_s = 0.0
        self._context = Context()
        self._said = Said(self._context, models)

    @property
    def subject(self) -> Subject:
        return self._panel.subject(self._panel.chosen)

    def rest_at(self, baseline: Stretch | Profile) -> None:
        self._panel.rest_at(baseline)

    def push(self, image: bytes, t_s: float) -> tuple[LiveReading, bool]:
        """The frame's reading, and whether a new `window` is due.

        Times must not go back. A frame that raises leaves the stream as it was.
        """
        frame = Frame(t_s, self._stills.decode(image))
        scene = self._observe(frame)
        readings = self._panel.add([scene])
        smoothed = {p: self._smoothers[p](t_s, each.moment.stress) for p, each in readings.items()}
        people = [InView(p, face.box, smoothed.get(p)) for p, face in scene.people.items()]
        chosen = self._panel.chosen if self._panel.chosen in readings else NOBODY
        self._size, self._last_s = frame.picture.size, readings[chosen].moment.t_s
        rolling = self.subject.rolling
        assert rolling
        return self._reading(readings[chosen], smoothed[chosen], people), rolling.due

    def window(self, context: Context) -> WindowResult:
        subject = self.subject
        assert subject.rolling
        window = subject.rolling.window()
        change = subject.change(window.stress)
        return replace(self._scored(context).beside_window(window), stress_change=change)

    def finish(self, context: Context) -> Analysis:
        timeline = self.subject.tally.timeline
        span_s = self._last_s - timeline.items[0].t_s if timeline.count else 0.0
        # The last frame lasts as long as the others did on average.
        last_length_s = span_s / max(timeline.count - 1, 1)
        self._panel.finish(self._last_s + last_length_s)
        facts = Facts(self._size, span_s + last_length_s, self._observe.tracker.max_faces)
        return conclude("stream", facts, self._scored(context), self._panel, self._models.scorer)

    def _reading(self, reading: Reading, stress: float | None, people: list[InView]) -> LiveReading:
        label = "unknown" if stress is None else labelled(stress).label
        reason = reading.features if isinstance(reading.features, str) else None
        profile, change = self.subject.comparable, None
        if stress is not None and profile:
            change = round(stress - profile.frame_stress, DIGITS)
        moment = reading.moment
        return LiveReading(moment.t_s, moment.face, stress, label, reason, change, people)

    def _scored(self, context: Context) -> Said:
        if context != self._context:
            self._context, self._said = context, Said(context, self._models)
        return self._said
