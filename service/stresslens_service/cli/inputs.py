"""Finding the files to analyse among the paths that a user names."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

# Suffixes choose files inside a folder. A file that the user names is judged by its content.
SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".qt", ".3gp", ".3g2", ".webm", ".mkv", ".avi", ".flv", ".wmv"),
    *(".asf", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".vob", ".ogv", ".mxf", ".dv", ".ivf"),
    *(".y4m", ".h264", ".h265", ".hevc", ".mjpeg", ".mjpg", ".gif", ".apng"),
    *(".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff", ".mpo"),
    *(".heic", ".heif", ".hif", ".avif"),
}


@dataclass(frozen=True)
class InputFile:
    path: Path
    error: str | None = None

    @property
    def source(self) -> str:
        return _printable(self.path)

    @property
    def key(self) -> str:
        """The real path, which identifies the file however the user names it."""
        return _printable(Path(os.path.realpath(self.path)))


def find_inputs(paths: Iterable[Path]) -> list[InputFile]:
    """Return each file once, in order. Folders are searched to any depth."""
    found: dict[str, InputFile] = {}
    for path in paths:
        inputs = list(_search(path)) if os.path.isdir(path) else [InputFile(path)]  # noqa: PTH112
        for each in inputs or [InputFile(path, "The folder holds no videos or photos.")]:
            found.setdefault(each.key, each)
    return list(found.values())


def _search(top: Path) -> Iterator[InputFile]:
    unreadable: list[OSError] = []
    visited = set()
    for folder, subfolders, names in os.walk(top, onerror=unreadable.append, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            subfolders.clear()
            continue
        visited.add(real)
        # Hidden names include the "._clip.mp4" companions that macOS leaves on other disks.
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for name in sorted(names):
            if not name.startswith(".") and Path(name).suffix.lower() in SUFFIXES:
                yield InputFile(Path(folder, name))
    yield from (InputFile(Path(error.filename), f"{error.strerror}.") for error in unreadable)


def _printable(path: Path) -> str:
    """Escape bytes that are not text, and control characters that a terminal would obey."""
    text = os.fsencode(path).decode(errors="backslashreplace")
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: f"\\x{ord(match[0]):02x}", text)
