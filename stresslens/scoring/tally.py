"""Summing one person's frames into windows as they come, for a file or a stream alike."""

from collections import deque
from copy import copy

from stresslens.limits import WINDOW_S
from stresslens.schema import WindowResult
from stresslens.scoring.episodes import Episodes
from stresslens.scoring.evidence import Evidence
from stresslens.scoring.footage import Footage, cut_into_spans
from stresslens.scoring.reader import MIN_HELD_S, Features, Reading
from stresslens.scoring.scorer import WindowModels
from stresslens.signals.trace import Measured, Sample, measure

# Frames that come closer together add nothing to the signals, and would have no bound.
MIN_SAMPLE_GAP_S = 0.008


def append_sample(
    samples: list[Sample] | deque[Sample], reading: Reading, start_s: float, end_s: float
) -> None:
    """Keep the sample of a frame that is on screen between these times."""
    if isinstance(features := reading.features, Features) and (
        not samples or start_s - samples[-1].t_s >= MIN_SAMPLE_GAP_S
    ):
        held_s = max(end_s - start_s, MIN_HELD_S)
        samples.append(features.sample._replace(t_s=start_s, held_s=held_s))


class Tally:
    """Windows are counted from the first frame. Call `finish` once, before reading the results."""

    def __init__(self, scorer: WindowModels, max_windows: int | None = None) -> None:
        self._scorer = scorer
        self._origin_s: float | None = None
        self._index = 0  # of the open window
        self._end_s = 0.0  # of the last frame
        self._window = Footage()
        self._samples: list[Sample] = []
        self.windows: deque[WindowResult] = deque(maxlen=max_windows)
        self.episodes = Episodes()
        self.measured = Measured()
        self.seen = Evidence()
        self.scored = Evidence()  # the same as judged, less windows with too little of the face

    def fork(self) -> "Tally":
        other = copy(self)
        other._samples, other.windows = self._samples.copy(), self.windows.copy()
        return other

    def add(self, reading: Reading, start_s: float, end_s: float) -> None:
        """Count a frame for the time that it is on screen, in each window that it reaches."""
        if self._origin_s is None:
            self._origin_s = start_s
        for index, from_s, to_s in cut_into_spans(start_s, end_s, self._origin_s, WINDOW_S):
            if index != self._index:
                self.finish()
            self._index, self._end_s = index, to_s
            self._window += reading.held_for(to_s - from_s)
            append_sample(self._samples, reading, from_s, to_s)
        features, stress = reading.features, reading.moment.stress
        if isinstance(features, Features) and stress is not None:
            self.episodes = self.episodes.with_frame(
                start_s, end_s - start_s, stress, features.emotions, features.quality
            )

    def finish(self) -> None:
        """Close the open window."""
        if self._origin_s is None:
            return
        judged = self._scorer.judge(self._window)
        measured = measure(self._samples if judged.face_s else ())
        start_s = self._origin_s + self._index * WINDOW_S
        self.windows.append(self._scorer.window(start_s, self._end_s, judged, measured))
        self.seen += self._window.evidence
        self.scored += judged
        self.measured += measured
        self._window, self._samples = Footage(), []
