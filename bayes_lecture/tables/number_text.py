"""Numbers as people write them."""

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

NUMBER = r"^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$"
COULD_BE_THOUSANDS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
MARK_NAMES = {".": "point", ",": "comma"}


class NumberParser:
    """Parses one column, with a decimal point or a decimal comma but never both.

    "1,234" is read as a decimal, on trust: by the end, some value such as "0,5" must have shown that the
    comma is no thousands separator. Deciding at the end keeps the answer independent of the batch size.
    """

    def __init__(self, delimiter: str | None) -> None:
        # Semicolons come from the locales that write a thousand as "1.000".
        self._unproven_marks = {",", "."} if delimiter == ";" else {","}
        self._mark: str | None = None
        self._doubt: ValueError | None = None

    def parse(self, cells: Cells) -> np.ndarray:
        text = cells.values
        try:
            numbers = text.cast(pa.float64()).to_numpy()
        except pa.ArrowInvalid:
            text = _tidied(text)
            cells.refuse(
                _flags(pc.invert(pc.match_substring_regex(text, NUMBER))),
                "is not a number (digits and one decimal mark, with no units or thousands separators)",
            )
            numbers = pc.replace_substring(text, ",", ".").cast(pa.float64()).to_numpy()
        self._note_marks(cells, text)
        _refuse_rounded(cells, text, numbers)
        return numbers

    def finish(self) -> None:
        if self._doubt and self._mark in self._unproven_marks:
            raise self._doubt

    def _note_marks(self, cells: Cells, text: pa.ChunkedArray) -> None:
        for mark, name in MARK_NAMES.items():
            if (mark == self._mark and mark not in self._unproven_marks) or not holds_any(text, mark):
                continue
            has_mark = _flags(pc.match_substring(text, mark))
            if self._mark not in (None, mark):
                cells.refuse(has_mark, f"has a {name}, but other rows have a {MARK_NAMES[self._mark]}")
            self._mark = mark
            if mark not in self._unproven_marks:
                continue
            if (has_mark & ~_flags(pc.match_substring_regex(text, COULD_BE_THOUSANDS))).any():
                self._unproven_marks.remove(mark)
            self._doubt = self._doubt or cells.error(
                int(has_mark.argmax()),
                f"is ambiguous: the {name} may mark decimals or thousands, and no other row settles it. "
                "Save the file comma-separated, with decimal points and no thousands separators",
            )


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
    if is_zero.any() and holds_any(text, "eE"):
        has_nonzero_digit = _flags(pc.match_substring_regex(text, r"^[^eE]*[1-9]"))
        cells.refuse(is_zero & has_nonzero_digit, "is too close to zero for a float")


def _flags(mask: pa.ChunkedArray) -> np.ndarray:
    return mask.fill_null(False).to_numpy()
