"""Counts how long each person has been in view, and chooses the main person."""

import math
from dataclasses import dataclass, field

from stresslens.faces.extractor import FrameFaces
from stresslens.faces.identities import is_spurious
from stresslens.faces.liveness import Liveness
from stresslens.schema import Box

# A later person must be this many times as prominent as an earlier one to be the main person, so
# that the choice between two equals does not hang on a pixel.
MARGIN = 1.1
# Time beside a larger face counts by the ratio of their sizes to this power, so a bystander does
# not become the main person just by staying while the other steps out.
BYSTANDER_POWER = 4
# In a live view, a rival must lead by SWITCH_MARGIN, and past prominence decays over DECAY_S.
SWITCH_MARGIN = 1.3
DECAY_S = 5.0
# The main person of a live view may be out of view for this long, unless someone new appears.
GRACE_S = 1.0


@dataclass
class PersonStats:
    """One person's time in view. Their prominence is their face's size summed over that time."""

    first_box: Box
    first_s: float
    last_s: float = 0.0
    size_px: float = 0.0
    frames: int = 0
    seen_s: float = 0.0
    prominence: float = 0.0
    recent_prominence: float = 0.0
    liveness: Liveness = field(default_factory=Liveness)


class ScreenTime:
    def __init__(self, max_held_s: float = math.inf) -> None:
        self.people: dict[int, PersonStats] = {}
        self._max_held_s = max_held_s
        self._frames = 0
        self._last_s = 0.0
        self._in_view: tuple[int, ...] = ()

    def add(self, frame: FrameFaces) -> list[int]:
        """Count a frame, and return the people who proved to be false detections, now dropped."""
        self._count_time_until(frame.t_s)
        forgotten = self._forget([each for each in self._in_view if each not in frame.people])
        self._in_view, self._frames = tuple(frame.people), self._frames + 1
        for person, face in frame.people.items():
            if not (stats := self.people.get(person)):
                stats = self.people[person] = PersonStats(face.box, frame.t_s, frame.t_s)
            stats.recent_prominence *= math.exp((stats.last_s - frame.t_s) / DECAY_S)
            stats.last_s, stats.size_px = frame.t_s, math.sqrt(face.box[2] * face.box[3])
            stats.frames += 1
            stats.liveness.add(frame.t_s, face)
        return forgotten

    def finish(self, end_s: float) -> list[int]:
        """Count the last frame until `end_s`, and return the people who are dropped, like `add`."""
        self._count_time_until(end_s)
        # A photo's people have only the one frame.
        return self._forget(list(self._in_view)) if self._frames > 1 else []

    @property
    def main_person(self) -> int:
        """The most prominent person, or 0 if there is nobody. A live face beats a still one."""
        people = {person: self.people[person].prominence for person in self._candidates()}
        most = max(people.values(), default=0)
        return next((person for person in people if MARGIN * people[person] >= most), 0)

    def current_main_person(self, previous: int | None) -> int | None:
        """Choose whom a live view shows now. `previous` is whom it showed at the previous frame."""
        candidates = self._candidates()
        in_view = {each: self.people[each] for each in candidates if each in self._in_view}
        best = max(in_view, key=lambda each: in_view[each].recent_prominence, default=None)
        if previous is None or previous not in candidates:
            return self.main_person if best is None and candidates else best
        if best is None:
            return previous
        current, rival = self.people[previous], in_view[best]
        if previous in in_view:
            stays = rival.recent_prominence <= SWITCH_MARGIN * current.recent_prominence
        else:
            stays = self._last_s - current.last_s < GRACE_S and rival.first_s <= current.last_s
        return previous if stays else best

    def _candidates(self) -> list[int]:
        """List everyone in order of appearance, but without the still faces if any is live."""
        any_live = any(each.liveness.live for each in self.people.values())
        return [n for n, each in self.people.items() if not (any_live and each.liveness.still)]

    def _count_time_until(self, end_s: float) -> None:
        held_s = min(max(end_s - self._last_s, 0), self._max_held_s)
        self._last_s = end_s
        rivals = set(self._candidates()).intersection(self._in_view)
        largest_px = max((self.people[person].size_px for person in rivals), default=0)
        for person in self._in_view:
            stats = self.people[person]
            share = stats.size_px / max(largest_px, stats.size_px, 1)
            stats.seen_s += held_s
            stats.prominence += held_s * stats.size_px * share**BYSTANDER_POWER
            stats.recent_prominence += held_s * stats.size_px

    def _forget(self, gone: list[int]) -> list[int]:
        people = self.people
        spurious = [each for each in gone if is_spurious(people[each].frames, people[each].seen_s)]
        for person in spurious:
            del people[person]
        return spurious
