"""Putting an Analysis together, once a file or a stream has ended."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from stresslens.faces.detection import MIN_FACE_PX
from stresslens.faces.identities import MAX_PEOPLE
from stresslens.faces.tracker import MAX_FACES
from stresslens.media.recording import VideoInfo
from stresslens.schema import (
    DIGITS,
    Analysis,
    AnalysisWarning,
    Baseline,
    Explanation,
    Methods,
    Person,
    Signals,
    Signs,
    Stress,
    Video,
)
from stresslens.scoring.overall import SelfReportScores
from stresslens.scoring.people import PeopleScorer
from stresslens.scoring.person import MIN_REST_S, PersonScorer
from stresslens.scoring.scorer import WindowModels

LOW_COVERAGE = 0.5


@dataclass(frozen=True)
class _Results:
    """Of one person's face."""

    stress: Stress
    methods: Methods
    signals: Signals
    explanation: Explanation
    baseline: Baseline | None

    @classmethod
    def of(cls, subject: PersonScorer, scorer: WindowModels) -> Self:
        tally = subject.tally
        (stress, methods), signals = scorer.conclude(tally.scored), tally.measured.signals
        episodes = list(tally.episodes.found())
        explanation = Explanation(scorer.shares(tally.scored), episodes, Signs.of_face(stress))
        return cls(stress, methods, signals, explanation, subject.baseline(stress, signals))


def build_analysis(
    source: str,
    info: VideoInfo,
    said: SelfReportScores,
    panel: PeopleScorer,
    scorer: WindowModels,
) -> Analysis:
    subject, found = panel.subject(panel.chosen), panel.chosen in panel.roster.people
    tally, face = subject.tally, _Results.of(subject, scorer)
    if not found and panel.roster.people:
        face = replace(face, stress=Stress("unknown", None, "no_such_face"))
    elif not found and face.stress.reason == "other_face":
        face = replace(face, stress=Stress("unknown", None, "too_little_face"))
    overall = said.beside(face.stress, face.methods, face.explanation)
    coverage, frames = round(tally.seen.coverage, DIGITS), panel.timeline.frames_added
    return Analysis(
        source=source,
        person=panel.chosen if found else None,
        stress=overall.stress,
        video=_video(info, frames, coverage),
        methods=overall.methods,
        signals=face.signals,
        explanation=overall.explanation,
        windows=[
            replace(each, stress_change=subject.change(each.stress)) for each in tally.windows
        ],
        timeline=panel.timeline.of(panel.chosen),
        people=[_person(person, panel, scorer) for person in sorted(panel.roster.people)],
        baseline=face.baseline,
        warnings=[*_warnings(info, panel, subject), *overall.warnings],
        models=overall.models,
    )


def _video(info: VideoInfo, frames: int, coverage: float) -> Video:
    return Video(
        duration_s=round(info.duration_s, 3),
        width=info.size[0],
        height=info.size[1],
        frames_analysed=frames,
        face_coverage=coverage,
        max_faces=info.max_faces,
        start_s=round(info.start_s, 3),
        track=info.track,
        tracks=info.tracks,
    )


def _person(person: int, panel: PeopleScorer, scorer: WindowModels) -> Person:
    presence, everyone = panel.roster.people[person], panel.options.face == "all"
    listed = Person(person, round(presence.seen_s, 3), presence.first_box, presence.liveness.still)
    if not everyone and person != panel.chosen:
        return listed
    subject = panel.subject(person)
    timeline = [each for each in panel.timeline.of(person) if each.face] if everyone else None
    return replace(listed, **vars(_Results.of(subject, scorer)), timeline=timeline)


def _warnings(
    info: VideoInfo, panel: PeopleScorer, subject: PersonScorer
) -> Iterator[AnalysisWarning]:
    if info.damaged:
        message = f"The result covers the {info.duration_s:.1f} s that decode."
        yield AnalysisWarning("damaged_file", f"The file is cut off or damaged. {message}")
    if info.tracks > 1 and panel.options.track is None:
        message = f"Track {info.track} was read, counting from 0. Choose another with 'track'."
        yield AnalysisWarning(
            "several_tracks", f"The file has {info.tracks} video tracks. {message}"
        )
    if info.faces_left_out:
        message = (
            f"Up to {info.faces_left_out} of the faces in view were left out. A face needs light "
            f"and {MIN_FACE_PX} pixels across. At most {MAX_FACES} are followed at once, and "
            f"{MAX_PEOPLE} people in all."
        )
        yield AnalysisWarning("faces_left_out", message)
    if info.lowest_fps:
        message = (
            f"The recording shows so many faces for so long that as few as {info.lowest_fps:.2g} "
            "frames a second were analysed. For an even rate, ask for a lower 'fps'."
        )
        yield AnalysisWarning("fps_lowered", message)
    unchosen = panel.options.face != "all" and panel.followed is None
    if unchosen and panel.roster.people and max(len(panel.roster.people), info.max_faces) > 1:
        message = f"Person {panel.chosen} was scored; the timeline's boxes show who."
        yield AnalysisWarning("several_faces", f"More than one face was seen. {message}")
    if 0 < (coverage := subject.tally.scored.coverage) < LOW_COVERAGE:
        message = f"The face's score rests on only {coverage:.0%} of the recording."
        yield AnalysisWarning("low_face_coverage", message)
    if panel.options.baseline and not subject.profile:
        message = f"There is no baseline, as it needs a clear face for {MIN_REST_S:g} s."
        yield AnalysisWarning("baseline_unusable", message)
    elif subject.profile and not subject.comparable:
        message = "The baseline comes from other models, so its stress cannot be compared."
        yield AnalysisWarning("baseline_outdated", message)
