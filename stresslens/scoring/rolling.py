"""What a live viewer is shown: a steadied number, and the last two minutes every five seconds."""

import math
from collections import deque
from copy import copy

from stresslens.limits import WINDOW_S
from stresslens.schema import DIGITS, WindowResult
from stresslens.scoring.footage import Footage, cut_into_spans, span_index
from stresslens.scoring.reader import Reading
from stresslens.scoring.scorer import WindowModels
from stresslens.scoring.tally import append_sample
from stresslens.signals.trace import Sample, measure

STEP_S = 5.0
STEPS = round(WINDOW_S / STEP_S)
# Long enough to ride out a blink or a spoken vowel, short enough to follow a change of expression.
SMOOTHING_S = 1.0


class Smoother:
    """An exponential average by timestamp, so that it is the same at any frame rate."""

    def __init__(self) -> None:
        self._value = 0.0
        self._t_s = -math.inf

    def __call__(self, t_s: float, value: float | None) -> float | None:
        if value is None:
            return None
        self._value = value + (self._value - value) * math.exp((self._t_s - t_s) / SMOOTHING_S)
        self._t_s = t_s
        return round(self._value, DIGITS)


class Rolling:
    """One person's last two minutes, in steps that are counted from the first frame."""

    def __init__(self, scorer: WindowModels) -> None:
        self._scorer = scorer
        self._origin_s: float | None = None
        self._steps: dict[int, Footage] = {}
        self._samples: deque[Sample] = deque()

    def fork(self) -> "Rolling":
        other = copy(self)
        other._steps, other._samples = self._steps.copy(), self._samples.copy()
        return other

    def add(self, reading: Reading, start_s: float, end_s: float) -> None:
        if self._origin_s is None:
            self._origin_s = start_s
        for step, from_s, to_s in cut_into_spans(start_s, end_s, self._origin_s, STEP_S):
            if step not in self._steps:
                self._steps = {n: each for n, each in self._steps.items() if n >= step - STEPS}
                self._steps[step] = Footage()
            self._steps[step] += reading.held_for(to_s - from_s)
        append_sample(self._samples, reading, max(start_s, end_s - WINDOW_S), end_s)
        while self._samples and self._samples[0].t_s < end_s - WINDOW_S - STEP_S:
            self._samples.popleft()

    def window(self, t_s: float) -> WindowResult:
        """The two minutes up to the start of the step that holds this time."""
        assert self._origin_s is not None
        step = span_index(t_s, self._origin_s, STEP_S)
        start_s, end_s = (self._origin_s + n * STEP_S for n in (max(step - STEPS, 0), step))
        steps = (each for n, each in self._steps.items() if step - STEPS <= n < step)
        judged = self._scorer.judge(sum(steps, Footage()))
        samples = [each for each in self._samples if judged.face_s and start_s <= each.t_s < end_s]
        return self._scorer.window(start_s, end_s, judged, measure(samples))
