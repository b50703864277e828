"""Everyone in a recording. Each person has their own state, so no frame enters another's score."""

import sys
from collections.abc import Sequence

from stresslens.downsampled import DownsampledList
from stresslens.faces.extractor import FrameFaces
from stresslens.faces.roster import Roster
from stresslens.options import AnalysisOptions, Profile, TimeRange
from stresslens.schema import TimelineEntry
from stresslens.scoring.person import PersonScorer


class PeopleScorer:
    def __init__(
        self, nobody: PersonScorer, options: AnalysisOptions, timeline: "Timeline"
    ) -> None:
        """`nobody` is never in view. Each person starts as a copy of them."""
        self.roster = Roster(nobody.max_held_s)
        self.options = options
        self.timeline = timeline
        # The person whom the user has asked for.
        self.followed = options.face if isinstance(options.face, int) else None
        # A stream may be told to follow someone else at any time, so it scores everyone.
        self._only_scored = None if nobody.rolling else self.followed
        self._subjects = {NOBODY: nobody}
        # This profile is the chosen person's, whoever that turns out to be.
        self._pending_profile: Profile | None = None
        if options.baseline:
            self.rest_at(options.baseline)

    @property
    def chosen(self) -> int:
        """The person whom the Analysis is of."""
        return self.roster.main if self.followed is None else self.followed

    def subject(self, person: int | None) -> PersonScorer:
        return self._subjects[person if person in self._subjects else NOBODY]

    def follow(self, person: int | None) -> None:
        """None goes back to the main person. A profile stays with the person who has it."""
        if self.chosen in self._subjects:
            self._pending_profile = None
        self.followed = person

    def rest_at(self, baseline: TimeRange | Profile, person: int | None = None) -> None:
        """A stretch is everyone's rest. A profile is `person`'s, or else the chosen person's."""
        self.options = self.options.model_copy(update={"baseline": baseline})
        self._pending_profile = None
        if isinstance(baseline, TimeRange):
            for subject in self._subjects.values():
                subject.rest_at(baseline)
        elif person in self._subjects:
            self._subjects[person].rest_at(baseline)
        else:
            self._pending_profile = baseline

    def add(self, scenes: Sequence[FrameFaces]) -> dict[int, TimelineEntry]:
        """Return the last scene's entry for each scored person in it, and NOBODY's."""
        batch: list[FrameFaces] = []
        for scene in scenes:
            # A forgotten person's number may go to someone else in the very next scene.
            if forgotten := self.roster.add(scene):
                self._score(batch)
                self._forget(forgotten)
                batch = []
            batch.append(scene)
        moments = self._score(batch)
        self._give_profile()
        return moments

    def finish(self, end_s: float) -> None:
        self._forget(self.roster.finish(end_s))
        for subject in self._subjects.values():
            subject.finish(end_s)
        self._give_profile()

    def _score(self, scenes: list[FrameFaces]) -> dict[int, TimelineEntry]:
        for person in {person for scene in scenes for person in scene.people}:
            if person not in self._subjects and self._only_scored in (None, person):
                self._subjects[person] = self._subjects[NOBODY].fork()
        frames = [{NOBODY: _unscored(scene, NOBODY)} for scene in scenes]
        for person, subject in self._subjects.items():
            moments = subject.add([scene.of(person) for scene in scenes])
            for index, scene in enumerate(scenes):
                if person in scene.people:
                    frames[index][person] = moments.get(index) or _unscored(scene, person)
        for frame in frames:
            self.timeline.add(frame)
        return frames[-1] if frames else {}

    def _forget(self, people: list[int]) -> None:
        for person in people:
            self._subjects.pop(person, None)
            self.timeline.forget(person)

    def _give_profile(self) -> None:
        if self._pending_profile:
            chosen = self.chosen
            for person, subject in self._subjects.items():
                subject.rest_at(self._pending_profile if person == chosen else None)


def _unscored(scene: FrameFaces, person: int) -> TimelineEntry:
    reason = scene.of(person).seen
    assert isinstance(reason, str)
    return TimelineEntry(round(scene.t_s, 3), None, None, reason)


# Under this key, a frame holds the entry of whoever is not in it.
NOBODY = -1


class Timeline:
    """Past either limit, it keeps every second frame, then every fourth, and so on."""

    def __init__(self, max_frames: int = sys.maxsize, face_limit: int = sys.maxsize) -> None:
        self._frames: DownsampledList[dict[int, TimelineEntry]] = DownsampledList(max_frames)
        self._face_limit = face_limit
        self._faces = 0  # at least as many as are kept
        self._last: dict[int, TimelineEntry] = {}

    @property
    def frames_added(self) -> int:
        return self._frames.count

    def add(self, moments: dict[int, TimelineEntry]) -> None:
        if self._frames.add(moments):
            self._faces += len(moments) - 1
        if self._faces > self._face_limit:
            if self._count_faces() > self._face_limit:
                self._frames.halve()
            self._faces = self._count_faces()
        self._last = moments

    def forget(self, person: int) -> None:
        """Take out a person who was in the last frame alone."""
        self._last.pop(person, None)

    def of(self, person: int) -> list[TimelineEntry]:
        return [frame.get(person, frame[NOBODY]) for frame in self._frames.items]

    def _count_faces(self) -> int:
        return sum(len(frame) - 1 for frame in self._frames.items)
