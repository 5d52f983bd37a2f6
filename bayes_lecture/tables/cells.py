"""A stretch of one column that knows where it came from, so that an error can say so."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa


def bad_value(column: str, row: int, value: object, reason: str) -> ValueError:
    return ValueError(f"Column {column!r}, row {row}: {value!r} {reason}.")


@dataclass(frozen=True)
class Cells:
    column: str
    values: pa.ChunkedArray
    first_row: int
    per_row: int = 1  # More than one where a column of lists has been flattened.

    def error(self, position: int, reason: str) -> ValueError:
        row = self.first_row + position // self.per_row
        return bad_value(self.column, row, self.values[position].as_py(), reason)

    def refuse(self, is_bad: np.ndarray, reason: str) -> None:
        if is_bad.any():
            raise self.error(int(is_bad.argmax()), reason)


def is_text(values: pa.Array | pa.ChunkedArray) -> bool:
    return values.type in (pa.string(), pa.large_string(), pa.string_view())


def decoded(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """The same values, out of the encodings that Arrow's compute functions do not all take."""
    if pa.types.is_dictionary(values.type):
        labels = _computable(values.type.value_type)
        return values.cast(pa.dictionary(values.type.index_type, labels)).cast(labels)
    return values.cast(_computable(values.type))


def _computable(kind: pa.DataType) -> pa.DataType:
    return {pa.string_view(): pa.large_string(), pa.null(): pa.float64()}.get(kind, kind)


def holds_any(text: pa.ChunkedArray, characters: str) -> bool:
    """Whether any of these ASCII characters occurs. Far faster than a search cell by cell."""
    stored = (_joined(chunk) for chunk in text.chunks if len(chunk))
    return any(character in data for data in stored for character in characters.encode())


def _joined(text: pa.StringArray) -> bytes:
    _, offsets, data = text.buffers()
    bounds = np.frombuffer(offsets, np.int32, count=len(text) + 1, offset=4 * text.offset)
    return data[bounds[0] : bounds[-1]].to_pybytes()
