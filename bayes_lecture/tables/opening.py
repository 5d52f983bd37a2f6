"""From whatever the user passed to a `Table`."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pandas as pd

from bayes_lecture.tables.files import open_file
from bayes_lecture.tables.frames import ArrowStream, Columns, LazyFrame, already_read
from bayes_lecture.tables.partitions import is_partitioned
from bayes_lecture.tables.source import Source
from bayes_lecture.tables.table import Table


def open_table(source: Any) -> Table:
    """Open a path, "-" for standard input, a dataframe, a mapping of columns, or an iterable of these."""
    if single := _open_single(source):
        return Table(single, rest=tuple, is_stream=isinstance(source, str | os.PathLike))
    # These can be iterated, but give lines, values or column names, which would be taken for paths.
    gives_no_tables = hasattr(type(source), "dtype") or isinstance(source, io.IOBase | bytes) or is_partitioned(source)
    if gives_no_tables or not isinstance(source, Iterable):
        raise _not_a_table(source)
    return _open_several(source)


def _open_single(source: Any) -> Source | None:
    if isinstance(source, str | os.PathLike):
        return open_file(os.fspath(source))
    if isinstance(source, pd.DataFrame | Mapping):
        return Columns(source)
    # The class is asked, because some frames answer to any attribute with a column or a query.
    if hasattr(type(source), "collect_batches"):
        return LazyFrame(source)
    # A Series exports a stream too, but of one column without a name.
    if hasattr(type(source), "__arrow_c_stream__") and not hasattr(type(source), "dtype"):
        return ArrowStream(source)
    return None


def _open_several(parts: Iterable[Any]) -> Table:
    unread = [iter(parts)]
    first = next(map(_open_part, unread[0]), None)
    if first is None:
        raise ValueError("There is no table in this iterable: it is empty, or has been read already.")

    def rest() -> Iterator[Source]:
        if unread:
            return map(_open_part, unread.pop())
        if not isinstance(parts, list | tuple):
            raise already_read()
        return map(_open_part, parts[1:])

    return Table(first, rest, is_stream=True)


def _open_part(part: Any) -> Source:
    if source := _open_single(part):
        return source
    raise _not_a_table(part)


def _not_a_table(source: Any) -> ValueError:
    return ValueError(
        f"Cannot read a table from an object of type {type(source).__name__}. Pass a path, a pandas, "
        "Polars or Arrow table, a mapping of columns, or an iterable of these. Give a single column by keyword, "
        "under the name of its variable: y=..."
    )
