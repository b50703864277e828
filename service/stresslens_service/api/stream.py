"""The stream's route, which checks the caller's key or ticket."""

from contextlib import nullcontext

from fastapi import APIRouter, WebSocket
from fastapi.security.utils import get_authorization_scheme_param

from stresslens.errors import StressLensError
from stresslens.options import Fields
from stresslens_service.api.components import CurrentBackend
from stresslens_service.api.problems import problem_response
from stresslens_service.stream.session import StreamSession

router = APIRouter()


@router.websocket("/v1/stream")
async def stream(
    socket: WebSocket, backend: CurrentBackend, ticket: str | None = None, face: str | None = None
) -> None:
    try:
        options = Fields.of_form({"face": face}).options
        if ticket is None:
            scheme, key = get_authorization_scheme_param(socket.headers.get("authorization"))
            await socket.app.state.keys.admit(key if scheme.lower() == "bearer" else None)
        else:
            await backend.tickets.redeem(ticket)
    except StressLensError as error:
        await socket.send_denial_response(problem_response(error))
        return
    # While a stream is open, uploads run at idle priority.
    with backend.pool.streams.one_more() if backend.pool else nullcontext():
        await StreamSession(socket, backend, options).run()
