"""The routes of /v1/jobs. Those that are not `async` run on threads, as the store may be slow."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Literal

import anyio
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import BaseModel
from pydantic_core import to_json

from stresslens.outputs.tables import timeline_csv
from stresslens.schema import Analysis
from stresslens_service import report
from stresslens_service.api.access import Owner
from stresslens_service.api.components import CurrentBackend
from stresslens_service.api.intake import cancel_on, submit, wait_for_end
from stresslens_service.api.openapi import UPLOAD_SCHEMA
from stresslens_service.api.problems import Problem, documented
from stresslens_workers.errors import Interrupted
from stresslens_workers.job_store import JobStatus
from stresslens_workers.records import ID, JobKey

MAX_WAIT_S = 300
NOT_FOUND = "There is no such job. It may have expired, or belong to another key."
PRIVATE = {"Cache-Control": "no-store"}

router = APIRouter(prefix="/v1/jobs", responses=documented(401, 403, 429, 503))


class Accepted(BaseModel):
    id: str
    status: Literal["queued"] = "queued"


class JobList(BaseModel):
    """Send `next` as `after` for the following page. It is null on the last."""

    jobs: list[JobStatus]
    next: str | None


@dataclass(frozen=True)
class Job(JobStatus):
    result: Analysis | None


@router.post(
    "", status_code=202, responses=documented(400, 408, 413, 422, 429), openapi_extra=UPLOAD_SCHEMA
)
async def create(
    request: Request, response: Response, backend: CurrentBackend, owner: Owner
) -> Accepted:
    """Take a video as /v1/analyze does, and answer as soon as it is stored."""
    key = await submit(request, backend, owner)
    response.headers["Location"] = f"{router.prefix}/{key.id}"
    return Accepted(id=key.id)


@router.get("", responses=documented(422))
def listing(
    backend: CurrentBackend,
    owner: Owner,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
    after: Annotated[str, Query(pattern=f"^({ID.pattern})?$")] = "",
) -> JobList:
    """The caller's jobs, newest first, without their results."""
    found, following = backend.manager.jobs.page(owner, after, limit)
    return JobList(jobs=backend.manager.with_progress(found), next=following)


@router.get("/{id}", response_model=Job, responses=documented(404, 422))
async def read(
    id: str,
    backend: CurrentBackend,
    owner: Owner,
    wait: Annotated[float, Query(ge=0, le=MAX_WAIT_S)] = 0,
) -> Response:
    """A job's status and progress, and once it is done its result.

    With `wait`, the answer comes as soon as the job ends, or else after that many seconds.
    """
    key, status = JobKey(owner, id), None
    if wait:
        with suppress(Interrupted):  # A server that is stopping answers at once.
            waiting = wait_for_end(backend, key, wait)
            status = await cancel_on(backend.stopping.wait(), waiting, Interrupted())
    status, result = await anyio.to_thread.run_sync(_find, backend, key, status)
    # The result is spliced in as it was stored, since parsing an hour's timeline takes seconds.
    body = b'%s,"result":%s}' % (to_json(status)[:-1], result or b"null")
    return Response(body, media_type="application/json", headers=PRIVATE)


@router.get("/{id}/timeline.csv", response_class=Response, responses=documented(404, 409))
def timeline(id: str, backend: CurrentBackend, owner: Owner) -> Response:
    """A row per frame, as `stresslens analyze --csv` writes."""
    table = timeline_csv(Analysis.from_json(_result(backend, JobKey(owner, id))))
    download = {"Content-Disposition": f'attachment; filename="{id}.csv"'}
    return Response(table, media_type="text/csv", headers=PRIVATE | download)


@router.get("/{id}/report.html", response_class=HTMLResponse, responses=documented(404, 409))
def page(id: str, backend: CurrentBackend, owner: Owner) -> HTMLResponse:
    """One self-contained page with charts."""
    result = _result(backend, JobKey(owner, id))
    apart = {"Content-Security-Policy": "sandbox allow-scripts allow-downloads"}
    return HTMLResponse(report.head() + report.result_line(id, result), headers=PRIVATE | apart)


@router.delete("/{id}", status_code=204, responses=documented(404))
def delete(id: str, backend: CurrentBackend, owner: Owner) -> None:
    """Stop the job if it is open, and erase all that is stored of it."""
    if not backend.manager.jobs.status(key := JobKey(owner, id)):
        raise Problem("not_found", NOT_FOUND)
    backend.manager.delete(key)


def _find(
    backend: CurrentBackend, key: JobKey, known: JobStatus | None = None
) -> tuple[JobStatus, bytes | None]:
    if status := known or backend.manager.status(key):
        if status.status != "done":
            return status, None
        if result := backend.manager.result(key):
            return status, result
    raise Problem("not_found", NOT_FOUND)


def _result(backend: CurrentBackend, key: JobKey) -> bytes:
    status, result = _find(backend, key)
    if result is None:
        raise Problem("no_result", f"The job has no result: its status is '{status.status}'.")
    return result
