"""Equations that change from node to node only through a small table of numbers, as a hierarchy's do.

An integral asks two things of them at thousands of nodes, and neither needs the solution itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np

RESPONSE = -1


@dataclass(frozen=True)
class VaryingEquations:
    """At a node, a term of [A, b] is value × table[source, node], and a row's squared weight is in the table too.

    Attributes
    ----------
    rows, coordinates, values, sources
        Of each term. Its coordinate is `RESPONSE` if it belongs to b. Terms in the same place add up.
    weight_sources
        Of each row.
    """

    rows: np.ndarray
    coordinates: np.ndarray
    values: np.ndarray
    sources: np.ndarray
    weight_sources: np.ndarray

    @property
    def pairs(self) -> int:
        """How many pairs of terms share a row."""
        return int(np.sum(np.bincount(self.rows) ** 2))

    @classmethod
    def stacked(cls, parts: Sequence[Self], table_lengths: Sequence[int]) -> Self:
        """The rows of all the parts, whose tables are stacked in the same order."""
        first_rows = np.cumsum([0, *(len(x.weight_sources) for x in parts)])
        first_sources = np.cumsum([0, *table_lengths])
        moved = [
            (x.rows + row, x.coordinates, x.values, x.sources + source, x.weight_sources + source)
            for x, row, source in zip(parts, first_rows, first_sources, strict=False)
        ]
        return cls(*map(np.concatenate, zip(*moved, strict=True)))


class LeastSquares(NamedTuple):
    """log det AᵀA and the least ‖Au − b‖², at each node. The squares are NaN where rounding may have spoiled either."""

    log_determinant: np.ndarray
    squares: np.ndarray


class SquaresSolver(Protocol):
    def __call__(self, table: np.ndarray) -> LeastSquares:
        """For a table as (source, node)."""
