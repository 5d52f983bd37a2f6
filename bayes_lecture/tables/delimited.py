"""Delimited text, streamed with every cell left as text."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import batched, islice

import pyarrow as pa
import pyarrow.csv

from bayes_lecture.tables.cells import holds_any
from bayes_lecture.tables.dialect import NO_DELIMITER, Dialect, find_dialect
from bayes_lecture.tables.files import File
from bayes_lecture.tables.grid import Grid, without_blank_rows
from bayes_lecture.tables.header import SAMPLE_LINES, find_header, is_blank
from bayes_lecture.tables.options import Reading

BLOCK_BYTES = 2**18  # Arrow reads some dozens of blocks ahead.
BLOCKS_AT_ONCE = 8  # Each call into Arrow may have to wait for the interpreter on its way back.


class DelimitedFile(Grid):
    def __init__(self, file: File, reading: Reading) -> None:
        self._file, self._encoding = file, reading.encoding
        with file.lines(reading.encoding) as lines:
            sample = list(islice(lines, SAMPLE_LINES))
        self._dialect = find_dialect(sample, reading)
        header = find_header(self._dialect.sample(sample), reading)
        # Below a single name, the comma of 1,5 is part of the cell.
        if len(header.names) == 1 and not reading.delimiter:
            self._dialect = Dialect(NO_DELIMITER)
            header = find_header(self._dialect.sample(sample), reading)
        super().__init__(header, reading)
        # Semicolons come from the locales that write a thousand as "1.000".
        self.doubts_points = self._dialect.delimiter == ";"
        # A block must hold the longest row, and a table of word counts has very long ones.
        longest_line = max(map(len, sample))
        self._block_bytes = max(BLOCK_BYTES, 8 * longest_line)
        self._block_rows = self._block_bytes // longest_line

    def blocks(self, numbers: Sequence[str]) -> Iterator[pa.Table]:
        """Arrow reads as far as it can be trusted. Python's slower reader then reads on, or names the faulty row."""
        rows_read = 0
        if not self._dialect.padded:
            with suppress(pa.ArrowInvalid, UnicodeError):
                for block in map(without_blank_rows, self._arrow_blocks()):
                    # Arrow lets an unclosed quote swallow the rows below it, and can drop half of a quoted CRLF.
                    if any(holds_any(column, "\r", "\n") for column in block.columns):
                        break
                    rows_read += len(block)
                    yield block
                else:
                    return
        for rows in batched(islice(self._checked_rows(), rows_read, None), self._block_rows):
            yield pa.table([pa.array(column, pa.string()) for column in zip(*rows, strict=True)], names=self.columns)

    def _arrow_blocks(self) -> Iterator[pa.Table]:
        delimiter = self._dialect.delimiter
        reading = pyarrow.csv.ReadOptions(
            column_names=self.columns,
            skip_rows=self.header.lines_above,
            block_size=self._block_bytes,
            encoding=self._encoding,
        )
        parsing = pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            invalid_row_handler=lambda row: "skip" if is_blank(row.text.split(delimiter)) else "error",
        )
        as_text = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(self.columns, pa.string()))
        with self._file.open() as stream, pyarrow.csv.open_csv(stream, reading, parsing, as_text) as reader:
            yield from map(pa.Table.from_batches, batched(reader, BLOCKS_AT_ONCE))

    def _checked_rows(self) -> Iterator[list[str]]:
        above, width = self.header.lines_above, len(self.columns)
        row, line = 1, above + 1
        with self._file.lines(self._encoding) as lines:
            try:
                for lines_read, cells in self._dialect.rows(islice(lines, above, None), strict=True):
                    if cells == self.columns[1:]:  # R's short header, where two of its files were joined.
                        cells = self.columns
                    if len(cells) != width:
                        text = self._dialect.delimiter.join(cells)[:200]
                        where = f"Row {row} (line {above + lines_read})"
                        raise ValueError(f"{where} has {len(cells)} cells, but the header has {width}: {text!r}.")
                    yield cells
                    row, line = row + 1, above + lines_read + 1
            except csv.Error as error:
                raise ValueError(f"Row {row} (line {line}) has an unclosed or stray quote: {error}.") from None
