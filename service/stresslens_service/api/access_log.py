"""Gives each request an id, and counts, times and logs it."""

import asyncio
import logging
import re
import time
import uuid

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stresslens_service.api.problems import Problem, problem_response
from stresslens_service.logs import request_id
from stresslens_workers.metrics import Metrics

log = logging.getLogger(__name__)

HEADER = "X-Request-ID"
METHODS = ("GET", "HEAD", "POST", "DELETE", "OPTIONS")
# These are polled all day, so they are logged only when they fail.
QUIET = ("/healthz", "/readyz", "/metrics")


class AccessLogMiddleware:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        given = Headers(scope=scope).get(HEADER, "")
        name = given if re.fullmatch(r"[A-Za-z0-9._-]{1,64}", given) else uuid.uuid4().hex
        request_id.set(name)
        if scope["type"] == "websocket":
            return await self._app(scope, receive, send)
        start_s, status = time.perf_counter(), 0

        async def marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message)[HEADER] = name
            await send(message)

        try:
            await self._app(scope, receive, marked)
        except asyncio.CancelledError:  # The request has outlasted the drain.
            if not status:
                problem = Problem("unavailable", "The server is stopping. Send the request again.")
                await problem_response(problem)(scope, receive, marked)
        except Exception:
            if status:
                raise
            log.exception("The request failed.")
            problem = Problem("internal_error", "The server failed. Its log holds the cause.")
            await problem_response(problem)(scope, receive, marked)
        finally:
            self._note(scope, status, time.perf_counter() - start_s)

    def _note(self, scope: Scope, status: int, seconds: float) -> None:
        # The label is the route's template. The caller's own path would make endless series.
        route = getattr(scope.get("route"), "path", "other")
        method = scope["method"] if scope["method"] in METHODS else "other"
        self._metrics.requests.labels(method, route, status).inc()
        self._metrics.request_seconds.labels(method, route).observe(seconds)
        if status >= 400 or route not in QUIET:
            about = {"method": method, "route": route, "status": status}
            log.info("%s %s %d", *about.values(), extra=about | {"seconds": round(seconds, 4)})
