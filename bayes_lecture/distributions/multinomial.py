"""Counts of K outcomes in n trials."""

from typing import ClassVar

import numpy as np

from .compound import BetaBinomial
from .counts import Binomial, NegativeBinomial, Poisson
from .dirichlet import Dirichlet, sum_of_others
from .discrete import Discrete
from .multivariate import Multivariate
from .record import Shape, parametrised
from .special import Values


class _CountsWithTotal(Multivariate):
    """Independent counts, given that they add up to n."""

    n: Values
    discrete = True
    _why_no_mode = "two or more vectors of counts are equally probable"

    def _independent(self) -> tuple[Discrete, Discrete]:
        """The distributions of those counts, and of their sum."""
        raise NotImplementedError

    @property
    def _trials(self) -> np.ndarray:
        return np.expand_dims(self.n, -1)

    def _log_density(self, x: np.ndarray) -> Values:
        counts, total = self._independent()
        conditional = np.sum(counts._log_density_anywhere(x), -1) - total._log_density(self.n)
        return np.where(x.sum(-1) == self.n, conditional, -np.inf)

    def _entropy(self) -> Values:
        counts, total = self._independent()
        expected = self._elementwise()._expect(lambda k, count: count._log_density(k), counts)
        return total._log_density(self.n) - expected.sum(-1)


@parametrised
class Multinomial(_CountsWithTotal):
    n: Values
    p: np.ndarray

    own_axes: ClassVar[dict[str, int]] = {"p": 1}

    @property
    def event_shape(self) -> Shape:
        return self.p.shape[-1:]

    def _elementwise(self) -> Binomial:
        return Binomial(self._trials, self.p)

    def _independent(self) -> tuple[Discrete, Discrete]:
        return Poisson(self._trials * self.p), Poisson(self.n)

    def _mode(self) -> Values:
        return _apportion(self._trials, self.p)

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        return rng.multinomial(np.asarray(self.n, np.int64), self.p / self.p.sum(-1, keepdims=True), size)


@parametrised
class DirichletMultinomial(_CountsWithTotal):
    """Multinomial(n, p) with p ~ Dirichlet(a)."""

    n: Values
    a: np.ndarray

    own_axes: ClassVar[dict[str, int]] = {"a": 1}

    @property
    def event_shape(self) -> Shape:
        return self.a.shape[-1:]

    def _elementwise(self) -> BetaBinomial:
        return BetaBinomial(self._trials, self.a, sum_of_others(self.a))

    def _independent(self) -> tuple[Discrete, Discrete]:
        counts = NegativeBinomial.from_mean(self._trials * self.a / self.a.sum(-1, keepdims=True), self.a)
        return counts, NegativeBinomial.from_mean(self.n, self.a.sum(-1))

    def _mode(self) -> Values:
        # One more of outcome k multiplies the probability by 1 + (a[k] − 1) / (count[k] + 1).
        largest = self.a.max(-1, keepdims=True)
        is_largest = self.a == largest
        tied = (is_largest.sum(-1, keepdims=True) > 1) & (self._trials > 0)
        winner_takes_all = np.where(tied, np.nan, self._trials * is_largest)
        return np.where(largest <= 1, winner_takes_all, _apportion(self._trials, np.maximum(self.a - 1, 0)))

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        return Multinomial(self.n, Dirichlet(self.a)._rvs(size, rng))._rvs(size, rng)


def _apportion(n: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Give each of n counts in turn to the greatest weight / (count + 1); NaN if a tie decides the last."""
    # Every outcome gets at least its quota rounded down, which leaves fewer counts than outcomes.
    counts = np.floor(n * weights / weights.sum(-1, keepdims=True))
    while (unfinished := counts.sum(-1, keepdims=True) < n).any():
        winner = np.argmax(weights / (counts + 1), -1, keepdims=True)
        counts += unfinished & (np.arange(weights.shape[-1]) == winner)
    weakest_given = np.where(counts > 0, weights / counts, np.inf).min(-1, keepdims=True)
    strongest_denied = (weights / (counts + 1)).max(-1, keepdims=True)
    return np.where(strongest_denied >= weakest_given * (1 - 1e-15), np.nan, counts)
