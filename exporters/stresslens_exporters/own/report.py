"""A model's evaluation as one HTML file, which has no script and makes no outside request."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path
from string import Template

import numpy as np
from numpy.typing import ArrayLike
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix, roc_curve

from stresslens_exporters.own.evaluating import Evaluation
from stresslens_exporters.own.figures import Calls
from stresslens_models.manifest import Manifest

TEMPLATE = Path(__file__).with_name("report.html")
FEW_PEOPLE = 10
PLOT_PX = 200


def report(card: Manifest, evaluation: Evaluation, ablations: Mapping[str, Calls]) -> str:
    calls, labels = evaluation.model, evaluation.labels
    people = np.unique(calls.people).tolist()
    tested = (
        f"Tested on {len(calls.truth):,} examples of {len(people)} people it never learned from."
    )
    if evaluation.unscored:
        tested += f" It gave no score to {evaluation.unscored} more."
    if len(people) < FEW_PEOPLE:
        tested += " With so few people, the intervals are themselves uncertain."
    counts = confusion_matrix(calls.truth, calls.called, labels=range(len(labels)))
    present = np.unique(calls.truth).tolist()
    # With two classes, each curve mirrors the other, so only one is drawn.
    drawn = present[1:] if len(present) == 2 else present
    return Template(TEMPLATE.read_text(encoding="utf-8")).substitute(
        title=escape(f"{card.name} {card.version}"),
        about=escape(f"{card.description} Trained on {card.training_data} {tested}"),
        figures=_metrics_table(
            {"the served file": calls, "always the commonest class": evaluation.baseline}
        ),
        confusion=_table(
            ["true \\ predicted", *labels],
            ([name, *row] for name, row in zip(labels, counts, strict=True)),
        ),
        roc="".join(_roc(calls, index, labels[index]) for index in drawn),
        calibration="".join(_calibration(calls, index, labels[index]) for index in drawn),
        people=_table(["person", "examples", "accuracy"], (_person_row(calls, p) for p in people)),
        ablations=_metrics_table(ablations) if ablations else "<p>None were run.</p>",
    )


def _metrics_table(rows: Mapping[str, Calls]) -> str:
    return _table(
        ["", "accuracy", "macro F1", "AUC"],
        (
            [
                name,
                *(f"{f.value:.3f} ({f.low:.2f} to {f.high:.2f})" for f in calls.figures().values()),
            ]
            for name, calls in rows.items()
        ),
    )


def _person_row(calls: Calls, person: str) -> list[object]:
    right = (calls.called == calls.truth)[calls.people == person]
    return [person, len(right), f"{right.mean():.2f}"]


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(tag: str, cells: Iterable[object]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>"

    return f"<table>{line('th', header)}{''.join(line('td', row) for row in rows)}</table>"


def _roc(calls: Calls, index: int, label: str) -> str:
    false, true, _ = roc_curve(calls.truth == index, calls.probabilities[:, index])
    return _plot(label, "false positive rate", false, "true positive rate", true)


def _calibration(calls: Calls, index: int, label: str) -> str:
    chances = calls.probabilities[:, index].clip(0, 1)
    observed, predicted = calibration_curve(calls.truth == index, chances, n_bins=10)
    return _plot(label, "predicted probability", predicted, "observed share", observed, dots=True)


def _plot(
    title: str, x_label: str, x: ArrayLike, y_label: str, y: ArrayLike, *, dots: bool = False
) -> str:
    points = (PLOT_PX * np.column_stack([x, 1 - np.asarray(y)])).round(1).tolist()
    marks = "".join(f'<circle cx="{a}" cy="{b}" r="3"/>' for a, b in points if dots)
    return f"""<figure><figcaption>{escape(title)}</figcaption>
<svg viewBox="-40 -10 {PLOT_PX + 55} {PLOT_PX + 50}" role="img" aria-label="{y_label} by {x_label}">
<path d="M0 0V{PLOT_PX}H{PLOT_PX}V0Z M0 {PLOT_PX}L{PLOT_PX} 0"/>
<polyline points="{" ".join(f"{a},{b}" for a, b in points)}"/>{marks}
<text x="-10" y="{PLOT_PX + 14}">0</text><text x="{PLOT_PX}" y="{PLOT_PX + 14}">1</text>
<text x="-10" y="5">1</text><text x="{PLOT_PX / 2}" y="{PLOT_PX + 28}">{x_label}</text>
<text transform="translate(-22 {PLOT_PX / 2}) rotate(-90)">{y_label}</text></svg></figure>"""
