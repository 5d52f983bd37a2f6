"""What a distribution can say about its ends and its moments, if it comes from a sum that was cut short."""

import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from bayes_lecture.errors import NoExactSolution, UndefinedEstimateWarning

from .special import Result
from .univariate import Univariate

LEAST_TAIL = 1e-18
"""A lighter tail may owe its quantile to the states that were left out."""
PAST_THE_SUM = "This quantile may lie past the end of the sum. Tails of 1e-18 or more have one."


class PartlySummed(Univariate):
    """It is like any other distribution unless something is `left_out`."""

    left_out: float = 0.0
    """A bound on the probability of the states that were left out, as those of an endless sum are."""
    bounds: tuple[float, float] = (np.inf, -np.inf)
    """No value in those states lies outside these."""
    known_moments: int = 2
    """Of the mean and the variance. The values in those states may be large enough to make up for their probability."""

    def _answer_if_known(self, order: int, moment: Result) -> Result:
        if order <= self.known_moments:
            return moment
        message = "A moment is NaN: it may come from counts past the end of the sum. The quantiles hold."
        warnings.warn(message, UndefinedEstimateWarning, stacklevel=3)
        return moment * np.nan

    def mean(self) -> Result:
        return self._answer_if_known(1, super().mean())

    def var(self) -> Result:
        return self._answer_if_known(2, super().var())

    def without_moments(self) -> Self:
        """A copy whose mean and variance are NaN."""
        return self._with(known_moments=0)

    def bounded_by(self, low: float, high: float) -> Self:
        """A copy with these `bounds`."""
        return self._with(bounds=(low, high))

    def support(self) -> tuple[Result, Result]:
        low, high = super().support()
        return np.minimum(low, self.bounds[0]), np.maximum(high, self.bounds[1])

    def ppf(self, q: ArrayLike) -> Result:
        found = super().ppf(q)
        return self._with_open_ends(found, q, *self.support()) if self.left_out else found

    def isf(self, q: ArrayLike) -> Result:
        found = super().isf(q)
        return self._with_open_ends(found, q, *self.support()[::-1]) if self.left_out else found

    def _with_open_ends(self, quantiles: Result, q: ArrayLike, at_zero: Result, at_one: Result) -> Result:
        levels = self._floats(q, "q")
        if np.any((levels > 0) & (levels < LEAST_TAIL) & (at_zero != quantiles)):
            raise NoExactSolution(PAST_THE_SUM)
        return np.select([levels == 0, levels == 1], [at_zero, at_one], quantiles)[()]
