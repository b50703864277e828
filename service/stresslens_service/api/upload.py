"""Reads a request's body within limits on its size and pace, and streams a video to disk."""

from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

import anyio
from fastapi import Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from stresslens_service.api.problems import Problem
from stresslens_service.api.spool import Spool

IDLE_TIMEOUT_S = 60
# After that time, a body must average this rate, so that a trickle cannot hold a place for ever.
MIN_BYTES_PER_S = 5000
VIDEO = "video"
FIELDS = ("fps", "face", "baseline", "track", "text", "behaviour")
QUERY = FIELDS[:4]
MAX_FIELD_BYTES = 256_000
# No video is this short, and no path that was meant to name one is longer.
MAX_PATH_BYTES = 1024


async def chunks(request: Request, max_mb: float) -> AsyncIterator[bytes]:
    """Bytes are counted as they arrive, as the header may lie or be missing."""
    too_large = Problem("too_large", f"This request's body may be at most {max_mb:g} MB.")
    if int(request.headers.get("content-length", 0)) > max_mb * 1e6:
        raise too_large
    arriving, received = request.stream(), 0
    start_s = anyio.current_time()
    while True:
        due_s = min(anyio.current_time(), start_s + received / MIN_BYTES_PER_S) + IDLE_TIMEOUT_S
        with anyio.CancelScope(deadline=due_s) as wait:
            chunk = await anext(arriving, None)
        if wait.cancelled_caught:
            slow = f"under {MIN_BYTES_PER_S / 1000:g} kB a second"
            raise Problem("upload_stalled", f"Nothing arrived for {IDLE_TIMEOUT_S} s, or {slow}.")
        if chunk is None:
            return
        if (received := received + len(chunk)) > max_mb * 1e6:
            raise too_large
        yield chunk


def as_text(sent: bytes | bytearray, what: str) -> str:
    try:
        return sent.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Problem("bad_field", f"{what} is not UTF-8 text. Save or send it as UTF-8.") from None


@dataclass
class Upload:
    name: str = "upload"
    fields: dict[str, str] = field(default_factory=dict)

    def add(self, name: str, value: str) -> None:
        if name in self.fields:
            raise Problem("bad_field", f"'{name}' is given twice.")
        self.fields[name] = value


async def receive_upload(request: Request, spool: Spool, path: Path, max_mb: float) -> Upload:
    """Write the `video` part, or a raw body, to `path`. Some fields may be in the query."""
    upload = Upload()
    for name, value in request.query_params.multi_items():
        # Addresses are logged, so what a user says about themselves is not taken from one.
        _check_name(name, QUERY)
        upload.add(name, value)
    media_type, options = parse_options_header(request.headers.get("content-type"))
    received = 0
    try:
        # Systems clear out idle temporary folders.
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with path.open("wb") as file:
            is_form = media_type.lower() == b"multipart/form-data"
            form = _Form(options.get(b"boundary", b""), file, upload) if is_form else None
            async for chunk in chunks(request, max_mb):
                spool.check_room(path, int(request.headers.get("content-length", 0)))
                spool.reserve(path, received := received + len(chunk))
                await anyio.to_thread.run_sync(form.parser.write if form else file.write, chunk)
    except FormParserError as error:
        raise Problem("bad_request", f"The multipart body is malformed: {error}") from error
    except OSError as error:
        raise Problem(
            "storage_failed", f"The upload could not be stored: {error.strerror}."
        ) from error
    if form and received and not form.ended:
        raise Problem("bad_request", "The multipart body ends before its closing boundary.")
    if not (form.has_video if form else received):
        raise Problem("bad_field", f"Send a file in the field '{VIDEO}', or as the whole body.")
    return upload


def _check_name(name: str, known: tuple[str, ...]) -> None:
    if name not in known:
        raise Problem("bad_field", f"'{name}' is not a field here. Known: {', '.join(known)}.")


class _Form:
    """Starlette's parser neither limits a file part nor gives it a path for a worker to open."""

    def __init__(self, boundary: bytes, file: BinaryIO, upload: Upload) -> None:
        if not boundary:
            raise Problem("bad_request", "The Content-Type header names no multipart boundary.")
        self._file = file
        self._upload = upload
        self._header = bytearray()
        self._header_value = bytearray()
        self._options: dict[bytes, bytes] = {}
        self._name = ""
        self._value = bytearray()
        self.has_video = self.ended = False
        self.parser = MultipartParser(
            boundary,
            {
                "on_header_field": lambda data, start, end: self._header.extend(data[start:end]),
                "on_header_value": lambda data, start, end: self._header_value.extend(
                    data[start:end]
                ),
                "on_header_end": self._end_header,
                "on_headers_finished": self._begin_part,
                "on_part_data": self._add_data,
                "on_part_end": self._end_part,
                "on_end": self._end,
            },
        )

    def _end_header(self) -> None:
        if self._header.lower() == b"content-disposition":
            _, self._options = parse_options_header(bytes(self._header_value))
        self._header.clear()
        self._header_value.clear()

    def _begin_part(self) -> None:
        self._name = self._options.get(b"name", b"").decode(errors="replace")
        _check_name(self._name, (VIDEO, *FIELDS))
        if self._name == VIDEO:
            if self.has_video:
                raise Problem("bad_field", "Send one video in each request.")
            self.has_video = True
            if filename := self._options.get(b"filename"):
                self._upload.name = filename.decode(errors="replace")

    def _add_data(self, data: bytes, start: int, end: int) -> None:
        if self._name == VIDEO:
            self._file.write(memoryview(data)[start:end])
        elif len(self._value) + end - start > MAX_FIELD_BYTES:
            raise Problem("bad_field", f"'{self._name}' is longer than {MAX_FIELD_BYTES} bytes.")
        else:
            self._value += data[start:end]

    def _end_part(self) -> None:
        if self._name != VIDEO:
            self._upload.add(self._name, as_text(self._value, f"'{self._name}'"))
        elif b"filename" not in self._options and self._file.tell() < MAX_PATH_BYTES:
            raise Problem(
                "bad_field", "'video' holds text, not a file. With curl: -F video=@clip.mp4"
            )
        self._options = {}
        self._value.clear()

    def _end(self) -> None:
        self.ended = True
