"""Decides who each tracked face is: someone who was seen before, or a new person."""

import math
from dataclasses import dataclass, field
from itertools import count

from stresslens.faces.alignment import RotatedSquare
from stresslens.faces.appearance import REDUNDANT, UNCLEAR_ALLOWANCE, CutDetector, FaceView, Gallery
from stresslens.faces.detection import Detection
from stresslens.schema import QualityProblem
from stresslens_models.appearance import AppearanceModel
from stresslens_models.quality import QualityModel

# A face must be this similar to match when one person is out of view. About 3 in 100 pairs of
# people photographed together pass it. Each further absent person is another chance of a false
# match, so the threshold rises with the logarithm of their number, up to the second figure.
SAME_PERSON, SAME_AMONG_MANY = 0.53, 0.58
THRESHOLD_RISE = 0.015
# A face that misses the threshold by less than this waits a while before it becomes a new person.
DOUBTFUL_MARGIN = 0.1
# Above this, no further view needs to be compared.
CERTAIN = 0.7
# A doubtful face waits this long if it is clear, if it is not, and if it cannot be scored.
WAIT_CLEAR_S, WAIT_UNCLEAR_S, WAIT_UNUSABLE_S = 0.5, 1.0, 2.0
RETRY_S = 0.15
# If frames come more slowly than this, waiting for the next would lose too much.
MAX_WAIT_S = 1.1
# Being within one face width of where someone was just lost settles a tie, as between twins.
PLACE_BONUS = 0.1
PLACE_KEPT_S = 5.0
# A face that comes out from behind someone, or further along a moving person's path, is very likely
# the person who was just hidden there.
HIDDEN_ALLOWANCE = 0.2
MIN_SPEED = 0.25  # face widths a second
VELOCITY_SMOOTHING_S = 0.5
NEIGHBOUR_WITHIN = 1.6  # face widths
ADD_VIEW_EVERY_S, REPLACE_VIEW_EVERY_S = 0.3, 2.0
# Within this many face widths of someone else, a view takes in a part of them. It is then kept only
# if it is this much more like its own person.
OVERLAP = 1.15
OVERLAP_MARGIN = 0.3
# A face that is seen in a single frame, for less than this, is treated as a false detection.
MIN_SINGLE_FRAME_S = 0.5
# This bounds the memory of a recording or stream.
MAX_PEOPLE = 200


def is_spurious(frames: int, seen_s: float) -> bool:
    """Whether to forget a person. Tracking and scoring run apart, so each of them asks this."""
    return frames == 1 and round(seen_s, 3) < MIN_SINGLE_FRAME_S


@dataclass(eq=False)
class Track:
    """A face that is followed from frame to frame. `person` is None until it is identified."""

    face: Detection
    started_s: float
    person: int | None = None
    tried_s: float = -math.inf
    quality_problem: QualityProblem | None = None  # as of the last try to identify it
    neighbours: frozenset[int] = frozenset()  # the people who are right beside this face
    # True if it became a new person while it was unclear. It is compared again once it is clear.
    provisional: bool = False
    detect_cut: CutDetector = field(default_factory=CutDetector)


@dataclass
class _Person:
    gallery: Gallery
    square: RotatedSquare
    last_seen_s: float
    view_added_s: float
    frames: int = 0
    velocity: complex = 0  # pixels a second
    neighbours: frozenset[int] = frozenset()


