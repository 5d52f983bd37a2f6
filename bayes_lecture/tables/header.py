"""Where a table begins among the first lines of a text or a sheet, and whether its first line is names or data."""

import re
import statistics
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import Literal

from bayes_lecture.tables.number_text import MISSING, is_number
from bayes_lecture.tables.options import Reading
from bayes_lecture.tables.outcomes import are_outcomes

SAMPLE_LINES = 200
COMMENT = r"# \D|#.*:|sep=.?$"  # "# Source: a survey", and the hint that Excel takes.
UNDERLINE = r"[-+=:\s]*---[-+=:\s]*"  # As Markdown and databases draw it below the names.

type Rows = dict[int, list[str]]
"""The cells of each row that is not blank, by the number of its last line."""

type Again = Literal["header", "value", "doubt"]
"""What a later row is that equals the names: a header to skip, a value, or an error."""


@dataclass(frozen=True)
class Header:
    names: list[str]
    lines_above: int
    remark: str = ""
    again: Again = "header"


def is_blank(cells: Sequence[str]) -> bool:
    return not "".join(cells).strip()


def find_header(rows: Rows, reading: Reading) -> Header:
    if not rows:
        raise ValueError("The file is empty.")
    if reading.header is False:
        return _without_names(rows, "")
    line = _first_line(rows, reading)
    names, below = [cell.strip() for cell in rows[line]], _below(rows, line)
    remark = f"Took line {line} as the header, and the lines above it as a title." if line > min(rows) else ""
    if line + 1 in rows and re.fullmatch(UNDERLINE, "".join(rows[line + 1])) and not _has_number(names):
        return Header(names, line + 1, remark)
    if not reading.header and not _are_names(names, below, reading):
        return _without_names(rows, "Found no header, so the first line is data. If it is names, pass --header.")
    if len(names) > 1:
        return Header(names, line, remark)
    is_set_off = line + 1 not in rows and line + 2 in rows and line + 3 in rows
    if is_set_off and not reading.header and not reading.wanted and not _are_numbers(_column(below, 0)):
        raise ValueError(f"The first line, {names[0]!r}, may be a title or a name. Name the column with --column.")
    again = _when_it_comes_again(names[0], _column(below, 0), reading)
    if again == "header" and names in below:
        remark = f"{remark} Skipped the name {names[0]!r} where it comes again.".strip()
    return Header(names, line, remark, again)


def doubt_about(first: Sequence[str]) -> ValueError:
    return ValueError(
        f"The first line, {', '.join(first)[:200]!r}, may be a header or a row. "
        "Pass --no-header if it is a row, or --header if it is a header, to be skipped wherever it occurs."
    )


def _without_names(rows: Rows, remark: str) -> Header:
    """Only a comment, or a line of words that is shorter than the rest, is a title. Any other may be a row."""
    width = statistics.median_high(map(len, rows.values()))

    def is_title(line: int) -> bool:
        cells = rows[line]
        return not _has_number(cells) and (len(cells) < width or bool(re.match(COMMENT, cells[0])))

    title = list(takewhile(is_title, rows))
    names = [f"column{position}" for position in range(1, width + 1)]
    return Header(names, max(title, default=0), remark, "value")


def _first_line(rows: Rows, reading: Reading) -> int:
    """The line on which the table begins, below any title."""
    # A title does not reach as far right as most rows do, even when it is padded with commas.
    reach = {line: max(i for i, cell in enumerate(cells) if cell.strip()) for line, cells in rows.items()}
    usual = statistics.median_high(reach.values())
    full = [line for line in rows if reach[line] >= usual]
    first_full = next((line for line in full if not re.match(COMMENT, rows[line][0])), full[0])

    named = [line for line in rows if reading.asks_for_any(rows[line])]
    if named and named[0] <= first_full:
        return max(line for line in named if line <= first_full)
    # A title can be as wide as the table. The header then has two signs: a wanted name, a gap above, numbers below.
    later = [line for line in rows if line > first_full]
    after_gap = next((line for line in later if line - 1 not in rows), None)
    follows_a_lone_title = later[:1] == [after_gap] and not _has_number(rows[first_full])
    if named and (named[0] == after_gap or _tops_numbers(rows[named[0]], _below(rows, named[0]))):
        return named[0]
    if after_gap and follows_a_lone_title and _tops_numbers(rows[after_gap], _below(rows, after_gap)):
        return after_gap
    # A row with a number in it is data, and then the header above it is too short: "y" above "1,5".
    wordy = [line for line in rows if line <= first_full and not _has_number(rows[line])]
    return max(wordy, default=first_full)


