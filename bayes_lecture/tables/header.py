"""Where a table begins among the first lines of a text or a sheet, and whether its first line is names or data."""

import re
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from bayes_lecture.tables.names import loosely
from bayes_lecture.tables.number_text import MISSING
from bayes_lecture.tables.options import Reading, needs_option
from bayes_lecture.tables.outcomes import are_outcomes

SAMPLE_LINES = 200
PREAMBLE = r"#.*:|sep=.?$"  # "# Source: a survey", and the hint that Excel takes.

type Rows = dict[int, list[str]]
"""The cells of each row that is not blank, by the number of its last line."""


@dataclass(frozen=True)
class Header:
    """`again` says what a later row is that equals the names: a header to skip, a value, or an error."""

    names: list[str]
    lines_above: int
    remark: str = ""
    again: Literal["header", "value", "doubt"] = "header"


def is_blank(cells: Sequence[str]) -> bool:
    return not "".join(cells).strip()


def is_number(cell: str) -> bool:
    return re.fullmatch(r"[-+\u2212]?[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?", cell.strip()) is not None


def find_header(rows: Rows, reading: Reading) -> Header:
    if not rows:
        raise ValueError("The file is empty.")
    wanted = set(map(loosely, reading.wanted))
    if reading.header is False:
        return _without_names(rows, "")
    line = _first_line(rows, wanted)
    names = [cell.strip() for cell in rows[line]]
    below = _below(rows, line)
    if not reading.header and _is_data(names, below, wanted):
        return _without_names(rows, "Found no header, so the first line is data. If it is names, pass --header.")
    remark = f"Took line {line} as the header, and the lines above it as a title." if line > min(rows) else ""
    if len(names) > 1:
        return Header(names, line, remark)
    is_unsure = not reading.header and not _holds_any(names, wanted) and not _are_numbers(_column(below, 0))
    if is_unsure and line == min(rows) and _stands_alone(rows, line):
        raise needs_option(f"The first line, {names[0]!r}, may be a title or a name. Name the column with --column.")
    return _of_one_column(names[0], line, _column(below, 0), remark, reading)


def doubt_about(name: str) -> ValueError:
    return needs_option(
        f"The first line, {name!r}, may be the column's name or one of its values. Pass --no-header if it is a value, "
        "or --header if it is a name, to be skipped wherever it occurs."
    )


def _without_names(rows: Rows, remark: str) -> Header:
    """Only a line of words that is shorter than the rest is a title. Any other may be a row with gaps."""
    width = statistics.median_high(map(len, rows.values()))
    first = next(line for line, cells in rows.items() if len(cells) >= width or any(map(is_number, cells)))
    title = [line for line in rows if line < first]
    names = [f"column{position}" for position in range(1, width + 1)]
    return Header(names, max(title, default=0), remark, "value")


def _first_line(rows: Rows, wanted: set[str]) -> int:
    """The first row that reaches as far right as most do. A title does not, even when padded with commas."""
    reach = {line: max(i for i, cell in enumerate(cells) if cell.strip()) for line, cells in rows.items()}
    usual = statistics.median_high(reach.values())
    full = [line for line in rows if reach[line] >= usual]
    first_full = next((line for line in full if not re.match(PREAMBLE, rows[line][0])), full[0])
    for line in (full[0], first_full):
        if _holds_any(rows[line], wanted):
            return line
    # A title can be as wide as the table. Then the header is known by its names, and stands out from the rows.
    after_gap = next((line for line in rows if line > first_full and line - 1 not in rows), None)
    named = next((line for line in rows if line > first_full and _holds_any(rows[line], wanted)), None)
    if named and (named == after_gap or _tops_numbers(rows[named], _below(rows, named))):
        return named
    if _stands_alone(rows, first_full) and after_gap and _tops_numbers(rows[after_gap], _below(rows, after_gap)):
        return after_gap
    # A row with a number in it is data, and then the header above it is too short: "y" above "1,5".
    wordy = [line for line in rows if line <= first_full and not any(map(is_number, rows[line]))]
    return max(wordy, default=first_full)


