"""The Analysis that users receive. These names are public: see docs/api.md.

Slotted dataclasses keep a long timeline several times smaller than pydantic models would.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from pydantic import TypeAdapter
from pydantic_core import to_json

from stresslens.options import Profile

# Scores are reported to this many places, and labels and flags follow the reported figure.
DIGITS = 4
QualityProblem = Literal["face_turned", "face_covered", "too_blurred", "too_dark"]
DetectionProblem = Literal["face_too_small", "too_dark"]
NoFaceReason = Literal["no_face", "other_face", DetectionProblem, QualityProblem]
Box = tuple[int, int, int, int]  # left, top, width, height

Label = Literal["low", "moderate", "high", "unknown"]
TextReason = Literal["empty_text", "no_words", "not_english"]
BehaviourReason = Literal["too_little_behaviour"]
Reason = Literal[
    NoFaceReason, "too_little_face", "no_such_face", "behaviour_alone", TextReason, BehaviourReason
]
SignName = Literal["face", "words", "voice", "pulse", "behaviour"]


def named(names: Iterable[str], scores: Iterable[float]) -> dict[str, float]:
    return {name: round(float(score), DIGITS) for name, score in zip(names, scores, strict=True)}


@dataclass(frozen=True, slots=True)
class Stress:
    """An estimate of stress, not a diagnosis. `unknown` has a reason, and no score or sign.

    `sign` names the strongest sign, which set the score and the label. `confidence` is only the
    share of usable face: the share of the time with a face, weighted by its quality. It is not the
    chance that the label is right.
    """

    label: Label
    score: float | None
    reason: Reason | None
    confidence: float | None = None
    sign: SignName | None = None


@dataclass(frozen=True, slots=True)
class Sign:
    """What one kind of evidence says, capped at the highest label that its model can reach."""

    score: float
    label: Label


@dataclass(frozen=True, slots=True)
class Signs:
    """Each is null where there is none. Nothing measures `voice` or `pulse` as a sign yet."""

    face: Sign | None = None
    words: Sign | None = None
    voice: Sign | None = None
    pulse: Sign | None = None
    behaviour: Sign | None = None

    @classmethod
    def of_face(cls, face: Stress) -> Self:
        """Return the signs of a result that rests on the face alone."""
        return cls(face=None if face.score is None else Sign(face.score, face.label))


@dataclass(frozen=True, slots=True)
class State:
    """A weighted sum of emotions, flagged when it is above what 95% of calm faces score."""

    score: float
    flagged: bool


@dataclass(frozen=True, slots=True)
class EmotionWeighting:
    emotions: dict[str, float]
    states: dict[str, State]


@dataclass(frozen=True, slots=True)
class Fuse:
    """`label` is `neutral` or `stress`, and `probability` is that of `stress`."""

    label: str
    probability: float


@dataclass(frozen=True, slots=True)
class StgTcn:
    """`label` is the likeliest of `low`, `medium` and `high`."""

    label: str
    probabilities: dict[str, float]


@dataclass(frozen=True, slots=True)
class TextBehaviour:
    """The paper's fusion. `alpha` is the text's weight in `score`."""

    text: float | None
    behaviour: float | None
    alpha: float
    score: float
    label: Label


@dataclass(frozen=True, slots=True)
class Methods:
    """Each method's own result, or null where it did not run."""

    emotion_weighting: EmotionWeighting | None = None
    fuse: Fuse | None = None
    stg_tcn: StgTcn | None = None
    text_behaviour: TextBehaviour | None = None


@dataclass(frozen=True, slots=True)
class HeadPose:
    yaw_deg: float
    pitch_deg: float
    roll_deg: float


@dataclass(frozen=True, slots=True)
class Face:
    """`box` is left, top, width and height, in displayed pixels. `quality` is its weight."""

    box: Box
    emotions: dict[str, float]
    states: dict[str, State]
    quality: float
    eye_openness: float | None
    head_pose: HeadPose


@dataclass(frozen=True, slots=True)
class TimelineEntry:
    """One analysed frame. `reason` says why `face` is null."""

    t_s: float
    face: Face | None
    stress: float | None
    reason: NoFaceReason | None = None


@dataclass(frozen=True, slots=True)
class Signals:
    """Each is null where it cannot be measured. None of them enters the score."""

    heart_rate_bpm: float | None = None
    pulse_quality: float | None = None
    blinks_per_min: float | None = None
    eyes_closed: float | None = None
    head_pose: HeadPose | None = None
    head_motion_deg_s: float | None = None


