"""Least squares of crossed effects, from AᵀA. Each leaf meets only a few shared coordinates."""

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack

from .varying import RESPONSE, LeastSquares, VaryingEquations

_EPS = np.finfo(float).eps
# Rounding may move the log of an integral by the first, and by the second as a share of its squares.
_MOST_ERROR, _LAST_DIGITS = 1e-7, 1e-14
# How many roundings the error of a pivot is reckoned at, and that of the squares.
_IN_A_PIVOT, _IN_THE_SQUARES = 100, 4
# Squares this large have no digit left for a determinant, so a small ridge may keep the matrix positive.
_VAST, _RIDGE = 1e15, 1e-12
_NODES_AT_ONCE = 32


class CrossedSquares:
    """A `SquaresSolver`. Each coordinate whose place is below `leaves` is a leaf, and the rest are shared."""

    def __init__(self, equations: VaryingEquations, places: np.ndarray, leaves: int) -> None:
        size, count = len(places) + 1, len(equations.rows)
        place = np.where(equations.coordinates == RESPONSE, size - 1, places[equations.coordinates])
        in_row = sparse.csr_array((np.ones(count), (np.arange(count), equations.rows)))
        left, right = (in_row @ in_row.T).nonzero()
        left, right = (x[place[left] <= place[right]] for x in (left, right))
        # Each cell of the upper triangle of [A, b]ᵀ[A, b] is a sum of multiples of a few products from the table.
        sources = equations.weight_sources[equations.rows[left]], equations.sources[left], equations.sources[right]
        shape = (max(x.max() for x in sources) + 1,) * 3
        products, product = np.unique(np.ravel_multi_index(sources, shape), return_inverse=True)
        cells, cell = np.unique(place[left] * size + place[right], return_inverse=True)
        self._products = np.array(np.unravel_index(products, shape))
        self._multiples = sparse.csr_array((equations.values[left] * equations.values[right], (cell, product)))
        self._starts, self._columns = np.searchsorted(cells, size * np.arange(size + 1)), cells % size - leaves
        # Unsigned, so that the loop need not look for indices that count from the end.
        self._columns = self._columns.astype(np.uint64)
        self._leaves, self._across = leaves, size - leaves

    @np.errstate(all="ignore")
    def __call__(self, table: np.ndarray) -> LeastSquares:
        products, found = table[self._products].prod(axis=0), list[tuple[float, float]]()
        for start in range(0, table.shape[1], _NODES_AT_ONCE):
            cells = self._multiples @ products[:, start : start + _NODES_AT_ONCE]
            found += map(self._at_node, cells.T.copy())
        return LeastSquares(*np.transpose(found))

    def _at_node(self, cells: np.ndarray) -> tuple[float, float]:
        # Importing the loop compiles or loads it, which other models should not wait for.
        from .crossed_loop import without_leaves

        of_leaves, squared_lengths = np.split(cells[self._starts[:-1]], [self._leaves])
        left = without_leaves(cells, self._starts, self._columns, self._leaves)
        is_vast = squared_lengths[-1] > _VAST
        if is_vast:
            left[np.diag_indices(self._across)] += _RIDGE * squared_lengths
        root, failure = lapack.dpotrf(left.T, lower=True, clean=False, overwrite_a=True)
        pivots = root.diagonal() ** 2
        log_determinant, squares = np.log(of_leaves).sum() + np.log(pivots[:-1]).sum(), pivots[-1]

        # The solution, with −1 for the response, shows how large the terms were that have cancelled in the squares.
        solution = blas.dtrsv(root, np.append(np.zeros(self._across - 1), root[-1, -1]), lower=True, trans=True)
        terms = squared_lengths @ solution**2
        error = _EPS * (_IN_A_PIVOT * np.max(squared_lengths[:-1] / pivots[:-1]) + _IN_THE_SQUARES * terms)
        has_digits = error < _MOST_ERROR + _LAST_DIGITS * squares or (squares > _VAST and squares > 1e-3 * terms)
        is_spoiled_by_ridge = is_vast and squares <= _VAST
        return log_determinant, squares if has_digits and not failure and not is_spoiled_by_ridge else np.nan
