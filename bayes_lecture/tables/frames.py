"""Tables that are Python objects. Polars is known by its methods, so that it need not be installed."""

from collections.abc import Hashable, Iterator, Mapping, Sequence, Sized
from collections.abc import Set as AbstractSet
from typing import Protocol, Self, runtime_checkable

import numpy as np
import pandas as pd
import pyarrow as pa

from bayes_lecture.columns import require_same_rows
from bayes_lecture.containers import entered
from bayes_lecture.tables.source import Source


@runtime_checkable
class ExportsArrow(Protocol):
    """Arrow's own tables and readers, and a Polars DataFrame."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


@runtime_checkable
class PolarsQuery(Protocol):
    def collect_schema(self) -> Mapping[str, object]: ...
    def select(self, columns: list[str]) -> Self: ...
    def collect_batches(self) -> Iterator[ExportsArrow]: ...


class Columns(Source):
    """A mapping or a pandas DataFrame. Only the columns that are asked for need to make sense to Arrow."""

    def __init__(self, columns: Mapping[Hashable, object] | pd.DataFrame) -> None:
        self.columns = [str(name) for name in columns]
        self._values = {str(name): values for name, values in columns.items()}

    def read(self, numbers: Sequence[str], labels: Sequence[str]) -> Iterator[pa.Table]:
        require_same_rows({name: self._values[name] for name in (*numbers, *labels)})
        arrays = {name: self._array(name, is_label=name in labels) for name in (*numbers, *labels)}
        lengths = {name: len(array) for name, array in arrays.items()}
        if len(set(lengths.values())) > 1:
            raise ValueError(f"The columns differ in length: {lengths}.")
        yield pa.table(arrays)

    def _array(self, name: str, *, is_label: bool) -> pa.Array | pa.ChunkedArray:
        values = entered(f"Column {name!r}", self._values[name])
        dimensions = len(getattr(values, "shape", [0]))
        is_sequence = isinstance(values, Sized) and not isinstance(values, str | bytes | Mapping | AbstractSet)
        if not is_sequence or dimensions not in (1, 2):
            raise ValueError(f"Column {name!r} must be a list or array with one value or vector per row.")
        if dimensions == 2 and not isinstance(values, np.ndarray):
            raise ValueError(
                f"Column {name!r} is a table itself, whose labels would be lost. "
                "Give its columns one by one, or as a NumPy array."
            )
        if dimensions == 2:
            matrix = np.asanyarray(values)
            return pa.FixedSizeListArray.from_arrays(pa.array(matrix.ravel()), matrix.shape[1])
        try:
            return pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError) as error:
            if is_label:
                raise ValueError(f"The labels in column {name!r} must be of one type: {error}") from None
            # Mixed types are read as text, which finds the row of the value that is no number.
            return pa.array([str(value) for value in np.asarray(values, dtype=object)])


class ArrowStream(Source):
    def __init__(self, exporter: ExportsArrow) -> None:
        self._exporter = exporter
        self._unread = pa.RecordBatchReader.from_stream(exporter)
        self.columns = self._unread.schema.names
        # Only what has a length holds its rows. A reader would pass for an empty table the second time.
        self.is_repeatable = isinstance(exporter, Sized)

    def read(self, numbers: Sequence[str], labels: Sequence[str]) -> Iterator[pa.Table]:
        reader, self._unread = self._unread, None
        if reader is None:
            if not self.is_repeatable:
                raise already_read()
            reader = pa.RecordBatchReader.from_stream(self._exporter)
        wanted = list({*numbers, *labels})
        return (pa.Table.from_batches([piece.select(wanted)]) for piece in reader)


class LazyFrame(Source):
    """A Polars query, run in its streaming engine."""

    def __init__(self, query: PolarsQuery) -> None:
        self._query = query
        self.columns = list(query.collect_schema())

    def read(self, numbers: Sequence[str], labels: Sequence[str]) -> Iterator[pa.Table]:
        for frame in self._query.select(list({*numbers, *labels})).collect_batches():
            yield pa.table(frame)


def already_read() -> ValueError:
    return ValueError("This stream has been read already, and cannot be read again.")
