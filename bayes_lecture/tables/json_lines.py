"""One JSON object on each line, streamed by Arrow."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

import pyarrow as pa
import pyarrow.json

from bayes_lecture.tables.files import File
from bayes_lecture.tables.source import Source

SAMPLE_LINES = 1000


class JsonLines(Source):
    """The first lines give the columns and their types. Only those that are asked for need keep to one type."""

    is_file = True

    def __init__(self, file: File, encoding: str) -> None:
        self._file, self._encoding = file, encoding
        with file.lines(encoding) as lines:
            numbered = enumerate(islice(lines, SAMPLE_LINES), 1)
            self._sample = [_record(number, line) for number, line in numbered if line.strip()]
        self.columns = list(dict.fromkeys(key for record in self._sample for key in record))

    def read(self, numbers: Sequence[str], labels: Sequence[str]) -> Iterator[pa.Table]:
        types = {name: self._type(name, if_empty=pa.string()) for name in labels}
        types |= {name: _widened(self._type(name, if_empty=pa.float64())) for name in numbers}
        parsing = pyarrow.json.ParseOptions(explicit_schema=pa.schema(types), unexpected_field_behavior="ignore")
        with self._file.open() as stream:
            utf8 = pa.transcoding_input_stream(pa.input_stream(stream), self._encoding, "utf-8")
            with pyarrow.json.open_json(utf8, parse_options=parsing) as reader:
                yield from (pa.Table.from_batches([piece]) for piece in reader)

    def _type(self, name: str, if_empty: pa.DataType) -> pa.DataType:
        try:
            kind = pa.array([record.get(name) for record in self._sample]).type
        except (pa.ArrowException, OverflowError) as error:
            raise ValueError(f"The values of {name!r} must be of one type: {error}") from None
        return if_empty if pa.types.is_null(kind) else kind


def _record(number: int, line: str) -> dict[str, object]:
    def refuse(constant: str) -> None:
        raise ValueError(f"Line {number} holds {constant}, which is not JSON. A missing value is written null.")

    with suppress(json.JSONDecodeError):
        if isinstance(record := json.loads(line, parse_constant=refuse), dict):
            return record
    raise ValueError(f"Line {number} is not one whole JSON object. JSON is read only with one object on each line.")


def _widened(kind: pa.DataType) -> pa.DataType:
    """Whole numbers may be followed by fractions."""
    if pa.types.is_list(kind):
        return pa.list_(_widened(kind.value_type))
    return pa.float64() if pa.types.is_integer(kind) else kind
