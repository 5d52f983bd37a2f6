"""Delimited text, streamed with every cell left as text."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import batched, islice

import pyarrow as pa
import pyarrow.csv

from bayes_lecture.tables.cells import holds_any
from bayes_lecture.tables.dialect import NO_DELIMITER, Dialect, find_dialect
from bayes_lecture.tables.files import File
from bayes_lecture.tables.grid import Grid, without_blank_rows
from bayes_lecture.tables.header import SAMPLE_LINES, find_header, is_blank
from bayes_lecture.tables.options import Reading, needs_option

BLOCK_BYTES = 2**18  # Arrow reads some dozens of blocks ahead.
BLOCKS_AT_ONCE = 8  # Each call into Arrow may have to wait for the interpreter on its way back.


class DelimitedFile(Grid):
    def __init__(self, file: File, reading: Reading) -> None:
        self._file, self._encoding = file, reading.encoding or "utf-8"
        with self._lines() as lines:
            sample = list(islice(lines, SAMPLE_LINES))
            if "\0" in sample[0]:
                raise UnicodeError  # UTF-16 without its mark is valid UTF-8, with a NUL beside each letter.
            self._dialect = find_dialect(sample, reading)
            header = find_header(self._dialect.sample(sample), reading)
            if len(header.names) == 1 and not reading.delimiter:
                self._dialect = Dialect(NO_DELIMITER)
                header = find_header(self._dialect.sample(sample), reading)
        super().__init__(header, reading)
        # Semicolons come from the locales that write a thousand as "1.000".
        self.doubts_points = self._dialect.delimiter == ";"
        # A block must hold the longest row, and a table of word counts has very long ones.
        self._block_bytes = max(BLOCK_BYTES, 8 * max(map(len, sample)))

    def blocks(self, numbers: Sequence[str]) -> Iterator[pa.Table]:
        """Arrow reads as far as it can be trusted. Python's slower reader then reads on, or names the faulty row."""
        rows_read = 0
        if not self._dialect.padded:
            try:
                for block in self._arrow_blocks():
                    # Arrow lets an unclosed quote swallow the rows below it, and can drop half of a quoted CRLF.
                    if any(holds_any(column, "\r", "\n") for column in block.columns):
                        break
                    rows_read += len(block := without_blank_rows(block))
                    yield block
                else:
                    return
            except (pa.ArrowInvalid, UnicodeError):
                pass
        yield from self._in_blocks(islice(self._checked_rows(), rows_read, None))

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
        with self._lines() as lines:
            try:
                for last_line, cells in self._dialect.rows(islice(lines, above, None), strict=True):
                    if len(cells) != width:
                        if cells != self.columns[1:]:  # R's short header, where two of its files were joined.
                            raise self._ragged(row, above + last_line, cells)
                        cells = self.columns
                    yield cells
                    row, line = row + 1, above + last_line + 1
            except csv.Error as error:
                raise ValueError(f"Row {row} (line {line}) has an unclosed or stray quote: {error}.") from None

    def _ragged(self, row: int, line: int, cells: list[str]) -> ValueError:
        text = self._dialect.delimiter.join(cells)[:200]
        return ValueError(
            f"Row {row} (line {line}) has {len(cells)} cells, but the header has {len(self.columns)}: {text!r}."
        )

    def _in_blocks(self, rows: Iterator[list[str]]) -> Iterator[pa.Table]:
        while True:
            held, size = [], 0
            for cells in rows:
                held.append(cells)
                size += len(cells) + sum(map(len, cells))
                if size > self._block_bytes:
                    break
            if not held:
                return
            yield pa.table([pa.array(column, pa.string()) for column in zip(*held, strict=True)], names=self.columns)

    @contextmanager
    def _lines(self) -> Iterator[Iterator[str]]:
        try:
            with self._file.lines(self._encoding) as lines:
                yield lines
        except UnicodeError:
            raise needs_option(
                f"The file is not {self._encoding.upper()} text. Name its encoding with --encoding: "
                "Windows and Excel often write cp1252 or utf-16."
            ) from None
        except csv.Error as error:
            raise ValueError(f"The file has an unclosed quote or a huge cell: {error}.") from None