class IdentityMatcher:
    """People are numbered as they appear, and the largest first among those who appear together."""

    def __init__(self, appearance: AppearanceModel, quality: QualityModel) -> None:
        self._appearance = appearance
        self._quality = quality
        self._people: dict[int, _Person] = {}

    def __len__(self) -> int:
        return len(self._people)

    @property
    def full(self) -> bool:
        return len(self._people) == MAX_PEOPLE

    def track_to_keep(self, tracks: tuple[Track, Track]) -> Track:
        """Of two tracks that have ended up on one face, return the one whose person it shows."""
        views = [self._view(track.face) for track in tracks]

        def total_similarity(track: Track) -> float:
            if track.person is None:
                return -math.inf
            return sum(self._people[track.person].gallery.similarity(view) for view in views)

        return max(tracks, key=total_similarity)

    def is_same_person(self, track: Track, face: Detection) -> bool:
        """Whether `face` still shows the track's person, after a sudden change in its look."""
        view = self._view(face)
        if track.person is not None:
            gallery = self._people[track.person].gallery
            if gallery.similarity(view, SAME_AMONG_MANY) >= SAME_AMONG_MANY:
                return True
        return view.similarity(self._view(track.face)) >= SAME_AMONG_MANY

    def update(self, tracks: list[Track], t_s: float, gap_s: float) -> None:
        """Identify the tracks that need it. `gap_s` is the time since the frame before."""
        for track in tracks:
            centre, reach = track.face.square.centre, NEIGHBOUR_WITHIN * track.face.square.side
            near = (each.person for each in tracks if abs(each.face.square.centre - centre) < reach)
            track.neighbours = frozenset(each for each in near if each is not None) - {track.person}
        unsettled = (each for each in tracks if each.person is None or each.provisional)
        if due := [each for each in unsettled if t_s - each.tried_s >= RETRY_S]:
            self._identify(due, self._absent(tracks), t_s, gap_s)
        for track in tracks:
            if track.person is not None:
                self._update_person(self._people[track.person], track)
        for number, person in self._absent(tracks).items():
            if is_spurious(person.frames, t_s - person.last_seen_s):
                del self._people[number]

    def _view(self, face: Detection) -> FaceView:
        return FaceView(face, self._appearance, self._quality)

    def _absent(self, tracks: list[Track]) -> dict[int, _Person]:
        in_view = {track.person for track in tracks}
        return {number: each for number, each in self._people.items() if number not in in_view}

    def _identify(
        self, tracks: list[Track], absent: dict[int, _Person], t_s: float, gap_s: float
    ) -> None:
        """Match tracks to absent people, best match first. The rest wait or become new people."""
        views = {track: self._view(track.face) for track in tracks}
        threshold = min(SAME_PERSON + THRESHOLD_RISE * math.log(len(absent) or 1), SAME_AMONG_MANY)
        candidates, waiting = [], set()
        for track, view in views.items():
            track.tried_s, track.quality_problem = t_s, view.quality_problem
            if track.provisional and not view.clear:
                continue
            track.provisional = False
            wait_s = WAIT_CLEAR_S if view.clear else WAIT_UNCLEAR_S
            wait_s = WAIT_UNUSABLE_S if view.quality_problem else wait_s
            may_wait = gap_s <= MAX_WAIT_S and t_s - track.started_s < wait_s
            # A face that cannot be scored loses nothing by waiting, so it gets no allowance yet.
            required = threshold + UNCLEAR_ALLOWANCE * bool(view.quality_problem and may_wait)
            neighbours = track.neighbours if absent else ()
            to_neighbours = [self._people[each].gallery.similarity(view) for each in neighbours]
            for number, person in absent.items():
                similarity, bonus = _match(track, view, person)
                # Part of a neighbour's face may be all that was found.
                like_neighbour = any(each >= similarity for each in to_neighbours)
                if similarity >= required and not like_neighbour:
                    candidates.append((similarity + bonus, number, track))
                elif may_wait and (not view.clear or similarity >= required - DOUBTFUL_MARGIN):
                    waiting.add(track)
        matched = set()
        for _, number, track in sorted(candidates, key=lambda candidate: -candidate[0]):
            if track not in matched and number in absent:
                track.person = number
                matched.add(track)
                del absent[number]
        for track in sorted(tracks, key=lambda each: -each.face.square.side):
            if track.person is None and not (absent and track in waiting) and not self.full:
                track.person = next(number for number in count() if number not in self._people)
                track.provisional = bool(absent) and not views[track].clear
                gallery = Gallery(views[track])
                self._people[track.person] = _Person(gallery, track.face.square, t_s, t_s)

    def _update_person(self, person: _Person, track: Track) -> None:
        face, t_s = track.face, track.face.frame.t_s
        every_s = REPLACE_VIEW_EVERY_S if person.gallery.full else ADD_VIEW_EVERY_S
        due = not face.problem and t_s - person.view_added_s >= every_s
        if due and person.gallery.best_correlation(face) < REDUNDANT:
            view, person.view_added_s = self._view(face), t_s
            # A view that has a part of someone else in it would make the two look alike.
            if not (view.quality_problem or self._shows_neighbour(view, person.gallery, track)):
                person.gallery.add(view)
        if gap_s := t_s - person.last_seen_s:
            velocity = (face.square.centre - person.square.centre) / gap_s
            kept = math.exp(-gap_s / VELOCITY_SMOOTHING_S)
            person.velocity = kept * person.velocity + (1 - kept) * velocity
        person.square, person.last_seen_s, person.neighbours = face.square, t_s, track.neighbours
        person.frames += 1

    def _shows_neighbour(self, view: FaceView, own: Gallery, track: Track) -> bool:
        neighbours = (self._people[number] for number in track.neighbours)
        return any(
            own.similarity(view, CERTAIN) < each.gallery.similarity(view) + OVERLAP_MARGIN
            for each in neighbours
            if each.square.relative_distance(track.face.square) < OVERLAP
        )


def _match(track: Track, view: FaceView, person: _Person) -> tuple[float, float]:
    """Return how alike a face and an absent person are, and a bonus for being in their place."""
    similarity = person.gallery.similarity(view, CERTAIN)
    square, absent_s = track.face.square, track.face.frame.t_s - person.last_seen_s
    if absent_s >= PLACE_KEPT_S:
        return similarity, 0
    hidden = bool(person.neighbours & track.neighbours) or _on_path(square, person, absent_s)
    return similarity + HIDDEN_ALLOWANCE * hidden, PLACE_BONUS * (
        square.relative_distance(person.square) < 1
    )


def _on_path(square: RotatedSquare, person: _Person, absent_s: float) -> bool:
    """Whether a person who kept on moving, at up to twice their speed, could have got here."""
    side = person.square.side
    if (speed := abs(person.velocity) / side) < MIN_SPEED:
        return False
    # The real part is the distance along their path, and the imaginary part the distance from it.
    offset = (square.centre - person.square.centre) / person.velocity * speed
    return abs(offset.imag) < 0.5 < offset.real < 2 * speed * absent_s + 1
