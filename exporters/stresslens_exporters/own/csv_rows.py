"""The rows of a manifest or a label file, with errors that name the file and the row."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from stresslens.user_csv import CsvError, UserCsv
from stresslens_exporters.own.entries import DataError


@dataclass(frozen=True)
class Row:
    location: str
    cells: dict[str, str]  # Keys are column names in snake case. Blank cells are left out.
    delimiter: str

    def error(self, message: str) -> DataError:
        return DataError(f"{self.location}: {message}")

    def __getitem__(self, column: str) -> str:
        if column not in self.cells:
            raise self.error(f"'{column}' is empty.")
        return self.cells[column]

    def number(self, column: str, text: str | None = None) -> float:
        """Parse the cell, or `text` taken from it, and refuse a number that is ambiguous."""
        text = self[column] if text is None else text
        # Spreadsheets that separate cells with semicolons write decimals with commas.
        thousands_mark = r"\." if self.delimiter == ";" else ","
        if re.fullmatch(rf"[1-9]\d{{0,2}}{thousands_mark}\d{{3}}", text):
            raise self.error(f"in '{column}', the mark in {text} may be for decimals or thousands.")
        plain = re.sub(r"[\s'](?=\d{3})|,(?=\d{3}\.)|\.(?=\d{3},)", "", text).replace(",", ".")
        if not re.fullmatch(r"([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,2})?", plain):
            raise self.error(f"'{column}' must be a number from 0 up, and is '{text}'.")
        return float(plain)


def read_rows(file: Path, required: Collection[str]) -> Iterator[Row]:
    try:
        table = UserCsv(file, required)
        if not set(required) <= set(table.columns):
            raise DataError(f"{file} needs a header row with the columns {', '.join(required)}.")
        for number, cells in table.rows():
            if filled := {name: cell for name, cell in cells.items() if cell}:
                yield Row(f"{file}, row {number}", filled, table.delimiter)
    except OSError as error:
        raise DataError(f"{file}: {error.strerror}.") from error
    except CsvError as error:
        raise DataError(str(error)) from error
