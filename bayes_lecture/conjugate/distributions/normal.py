"""Normal, and Student's t."""

import numpy as np
from scipy import special

from bayes_lecture.conjugate.distributions.bulk import in_bulk
from bayes_lecture.conjugate.distributions.continuous import Symmetric
from bayes_lecture.conjugate.distributions.record import Shape, parametrised
from bayes_lecture.conjugate.special import LOG_TWO_PI, Values, digamma_difference, log_gamma_excess


def student_log_density(nu: Values, squared_distance: Values, dimension: int) -> Values:
    """The log density of a standard Student-t, at a squared distance from its centre."""
    peak = log_gamma_excess(nu / 2, dimension / 2) - dimension / 2 * LOG_TWO_PI
    return peak - (nu + dimension) / 2 * np.log1p(squared_distance / nu)


def student_entropy(nu: Values, dimension: int) -> Values:
    """The entropy of a standard Student-t."""
    drop_from_peak = (nu + dimension) / 2 * digamma_difference(nu / 2, dimension / 2)
    return drop_from_peak - student_log_density(nu, 0.0, dimension)


@parametrised
class Normal(Symmetric):
    """`sigma` is the standard deviation."""

    mu: Values
    sigma: Values

    def _log_density(self, x: Values) -> Values:
        return -(((x - self.mu) / self.sigma) ** 2 + LOG_TWO_PI) / 2 - np.log(self.sigma)

    def _cdf(self, x: Values) -> Values:
        return special.ndtr((x - self.mu) / self.sigma)

    def _sf(self, x: Values) -> Values:
        return special.ndtr((self.mu - x) / self.sigma)

    def _ppf(self, q: Values) -> Values:
        return self.mu + self.sigma * special.ndtri(q)

    def _isf(self, q: Values) -> Values:
        return self.mu - self.sigma * special.ndtri(q)

    def _mean(self) -> Values:
        return self.mu

    def _var(self) -> Values:
        return self.sigma**2

    def _entropy(self) -> Values:
        return (1 + LOG_TWO_PI) / 2 + np.log(self.sigma)

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        return self.mu + self.sigma * rng.standard_normal(size)


@parametrised
class StudentT(Symmetric):
    """`sigma` is a scale, smaller than the standard deviation."""

    nu: Values
    mu: Values
    sigma: Values

    _heavy_tailed = True

    def _log_density(self, x: Values) -> Values:
        return student_log_density(self.nu, ((x - self.mu) / self.sigma) ** 2, 1) - np.log(self.sigma)

    def _cdf(self, x: Values) -> Values:
        return _student_cdf(self.nu, (x - self.mu) / self.sigma)

    def _sf(self, x: Values) -> Values:
        return _student_cdf(self.nu, (self.mu - x) / self.sigma)

    def _ppf(self, q: Values) -> Values:
        return self.mu + self.sigma * in_bulk(special.stdtrit, self.nu, q)

    def _isf(self, q: Values) -> Values:
        return self.mu - self.sigma * in_bulk(special.stdtrit, self.nu, q)

    def _mean(self) -> Values:
        # Both tails diverge, so the mean is undefined rather than infinite.
        return np.where(self.nu > 1, self.mu, np.nan)

    def _var(self) -> Values:
        return np.where(self.nu > 1, self.sigma**2 * self.nu / np.maximum(self.nu - 2, 0), np.nan)

    def _entropy(self) -> Values:
        return student_entropy(self.nu, 1) + np.log(self.sigma)

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        return self.mu + self.sigma * rng.standard_t(self.nu, size)


def _student_cdf(nu: Values, t: Values) -> Values:
    """SciPy squares t, which overflows. That far out, the tail is exactly a power."""
    inside = np.clip(t, -1e150, 1e150)
    cdf = in_bulk(special.stdtr, nu, inside)
    if not np.any(abs(t) > 1e150):
        return cdf
    shrink = (inside / t) ** nu
    return np.where(t < -1e150, cdf * shrink, np.where(t > 1e150, 1 - (1 - cdf) * shrink, cdf))
