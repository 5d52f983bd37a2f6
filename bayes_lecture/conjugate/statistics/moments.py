"""First and second moments of weighted rows, by cell, kept so that no digit cancels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bayes_lecture.distinct import distinct
from bayes_lecture.errors import NoExactSolution
from bayes_lecture.threads import in_threads

from .pivoting import are_stiff, pivoted
from .triangular import triangularise

# Numbers in a block that stays in the processor's cache.
_BLOCK = 2**17
# NumPy lets go of the interpreter only for more than 500 dot products, so a long column is cut into squares.
_SIDE = 512
_ROUNDING = 1e-14


@dataclass(frozen=True, eq=False)
class Moments:
    """For each cell: an `origin` among its rows, and the triangular `factor` of weight × [1, row − origin].

    The factor's first row holds the total weight and the mean; the rest is the root of the centred scatter.
    In a stack, one more axis comes before that of the cells.
    """

    count: np.ndarray
    origin: np.ndarray
    factor: np.ndarray

    @classmethod
    def of(
        cls,
        columns: Sequence[np.ndarray],
        weight: np.ndarray,
        cells: np.ndarray | None,
        count: int,
        rows: int,
    ) -> "Moments":
        """`columns` and `weight` are flat, and have one element where every row has the same. No `cells` means one."""
        if rows == 0:
            return cls(np.zeros(0), np.zeros((0, len(columns))), np.zeros((0, len(columns) + 1, len(columns) + 1)))
        varying = [j for j, x in enumerate(columns) if x.size > 1]
        step = max(_BLOCK // (1 + len(varying)), 8 * len(columns))
        if cells is None and rows > step:
            if varying == [len(columns) - 1] and weight.size == 1:
                blocks = [_of_last_column(columns, weight)]
            else:
                parts = [slice(start, min(start + step, rows)) for start in range(0, rows, step)]
                blocks = in_threads(lambda x: cls.of(*_block(columns, weight, x), None, 1, x.stop - x.start), parts)
            joined = concatenate(blocks)
            return joined.pooled(np.zeros(len(joined.count), int), 1)

        example = np.zeros(count, int)
        if are_stiff(weight):
            # About a light row, a heavy one would swamp every column.
            order = np.argsort(weight)
            example[np.zeros(rows, int) if cells is None else cells[order]] = order
        elif cells is not None:
            example[cells] = np.arange(rows)
        origin = np.array([x[example] if x.size > 1 else np.full(count, x[0]) for x in columns], float).T
        shifted = np.empty((1 + len(varying), rows))
        shifted[0] = 1
        for out, j in zip(shifted[1:], varying, strict=True):
            np.subtract(columns[j], origin[0, j] if cells is None else origin[:, j][cells], out=out)
        if weight.size > 1:
            shifted *= weight
        factor = _embedded(_factors(shifted, cells, count, weight), [0, *(j + 1 for j in varying)], len(columns) + 1)
        totals = np.full(1, rows) if cells is None else np.bincount(cells, minlength=count)
        if weight.size == 1:
            factor *= weight[0]
        moments = cls(totals.astype(float), origin, factor)
        # Householder's method leaves a row of data at the pivot of a constant column. Pooling clears it away.
        has_stray_row = cells is None and factor[0, ~factor[0].any(axis=0)].any()
        return moments.pooled(np.zeros(1, int), 1) if has_stray_row else moments

    def pooled(self, cells: np.ndarray, count: int) -> "Moments":
        """The moments when each cell joins the new cell that `cells` names."""
        width = self.factor.shape[-1]
        origin = np.zeros((count, width - 1), order="F")
        of_a_row = self.factor[:, 0, 0] / np.sqrt(np.maximum(self.count, 1))
        order = np.argsort(of_a_row) if are_stiff(of_a_row) else slice(None)
        origin[cells[order]] = self.origin[order]
        shifts = self.origin - origin[cells]
        # A column that is constant within every cell, such as an intercept, needs no work.
        used = [0, *(j for j in range(1, width) if shifts[:, j - 1].any() or self.factor[:, :, j].any())]
        columns = np.stack([self.factor[:, :, j] for j in used])
        columns[1:, :, 0] += columns[0, :, 0] * shifts.T[np.array(used[1:], int) - 1]
        columns = columns.reshape(len(used), -1)
        filled = np.flatnonzero(columns.any(axis=0))
        pooled = _factors(columns.take(filled, axis=1), cells[filled // width], count, of_a_row)
        return Moments(np.bincount(cells, self.count, count), origin, _embedded(pooled, used, width))

    def reshaped(self, cells: tuple[int, ...]) -> "Moments":
        """With these axes in place of those of the cells."""
        origin = self.origin.reshape(cells + self.origin.shape[-1:])
        return Moments(self.count.reshape(cells), origin, self.factor.reshape(cells + self.factor.shape[-2:]))

    def plus(self, other: "Moments") -> "Moments":
        """Each cell pooled with the same one of the `other`. One without rows must not become the origin."""
        other = Moments(other.count, np.where(other.count[..., None] > 0, other.origin, self.origin), other.factor)
        size = self.count.size
        both = concatenate([self.reshaped((size,)), other.reshaped((size,))])
        return both.pooled(np.tile(np.arange(size), 2), size).reshaped(self.count.shape)

    def centred(self) -> "Moments":
        """The same moments about the mean, which gives away no row. The factor keeps the mean's last digits."""
        mean, factor = self.mean, self.factor.copy()
        factor[:, 0, 1:] -= factor[:, :1, 0] * (mean - self.origin)
        return Moments(self.count, mean, factor)

    @property
    def weight(self) -> np.ndarray:
        """The sum of squared weights."""
        return self.factor[..., 0, 0] ** 2

    @property
    def mean(self) -> np.ndarray:
        return self.origin + self.factor[:, 0, 1:] / self.factor[:, :1, 0]

    @property
    def magnitudes(self) -> np.ndarray:
        """Roughly the weighted length of each column of each cell."""
        return np.abs(self.origin) * self.factor[..., :1, 0] + np.abs(self.factor[..., 1:]).sum(axis=-2)

    def equations(self, cell: np.ndarray, place: np.ndarray) -> np.ndarray:
        """Some of the rows about zero, for a least-squares fit of the last column on the others."""
        rows = self.factor[..., cell, place, :]
        equations = rows[..., 1:] + rows[..., :1] * self.origin[..., cell, :]
        # A column that earlier ones explain exactly, as the last of all dummies is, keeps a pivot of rounding error.
        # Under a very wide prior, that would be fitted to the residual.
        later = np.flatnonzero((place > 1) & (place < equations.shape[-1]))
        if len(later):
            lengths = np.linalg.norm(self.factor, axis=-2)[..., cell[later], place[later]]
            equations[..., later, place[later] - 1] *= rows[..., later, place[later]] >= _ROUNDING * lengths
        return equations

    def rows_about(self, centre: np.ndarray | float) -> np.ndarray:
        """A few rows for each cell with the same sums of squares and products as its rows minus `centre`."""
        return self.factor[:, :, 1:] + self.factor[:, :, :1] * (self.origin - centre)[..., None, :]

    def combined(self, coefficients: np.ndarray) -> np.ndarray:
        """A few numbers for each cell whose squares add up to those of row · coefficients."""
        if self.count.ndim > 1:
            at_origin = np.vecdot(self.origin, coefficients)[..., None]
            return np.matvec(self.factor[..., 1:], coefficients) + self.factor[..., 0] * at_origin
        # Where there are many points, they are the columns of one product for each cell.
        points = coefficients[..., None] if coefficients.ndim == 2 else np.moveaxis(coefficients, -3, -1)
        at_origin = (self.origin[..., None] * points).sum(axis=-2, keepdims=True)
        combined = self.factor[:, :, 1:] @ points + self.factor[:, :, :1] * at_origin
        return combined[..., 0] if coefficients.ndim == 2 else np.moveaxis(combined, -1, -3)


