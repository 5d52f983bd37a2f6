"""Base classes for univariate continuous distributions."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np

from .base import Bounds
from .expectations import integrate
from .peaks import find_mode, is_u_shaped, shortest_interval
from .power_tails import PowerTail, mend_log_density, mend_probability, mend_quantile
from .special import Values
from .univariate import Univariate


class Continuous(Univariate):
    """A univariate distribution with a density.

    Decorate a subclass with `@parametrised` and annotate its parameters, which may be arrays or other
    distributions; list in `own_axes` those with trailing axes that are not batch axes. Then define

        _log_density(x), _cdf(x), _sf(x), _ppf(q), _mean(), _var(), _support(), _rvs(size, rng)

    where `x` and `q` broadcast against the batch shape, and `size` ends with it. The rest is inherited
    and numerical. Override `_isf(q)`, `_mode()`, `_hdi(prob)` or `_entropy()` where you know better.
    """

    _why_no_mode = "the density is flat at its top, or has more than one peak"
    # Whether the right tail falls as slowly as a power's or a log-normal's.
    _heavy_tailed: ClassVar[bool] = False

    def _mode(self) -> Values:
        return find_mode(self)

    def _u_shaped(self) -> Values:
        return is_u_shaped(self)

    def _hdi(self, prob: Values) -> Bounds:
        return shortest_interval(self, prob, unimodal=False)

    def _expect(self, function: Callable[..., Values], *arguments: Values | Univariate) -> Values:
        return integrate(self, function, *arguments)

    def _power_tails(self) -> list[PowerTail]:
        """The tails that fall as a power. They are consulted where a result has overflowed or underflowed."""
        return []

    def _tail_index(self) -> Values:
        """Moments exist only of an order below this."""
        return next((-tail.shape * tail.power for tail in self._power_tails() if np.all(tail.power < 0)), np.inf)

    def _log_density_anywhere(self, x: Values) -> Values:
        log_density = super()._log_density_anywhere(x)
        if np.isfinite(log_density).all():
            return log_density
        return mend_log_density(self._power_tails(), x, log_density)

    def _cdf_anywhere(self, x: Values) -> Values:
        return self._unsaturated_probability(x, super()._cdf_anywhere(x), below=True)

    def _sf_anywhere(self, x: Values) -> Values:
        return self._unsaturated_probability(x, super()._sf_anywhere(x), below=False)

    def _ppf_anywhere(self, q: Values) -> Values:
        return self._unsaturated_quantile(q, super()._ppf_anywhere(q), below=True)

    def _isf_anywhere(self, q: Values) -> Values:
        return self._unsaturated_quantile(q, super()._isf_anywhere(q), below=False)

    def _interval(self, confidence: Values) -> Bounds:
        low, high = super()._interval(confidence)
        tail = (1 - confidence) / 2
        return self._unsaturated_quantile(tail, low, below=True), self._unsaturated_quantile(tail, high, below=False)

    def _unsaturated_probability(self, x: Values, probability: Values, below: bool) -> Values:
        if np.count_nonzero((probability == 0) | (probability == 1)):
            return mend_probability(self._power_tails(), x, probability, below)
        return probability

    def _unsaturated_quantile(self, q: Values, x: Values, below: bool) -> Values:
        if np.count_nonzero((x == 0) | (x == np.inf)):
            return mend_quantile(self._power_tails(), q, x, below)
        return x

    # Closed forms that transforms of X use. None means that there is none, and they work numerically.

    def _power_moment(self, k: Values) -> tuple[Values, Values] | None:
        """A scale s near X, and log E (X / s)^k. Apart, they give a small variance all its digits."""
        return None

    def _log_mean_and_var(self) -> tuple[Values, Values] | None:
        """The mean and variance of log X."""
        return None

    def _log_mgf(self, t: Values) -> Values | None:
        """log E exp(t·X)."""
        return np.full(self.shape, np.inf) if self._heavy_tailed and np.all(t > 0) else None

    def _log_expectation(self, function: Callable[[np.ndarray], np.ndarray], factor: Values) -> Values | None:
        """log E exp(factor × function(X))."""
        return None

    def _limit(self, edge: Values, log_slope: Callable[[Values], Values]) -> Values:
        """Of log pdf(x) − log_slope(x) at x = 0 or ±inf, or NaN. A closed form is a power there, so two points tell."""
        points = (np.where(edge == 0, 1 / far, np.sign(edge) * far) for far in (1e50, 1e100))
        near, nearer = (self._log_density_anywhere(x) - log_slope(x) for x in points)
        return np.where(np.abs(nearer - near) < 1e-9, near, np.where(nearer > near, np.inf, -np.inf))

    def _tilted_mode(self, k: Values) -> Values | None:
        """Where x^k·pdf(x) is greatest; NaN unless that is one point."""
        return None


class Unimodal(Continuous):
    """A density known to have one peak, which may be at an edge."""

    def _mode(self) -> Values:
        mode = self._tilted_mode(0.0)
        return super()._mode() if mode is None else mode

    def _u_shaped(self) -> Values:
        return False

    def _hdi(self, prob: Values) -> Bounds:
        return shortest_interval(self, prob, unimodal=True)


class Symmetric(Unimodal):
    """A unimodal density on the whole line that is symmetric about its median."""

    def _support(self) -> Bounds:
        return -np.inf, np.inf

    def _mode(self) -> Values:
        return self._ppf(0.5)

    def _hdi(self, prob: Values) -> Bounds:
        return self._interval(prob)

    def _log_mgf(self, t: Values) -> Values | None:
        return super()._log_mgf(np.abs(t))
