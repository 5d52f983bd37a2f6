"""Any distribution, given that it lies between two bounds."""

from dataclasses import field

import numpy as np
from scipy import special

from bayes_lecture.errors import NoExactSolution

from .base import Bounds
from .continuous import Continuous
from .discrete import Discrete
from .expectations import add_up, flatten
from .record import Shape, parametrised
from .special import Values
from .univariate import Univariate

# Stands for an infinite bound, which would be a vast parameter too.
_OPEN = 1e99
# With less than this between the bounds, the probabilities of the tails would underflow.
_LEAST_MASS = 1e-250
_STEP = 0.3
_NEGLIGIBLE = 1e-10


@parametrised
class _Cut(Univariate):
    """The `base` has the probability `mass` between the bounds, `below` under them and `above` over them.

    Those and the moments are parameters, so that they are computed once and follow any selection. The moments are on
    logarithmic scales, since an integrator takes a vast parameter for one that has overflowed.
    """

    base: Univariate
    lower: Values
    upper: Values
    below: Values = field(repr=False)
    mass: Values = field(repr=False)
    above: Values = field(repr=False)
    arcsinh_mean: Values = field(repr=False)
    log_variance: Values = field(repr=False)

    def _support(self) -> Bounds:
        lower, upper = (np.where(np.abs(x) < _OPEN, x, x * np.inf) for x in (self.lower, self.upper))
        first, last = self.base._support()
        return np.maximum(lower, first), np.minimum(upper, last)

    def _log_density(self, x: Values) -> Values:
        return self.base._log_density_anywhere(x) - np.log(self.mass)

    def _cdf(self, x: Values) -> Values:
        kept = self.base._cdf_anywhere(x) - self.below
        if np.any(is_right := self.below > 0.5):
            kept = np.where(is_right, self.above + self.mass - self.base._sf_anywhere(x), kept)
        return np.clip(kept / self.mass, 0, 1)

    def _sf(self, x: Values) -> Values:
        kept = self.base._sf_anywhere(x) - self.above
        if np.any(is_left := self.above > 0.5):
            kept = np.where(is_left, self.below + self.mass - self.base._cdf_anywhere(x), kept)
        return np.clip(kept / self.mass, 0, 1)

    def _ppf(self, q: Values) -> Values:
        return self._from_base(q, 1 - q)

    def _isf(self, q: Values) -> Values:
        return self._from_base(1 - q, q)

    def _from_base(self, below: Values, above: Values) -> Values:
        """The base's quantile, from whichever of its tails is the smaller and so has all the digits."""
        shape, (base, below, above) = flatten(self.base, self.below + below * self.mass, self.above + above * self.mass)
        is_left, x = below <= above, np.empty(len(below))
        x[is_left] = base._at(is_left)._ppf_anywhere(below[is_left])
        x[~is_left] = base._at(~is_left)._isf_anywhere(above[~is_left])
        return np.clip(x.reshape(shape), *self._support())

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        return np.asarray(self._ppf(rng.random(size)), np.int64 if self.discrete else float)

    def _mean(self) -> Values:
        return np.sinh(self.arcsinh_mean)

    def _var(self) -> Values:
        return np.exp(self.log_variance)

    def log_moment(self, k: int) -> Values:
        """What overflows is a tail that is left whole."""
        own = super().log_moment(k)
        return np.where(own < np.inf, own, self.base.log_moment(k) - np.log(self.mass))

    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variance of a flat batch."""
        raise NotImplementedError


class Truncated(_Cut, Continuous):
    """A density that is cut off at `lower` and `upper`, and scaled up again."""

    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The trapezoid rule over quantiles that are evenly spaced on the Normal scale, as far out as they matter."""
        median, active = np.asarray(self._ppf(0.5)), np.arange(self.batch_shape[0])
        shift, sizes, last = np.zeros(len(active)), *np.zeros((2, 2, len(active)))
        for z in np.arange(_STEP, 37, _STEP):
            some, tail, weight = self._at(active), special.ndtr(-z), _STEP * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
            low, high = some._ppf(tail) - median[active], some._isf(tail) - median[active]
            shift[active] += weight * (low + high)
            last[:, active] = weight * (high - low), weight * (low**2 + high**2)
            sizes[:, active] += last[:, active]
            active = active[(z < 6) | (last[1, active] > _NEGLIGIBLE * sizes[1, active])]
            if not active.size:
                break
        mean, variance = np.where(last <= _NEGLIGIBLE * sizes, [median + shift, sizes[1] - shift**2], np.nan)
        # A tail that is left whole keeps the moments that the base lacks.
        far = sum(np.where(np.isinf(end), end, 0.0) for end in self._support())
        mean = np.where((far == 0) | np.isfinite(self.base._mean()), mean, far)
        return mean, np.where((far == 0) | np.isfinite(self.base._var()), variance, np.inf)


class TruncatedCount(_Cut, Discrete):
    """The same for counts. Both bounds are possible values."""

    def _turning_point(self) -> Values:
        return self.base._turning_point() if isinstance(self.base, Discrete) else no_single_peak()

    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        """A sum over the counts that are kept. An endless tail is the base less the counts that are cut off."""
        (start, end), (first, last) = self.base._support(), map(np.array, self._support())
        by_difference = (last >= end) & ((self.mass > 1e-3) | (first <= start + 1))
        is_long = ~by_difference & (last - first > 100)
        last[is_long] = self._at(is_long)._isf(1e-16)
        first, last = np.where(by_difference, [start + 0 * first, first - 1], [first, last])
        centre = np.where(by_difference, self.base._mean(), first)
        shift, square = (add_up(self.base, first, last, lambda k, c, n=n: (k - c) ** n, centre) for n in (1, 2))
        shift = np.where(by_difference, -shift, shift) / self.mass
        square = np.where(by_difference, self.base._var() - square, square) / self.mass
        return centre + shift, np.maximum(square - shift**2, 0)


def no_single_peak() -> Values:
    raise NoExactSolution("A mixture of counts can have several peaks, so its mode and hdi are not computed.")


@np.errstate(all="ignore")
def split_at(base: Univariate, lower: Values, upper: Values) -> tuple[Values, Values, Values]:
    """The probabilities under two bounds, between them, and over them."""
    start = np.ceil(lower) - 1 if base.discrete else lower
    below, above = base._cdf_anywhere(start), base._sf_anywhere(upper)
    mass = np.where(below > 0.5, base._sf_anywhere(start) - above, base._cdf_anywhere(upper) - below)
    return below, np.where(mass >= _LEAST_MASS, mass, 0.0), above


@np.errstate(all="ignore")
def truncated(base: Univariate, lower: Values, upper: Values) -> Univariate:
    """Where nothing lies between the bounds, the base stands in, with what is beyond them moved onto them."""
    below, mass, above = split_at(base, lower, upper)
    lower, upper = (np.ceil(lower), np.floor(upper)) if base.discrete else (lower, upper)
    bounds = np.maximum(lower, -_OPEN), np.minimum(upper, _OPEN)
    shares = below * (mass > 0), np.where(mass > 0, mass, 1.0), above * (mass > 0)
    cut = (TruncatedCount if base.discrete else Truncated)(base, *bounds, *shares, 0.0, 0.0)
    mean, variance = np.array(np.clip(0.0, cut.lower, cut.upper)), np.zeros(cut.shape)
    has_mass = np.asarray(mass > 0)
    mean[has_mass], variance[has_mass] = cut._at(has_mass)._moments()
    return cut._with_parameters(arcsinh_mean=np.arcsinh(mean), log_variance=np.log(variance))
