"""A run's output files, kept in step so that a rerun loses and repeats nothing."""

import json
from dataclasses import astuple, dataclass
from pathlib import Path

from stresslens.outputs.tables import frame_columns, frame_rows, summary_columns, summary_rows
from stresslens.schema import Analysis
from stresslens_service.cli.files import Input
from stresslens_service.cli.output import OutputError
from stresslens_service.cli.report import Report
from stresslens_service.cli.table import Table


@dataclass(frozen=True)
class Outputs:
    frames: Path | None
    summary: Path | None
    report: Path | None


class Ledger:
    def __init__(self, inputs: list[Input], outputs: Outputs) -> None:
        paths = [path.resolve() for path in astuple(outputs) if path]
        if len(set(paths)) < len(paths):
            raise OutputError("--csv, --summary and --report must name different files.")
        self._frames = outputs.frames and Table(
            outputs.frames, frame_columns("path"), ("source", "t_s", "path")
        )
        self._summary = outputs.summary and Table(
            outputs.summary, summary_columns("fps", "error", "path"), ("source", "label", "path")
        )
        self._report = outputs.report and Report(outputs.report)
        done = set()
        if self._summary:
            done = {_key(row) for row in self._summary.rows() if row["label"].strip()}
        self.pending = [each for each in inputs if each.key not in done]
        # Rows of a file that failed or was interrupted make way for those of its next attempt.
        again = {each.key for each in self.pending}
        if self._summary:
            self._summary.keep(lambda row: _key(row) not in again)
        if self._frames:
            self._frames.keep(lambda row: bool(done) and _key(row) not in again)
        if self._report:
            self._report.keep(done)

    def record(self, file: Input, fps: float, analysis: Analysis) -> None:
        if self._frames:
            self._frames.append(row | {"path": file.key} for row in frame_rows(analysis))
        if self._report:
            self._report.append(file.key, analysis.to_json_bytes())
        # The summary comes last, as its row is what marks a file as done.
        if self._summary:
            self._summary.append(
                row | {"fps": fps, "path": file.key} for row in summary_rows(analysis)
            )

    def record_failure(self, file: Input, message: str) -> None:
        if self._report:
            self._report.append(
                file.key, json.dumps({"source": file.source, "error": message}).encode()
            )
        if self._summary:
            self._summary.append([{"source": file.source, "error": message, "path": file.key}])


def _key(row: dict[str, str]) -> str:
    return row["path"].strip()
