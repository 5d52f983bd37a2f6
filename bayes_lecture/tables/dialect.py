"""How the lines of a text file split into cells, judged from the first of them."""

import csv
import re
import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from bayes_lecture.tables.header import Rows, is_blank
from bayes_lecture.tables.number_text import is_number
from bayes_lecture.tables.options import Reading

DELIMITERS = "\t;|,"  # Where two fit equally, the first wins: it is the less likely to be inside a cell.
NO_DELIMITER = "\x1f"  # For a single column, in which a comma is part of the cell.
LONGEST_CELL = 2**24


@dataclass(frozen=True)
class Dialect:
    """In a `padded` file, spaces may follow a delimiter, even before a quote."""

    delimiter: str
    padded: bool = False

    def rows(self, lines: Iterable[str], strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """The cells of each row that is not blank, with the number of its last line."""
        # The limit belongs to the whole process, so it is only ever raised.
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
        if self.delimiter == " ":
            lines = (line.strip().expandtabs(1) + "\n" for line in lines)
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=self.padded, strict=strict)
        return ((reader.line_num, cells) for cells in reader if not is_blank(cells))

    def sample(self, lines: Sequence[str]) -> Rows:
        """The first rows, with an empty name for a column that the header leaves out."""
        rows = dict(self.rows(lines))
        if len(rows) < 2:
            return rows
        (top, names), *below = rows.items()
        data = {line: cells for line, cells in below if cells != names}
        if not data or any(len(cells) != len(names) + 1 for cells in data.values()):
            return rows
        if not any(cells[-1] for cells in data.values()):  # Every row ends with a delimiter.
            return rows | {top: [*names, ""]}
        are_quoted = all(lines[line - 1].startswith('"') for line in data)
        if self._are_row_names([cells[0] for cells in data.values()], are_quoted, len(names)):
            return rows | {top: ["", *names]}
        return rows

    def _are_row_names(self, first_cells: list[str], are_quoted: bool, names: int) -> bool:
        """R writes each row's name first, in quotes or as its number, with no name above it."""
        are_numbered = all(cell.isdecimal() for cell in first_cells)
        if are_quoted:
            return are_numbered or names > 1
        # An unquoted 1,5 or 1 500 may be one number.
        splits_numbers = self.delimiter == "," or (self.delimiter == " " and names == 1)
        return are_numbered and not splits_numbers and len(set(first_cells)) == len(first_cells)


def find_dialect(lines: Sequence[str], reading: Reading) -> Dialect:
    """The delimiter that splits most lines into equally many cells."""
    text = "".join(lines)

    def dialect(delimiter: str) -> Dialect:
        return Dialect(delimiter, padded=delimiter == " " or f'{delimiter} "' in text)

    if reading.delimiter:
        return dialect(reading.delimiter)
    fits = {x: _rows_that_fit(dialect(x).sample(lines)) for x in DELIMITERS if x in text}
    best = max(fits, key=fits.__getitem__) if any(fits.values()) else NO_DELIMITER
    # Commas that all lie between digits may be decimal marks.
    may_be_decimals = best == "," and not re.search(r"\D,|,\D", text)
    if (best == NO_DELIMITER or may_be_decimals) and _is_spaced(lines, reading):
        return dialect(" ")
    if may_be_decimals and reading.decimal == ",":
        return Dialect(NO_DELIMITER)
    return dialect(best)


def _rows_that_fit(rows: Rows) -> int:
    """How many rows have the usual number of cells, if that is several. Titles come first, so the later rows count."""
    widths = [len(cells) for cells in rows.values()]
    usual = statistics.median_high(widths[len(widths) // 2 :] or [1])
    return widths.count(usual) if usual > 1 else 0


def _is_spaced(lines: Sequence[str], reading: Reading) -> bool:
    """Labels hold spaces too, so these must set numbers apart, or else split every line alike."""
    if reading.asks_for_any(line for line in lines if " " in line.strip()):
        return False
    rows = Dialect(" ", padded=True).sample(lines)
    fitting = _rows_that_fit(rows)
    last_row = rows[max(rows)] if rows else []
    return fitting > 0 and (fitting == len(rows) or any(map(is_number, last_row)))
