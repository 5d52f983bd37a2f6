"""Matching the column that was asked for to the columns there are."""

import re
from collections import defaultdict
from collections.abc import Sequence

from bayes_lecture.labels import first_few

MOST_LISTED = 50


class ColumnNames:
    def __init__(self, columns: Sequence[str], remark: str = "") -> None:
        self._columns = columns
        self._remark = remark
        self._alike: dict[str, list[str]] = defaultdict(list)
        for column in columns:
            self._alike[loosely(column)].append(column)

    def find(self, name: str) -> str | None:
        """The column of exactly this name, or else the one that differs in case or surrounding spaces."""
        alike = self._alike.get(loosely(name), [])
        matches = [column for column in alike if column == name] or alike
        if len(matches) > 1:
            raise ValueError(f"Column {name!r} is ambiguous: the table has {_listed(matches)}.")
        return matches[0] if matches else None

    def require(self, name: str) -> str:
        """As `find`, but an unknown name is an error that lists the columns."""
        column = self.find(name)
        if column is None:
            raise ValueError(f"There is no column {name!r}. The columns are: {self.listed()}")
        return column

    def listed(self) -> str:
        """The columns, to end a message."""
        return f"{_listed(self._columns) or 'none'}. {self._remark}".strip()


def is_unnamed(column: str) -> bool:
    """pandas and R write their index as a column without a name, or under one that they make up."""
    return re.fullmatch(r"|Unnamed: \d+|__index_level_\d+__", column) is not None


def loosely(name: str) -> str:
    return name.strip().casefold()


def _listed(columns: Sequence[str]) -> str:
    return first_few(map(repr, columns), len(columns), MOST_LISTED)
