"""Following everyone through a recording: detect rarely, track always."""

import math
from collections.abc import Iterator
from itertools import combinations, count

from stresslens.faces.detection import Detection
from stresslens.faces.detector import QUICK, THOROUGH, TILTS_DEG, find_faces, fit_upright
from stresslens.faces.identities import Identities, Track
from stresslens.faces.landmarks import fit
from stresslens.media.recording import Frame
from stresslens_models.face_mesh import Landmarker
from stresslens_models.mtcnn import Mtcnn

# Seconds between searches: while everyone is followed, while someone is not, and for small faces.
CHECK_EVERY_S = 2.0
SEEK_EVERY_S = 0.5
THOROUGH_EVERY_S = 10.0
# While no face is in view, the picture is also searched on its side or upside down this often.
TURN_EVERY_S = 1.0
# Just after a loss the face is likely to be back at once, so every frame is searched.
EAGER_S = 0.5
# In face widths: two sightings this near each other are one face.
SAME_FACE = 0.4
# In search squares: a mesh that moved more than this was fitted off centre, and is fitted again.
JUMP = 0.1
# The detector weighs a bounded number of candidates, so after this many faces it is run again.
CROWD = 12
# A meeting's gallery shows up to 49.
MAX_FACES = 64

Faces = dict[int, Detection]  # by person


