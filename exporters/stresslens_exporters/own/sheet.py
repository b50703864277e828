"""Reading a CSV file as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from stresslens_exporters.own.entries import DataError

# A title, or Excel's "sep=;", may stand above it.
HEADER_WITHIN_ROWS = 10


@dataclass(frozen=True)
class Row:
    where: str
    cells: dict[str, str]  # by their column's name in lower case, with blank ones left out
    delimiter: str

    def fault(self, message: str) -> DataError:
        return DataError(f"{self.where}: {message}")

    def __getitem__(self, column: str) -> str:
        if column not in self.cells:
            raise self.fault(f"'{column}' is empty.")
        return self.cells[column]

    def number(self, column: str, text: str | None = None) -> float:
        text = self[column] if text is None else text
        # Spreadsheets that part cells with semicolons mark decimals with commas.
        unusual = r"\." if self.delimiter == ";" else ","
        if re.fullmatch(rf"[1-9]\d{{0,2}}{unusual}\d{{3}}", text):
            raise self.fault(f"in '{column}', the mark in {text} may be for decimals or thousands.")
        plain = re.sub(r"[\s'](?=\d{3})|,(?=\d{3}\.)|\.(?=\d{3},)", "", text).replace(",", ".")
        if not re.fullmatch(r"([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,2})?", plain):
            raise self.fault(f"'{column}' must be a number from 0 up, and is '{text}'.")
        return float(plain)


def read_sheet(file: Path, needed: Collection[str]) -> Iterator[Row]:
    try:
        text = file.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise DataError(f"{file}: {error.strerror}.") from error
    except UnicodeDecodeError:
        raise DataError(f"{file} is not UTF-8 text. In Excel, save it as 'CSV UTF-8'.") from None
    for delimiter in ",;\t":
        lines = io.StringIO(text, newline="")
        rows = enumerate(
            csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True), 1
        )
        try:
            header = _header(rows, needed)
        except csv.Error:
            continue
        if header:
            return _rows(file, header, rows, delimiter)
    raise DataError(f"{file} needs a header row with the columns {', '.join(needed)}.")


def _header(rows: Iterator[tuple[int, list[str]]], needed: Collection[str]) -> list[str] | None:
    for number, cells in rows:
        names = [re.sub(r"\s+", "_", cell.strip().casefold()) for cell in cells]
        if set(needed) <= set(names):
            return names
        if number == HEADER_WITHIN_ROWS:
            break
    return None


def _rows(
    file: Path, header: list[str], rows: Iterator[tuple[int, list[str]]], delimiter: str
) -> Iterator[Row]:
    if twice := {name for name in header if name and header.count(name) > 1}:
        raise DataError(f"{file} has two columns named '{min(twice)}'.")
    number = 1
    try:
        for number, cells in rows:
            named = {name: cell.strip() for name, cell in zip(header, cells, strict=False)}
            row = Row(f"{file}, row {number}", {k: v for k, v in named.items() if v}, delimiter)
            if any(cell.strip() for cell in cells[len(header) :]):
                raise row.fault(f"it has more cells than the header. Quote any '{delimiter}'.")
            if row.cells:
                yield row
    except csv.Error as error:
        raise DataError(f"{file}, row {number + 1}: check its quotes ({error}).") from error
