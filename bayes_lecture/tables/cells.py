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
    swaps = [(pa.string_view(), pa.large_string()), (pa.null(), pa.float64()), (pa.float16(), pa.float32())]
    return next((plain for odd, plain in swaps if kind == odd), kind)


def holds_any(text: pa.ChunkedArray, *pieces: str) -> bool:
    """False only if no cell holds any of these. It searches the cells end to end, which is far faster than singly."""
    sought = [piece.encode() for piece in pieces]
    stored = (_joined(chunk) for chunk in text.chunks if len(chunk))
    # One byte is found many times faster than a word, so a word's bytes are looked for first.
    return any(all(byte in data for byte in piece) and piece in data for data in stored for piece in sought)


def _joined(text: pa.StringArray) -> bytes:
    _, offsets, data = text.buffers()
    bounds = np.frombuffer(offsets, np.int32, count=len(text) + 1, offset=4 * text.offset)
    return data[bounds[0] : bounds[-1]].to_pybytes()
