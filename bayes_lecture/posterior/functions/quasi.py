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
_STRETCH = 2
# Of a long vector, each draw stretches about so many numbers. With more, few draws would have any weight.
_MOST_STRETCHED = 4


def sobol_points(count: int, numbers: int, rng: np.random.Generator) -> np.ndarray:
    """As (point, column), and never 0 or 1. Each of the `numbers` in a draw may take two columns."""
    return scipy.stats.qmc.Sobol(min(2 * numbers + 1, _MOST_COLUMNS), rng=rng).random(count) + 2.0**-31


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


class Stretched(QuasiRandom):
    """Draws whose Normal scores are too large, so that they reach far. It adds to each row's `log_weights`."""

    def __init__(self, log_weights: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> None:
        super().__init__(np.empty((0, 0)), rng)
        self._log_weights, self._rows, self._rng = log_weights, rows, rng

    def of_rows(self, rows: np.ndarray) -> "Stretched":
        return Stretched(self._log_weights, self._rows[rows], self._rng)

    def _next(self, size: Size, at_random: Function, ppf: Function, *parameters: Values) -> np.ndarray:
        draws = np.array(at_random(*parameters, size))
        if draws.shape[:1] != self._rows.shape:
            return draws
        is_stretched = self._rng.random(draws.shape) * math.prod(draws.shape[1:]) < _MOST_STRETCHED
        scores = self._rng.standard_normal(np.count_nonzero(is_stretched))
        own = (np.broadcast_to(x, draws.shape)[is_stretched] for x in parameters)
        draws[is_stretched] = ppf(*own, special.ndtr((_STRETCH * scores).clip(-8, 8)))
        log_ratios = math.log(_STRETCH) - (_STRETCH**2 - 1) * scores**2 / 2
        np.add.at(self._log_weights, self._rows[np.nonzero(is_stretched)[0]], log_ratios)
        return draws
