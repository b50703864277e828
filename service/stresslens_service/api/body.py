"""Reading a request's body, within limits on its size and its pace."""

from collections.abc import AsyncIterator

import anyio
from fastapi import Request

from stresslens_service.api.problems import Problem

IDLE_TIMEOUT_S = 60
# After that time, a body must average this rate, so that a trickle cannot hold a place for ever.
MIN_BYTES_PER_S = 5000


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
