"""The analysis of a file: decoding, then face extraction, then scoring."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Self, TypeVar

from stresslens.faces.extractor import FaceBudget, FrameFaces
from stresslens.faces.track_choice import choose_track
from stresslens.media.probe import MAX_ANALYSED_FACES, probe
from stresslens.media.recording import Recording, VideoInfo
from stresslens.models import Models
from stresslens.options import AnalysisOptions, Fields, Progress, SelfReport
from stresslens.schema import Analysis
from stresslens.scoring.overall import SelfReportScores
from stresslens.scoring.people import PeopleScorer, Timeline
from stresslens.scoring.result import build_analysis

# Decoding, tracking and scoring each get a thread. Few frames wait, as a 4K one takes 12 MB.
FRAMES_AHEAD = 8
FACES_AHEAD = 32

T = TypeVar("T")


@dataclass(frozen=True)
class Task:
    path: Path
    source: str
    fps: float
    max_duration_s: float
    self_report: SelfReport = field(default_factory=SelfReport)
    options: AnalysisOptions = field(default_factory=AnalysisOptions)

    @classmethod
    def of(cls, path: Path, source: str, fields: Fields, max_duration_s: float) -> Self:
        return cls(path, source, fields.fps, max_duration_s, fields.self_report, fields.options)


@dataclass(frozen=True)
class ExtractedFaces:
    """Read `frames` to their end before asking for `video_info`."""

    frames: Iterator[FrameFaces]
    video_info: Callable[[], VideoInfo]


@contextmanager
def extract_faces(
    task: Task, models: Models, progress: Progress | None = None, size_px: int | None = None
) -> Iterator[ExtractedFaces]:
    track = task.options.track
    # The limits are checked before any track is searched for faces, and again for the chosen one.
    length_s = probe(task.path, task.fps, task.max_duration_s, track)
    if track is None:
        track = choose_track(task.path, lambda frame: models.face_extractor()(frame))
        if track is not None:
            length_s = probe(task.path, task.fps, task.max_duration_s, track)
    recording = Recording(task.path, task.fps, task.max_duration_s, track)
    extractor = models.face_extractor(size_px)
    budget = FaceBudget(MAX_ANALYSED_FACES, length_s)

    def reported(frames: Iterator[FrameFaces]) -> Iterator[FrameFaces]:
        for frame in frames:
            yield frame
            if progress:
                progress(frame.t_s, length_s)

    def video_info() -> VideoInfo:
        return VideoInfo(
            recording.size,
            recording.duration_s,
            extractor.tracker.max_faces,
            recording.damaged,
            recording.start_s,
            recording.track,
            recording.tracks,
            extractor.tracker.max_left_out,
            budget.lowest_fps,
        )

    with (
        prefetch(recording.frames(), FRAMES_AHEAD) as frames,
        prefetch(budget.extract(frames, extractor), FACES_AHEAD) as faces,
    ):
        yield ExtractedFaces(reported(faces), video_info)


def analyse(task: Task, models: Models, progress: Progress | None = None) -> Analysis:
    with extract_faces(task, models, progress) as faces:
        return score(faces, task.source, task.self_report, task.options, models)


def score(
    faces: ExtractedFaces,
    source: str,
    self_report: SelfReport,
    options: AnalysisOptions,
    models: Models,
) -> Analysis:
    """Run the second half of an analysis, which a cluster gives to a worker of its own."""
    people = PeopleScorer(models, options, Timeline())
    while batch := list(islice(faces.frames, models.emotion.batch)):
        people.add(batch)
    people.finish((info := faces.video_info()).duration_s)
    return build_analysis(source, info, people, SelfReportScores(self_report, models))


@contextmanager
def prefetch(items: Generator[T], depth: int) -> Iterator[Iterator[T]]:
    """Run a generator on a thread of its own, up to `depth` items ahead of its reader.

    Errors reach the reader in order. On exit the thread has ended and `items` is closed.
    """
    thread = ThreadPoolExecutor(1)

    def read() -> Iterator[T]:
        pending = deque(thread.submit(next, items, None) for _ in range(depth))
        while (item := pending.popleft().result()) is not None:
            pending.append(thread.submit(next, items, None))
            yield item

    with closing(items):
        try:
            yield read()
        finally:
            thread.shutdown(cancel_futures=True)
