"""The overall result: the strongest of the signs from the face, the text and behaviour."""

from dataclasses import replace

from stresslens.labels import strongest
from stresslens.models import Models
from stresslens.options import SelfReport
from stresslens.schema import (
    AnalysisWarning,
    BehaviourReason,
    Explanation,
    Methods,
    Reason,
    Score,
    SignName,
    Signs,
    Stress,
    TextReason,
    WindowExplanation,
    WindowResult,
)

WHY_NOT: dict[TextReason | BehaviourReason, str] = {
    "empty_text": "The text was not scored, as it is empty.",
    "no_words": "The text was not scored, as it holds no words.",
    "not_english": "The text was not scored, as it does not seem to be English.",
    "too_little_behaviour": "Behaviour was not scored, as too few of its fields were given.",
}
BEHAVIOUR_ALONE = AnalysisWarning(
    "behaviour_alone",
    "Behaviour alone gives no label, as its model has not been shown to work on real people.",
)


class SelfReportScores:
    """The scores of a user's text and behaviour, which can be combined with any face's result."""

    def __init__(self, self_report: SelfReport, models: Models) -> None:
        self._versions = models.versions
        self._scores = None
        self._signs = Signs()
        self._reasons: list[TextReason | BehaviourReason] = []
        if self_report.given:
            result = models.text_behaviour(self_report)
            self._scores = result.scores
            self._signs = models.text_behaviour.signs(result)
            self._reasons = [each for each in (result.text_reason, result.behaviour_reason) if each]

    def without_video(self) -> Score:
        reason: Reason | None = "behaviour_alone" if self._scores else None
        if self._reasons:
            reason = self._reasons[0]
        return self._combined(Stress("unknown", None, reason), Methods(), Explanation({}, []))

    def with_face(
        self, face: Stress, methods: Methods, explanation: Explanation | None = None
    ) -> Score:
        """Combine them with the face's own results. Without `explanation` there are no shares."""
        result = self._combined(face, methods, explanation or Explanation({}, []))
        if face.score is None and result.stress.sign:
            message = f"No face was scored ({face.reason}), so the video has no part in the score."
            result.warnings.insert(0, AnalysisWarning("face_not_scored", message))
        return result

    def with_window(self, face: WindowResult) -> WindowResult:
        """Combine them with one window of a stream."""
        overall = self.with_face(face.stress, face.methods)
        explanation = WindowExplanation(overall.explanation.signs)
        return replace(
            face, stress=overall.stress, methods=overall.methods, explanation=explanation
        )

    def _combined(self, stress: Stress, methods: Methods, explanation: Explanation) -> Score:
        warnings = [AnalysisWarning(reason, WHY_NOT[reason]) for reason in self._reasons]
        signs = replace(self._signs, face=Signs.of_face(stress).face)
        if found := strongest(signs):
            name, sign = found
            stress = Stress(sign.label, sign.score, None, stress.confidence, name)
            if self._scores:
                explanation = replace(explanation, shares=_shares(name, explanation.shares))
        elif self._scores:
            warnings.append(BEHAVIOUR_ALONE)
        methods = replace(methods, text_behaviour=self._scores)
        return Score(stress, methods, replace(explanation, signs=signs), warnings, self._versions)


def _shares(sign: SignName, of_face: dict[str, float]) -> dict[str, float]:
    """The sign that set the score has all of it. The face's methods divide the face's part."""
    shares = of_face if sign == "face" else dict.fromkeys(of_face, 0.0)
    return shares | {"text": float(sign == "words"), "behaviour": float(sign == "behaviour")}
