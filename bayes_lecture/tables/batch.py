"""The unit in which a table is handed on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False)
class Batch:
    """Rows of a table, in order, less the `skipped` ones that have a missing cell.

    Numbers are finite float64 and may be read-only. The categories of a label column are the labels that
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
