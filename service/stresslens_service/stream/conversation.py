"""One socket, from `ready` to `result`: a task that reads, and one that answers."""

import asyncio
import logging
import time
from collections import deque
from dataclasses import asdict
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_json
from starlette import status
from starlette.websockets import WebSocket, WebSocketDisconnect

from stresslens.errors import StressLensError
from stresslens.live import LiveAnalysis
from stresslens.options import AnalysisOptions, Profile, SelfReport, TimeRange, describe_errors
from stresslens_service.lanes import Lanes
from stresslens_service.stream.inbox import Inbox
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
from stresslens_workers.metrics import Metrics

log = logging.getLogger(__name__)

# If more commands than this arrive between two frames, the oldest are dropped.
MAX_WAITING_COMMANDS = 256


def _message(kind: str, **fields: Any) -> str:
    return to_json({"type": kind, **fields}).decode()


def _error(code: str, message: str, seq: int | None = None) -> str:
    return _message("error", code=code, message=message, seq=seq)


class Conversation:
    def __init__(
        self,
        socket: WebSocket,
        lanes: Lanes,
        idle_s: float,
        metrics: Metrics,
        choices: AnalysisOptions,
    ) -> None:
        self._metrics = metrics
        self._socket = socket
        self._lanes = lanes
        self._idle_s = idle_s
        self._inbox = Inbox()
        self._live = LiveAnalysis(lanes.models, choices)
        # For the next frame, as only a lane may touch `_live`.
        self._commands: deque[Calibrate | Follow] = deque(maxlen=MAX_WAITING_COMMANDS)
        self._context = SelfReport()

    async def run(self) -> None:
        try:
            with self._lanes.places.hold() as admitted:
                await self._socket.accept()
                if not admitted:
                    await self._refuse()
                else:
                    with self._metrics.streams_open.track_inprogress():
                        await self._converse()
        except* (WebSocketDisconnect, TimeoutError):
            pass  # The client has left, or has stopped reading.

    async def _refuse(self) -> None:
        """Said inside the socket, as a browser cannot read why a handshake was refused."""
        await self._send(_error("busy", "The server has all the streams that it can take."))
        await self._socket.close(status.WS_1013_TRY_AGAIN_LATER)

    async def _converse(self) -> None:
        await self._send(_message("ready", limits=LIMITS | {"idle_s": self._idle_s}))
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._answer())
            await self._read()
            self._inbox.close()
        await self._send(await self._lanes.run(self._result))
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
        arrival = self._inbox.stamp(image)
        if len(image) > MAX_FRAME_BYTES:
            detail = f"A frame may be at most {MAX_FRAME_BYTES:,} bytes."
            await self._send(_error("too_large", detail, arrival.seq))
        elif self._inbox.put(arrival):
            self._metrics.frames.labels("stream", "dropped").inc()

    async def _take_text(self, text: str) -> bool:
        """Return whether it is `end`."""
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
            case Time(t_s=t_s) if t_s < self._inbox.t_s:
                detail = f"'t_s' must not go back: the last frame was at {self._inbox.t_s:.3f}."
                await self._send(_error("bad_message", detail))
            case Time(t_s=t_s):
                self._inbox.set_time(t_s)
            case NewContext():
                self._context = message
            case Calibrate() | Follow():
                self._commands.append(message)
        return isinstance(message, End)

    async def _answer(self) -> None:
        while await self._inbox.wait():
            replies, window_due = await self._lanes.run(self._reply)
            for reply in replies:
                await self._send(reply)
            if window_due:
                await self._send(await self._lanes.run(self._window))

    def _reply(self) -> tuple[list[str], bool]:
        """Runs on a lane, and takes the frame only then, so that it is the newest there is."""
        if (arrival := self._inbox.take()) is None:
            return [], False
        self._obey(arrival.t_s)
        resting = self._live.resting
        try:
            reading, due = self._live.push(arrival.image, arrival.t_s)
        except StressLensError as error:
            return [_error(error.code, str(error), arrival.seq)], False
        except Exception:
            log.exception("A stream's frame could not be analysed.")
            return [
                _error("internal_error", "The server failed on this frame.", arrival.seq)
            ], False
        self._metrics.frames.labels("stream", "analysed").inc()
        self._metrics.stage_seconds.labels("reply").observe(time.monotonic() - arrival.monotonic_s)
        replies = [_message("frame", seq=arrival.seq, **vars(reading), dropped=self._inbox.dropped)]
        if resting and not self._live.resting:
            replies.append(_message("baseline", profile=self._live.subject.profile))
        return replies, due

    def _obey(self, t_s: float | None) -> None:
        """Carry out the waiting commands in order. `t_s` is the next frame's time, if one comes."""
        while self._commands:
            match self._commands.popleft():
                case Follow(person=person):
                    self._live.follow(person)
                case Calibrate(profile=Profile() as profile):
                    self._live.rest_at(profile)
                case Calibrate(seconds=seconds) if t_s is not None:
                    stretch = TimeRange(start_s=round(t_s, 3), end_s=round(t_s + seconds, 3))
                    self._live.rest_at(stretch)

    def _window(self) -> str:
        with self._metrics.stage_seconds.labels("window").time():
            window = asdict(self._live.window(self._context))
            return _message("window", person=self._live.person, **window)

    def _result(self) -> str:
        self._obey(None)
        analysis = self._live.finish(self._context)
        self._metrics.concluded(analysis.stress.label, analysis.video, streamed=True)
        return _message("result", analysis=analysis, dropped=self._inbox.dropped)
