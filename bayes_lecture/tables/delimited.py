"""Delimited text, streamed by Arrow with every cell left as text."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import batched, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bayes_lecture.tables.cells import holds_any
from bayes_lecture.tables.layout import SAMPLE_LINES, find_layout, is_blank
from bayes_lecture.tables.source import Source

BLOCK_BYTES = 2**18  # Arrow reads some dozens of blocks ahead.
LAST_ROWS = 1000  # A closing Total that also occurs among these is a label like any other.
BLOCKS_AT_ONCE = 8  # Each call into Arrow may have to wait for the interpreter on its way back.


class DelimitedFile(Source):
    delimiter: str

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._lines() as lines:
            sample = list(islice(lines, SAMPLE_LINES))
        layout = find_layout(sample)
        self.columns, self.delimiter = layout.columns, layout.delimiter
        self._header_line = layout.header_line
        self._has_rows = len(sample) > layout.header_line or len(sample) == SAMPLE_LINES
        # A block must hold the longest row, and a table of word counts has very long ones.
        self._block_bytes = max(BLOCK_BYTES, 8 * max(map(len, sample)))
        if layout.has_title:
            self.header_note = f" (from line {layout.header_line}; the lines above were taken as a title)"

    def read(self, numbers: Sequence[str], labels: Sequence[str]) -> Iterator[pa.Table]:
        wanted = {*numbers, *labels}
        positions = [position for position, name in enumerate(self.columns) if name in wanted]
        is_checked = False
        last_rows = None
        try:
            for block in self._blocks():
                # Arrow lets an unclosed quote swallow the rows below it. The sign is a line break in a cell.
                if not is_checked and any(holds_any(column, "\r\n") for column in block.columns):
                    self._check_line_by_line()
                    is_checked = True
                if rows := _without_blank_rows(block):
                    last_rows = rows if last_rows is None else pa.concat_tables([last_rows[-LAST_ROWS:], rows])
                    yield rows.select(positions)
        except pa.ArrowInvalid:
            self._check_line_by_line()
            raise
        if last_rows:
            _refuse_totals(last_rows[-LAST_ROWS:])

    def _blocks(self) -> Iterator[pa.Table]:
        if not self._has_rows:
            return
        with pyarrow.csv.open_csv(
            self._path,
            pyarrow.csv.ReadOptions(
                column_names=self.columns, skip_rows=self._header_line, block_size=self._block_bytes
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.delimiter,
                newlines_in_values=True,
                invalid_row_handler=lambda row: "skip" if is_blank(row.text.split(self.delimiter)) else "error",
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(self.columns, pa.string())),
        ) as reader:
            yield from map(pa.Table.from_batches, batched(reader, BLOCKS_AT_ONCE))

    def _check_line_by_line(self) -> None:
        """Name the first malformed row, if there is one. Slow, so it runs only on suspicion."""
        with self._lines() as lines:
            reader = csv.reader(islice(lines, self._header_line, None), delimiter=self.delimiter, strict=True)
            row, line = 1, self._header_line + 1
            try:
                for cells in reader:
                    if not is_blank(cells):
                        if len(cells) != len(self.columns):
                            raise ValueError(
                                f"Row {row} (line {line}) has {len(cells)} cells, but the header has "
                                f"{len(self.columns)}: {self.delimiter.join(cells)[:200]!r}."
                            )
                        row += 1
                    line = self._header_line + reader.line_num + 1
            except csv.Error as error:
                raise ValueError(f"Row {row} (line {line}) has an unclosed or stray quote: {error}.") from None

    @contextmanager
    def _lines(self) -> Iterator[Iterator[str]]:
        try:
            with io.TextIOWrapper(pa.input_stream(self._path), encoding="utf-8-sig") as lines:
                yield lines
        except UnicodeDecodeError:
            raise ValueError("The file is neither UTF-8 text nor Parquet. Save it as CSV in UTF-8.") from None


def _without_blank_rows(block: pa.Table) -> pa.Table:
    all_blank = pa.scalar(True)
    for column in block.columns:
        all_blank = pc.and_(all_blank, pc.or_(pc.equal(column, ""), pc.ascii_is_space(column)))
        if not pc.any(all_blank).as_py():
            return block
    return block.filter(pc.invert(all_blank))


def _refuse_totals(last_rows: pa.Table) -> None:
    """A spreadsheet's closing row of sums would count everything twice."""
    for column in last_rows.columns:
        cell = column[-1].as_py()
        is_total = re.fullmatch(r"((grand )?totals?|sum):?", cell.strip().casefold())
        if is_total and pc.index(column, cell).as_py() == len(column) - 1:
            raise ValueError(f"The last row is marked {cell!r}. Delete it, or move it up if it is not a total.")
