"""Normal, and Student's t."""

import numpy as np
from scipy import special

from .beta import BetaPrime
from .bulk import in_bulk
from .continuous import Symmetric
from .power_tails import PowerTail, mend_log_density, mend_probability
from .record import Shape, parametrised
from .special import LOG_TWO_PI, Values, digamma_difference, log_gamma_excess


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
        log_density = student_log_density(self.nu, ((x - self.mu) / self.sigma) ** 2, 1) - np.log(self.sigma)
        if np.isfinite(log_density).all():
            return log_density
        return mend_log_density([self._tail], np.abs(x - self.mu), log_density)

    def _cdf(self, x: Values) -> Values:
        return self._mass_below(x - self.mu)

    def _sf(self, x: Values) -> Values:
        return self._mass_below(self.mu - x)

    def _ppf(self, q: Values) -> Values:
        return self.mu + self._offset_at(q)

    def _isf(self, q: Values) -> Values:
        return self.mu - self._offset_at(q)

    @property
    def _tail(self) -> PowerTail:
        """Either tail, in the distance from `mu`. Its small quantity is nu / t²."""
        log_constant = -np.log(self.nu) - special.betaln(self.nu / 2, 0.5)
        return PowerTail(log_constant, self.nu / 2, np.log(self.sigma) + np.log(self.nu) / 2, -2.0)

    def _tail_index(self) -> Values:
        return self.nu

    def _mass_below(self, offset: Values) -> Values:
        t = offset / self.sigma
        mass = in_bulk(special.stdtr, self.nu, t)
        # SciPy squares t, which overflows.
        if not np.any(overflows := np.abs(t) > 1e150):
            return mass
        beyond = mend_probability([self._tail], np.abs(offset), 0.0, below=False)
        return np.where(overflows, np.where(t < 0, beyond, 1 - beyond), mass)

    def _offset_at(self, q: Values) -> Values:
        t = in_bulk(special.stdtrit, self.nu, q)
        # Far out, SciPy's quantile stalls near 1e153, loses its digits or changes its sign.
        if not np.count_nonzero(doubtful := (q < 1e-100) | ~(np.abs(t) < 1e50)):
            return self.sigma * t
        beyond, tail = np.minimum(q, 1 - q), self._tail
        log_s = (np.log(beyond) - tail.log_constant) / tail.shape
        # The tail is a Beta's in nu / (nu + t²), and a power once that is lost beside 1.
        distance = np.where(
            log_s < -40,
            np.exp(tail.log_scale - log_s / 2),
            self.sigma * np.sqrt(self.nu * BetaPrime(0.5, self.nu / 2)._isf(2 * beyond)),
        )
        return np.where(doubtful, np.sign(q - 0.5) * distance, self.sigma * t)

    def _mean(self) -> Values:
        # Both tails diverge, so the mean is undefined rather than infinite.
        return np.where(self.nu > 1, self.mu, np.nan)

    def _var(self) -> Values:
        return np.where(self.nu > 1, self.sigma**2 * self.nu / np.maximum(self.nu - 2, 0), np.nan)

    def _entropy(self) -> Values:
        return student_entropy(self.nu, 1) + np.log(self.sigma)

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        return self.mu + self.sigma * rng.standard_t(self.nu, size)