def _is_data(first: list[str], below: list[list[str]], wanted: set[str]) -> bool:
    """Whether the first line is shown to be a row. Years can be names, but then the user asks for them."""
    positions = [str(position) for position in range(len(first) + 1)]
    if _holds_any(first, wanted.difference(positions)) or _tops_numbers(first, below):
        return False
    if len(first) == 1 and not is_number(first[0]):
        values = _column(below, 0)
        is_gap = first[0].casefold() in MISSING and _are_numbers(values)
        return is_gap or (bool(values) and first[0] != "y" and are_outcomes([*first, *values]))
    # pandas numbers the columns that have no names, and leaves the corner above its index empty.
    if first == ["", *positions[: len(first) - 1]]:
        return False
    asks_by_position = any(name.startswith("column") for name in wanted)
    if below and not asks_by_position and _may_number_columns(first, below):
        raise needs_option(
            f"The first line, {', '.join(first)}, may number the columns or be a row. Pass --header or --no-header."
        )
    return any(map(is_number, first))


def _may_number_columns(first: list[str], below: list[list[str]]) -> bool:
    """0, 1, 2 or a run of years; or a lone 0 above values of which none is whole."""
    if len(first) == 1:
        return first == ["0"] and not any(cell.isdecimal() for cell in _column(below, 0))
    return all(cell.isdecimal() for cell in first) and all(int(b) == int(a) + 1 for a, b in pairwise(first))


def _of_one_column(name: str, line: int, values: list[str], remark: str, reading: Reading) -> Header:
    """With one column, a name is told from a label only by its kind, or by the user."""
    others = [value for value in values if value != name]
    is_asked_for = _holds_any([name], set(map(loosely, reading.wanted)))
    if are_outcomes([name, *others]) and name in values:
        if not reading.header and not is_asked_for:
            raise needs_option(f"The first line, {name!r}, may be a name or an outcome. Pass --header or --no-header.")
        return Header([name], line, remark, "value")

    are_letters = bool(others) and all(len(value) == 1 for value in others)
    is_like_a_value = name in reading.known_labels or (are_letters and len(name) <= 2 and name not in ("x", "y"))
    stands_out = _are_numbers(others) or (bool(others) and are_outcomes(others)) or (are_letters and len(name) > 2)
    # A column of two outcomes is often named after one of them: cured or died.
    is_rare = len(name) > 1 and len(set(others)) > 1 and len(others) >= 2 * values.count(name)
    if reading.header or (name not in reading.known_labels and (stands_out or (is_asked_for and is_rare))):
        skipped = f"Skipped the name {name!r} where it comes again." if name in values else ""
        return Header([name], line, f"{remark} {skipped}".strip())
    if is_asked_for:
        return Header([name], line, remark, "value" if name in reading.known_labels else "doubt")
    if is_like_a_value:
        raise doubt_about(name)
    return Header([name], line, remark or f"Took the first line, {name!r}, as the column's name.", "doubt")


def _below(rows: Rows, line: int) -> list[list[str]]:
    return [cells for number, cells in rows.items() if number > line]


def _stands_alone(rows: Rows, line: int) -> bool:
    """Whether a line of words is set off, as a title is, from rows that follow each other closely."""
    following = [number for number in rows if number > line][:2]
    is_set_off = len(following) == 2 and line + 1 < following[0] == following[1] - 1
    return is_set_off and not any(map(is_number, rows[line]))


def _holds_any(cells: Iterable[str], names: set[str]) -> bool:
    return not names.isdisjoint(map(loosely, cells))


def _column(rows: list[list[str]], position: int) -> list[str]:
    """The cells that are not missing."""
    cells = (row[position].strip() for row in rows if position < len(row))
    return [cell for cell in cells if cell.casefold() not in MISSING]


def _are_numbers(cells: list[str]) -> bool:
    return bool(cells) and all(map(is_number, cells))


def _tops_numbers(cells: list[str], below: list[list[str]]) -> bool:
    """Whether some cell is a word above a column of numbers, as only a name is."""
    words = (i for i, cell in enumerate(cells) if not is_number(cell) and cell.strip().casefold() not in MISSING)
    return any(_are_numbers(_column(below, position)) for position in words)
