"""Paths and standard input, as Parquet or as delimited text."""

import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

from bayes_lecture.tables.delimited import DelimitedFile
from bayes_lecture.tables.source import Source

PARQUET_SIGNATURE = b"PAR1"


class ParquetFile(Source):
    def __init__(self, path: Path) -> None:
        from pyarrow import parquet  # Text files need not pay for this import.

        self._path = path
        self.columns = parquet.read_schema(path).names

    def read(self, numbers: Sequence[str], labels: Sequence[str]) -> Iterator[pa.Table]:
        from pyarrow import parquet

        # Without a buffer size, or with read-ahead, memory grows with the size of the file's row groups.
        with parquet.ParquetFile(self._path, buffer_size=2**20, pre_buffer=False) as file:
            for piece in file.iter_batches(columns=list({*numbers, *labels})):
                yield pa.Table.from_batches([piece])


def open_file(name: str) -> Source:
    if name == "-":
        return _open_copy(sys.stdin.buffer)
    path = Path(name).expanduser().absolute()
    with path.open("rb") as file:
        if not file.seekable():
            return _open_copy(file)
        is_parquet = file.read(len(PARQUET_SIGNATURE)) == PARQUET_SIGNATURE
    return ParquetFile(path) if is_parquet else DelimitedFile(path)


def _open_copy(pipe: BinaryIO) -> Source:
    """A pipe goes to disk first: Parquet is read from its end, and the head of a text is read twice."""
    with tempfile.NamedTemporaryFile(delete=False) as copy:
        remove = Path(copy.name).unlink
        try:
            shutil.copyfileobj(pipe, copy)
            copy.close()
            source = open_file(copy.name)
        except BaseException:
            remove()
            raise
    weakref.finalize(source, remove)
    return source
