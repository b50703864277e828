"""Decides who may call. It reads only the headers, before any of the body."""

import hashlib
import hmac
import ipaddress
import re
from functools import cache
from typing import TYPE_CHECKING, Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from stresslens_service.api.problems import Problem, problem_response
from stresslens_service.settings import Settings

if TYPE_CHECKING:
    from stresslens_workers.redis_queue import RedisQueue

PROBES = ("/healthz", "/readyz")


class HostAndOriginMiddleware:
    """Keeps other web sites from driving the server through a visitor's browser."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._hosts = {"localhost", *settings.allowed_hosts}
        self._origins = settings.allowed_origins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        guarded = scope["type"] != "lifespan" and scope["path"] not in PROBES
        if guarded and (problem := self._refusal(Headers(scope=scope))):
            app = problem_response(problem)
        await app(scope, receive, send)

    def _refusal(self, headers: Headers) -> Problem | None:
        host = headers.get("host", "localhost").lower()
        name = re.sub(r":\d+$", "", host).strip("[]")
        # DNS rebinding needs a name, so a bare address is safe.
        if not (name in self._hosts or "*" in self._hosts or _is_address(name)):
            return Problem(
                "host_not_allowed", f"The host '{name}' is not in STRESSLENS_ALLOWED_HOSTS."
            )
        origin = headers.get("origin")
        if origin and origin not in (f"http://{host}", f"https://{host}", *self._origins):
            detail = f"The origin '{origin}' is not in STRESSLENS_ALLOWED_ORIGINS."
            return Problem("origin_not_allowed", detail)
        return None


class ApiKeys:
    def __init__(self, settings: Settings, redis: "RedisQueue | None") -> None:
        self._keys = [key.get_secret_value().encode() for key in settings.api_keys]
        if settings.api_keys:
            # It is imported here so that a server with no keys starts sooner.
            from stresslens_service.api.rate import RateLimiter

            self._rate = RateLimiter(settings.rate_per_min, redis)

    async def admit(self, given: str | None) -> str:
        """Return the name under which this caller's jobs are stored."""
        if not self._keys:
            return "anyone"
        # Headers arrive decoded as Latin-1, so this gives back the bytes that were sent.
        sent = (given or "").encode("latin-1")
        if not sum(hmac.compare_digest(sent, key) for key in self._keys):
            raise Problem("unauthorized", "Send a valid key as 'Authorization: Bearer KEY'.")
        await self._rate.spend(owner := _slow_hash(sent))
        return owner


_bearer = HTTPBearer(auto_error=False, description="Needed if STRESSLENS_API_KEYS is set.")


async def authorise(
    request: Request, given: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> str:
    keys: ApiKeys = request.app.state.keys
    return await keys.admit(given.credentials if given else None)


Owner = Annotated[str, Depends(authorise)]


@cache
def _slow_hash(key: bytes) -> str:
    """The hash is slow, so that whoever sees the store cannot cheaply guess a weak key."""
    return hashlib.scrypt(key, salt=b"stresslens", n=2**14, r=8, p=1, dklen=16).hex()


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