class TooStiff(NoExactSolution):
    """Weights are so far apart that rows cannot be reduced."""


def _factors(columns: np.ndarray, cells: np.ndarray | None, count: int, weights: np.ndarray) -> np.ndarray:
    if not are_stiff(weights):
        return triangularise(columns, cells, count)
    factors = pivoted(columns, cells, count, len(columns))
    pivots = np.diagonal(factors, axis1=-2, axis2=-1)
    # Such a pivot will be taken for rounding error. Where the weights are this far apart, it may not be.
    # Their squares may overflow, which hypot avoids.
    is_tiny = (pivots > 0) & (pivots < _ROUNDING * np.hypot.reduce(factors, axis=-2))
    if is_tiny.any() and are_stiff(weights ** (1 / 3)):
        raise TooStiff("Some rows have sds so far below the others' that rounding would decide the answer.")
    return factors


def _of_last_column(columns: Sequence[np.ndarray], weight: np.ndarray) -> Moments:
    """One cell for each block of the only column that varies, at about the speed of reading it once.

    About one of its own values, a block's sum of squares cancels at most as many digits as the block's length has.
    """
    y, ones = columns[-1], np.ones(_SIDE)

    def sums(start: int) -> tuple[float, ...]:
        block, shifted = y[start : start + _SIDE**2], np.empty(_SIDE**2)
        np.subtract(block, block[0], out=shifted[: len(block)], dtype=float)
        shifted[len(block) :] = 0
        runs = shifted.reshape(_SIDE, _SIDE)
        return len(block), block[0], np.vecdot(runs, ones).sum(), np.vecdot(runs, runs).sum()

    count, first, total, squares = np.array(in_threads(sums, range(0, len(y), _SIDE**2)), float).T
    factor = np.zeros((len(count), len(columns) + 1, len(columns) + 1))
    factor[:, 0, 0], factor[:, 0, -1] = np.sqrt(count), total / np.sqrt(count)
    factor[:, -1, -1] = np.sqrt(np.maximum(squares - total**2 / count, 0))
    origin = np.column_stack([*(np.full(len(count), x[0]) for x in columns[:-1]), first])
    return Moments(count, origin, factor * weight[0])


