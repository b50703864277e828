"""What a worker process does for a job: the whole analysis, or one of its two stages."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from workers.errors import FilesLost
from workers.ingest.observation import Scene
from workers.jobs import windows
from workers.jobs.analyse import score
from workers.jobs.finished import Finished, finish
from workers.jobs.ingest import Ingestion, Progress, Task, ingest
from workers.models import Models
from workers.queue.records import INGESTED, VIDEO, Ingested, JobKey, JobRequest
from workers.queue.store import Store


@dataclass(frozen=True)
class Steps:
    store: Store
    key: JobKey
    request: JobRequest
    video_copy: Path  # Where a video from a bucket is put. The caller deletes it.

    def analysis(self, models: Models, progress: Progress) -> Finished:
        return finish(self._task(), models, progress)

    def ingest(self, models: Models, progress: Progress) -> None:
        names: list[str] = []
        with ingest(self._task(), models, progress) as ingestion:
            for part in windows.parts(ingestion.scenes):
                names.append(f"window-{len(names)}.npz")
                self.store.write(f"{self.key.work}/{names[-1]}", windows.packed(part))
            record = Ingested(facts=ingestion.facts(), windows=names)
        self.store.write(f"{self.key.work}/{INGESTED}", record.to_json(), once=True)

    def score(self, models: Models, progress: Progress) -> Finished:
        request, stored = self.request, Ingested.model_validate_json(self._read(INGESTED))

        def scenes() -> Iterator[Scene]:
            for name in stored.windows:
                for scene in windows.unpacked(self._read(name)):
                    progress(scene.t_s, stored.facts.duration_s)
                    yield scene

        faces = Ingestion(scenes(), lambda: stored.facts)
        return Finished.of(score(faces, request.source, request.context, request.choices, models))

    def _task(self) -> Task:
        return self.request.task(self.store.download(f"{self.key.work}/{VIDEO}", self.video_copy))

    def _read(self, name: str) -> bytes:
        if (data := self.store.read(f"{self.key.work}/{name}")) is None:
            raise FilesLost
        return data
