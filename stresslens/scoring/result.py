"""Putting an Analysis together, once a file or a stream has ended."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import starmap

from stresslens.faces.detection import MIN_FACE_PX
from stresslens.faces.identities import MAX_PEOPLE
from stresslens.faces.tracker import MAX_FACES
from stresslens.media.recording import VideoInfo
from stresslens.schema import DIGITS, Analysis, AnalysisWarning, Person, Stress, Video
from stresslens.scoring.overall import SelfReportScores
from stresslens.scoring.people import PeopleScorer
from stresslens.scoring.person import MIN_BASELINE_S

LOW_COVERAGE = 0.5


def build_analysis(
    source: str, info: VideoInfo, people: PeopleScorer, self_report: SelfReportScores
) -> Analysis:
    scorer, found = people.scorer_of(people.chosen), people.chosen in people.screen_time.people
    recording, face = scorer.recording, scorer.recording.result()
    stress = face.stress
    if not found and people.screen_time.people:
        stress = Stress("unknown", None, "no_such_face")
    elif not found and stress.reason == "other_face":
        stress = Stress("unknown", None, "too_little_face")
    overall = self_report.with_face(stress, face.methods, face.explanation)
    coverage = round(recording.totals.seen.coverage, DIGITS)
    return Analysis(
        source=source,
        person=people.chosen if found else None,
        stress=overall.stress,
        video=_video(info, people.timeline.frames_added, coverage),
        methods=overall.methods,
        signals=face.signals,
        explanation=overall.explanation,
        windows=[
            replace(w, stress_change=scorer.stress_change(w.stress)) for w in recording.windows
        ],
        timeline=people.timeline.of(people.chosen),
        people=[_person(person, people) for person in sorted(people.screen_time.people)],
        baseline=scorer.changes(face),
        warnings=[*starmap(AnalysisWarning, _warnings(info, people)), *overall.warnings],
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


def _person(person: int, people: PeopleScorer) -> Person:
    presence, everyone = people.screen_time.people[person], people.options.face == "all"
    listed = Person(person, round(presence.seen_s, 3), presence.first_box, presence.liveness.still)
    if not everyone and person != people.chosen:
        return listed
    scorer = people.scorer_of(person)
    result = scorer.recording.result()
    timeline = [each for each in people.timeline.of(person) if each.face] if everyone else None
    return replace(listed, **result._asdict(), baseline=scorer.changes(result), timeline=timeline)


def _warnings(info: VideoInfo, people: PeopleScorer) -> Iterator[tuple[str, str]]:
    scorer, seen = people.scorer_of(people.chosen), len(people.screen_time.people)
    if info.damaged:
        message = f"The result covers the {info.duration_s:.1f} s that decode."
        yield "damaged_file", f"The file is cut off or damaged. {message}"
    if info.tracks > 1 and people.options.track is None:
        message = f"Track {info.track} was read, counting from 0. Choose another with 'track'."
        yield "several_tracks", f"The file has {info.tracks} video tracks. {message}"
    if info.faces_left_out:
        message = (
            f"Up to {info.faces_left_out} of the faces in view were left out. A face needs light "
            f"and {MIN_FACE_PX} pixels across. At most {MAX_FACES} are followed at once, and "
            f"{MAX_PEOPLE} people in all."
        )
        yield "faces_left_out", message
    if info.lowest_fps:
        message = (
            f"The recording shows so many faces for so long that as few as {info.lowest_fps:.2g} "
            "frames a second were analysed. For an even rate, ask for a lower 'fps'."
        )
        yield "fps_lowered", message
    unchosen = people.options.face != "all" and people.followed is None
    if unchosen and seen and max(seen, info.max_faces) > 1:
        message = f"Person {people.chosen} was scored; the timeline's boxes show who."
        yield "several_faces", f"More than one face was seen. {message}"
    if 0 < (coverage := scorer.recording.totals.scored.coverage) < LOW_COVERAGE:
        message = f"The face's score rests on only {coverage:.0%} of the recording."
        yield "low_face_coverage", message
    if people.options.baseline and not scorer.profile:
        message = f"There is no baseline, as it needs a clear face for {MIN_BASELINE_S:g} s."
        yield "baseline_unusable", message
    elif scorer.profile and not scorer.comparable_profile:
        message = "The baseline comes from other models, so its stress cannot be compared."
        yield "baseline_outdated", message
