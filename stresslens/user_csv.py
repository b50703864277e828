"""Reading a CSV file that a person typed or a spreadsheet saved."""

import csv
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TextIO

# A title, or Excel's "sep=;", may stand above the header.
HEADER_WITHIN_LINES = 10


class CsvError(Exception):
    """The message names the file and tells the user what to correct."""


class UserCsv:
    """Takes as the header the line, and the delimiter, that give the most `known` columns.

    Column names are put in snake case, cells are trimmed, and a stray quote is an error. Use
    `verbatim` for a file that will be written back: it keeps cells and unknown names as typed.
    """

    def __init__(self, path: Path, known: Collection[str], *, verbatim: bool = False) -> None:
        self.path, self._known, self._verbatim = path, set(known), verbatim
        with self._open() as file:
            # Quoted line breaks can carry the header past the line where it starts.
            lines = list(islice(file, 2 * HEADER_WITHIN_LINES))
            candidates = [
                (self._names(lines[start:], delimiter), delimiter, lines[:start])
                for start in range(HEADER_WITHIN_LINES)
                for delimiter in ",;\t"
            ]
        best = max(candidates, key=lambda each: len(self._known.intersection(each[0])))
        self.columns, self.delimiter, self.title_lines = best

    def rows(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Yield each row that is not blank, with the row number that a spreadsheet shows."""
        names = [name for name in self.columns if name or self._verbatim]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise CsvError(f"{self.path} has two columns named '{repeated[0]}'. Rename one.")
        above, width, tidy = len(self.title_lines), len(self.columns), not self._verbatim
        number = above
        with self._open() as file:
            lines = islice(file, above, None)
            reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=tidy, strict=tidy)
            try:
                for number, typed in enumerate(reader, above + 1):
                    cells = [cell.strip() for cell in typed] if tidy else typed
                    if "".join(cells[width:]).strip():
                        cause = f"it has more cells than the header. Quote any '{self.delimiter}'."
                        raise CsvError(f"{self.path}, row {number}: {cause}")
                    if number > above + 1 and "".join(cells).strip():
                        yield number, dict(zip(self.columns, cells + [""] * width, strict=False))
            except csv.Error as error:
                cause = f"check its quotes ({error})."
                raise CsvError(f"{self.path}, row {number + 1}: {cause}") from error

    def _names(self, lines: list[str], delimiter: str) -> list[str]:
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=not self._verbatim)
        names = [(typed, "_".join(typed.casefold().split())) for typed in next(reader, [])]
        return [tidy if tidy in self._known or not self._verbatim else raw for raw, tidy in names]

    @contextmanager
    def _open(self) -> Iterator[TextIO]:
        try:
            with self.path.open(encoding="utf-8-sig", newline="") as file:
                yield file
        except (UnicodeDecodeError, csv.Error) as error:
            advice = "In Excel, save it as 'CSV UTF-8'."
            raise CsvError(f"{self.path} is not a table in UTF-8 text. {advice}") from error
