"""Gamma and its reciprocal."""

import numpy as np
from scipy import special

from .base import Bounds
from .continuous import Unimodal
from .incomplete import gamma_cdf, gamma_isf, gamma_ppf, gamma_sf
from .power_tails import PowerTail
from .record import Shape, parametrised
from .special import Values, digamma_shortfall, log_factorial_excess, log_gamma_excess, log_poisson


@parametrised
class Gamma(Unimodal):
    """Density ∝ x^(alpha − 1)·exp(−beta·x): `beta` is a rate."""

    alpha: Values
    beta: Values

    def _support(self) -> Bounds:
        return 0.0, np.inf

    def _log_density(self, x: Values) -> Values:
        alpha, beta = self.alpha, self.beta
        saddle_point = log_poisson(alpha, beta * x) + np.log(alpha) - np.log(x)
        near_zero = alpha * np.log(beta) + special.xlogy(alpha - 1, x) - special.gammaln(alpha)
        return np.where(beta * x < 1e-300, near_zero, saddle_point)

    def _cdf(self, x: Values) -> Values:
        return gamma_cdf(self.alpha, self.beta * x)

    def _sf(self, x: Values) -> Values:
        return gamma_sf(self.alpha, self.beta * x)

    def _ppf(self, q: Values) -> Values:
        return gamma_ppf(self.alpha, q) / self.beta

    def _isf(self, q: Values) -> Values:
        return gamma_isf(self.alpha, q) / self.beta

    def _power_tails(self) -> list[PowerTail]:
        return [PowerTail(-special.gammaln(self.alpha + 1), self.alpha, -np.log(self.beta), 1.0)]

    def _mean(self) -> Values:
        return self.alpha / self.beta

    def _var(self) -> Values:
        return self._mean() / self.beta

    def _entropy(self) -> Values:
        alpha = self.alpha
        return log_factorial_excess(alpha) + (alpha - 1) * digamma_shortfall(alpha) - np.log(self.beta)

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        return rng.standard_gamma(self.alpha, size) / self.beta

    def _power_moment(self, k: Values) -> tuple[Values, Values]:
        return self._mean(), log_gamma_excess(self.alpha, k)

    def _log_mean_and_var(self) -> tuple[Values, Values]:
        return np.log(self._mean()) - digamma_shortfall(self.alpha), special.polygamma(1, self.alpha)

    def _log_mgf(self, t: Values) -> Values:
        return np.where(t >= self.beta, np.inf, -self.alpha * np.log1p(-t / self.beta))

    def _tilted_mode(self, k: Values) -> Values:
        return np.maximum(self.alpha + (k - 1), 0) / self.beta


@parametrised
class InverseGamma(Unimodal):
    """1 / X for X ~ Gamma(alpha, beta)."""

    alpha: Values
    beta: Values

    _heavy_tailed = True

    @property
    def _reciprocal(self) -> Gamma:
        return Gamma(self.alpha, self.beta)

    def _support(self) -> Bounds:
        return 0.0, np.inf

    def _log_density(self, x: Values) -> Values:
        return np.where(x == 0, -np.inf, self._reciprocal._log_density(1 / x) - 2 * np.log(x))

    def _cdf(self, x: Values) -> Values:
        return gamma_sf(self.alpha, self.beta / np.abs(x))

    def _sf(self, x: Values) -> Values:
        return gamma_cdf(self.alpha, self.beta / np.abs(x))

    def _ppf(self, q: Values) -> Values:
        return self.beta / gamma_isf(self.alpha, q)

    def _isf(self, q: Values) -> Values:
        return self.beta / gamma_ppf(self.alpha, q)

    def _power_tails(self) -> list[PowerTail]:
        return [PowerTail(-special.gammaln(self.alpha + 1), self.alpha, np.log(self.beta), -1.0)]

    def _mean(self) -> Values:
        return self.beta / np.maximum(self.alpha - 1, 0)

    def _var(self) -> Values:
        return self._mean() ** 2 / np.maximum(self.alpha - 2, 0)

    def _entropy(self) -> Values:
        return self._reciprocal._entropy() + 2 * self._log_mean_and_var()[0]

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        return 1 / self._reciprocal._rvs(size, rng)

    def _power_moment(self, k: Values) -> tuple[Values, Values]:
        return self.beta / self.alpha, log_gamma_excess(self.alpha, -k)

    def _log_mean_and_var(self) -> tuple[Values, Values]:
        mean, var = self._reciprocal._log_mean_and_var()
        return -mean, var

    def _tilted_mode(self, k: Values) -> Values:
        return self.beta / np.maximum(self.alpha + (1 - k), 0)
