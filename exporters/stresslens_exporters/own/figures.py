"""Accuracy, macro F1 and AUC, with confidence intervals from a bootstrap over people."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import f1_score, roc_auc_score

from stresslens_models.arrays import Floats

RESAMPLES = 500
NAMES = ("accuracy", "macro_f1", "auc")
Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Figure:
    """A metric and its 95% interval. The bootstrap draws all of a person's rows together."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Calls:
    """A model's predictions for n examples, with each example's person and true class."""

    people: NDArray[np.str_]
    truth: Indices
    probabilities: Floats  # (n, classes)

    @property
    def called(self) -> Indices:
        """The predicted class of each example."""
        return np.asarray(self.probabilities.argmax(axis=1))

    def figures(self) -> dict[str, Figure]:
        rows = [np.flatnonzero(self.people == person) for person in np.unique(self.people)]
        draws = np.random.default_rng(0).integers(len(rows), size=(RESAMPLES, len(rows)))
        drawn = [self._measure(np.concatenate([rows[i] for i in draw])) for draw in draws]
        # A single person shows nothing about others, so the interval is then 0 to 1.
        bounds = (
            np.nanpercentile(drawn, (2.5, 97.5), axis=0) if len(rows) > 1 else [[0] * 3, [1] * 3]
        )
        table = np.vstack([self._measure(np.arange(len(self.truth))), *bounds]).round(4)
        return {name: Figure(*row) for name, row in zip(NAMES, table.T.tolist(), strict=True)}

    def _measure(self, rows: Indices) -> tuple[float, float, float]:
        """Return accuracy, macro F1 and the mean one-against-rest AUC, over the classes present."""
        truth, called, present = self.truth[rows], self.called[rows], np.unique(self.truth[rows])
        f1 = f1_score(truth, called, labels=present, average="macro", zero_division=0)
        aucs = (roc_auc_score(truth == each, self.probabilities[rows, each]) for each in present)
        auc = sum(aucs) / len(present) if len(present) > 1 else np.nan
        return float(np.mean(truth == called)), float(f1), float(auc)
