"""Judging a window by all three video methods, and saying what windows add up to."""

from dataclasses import dataclass, replace

import numpy as np

from stresslens.labels import as_sign
from stresslens.methods.emotion_weighting import describe, named
from stresslens.schema import (
    DIGITS,
    Fuse,
    Methods,
    Signs,
    StgTcn,
    Stress,
    WindowExplanation,
    WindowResult,
)
from stresslens.scoring.evidence import Evidence
from stresslens.scoring.footage import Footage
from stresslens.scoring.verdict import METHODS, Verdict, method_scores
from stresslens.signals.trace import Measured
from stresslens_models import fuse, stg_tcn


@dataclass(frozen=True)
class WindowModels:
    fuse: fuse.FuseModel
    stg_tcn: stg_tcn.StgTcnModel
    verdict: Verdict

    def judge(self, window: Footage) -> Evidence:
        """Adds FUSE's and STG-TCN's results, and puts the headline in place of the frames' mean."""
        evidence = window.evidence.without_glimpses()
        if not (face_s := evidence.face_s):
            return evidence
        probability = self.fuse(window.faces, window.held_s)
        classes = self.stg_tcn.judge((window.vectors_s / evidence.weight_s).astype(np.float32))
        scores = method_scores(evidence.stress_s / evidence.weight_s, probability, classes)
        return replace(
            evidence,
            stress_s=face_s * float(self.verdict.of_windows(scores)),
            emotions_s=face_s / evidence.weight_s * evidence.emotions_s,
            pulls_s=face_s * np.abs(self.verdict.weights * scores).astype(np.float64),
            fuse_s=face_s * probability,
            stg_tcn_s=face_s * classes.astype(np.float64),
        )

    def conclude(self, judged: Evidence) -> tuple[Stress, Methods]:
        face_s = judged.face_s
        if not (sign := as_sign(judged.stress_s / face_s if face_s else None, self.verdict.reach)):
            return Stress("unknown", None, judged.reason), Methods()
        emotions = (judged.emotions_s / face_s).astype(np.float32)
        probability = round(judged.fuse_s / face_s, DIGITS)
        classes = named(stg_tcn.LABELS, (judged.stg_tcn_s / face_s).astype(np.float32))
        return Stress(sign.label, sign.score, None, round(judged.confidence, 2), "face"), Methods(
            describe(emotions, self.verdict.thresholds),
            Fuse(fuse.LABELS[probability >= 0.5], probability),
            StgTcn(max(classes, key=lambda label: classes[label]), classes),
        )

    def shares(self, judged: Evidence) -> dict[str, float]:
        """How far each method moved the windows' log-odds, either way, as a share of all three."""
        total = judged.pulls_s.sum()
        return named(METHODS, (judged.pulls_s / total).astype(np.float32)) if total else {}

    def window(
        self, start_s: float, end_s: float, judged: Evidence, measured: Measured
    ) -> WindowResult:
        start_s, end_s, face_s = (round(each, 3) for each in (start_s, end_s, judged.face_s))
        stress, methods = self.conclude(judged)
        explanation = WindowExplanation(Signs.of_face(stress))
        return WindowResult(
            start_s, end_s, face_s, stress, methods, measured.signals, explanation=explanation
        )
