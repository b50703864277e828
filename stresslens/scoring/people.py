"""Everyone in a recording. Each person has their own state, so no frame enters another's score."""

import sys
from collections.abc import Sequence

from stresslens.downsampled import DownsampledList
from stresslens.faces.extractor import FrameFaces
from stresslens.faces.screen_time import ScreenTime
from stresslens.models import Models
from stresslens.options import AnalysisOptions, Profile, TimeRange
from stresslens.schema import TimelineEntry
from stresslens.scoring.person import PersonScorer

# In each frame, the entry under this key is used for anyone who is absent from it.
NOBODY = -1


class PeopleScorer:
    def __init__(
        self, models: Models, options: AnalysisOptions, timeline: "Timeline", *, live: bool = False
    ) -> None:
        # NOBODY is never in view. Each person starts as a copy of that scorer.
        self._scorers = {NOBODY: PersonScorer(models.emotion, models.scoring, live=live)}
        self.screen_time = ScreenTime(self._scorers[NOBODY].max_held_s)
        self.options = options
        self.timeline = timeline
        # This is the person whom the user has asked for, if any.
        self.followed = options.face if isinstance(options.face, int) else None
        # A stream may be told to follow someone else at any time, so it scores everyone.
        self._only_scored = None if live else self.followed
        # This profile is the chosen person's, whoever that turns out to be.
        self._pending_profile: Profile | None = None
        if options.baseline:
            self.set_baseline(options.baseline)

    @property
    def chosen(self) -> int:
        """The person whom the Analysis is of."""
        return self.screen_time.main_person if self.followed is None else self.followed

    def scorer_of(self, person: int | None) -> PersonScorer:
        return self._scorers[person if person in self._scorers else NOBODY]

    def follow(self, person: int | None) -> None:
        """Choose a person, or with None the main one. A profile stays with whoever has it."""
        if self.chosen in self._scorers:
            self._pending_profile = None
        self.followed = person

    def set_baseline(self, baseline: TimeRange | Profile, person: int | None = None) -> None:
        """A time range holds for everyone. A profile is `person`'s, or else the chosen person's."""
        self.options = self.options.model_copy(update={"baseline": baseline})
        self._pending_profile = None
        if isinstance(baseline, TimeRange):
            for scorer in self._scorers.values():
                scorer.set_baseline(baseline)
        elif person in self._scorers:
            self._scorers[person].set_baseline(baseline)
        else:
            self._pending_profile = baseline

    def add(self, frames: Sequence[FrameFaces]) -> dict[int, TimelineEntry]:
        """Return the last frame's entry for each scored person in it, and NOBODY's."""
        batch: list[FrameFaces] = []
        for frame in frames:
            # A forgotten person's number may go to someone else in the very next frame.
            if forgotten := self.screen_time.add(frame):
                self._score(batch)
                self._forget(forgotten)
                batch = []
            batch.append(frame)
        entries = self._score(batch)
        self._give_profile()
        return entries

    def finish(self, end_s: float) -> None:
        self._forget(self.screen_time.finish(end_s))
        for scorer in self._scorers.values():
            scorer.finish(end_s)
        self._give_profile()

    def _score(self, frames: list[FrameFaces]) -> dict[int, TimelineEntry]:
        for person in {person for frame in frames for person in frame.people}:
            if person not in self._scorers and self._only_scored in (None, person):
                self._scorers[person] = self._scorers[NOBODY].copy()
        entries_by_frame = [{NOBODY: _unscored(frame, NOBODY)} for frame in frames]
        for person, scorer in self._scorers.items():
            entries = scorer.add([frame.observation(person) for frame in frames])
            for index, frame in enumerate(frames):
                if person in frame.people:
                    entries_by_frame[index][person] = entries.get(index) or _unscored(frame, person)
        for row in entries_by_frame:
            self.timeline.add(row)
        return entries_by_frame[-1] if entries_by_frame else {}

    def _forget(self, people: list[int]) -> None:
        for person in people:
            self._scorers.pop(person, None)
            self.timeline.forget(person)

    def _give_profile(self) -> None:
        if self._pending_profile:
            chosen = self.chosen
            for person, scorer in self._scorers.items():
                scorer.set_baseline(self._pending_profile if person == chosen else None)


def _unscored(frame: FrameFaces, person: int) -> TimelineEntry:
    reason = frame.observation(person).face
    assert isinstance(reason, str)
    return TimelineEntry(round(frame.t_s, 3), None, None, reason)


class Timeline:
    """Everyone's entries. Past either limit it keeps every second frame, then every fourth."""

    def __init__(self, max_frames: int = sys.maxsize, face_limit: int = sys.maxsize) -> None:
        self._frames: DownsampledList[dict[int, TimelineEntry]] = DownsampledList(max_frames)
        self._face_limit = face_limit
        self._faces = 0  # at least as many as are kept
        self._last: dict[int, TimelineEntry] = {}

    @property
    def frames_added(self) -> int:
        return self._frames.count

    def add(self, entries: dict[int, TimelineEntry]) -> None:
        if self._frames.add(entries):
            self._faces += len(entries) - 1
        if self._faces > self._face_limit:
            if self._count_faces() > self._face_limit:
                self._frames.halve()
            self._faces = self._count_faces()
        self._last = entries

    def forget(self, person: int) -> None:
        """Take out a person who was seen only in the last frame."""
        self._last.pop(person, None)

    def of(self, person: int) -> list[TimelineEntry]:
        return [row.get(person, row[NOBODY]) for row in self._frames.items]

    def _count_faces(self) -> int:
        return sum(len(row) - 1 for row in self._frames.items)
