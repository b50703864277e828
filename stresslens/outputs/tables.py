"""An Analysis as table rows."""

import csv
import io
from collections.abc import Iterator
from dataclasses import asdict, fields
from typing import get_args

from stresslens.methods.emotion_weighting import STATES
from stresslens.schema import (
    Analysis,
    Baseline,
    EmotionWeighting,
    Face,
    HeadPose,
    Methods,
    Person,
    Signals,
    SignName,
    TextBehaviour,
)
from stresslens.scoring.verdict import METHODS
from stresslens_models.emotion import EMOTIONS

Cells = dict[str, str | float | None]

# With the byte order mark, Excel reads the file as UTF-8.
ENCODING = "utf-8-sig"
_BOX = ("box_x", "box_y", "box_width", "box_height")
_POSE = tuple(each.name for each in fields(HeadPose))
_SIGNALS = tuple(each.name for each in fields(Signals) if each.name != "head_pose")
_CHANGES = tuple(each.name for each in fields(Baseline) if each.name != "profile")
_SHARES = tuple(f"share_{name}" for name in (*METHODS, "text", "behaviour"))
_SCORES = (
    *EMOTIONS,
    *(f"state_{state}" for state in STATES),
    *(f"state_{state}_flagged" for state in STATES),
)
_SIGNS = {name: f"sign_{name}" for name in get_args(SignName)}
_FRAME_COLUMNS = (
    "source",
    "t_s",
    "stress",
    *_BOX,
    *_SCORES,
    "person",
    "quality",
    "eye_openness",
    *_POSE,
)
# Where in a timeline entry's JSON each column is. The web page builds its download from this.
FRAME_FIELDS: dict[str, tuple[str | int, ...]] = {
    "t_s": ("t_s",),
    "stress": ("stress",),
    **{name: ("face", "box", index) for index, name in enumerate(_BOX)},
    **{name: ("face", "emotions", name) for name in EMOTIONS},
    **{f"state_{name}": ("face", "states", name, "score") for name in STATES},
    **{f"state_{name}_flagged": ("face", "states", name, "flagged") for name in STATES},
    "quality": ("face", "quality"),
    "eye_openness": ("face", "eye_openness"),
    **{name: ("face", "head_pose", name) for name in _POSE},
    "reason": ("reason",),
}
_SUMMARY_COLUMNS = (
    *("source", "label", "score", "reason"),
    *("duration_s", "width", "height", "frames_analysed", "face_coverage", "max_faces"),
    *_SCORES,
    *("fuse_label", "fuse_probability"),
    *("stg_tcn_label", "stg_tcn_low", "stg_tcn_medium", "stg_tcn_high"),
    *(f"text_behaviour_{each.name}" for each in fields(TextBehaviour)),
    *("person", "seen_s", "confidence", *_SIGNALS, *_POSE, *_CHANGES, *_SHARES, "episodes"),
    *("warnings", "models"),
)


def frame_columns(*own: str) -> tuple[str, ...]:
    """New columns go last, after the caller's `own`, so that a released one keeps its place."""
    return (*_FRAME_COLUMNS, *own, "reason")


def summary_columns(*own: str) -> tuple[str, ...]:
    """New columns go last here too."""
    return (*_SUMMARY_COLUMNS, *own, "start_s", "track", "tracks", "sign", *_SIGNS.values())


def as_text(text: str) -> str:
    """Keep a spreadsheet from running `text` as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def timeline_csv(analysis: Analysis) -> bytes:
    writer = csv.DictWriter(file := io.StringIO(), frame_columns())
    writer.writeheader()
    source = as_text(analysis.source)
    writer.writerows(row | {"source": source} for row in frame_rows(analysis))
    return file.getvalue().encode(ENCODING)


def frame_rows(analysis: Analysis) -> Iterator[Cells]:
    """The chosen person's frames, and then with `face=all` those that show each other person."""
    timelines = [(analysis.person, analysis.timeline)]
    timelines += [(each.id, each.timeline or []) for each in _others(analysis)]
    for person, timeline in timelines:
        for moment in timeline:
            row: Cells = {"source": analysis.source, "t_s": moment.t_s, "stress": moment.stress}
            row["reason"] = moment.reason
            if face := moment.face:
                row |= dict(zip(_BOX, face.box, strict=True)) | _scores(face)
                row |= {
                    "person": person,
                    "quality": face.quality,
                    "eye_openness": face.eye_openness,
                }
                row |= {name: getattr(face.head_pose, name) for name in _POSE}
            yield row


def summary_rows(analysis: Analysis) -> Iterator[Cells]:
    """The chosen person's, and then with `face=all` one for each other person."""
    shared: Cells = {
        "source": analysis.source,
        **asdict(analysis.video),
        "warnings": " ".join(warning.code for warning in analysis.warnings),
        "models": " ".join(f"{name}:{version}" for name, version in analysis.models.items()),
    }
    seen_s = next((each.seen_s for each in analysis.people if each.id == analysis.person), None)
    yield shared | _result(analysis) | {"person": analysis.person, "seen_s": seen_s}
    for each in _others(analysis):
        own: Cells = {"person": each.id, "seen_s": each.seen_s, "face_coverage": None}
        yield shared | _result(each) | own


def _others(analysis: Analysis) -> list[Person]:
    return [each for each in analysis.people if each.stress and each.id != analysis.person]


def _result(result: Analysis | Person) -> Cells:
    assert result.stress and result.methods and result.signals and result.explanation
    cells = asdict(result.stress) | _methods(result.methods)
    cells |= {name: getattr(result.signals, name) for name in _SIGNALS}
    cells |= {name: getattr(result.signals.head_pose, name, None) for name in _POSE}
    cells |= {name: getattr(result.baseline, name, None) for name in _CHANGES}
    cells |= {f"share_{name}": share for name, share in result.explanation.shares.items()}
    for name, column in _SIGNS.items():
        cells[column] = getattr(getattr(result.explanation.signs, name), "score", None)
    # With its unit, so that a spreadsheet does not take "3-12" for a date.
    spans = (f"{each.start_s:g}s-{each.end_s:g}s" for each in result.explanation.episodes)
    return cells | {"episodes": " ".join(spans)}


def _methods(methods: Methods) -> Cells:
    cells = _scores(methods.emotion_weighting) if methods.emotion_weighting else {}
    if fuse := methods.fuse:
        cells |= {"fuse_label": fuse.label, "fuse_probability": fuse.probability}
    if stg_tcn := methods.stg_tcn:
        cells["stg_tcn_label"] = stg_tcn.label
        cells |= {f"stg_tcn_{label}": share for label, share in stg_tcn.probabilities.items()}
    if said := methods.text_behaviour:
        cells |= {f"text_behaviour_{name}": value for name, value in asdict(said).items()}
    return cells


def _scores(result: Face | EmotionWeighting) -> Cells:
    cells: Cells = {**result.emotions}
    for name, state in result.states.items():
        cells |= {f"state_{name}": state.score, f"state_{name}_flagged": int(state.flagged)}
    return cells
