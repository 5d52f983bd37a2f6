"""From whatever the user passed to a `Table`."""

import codecs
import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import pandas as pd

from bayes_lecture.tables.delimited import DelimitedFile
from bayes_lecture.tables.files import File
from bayes_lecture.tables.frames import ArrowStream, Columns, LazyFrame, already_read
from bayes_lecture.tables.options import DEFAULT_READING, Reading
from bayes_lecture.tables.partitions import is_partitioned
from bayes_lecture.tables.source import Source, plain_errors
from bayes_lecture.tables.table import Table

WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx and .xls
JSON_START = rb'\s*(\[\s*)?\{\s*"'


@plain_errors()
def open_table(source: Any, reading: Reading = DEFAULT_READING) -> Table:
    """Open a path, "-" for standard input, a dataframe, a mapping of columns, or an iterable of these."""
    if single := _open_single(source, reading):
        return Table(single, tuple, reading, is_stream=single.is_file)
    # These can be iterated, but give lines, values or column names, which would be taken for paths.
    gives_no_tables = hasattr(type(source), "dtype") or isinstance(source, io.IOBase | bytes) or is_partitioned(source)
    if gives_no_tables or not isinstance(source, Iterable):
        raise _not_a_table(source)
    return _open_several(source, reading)


def _open_single(source: Any, reading: Reading) -> Source | None:
    if isinstance(source, str | os.PathLike):
        source = File(os.fspath(source))
    if isinstance(source, File):
        return _open_file(source, reading)
    if isinstance(source, pd.DataFrame | Mapping):
        return Columns(source)
    # The class is asked, because some frames answer to any attribute with a column or a query.
    if hasattr(type(source), "collect_batches"):
        return LazyFrame(source)
    # A Series exports a stream too, but of one column without a name.
    if hasattr(type(source), "__arrow_c_stream__") and not hasattr(type(source), "dtype"):
        return ArrowStream(source)
    return None


def _open_file(file: File, reading: Reading) -> Source:
    """A format is known by its first bytes. Each reader is imported only for a file that needs it."""
    head = b"PAR1"
    if not file.path.is_dir():
        with file.open() as stream:
            head = stream.read(64)
    if head.startswith(WORKBOOK_SIGNATURES):
        from bayes_lecture.tables.workbook import Workbook

        return Workbook(file, reading)
    if reading.sheet is not None:
        raise ValueError("--sheet is for a workbook, and this file is not one.")
    if head.startswith(b"PAR1"):
        from bayes_lecture.tables.parquet import Parquet

        return Parquet(file)
    if re.match(JSON_START, head.removeprefix(codecs.BOM_UTF8)):
        from bayes_lecture.tables.json_lines import JsonLines

        return JsonLines(file)
    return DelimitedFile(file, reading)


def _open_several(parts: Iterable[Any], reading: Reading) -> Table:
    unread, open_part = [iter(parts)], partial(_open_part, reading)
    first = next(map(open_part, unread[0]), None)
    if first is None:
        raise ValueError("There is no table in this iterable: it is empty, or has been read already.")

    def rest() -> Iterator[Source]:
        if unread:
            return map(open_part, unread.pop())
        if not isinstance(parts, list | tuple):
            raise already_read()
        return map(open_part, parts[1:])

    return Table(first, rest, reading, is_stream=True)


def _open_part(reading: Reading, part: Any) -> Source:
    if source := _open_single(part, reading):
        return source
    raise _not_a_table(part)


def _not_a_table(source: Any) -> ValueError:
    return ValueError(
        f"Cannot read a table from an object of type {type(source).__name__}. Pass a path, a pandas, "
        "Polars or Arrow table, a mapping of columns, or an iterable of these. Give a single column by keyword, "
        "under the name of its variable: y=..."
    )
