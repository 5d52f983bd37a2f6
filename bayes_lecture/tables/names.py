"""Matching the column that was asked for to the columns there are."""

from collections import defaultdict
from collections.abc import Sequence

MOST_LISTED = 50


class ColumnNames:
    def __init__(self, columns: Sequence[str], note: str = "") -> None:
        self._columns = columns
        self._note = note
        self._alike: dict[str, list[str]] = defaultdict(list)
        for column in columns:
            self._alike[_loosely(column)].append(column)

    def find(self, name: str) -> str | None:
        alike = self._alike.get(_loosely(name), [])
        matches = [column for column in alike if column == name] or alike
        if len(matches) > 1:
            raise ValueError(f"Column {name!r} is ambiguous: the table has {_listed(matches)}.")
        return matches[0] if matches else None

    def require(self, name: str) -> str:
        column = self.find(name)
        if column is None:
            raise ValueError(f"There is no column {name!r}. The columns are: {self.listed()}.")
        return column

    def listed(self) -> str:
        return f"{_listed(self._columns) or 'none'}{self._note}"


def _loosely(name: str) -> str:
    return name.strip().casefold()


def _listed(columns: Sequence[str]) -> str:
    shown = ", ".join(map(repr, columns[:MOST_LISTED]))
    return shown if len(columns) <= MOST_LISTED else f"{shown} and {len(columns) - MOST_LISTED:,} more"
