"""Who has been in view, for how long, and who of them is the main person."""

import math
from dataclasses import dataclass, field

from stresslens.faces.extractor import FrameFaces
from stresslens.faces.identities import is_glimpse
from stresslens.faces.liveness import Liveness
from stresslens.schema import Box

# A later person must be this many times as prominent as an earlier one to be the main person, so
# that the choice between two equals does not hang on a pixel.
MARGIN = 1.1
# Time beside a larger face counts by the ratio of their sizes to this power, so a bystander does
# not become the main person just by staying while the other steps out.
BYSTANDER_POWER = 4
# For the main person of the moment: the margin, and the time constant with which the past fades.
SWITCH_MARGIN = 1.3
FADING_S = 5.0
# They stay the main person while they are out of view for this long, unless someone new appears.
GRACE_S = 1.0


@dataclass
class Presence:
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


class Roster:
    def __init__(self, max_held_s: float = math.inf) -> None:
        self.people: dict[int, Presence] = {}
        self._max_held_s = max_held_s
        self._frames = 0
        self._last_s = 0.0
        self._in_view: tuple[int, ...] = ()

    def add(self, scene: FrameFaces) -> list[int]:
        """Return the people who turn out to have been only a glimpse, and are forgotten."""
        self._hold(scene.t_s)
        forgotten = self._forget([each for each in self._in_view if each not in scene.people])
        self._in_view, self._frames = tuple(scene.people), self._frames + 1
        for person, face in scene.people.items():
            if not (presence := self.people.get(person)):
                presence = self.people[person] = Presence(face.box, scene.t_s, scene.t_s)
            presence.recent_prominence *= math.exp((presence.last_s - scene.t_s) / FADING_S)
            presence.last_s, presence.size_px = scene.t_s, math.sqrt(face.box[2] * face.box[3])
            presence.frames += 1
            presence.liveness.add(scene.t_s, face)
        return forgotten

    def finish(self, end_s: float) -> list[int]:
        """The last frame lasts until `end_s`. This returns what `add` does."""
        self._hold(end_s)
        # A photo's people have only the one frame.
        return self._forget(list(self._in_view)) if self._frames > 1 else []

    @property
    def main(self) -> int:
        """The most prominent person, or 0 if there is nobody. A live face beats a still one."""
        people = {person: self.people[person].prominence for person in self._contenders()}
        most = max(people.values(), default=0)
        return next((person for person in people if MARGIN * people[person] >= most), 0)

    def main_now(self, before: int | None) -> int | None:
        """Choose whom a live view shows now. `before` is whom it showed at the previous frame."""
        contenders = self._contenders()
        in_view = {each: self.people[each] for each in contenders if each in self._in_view}
        best = max(in_view, key=lambda each: in_view[each].recent_prominence, default=None)
        if before is None or before not in contenders:
            return self.main if best is None and contenders else best
        if best is None:
            return before
        holder, rival = self.people[before], in_view[best]
        if before in in_view:
            stays = rival.recent_prominence <= SWITCH_MARGIN * holder.recent_prominence
        else:
            stays = self._last_s - holder.last_s < GRACE_S and rival.first_s <= holder.last_s
        return before if stays else best

    def _contenders(self) -> list[int]:
        """Everyone in order of appearance, but without the still faces if any is live."""
        any_live = any(each.liveness.live for each in self.people.values())
        return [n for n, each in self.people.items() if not (any_live and each.liveness.still)]

    def _hold(self, end_s: float) -> None:
        held_s = min(max(end_s - self._last_s, 0), self._max_held_s)
        self._last_s = end_s
        rivals = set(self._contenders()).intersection(self._in_view)
        largest_px = max((self.people[person].size_px for person in rivals), default=0)
        for person in self._in_view:
            presence = self.people[person]
            share = presence.size_px / max(largest_px, presence.size_px, 1)
            presence.seen_s += held_s
            presence.prominence += held_s * presence.size_px * share**BYSTANDER_POWER
            presence.recent_prominence += held_s * presence.size_px

    def _forget(self, gone: list[int]) -> list[int]:
        people = self.people
        glimpses = [each for each in gone if is_glimpse(people[each].frames, people[each].seen_s)]
        for person in glimpses:
            del people[person]
        return glimpses
