"""What a queue of jobs does. It may lose or repeat a job, since the store holds what must last."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Literal

from pydantic import BaseModel, Field

from stresslens_workers.records import Failure, JobKey

Stage = Literal["ingest", "score"]
STAGES: tuple[Stage, ...] = ("ingest", "score")


class JobState(BaseModel):
    """What the queue knows of an open job. It holds nothing that the user wrote."""

    key: JobKey
    size: int
    request_id: str | None = None
    stage: Stage = "ingest"
    queued_at_s: float = Field(default_factory=time.time)
    progress: float | None = None  # None until the job has started
    running: bool = False  # This stays true if its runner is killed.
    crashes: int = 0  # How often the analysis died or raised an unexpected error.
    kills: int = 0  # How often its whole server or worker was killed.
    paused_s: float = 0
    failure: Failure | None = None  # It is decided, and has yet to be written to the store.


class JobQueue(ABC):
    """Every fault is `Unavailable`."""

    def __init__(self) -> None:
        self._watchers: dict[Callable[[], object], str] = {}

    @abstractmethod
    def check(self) -> object: ...

    @abstractmethod
    def send(self, job: JobState) -> None:
        """Queue a job for its stage, unless it is queued or held there already."""

    @abstractmethod
    def take(self, stage: Stage | None) -> AbstractContextManager[JobState | None]:
        """Hold the next job, if there is one. It goes back if the block raises or is killed."""

    @abstractmethod
    def save(self, job: JobState) -> None: ...

    @abstractmethod
    def remove(self, key: JobKey) -> None: ...

    @abstractmethod
    def states(self, ids: Sequence[str] | None = None) -> list[JobState]:
        """Return those of these jobs that are open, or by default all that are."""

    @abstractmethod
    def claim_sweep(self, every_s: float) -> bool:
        """Return true to one server once in `every_s`, and sooner if jobs may have been lost."""

    @abstractmethod
    def share_ended_bytes(self, measured: int | None) -> int:
        """Return the size of the ended jobs, as the latest sweep on any server measured it."""

    @abstractmethod
    def is_abandoned(self, key: JobKey) -> bool:
        """Tell whether a caller was waiting for this job on a server that has gone."""

    def notify(self, topic: str) -> None:
        """Call a topic's watchers. A topic is a stage with a new job, or an ended job's id."""
        for callback, watched in self._watchers.copy().items():
            if watched == topic:
                callback()

    @contextmanager
    def watch(self, topic: str, callback: Callable[[], object]) -> Iterator[None]:
        """`callback` is called on another thread. A notification can be lost."""
        self._watchers[callback] = topic
        try:
            yield
        finally:
            del self._watchers[callback]
