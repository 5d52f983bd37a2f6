"""Named columns from one or more sources, validated and cut into batches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import chain

import numpy as np
import pyarrow as pa

from bayes_lecture.tables.batch import Batch
from bayes_lecture.tables.cells import Cells
from bayes_lecture.tables.label_columns import encode_labels, to_categorical, without_unused
from bayes_lecture.tables.names import ColumnNames
from bayes_lecture.tables.number_columns import NumberReader
from bayes_lecture.tables.read_ahead import read_ahead
from bayes_lecture.tables.source import Source

BATCH_ROWS = 2**18  # Larger batches fall out of the cache: they are slower as well as heavier.
BATCH_BYTES = 2**25  # Wide rows make shorter batches.
ROWS_PER_LABEL = 8  # Each batch costs some work for each group, so many groups make longer batches.


class Table:
    """Rows that can be read in batches. The first source gives the columns."""

    def __init__(self, first: Source, rest: Callable[[], Iterable[Source]], *, is_stream: bool) -> None:
        self.columns = first.columns
        self.is_stream = is_stream
        self._first = first
        self._rest = rest
        self._names = ColumnNames(first.columns, first.header_note)

    def find(self, name: str) -> str | None:
        """The column of exactly this name, or else the one that differs in case or surrounding spaces."""
        return self._names.find(name)

    def require(self, name: str) -> str:
        """As `find`, but an unknown name is an error that lists the columns."""
        return self._names.require(name)

    def listed(self) -> str:
        """The columns, for a message."""
        return self._names.listed()

    def batches(
        self,
        numbers: Sequence[str] = (),
        labels: Sequence[str] = (),
        progress: Callable[[int], None] | None = None,
    ) -> Iterator[Batch]:
        """The named columns, keyed as requested. `progress` is told how many rows have been read so far.

        Read to the end before trusting a result: some faults show only once the last row has been seen.
        """
        if not numbers and not labels:
            raise ValueError("Name at least one column to read.")
        if both := set(numbers) & set(labels):
            raise ValueError(f"Column {min(both)!r} cannot be read both as numbers and as labels.")
        rows_read = 0
        for source in chain([self._first], self._rest()):
            for batch in _batches(source, numbers, labels, first_row=rows_read + 1):
                rows_read += len(batch) + batch.skipped
                if progress:
                    progress(rows_read)
                yield batch


def _batches(source: Source, numbers: Sequence[str], labels: Sequence[str], first_row: int) -> Iterator[Batch]:
    names = ColumnNames(source.columns, source.header_note)
    stored = {name: names.require(name) for name in (*numbers, *labels)}
    readers = {name: NumberReader(source.delimiter) for name in numbers}
    pieces = source.read([stored[name] for name in numbers], [stored[name] for name in labels])
    from_text = source.delimiter is not None
    most_rows = BATCH_ROWS
    resized = _resized(pieces, lambda: most_rows)
    # Only text gains from a second thread, and other sources may run code that is tied to this one.
    one_ahead = read_ahead(resized, most_bytes=1) if from_text else nullcontext(resized)
    with one_ahead as tables:
        for rows in tables:
            cells = {name: Cells(column, rows[column], first_row) for name, column in stored.items()}
            encoded = {name: encode_labels(cells[name], from_text=from_text) for name in labels}
            most_rows = max([most_rows, *(ROWS_PER_LABEL * len(x.dictionary) for x in encoded.values())])
            parsed = {name: reader.read(cells[name]) for name, reader in readers.items()}
            yield _without_missing(parsed, encoded, range(first_row, first_row + len(rows)))
            first_row += len(rows)
    for reader in readers.values():
        reader.finish()


def _resized(pieces: Iterable[pa.Table], most_rows: Callable[[], int]) -> Iterator[pa.Table]:
    """Join small pieces and cut large ones, without copying."""
    held: list[pa.Table] = []
    filled = 0.0
    for piece in filter(len, pieces):
        capacity = max(1, min(most_rows(), BATCH_BYTES * len(piece) // max(1, piece.nbytes)))
        for start in range(0, len(piece), capacity):
            held.append(piece.slice(start, capacity))
            filled += len(held[-1]) / capacity
            if filled >= 1:
                yield pa.concat_tables(held)
                held, filled = [], 0.0
    if held:
        yield pa.concat_tables(held)


def _without_missing(numbers: dict[str, np.ndarray], labels: dict[str, pa.DictionaryArray], rows: range) -> Batch:
    gaps = [np.isnan(values).any(axis=tuple(range(1, values.ndim))) for values in numbers.values()]
    gaps += [values.is_null().to_numpy(zero_copy_only=False) for values in labels.values() if values.null_count]
    if not (missing := np.logical_or.reduce(gaps)).any():
        return Batch(numbers | {name: to_categorical(values) for name, values in labels.items()}, rows, skipped=0)
    kept = np.flatnonzero(~missing)
    columns = {name: values[kept] for name, values in numbers.items()}
    columns |= {name: to_categorical(without_unused(values.take(kept))) for name, values in labels.items()}
    return Batch(columns, rows.start + kept, skipped=len(rows) - len(kept))
