"""What every kind of file or frame offers to a `Table`."""

import csv
import lzma
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa


class Source(ABC):
    columns: list[str]
    is_file = False
    is_text = False  # Every cell is text, as someone may have typed it. The cells of other sources are typed.
    is_repeatable = True
    doubts_points = False  # Whether the text "1.234" may well be a thousand.
    ends_unlabelled = False  # Once it is read: whether the last row lacks a cell that the others have.
    remark = ""  # Where the columns' names came from, if that may surprise.

    @abstractmethod
    def read(self, numbers: Sequence[str], labels: Sequence[str]) -> Iterator[pa.Table]:
        """Every data row in order, in pieces of any size that hold at least the named columns."""


@contextmanager
def plain_errors() -> Iterator[None]:
    """Whatever a library raises on a damaged file or an odd type becomes a ValueError."""
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, zipfile.BadZipFile, lzma.LZMAError, zlib.error, csv.Error, EOFError) as error:
        raise ValueError(f"The table is damaged, or in a form that cannot be read: {error}") from None
