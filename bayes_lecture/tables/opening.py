"""From whatever the user passed to a `Table`."""

import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import count

import pandas as pd

from bayes_lecture.tables.delimited import DelimitedFile
from bayes_lecture.tables.files import File
from bayes_lecture.tables.frames import ArrowStream, Columns, ExportsArrow, LazyFrame, PolarsQuery, already_read
from bayes_lecture.tables.options import DEFAULT_READING, Reading
from bayes_lecture.tables.partitions import is_partitioned
from bayes_lecture.tables.source import Source, plain_errors
from bayes_lecture.tables.table import Table

PARQUET_SIGNATURE = b"PAR1\x15"
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx and .xls
JSON_START = r'\ufeff?\s*(\[\s*)?\{\s*"'


@plain_errors()
def open_table(source: object, reading: Reading = DEFAULT_READING) -> Table:
    """Open a path, "-" for standard input, a dataframe, a mapping of columns, or an iterable of these."""
    if single := _open_single(source, reading):
        return Table(single, tuple, reading, is_stream=single.is_file)
    # These can be iterated, but give lines, values or column names, which would be taken for paths.
    gives_no_tables = _is_one_column(source) or isinstance(source, io.IOBase | bytes) or is_partitioned(source)
    if gives_no_tables or not isinstance(source, Iterable):
        raise _not_a_table(source)
    return _open_several(source, reading)


def _open_single(source: object, reading: Reading) -> Source | None:
    if isinstance(source, str | os.PathLike):
        source = File(os.fspath(source))
    if isinstance(source, File):
        return _open_file(source, reading)
    if isinstance(source, pd.DataFrame | Mapping):
        return Columns(source)
    if isinstance(source, PolarsQuery):
        return LazyFrame(source)
    if isinstance(source, ExportsArrow) and not _is_one_column(source):
        return ArrowStream(source)
    return None


def _is_one_column(source: object) -> bool:
    """An array or a Series. The class is asked, because some frames answer to any attribute with a column."""
    return hasattr(type(source), "dtype")


def _open_file(file: File, reading: Reading) -> Source:
    """A format is known by its first bytes. Each reader is imported only for a file that needs it."""
    head = PARQUET_SIGNATURE
    if not file.path.is_dir():
        with file.open() as stream:
            head = stream.read(64)
    if head.startswith(WORKBOOK_SIGNATURES):
        from bayes_lecture.tables.workbook import Workbook

        return Workbook(file, reading)
    if reading.sheet is not None:
        raise ValueError("--sheet is for a workbook, and this file is not one.")
    if head.startswith(PARQUET_SIGNATURE):
        from bayes_lecture.tables.parquet import Parquet

        return Parquet(file)
    if re.match(JSON_START, head.decode(reading.encoding, errors="ignore")):
        from bayes_lecture.tables.json_lines import JsonLines

        return JsonLines(file, reading.encoding)
    return DelimitedFile(file, reading)


def _open_several(parts: Iterable[object], reading: Reading) -> Table:
    def open_part(part: object) -> Source:
        if source := _open_single(part, reading):
            return source
        raise _not_a_table(part)

    unread = map(open_part, parts)
    first = next(unread, None)
    if first is None:
        raise ValueError("There is no table in this iterable: it is empty, or has been read already.")
    passes = count()

    def rest() -> Iterator[Source]:
        if isinstance(parts, list | tuple):
            return map(open_part, parts[1:])
        if next(passes) > 0:
            raise already_read()
        return unread

    return Table(first, rest, reading, is_stream=True)


def _not_a_table(source: object) -> ValueError:
    return ValueError(
        f"Cannot read a table from an object of type {type(source).__name__}. Pass a path, a pandas, "
        "Polars or Arrow table, a mapping of columns, or an iterable of these. Give a single column by keyword, "
        "under the name of its variable: y=..."
    )
