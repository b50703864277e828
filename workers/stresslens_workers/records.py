"""What is stored of a job. These formats are released: see docs/operations.md."""

import re
import secrets
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from stresslens.media.recording import VideoInfo
from stresslens.options import AnalysisOptions, SelfReport
from stresslens.pipeline import Task

# These are in `jobs/OWNER/ID` until the job is erased.
JOB, RESULT, OUTCOME = "job.json", "result.json", "end.json"
# These are in `work/OWNER/ID` while it is open.
VIDEO, REQUEST, INGESTED = "video", "order.json", "ingested.json"

ID = re.compile(r"[0-9a-f]{32}")
OWNER = re.compile(r"[0-9a-z]+")
# The owner of the jobs behind a cluster's /v1/analyze, whose callers are waiting.
ANALYZE_OWNER = "waiting"
# This process, in the ids that it makes.
SERVER_ID = secrets.token_hex(4)


@dataclass(frozen=True)
class JobKey:
    owner: str
    id: str

    @classmethod
    def new(cls, owner: str) -> Self:
        """Ids count down with time, as a bucket lists in one order and the newest come first."""
        return cls(
            owner, f"{2**48 - time.time_ns() // 10**6:012x}{SERVER_ID}{secrets.token_hex(6)}"
        )

    @property
    def server_id(self) -> str:
        return self.id[12:20]

    @property
    def valid(self) -> bool:
        return bool(OWNER.fullmatch(self.owner) and ID.fullmatch(self.id))

    @property
    def record_dir(self) -> str:
        return f"jobs/{self.owner}/{self.id}"

    @property
    def work_dir(self) -> str:
        return f"work/{self.owner}/{self.id}"


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)

    format_version: Literal[1] = 1

    def to_json(self) -> bytes:
        return self.model_dump_json().encode()


class JobRecord(Record):
    source: str
    created_at: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))


class JobRequest(Record):
    """What to do with the video. It holds the user's text, so it is erased when the job ends."""

    source: str
    fps: float
    max_duration_s: float
    context: SelfReport
    choices: AnalysisOptions = AnalysisOptions()
    request_id: str | None = None

    def task(self, video: Path) -> Task:
        return Task(video, self.source, self.fps, self.max_duration_s, self.context, self.choices)


class Ingested(Record):
    facts: VideoInfo
    windows: list[str]


class Failure(BaseModel):
    code: str
    message: str


class JobOutcome(Record):
    error: Failure | None = None
    ended_at: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    # A copy of `job.json`, which saves a read for each job that is listed.
    job: JobRecord | None = None
