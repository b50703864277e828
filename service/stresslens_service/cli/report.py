"""A report file that grows as a table does, and opens at any time."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from stresslens_service.cli.output import OutputError, failing_plainly, replacing
from stresslens_service.report import FIRST_LINE, RESULT, head, result_line


class Report:
    def __init__(self, path: Path) -> None:
        self._path = path
        with failing_plainly(path):
            self._exists = path.is_file() and path.stat().st_size > 0
            if self._exists:
                with path.open(encoding="utf-8-sig") as file:
                    if file.readline(200).strip() != FIRST_LINE:
                        raise OutputError(
                            f"{path} exists and is not a StressLens report, so it was left as it "
                            "is. Name another file."
                        )

    def keep(self, keys: Iterable[str]) -> None:
        """Drop the results of all other files."""
        wanted = set(map(_digest, keys))
        with failing_plainly(self._path), replacing(self._path, "utf-8") as file:
            file.write(head())
            if self._exists:
                with self._path.open(encoding="utf-8") as old:
                    results = filter(None, map(RESULT.fullmatch, old))
                    file.writelines(result[0] for result in results if result[1] in wanted)

    def append(self, key: str, document: bytes) -> None:
        with failing_plainly(self._path), self._path.open("a", encoding="utf-8") as file:
            file.write(result_line(_digest(key), document))


def _digest(key: str) -> str:
    """Reports get passed around, so they show a path only as the user typed it."""
    return hashlib.sha256(key.encode()).hexdigest()[:16]
