"""Draws mapped to uniforms through marginals alone, since nodes give no conditional cdfs.

Each value's own marginal tests its location and shape. Marginals of linear combinations test the correlations.
"""

from itertools import combinations, pairwise

import numpy as np
from scipy import special

from .sample import Sample

_LEVELS = special.ndtr(np.linspace(-4.5, 4.5, 361))
# Up to this many values, every pair is combined. Beyond it, each is combined with its neighbour.
_EVERY_PAIR = 6
_MOST_CORRELATION = 1 - 1e-9


class Projections:
    """From a sample with its nodes' `values`, as (node, axis).

    Attributes
    ----------
    axes
        For each column of uniforms, the axis that it is most about. The first columns are the axes' own marginals.
    """

    def __init__(self, sample: Sample, values: np.ndarray) -> None:
        self._quantiles = [sample.quantiles(column, _LEVELS) for column in values.T]
        # An entry above a Cholesky factor's diagonal is always 0.
        self._varying = np.flatnonzero([np.ptp(quantiles) > 0 for quantiles in self._quantiles])
        scores = self._scores(values)
        correlations = np.atleast_2d(np.cov(scores.T, aweights=sample.weights))
        # Each score less what the earlier ones predict of it.
        residuals = np.linalg.inv(
            np.linalg.cholesky(correlations + (1 - _MOST_CORRELATION) * np.eye(len(correlations)))
        )
        count = len(residuals)
        pairs = list(combinations(range(count), 2) if count <= _EVERY_PAIR else pairwise(range(count)))
        self._directions = np.vstack([residuals[1:], *(residuals[first] + residuals[last] for first, last in pairs)])
        self._projected = [sample.quantiles(scores @ direction, _LEVELS) for direction in self._directions]
        self.axes = np.concatenate(
            [np.arange(values.shape[1]), self._varying[[*range(1, count), *(last for _, last in pairs)]]]
        )

    def _scores(self, values: np.ndarray) -> np.ndarray:
        """Each value's Normal score, so that heavy tails and skew do not hide a correlation."""
        scores = [np.interp(values[:, axis], self._quantiles[axis], special.ndtri(_LEVELS)) for axis in self._varying]
        return np.nan_to_num(np.column_stack(scores))

    def uniforms(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        columns = np.hstack([values, self._scores(values) @ self._directions.T]).T
        tables = self._quantiles + self._projected
        return np.column_stack([_randomised_cdf(x, table, rng) for x, table in zip(columns, tables, strict=True)])


def _randomised_cdf(x: np.ndarray, quantiles: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A value that many nodes share, by rounding or by construction, is spread over the mass that they hold."""
    below = np.interp(np.nextafter(x, -np.inf), quantiles, _LEVELS)
    return below + rng.random(len(x)) * (np.interp(x, quantiles, _LEVELS) - below)
