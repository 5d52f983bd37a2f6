"""Cells of text under a header, from a text file or a sheet, and the rows among them that are not data."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayes_lecture.tables.cells import holds_any
from bayes_lecture.tables.files import BYTE_ORDER_MARK
from bayes_lecture.tables.header import Header, doubt_about, is_number
from bayes_lecture.tables.options import Reading, needs_option
from bayes_lecture.tables.source import Source

TOTAL = r"(?i)^\s*(grand |sub[- ]?)?totals?:?\s*$"
TOTAL_OF_A_GROUP = r"(?i)^\s*(sub[- ]?)?totals?\b|\b(sub)?totals?:?\s*$"  # "Lyon Total", in a column of labels.
# These words are ordinary labels too, so they mark only a last row, if it stands alone or adds up.
CLOSING_SUMMARY = r"(?i)(all|overall|sum|mean|average|summe|gesamt|gesamtergebnis|somme|totale|totaal):?"
LAST_ROWS = 1000


class Grid(Source):
    is_file = is_text = True

    def __init__(self, header: Header, reading: Reading) -> None:
        self.header, self.columns, self.remark = header, header.names, header.remark
        self._keeps_totals = reading.keep_totals

    @abstractmethod
    def blocks(self, numbers: Sequence[str]) -> Iterator[pa.Table]:
        """Every column of the rows below the header, less the blank rows."""

    def read(self, numbers: Sequence[str], labels: Sequence[str]) -> Iterator[pa.Table]:
        wanted = {*numbers, *labels}
        positions = [position for position, name in enumerate(self.columns) if name in wanted]
        rows_read = 0
        last_rows: list[pa.Table] = []
        for block in filter(len, map(self._without_headers, self.blocks(numbers))):
            if not self._keeps_totals:
                _refuse_totals(block, labels, rows_read)
                last_rows = [*last_rows[-1:], block[-LAST_ROWS:]]
            rows_read += len(block)
            yield block.select(positions)
        if last_rows:
            _refuse_closing_summary(pa.concat_tables(last_rows), rows_read)

    def _without_headers(self, block: pa.Table) -> pa.Table:
        """Files that were joined end to end have a header each."""
        names = self.columns
        if self.header.again == "value" or not all(holds_any(block.column(end), *names) for end in (0, len(names) - 1)):
            return block
        padding = " " + BYTE_ORDER_MARK
        known, all_names = pa.array(names), pa.scalar(True)
        for column in block.columns:
            all_names = pc.and_(all_names, pc.is_in(pc.utf8_trim(column, padding), known))
            if not pc.any(all_names).as_py():
                return block
        is_data = np.ones(len(block), bool)
        for position in pc.indices_nonzero(all_names).to_pylist():
            cells = [column[position].as_py().strip(padding) for column in block.columns]
            if cells == names and self.header.again == "doubt":
                raise doubt_about(names[0])
            if cells != names and sorted(cells) == sorted(names):
                raise ValueError(f"The header comes again with its columns in another order: {cells}.")
            is_data[position] = cells != names
        return block.filter(is_data)


def without_blank_rows(block: pa.Table) -> pa.Table:
    all_blank = pa.scalar(True)
    for column in block.columns:
        all_blank = pc.and_(all_blank, pc.or_(pc.equal(column, ""), pc.ascii_is_space(column)))
        if not pc.any(all_blank).as_py():
            return block
    return block.filter(pc.invert(all_blank))


def _refuse_totals(block: pa.Table, labels: Sequence[str], rows_above: int) -> None:
    """A row of sums would count other rows twice."""
    for position, (name, column) in enumerate(zip(block.column_names, block.columns, strict=True)):
        if holds_any(column, "otal", "OTAL"):
            pattern = TOTAL_OF_A_GROUP if position == 0 or name in labels else TOTAL
            for row in pc.indices_nonzero(pc.match_substring_regex(column, pattern)).to_pylist():
                _refuse_summary(block, row, column[row].as_py(), rows_above + row + 1)


def _refuse_closing_summary(last_rows: pa.Table, rows: int) -> None:
    last = len(last_rows) - 1
    for column in last_rows.columns:
        cell = column[last].as_py()
        if last and re.fullmatch(CLOSING_SUMMARY, cell.strip()):
            marked = np.flatnonzero(pc.equal(column, cell).to_numpy())
            if len(marked) == 1 or any(_are_subtotals(other, marked) for other in last_rows.columns):
                _refuse_summary(last_rows, last, cell, rows)


def _are_subtotals(column: pa.ChunkedArray, marked: np.ndarray) -> bool:
    """Whether each marked row but the first holds the sum of those since the one before."""
    numbers = pd.to_numeric(column.to_numpy(), errors="coerce")
    sums = [numbers[start + 1 : end].sum() for start, end in pairwise(marked)]
    return any(sums) and np.allclose(sums, numbers[marked[1:]])


def _refuse_summary(block: pa.Table, position: int, mark: str, row: int) -> None:
    """A row without a number sums up nothing."""
    if any(is_number(column[position].as_py()) for column in block.columns):
        raise needs_option(
            f"Row {row} is marked {mark!r}, and may sum up other rows. "
            "Delete such rows, or pass --keep-totals if they are data."
        )