def _block(columns: Sequence[np.ndarray], weight: np.ndarray, rows: slice) -> tuple[list[np.ndarray], np.ndarray]:
    *parts, weight = (x[rows] if x.size > 1 else x for x in (*columns, weight))
    return parts, weight


def _embedded(factors: np.ndarray, positions: list[int], width: int) -> np.ndarray:
    if len(positions) == width:
        return factors
    # Like the factors, with the cells side by side in memory.
    full = np.zeros((len(factors), width, width), order="F")
    full[:, np.array(positions, int)[:, None], positions] = factors
    return full


def concatenate(parts: Sequence[Moments]) -> Moments:
    return Moments(*(np.concatenate([getattr(x, name) for x in parts]) for name in ("count", "origin", "factor")))


def flat(array: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    """An array that broadcasts to `shape`, as a column for `Moments.of`."""
    array = np.asarray(array)
    return array.reshape(1) if array.size == 1 else np.broadcast_to(array, shape).reshape(math.prod(shape))


def find_cells(keys: Sequence[np.ndarray], rows: int) -> tuple[np.ndarray | None, np.ndarray]:
    """Each row's cell, or None if there is one, and each cell's key. Cells are sorted by key; keys are ≥ −1."""
    if rows == 0:
        return None, np.zeros((0, len(keys)), int)
    cells, example = None, np.zeros(1, int)
    for key in (x for x in keys if x.size > 1):
        # A group's scale usually follows from its mean, and then splits no cell.
        if cells is not None and np.array_equal(key[example][cells], key):
            continue
        values, codes = distinct(key)
        if cells is not None:
            values, codes = distinct(cells * len(values) + codes)
        cells, example = codes, np.zeros(len(values), int)
        example[cells] = np.arange(rows)
    count = len(example)
    found = np.stack([x[example] if x.size > 1 else np.full(count, x[0]) for x in keys], axis=-1)
    return cells if count > 1 else None, found


def merge_cells(keys: Sequence[np.ndarray], moments: Sequence[Moments]) -> tuple[np.ndarray, Moments]:
    """Pool the cells that have the same key."""
    joined = np.concatenate(keys)
    cells, found = find_cells(list(joined.T), len(joined))
    return found, concatenate(moments).pooled(np.zeros(len(joined), int) if cells is None else cells, len(found))