def _are_names(first: list[str], below: list[list[str]], reading: Reading) -> bool:
    """Whether the first line is names rather than a row. Where a guess could lose a row, it is an error."""
    positions = [str(position) for position in range(len(first) + 1)]
    # Years can be names, if the user asks for them. But --column 1 is more likely meant as a position.
    if reading.asks_for_any(cell for cell in first if cell not in positions):
        return True
    is_lone, values = len(first) == 1, _column(below, 0)
    if _stands_out(first[0], values, reading) if is_lone else _tops_numbers(first, below):
        return True
    # pandas numbers the columns that have no names, and leaves the corner above its index empty.
    if first == ["", *positions[: len(first) - 1]]:
        return True

    asks_by_position = any(re.fullmatch(r"column\d+", name) for name in reading.wanted)
    if below and not asks_by_position and _may_number_columns(first, below):
        raise doubt_about(first)
    if _has_number(first) or (is_lone and _is_like_the_rest(first[0], values)):
        return False
    # A lone column is fitted without being named, so nothing later would show that its name was a row.
    if asks_by_position or (is_lone and values and not reading.wanted):
        raise doubt_about(first)
    return True


def _stands_out(cell: str, column: list[str], reading: Reading) -> bool:
    """Whether a cell cannot be one of the values below it, and so is their name."""
    others = set(column) - {cell}
    if not others or not _is_word(cell) or cell in reading.known_labels:
        return False
    if _are_numbers(others) or (reading.values == "numbers" and _has_number(others)):
        return True
    if are_outcomes([cell, *others]):
        return False
    if len(cell) > 2 and all(len(other) == 1 for other in others):
        return True
    if reading.values == "outcomes":
        is_a_third = len(others.union(reading.known_labels)) > 1
        return is_a_third or (are_outcomes(others) and len(cell) > 1)
    return bool(reading.known_labels)


def _is_like_the_rest(cell: str, column: list[str]) -> bool:
    """NA above numbers, or H above T. A first y is as often a name as a yes."""
    if cell.casefold() in MISSING:
        return _are_numbers(column)
    return cell != "y" and are_outcomes([cell, *column])


def _may_number_columns(first: list[str], below: list[list[str]]) -> bool:
    """0, 1, 2 or a run of years; or a lone 0 above values of which none is whole."""
    if len(first) == 1:
        return first == ["0"] and not any(cell.isdecimal() for cell in _column(below, 0))
    return all(cell.isdecimal() for cell in first) and all(int(b) == int(a) + 1 for a, b in pairwise(first))


def _when_it_comes_again(name: str, column: list[str], reading: Reading) -> Again:
    """A lone column may be named after one of its labels: cured, above cured and died."""
    if name in column and are_outcomes(column):
        return "value"
    if reading.header or _stands_out(name, column, reading):
        return "header"
    if name in reading.known_labels:
        return "value"
    has_other_labels = len(set(column) - {name}) > 1
    is_rare = 3 * column.count(name) <= len(column)
    return "header" if has_other_labels and is_rare and len(name) > 1 else "doubt"


def _below(rows: Rows, line: int) -> list[list[str]]:
    return [cells for number, cells in rows.items() if number > line]


def _column(rows: list[list[str]], position: int) -> list[str]:
    """The cells that are not missing."""
    cells = (row[position].strip() for row in rows if position < len(row))
    return [cell for cell in cells if cell.casefold() not in MISSING]


def _tops_numbers(cells: list[str], below: list[list[str]]) -> bool:
    """Whether some cell is a word above a column of numbers, as only a name is."""
    return any(_is_word(cell) and _are_numbers(_column(below, position)) for position, cell in enumerate(cells))


def _is_word(cell: str) -> bool:
    """A spoilt number, such as <0.5, 5% or inf, is no word."""
    is_special = cell.strip(" +-").casefold() in (*MISSING, "inf", "infinity")
    return any(map(str.isalpha, cell)) and not is_number(cell) and not is_special


def _has_number(cells: Iterable[str]) -> bool:
    return any(map(is_number, cells))


def _are_numbers(cells: Collection[str]) -> bool:
    return bool(cells) and all(map(is_number, cells))
