"""Cells of text under a header, from a text file or a sheet."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_lecture.tables import summaries
from bayes_lecture.tables.cells import holds_any
from bayes_lecture.tables.files import BYTE_ORDER_MARK
from bayes_lecture.tables.header import Header, doubt_about
from bayes_lecture.tables.options import Reading
from bayes_lecture.tables.source import Source

LAST_ROWS = 1000
PADDING = " " + BYTE_ORDER_MARK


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
        last_rows = None
        for block in filter(len, map(self._without_headers, self.blocks(numbers))):
            if not self._keeps_totals:
                summaries.refuse_totals(block, labels, rows_read)
                last_rows = (block if last_rows is None else pa.concat_tables([last_rows, block]))[-LAST_ROWS:]
            rows_read += len(block)
            yield block.select(positions)
        if last_rows is not None:
            rows_above = rows_read - len(last_rows)
            summaries.refuse_closing_statistic(last_rows, rows_above)
            self.ends_unlabelled = summaries.ends_unlabelled(last_rows)
            # Where any other column is read, a note has a missing cell and is skipped.
            if list(labels) == self.columns[:1] and not numbers:
                summaries.refuse_closing_note(last_rows, rows_above)

    def _without_headers(self, block: pa.Table) -> pa.Table:
        """Files that were joined end to end have a header each."""
        names = self.columns
        outer_columns = block.column(0), block.column(len(names) - 1)
        if self.header.again == "value" or not all(holds_any(column, *names) for column in outer_columns):
            return block
        known = pa.array(names)
        is_header = _in_every_cell(block, lambda column: pc.is_in(pc.utf8_trim(column, PADDING), known))
        for row in np.flatnonzero(is_header):
            cells = [column[row].as_py().strip(PADDING) for column in block.columns]
            if cells == names and self.header.again == "doubt":
                raise doubt_about(names)
            if cells != names and sorted(cells) == sorted(names):
                raise ValueError(f"The header comes again with its columns in another order: {cells}.")
            is_header[row] = cells == names
        return _without(block, is_header)


def without_blank_rows(block: pa.Table) -> pa.Table:
    is_blank = _in_every_cell(block, lambda column: pc.or_(pc.equal(column, ""), pc.ascii_is_space(column)))
    return _without(block, is_blank)


def _in_every_cell(block: pa.Table, holds: Callable[[pa.ChunkedArray], pa.ChunkedArray]) -> np.ndarray:
    """For each row, whether a test holds in all its cells. The first column mostly rules out every row."""
    so_far = np.ones(len(block), bool)
    for column in block.columns:
        so_far &= holds(column).to_numpy()
        if not so_far.any():
            break
    return so_far


def _without(block: pa.Table, is_dropped: np.ndarray) -> pa.Table:
    return block.filter(~is_dropped) if is_dropped.any() else block
