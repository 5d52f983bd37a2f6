"""The successes in a sample that is drawn without replacement."""

import numpy as np

from .base import Bounds
from .discrete import Discrete
from .expectations import add_up
from .record import Shape, parametrised
from .special import Values, log_binomial

# By Hoeffding's bound, a count further than this times √n from its mean has a probability below the least float.
_REACH = 20


@parametrised
class HyperGeometric(Discrete):
    """The number of successes among n draws from a population of N, of which k are successes."""

    N: Values
    k: Values
    n: Values

    @property
    def _share(self) -> Values:
        return self.k / np.maximum(self.N, 1)

    def _support(self) -> Bounds:
        return np.maximum(self.n + self.k - self.N, 0), np.minimum(self.k, self.n)

    def _log_density(self, x: Values) -> Values:
        # Binomials keep their digits at any size, and their chance cancels.
        left, size = self.N - self.n, np.maximum(self.N, 1)
        chances = self.n / size, left / size
        of_successes = log_binomial(x, self.k - x, *chances)
        of_failures = log_binomial(self.n - x, left - self.k + x, *chances)
        return of_successes + of_failures - log_binomial(self.n, left, *chances)

    def _cdf(self, x: Values) -> Values:
        return self._between(-np.inf, x)

    def _sf(self, x: Values) -> Values:
        return self._between(x + 1, np.inf)

    def _between(self, first: Values, last: Values) -> Values:
        (lower, upper), reach = self._support(), _REACH * np.sqrt(self.n)
        first = np.maximum(first, np.maximum(lower, np.floor(self._mean() - reach)))
        last = np.minimum(last, np.minimum(upper, np.ceil(self._mean() + reach)))
        return np.minimum(add_up(self, first, np.maximum(last, first - 1), np.ones_like), 1)

    def _mean(self) -> Values:
        return self.n * self._share

    def _var(self) -> Values:
        return self._mean() * (1 - self._share) * (self.N - self.n) / np.maximum(self.N - 1, 1)

    def _turning_point(self) -> Values:
        return (self.n + 1) * (self.k + 1) / (self.N + 2)

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        good, bad, n = (np.asarray(x, np.int64) for x in (self.k, self.N - self.k, self.n))
        return rng.hypergeometric(good, bad, n, size)
