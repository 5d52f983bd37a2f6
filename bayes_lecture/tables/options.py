"""What a user can say about a file, where the file itself leaves a doubt."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from bayes_lecture.tables.names import loosely


@dataclass(frozen=True)
class Reading:
    """How to read a file. None leaves a question to the file, and then any doubt is an error.

    `missing` are labels that stand for a missing cell, besides the usual ones. The last three fields help to tell
    a header from a row: the names of the `wanted` columns, what kind of `values` they hold, and the `known_labels`.
    """

    encoding: str = "utf-8"
    sheet: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    keep_totals: bool = False
    similar_labels: Literal["merge", "keep"] | None = None
    missing: tuple[str, ...] = ()
    wanted: tuple[str, ...] = ()
    values: Literal["numbers", "outcomes", "labels"] = "labels"
    known_labels: tuple[str, ...] = ()

    def asks_for_any(self, cells: Iterable[str]) -> bool:
        """Whether one of these cells is the name of a wanted column."""
        return not set(map(loosely, self.wanted)).isdisjoint(map(loosely, cells))


DEFAULT_READING = Reading()
_OPTION = re.compile(r"(?<!\S)--[a-z]")


@contextmanager
def without_options() -> Iterator[None]:
    """For a caller in Python. An error names the option of `fit` that settles a doubt, which they cannot pass."""
    try:
        yield
    except ValueError as error:
        if not _OPTION.search(str(error)):
            raise
        raise ValueError(
            f"{error} Such options belong to the command `bayes-lecture fit`. "
            "In Python, read the file with pandas, settle this there, and pass the DataFrame."
        ) from None
