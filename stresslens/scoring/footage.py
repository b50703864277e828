"""A stretch of an open window: its frames' evidence, and what FUSE and STG-TCN will judge."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from stresslens.scoring.evidence import Evidence
from stresslens_models.arrays import Pixels


def span_index(t_s: float, origin_s: float, length_s: float) -> int:
    """Which of the spans of `length_s` that follow on from `origin_s` holds this time."""
    return int(round(t_s - origin_s, 3) // length_s)


def cut_into_spans(
    start_s: float, end_s: float, origin_s: float, length_s: float
) -> Iterator[tuple[int, float, float]]:
    """Cut a stretch of time where those spans meet. Each piece comes with its span's index."""
    index = span_index(start_s, origin_s, length_s)
    while round(end_s - (boundary_s := origin_s + (index + 1) * length_s), 3) > 0:
        yield index, start_s, boundary_s
        index, start_s = index + 1, boundary_s
    yield index, start_s, end_s


@dataclass(frozen=True)
class Footage:
    evidence: Evidence = field(default_factory=Evidence)
    # STG-TCN's vectors, integrated over the time with a face.
    vectors_s: NDArray[np.float64] = field(default_factory=lambda: np.zeros(1))
    # FUSE's faces in order, and for how long each stands.
    faces: tuple[Pixels, ...] = ()
    held_s: tuple[float, ...] = ()

    def __add__(self, later: "Footage") -> "Footage":
        if self.faces and later.faces and self.faces[-1] is later.faces[0]:
            faces = self.faces + later.faces[1:]
            held_s = (*self.held_s[:-1], self.held_s[-1] + later.held_s[0], *later.held_s[1:])
        else:
            faces, held_s = self.faces + later.faces, self.held_s + later.held_s
        evidence = self.evidence + later.evidence
        return Footage(evidence, self.vectors_s + later.vectors_s, faces, held_s)
