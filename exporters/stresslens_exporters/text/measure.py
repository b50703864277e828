"""Calibrating and measuring the text model, as the int8 file that is served."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, f1_score, roc_auc_score
from sklearn.pipeline import make_pipeline

from stresslens.labels import MODERATE_FROM, stress_with_label
from stresslens_exporters.own.entries import DataError
from stresslens_exporters.text.corpora import Example
from stresslens_models.manifest import Calibration
from stresslens_models.text import LOGIT, TextModel

Scores = NDArray[np.float64]


def scores(model: TextModel, examples: list[Example]) -> Scores:
    return np.array([model(example.text) for example in examples])


def calibrate(uncalibrated: Scores, validation: list[Example]) -> Calibration:
    chances = uncalibrated.clip(1e-6, 1 - 1e-6)[:, None]
    curve = LogisticRegression(C=100).fit(np.log(chances / (1 - chances)), _truth(validation))
    weight, bias = (round(value.item(), 4) for value in (curve.coef_, curve.intercept_))
    if weight <= 0:
        raise DataError("This text model's score does not rise with stress.")
    return Calibration(bias=bias, weights={LOGIT: weight})


def on_passages(model: TextModel, examples: list[Example], training: list[Example]) -> JsonValue:
    truth, chances = _truth(examples), scores(model, examples)
    tfidf = make_pipeline(TfidfVectorizer(sublinear_tf=True), LogisticRegression(C=3))
    tfidf.fit([example.text for example in training], _truth(training))
    by_tfidf = tfidf.predict_proba([example.text for example in examples])[:, 1]
    labels = np.array([stress_with_label(chance).label for chance in chances.tolist()])
    return {
        "passages": len(examples),
        **_figures(truth, chances),
        "baseline_tfidf_logistic_regression": {**_figures(truth, by_tfidf)},
        "baseline_always_stressed": {**_figures(truth, np.ones(len(truth)))},
        "by_label": {
            str(label): {"passages": count, "stressed": int(truth[labels == label].sum())}
            for label, count in sorted(Counter(labels).items())
        },
    }


def on_one_liners(model: TextModel, examples: list[Example]) -> JsonValue:
    """Count the calm statements that are `low`, and the stressed ones that are not."""
    truth, flagged = _truth(examples), scores(model, examples) >= MODERATE_FROM
    return {
        side: {"statements": int(among.sum()), "right": int((flagged == truth)[among].sum())}
        for side, among in (("stressed", truth), ("calm", ~truth))
    }


def _truth(examples: list[Example]) -> NDArray[np.bool_]:
    return np.array([example.stressed for example in examples])


def _figures(truth: NDArray[np.bool_], chances: Scores) -> dict[str, float]:
    figures = {
        "auc": roc_auc_score(truth, chances),
        **{f"f1_from_{cut}": f1_score(truth, chances >= cut) for cut in (MODERATE_FROM, 0.5)},
        "brier": brier_score_loss(truth, chances),
    }
    return {name: round(float(value), 4) for name, value in figures.items()}
