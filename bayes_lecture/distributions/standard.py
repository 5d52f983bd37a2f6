"""Distributions that are SciPy's under PyMC's parameter names. They are priors and known likelihoods."""

from typing import TYPE_CHECKING

import numpy as np
import scipy  # Its packages are slow to import, and load on first use.
from scipy import special

from .base import Bounds
from .continuous import Symmetric, Unimodal
from .gamma import Gamma
from .power_tails import PowerTail
from .record import Shape, parametrised
from .special import Values

if TYPE_CHECKING:
    from scipy.stats import rv_continuous

type InSciPy = tuple[rv_continuous, *tuple[Values, ...]]


class FromSciPy(Unimodal):
    """Calls an unfrozen SciPy distribution, since freezing one takes a millisecond."""

    def _scipy(self) -> InSciPy:
        """The SciPy distribution, then its shapes, location and scale."""
        raise NotImplementedError

    def _call(self, method: str, *values: Values, **options: object) -> Values:
        family, *arguments = self._scipy()
        return getattr(family, method)(*values, *arguments, **options)

    def _support(self) -> Bounds:
        family, *arguments = self._scipy()
        return family.support(*arguments)

    def _log_density(self, x: Values) -> Values:
        return self._call("logpdf", x)

    def _cdf(self, x: Values) -> Values:
        return self._call("cdf", x)

    def _sf(self, x: Values) -> Values:
        return self._call("sf", x)

    def _ppf(self, q: Values) -> Values:
        return self._call("ppf", q)

    def _isf(self, q: Values) -> Values:
        return self._call("isf", q)

    def _mean(self) -> Values:
        return self._call("mean")

    def _var(self) -> Values:
        return self._call("var")

    def _entropy(self) -> Values:
        return self._call("entropy")

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        return self._call("rvs", size=size, random_state=rng)


@parametrised
class Uniform(FromSciPy):
    lower: Values
    upper: Values

    _why_no_mode = "the density is flat"

    def _scipy(self) -> InSciPy:
        return scipy.stats.uniform, self.lower, self.upper - self.lower

    def _support(self) -> Bounds:
        return self.lower, self.upper

    def _mode(self) -> Values:
        return np.full(self.shape, np.nan)


@parametrised
class Exponential(FromSciPy):
    """`lam` is a rate."""

    lam: Values

    def _scipy(self) -> InSciPy:
        return scipy.stats.expon, 0, 1 / self.lam

    # A sum over states asks for these two at every state, and SciPy takes longer to check its arguments.
    def _support(self) -> Bounds:
        return 0.0, np.inf

    def _log_density(self, x: Values) -> Values:
        return np.log(self.lam) - self.lam * x

    def _power_moment(self, k: Values) -> tuple[Values, Values]:
        return Gamma(1, self.lam)._power_moment(k)

    def _log_mgf(self, t: Values) -> Values:
        return Gamma(1, self.lam)._log_mgf(t)

    def _tilted_mode(self, k: Values) -> Values:
        return Gamma(1, self.lam)._tilted_mode(k)


@parametrised
class LogNormal(FromSciPy):
    """exp X for X ~ Normal(mu, sigma)."""

    mu: Values
    sigma: Values

    _heavy_tailed = True

    def _scipy(self) -> InSciPy:
        return scipy.stats.lognorm, self.sigma, 0, np.exp(self.mu)

    def _var(self) -> Values:
        # SciPy subtracts 1 from exp(sigma²), which leaves nothing of a small sigma.
        return np.expm1(self.sigma**2) * np.exp(2 * self.mu + self.sigma**2)

    def log_moment(self, k: int) -> Values:
        return k * self.mu + (k * self.sigma) ** 2 / 2

    def _mode(self) -> Values:
        return np.exp(self.mu - self.sigma**2)


@parametrised
class Cauchy(Symmetric, FromSciPy):
    """`alpha` is the location and `beta` the scale."""

    alpha: Values
    beta: Values

    _heavy_tailed = True

    def _scipy(self) -> InSciPy:
        return scipy.stats.cauchy, self.alpha, self.beta


@parametrised
class Laplace(Symmetric, FromSciPy):
    mu: Values
    b: Values

    def _scipy(self) -> InSciPy:
        return scipy.stats.laplace, self.mu, self.b

    def _log_density(self, x: Values) -> Values:
        # SciPy takes the log of the density, which underflows 745 scales out.
        return -np.abs(x - self.mu) / self.b - np.log(2 * self.b)

    def _log_mgf(self, t: Values) -> Values:
        return np.where(np.abs(t) * self.b >= 1, np.inf, t * self.mu - np.log1p(-((t * self.b) ** 2)))


@parametrised
class HalfNormal(FromSciPy):
    sigma: Values

    def _scipy(self) -> InSciPy:
        return scipy.stats.halfnorm, 0, self.sigma

    def _ppf(self, q: Values) -> Values:
        # SciPy goes through (1 + q) / 2, which leaves nothing of a small q.
        return self.sigma * np.sqrt(2) * special.erfinv(q)

    def _power_moment(self, k: Values) -> tuple[Values, Values]:
        return self.sigma, Gamma(0.5, 0.5)._power_moment(k / 2)[1]

    def _log_mgf(self, t: Values) -> Values:
        return np.log(2) + (t * self.sigma) ** 2 / 2 + special.log_ndtr(t * self.sigma)

    def _tilted_mode(self, k: Values) -> Values:
        return self.sigma * np.sqrt(np.maximum(k, 0))


@parametrised
class HalfCauchy(FromSciPy):
    beta: Values

    _heavy_tailed = True

    def _scipy(self) -> InSciPy:
        return scipy.stats.halfcauchy, 0, self.beta

    def _power_tails(self) -> list[PowerTail]:
        return [PowerTail(np.log(2 / np.pi), 1.0, np.log(self.beta), -1.0)]

    def _mode(self) -> Values:
        return 0 * self.beta

    def _power_moment(self, k: Values) -> tuple[Values, Values]:
        return self.beta, np.where(np.abs(k) >= 1, np.inf, -np.log(np.cos(np.pi * k / 2)))


@parametrised
class Weibull(FromSciPy):
    """`alpha` is the shape and `beta` the scale."""

    alpha: Values
    beta: Values

    def _scipy(self) -> InSciPy:
        return scipy.stats.weibull_min, self.alpha, 0, self.beta

    def _power_moment(self, k: Values) -> tuple[Values, Values]:
        return self.beta, np.where(k <= -self.alpha, np.inf, special.gammaln(1 + k / self.alpha))

    def _tilted_mode(self, k: Values) -> Values:
        return self.beta * np.maximum(1 + (k - 1) / self.alpha, 0) ** (1 / self.alpha)
