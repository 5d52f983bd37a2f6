"""Named columns from one or more sources, validated and cut into batches."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import pyarrow as pa

from bayes_lecture.tables.batch import Batch
from bayes_lecture.tables.cells import Cells, decoded, is_text
from bayes_lecture.tables.label_columns import read_labels
from bayes_lecture.tables.names import ColumnNames
from bayes_lecture.tables.number_columns import NumberReader
from bayes_lecture.tables.number_text import NumberParser
from bayes_lecture.tables.options import Reading
from bayes_lecture.tables.source import Source, plain_errors
from bayes_lecture.tables.summaries import ClosingSum

BATCH_ROWS = 2**18  # Larger batches fall out of the cache: they are slower as well as heavier.
BATCH_BYTES = 2**25  # Wide rows make shorter batches.
ROWS_PER_LABEL = 8  # Each batch costs some work for each group, so many groups make longer batches.
MOST_GROWTH_IN_BYTES = 3


class Table:
    """Rows that can be read in batches. The first source gives the columns."""

    def __init__(
        self, first: Source, rest: Callable[[], Iterable[Source]], reading: Reading, *, is_stream: bool
    ) -> None:
        self.columns, self.remark, self.is_file = first.columns, first.remark, first.is_file
        self.is_text = first.is_text
        self.names = ColumnNames(first.columns, first.remark)
        self.reading, self.is_stream = reading, is_stream
        self._first, self._rest = first, rest

    def batches(
        self,
        numbers: Sequence[str] = (),
        labels: Sequence[str] = (),
        progress: Callable[[int], None] | None = None,
        na_is_label: Collection[str] = (),
        with_gaps: bool = False,
    ) -> Iterator[Batch]:
        """The named columns, keyed as requested. `progress` is told how many rows have been read so far.

        A row with a gap is skipped, unless `with_gaps`. In text, NA is a gap, except in the columns `na_is_label`.
        Read to the end before trusting a result: some faults show only once the last row has been seen.
        """
        if not numbers and not labels:
            raise ValueError("Name at least one column to read.")
        if both := set(numbers) & set(labels):
            raise ValueError(f"Column {min(both)!r} cannot be read both as numbers and as labels.")
        rows_read = 0
        with plain_errors():
            for source in chain([self._first], self._rest()):
                gaps = {name: self._gaps(source, name in na_is_label) for name in labels}
                closing_sum = ClosingSum(numbers if source.is_text and not self.reading.keep_totals else [])
                for batch in _batches(source, numbers, gaps, self.reading.decimal, first_row=rows_read + 1):
                    closing_sum.add(batch)
                    rows_read += len(batch)
                    if progress:
                        progress(rows_read)
                    yield batch if with_gaps else batch.complete()
                closing_sum.refuse(source.ends_unlabelled)

    def _gaps(self, source: Source, na_is_label: bool) -> tuple[str, ...]:
        """The labels that stand for a missing cell, besides the usual ones."""
        return (*self.reading.missing, "NA") if source.is_text and not na_is_label else self.reading.missing


def _batches(
    source: Source, numbers: Sequence[str], labels: Mapping[str, Sequence[str]], decimal: str | None, first_row: int
) -> Iterator[Batch]:
    """`labels` has, for each column of labels, the texts that stand for a gap in it."""
    names = ColumnNames(source.columns, source.remark)
    stored = {name: names.require(name) for name in (*numbers, *labels)}
    readers = {name: _number_reader(source, stored[name], decimal) for name in numbers}
    pieces = source.read([stored[name] for name in numbers], [stored[name] for name in labels])
    most_labels = 0
    tables = _resized(pieces, growth=lambda: max(1, ROWS_PER_LABEL * most_labels / BATCH_ROWS))
    # Only text gains from a second thread, and other sources may run code that is tied to this one.
    for rows in _one_ahead(tables) if source.is_text else tables:
        cells = {name: Cells(column, rows[column], first_row) for name, column in stored.items()}
        encoded = {name: read_labels(cells[name], gaps, from_text=source.is_text) for name, gaps in labels.items()}
        most_labels = max([most_labels, *(len(column.categories) for column in encoded.values())])
        parsed = {name: reader.read(cells[name]) for name, reader in readers.items()}
        yield Batch(parsed | encoded, range(first_row, first_row + len(rows)), skipped=0)
        first_row += len(rows)


def _one_ahead(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """The same tables. Each is read on another thread while the one before it is in use."""
    with ThreadPoolExecutor(max_workers=1) as thread:
        coming = thread.submit(next, tables, None)
        while (table := coming.result()) is not None:
            coming = thread.submit(next, tables, None)
            yield table


def _number_reader(source: Source, column: str, decimal: str | None) -> NumberReader:
    def whole_column() -> Iterator[pa.ChunkedArray]:
        for piece in source.read([column], []) if source.is_repeatable else []:
            if is_text(values := decoded(piece[column])):
                yield values.cast(pa.string())

    return NumberReader(NumberParser(decimal, source.doubts_points, whole_column))


def _resized(pieces: Iterable[pa.Table], growth: Callable[[], float]) -> Iterator[pa.Table]:
    """Join small pieces and cut large ones, without copying."""
    held: list[pa.Table] = []
    filled = 0.0
    for piece in filter(len, pieces):
        if held and piece.schema != held[0].schema:
            yield pa.concat_tables(held)
            held, filled = [], 0.0
        most_bytes = BATCH_BYTES * min(growth(), MOST_GROWTH_IN_BYTES)
        capacity = int(max(1, min(BATCH_ROWS * growth(), most_bytes * len(piece) / max(1, piece.nbytes))))
        for start in range(0, len(piece), capacity):
            held.append(piece.slice(start, capacity))
            filled += len(held[-1]) / capacity
            if filled >= 1:
                yield pa.concat_tables(held)
                held, filled = [], 0.0
    if held:
        yield pa.concat_tables(held)
