"""What every kind of file or frame offers to a `Table`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import pyarrow as pa


class Source(ABC):
    columns: list[str]
    delimiter: str | None = None  # Only text has one; the cells of other sources are typed.
    header_note: str = ""  # Where the names came from, if that may surprise.

    @abstractmethod
    def read(self, numbers: Sequence[str], labels: Sequence[str]) -> Iterator[pa.Table]:
        """Every data row in order, in pieces of any size that hold at least the named columns."""
