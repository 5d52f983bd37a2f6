"""Beta, and the odds of a Beta."""

import numpy as np
from scipy import special

from .base import Bounds
from .continuous import Unimodal
from .gamma import Gamma
from .incomplete import beta_cdf, beta_isf, beta_ppf
from .power_tails import PowerTail
from .record import Shape, parametrised
from .special import Values, digamma_difference, log_binomial, log_gamma_excess


def beta_log_density(a: Values, b: Values, x: Values, rest: Values) -> Values:
    """The log density of Beta(a, b) at x, where `rest` is 1 − x."""
    log_constant = np.log(a / (a + b) * b)
    saddle_point = log_binomial(a, b, x, rest) + log_constant - np.log(x * rest)
    near_edge = x * rest * (a + b) < 1e-300
    if not np.any(near_edge):
        return saddle_point
    direct = special.xlogy(a - 1, x) + special.xlogy(b - 1, rest) - special.betaln(a, b)
    return np.where(near_edge, direct, saddle_point)


@parametrised
class Beta(Unimodal):
    """Density ∝ x^(alpha − 1)·(1 − x)^(beta − 1)."""

    alpha: Values
    beta: Values

    _why_no_mode = "the density is flat (alpha = beta = 1) or has a peak at each end (both below 1)"

    def _support(self) -> Bounds:
        return 0.0, 1.0

    def _log_density(self, x: Values) -> Values:
        return beta_log_density(self.alpha, self.beta, x, 1 - x)

    def _cdf(self, x: Values) -> Values:
        return beta_cdf(self.alpha, self.beta, x, 1 - x)

    def _sf(self, x: Values) -> Values:
        return beta_cdf(self.beta, self.alpha, 1 - x, x)

    def _ppf(self, q: Values) -> Values:
        return beta_ppf(self.alpha, self.beta, q)

    def _isf(self, q: Values) -> Values:
        return beta_isf(self.alpha, self.beta, q)

    def _power_tails(self) -> list[PowerTail]:
        return BetaPrime(self.alpha, self.beta)._power_tails()[:1]

    def _mean(self) -> Values:
        return self.alpha / (self.alpha + self.beta)

    def _var(self) -> Values:
        total = self.alpha + self.beta
        return self.alpha / total * self.beta / total / (total + 1)

    def _entropy(self) -> Values:
        # Two independent Gammas are a Beta and their sum, also independent.
        total = self.alpha + self.beta
        parts = Gamma(self.alpha, 1)._entropy() + Gamma(self.beta, 1)._entropy()
        return parts - Gamma(total, 1)._entropy() - special.digamma(total)

    def _u_shaped(self) -> Values:
        return (self.alpha < 1) & (self.beta < 1)

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        return rng.beta(self.alpha, self.beta, size)

    def _power_moment(self, k: Values) -> tuple[Values, Values]:
        excess = log_gamma_excess(self.alpha, k) - log_gamma_excess(self.alpha + self.beta, k)
        return self._mean(), np.where(self.alpha + k <= 0, np.inf, excess)

    def _log_mean_and_var(self) -> tuple[Values, Values]:
        var = special.polygamma(1, self.alpha) - special.polygamma(1, self.alpha + self.beta)
        return -digamma_difference(self.alpha, self.beta), var

    def _tilted_mode(self, k: Values) -> Values:
        left, right = self.alpha + (k - 1), self.beta - 1
        return np.select(
            [(left > 0) & (right > 0), (left < right) & (right >= 0), (left > right) & (left >= 0)],
            [left / (left + right), 0.0, 1.0],
            np.nan,
        )


@parametrised
class BetaPrime(Unimodal):
    """scale·X / (1 − X) for X ~ Beta(alpha, beta): a Gamma whose rate is itself a Gamma."""

    alpha: Values
    beta: Values
    scale: Values = 1.0

    _heavy_tailed = True

    def _shares(self, x: Values) -> tuple[Values, Values]:
        return x / (x + self.scale), self.scale / (x + self.scale)

    def _support(self) -> Bounds:
        return 0.0, np.inf

    def _log_density(self, x: Values) -> Values:
        share, rest = self._shares(x)
        return beta_log_density(self.alpha, self.beta, share, rest) + 2 * np.log(rest) - np.log(self.scale)

    def _cdf(self, x: Values) -> Values:
        return beta_cdf(self.alpha, self.beta, *self._shares(x))

    def _sf(self, x: Values) -> Values:
        return beta_cdf(self.beta, self.alpha, *self._shares(x)[::-1])

    def _ppf(self, q: Values) -> Values:
        return self.scale * beta_ppf(self.alpha, self.beta, q) / beta_isf(self.beta, self.alpha, q)

    def _isf(self, q: Values) -> Values:
        return self.scale * beta_isf(self.alpha, self.beta, q) / beta_ppf(self.beta, self.alpha, q)

    def _power_tails(self) -> list[PowerTail]:
        log_beta = special.betaln(self.alpha, self.beta)
        ends = (self.alpha, 1.0), (self.beta, -1.0)
        return [PowerTail(-np.log(shape) - log_beta, shape, np.log(self.scale), power) for shape, power in ends]

    def _mean(self) -> Values:
        return self.scale * self.alpha / np.maximum(self.beta - 1, 0)

    def _var(self) -> Values:
        return self._mean() * (self._mean() + self.scale) / np.maximum(self.beta - 2, 0)

    def _entropy(self) -> Values:
        log_slope = np.log(self.scale) + 2 * digamma_difference(self.beta, self.alpha)
        return Beta(self.alpha, self.beta)._entropy() + log_slope

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        return self.scale * rng.standard_gamma(self.alpha, size) / rng.standard_gamma(self.beta, size)

    def _power_moment(self, k: Values) -> tuple[Values, Values]:
        excess = log_gamma_excess(self.alpha, k) + log_gamma_excess(self.beta, -k)
        return self.scale * self.alpha / self.beta, excess

    def _log_mean_and_var(self) -> tuple[Values, Values]:
        mean = np.log(self.scale) + special.digamma(self.alpha) - special.digamma(self.beta)
        return mean, special.polygamma(1, self.alpha) + special.polygamma(1, self.beta)

    def _tilted_mode(self, k: Values) -> Values:
        return self.scale * np.maximum(self.alpha + (k - 1), 0) / np.maximum(self.beta + (1 - k), 0)
