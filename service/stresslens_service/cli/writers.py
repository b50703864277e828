"""The output files of `stresslens analyze`, written so that a rerun loses and repeats nothing."""

import csv
import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple, TextIO

from stresslens.files import atomic_write
from stresslens.outputs import tables
from stresslens.schema import Analysis
from stresslens.user_csv import CsvError, UserCsv
from stresslens_service import report
from stresslens_service.cli.inputs import InputFile

Cell = str | float | None


class OutputError(Exception):
    """An output file cannot be used. The message tells the user why."""


class OutputPaths(NamedTuple):
    frames: Path | None
    summary: Path | None
    report: Path | None


class OutputWriter:
    """Writes each result to every output. `pending` lists the inputs that have no result yet."""

    def __init__(self, inputs: list[InputFile], paths: OutputPaths) -> None:
        resolved = [path.resolve() for path in paths if path]
        if len(set(resolved)) < len(resolved):
            raise OutputError("--csv, --summary and --report must name different files.")
        per_frame = tables.frame_columns("path"), ("source", "t_s", "path")
        per_file = tables.summary_columns("fps", "error", "path"), ("source", "label", "path")
        self._frames = paths.frames and TableFile(paths.frames, *per_frame)
        self._summary = paths.summary and TableFile(paths.summary, *per_file)
        self._report = paths.report and ReportFile(paths.report)
        earlier = self._summary.earlier_rows() if self._summary else ()
        done = {row["path"].strip() for row in earlier if row["label"].strip()}
        self.pending = [file for file in inputs if file.key not in done]
        # A file that failed or was interrupted is tried again, so its earlier rows are dropped.
        retried = {file.key for file in self.pending}
        if self._summary:
            self._summary.keep(lambda key: key not in retried)
        if self._frames:
            self._frames.keep(lambda key: bool(done) and key not in retried)
        if self._report:
            self._report.keep(done)

    def record(self, file: InputFile, fps: float, analysis: Analysis) -> None:
        if self._frames:
            self._frames.append(file.key, tables.frame_rows(analysis))
        if self._report:
            self._report.append(file.key, analysis.to_json_bytes())
        # The summary is written last, because its row marks the file as done.
        if self._summary:
            rows = tables.summary_rows(analysis)
            self._summary.append(file.key, (row | {"fps": fps} for row in rows))

    def record_failure(self, file: InputFile, message: str) -> None:
        failure = {"source": file.source, "error": message}
        if self._report:
            self._report.append(file.key, json.dumps(failure).encode())
        if self._summary:
            self._summary.append(file.key, [failure])


class TableFile:
    """A CSV output. It keeps the delimiter, decimal mark and columns that a spreadsheet gave it."""

    def __init__(self, path: Path, columns: Sequence[str], required: Sequence[str]) -> None:
        """An existing file must have the `required` columns, and gains the others that it lacks."""
        self._path = path
        with _plain_errors(path):
            self._earlier = UserCsv(path, columns, verbatim=True) if _has_content(path) else None
        found = self._earlier.columns if self._earlier else columns
        if missing := [name for name in required if name not in found]:
            is_foreign = len(missing) == len(required)
            cause = "is not such a table" if is_foreign else f"lacks {', '.join(missing)}"
            raise OutputError(f"{path} {cause}, so it was left as it is. Name another file.")
        self._columns = [*found, *(name for name in columns if name not in found)]
        self._delimiter = self._earlier.delimiter if self._earlier else ","
        cells = (row.get(name, "") for row in self.earlier_rows() for name in columns)
        self._decimal_mark = "," if any(re.fullmatch(r"\d+,\d+", cell) for cell in cells) else "."

    def earlier_rows(self) -> Iterator[dict[str, str]]:
        """Yield the rows that an earlier run left. They can be read only until `keep` returns."""
        with _plain_errors(self._path):
            yield from (row for _, row in self._earlier.rows()) if self._earlier else ()

    def keep(self, is_kept: Callable[[str], bool]) -> None:
        """Write the file again, with only the earlier rows whose `path` passes `is_kept`."""
        with _rewrite(self._path, tables.ENCODING) as file:
            file.writelines(self._earlier.title_lines if self._earlier else ())
            writer = csv.DictWriter(file, self._columns, delimiter=self._delimiter)
            writer.writeheader()
            writer.writerows(row for row in self.earlier_rows() if is_kept(row["path"].strip()))

    def append(self, key: str, rows: Iterable[Mapping[str, Cell]]) -> None:
        with _plain_errors(self._path), self._path.open("a", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, self._columns, delimiter=self._delimiter)
            for row in rows:
                writer.writerow({name: self._format(row[name]) for name in row} | {"path": key})

    def _format(self, cell: Cell) -> Cell:
        if isinstance(cell, float):
            return str(cell).replace(".", self._decimal_mark)
        return tables.as_text(cell) if isinstance(cell, str) else cell


class ReportFile:
    """An HTML report that gains a line for each result, so it can be opened during a run."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with _plain_errors(path):
            self._exists = _has_content(path)
            if self._exists:
                with path.open(encoding="utf-8-sig") as file:
                    if file.readline(200).strip() != report.FIRST_LINE:
                        cause = "is not a StressLens report, so it was left as it is"
                        raise OutputError(f"{path} {cause}. Name another file.")

    def keep(self, keys: Iterable[str]) -> None:
        """Write the report again, with only the earlier results of these files."""
        kept = set(map(_hashed, keys))
        with _rewrite(self._path, "utf-8") as file:
            file.write(report.head())
            if self._exists:
                with self._path.open(encoding="utf-8") as earlier:
                    results = filter(None, map(report.RESULT_LINE.fullmatch, earlier))
                    file.writelines(result[0] for result in results if result[1] in kept)

    def append(self, key: str, document: bytes) -> None:
        with _plain_errors(self._path), self._path.open("a", encoding="utf-8", newline="") as file:
            file.write(report.result_line(_hashed(key), document))


def _hashed(key: str) -> str:
    """Hide a file's full path, because reports get passed around."""
    return hashlib.sha256(key.encode()).hexdigest()[:16]


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


@contextmanager
def _rewrite(path: Path, encoding: str) -> Iterator[TextIO]:
    """Replace an existing file atomically. A device or a pipe is written to directly."""
    with (
        _plain_errors(path),
        atomic_write(path) if path.is_file() else nullcontext(path) as draft,
        draft.open("w", encoding=encoding, newline="") as file,
    ):
        yield file


@contextmanager
def _plain_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(f"{path}: {error.strerror}.") from error
    except (CsvError, UnicodeDecodeError) as error:
        cause = error if isinstance(error, CsvError) else f"{path} is not UTF-8 text."
        raise OutputError(f"{cause} The file was left as it is.") from error
