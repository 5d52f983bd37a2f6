"""Least squares in one pass along a chain, which forgets each coordinate once it is done: a filter with no smoother.

Independent groups make a chain too, one after another, and a dense system is a chain of none.
"""

import numpy as np

from .varying import RESPONSE, LeastSquares, VaryingEquations

# The loop works on so many nodes at once, which keeps its arrays in the processor's cache.
_NODES_AT_ONCE = 288
# Past this much cancellation, rounding could move a residual by 1e-10 of its sd.
_MOST_CANCELLED = 1e6
# Wider rows go more quickly through LAPACK, and many rows through the few that can stand for them.
_WIDEST = 32
_ROWS_PER_COORDINATE, _FEW_ROWS = 8, 200


def sweep_if_narrow(equations: VaryingEquations, places: np.ndarray, length: int, across: int) -> "Sweep | None":
    has_few_rows = len(equations.weight_sources) <= _FEW_ROWS + _ROWS_PER_COORDINATE * len(places)
    return Sweep(equations, places, length) if across <= _WIDEST and has_few_rows else None


class Sweep:
    """A `SquaresSolver`. Coordinates whose `places` are below `length` are in the chain, and the rest are shared."""

    def __init__(self, equations: VaryingEquations, places: np.ndarray, length: int) -> None:
        place = np.where(equations.coordinates == RESPONSE, len(places), places[equations.coordinates])
        in_chain, rows = place < length, equations.rows
        first = np.full(len(equations.weight_sources), length)
        np.minimum.at(first, rows[in_chain], place[in_chain])
        width = int((place - first[rows])[in_chain].max(initial=0)) + 1
        # The columns of the chain are used over and over, each by one coordinate of the window at a time.
        columns = np.where(in_chain, place % width, place - length + width)

        # A short row goes before a longer one, whose later coordinates it would otherwise take on.
        last = np.zeros(len(first), int)
        np.maximum.at(last, rows[in_chain], place[in_chain])
        row_order, term_order = np.lexsort((last, first)), np.lexsort((rows, last[rows], first[rows]))
        ends = np.cumsum(np.bincount(rows, minlength=len(first))[row_order])
        self._rows = np.column_stack([first[row_order], ends, equations.weight_sources[row_order]])
        self._terms = np.column_stack([columns, equations.sources])[term_order]
        self._values = equations.values[term_order]
        self._shape = length, width, len(places) - length

    @np.errstate(all="ignore")
    def __call__(self, table: np.ndarray) -> LeastSquares:
        # Importing the loop compiles or loads it, which a closed form should not wait for.
        from .sweep_loop import sweep

        pieces = (table[:, start : start + _NODES_AT_ONCE].copy() for start in range(0, table.shape[1], _NODES_AT_ONCE))
        found = np.hstack([sweep(self._rows, self._terms, self._values, piece, *self._shape) for piece in pieces])
        log_determinant, squares, of_slopes, response_terms = found
        length, _, shared = self._shape
        of_response = np.maximum(response_terms / (squares + length + shared), 1)
        has_digits = of_slopes * of_response < _MOST_CANCELLED**2
        return LeastSquares(log_determinant, np.where(has_digits, squares, np.nan))
