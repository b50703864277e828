"""Everyone in a recording. Each person has their own state, so no frame enters another's score."""

from collections.abc import Sequence

from workers.analysis import Moment
from workers.choices import Choices, Profile, Stretch
from workers.ingest.observation import Scene
from workers.ingest.roster import Roster
from workers.scoring.subject import Subject
from workers.scoring.timeline import NOBODY, Timeline


class Panel:
    def __init__(self, nobody: Subject, choices: Choices, timeline: Timeline) -> None:
        """`nobody` is never in view. Each person starts as a copy of them."""
        self.roster = Roster(nobody.max_held_s)
        self.choices = choices
        self.timeline = timeline
        # The person whom the user has asked for.
        self.followed = choices.face if isinstance(choices.face, int) else None
        # A stream may be told to follow someone else at any time, so it scores everyone.
        self._only_scored = None if nobody.rolling else self.followed
        self._subjects = {NOBODY: nobody}
        # This profile is the chosen person's, whoever that turns out to be.
        self._pending_profile: Profile | None = None
        if choices.baseline:
            self.rest_at(choices.baseline)

    @property
    def chosen(self) -> int:
        """The person whom the Analysis is of."""
        return self.roster.main if self.followed is None else self.followed

    def subject(self, person: int | None) -> Subject:
        return self._subjects[person if person in self._subjects else NOBODY]

    def follow(self, person: int | None) -> None:
        """None goes back to the main person. A profile stays with the person who has it."""
        if self.chosen in self._subjects:
            self._pending_profile = None
        self.followed = person

    def rest_at(self, baseline: Stretch | Profile, person: int | None = None) -> None:
        """A stretch is everyone's rest. A profile is `person`'s, or else the chosen person's."""
        self.choices = self.choices.model_copy(update={"baseline": baseline})
        self._pending_profile = None
        if isinstance(baseline, Stretch):
            for subject in self._subjects.values():
                subject.rest_at(baseline)
        elif person in self._subjects:
            self._subjects[person].rest_at(baseline)
        else:
            self._pending_profile = baseline

    def add(self, scenes: Sequence[Scene]) -> dict[int, Moment]:
        """Return the last scene's entry for each scored person in it, and NOBODY's."""
        batch: list[Scene] = []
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

    def _score(self, scenes: list[Scene]) -> dict[int, Moment]:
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


def _unscored(scene: Scene, person: int) -> Moment:
    reason = scene.of(person).seen
    assert isinstance(reason, str)
    return Moment(round(scene.t_s, 3), None, None, reason)
