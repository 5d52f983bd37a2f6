"""Pareto, the posterior of a uniform's upper bound, and the predictive that goes with it."""

import numpy as np

from .base import Bounds
from .continuous import Unimodal
from .power_tails import PowerTail
from .record import Shape, parametrised
from .special import Values


@parametrised
class Pareto(Unimodal):
    """P(X > x) = (m / x)^alpha for x ≥ m."""

    alpha: Values
    m: Values

    _heavy_tailed = True

    def _log_ratio(self, x: Values) -> Values:
        # After many observations x / m is so near 1 that the division would round the answer away.
        return np.log1p((x - self.m) / self.m)

    def _support(self) -> Bounds:
        return self.m, np.inf

    def _log_density(self, x: Values) -> Values:
        return np.log(self.alpha / self.m) - (self.alpha + 1) * self._log_ratio(x)

    def _cdf(self, x: Values) -> Values:
        return -np.expm1(-self.alpha * self._log_ratio(x))

    def _sf(self, x: Values) -> Values:
        return np.exp(-self.alpha * self._log_ratio(x))

    def _ppf(self, q: Values) -> Values:
        return self.m * np.exp(-np.log1p(-q) / self.alpha)

    def _isf(self, q: Values) -> Values:
        return self.m * q ** (-1 / self.alpha)

    def _power_tails(self) -> list[PowerTail]:
        return [PowerTail(0.0, self.alpha, np.log(self.m), -1.0)]

    def _mean(self) -> Values:
        return self.m * self.alpha / np.maximum(self.alpha - 1, 0)

    def _var(self) -> Values:
        return self._mean() ** 2 / (self.alpha * np.maximum(self.alpha - 2, 0))

    def _entropy(self) -> Values:
        return np.log(self.m / self.alpha) + 1 + 1 / self.alpha

    def _hdi(self, prob: Values) -> Bounds:
        return self._ppf(0 * prob), self._ppf(prob)

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        return self._ppf(rng.random(size))

    def _power_moment(self, k: Values) -> tuple[Values, Values]:
        return self.m, np.where(k >= self.alpha, np.inf, -np.log1p(-k / self.alpha))

    def _log_mean_and_var(self) -> tuple[Values, Values]:
        return np.log(self.m) + 1 / self.alpha, 1 / self.alpha**2

    def _tilted_mode(self, k: Values) -> Values:
        return np.select([k < self.alpha + 1, k > self.alpha + 1], [self.m, np.inf], np.nan)


@parametrised
class UniformPareto(Unimodal):
    """Uniform(0, θ) with θ ~ Pareto(alpha, m): flat up to m, then a Pareto tail of mass 1 / (alpha + 1)."""

    alpha: Values
    m: Values

    _heavy_tailed = True
    _why_no_mode = "the density is flat from 0 to m"

    @property
    def _bound(self) -> Pareto:
        return Pareto(self.alpha, self.m)

    @property
    def _height(self) -> Values:
        return self.alpha / (self.alpha + 1) / self.m

    def _support(self) -> Bounds:
        return 0.0, np.inf

    def _log_density(self, x: Values) -> Values:
        return self._bound._log_density(np.maximum(x, self.m)) - np.log1p(self.alpha)

    def _cdf(self, x: Values) -> Values:
        return np.where(x <= self.m, x * self._height, 1 - self._sf(x))

    def _sf(self, x: Values) -> Values:
        tail = self._bound._sf(np.maximum(x, self.m)) / (self.alpha + 1)
        return tail + np.maximum(self.m - x, 0) * self._height

    def _ppf(self, q: Values) -> Values:
        return np.where(q <= self.m * self._height, q / self._height, self._isf(1 - q))

    def _isf(self, q: Values) -> Values:
        share_of_tail = q * (self.alpha + 1)
        return np.where(share_of_tail < 1, self._bound._isf(share_of_tail), (1 - q) / self._height)

    def _power_tails(self) -> list[PowerTail]:
        return [PowerTail(-np.log1p(self.alpha), self.alpha, np.log(self.m), -1.0)]

    def _mean(self) -> Values:
        return self._bound._mean() / 2

    def _var(self) -> Values:
        return self._bound._var() / 3 + self._bound._mean() ** 2 / 12

    def _mode(self) -> Values:
        return np.full(self.shape, np.nan)

    def _entropy(self) -> Values:
        return 1 / self.alpha - np.log(self._height)

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        return self._ppf(rng.random(size))

    def _power_moment(self, k: Values) -> tuple[Values, Values]:
        return self.m, np.where(k <= -1, np.inf, self._bound._power_moment(k)[1] - np.log1p(k))