class Tracker:
    def __init__(self, detector: Mtcnn, mesh: Landmarker, identities: Identities) -> None:
        self._detector = detector
        self._mesh = mesh
        self._identities = identities
        self._tracks: list[Track] = []
        self._last_s = self._searched_s = self._thorough_s = -math.inf
        self._lost_s = self._turned_s = -math.inf
        self._turns = count()
        self._smallest_px = math.inf
        self._up_deg = 0  # the quarter turn that brought the last faces upright
        self._unusable: list[Detection] = []  # too small or dark to follow, as of the last search
        self.max_faces = 0  # in view at once
        self.max_left_out = 0  # at once, while others were followed

    @property
    def unidentified(self) -> list[Track]:
        """The faces in view that have no person's number."""
        waiting = [track for track in self._tracks if track.person is None]
        return [*waiting, *(Track(face, face.frame.t_s) for face in self._unusable)]

    def follow(self, frame: Frame) -> Faces:
        expected = len(self._tracks)
        self._tracks = [track for track in self._tracks if self._step(frame, track)]
        self._drop_doubles()
        if len(self._tracks) < expected:
            self._lost_s = frame.t_s
        if self._search_due(frame.t_s):
            self._search(frame)
        self._identities.update(self._tracks, frame.t_s, frame.t_s - self._last_s)
        self._last_s = frame.t_s
        faces = {track.person: track.face for track in self._tracks if track.person is not None}
        if self._identities.full:
            self.max_left_out = max(self.max_left_out, len(self._tracks) - len(faces))
        return faces

    def _step(self, frame: Frame, track: Track) -> bool:
        """Move the track on to this frame, and return whether its face is still there."""
        square = track.face.landmarks.search_square
        landmarks = fit(self._mesh, frame.picture, square)
        moved = landmarks.search_square
        if landmarks.present and max(moved.apart(square), abs(1 - moved.side / square.side)) > JUMP:
            landmarks = fit(self._mesh, frame.picture, moved)
        if not landmarks.present:
            return False
        face = Detection.of(frame, landmarks)
        if track.cut(track.face, face) and not self._identities.continues(track, face):
            return False
        track.face = face
        return True

    def _drop_doubles(self) -> None:
        """When one person passes behind another, both meshes end up on the face in front."""
        for pair in combinations(list(self._tracks), 2):
            if pair[0].face.square.apart(pair[1].face.square) < SAME_FACE and all(
                track in self._tracks for track in pair
            ):
                kept = self._identities.whose(pair)
                self._tracks.remove(pair[1] if kept is pair[0] else pair[0])

    def _search_due(self, t_s: float) -> bool:
        if self._tracks and self._lost_s < t_s and len(self._tracks) >= len(self._identities):
            return t_s - self._searched_s >= CHECK_EVERY_S
        return t_s - self._lost_s <= EAGER_S or t_s - self._searched_s >= SEEK_EVERY_S

    def _search(self, frame: Frame) -> None:
        self._unusable, fineness = [], self._fineness(frame)
        searched_deg, left_out = self._up_deg, self._find(frame, fineness, self._up_deg)
        for other_fineness, turn_deg in self._other_ways(frame):
            if self._in_view():
                break
            left_out = self._find(frame, other_fineness, turn_deg)
        if seen := self._in_view():
            largest = max(seen, key=lambda face: face.square.side)
            self._up_deg = round(math.degrees(largest.square.up_rad)) % 360
            if self._up_deg != searched_deg:
                left_out = self._find(frame, fineness, self._up_deg)
            self._smallest_px = min(face.square.side for face in self._in_view())
        self.max_faces = max(self.max_faces, len(self._in_view()) + left_out)
        if self._tracks:
            self.max_left_out = max(self.max_left_out, len(self._unusable) + left_out)

    def _other_ways(self, frame: Frame) -> Iterator[tuple[float, int]]:
        """The fineness and turn of each search that is worth a try now, if no face is in view."""
        t_s, turns_deg = frame.t_s, [(self._up_deg + each) % 360 for each in (90, 270, 180)]
        if self._thorough_s == t_s:
            yield from ((QUICK, self._up_deg + tilt_deg) for tilt_deg in TILTS_DEG)
        first, usual = self._last_s == -math.inf, self._usual_fineness(frame)
        # At the start and after a loss every turn is tried. Later, they are tried one at a time.
        if first or self._lost_s == t_s:
            yield from ((usual, turn_deg) for turn_deg in turns_deg)
        elif t_s - self._turned_s >= TURN_EVERY_S:
            self._turned_s = t_s
            yield usual, turns_deg[next(self._turns) % 3]
        if first:
            yield from ((THOROUGH, turn_deg) for turn_deg in turns_deg)
        elif self._thorough_s == t_s and not self._identities:
            yield THOROUGH, turns_deg[int(t_s // THOROUGH_EVERY_S) % 3]

    def _find(self, frame: Frame, fineness: float, turn_deg: int) -> int:
        """Start a track for each new face, and return how many there is no room for."""
        while True:
            known = [face.square for face in self._in_view()]
            found = find_faces(self._detector, frame.picture, fineness, known, turn_deg)
            for index, square in enumerate(found):
                if len(self._in_view()) == MAX_FACES:
                    return len(found) - index
                # A face counts only if the mesh agrees with the detector.
                if landmarks := fit_upright(self._detector, self._mesh, frame.picture, square):
                    self._take_up(Detection.of(frame, landmarks))
            if len(self._in_view()) - len(known) < CROWD:
                return 0

    def _take_up(self, face: Detection) -> None:
        if all(face.square.apart(other.square) > SAME_FACE for other in self._in_view()):
            if face.fault:
                self._unusable.append(face)
            else:
                self._tracks.append(Track(face, face.frame.t_s))

    def _in_view(self) -> list[Detection]:
        return [*(track.face for track in self._tracks), *self._unusable]

    def _fineness(self, frame: Frame) -> float:
        """Search finely now and then, and otherwise just finely enough for the faces last seen."""
        self._searched_s = frame.t_s
        if frame.t_s - self._thorough_s >= THOROUGH_EVERY_S:
            self._thorough_s = frame.t_s
            return THOROUGH
        return self._usual_fineness(frame)

    def _usual_fineness(self, frame: Frame) -> float:
        return min(max(QUICK, min(frame.picture.size) / (0.7 * self._smallest_px)), THOROUGH)
