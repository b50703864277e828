"""The WebSocket route. Each socket has one task that reads, and one that answers."""

import asyncio
import logging
import time
from collections import deque
from contextlib import nullcontext
from dataclasses import asdict
from typing import Any

from fastapi import APIRouter
from fastapi.security.utils import get_authorization_scheme_param
from pydantic import ValidationError
from pydantic_core import to_json
from starlette import status
from starlette.websockets import WebSocket, WebSocketDisconnect

from stresslens.errors import StressLensError
from stresslens.options import AnalysisOptions, Fields, describe_errors
from stresslens.stream import Stream
from stresslens_service.api.components import Backend, CurrentBackend
from stresslens_service.api.problems import problem_response
from stresslens_service.stream.frame_slot import LatestFrameSlot
from stresslens_service.stream.messages import (
    INCOMING,
    LIMITS,
    MAX_FRAME_BYTES,
    MAX_MESSAGE_CHARACTERS,
    Calibrate,
    End,
    Follow,
    NewContext,
    Time,
)

router = APIRouter()
log = logging.getLogger(__name__)
# If more commands than this arrive between two frames, the oldest are dropped.
MAX_WAITING_COMMANDS = 256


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


def _message(kind: str, **fields: Any) -> str:
    return to_json({"type": kind, **fields}).decode()


def _error(code: str, message: str, seq: int | None = None) -> str:
    return _message("error", code=code, message=message, seq=seq)


class StreamSession:
    def __init__(self, socket: WebSocket, backend: Backend, options: AnalysisOptions) -> None:
        self._socket = socket
        self._metrics = backend.metrics
        self._executor = backend.stream_executor
        self._idle_s = backend.settings.stream_idle_s
        self._slot = LatestFrameSlot()
        self._stream = Stream(backend.models, options)
        # These wait for the next frame, as the stream may be busy on another thread.
        self._commands: deque[Calibrate | Follow] = deque(maxlen=MAX_WAITING_COMMANDS)

    async def run(self) -> None:
        try:
            with self._executor.limit.try_acquire() as admitted:
                await self._socket.accept()
                if not admitted:
                    await self._refuse()
                else:
                    with self._metrics.streams_open.track_inprogress():
                        await self._serve()
        except* (WebSocketDisconnect, TimeoutError):
            pass  # The client has left, or has stopped reading.

    async def _refuse(self) -> None:
        """Refuse inside the socket, as a browser cannot read why a handshake was refused."""
        await self._send(_error("busy", "The server has all the streams that it can take."))
        await self._socket.close(status.WS_1013_TRY_AGAIN_LATER)

    async def _serve(self) -> None:
        await self._send(_message("ready", limits=LIMITS | {"idle_s": self._idle_s}))
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._answer())
            await self._read()
            self._slot.close()
        await self._send(await self._executor.run(self._result))
        await self._socket.close()

    async def _send(self, text: str) -> None:
        async with asyncio.timeout(self._idle_s):
            await self._socket.send_text(text)

    async def _read(self) -> None:
        """Return at `end`, or when no frame has come for too long."""
        clock = asyncio.get_running_loop().time
        try:
            async with asyncio.timeout(self._idle_s) as idle:
                while True:
                    message = await self._socket.receive()
                    if message["type"] == "websocket.disconnect":
                        raise WebSocketDisconnect
                    if (image := message.get("bytes")) is not None:
                        idle.reschedule(clock() + self._idle_s)
                        await self._take_frame(image)
                    elif await self._take_text(message["text"]):
                        return
        except TimeoutError:
            await self._send(_error("idle", f"No frame came for {self._idle_s:g} s."))

    async def _take_frame(self, image: bytes) -> None:
        frame = self._slot.stamp(image)
        if len(image) > MAX_FRAME_BYTES:
            detail = f"A frame may be at most {MAX_FRAME_BYTES:,} bytes."
            await self._send(_error("too_large", detail, frame.seq))
        elif self._slot.put(frame):
            self._metrics.frames.labels("stream", "dropped").inc()

    async def _take_text(self, text: str) -> bool:
        """Handle a text message, and return whether it is `end`."""
        if len(text) > MAX_MESSAGE_CHARACTERS:
            detail = f"A text message may have at most {MAX_MESSAGE_CHARACTERS:,} characters."
            await self._send(_error("too_large", detail))
            return False
        try:
            message = INCOMING.validate_json(text)
        except ValidationError as error:
            await self._send(_error("bad_message", describe_errors(error)))
            return False
        match message:
            case Time(t_s=t_s) if t_s < self._slot.t_s:
                detail = f"'t_s' must not go back: the last frame was at {self._slot.t_s:.3f}."
                await self._send(_error("bad_message", detail))
            case Time(t_s=t_s):
                self._slot.set_time(t_s)
            case NewContext():
                self._stream.set_context(message.text, message.behaviour)
            case Calibrate() | Follow():
                self._commands.append(message)
        return isinstance(message, End)

    async def _answer(self) -> None:
        while await self._slot.wait():
            replies, window_due = await self._executor.run(self._reply)
            for reply in replies:
                await self._send(reply)
            if window_due:
                await self._send(await self._executor.run(self._window))

    def _reply(self) -> tuple[list[str], bool]:
        """Take a frame only once a thread is free for it, so that it is the newest there is."""
        if (frame := self._slot.take()) is None:
            return [], False
        self._apply_commands()
        was_calibrating = self._stream.calibrating
        try:
            reading = self._stream.push(frame.image, frame.t_s)
        except StressLensError as error:
            return [_error(error.code, str(error), frame.seq)], False
        except Exception:
            log.exception("A stream's frame could not be analysed.")
            return [_error("internal_error", "The server failed on this frame.", frame.seq)], False
        self._metrics.frames.labels("stream", "analysed").inc()
        self._metrics.stage_seconds.labels("reply").observe(time.monotonic() - frame.monotonic_s)
        replies = [_message("frame", seq=frame.seq, **vars(reading), dropped=self._slot.dropped)]
        if was_calibrating and not self._stream.calibrating:
            replies.append(_message("baseline", profile=self._stream.profile))
        return replies, self._stream.window_due

    def _apply_commands(self) -> None:
        while self._commands:
            match self._commands.popleft():
                case Follow(person=person):
                    self._stream.follow(person)
                case Calibrate(seconds=seconds, profile=profile):
                    self._stream.calibrate(seconds, profile)

    def _window(self) -> str:
        with self._metrics.stage_seconds.labels("window").time():
            window = self._stream.window()
            assert window
            return _message("window", person=self._stream.person, **asdict(window))

    def _result(self) -> str:
        self._apply_commands()
        analysis = self._stream.result()
        self._metrics.concluded(analysis.stress.label, analysis.video, streamed=True)
        return _message("result", analysis=analysis, dropped=self._slot.dropped)
