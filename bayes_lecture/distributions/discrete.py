"""The base class for distributions over a range of integers."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from bayes_lecture.errors import NoExactSolution

from .base import Bounds
from .expectations import add_up
from .special import Result, Values
from .univariate import Univariate

# Probabilities this close, relatively, are equal: a cdf of exactly ½ must be the median despite rounding.
ROUNDING = 1e-13
# Beyond this, floats skip integers.
_LARGEST_COUNT = 2.0**53
TOO_IMPROBABLE = "This value is too improbable for its logarithm to be known. pmf() still holds. Try score()."
LOST_DIGITS = 1e-6
"""A log probability that the last bit of a parameter moves by more than this is not known."""


class Discrete(Univariate):
    """Define `_log_density`, `_cdf`, `_sf`, `_mean`, `_var`, `_support`, `_rvs` and `_turning_point`."""

    discrete = True
    _why_no_mode = "two or more values are equally probable"

    def pmf(self, x: ArrayLike) -> Result:
        return np.exp(self.log_density(x))

    @np.errstate(all="ignore")
    def logpmf(self, x: ArrayLike) -> Result:
        """A probability that is right to a small absolute error may still have no digits of its own."""
        found, nudged = self.log_density(x), self.nudged()
        is_rounded = nudged is not self and np.any(abs(nudged.log_density(x) - found) > LOST_DIGITS)
        if is_rounded or (self.error and np.any((found < np.log(self.error)) & self._may_take(x))):
            raise NoExactSolution(TOO_IMPROBABLE)
        return found

    def _may_take(self, x: ArrayLike) -> Values:
        x, (lower, upper) = self._floats(x), self._support()
        return (lower <= x) & (x <= upper) & (x == np.floor(x))

    def _turning_point(self) -> Values:
        """The real number t for which pmf(k) ≥ pmf(k − 1) exactly when k ≤ t."""
        raise NotImplementedError

    def _log_density_anywhere(self, x: Values) -> Values:
        return np.where(x > np.floor(x), -np.inf, super()._log_density_anywhere(x))

    def _cdf_anywhere(self, x: Values) -> Values:
        return super()._cdf_anywhere(np.floor(x))

    def _sf_anywhere(self, x: Values) -> Values:
        return super()._sf_anywhere(np.floor(x))

    def _ppf(self, q: Values) -> Values:
        return self._quantile(q, 1 - q)

    def _isf(self, q: Values) -> Values:
        return self._quantile(1 - q, q)

    def _quantile(self, below: Values, above: Values) -> Values:
        def reached(k: Values) -> Values:
            by_cdf = self._cdf_anywhere(k) >= below * (1 - ROUNDING)
            far_right = above < 1e-3
            if not np.any(far_right):
                return by_cdf
            return np.where(far_right, self._sf_anywhere(k) <= above * (1 + ROUNDING), by_cdf)

        # Cantelli's inequality brackets the quantile, if there is a variance.
        lower, upper = self._support()
        mean, var = self._mean(), self._var()
        low = np.fmax(lower, np.floor(mean - np.sqrt(var * above / below)) - 1)
        high = np.fmin(upper, np.ceil(mean + np.sqrt(var * below / above)) + 1)
        return first_integer(reached, np.where(np.isnan(mean), np.nan, low), high)

    def _peak(self) -> Values:
        return np.clip(np.floor(self._turning_point()), *self._support())

    def _mode(self) -> Values:
        lower, upper = self._support()
        turn = self._turning_point()
        nearest = np.round(turn)
        tied = (abs(turn - nearest) <= 4 * np.spacing(nearest)) & (nearest > lower) & (nearest <= upper)
        return np.where(tied, np.nan, self._peak())

    def _hdi(self, prob: Values) -> Bounds:
        """The fewest consecutive values that hold `prob`; of several such runs, the most probable."""
        lower, upper = self._support()
        peak = self._peak()

        def best_start(width: Values) -> Values:
            def sliding_loses(start: Values) -> Values:
                return self._log_density_anywhere(start + width + 1) <= self._log_density_anywhere(start)

            return first_integer(sliding_loses, np.maximum(lower, peak - width), np.minimum(peak, upper - width))

        def holds_enough(width: Values) -> Values:
            start = best_start(width)
            mass = self._cdf_anywhere(start + width) - self._cdf_anywhere(start - 1)
            return mass >= prob * (1 - ROUNDING)

        left, right = self._interval(prob)
        width = first_integer(holds_enough, 0 * left, right - left)
        start = best_start(width)
        return start, start + width

    def _expect(self, function: Callable[..., Values], *arguments: Values | Univariate) -> Values:
        lower, upper = self._support()
        if not np.all(upper - lower <= 1000):
            lower, upper = self._ppf(1e-16), self._isf(1e-16)
        return add_up(self, lower, upper, function, *arguments)


def first_integer(holds: Callable[[Values], Values], low: Values, high: Values) -> Values:
    """The least integer in [low, high] from which `holds` is true, or `high`. Elementwise, by bisection."""
    low, high = np.broadcast_arrays(low, high)
    while (searching := low < high).any():
        if np.any(low[searching] >= _LARGEST_COUNT - 1):
            raise NoExactSolution("The answer is a count above 9e15, where floats cannot tell integers apart.")
        # With no usable upper bound, gallop.
        galloping = 4 * low + 16
        halfway = low + np.floor((high - low) / 2)
        middle = np.where(high >= _LARGEST_COUNT, galloping, halfway)
        middle = np.where(searching, np.minimum(middle, _LARGEST_COUNT - 1), low)
        found = np.asarray(holds(middle))
        low = np.where(searching & ~found, middle + 1, low)
        high = np.where(searching & found, middle, high)
    return low
