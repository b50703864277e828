"""The first half of an analysis: from a file to everyone's aligned faces."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from workers.choices import Choices
from workers.context import Context
from workers.ingest.decode import Recording
from workers.ingest.face_budget import FaceBudget
from workers.ingest.observation import Scene
from workers.ingest.picture import Size
from workers.ingest.survey import MAX_ANALYSED, survey
from workers.ingest.track_choice import choose_track
from workers.jobs.ahead import ahead
from workers.models import Models

# Decoding, tracking and scoring each get a thread. Few frames wait, as a 4K one takes 12 MB.
FRAMES_AHEAD = 8
SCENES_AHEAD = 32

# Called with the seconds analysed so far, and roughly how many there are.
Progress = Callable[[float, float], None]


@dataclass(frozen=True)
class Task:
    path: Path
    source: str
    fps: float
    max_duration_s: float
    context: Context = field(default_factory=Context)
    choices: Choices = field(default_factory=Choices)


@dataclass(frozen=True)
class Facts:
    """What is known of a recording once its last frame has been seen."""

    size: Size
    duration_s: float
    max_faces: int
    damaged: bool = False
    start_s: float = 0.0
    track: int = 0
    tracks: int = 1
    faces_left_out: int = 0
    lowest_fps: float | None = None  # if frames were passed over to keep within the limit on faces


@dataclass(frozen=True)
class Ingestion:
    """Read `scenes` to their end before asking for `facts`."""

    scenes: Iterator[Scene]
    facts: Callable[[], Facts]


@contextmanager
def ingest(
    task: Task, models: Models, progress: Progress | None = None, size_px: int | None = None
) -> Iterator[Ingestion]:
    track = task.choices.track
    # The limits are checked before any track is searched for faces, and again for the chosen one.
    length_s = survey(task.path, task.fps, task.max_duration_s, track)
    if track is None:
        track = choose_track(task.path, lambda frame: models.observer()(frame))
        if track is not None:
            length_s = survey(task.path, task.fps, task.max_duration_s, track)
    recording = Recording(task.path, task.fps, task.max_duration_s, track)
    observe = models.observer(size_px)
    budget = FaceBudget(MAX_ANALYSED, length_s)

    def reported(scenes: Iterator[Scene]) -> Iterator[Scene]:
        for scene in scenes:
            yield scene
            if progress:
                progress(scene.t_s, length_s)

    def facts() -> Facts:
        return Facts(
            recording.size,
            recording.duration_s,
            observe.tracker.max_faces,
            recording.damaged,
            recording.start_s,
            recording.track,
            recording.tracks,
            observe.tracker.max_left_out,
            budget.lowest_fps,
        )

    with (
        ahead(recording.frames(), FRAMES_AHEAD) as frames,
        ahead(budget.scenes(frames, observe), SCENES_AHEAD) as scenes,
    ):
        yield Ingestion(reported(scenes), facts)