@dataclass(frozen=True, slots=True)
class Episode:
    """A stretch of raised stress, with its leading emotions."""

    start_s: float
    end_s: float
    peak_s: float
    peak: float
    emotions: list[str]


@dataclass(frozen=True, slots=True)
class Explanation:
    """The highest of `signs` is the score.

    `shares` says how much each method moved that score. They sum to 1, and a method whose sign did
    not set the score has 0.
    """

    shares: dict[str, float]
    episodes: list[Episode]
    signs: Signs = Signs()


@dataclass(frozen=True, slots=True)
class WindowExplanation:
    """The highest of `signs` is the window's score."""

    signs: Signs = Signs()


@dataclass(frozen=True, slots=True)
class Baseline:
    """The result minus the person's baseline. `profile` can be sent as a later baseline."""

    profile: Profile
    stress_change: float | None
    heart_rate_change_bpm: float | None
    blinks_change_per_min: float | None
    head_motion_change_deg_s: float | None


ProfileLike = Baseline | Profile | dict[str, Any] | str


@dataclass(frozen=True, slots=True)
class WindowResult:
    start_s: float
    end_s: float
    face_s: float
    stress: Stress
    methods: Methods
    signals: Signals
    stress_change: float | None = None
    explanation: WindowExplanation = WindowExplanation()


@dataclass(frozen=True, slots=True)
class Video:
    """The recording as displayed, after rotation.

    Add `start_s` to a time in the Analysis to get the time on a player's clock. `track` says which
    of the file's video tracks was read, counting from 0.
    """

    duration_s: float
    width: int
    height: int
    frames_analysed: int
    face_coverage: float
    max_faces: int
    start_s: float = 0.0
    track: int = 0
    tracks: int = 1


@dataclass(frozen=True, slots=True)
class Person:
    """`box` is where they were first seen. The results, if asked for, are of the face alone.

    `still` marks a face that never moved, such as a photo on the wall.
    """

    id: int
    seen_s: float
    box: Box
    still: bool = False
    stress: Stress | None = None
    methods: Methods | None = None
    signals: Signals | None = None
    explanation: Explanation | None = None
    baseline: Baseline | None = None
    timeline: list[TimelineEntry] | None = field(default=None, repr=False)


@dataclass(frozen=True, slots=True)
class AnalysisWarning:
    code: Literal[
        "several_faces",
        "faces_left_out",
        "fps_lowered",
        "several_tracks",
        "low_face_coverage",
        "damaged_file",
        "face_not_scored",
        "behaviour_alone",
        "baseline_unusable",
        "baseline_outdated",
        TextReason,
        BehaviourReason,
    ]
    message: str


@dataclass(frozen=True, slots=True)
class Score:
    """The parts of an Analysis that need no video."""

    stress: Stress
    methods: Methods
    explanation: Explanation
    warnings: list[AnalysisWarning]
    models: dict[str, str]

    def to_json(self) -> str:
        """Return the document that the HTTP API gives."""
        return to_json(self).decode()

    def __repr__(self) -> str:
        return f"<Score: {self.stress.label} ({self.stress.reason or self.stress.score})>"


@dataclass(frozen=True, slots=True)
class Analysis:
    """The result for one recording. docs/api.md describes each field."""

    source: str
    person: int | None
    stress: Stress
    video: Video
    methods: Methods
    signals: Signals
    explanation: Explanation
    windows: list[WindowResult]
    timeline: list[TimelineEntry]
    people: list[Person]
    baseline: Baseline | None
    warnings: list[AnalysisWarning]
    models: dict[str, str]

    def to_json(self) -> str:
        """Return the document that the HTTP API gives."""
        return self.to_json_bytes().decode()

    def to_json_bytes(self) -> bytes:
        return _ADAPTER.dump_json(self)

    def frames(self) -> list[dict[str, Any]]:
        """Return the frame table's rows, as `pandas.DataFrame` takes them."""
        from stresslens.outputs.tables import frame_rows

        return list(frame_rows(self))

    def __str__(self) -> str:
        from stresslens.outputs.text import as_text_summary

        return as_text_summary(self)

    def __repr__(self) -> str:
        stress, video = self.stress, self.video
        outcome = stress.reason if stress.score is None else f"score {stress.score}"
        size = f"{video.duration_s:g} s, frames: {video.frames_analysed}"
        return f"<Analysis of {self.source!r}: {stress.label} ({outcome}), {size}>"

    @staticmethod
    def from_json(document: str | bytes) -> "Analysis":
        return _ADAPTER.validate_json(document)


_ADAPTER = TypeAdapter(Analysis)
