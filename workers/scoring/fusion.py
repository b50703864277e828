"""Text and behaviour: their scores, their signs of stress, and the paper's adaptive fusion."""

from dataclasses import dataclass

from models_onnx.behaviour import FIELDS, BehaviourModel
from models_onnx.folder import ModelFolder
from models_onnx.runtime import PLAIN, Runtime
from models_onnx.text import TextModel
from workers.analysis import BehaviourReason, Signs, TextBehaviour, TextReason
from workers.context import Behaviour, Context
from workers.scoring.language import English, words_in
from workers.scoring.signs import as_sign
from workers.scoring.verdict import labelled
from workers.scoring.weighting import DIGITS


@dataclass(frozen=True, slots=True)
class Judgement:
    """`scores` is None if nothing could be scored. An input that was not given has no reason."""

    scores: TextBehaviour | None
    text_reason: TextReason | None
    behaviour_reason: BehaviourReason | None


class ContextScorer:
    """Keeps nothing between calls, so threads can share one."""

    def __init__(self, text: ModelFolder, behaviour: ModelFolder, runtime: Runtime = PLAIN) -> None:
        self._text = TextModel(text, runtime)
        self._is_english = English(self._text.words)
        self._behaviour = BehaviourModel(behaviour, runtime)
        self._text_reach = text.manifest.effective_reach
        self._behaviour_reach = behaviour.manifest.effective_reach

    def __call__(self, context: Context) -> Judgement:
        text, text_reason = self._of_text(context.text)
        behaviour, behaviour_reason = self._of_behaviour(context.behaviour)
        return Judgement(fuse(text, behaviour), text_reason, behaviour_reason)

    def signs(self, judged: Judgement) -> Signs:
        if not (scores := judged.scores):
            return Signs()
        return Signs(
            words=as_sign(scores.text, self._text_reach),
            behaviour=as_sign(scores.behaviour, self._behaviour_reach),
        )

    def _of_text(self, text: str | None) -> tuple[float | None, TextReason | None]:
        if text is None:
            return None, None
        if not text.strip():
            return None, "empty_text"
        if not (words := words_in(text)):
            return None, "no_words"
        if not self._is_english(words):
            return None, "not_english"
        return round(self._text(text), DIGITS), None

    def _of_behaviour(self, day: Behaviour | None) -> tuple[float | None, BehaviourReason | None]:
        if day is None:
            return None, None
        score = self._behaviour([getattr(day, field) for field in FIELDS])
        return (None, "too_little_behaviour") if score is None else (round(score, DIGITS), None)


def fuse(text: float | None, behaviour: float | None) -> TextBehaviour | None:
    """The rule as published. It is not monotone, so the label does not use it."""
    if text is None and behaviour is None:
        return None
    s_t, s_b = text or 0.0, behaviour or 0.0
    alpha = 1.0 if behaviour is None else s_t / (s_t + s_b) if s_t else 0.0
    score = round(alpha * s_t + (1 - alpha) * s_b, DIGITS)
    return TextBehaviour(text, behaviour, round(alpha, DIGITS), score, labelled(score).label)
