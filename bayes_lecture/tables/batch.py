"""The unit in which a table is handed on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False)
class Batch:
    """Consecutive rows of a table, less those with a missing cell.

    Numbers are finite float64 and may be read-only. The categories of a label column are the labels that
    occur in this batch, in no particular order.
    """

    columns: dict[str, np.ndarray | pd.Categorical]
    first_row: int
    kept: np.ndarray  # One flag for each row that was read.

    def __len__(self) -> int:
        return int(np.count_nonzero(self.kept))

    @property
    def skipped(self) -> int:
        return len(self.kept) - len(self)

    def row(self, position: int) -> int:
        """The 1-based data row, in the whole source, of a position in `columns`."""
        return self.first_row + int(np.flatnonzero(self.kept)[position])
