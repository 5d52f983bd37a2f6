"""A generator whose draws are spread more evenly than chance would have them."""

import math
from collections.abc import Callable

import numpy as np
import scipy  # Its packages are slow to import, and load on first use.
from scipy import special

from bayes_lecture.distributions.incomplete import beta_ppf, gamma_ppf
from bayes_lecture.distributions.special import Values

type Size = int | tuple[int, ...] | None
type Function = Callable[..., Values]

# Past this many numbers for each draw, an even spread gains little.
_MOST_COLUMNS = 48


def sobol_points(count: int, rng: np.random.Generator) -> np.ndarray:
    """As (point, column), and never 0 or 1."""
    return scipy.stats.qmc.Sobol(_MOST_COLUMNS, rng=rng).random(count) + 2.0**-31


class QuasiRandom(np.random.Generator):
    """Gives each draw the next numbers in its own row of `points`, through an inverse cdf.

    It is asked for the draws along a first axis. Any other request is answered at random, which is as right.
    """

    def __init__(self, points: np.ndarray, rng: np.random.Generator) -> None:
        super().__init__(rng.bit_generator)
        self._unused = points

    def of_rows(self, rows: np.ndarray) -> "QuasiRandom":
        """The generator for some of the draws."""
        return QuasiRandom(self._unused[rows], self)

    def _next(self, size: Size, at_random: Function, ppf: Function, *parameters: Values) -> np.ndarray:
        shape = () if size is None else tuple(np.atleast_1d(size))
        columns = math.prod(shape[1:])
        if shape[:1] != self._unused.shape[:1] or columns > self._unused.shape[1]:
            return np.asarray(at_random(*parameters, size))
        taken, self._unused = np.hsplit(self._unused, [columns])
        return np.asarray(ppf(*parameters, taken.reshape(shape)))

    def random(self, size: Size = None) -> np.ndarray:  # type: ignore[override]
        return self._next(size, super().random, np.array)

    def standard_normal(self, size: Size = None) -> np.ndarray:  # type: ignore[override]
        return self._next(size, super().standard_normal, special.ndtri)

    def standard_gamma(self, shape: Values, size: Size = None) -> np.ndarray:  # type: ignore[override]
        return self._next(size, super().standard_gamma, gamma_ppf, shape)

    def beta(self, a: Values, b: Values, size: Size = None) -> np.ndarray:  # type: ignore[override]
        return self._next(size, super().beta, beta_ppf, a, b)
