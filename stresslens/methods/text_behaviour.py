"""Text and behaviour: their scores, their signs of stress, and the paper's adaptive fusion."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from stresslens.labels import capped_sign, stress_with_label
from stresslens.options import Behaviour, SelfReport
from stresslens.schema import DIGITS, BehaviourReason, Signs, TextBehaviour, TextReason
from stresslens_models.behaviour import FIELDS, BehaviourModel
from stresslens_models.folder import ModelFolder
from stresslens_models.runtime import DEFAULT_RUNTIME, Runtime
from stresslens_models.text import TextModel, clean_text

_WORD = re.compile(r"[^\W\d_]+")
_DOUBLED = re.compile(r"(.)\1")
# Only so many of the commonest words have their misspellings recognised.
_COMMON = 3000
_ENDINGS = ("ed", "ful", "ing", "less", "ly", "ness", "ous")
# Everyday words of other languages in Latin script, which English text has rarely or never.
_FOREIGN = """
    de la el en es que los las del por una un con para muy estoy tengo hoy nada bien mal mi se tu
    siento gusta puedo mucho mas eu estou muito sem com uma meu tudo os le les des du et est je
    suis pas ne il elle nous vous au aux ce ca va mon trop tres sur tout di che sono molto ho una
    sto tutto ich bin und ist nicht das der ein eine mir mich sehr habe zu mit geht viel alles
    ik het een niet van ben heb zo voel erg jag jeg och og det ikke inte har er nie jestem bardzo
    bir bu ve cok saya aku tidak dan yang sangat ako ang ng sa hai hoon bahut nahi mujhe sunt foarte
"""
FOREIGN = frozenset(_FOREIGN.split())


@dataclass(frozen=True, slots=True)
class TextBehaviourResult:
    """`scores` is None if nothing could be scored. An input that was not given has no reason."""

    scores: TextBehaviour | None
    text_reason: TextReason | None
    behaviour_reason: BehaviourReason | None


class TextBehaviourScorer:
    """It keeps nothing between calls, so threads can share one."""

    def __init__(
        self, text: ModelFolder, behaviour: ModelFolder, runtime: Runtime = DEFAULT_RUNTIME
    ) -> None:
        self._text = TextModel(text, runtime)
        self._is_english = EnglishDetector(self._text.words)
        self._behaviour = BehaviourModel(behaviour, runtime)
        self._text_reach = text.manifest.effective_reach
        self._behaviour_reach = behaviour.manifest.effective_reach

    def __call__(self, self_report: SelfReport) -> TextBehaviourResult:
        text, text_reason = self._of_text(self_report.text)
        behaviour, behaviour_reason = self._of_behaviour(self_report.behaviour)
        return TextBehaviourResult(fuse(text, behaviour), text_reason, behaviour_reason)

    def signs(self, result: TextBehaviourResult) -> Signs:
        if not (scores := result.scores):
            return Signs()
        return Signs(
            words=capped_sign(scores.text, self._text_reach),
            behaviour=capped_sign(scores.behaviour, self._behaviour_reach),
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
    """Apply the rule as published. It is not monotone, so the label does not use it."""
    if text is None and behaviour is None:
        return None
    s_t, s_b = text or 0.0, behaviour or 0.0
    alpha = 1.0 if behaviour is None else s_t / (s_t + s_b) if s_t else 0.0
    score = round(alpha * s_t + (1 - alpha) * s_b, DIGITS)
    return TextBehaviour(
        text, behaviour, round(alpha, DIGITS), score, stress_with_label(score).label
    )


def words_in(text: str) -> list[str]:
    """Return the words in lower case and without apostrophes, so that "Can't" equals "cant"."""
    return _WORD.findall(clean_text(text).lower().replace("'", ""))


class EnglishDetector:
    """Weighs known words against unknown ones. Letter statistics need more than a few words."""

    def __init__(self, words_commonest_first: Sequence[str]) -> None:
        self._known = frozenset(words_commonest_first)
        self._common = frozenset(word for word in words_commonest_first[:_COMMON] if len(word) > 4)
        self._shortened = frozenset(typo for word in self._common for typo in _less_a_letter(word))

    def __call__(self, words: Sequence[str]) -> bool:
        return sum(map(self._evidence, words)) > 0

    def _evidence(self, word: str) -> float:
        """The weights are set by eye, on English comments and translated program messages."""
        if word in FOREIGN:
            return -1.5
        if not word.isascii():
            # Chinese, Japanese and Thai put a whole phrase between two spaces.
            return -max(1.5, len(word) / 4)
        if word in self._known:
            # Most languages have words of one or two letters that happen to be English too.
            return 1 if len(word) > 2 else 0.6
        return 0.4 if word.endswith(_ENDINGS) or self._misspelt(word) else -0.8

    def _misspelt(self, word: str) -> bool:
        if len(word) > 20:
            return False
        swapped = (word[:i] + word[i + 1] + word[i] + word[i + 2 :] for i in range(len(word) - 1))
        return (
            word in self._shortened
            or _DOUBLED.sub(r"\1", word) in self._known
            or not self._common.isdisjoint((*_less_a_letter(word), *swapped))
        )


def _less_a_letter(word: str) -> Iterator[str]:
    """Leave out each letter in turn but the last: "problema" is Spanish, and not a slip."""
    return (word[:i] + word[i + 1 :] for i in range(len(word) - 1))
