"""An Analysis as table rows. A field that is added to the schema becomes a column by itself."""

import csv
import io
from collections.abc import Iterator
from dataclasses import asdict, fields
from typing import Any, get_args, get_type_hints

from stresslens.methods.emotion_weighting import STATES
from stresslens.schema import (
    Analysis,
    Baseline,
    Face,
    HeadPose,
    Label,
    Methods,
    Person,
    Signals,
    SignName,
    Stress,
    TextBehaviour,
)
from stresslens.scoring.verdict import METHODS
from stresslens_models.emotion import EMOTIONS
from stresslens_models.stg_tcn import LABELS

Cells = dict[str, str | float | None]
FieldPath = tuple[str | int, ...]

# With the byte order mark, Excel reads the file as UTF-8.
ENCODING = "utf-8-sig"
_POSE = tuple(each.name for each in fields(HeadPose))
_CHANGES = tuple(each.name for each in fields(Baseline) if each.name != "profile")
_SIGNS = {name: f"sign_{name}" for name in get_args(SignName)}


def _scalars(schema: type) -> list[str]:
    """Return the names of a dataclass's fields that fit in one cell."""
    kinds: tuple[Any, ...] = (float, int, str, bool, Label)
    scalars = [*kinds, *(kind | None for kind in kinds)]
    return [name for name, hint in get_type_hints(schema).items() if hint in scalars]


# These map a column to its place in a frame's face, or in the emotion weighting's result.
_SCORE_FIELDS: dict[str, FieldPath] = {
    **{emotion: ("emotions", emotion) for emotion in EMOTIONS},
    **{f"state_{state}": ("states", state, "score") for state in STATES},
    **{f"state_{state}_flagged": ("states", state, "flagged") for state in STATES},
}
_BOX = ("box_x", "box_y", "box_width", "box_height")
# The columns that come from a timeline entry. The web page reads its table from this too.
FRAME_FIELDS: dict[str, FieldPath] = {
    **{name: (name,) for name in ("t_s", "stress", "reason")},
    **{name: ("face", "box", index) for index, name in enumerate(_BOX)},
    **{name: ("face", *path) for name, path in _SCORE_FIELDS.items()},
    **{name: ("face", "head_pose", name) for name in _POSE},
    **{name: ("face", name) for name in _scalars(Face)},
}
# The columns that come from an Analysis, or from one of its people.
_RESULT_FIELDS: dict[str, FieldPath] = {
    **{each.name: ("stress", each.name) for each in fields(Stress)},
    **{name: ("methods", "emotion_weighting", *path) for name, path in _SCORE_FIELDS.items()},
    **{f"stg_tcn_{label}": ("methods", "stg_tcn", "probabilities", label) for label in LABELS},
    **{
        f"{method}_{name}": ("methods", method, name)
        for method, hint in get_type_hints(Methods).items()
        for name in _scalars(get_args(hint)[0])
    },
    **{name: ("signals", name) for name in _scalars(Signals)},
    **{name: ("signals", "head_pose", name) for name in _POSE},
    **{name: ("baseline", name) for name in _CHANGES},
    **{f"share_{n}": ("explanation", "shares", n) for n in (*METHODS, "text", "behaviour")},
    **{column: ("explanation", "signs", name, "score") for name, column in _SIGNS.items()},
}


def frame_columns(*own: str) -> tuple[str, ...]:
    """Released columns keep their places, so the schema's newer ones follow the caller's `own`."""
    first = ("source", "t_s", "stress", *_BOX, *_SCORE_FIELDS, "person", "quality", "eye_openness")
    return tuple(dict.fromkeys((*first, *_POSE, *own, *FRAME_FIELDS)))


def summary_columns(*own: str) -> tuple[str, ...]:
    released = (
        *("source", "label", "score", "reason"),
        *("duration_s", "width", "height", "frames_analysed", "face_coverage", "max_faces"),
        *_SCORE_FIELDS,
        *("fuse_label", "fuse_probability", "stg_tcn_label", *(f"stg_tcn_{n}" for n in LABELS)),
        *(f"text_behaviour_{each.name}" for each in fields(TextBehaviour)),
        *("person", "seen_s", "confidence", "heart_rate_bpm", "pulse_quality", "blinks_per_min"),
        *("eyes_closed", "head_motion_deg_s", *_POSE, *_CHANGES),
        *(name for name in _RESULT_FIELDS if name.startswith("share_")),
        *("episodes", "warnings", "models", *own, "start_s", "track", "tracks", "sign"),
    )
    return tuple(dict.fromkeys((*released, *_SIGNS.values(), *_RESULT_FIELDS)))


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
    """Yield the chosen person's frames, and with `face=all` those that show each other person."""
    timelines = [(analysis.person, analysis.timeline)]
    timelines += [(each.id, each.timeline or []) for each in _others(analysis)]
    empty = dict.fromkeys(frame_columns()) | {"source": analysis.source}
    for person, timeline in timelines:
        for entry in timeline:
            yield empty | _cells(entry, FRAME_FIELDS) | {"person": person if entry.face else None}


def summary_rows(analysis: Analysis) -> Iterator[Cells]:
    """Yield the chosen person's row, and with `face=all` one for each other person."""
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
    assert result.explanation
    # Each has its unit, so that a spreadsheet does not take "3-12" for a date.
    spans = (f"{each.start_s:g}s-{each.end_s:g}s" for each in result.explanation.episodes)
    return _cells(result, _RESULT_FIELDS) | {"episodes": " ".join(spans)}


def _cells(root: object, paths: dict[str, FieldPath]) -> Cells:
    cells: Cells = {}
    for column, path in paths.items():
        value: Any = root
        for step in path:
            if isinstance(value, dict):
                value = value.get(step)
            elif value is not None:
                value = value[step] if isinstance(step, int) else getattr(value, step)
        cells[column] = int(value) if isinstance(value, bool) else value
    return cells
