"""Errors as RFC 9457 problem documents."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from stresslens.errors import StressLensError
from stresslens.models import ModelError
from stresslens.options import describe_errors
from stresslens_workers.errors import Unavailable

log = logging.getLogger(__name__)

# Proxies log this status for a client that has left. Nobody receives it.
CLIENT_LEFT = 499
ADVICE = "Run 'stresslens doctor'. If model files were replaced, restart StressLens."
MEDIA_TYPE = "application/problem+json"
STATUS = {
    "bad_request": 400,
    "unauthorized": 401,
    "host_not_allowed": 403,
    "origin_not_allowed": 403,
    "not_found": 404,
    "method_not_allowed": 405,
    "upload_stalled": 408,
    "no_result": 409,
    "too_large": 413,
    "too_long": 413,
    "too_many_frames": 413,
    "too_many_pixels": 413,
    "not_a_video": 415,
    "bad_field": 422,
    "busy": 429,
    "rate_limited": 429,
    "internal_error": 500,
    "worker_crashed": 500,
    "not_ready": 503,
    "storage_failed": 503,
    "unavailable": 503,
    "timed_out": 504,
}
_RETRY = {"Retry-After": "5"}
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: _RETRY, 503: _RETRY}


class ProblemDocument(BaseModel):
    """`code` is stable, for programs. `detail` is for people."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    code: str


class Problem(StressLensError):
    def __init__(self, code: str, detail: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(detail, code)
        self.headers = headers


def problem_response(error: StressLensError) -> JSONResponse:
    title = HTTPStatus(status := STATUS[error.code]).phrase
    document = ProblemDocument(title=title, status=status, detail=str(error), code=error.code)
    headers = getattr(error, "headers", None) or HEADERS.get(status)
    return JSONResponse(document.model_dump(), status, headers, MEDIA_TYPE)


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """Return the OpenAPI responses for these statuses."""
    return {
        status: {
            "description": ", ".join(f"`{code}`" for code in STATUS if STATUS[code] == status),
            "content": {MEDIA_TYPE: {"schema": ProblemDocument.model_json_schema()}},
        }
        for status in statuses
    }


def install(app: FastAPI) -> None:
    for kind in (StressLensError, ModelError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _respond)
    app.add_exception_handler(ClientDisconnect, lambda *_: Response(status_code=CLIENT_LEFT))


async def _respond(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, Unavailable | ModelError):
        log.warning("%s", error.__cause__ or error)
    if isinstance(error, ModelError):
        error = Problem("not_ready", f"The models cannot be loaded. {ADVICE}")
    elif isinstance(error, RequestValidationError):
        error = Problem("bad_field", describe_errors(error))
    elif isinstance(error, HTTPException):
        code = {404: "not_found", 405: "method_not_allowed"}.get(error.status_code, "bad_request")
        error = Problem(code, f"{error.detail}. The API is described at /docs.", error.headers)
    assert isinstance(error, StressLensError)
    return problem_response(error)
