"""Counts of successes, failures and events, when their probability or rate is known."""

from dataclasses import field
from typing import Self

import numpy as np
from scipy import special

from .base import Bounds
from .discrete import Discrete
from .incomplete import beta_cdf, gamma_cdf, gamma_sf
from .record import Shape, parametrised
from .special import Values, log_binomial, log_poisson

_NEXT_TO_ONE = 1 - 1e-6


class _Trials(Discrete):
    """A count in trials that each succeed with probability p."""

    p: Values

    def nudged(self) -> Self:
        is_near = self.p > _NEXT_TO_ONE
        return self._with(p=np.where(is_near, np.nextafter(self.p, 0), self.p)) if np.any(is_near) else self


class _Successes(_Trials):
    """The number of successes in n trials."""

    n: Values
    p: Values

    def _support(self) -> Bounds:
        return 0.0, self.n

    def _log_density(self, k: Values) -> Values:
        return log_binomial(k, self.n - k, self.p, 1 - self.p)

    def _cdf(self, k: Values) -> Values:
        return beta_cdf(self.n - k, k + 1, 1 - self.p, self.p)

    def _sf(self, k: Values) -> Values:
        return beta_cdf(k + 1, self.n - k, self.p, 1 - self.p)

    def _mean(self) -> Values:
        return self.n * self.p

    def _var(self) -> Values:
        return self.n * self.p * (1 - self.p)

    def _turning_point(self) -> Values:
        return (self.n + 1) * self.p

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        return rng.binomial(np.asarray(self.n, np.int64), self.p, size)


@parametrised
class Binomial(_Successes):
    n: Values
    p: Values


@parametrised
class Bernoulli(_Successes):
    p: Values

    n = np.float64(1)


@parametrised
class Poisson(Discrete):
    mu: Values

    def _support(self) -> Bounds:
        return 0.0, np.inf

    def _log_density(self, k: Values) -> Values:
        return log_poisson(k, self.mu)

    def _cdf(self, k: Values) -> Values:
        return gamma_sf(k + 1, self.mu)

    def _sf(self, k: Values) -> Values:
        return gamma_cdf(k + 1, self.mu)

    def _mean(self) -> Values:
        return self.mu

    def _var(self) -> Values:
        return self.mu

    def _turning_point(self) -> Values:
        return self.mu

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        return rng.poisson(self.mu, size)


@parametrised
class ShiftedPoisson(Discrete):
    """A known number, `least`, plus a Poisson."""

    least: Values
    mu: Values

    def _support(self) -> Bounds:
        return self.least, np.inf

    def _log_density(self, k: Values) -> Values:
        return log_poisson(k - self.least, self.mu)

    def _cdf(self, k: Values) -> Values:
        return gamma_sf(k - self.least + 1, self.mu)

    def _sf(self, k: Values) -> Values:
        return gamma_cdf(k - self.least + 1, self.mu)

    def _mean(self) -> Values:
        return self.least + self.mu

    def _var(self) -> Values:
        return self.mu

    def _turning_point(self) -> Values:
        return self.least + self.mu

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        return np.asarray(self.least, int) + rng.poisson(self.mu, size)


@parametrised
class NegativeBinomial(Discrete):
    """The number of failures before the n-th success: a Poisson whose rate is a Gamma.

    After much data p is so near 1 that 1 − p has few digits. `from_mean` keeps them, in `q`.
    """

    n: Values
    p: Values
    q: Values = field(default=None, repr=False, kw_only=True)  # type: ignore[assignment]  # None means 1 − p.

    def __post_init__(self) -> None:
        if self.q is None:
            self.__dict__["q"] = 1 - np.asarray(self.p, float)
        super().__post_init__()

    @classmethod
    def from_mean(cls, mu: Values, alpha: Values) -> Self:
        """From PyMC's other parameters: the mean, and the shape of the Gamma."""
        total = np.add(mu, alpha)
        return cls(alpha, alpha / total, q=mu / total)

    @property
    def mu(self) -> Values:
        return self._mean()

    @property
    def alpha(self) -> Values:
        return self.n

    def _support(self) -> Bounds:
        return 0.0, np.inf

    def _log_density(self, k: Values) -> Values:
        return log_binomial(self.n, k, self.p, self.q) - np.log1p(k / self.n)

    def _cdf(self, k: Values) -> Values:
        return beta_cdf(self.n, k + 1, self.p, self.q)

    def _sf(self, k: Values) -> Values:
        return beta_cdf(k + 1, self.n, self.q, self.p)

    def _mean(self) -> Values:
        return self.n * self.q / self.p

    def _var(self) -> Values:
        return self._mean() / self.p

    def _turning_point(self) -> Values:
        return (self.n - 1) * self.q / self.p

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        return rng.poisson(rng.gamma(self.n, self.q / self.p, size), size)


@parametrised
class Geometric(_Trials):
    """The number of trials up to and including the first success."""

    p: Values

    def _support(self) -> Bounds:
        return 1.0, np.inf

    def _log_density(self, k: Values) -> Values:
        return np.log(self.p) + special.xlog1py(k - 1, -self.p)

    def _cdf(self, k: Values) -> Values:
        return -np.expm1(special.xlog1py(k, -self.p))

    def _sf(self, k: Values) -> Values:
        return np.exp(special.xlog1py(k, -self.p))

    def _mean(self) -> Values:
        return 1 / self.p

    def _var(self) -> Values:
        return (1 - self.p) / self.p**2

    def _entropy(self) -> Values:
        return -np.log(self.p) - special.xlog1py(1 - self.p, -self.p) / self.p

    def _turning_point(self) -> Values:
        return 0 * self.p

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        return rng.geometric(self.p, size)


@parametrised
class DiscreteUniform(Discrete):
    """Every whole number from `lower` to `upper`, both included, is as probable."""

    lower: Values
    upper: Values

    @property
    def _count(self) -> Values:
        return self.upper - self.lower + 1

    def _support(self) -> Bounds:
        return self.lower, self.upper

    def _log_density(self, k: Values) -> Values:
        return 0 * k - np.log(self._count)

    def _cdf(self, k: Values) -> Values:
        return (k - self.lower + 1) / self._count

    def _sf(self, k: Values) -> Values:
        return (self.upper - k) / self._count

    def _mean(self) -> Values:
        return (self.lower + self.upper) / 2

    def _var(self) -> Values:
        return (self._count**2 - 1) / 12

    def _entropy(self) -> Values:
        return np.log(self._count)

    def _turning_point(self) -> Values:
        return self.upper

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        return rng.integers(np.asarray(self.lower, np.int64), np.asarray(self.upper, np.int64), size, endpoint=True)
