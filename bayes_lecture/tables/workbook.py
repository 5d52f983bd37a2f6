"""A sheet of an Excel workbook, read whole by calamine, as the text that it would be in a CSV."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from functools import partial

import fastexcel
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_lecture import limits
from bayes_lecture.tables.files import File
from bayes_lecture.tables.grid import Grid, without_blank_rows
from bayes_lecture.tables.header import SAMPLE_LINES, find_header, is_blank
from bayes_lecture.tables.number_text import LARGEST_EXACT_INTEGER
from bayes_lecture.tables.options import Reading

MOST_BYTES = 100_000_000
MOST_CELLS = 5_000_000
_ADVICE = "Save the sheet as CSV, which has no limit."


class Workbook(Grid):
    def __init__(self, file: File, reading: Reading) -> None:
        with file.open() as stream:
            content = stream.read(MOST_BYTES + 1)
        _require_within_limits(content)
        try:
            workbook = fastexcel.read_excel(content)
            sheet = _chosen_sheet(workbook, reading)
            self._texts, self._is_number = _cells(workbook, sheet)
        except fastexcel.FastExcelError as error:
            cause = str(error).splitlines()[0]
            raise ValueError(f"The workbook is damaged, has a password, or is no workbook: {cause}") from None
        top = zip(*(column[:SAMPLE_LINES].to_pylist() for column in self._texts), strict=True)
        rows = {line: list(cells) for line, cells in enumerate(top, 1) if not is_blank(cells)}
        super().__init__(find_header(rows, reading), reading)
        if reading.sheet is None and len(workbook.sheet_names) > 1:
            self.remark = f"Read the sheet {sheet!r}. {self.remark}".strip()
        # A number that was pasted as text keeps the marks of wherever it came from.
        self.doubts_points = True

    def blocks(self, numbers: Sequence[str]) -> Iterator[pa.Table]:
        columns = []
        for name, text, is_number in zip(self.columns, self._texts, self._is_number, strict=True):
            if name in numbers:
                # A true number is in no doubt: 1.234 is written 1.2340, which cannot be a thousand.
                text = pc.if_else(is_number, pc.replace_substring_regex(text, r"(\.\d{3})$", r"\10"), text)
            columns.append(text[self.header.lines_above :])
        yield without_blank_rows(pa.table(columns, names=self.columns))


def _require_within_limits(content: bytes) -> None:
    """Before anything is unpacked. calamine holds the whole rectangle out to the farthest cell, however empty."""
    if len(content) > MOST_BYTES:
        raise ValueError(f"The workbook is past the limit of {MOST_BYTES:,} bytes. {_ADVICE}")
    if not content.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.require_within("Bytes in the unpacked workbook", unpacked, MOST_BYTES, _ADVICE)
        for name in (x for x in archive.namelist() if x.startswith("xl/worksheets/")):
            with archive.open(name) as sheet:
                head = sheet.read(4096).decode(errors="ignore")
            if corner := re.search(r'dimension ref="\w+:([A-Z]+)(\d+)"', head):
                letters, rows = corner.groups()
                width = sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
                limits.require_within(f"Cells from A1 to {letters}{rows}", width * int(rows), MOST_CELLS, _ADVICE)


def _chosen_sheet(workbook: fastexcel.ExcelReader, reading: Reading) -> str:
    """The sheet that is named, or else the only one that has cells, or that has a wanted column."""
    names = workbook.sheet_names
    if reading.sheet is not None:
        matches = [name for name in names if name.casefold() == reading.sheet.casefold()]
        if not matches:
            raise ValueError(f"There is no sheet {reading.sheet!r}. The sheets are: {', '.join(map(repr, names))}.")
        return matches[0]
    if len(names) == 1:
        return names[0]
    filled, fitting = [], []
    for name in names:
        top = workbook.load_sheet(name, header_row=None, n_rows=SAMPLE_LINES, dtypes="string")
        if top.width and top.visible == "visible":
            filled.append(name)
            if reading.asks_for_any(cell for column in top.to_arrow() for cell in column.drop_null().to_pylist()):
                fitting.append(name)
    candidates = fitting or filled or names[:1]
    if len(candidates) > 1:
        raise ValueError(f"The workbook has several sheets: {', '.join(map(repr, filled))}. Name one with --sheet.")
    return candidates[0]


def _cells(workbook: fastexcel.ExcelReader, sheet: str) -> tuple[list[pa.Array], list[pa.Array]]:
    """Each column as text, and which of its cells are true numbers.

    A column is given in one type at a time. As text, its numbers are rounded to nine decimals; as floats, the
    text 007 is 7; and only what is not text has a value as a boolean.
    """
    load = partial(workbook.load_sheet, sheet, header_row=None, skip_rows=0)
    shown, errors = load(dtypes="string").to_arrow_with_errors()
    floats, booleans = load(dtypes="float").to_arrow(), load(dtypes="boolean").to_arrow()
    # A failed formula would otherwise pass for an empty cell. #N/A does mean a missing value.
    has_failed = np.zeros(shown.shape, bool)
    for error in errors.errors if errors else []:
        has_failed[error.position] = "Error(NA)" not in error.detail

    texts, are_numbers = [], []
    for text, number, boolean, failed in zip(shown, floats, booleans, has_failed.T, strict=True):
        # A date is written without its midnight.
        text = pc.replace_substring_regex(text.cast(pa.string()), r"^(\d{4}-\d\d-\d\d) 00:00:00$", r"\1")
        is_number = pc.and_not(boolean.is_valid(), pc.is_in(text, pa.array(["true", "false"])))
        # The text of a whole number is exact already, and has no exponent.
        is_whole = pc.and_(pc.equal(pc.floor(number), number), pc.less(pc.abs(number), float(LARGEST_EXACT_INTEGER)))
        needs_all_digits = pc.and_not(is_number, is_whole.fill_null(True))
        text = pc.if_else(needs_all_digits, number.cast(pa.string()), text)
        texts.append(pc.if_else(failed, "#ERROR!", text.fill_null("")))
        are_numbers.append(is_number)
    return texts, are_numbers
