"""A CSV file that grows a file at a time, and that a later run can take up again."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice, zip_longest
from pathlib import Path

from stresslens.outputs.tables import ENCODING, as_text
from stresslens_service.cli.output import OutputError, failing_plainly, replacing

Cell = str | float | None
Row = Mapping[str, Cell]
# A title may have been typed above it.
HEADER_WITHIN_LINES = 10


class Table:
    """Follows the delimiter, decimal mark and added columns of a file that a spreadsheet saved."""

    def __init__(self, path: Path, columns: Sequence[str], needed: Sequence[str]) -> None:
        """A file with the `needed` columns is such a table, and gains any others that it lacks."""
        self._needed = needed
        self._width = len(columns)  # of the file as it is
        self._path = path
        self._columns = list(columns)
        self._delimiter = ","
        self._decimal_mark = "."
        self._header_line = 0
        with failing_plainly(self._path):
            self._has_header = path.is_file() and path.stat().st_size > 0
            if self._has_header:
                self._find_header()

    def rows(self) -> Iterator[dict[str, str]]:
        if not self._has_header:
            return
        with failing_plainly(self._path), self._path.open(encoding=ENCODING, newline="") as file:
            lines = islice(file, self._header_line + 1, None)
            for cells in csv.reader(lines, delimiter=self._delimiter):
                if any(cells[self._width :]):
                    raise OutputError(f"{self._path} has a row with more cells than its header.")
                if any(cell.strip() for cell in cells):
                    yield dict(
                        zip_longest(self._columns, cells[: len(self._columns)], fillvalue="")
                    )

    def keep(self, wanted: Callable[[dict[str, str]], bool]) -> None:
        """Drop the other rows."""
        with failing_plainly(self._path), replacing(self._path, ENCODING) as file:
            if self._header_line:
                with self._path.open(encoding=ENCODING, newline="") as old:
                    file.writelines(islice(old, self._header_line))
            writer = csv.DictWriter(file, self._columns, delimiter=self._delimiter)
            writer.writeheader()
            writer.writerows(row for row in self.rows() if wanted(row))
        self._width = len(self._columns)

    def append(self, rows: Iterable[Row]) -> None:
        with (
            failing_plainly(self._path),
            self._path.open("a", encoding="utf-8", newline="") as file,
        ):
            writer = csv.DictWriter(file, self._columns, delimiter=self._delimiter)
            writer.writerows({name: self._cell(cell) for name, cell in row.items()} for row in rows)

    def _cell(self, cell: Cell) -> Cell:
        if isinstance(cell, float):
            return str(cell).replace(".", self._decimal_mark)
        return as_text(cell) if isinstance(cell, str) else cell

    def _find_header(self) -> None:
        ours = self._columns
        with self._path.open(encoding=ENCODING, newline="") as file:
            candidates = [
                (number, delimiter, [_known(name, ours) for name in names])
                for number, line in enumerate(islice(file, HEADER_WITHIN_LINES))
                for delimiter in ",;\t"
                for names in csv.reader([line], delimiter=delimiter)
            ]
        best = max(candidates, key=lambda each: len({*ours} & {*each[2]}), default=(0, ",", []))
        self._header_line, self._delimiter, self._columns = best
        self._width = len(self._columns)
        if missing := [name for name in self._needed if name not in self._columns]:
            foreign = len(missing) == len(self._needed)
            lack = "is not such a table" if foreign else f"lacks {', '.join(missing)}"
            raise OutputError(f"{self._path} {lack}, so it was left as it is. Name another file.")
        if len(set(self._columns)) < len(self._columns):
            raise OutputError(f"Give each column of {self._path} a name of its own.")
        self._columns += [name for name in ours if name not in self._columns]
        if any(re.fullmatch(r"\d+,\d+", row[name]) for row in self.rows() for name in ours):
            self._decimal_mark = ","


def _known(name: str, ours: list[str]) -> str:
    return plain if (plain := name.strip().lower()) in ours else name
