"""What a worker process does: a whole analysis, or one of a job's two stages."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from stresslens.faces import archive
from stresslens.faces.extractor import FrameFaces
from stresslens.models import Models
from stresslens.options import Progress
from stresslens.pipeline import ExtractedFaces, Task, analyse, extract_faces, score
from stresslens.schema import Analysis, Label, Video
from stresslens_workers.errors import FilesLost, Unavailable
from stresslens_workers.records import INGESTED, VIDEO, Ingested, JobKey, JobRequest
from stresslens_workers.store import Store


@dataclass(frozen=True)
class SerialisedAnalysis:
    """An Analysis as JSON, with what the metrics need, so that the server never parses it."""

    document: bytes
    label: Label
    video: Video

    @classmethod
    def of(cls, analysis: Analysis) -> Self:
        return cls(analysis.to_json_bytes(), analysis.stress.label, analysis.video)


def analyse_to_json(
    task: Task, models: Models, progress: Progress | None = None
) -> SerialisedAnalysis:
    return SerialisedAnalysis.of(analyse(task, models, progress))


@dataclass(frozen=True)
class Steps:
    store: Store
    key: JobKey
    request: JobRequest
    video_copy: Path  # Where a video from a bucket is put. The caller deletes it.

    def analysis(self, models: Models, progress: Progress) -> SerialisedAnalysis:
        return analyse_to_json(self._task(), models, progress)

    def ingest(self, models: Models, progress: Progress) -> None:
        names: list[str] = []
        with extract_faces(self._task(), models, progress) as ingestion:
            for part in archive.split_into_parts(ingestion.frames):
                names.append(f"window-{len(names)}.npz")
                self.store.write(f"{self.key.work_dir}/{names[-1]}", archive.pack(part))
            record = Ingested(facts=ingestion.video_info(), windows=names)
        self.store.write(f"{self.key.work_dir}/{INGESTED}", record.to_json(), once=True)

    def score(self, models: Models, progress: Progress) -> SerialisedAnalysis:
        request, stored = self.request, Ingested.model_validate_json(self._read(INGESTED))

        def scenes() -> Iterator[FrameFaces]:
            for name in stored.windows:
                for scene in archive.unpack(self._read(name)):
                    progress(scene.t_s, stored.facts.duration_s)
                    yield scene

        faces = ExtractedFaces(scenes(), lambda: stored.facts)
        return SerialisedAnalysis.of(
            score(faces, request.source, request.context, request.choices, models)
        )

    def _task(self) -> Task:
        return self.request.task(
            self.store.download(f"{self.key.work_dir}/{VIDEO}", self.video_copy)
        )

    def _read(self, name: str) -> bytes:
        if (data := self.store.read(f"{self.key.work_dir}/{name}")) is None:
            if name in self.store.files(self.key.work_dir):  # NFS has cached a "not found".
                raise Unavailable("The job store cannot be used.")
            raise FilesLost
        return data
