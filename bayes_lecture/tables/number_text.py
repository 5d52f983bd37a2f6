"""Numbers as people write them."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_lecture.tables.cells import Cells, holds_any

LARGEST_EXACT_INTEGER = 2**53
INEXACT_INTEGER = "is an integer beyond 2^53, which a float cannot hold exactly"

# A dash is not here, because accountants write it for zero.
MISSING = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", r"\n", "."]
WORDS = {"true": "1", "false": "0"} | dict.fromkeys(MISSING)

ASK_FOR_MARK = "Name the decimal mark with --decimal point or --decimal comma."
MARK_NAMES = {".": "point", ",": "comma"}
OTHER_MARK = {".": ",", ",": "."}
SPACERS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{RIGHT SINGLE QUOTATION MARK}"


def is_number(cell: str) -> bool:
    """Whether a cell looks like a number in some notation."""
    return re.fullmatch(r"[-+\u2212]?[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?", cell.strip()) is not None


class NumberParser:
    """Parses one column, which keeps to one decimal `mark`. The other mark, or a space, may set off thousands.

    The mark is settled by the first cell that can be read in only one way, however far down the `whole_column`
    it is. Failing that, 1.234 is a decimal unless `doubts_points`, and 1,234 is an error.
    """

    def __init__(
        self, mark: str | None, doubts_points: bool, whole_column: Callable[[], Iterable[pa.ChunkedArray]]
    ) -> None:
        self._mark = mark
        self._doubts_points = doubts_points
        self._whole_column = whole_column

    def parse(self, cells: Cells) -> np.ndarray:
        if self._mark is None and holds_any(cells.values, ".", ","):
            self._mark = self._settled_mark(cells)
        text, numbers = cells.values, None
        if self._mark != ",":
            with suppress(pa.ArrowInvalid):
                numbers = text.cast(pa.float64()).to_numpy()
        if numbers is None:
            text = self._in_plain_notation(cells)
            numbers = text.cast(pa.float64()).to_numpy()
        _refuse_rounded(cells, text, numbers)
        return numbers

    def _settled_mark(self, cells: Cells) -> str | None:
        if mark := _proven_mark(cells.values[:100]) or _proven_mark(cells.values):
            return mark
        text = _tidied(cells.values)
        is_open = _fits(text, ".") & _flags(pc.match_substring_regex(text, "[.,]"))
        if not is_open.any():
            return None
        if not self._doubts_points and not holds_any(text, ","):
            return "."
        if mark := next(filter(None, map(_proven_mark, self._whole_column())), None):
            return mark
        reason = "is ambiguous: its mark may set off decimals or thousands, and no other row settles it"
        raise ValueError(f"{cells.error(int(is_open.argmax()), reason)} {ASK_FOR_MARK}")

    def _in_plain_notation(self, cells: Cells) -> pa.ChunkedArray:
        mark, text = self._mark or ".", _tidied(cells.values)
        is_bad = _flags(text.is_valid()) & ~_fits(text, mark)
        if is_bad.any():
            first = int(is_bad.argmax())
            if not _fits(text[first : first + 1], OTHER_MARK[mark]).all():
                raise cells.error(first, "is not a number (digits and their marks, with no units)")
            error = cells.error(first, f"does not fit a column that is read with a decimal {MARK_NAMES[mark]}")
            raise ValueError(f"{error} {ASK_FOR_MARK}")
        for separator in OTHER_MARK[mark] + SPACERS:
            if holds_any(text, separator):
                text = pc.replace_substring(text, separator, "")
        return pc.replace_substring(text, ",", ".")


def _fits(text: pa.ChunkedArray, mark: str) -> np.ndarray:
    """Which cells are numbers, if this is the decimal mark."""
    in_thousands = rf"[1-9]\d{{0,2}}([{OTHER_MARK[mark]}{SPACERS}]\d{{3}})+([{mark}]\d*)?"
    plain = rf"(\d+[{mark}]?\d*|[{mark}]\d+)(e[+-]?\d+)?"
    return _flags(pc.match_substring_regex(text, rf"^[+-]?({plain}|{in_thousands})$"))


def _proven_mark(text: pa.ChunkedArray) -> str | None:
    text = _tidied(text)
    with_point, with_comma = _fits(text, "."), _fits(text, ",")
    is_proof = with_point != with_comma
    if not is_proof.any():
        return None
    return "." if with_point[is_proof.argmax()] else ","


def _tidied(text: pa.ChunkedArray) -> pa.ChunkedArray:
    text = pc.replace_substring(pc.ascii_lower(pc.utf8_trim_whitespace(text)), "\N{MINUS SIGN}", "-")
    word = pc.index_in(text, pa.array(WORDS.keys()))
    return pc.if_else(word.is_valid(), pc.take(pa.array(WORDS.values()), word), text)


def _refuse_rounded(cells: Cells, text: pa.ChunkedArray, numbers: np.ndarray) -> None:
    """Every decimal is rounded a little, but a count must stay exact and a nonzero value nonzero."""
    is_huge = np.abs(numbers) >= LARGEST_EXACT_INTEGER
    if is_huge.any():
        for position in np.flatnonzero(is_huge & _flags(pc.match_substring_regex(text, r"^[+-]?\d+$"))):
            if abs(Decimal(text[position].as_py())) > LARGEST_EXACT_INTEGER:
                raise cells.error(int(position), INEXACT_INTEGER)
    is_zero = numbers == 0
    if is_zero.any() and holds_any(text, "e", "E"):
        has_nonzero_digit = _flags(pc.match_substring_regex(text, r"^[^eE]*[1-9]"))
        cells.refuse(is_zero & has_nonzero_digit, "is too close to zero for a float")


def _flags(mask: pa.ChunkedArray) -> np.ndarray:
    return mask.fill_null(False).to_numpy()
