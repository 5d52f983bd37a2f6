"""The unit in which a table is handed on."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False)
class Batch:
    """Rows of a table, in order, less the `skipped` ones.

    Numbers are float64, finite or NaN, and may be read-only. The categories of a label column are the labels that
    occur in this batch, in no particular order. `rows` are 1-based data rows in the whole source. With
    `repeats`, each row stands for that many equal ones, of which it is the first.
    """

    columns: dict[str, np.ndarray | pd.Categorical]
    rows: range | np.ndarray
    skipped: int
    repeats: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def nbytes(self) -> int:
        return sum(getattr(x, "nbytes", 0) for x in (*self.columns.values(), self.rows, self.repeats))

    def has_gap(self, names: Iterable[str]) -> np.ndarray:
        """For each row, whether any of these columns has a missing cell."""
        gaps = np.zeros(len(self), bool)
        for column in (self.columns[name] for name in names):
            if isinstance(column, pd.Categorical):
                gaps |= column.codes < 0
            else:
                gaps |= np.isnan(column).any(axis=tuple(range(1, column.ndim)))
        return gaps

    def where(self, is_kept: np.ndarray) -> "Batch":
        """These rows, with the others counted as skipped."""
        if is_kept.all():
            return self
        kept = np.flatnonzero(is_kept)
        columns = {name: _taken(column, kept) for name, column in self.columns.items()}
        rows = self.rows.start + kept if isinstance(self.rows, range) else self.rows[kept]
        return Batch(columns, rows, self.skipped + len(self) - len(kept))

    def complete(self) -> "Batch":
        """The rows that have no missing cell."""
        return self.where(~self.has_gap(self.columns))


def _taken(column: np.ndarray | pd.Categorical, kept: np.ndarray) -> np.ndarray | pd.Categorical:
    if not isinstance(column, pd.Categorical):
        return column[kept]
    # A label whose rows were all skipped must not become a group. The last place is for the code −1, a gap.
    codes = column.codes[kept]
    is_used = np.zeros(len(column.categories) + 1, bool)
    is_used[codes] = True
    new_codes = np.append(np.cumsum(is_used[:-1]) - 1, -1)
    return categorical(new_codes[codes], column.categories[is_used[:-1]])


def categorical(codes: np.ndarray, distinct_labels: pd.Index) -> pd.Categorical:
    # The public constructor proves the labels distinct again, through one Python object for each.
    dtype = pd.CategoricalDtype._from_fastpath(distinct_labels, ordered=False)
    return pd.Categorical.from_codes(codes, dtype=dtype, validate=False)
