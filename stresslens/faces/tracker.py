"""Tracks everyone in a recording. The mesh follows each face, so the detector runs only rarely."""

import math
from collections.abc import Iterator
from itertools import combinations, count

from stresslens.faces.detection import Detection
from stresslens.faces.detector import COARSE_SCALE, FINE_SCALE, TILTS_DEG, find_faces, fit_upright
from stresslens.faces.identities import IdentityMatcher, Track
from stresslens.faces.landmarks import fit_landmarks
from stresslens.media.recording import Frame
from stresslens_models.landmarks import Landmarker
from stresslens_models.mtcnn import Mtcnn

# Searches are this far apart when everyone is tracked, when someone is not, and for small faces.
SEARCH_EVERY_S = 2.0
MISSING_EVERY_S = 0.5
FINE_EVERY_S = 10.0
# While no face is in view, the picture is also searched on its side or upside down this often.
ROTATE_EVERY_S = 1.0
# Just after a loss the face is likely to be back at once, so every frame is searched.
JUST_LOST_S = 0.5
# Two detections within this many face widths of each other are one face.
SAME_FACE = 0.4
# A mesh that moved by this share of its search square was fitted off centre, and is fitted again.
JUMP = 0.1
# The detector returns a limited number of faces, so it is run again if it has found this many.
CROWD = 12
# A video meeting's gallery view shows up to 49 faces.
MAX_FACES = 64


class Tracker:
    def __init__(self, detector: Mtcnn, mesh: Landmarker, identities: IdentityMatcher) -> None:
        self._detector = detector
        self._mesh = mesh
        self._identities = identities
        self._tracks: list[Track] = []
        self._last_s = self._searched_s = self._fine_s = -math.inf
        self._lost_s = self._rotated_s = -math.inf
        self._rotations = count()
        self._smallest_px = math.inf
        self._up_deg = 0  # the rotation that brought the last faces upright
        self._unusable: list[Detection] = []  # too small or dark to follow, as of the last search
        self.max_faces = 0  # the most that were in view at once
        self.max_left_out = 0  # the most that were not tracked at once, while others were

    @property
    def unidentified(self) -> list[Track]:
        """The faces in view that have no person's number."""
        waiting = [track for track in self._tracks if track.person is None]
        return [*waiting, *(Track(face, face.frame.t_s) for face in self._unusable)]

    def update(self, frame: Frame) -> dict[int, Detection]:
        """Move on to this frame, and return the face of each identified person in it."""
        expected = len(self._tracks)
        self._tracks = [track for track in self._tracks if self._advance(frame, track)]
        self._drop_duplicates()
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

    def _advance(self, frame: Frame, track: Track) -> bool:
        """Move the track on to this frame, and return whether its face is still there."""
        square = track.face.landmarks.search_square
        landmarks = fit_landmarks(self._mesh, frame.picture, square)
        moved = landmarks.search_square
        if (
            landmarks.present
            and max(moved.relative_distance(square), abs(1 - moved.side / square.side)) > JUMP
        ):
            landmarks = fit_landmarks(self._mesh, frame.picture, moved)
        if not landmarks.present:
            return False
        face = Detection.of(frame, landmarks)
        if track.detect_cut(track.face, face) and not self._identities.is_same_person(track, face):
            return False
        track.face = face
        return True

    def _drop_duplicates(self) -> None:
        """When one person passes behind another, both meshes end up on the face in front."""
        for first, second in combinations(list(self._tracks), 2):
            same_face = first.face.square.relative_distance(second.face.square) < SAME_FACE
            if same_face and first in self._tracks and second in self._tracks:
                kept = self._identities.track_to_keep((first, second))
                self._tracks.remove(second if kept is first else first)

    def _search_due(self, t_s: float) -> bool:
        if self._tracks and self._lost_s < t_s and len(self._tracks) >= len(self._identities):
            return t_s - self._searched_s >= SEARCH_EVERY_S
        return t_s - self._lost_s <= JUST_LOST_S or t_s - self._searched_s >= MISSING_EVERY_S

    def _search(self, frame: Frame) -> None:
        self._unusable, scale = [], self._next_scale(frame)
        searched_deg, left_out = self._up_deg, self._find(frame, scale, self._up_deg)
        for other_scale, rotation_deg in self._fallback_searches(frame):
            if self._in_view():
                break
            left_out = self._find(frame, other_scale, rotation_deg)
        if seen := self._in_view():
            largest = max(seen, key=lambda face: face.square.side)
            self._up_deg = round(math.degrees(largest.square.up_rad)) % 360
            if self._up_deg != searched_deg:
                left_out = self._find(frame, scale, self._up_deg)
            self._smallest_px = min(face.square.side for face in self._in_view())
        self.max_faces = max(self.max_faces, len(self._in_view()) + left_out)
        if self._tracks:
            self.max_left_out = max(self.max_left_out, len(self._unusable) + left_out)

    def _fallback_searches(self, frame: Frame) -> Iterator[tuple[float, int]]:
        """Yield the scale and rotation of each search worth trying while no face is in view."""
        t_s, rotations_deg = frame.t_s, [(self._up_deg + each) % 360 for each in (90, 270, 180)]
        if self._fine_s == t_s:
            yield from ((COARSE_SCALE, self._up_deg + tilt_deg) for tilt_deg in TILTS_DEG)
        first, usual = self._last_s == -math.inf, self._usual_scale(frame)
        # At the start and after a loss every rotation is tried. Later, one is tried at a time.
        if first or self._lost_s == t_s:
            yield from ((usual, rotation_deg) for rotation_deg in rotations_deg)
        elif t_s - self._rotated_s >= ROTATE_EVERY_S:
            self._rotated_s = t_s
            yield usual, rotations_deg[next(self._rotations) % 3]
        if first:
            yield from ((FINE_SCALE, rotation_deg) for rotation_deg in rotations_deg)
        elif self._fine_s == t_s and not self._identities:
            yield FINE_SCALE, rotations_deg[int(t_s // FINE_EVERY_S) % 3]

    def _find(self, frame: Frame, scale: float, rotation_deg: int) -> int:
        """Start a track for each new face, and return how many there is no room for."""
        while True:
            known = [face.square for face in self._in_view()]
            found = find_faces(self._detector, frame.picture, scale, known, rotation_deg)
            for index, square in enumerate(found):
                if len(self._in_view()) == MAX_FACES:
                    return len(found) - index
                # A face counts only if the mesh agrees with the detector.
                if landmarks := fit_upright(self._detector, self._mesh, frame.picture, square):
                    self._add_face(Detection.of(frame, landmarks))
            if len(self._in_view()) - len(known) < CROWD:
                return 0

    def _add_face(self, face: Detection) -> None:
        if all(
            face.square.relative_distance(other.square) > SAME_FACE for other in self._in_view()
        ):
            if face.problem:
                self._unusable.append(face)
            else:
                self._tracks.append(Track(face, face.frame.t_s))

    def _in_view(self) -> list[Detection]:
        return [*(track.face for track in self._tracks), *self._unusable]

    def _next_scale(self, frame: Frame) -> float:
        """Search finely now and then, and otherwise just finely enough for the faces last seen."""
        self._searched_s = frame.t_s
        if frame.t_s - self._fine_s >= FINE_EVERY_S:
            self._fine_s = frame.t_s
            return FINE_SCALE
        return self._usual_scale(frame)

    def _usual_scale(self, frame: Frame) -> float:
        return min(
            max(COARSE_SCALE, min(frame.picture.size) / (0.7 * self._smallest_px)), FINE_SCALE
        )
