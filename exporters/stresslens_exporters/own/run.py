"""A run: one model, one data set and one recipe, with its checkpoint and its trained folder."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from stresslens.files import atomic_write
from stresslens_exporters.own.dataset import Dataset
from stresslens_exporters.own.entries import DataError
from stresslens_exporters.own.plan import Plan
from stresslens_models.folder import MANIFEST, ModelFolder

RECORD = "run.json"


class RunRecord(BaseModel):
    model_config = ConfigDict(frozen=True)

    format_version: Literal[1] = 1
    plan: Plan
    dataset: Path
    models_dir: Path | None
    # If the entries or their splits changed, a test person might have been trained on.
    entries_sha256: str


def _digest(dataset: Dataset) -> str:
    index = dataset.index.model_dump_json(include={"entries", "fps"})
    return hashlib.sha256(index.encode()).hexdigest()


@dataclass(frozen=True)
class Run:
    path: Path
    record: RunRecord
    dataset: Dataset

    @classmethod
    def begin(cls, path: Path, plan: Plan, dataset: Dataset, models_dir: Path | None) -> Self:
        """Create the run, or reopen it if `path` holds one with the same data and options."""
        record = RunRecord(
            plan=plan,
            dataset=dataset.path,
            models_dir=models_dir and models_dir.resolve(),
            entries_sha256=_digest(dataset),
        )
        if (path / RECORD).exists() and cls.open(path).record != record:
            raise DataError(f"{path} holds a run with other data or options. Name a new folder.")
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with atomic_write(path / RECORD) as draft:
            draft.write_text(record.model_dump_json(), encoding="utf-8")
        return cls(path, record, dataset)

    @classmethod
    def open(cls, path: Path) -> Self:
        try:
            record = RunRecord.model_validate_json((path / RECORD).read_bytes())
        except (OSError, ValidationError) as error:
            raise DataError(f"{path} is not a folder that 'fit' wrote: {error}") from None
        dataset = Dataset.open(record.dataset)
        if _digest(dataset) != record.entries_sha256:
            raise DataError(f"{record.dataset} has changed since {path} was fitted. Fit a new run.")
        return cls(path, record, dataset)

    @property
    def plan(self) -> Plan:
        return self.record.plan

    @property
    def trained(self) -> ModelFolder:
        if not (self.path / self.plan.model / MANIFEST).exists():
            raise DataError(f"{self.path} is not finished. Run the same 'fit' again to resume it.")
        return ModelFolder.find(self.plan.model, self.path)
