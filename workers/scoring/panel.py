"""Everyone in a recording. Each person has their own state, so no frame enters another's score."""

from collections.abc import Sequence

from workers.choices import Choices, Profile, Stretch
from workers.ingest.observation import Scene
from workers.ingest.roster import Roster
from workers.scoring.reader import Reading
from workers.scoring.subject import Subject

NOBODY = -1


class Panel:
    def __init__(self, nobody: Subject, choices: Choices, *, live: bool) -> None:
        """A stream cannot wait to learn who its main person is, so there it is the first."""
        self.roster = Roster()
        self.choices = choices
        self._live = live
        self._only = choices.face if isinstance(choices.face, int) else None
        if live and choices.face is None:
            self._only = 0
        self._subjects = {NOBODY: nobody}
        if choices.baseline:
            self.rest_at(choices.baseline)

    @property
    def chosen(self) -> int:
        if self._only is not None:
            return self._only
        return 0 if self._live else self.roster.main

    def subject(self, person: int) -> Subject:
        return self._subjects.get(person, self._subjects[NOBODY])

    def rest_at(self, baseline: Stretch | Profile) -> None:
        self.choices = self.choices.model_copy(update={"baseline": baseline})
        if isinstance(baseline, Stretch):
            for subject in self._subjects.values():
                subject.rest_at(baseline)
        elif self._live:
            self._give_profile()

    def add(self, scenes: Sequence[Scene]) -> dict[int, Reading]:
        """Return each scored person's reading of the last scene, and NOBODY's."""
        for scene in scenes:
            self.roster.add(scene)
            for person in scene.people:
                if person not in self._subjects and self._only in (None, person):
                    self._subjects[person] = self._subjects[NOBODY].fork()
                    if self._live:
                        self._give_profile()
        return {
            person: subject.add([scene.of(person) for scene in scenes])
            for person, subject in self._subjects.items()
        }

    def finish(self, end_s: float) -> None:
        self.roster.finish(end_s)
        for subject in self._subjects.values():
            subject.finish(end_s)
        self._give_profile()

    def _give_profile(self) -> None:
        """A profile is one person's, so it waits until the chosen one is known and has appeared."""
        subject = self._subjects.get(self.chosen)
        if subject and isinstance(self.choices.baseline, Profile):
            subject.rest_at(self.choices.baseline)
