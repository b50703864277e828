"""From a request with a video to its Analysis, in this server's pool or through the cluster."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

import anyio
from fastapi import Request
from starlette.requests import ClientDisconnect

from stresslens.options import Fields
from stresslens_service.api.components import Backend
from stresslens_service.api.problems import Problem
from stresslens_service.api.upload import receive_upload
from stresslens_service.logs import request_id
from stresslens_workers.errors import FilesLost, TimedOut
from stresslens_workers.job_store import JobStatus
from stresslens_workers.records import ANALYZE_OWNER, JobKey, JobRequest
from stresslens_workers.steps import analyse_to_json

T = TypeVar("T")
# A job's end is announced. It is also looked for this often, in case the announcement is lost.
RECHECK_S = 5


@asynccontextmanager
async def received(
    request: Request, backend: Backend, owner: str
) -> AsyncIterator[tuple[Path, JobRequest]]:
    settings = backend.settings
    async with backend.spool.place(owner) as path:
        with backend.metrics.stage_seconds.labels("upload").time():
            upload = await receive_upload(request, backend.spool, path, settings.max_upload_mb)
        fields = Fields.of_form(upload.fields)
        wanted = JobRequest(
            source=upload.name,
            fps=fields.fps,
            max_duration_s=settings.max_duration_s,
            context=fields.self_report,
            choices=fields.options,
            request_id=request_id.get(),
        )
        yield path, wanted


async def submit(request: Request, backend: Backend, owner: str) -> JobKey:
    await anyio.to_thread.run_sync(backend.manager.admit)
    async with received(request, backend, owner) as (path, wanted):
        await anyio.to_thread.run_sync(
            backend.manager.submit, key := JobKey.new(owner), path, wanted
        )
    return key


async def analysed(request: Request, backend: Backend, owner: str) -> bytes:
    if backend.pool is None:
        return await _through_the_cluster(request, backend, owner)
    async with received(request, backend, owner) as (path, wanted):
        try:
            with backend.metrics.stage_seconds.labels("analysis").time():
                step = partial(analyse_to_json, wanted.task(path))
                finished = await while_connected(request, backend.pool.run(step))
        except OSError as error:
            detail = f"The upload could not be read: {error.strerror}."
            raise Problem("storage_failed", detail) from error
    backend.metrics.concluded(finished.label, finished.video)
    return finished.document


async def _through_the_cluster(request: Request, backend: Backend, owner: str) -> bytes:
    """The caller holds one of MAX_REQUESTS until the answer, so MAX_JOBS need not apply."""
    manager, timeout_s = backend.manager, backend.settings.timeout_s
    await anyio.to_thread.run_sync(manager.queue.check)
    async with received(request, backend, owner) as (path, wanted):
        key = JobKey.new(ANALYZE_OWNER)
        try:
            await anyio.to_thread.run_sync(manager.submit, key, path, wanted)
            await backend.spool.free(path)
            job = await while_connected(request, wait_for_end(backend, key, timeout_s))
            if job and job.error:
                raise Problem(job.error.code, job.error.message)
            if job and job.is_open:
                raise TimedOut(f"No worker had finished this file after {timeout_s:g} s.")
            if not (result := await anyio.to_thread.run_sync(manager.result, key)):
                raise FilesLost
            return result
        finally:
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(manager.discard, key)


async def wait_for_end(backend: Backend, key: JobKey, timeout_s: float) -> JobStatus | None:
    """Return a job's status as soon as it has ended or gone, or else after `timeout_s`."""
    announced, loop = asyncio.Event(), asyncio.get_running_loop()
    deadline_s = loop.time() + timeout_s
    with backend.manager.queue.watch(key.id, lambda: loop.call_soon_threadsafe(announced.set)):
        while True:
            job = await anyio.to_thread.run_sync(backend.manager.status, key)
            if not (job and job.is_open and loop.time() < deadline_s):
                return job
            with anyio.move_on_after(min(deadline_s - loop.time(), RECHECK_S)):
                await announced.wait()
            announced.clear()


async def while_connected(request: Request, work: Awaitable[T]) -> T:
    """Run `work` unless the client leaves, which is the only message that can follow the body."""
    return await cancel_on(request.receive(), work, ClientDisconnect())


async def cancel_on(event: Awaitable[object], work: Awaitable[T], error: Exception) -> T:
    """Return the result of `work`. If `event` comes first, cancel it and raise `error`."""
    result, happened = asyncio.ensure_future(work), asyncio.ensure_future(event)
    try:
        await asyncio.wait([result, happened], return_when=asyncio.FIRST_COMPLETED)
        if not result.done():
            raise error
        return result.result()
    finally:
        result.cancel()
        happened.cancel()
