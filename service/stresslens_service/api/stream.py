"""The stream's route: who gets in."""

from contextlib import nullcontext

from fastapi import APIRouter, WebSocket
from fastapi.security.utils import get_authorization_scheme_param

from stresslens_service.api.backend import Serving
from stresslens_service.api.fields import read_fields
from stresslens_service.api.problems import Problem
from stresslens_service.stream.conversation import Conversation
from stresslens_workers.errors import Unavailable

router = APIRouter()


@router.websocket("/v1/stream")
async def stream(
    socket: WebSocket, backend: Serving, ticket: str | None = None, face: str | None = None
) -> None:
    try:
        choices = read_fields({"face": face or ""}).choices
        if ticket is None:
            scheme, key = get_authorization_scheme_param(socket.headers.get("authorization"))
            await socket.app.state.keys.admit(key if scheme.lower() == "bearer" else None)
        else:
            await backend.tickets.redeem(ticket)
    except (Problem, Unavailable) as error:
        refusal = error if isinstance(error, Problem) else Problem(error.code, str(error))
        await socket.send_denial_response(refusal.response())
        return
    idle_s = backend.settings.stream_idle_s
    with backend.pool.streams.one_more() if backend.pool else nullcontext():
        await Conversation(socket, backend.stream_lanes, idle_s, backend.metrics, choices).run()
