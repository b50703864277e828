"""What `Analyzer` and `Client` take as a video and as fields, and how they show progress."""

import io
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Literal, TypedDict

from tqdm import tqdm

from stresslens.errors import BadField
from stresslens.options import BehaviourLike, Progress
from stresslens.schema import ProfileLike

Video = str | os.PathLike[str] | bytes | IO[bytes]
# A quick analysis shows no progress bar.
PROGRESS_AFTER_S = 2


class VideoFields(TypedDict, total=False):
    """The fields of POST /v1/analyze. docs/api.md describes them."""

    fps: float
    face: int | Literal["all"] | None
    baseline: tuple[float, float] | ProfileLike | None
    track: int | None
    text: str | None
    behaviour: BehaviourLike


@contextmanager
def open_video(video: Video) -> Iterator[tuple[str, IO[bytes]]]:
    """Yield the name that the result gives as its `source`, and the content from its start."""
    if isinstance(video, bytes | bytearray | memoryview):
        yield "upload", io.BytesIO(video)
    elif isinstance(video, str | os.PathLike):
        try:
            file = (path := Path(video).expanduser()).open("rb")
        except OSError as error:
            hint = "Give the path of one video or photo on this machine."
            raise BadField(f"{os.fspath(video)}: {error.strerror}. {hint}") from error
        with file:
            yield _printable(path.name), file
    elif hasattr(video, "read") and not video.closed and isinstance(video.read(0), bytes):
        if video.seekable():
            video.seek(0)
        name = getattr(video, "name", None)
        yield _printable(Path(name).name) if isinstance(name, str) else "upload", video
    else:
        raise BadField(
            "The video must be a path, bytes, or a file that is open for reading, with 'rb'."
        )


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")


class _Bar(tqdm):  # type: ignore[type-arg]
    monitor_interval = 0  # Its thread would make it unsafe for the command line to fork.


@contextmanager
def progress_bar(
    title: str, wanted: bool | Progress | None, after_s: float = PROGRESS_AFTER_S
) -> Iterator[Progress]:
    """Yield `wanted` if it is a function. Otherwise draw a bar, by default if anyone can see it."""
    if callable(wanted):
        yield wanted
        return
    if wanted is None:
        wanted = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    # A terminal may give its size as zero, in which case tqdm would draw nothing.
    columns, lines = shutil.get_terminal_size()
    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    with _Bar(
        desc=title,
        total=100,
        leave=False,
        delay=after_s,
        disable=not wanted,
        bar_format=layout,
        ncols=columns - 1,
        nrows=lines,
    ) as bar:

        def show(done: float, total: float) -> None:
            bar.update(min(100 * done / total, 100) - bar.n if total else 0)

        yield show
