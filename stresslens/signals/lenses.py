"""Whether dark lenses hide the eyes. The mesh draws eyes on them all the same."""

import numpy as np
from numpy.typing import NDArray

from stresslens.faces.alignment import DETAIL_PX
from stresslens.faces.extractor import AlignedFace
from stresslens.signals.series import Doubles

# Pixels of the aligned face, down from an eye's centre and across towards the nose. The lower lid
# and the skin under it are the parts that brows, lashes, make-up and sockets darken least.
UNDER_EYE = np.mgrid[1:5, -4:5].reshape(2, -1)
CHEEK = np.mgrid[11:15, -3:6].reshape(2, -1)
# A lens is far darker than the cheek, or has little detail and is somewhat darker, as on dark skin.
# The patches and these numbers are from a search on FERPlus's training faces and on the drawn
# lenses of `benchmarks/blinks.py`, at about 3 false alarms in 1,000 FERPlus faces.
DARK_SHARE = 0.54
PLAIN_SHARE, DETAIL_WEIGHT = 0.85, 3
# In a video, a frame is also left out if over this share of the time around it is hidden.
AROUND_S, HIDDEN_SHARE = 1.5, 0.25

_EYES = np.array([np.isin(range(68), range(first, first + 6)) / 6 for first in (36, 42)], "f4")
# Flat offsets by eye, patch and pixel.
_OFFSETS = np.array(
    [
        [DETAIL_PX * down + inwards * across for down, across in (UNDER_EYE, CHEEK)]
        for inwards in (1, -1)
    ]
)
_LOW, _MEDIAN, _HIGH = (round(share * (UNDER_EYE.shape[1] - 1)) for share in (0.1, 0.5, 0.8))


def eyes_hidden(face: AlignedFace) -> bool:
    """Whether both eyes are. Each is judged against its own cheek, whatever the skin and light."""
    for (x, y), offsets in zip((_EYES @ face.points).tolist(), _OFFSETS, strict=True):
        centre = DETAIL_PX * int((y + 0.5) * DETAIL_PX) + int((x + 0.5) * DETAIL_PX)
        # Skin is brightest in red, so it differs most from a lens there.
        reds = face.colour.take(3 * (centre + offsets), mode="clip")
        reds.sort()
        under_eye, cheek = reds.tolist()
        detail = under_eye[_MEDIAN] - under_eye[_LOW]
        dark = under_eye[_HIGH] < DARK_SHARE * cheek[_MEDIAN]
        plain = under_eye[_MEDIAN] + DETAIL_WEIGHT * detail < PLAIN_SHARE * cheek[_MEDIAN]
        if not (dark or plain):
            return False
    return True


def in_view(t_s: Doubles, held_s: Doubles, hidden: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Which frames of a video show the eyes. A reflection can make lenses pass in a few frames."""
    first, last = np.searchsorted(t_s, [t_s - AROUND_S, t_s + AROUND_S])
    hidden_s, all_s = (np.append(0, np.cumsum(each)) for each in (held_s * hidden, held_s))
    seldom = hidden_s[last] - hidden_s[first] <= HIDDEN_SHARE * (all_s[last] - all_s[first])
    return np.asarray(seldom & ~hidden)
