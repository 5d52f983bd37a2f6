"""Monotone functions of a continuous variable. Build them with the functions in `transforms`."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from bayes_lecture.errors import NoExactSolution

from .base import Bounds
from .continuous import Continuous
from .power_tails import PowerTail
from .record import Shape, parametrised
from .special import Result, Values


@parametrised
class Transformed(Continuous):
    """Y = forward(X) for X ~ base. Probabilities and quantiles are the base's, so they are exact."""

    base: Continuous

    def _forward(self, x: Values) -> Values:
        raise NotImplementedError

    def _inverse(self, y: Values) -> Values:
        raise NotImplementedError

    def _log_slope(self, x: Values) -> Values:
        """log |dy/dx|."""
        raise NotImplementedError

    @property
    def _increasing(self) -> np.ndarray | bool:
        raise NotImplementedError

    def _support(self) -> Bounds:
        one, other = map(self._forward, self.base._support())
        return np.minimum(one, other), np.maximum(one, other)

    def pdf(self, x: ArrayLike) -> Result:
        return np.exp(self.sharpened().log_density(x))

    @np.errstate(all="ignore")
    def logpdf(self, x: ArrayLike) -> Result:
        if self.error:
            # A numerical base refuses what is too far out for it.
            y, (lower, upper) = self._floats(x), self._support()
            self.base.with_error(self.error).logpdf(np.where((lower < y) & (y < upper), self._inverse(y), np.nan))
        return self.sharpened().log_density(x)

    def _log_density(self, y: Values) -> Values:
        # Clipped, because rounding can carry the edge of Y's support just outside X's.
        x = np.clip(self._inverse(y), *self.base._support())
        log_density = self.base._log_density_anywhere(x) - self._log_slope(x)
        # There the density may be 0 / 0.
        at_edge = ~(log_density < np.inf) & ((x == 0) | np.isinf(x))
        if not at_edge.any():
            return log_density
        return np.where(at_edge, self.base._limit(np.where(at_edge, x, np.nan), self._log_slope), log_density)

    def _limit(self, edge: Values, log_slope: Callable[[Values], Values]) -> Values:
        own = self._inverse(edge)
        if np.any(np.isfinite(own) & (own != 0)):
            return super()._limit(edge, log_slope)
        return self.base._limit(own, lambda x: self._log_slope(x) + log_slope(self._forward(x)))

    def _cdf(self, y: Values) -> Values:
        return self._by_direction("_cdf_anywhere", "_sf_anywhere", self._inverse(y))

    def _sf(self, y: Values) -> Values:
        return self._by_direction("_sf_anywhere", "_cdf_anywhere", self._inverse(y))

    def _ppf(self, q: Values) -> Values:
        return self._forward(self._by_direction("_ppf", "_isf", q))

    def _isf(self, q: Values) -> Values:
        return self._forward(self._by_direction("_isf", "_ppf", q))

    def _by_direction(self, if_increasing: str, if_decreasing: str, value: Values) -> Values:
        same, opposite = getattr(self.base, if_increasing), getattr(self.base, if_decreasing)
        if np.all(self._increasing):
            return same(value)
        if not np.any(self._increasing):
            return opposite(value)
        return np.where(self._increasing, same(value), opposite(value))

    def _mean(self) -> Values:
        return self._expect(lambda y: y)

    def _var(self) -> Values:
        return self._expect(lambda y, mean: (y - mean) ** 2, self._mean())

    def _entropy(self) -> Values:
        return self.base._entropy() + self._mean_log_slope()

    def _mean_log_slope(self) -> Values:
        raise NotImplementedError

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        return self._forward(self.base._rvs(size, rng))


@parametrised
class Affine(Transformed):
    """offset + slope·X."""

    slope: Values
    offset: Values

    def _forward(self, x: Values) -> Values:
        return self.offset + self.slope * x

    def _inverse(self, y: Values) -> Values:
        return (y - self.offset) / self.slope

    def _log_slope(self, x: Values) -> Values:
        return self._mean_log_slope()

    def _mean_log_slope(self) -> Values:
        return np.log(np.abs(self.slope))

    @property
    def _increasing(self) -> np.ndarray | bool:
        return self.slope > 0

    def _mean(self) -> Values:
        return self._forward(self.base._mean())

    def _var(self) -> Values:
        return self.slope**2 * self.base._var()

    def _mode(self) -> Values:
        return self._forward(self.base._mode())

    def _u_shaped(self) -> Values:
        return self.base._u_shaped()

    def _hdi(self, prob: Values) -> Bounds:
        one, other = map(self._forward, self.base._hdi(prob))
        return np.minimum(one, other), np.maximum(one, other)

    def _log_mgf(self, t: Values) -> Values | None:
        inner = self.base._log_mgf(t * self.slope)
        return None if inner is None else inner + t * self.offset


@parametrised
class Power(Transformed):
    """coefficient·X^exponent, for positive X and a positive coefficient."""

    exponent: Values
    coefficient: Values

    def _forward(self, x: Values) -> Values:
        return self.coefficient * x**self.exponent

    def _inverse(self, y: Values) -> Values:
        return np.abs(y / self.coefficient) ** (1 / self.exponent)

    def _log_slope(self, x: Values) -> Values:
        bend = np.where(self.exponent == 1, 0.0, (self.exponent - 1) * np.log(x))
        return np.log(np.abs(self.coefficient * self.exponent)) + bend

    def _mean_log_slope(self) -> Values:
        return self._log_slope(1.0) + (self.exponent - 1) * Logarithm(self.base, 1, 0)._mean()

    @property
    def _increasing(self) -> np.ndarray | bool:
        return self.exponent > 0

    def _power_tails(self) -> list[PowerTail]:
        log_coefficient, k = np.log(self.coefficient), self.exponent
        tails = self.base._power_tails()
        return [x._replace(log_scale=log_coefficient + k * x.log_scale, power=x.power / k) for x in tails]

    def _mean(self) -> Values:
        moment = self.base._power_moment(self.exponent)
        return super()._mean() if moment is None else self._forward(moment[0]) * np.exp(moment[1])

    def log_moment(self, k: int) -> Values:
        if (moment := self.base._power_moment(k * self.exponent)) is None:
            return super().log_moment(k)
        return k * (np.log(np.abs(self.coefficient)) + self.exponent * np.log(moment[0])) + moment[1]

    def _var(self) -> Values:
        first, second = self.base._power_moment(self.exponent), self.base._power_moment(2 * self.exponent)
        if first is None or second is None:
            return super()._var()
        return _variance(self._mean(), first[1], second[1])

    def _mode(self) -> Values:
        peak = self.base._tilted_mode(1 - self.exponent)
        return super()._mode() if peak is None else self._forward(peak)

    def _log_mgf(self, t: Values) -> Values | None:
        # No root tames a heavy tail enough for an exponential.
        diverges = self.base._heavy_tailed and np.all(self._increasing & (t > 0))
        return np.full(self.shape, np.inf) if diverges else None


@parametrised
class Logarithm(Transformed):
    """offset + slope·log X."""

    slope: Values
    offset: Values

    def _forward(self, x: Values) -> Values:
        return self.offset + self.slope * np.log(x)

    def _inverse(self, y: Values) -> Values:
        return np.exp((y - self.offset) / self.slope)

    def _log_slope(self, x: Values) -> Values:
        return np.log(np.abs(self.slope)) - np.log(x)

    def _mean_log_slope(self) -> Values:
        return self._log_slope(1.0) - Logarithm(self.base, 1, 0)._mean()

    @property
    def _increasing(self) -> np.ndarray | bool:
        return self.slope > 0

    def _by_direction(self, if_increasing: str, if_decreasing: str, value: Values) -> Values:
        self._require_floats_suffice()
        return super()._by_direction(if_increasing, if_decreasing, value)

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        self._require_floats_suffice()
        return super()._rvs(size, rng)

    def _require_floats_suffice(self) -> None:
        # Half of Gamma(0.001, 1) underflows to 0, and its logarithm would come out as −inf.
        if np.any(self.base._cdf_anywhere(1e-300) + self.base._sf_anywhere(1e300) > 1e-9):
            raise NoExactSolution(
                f"Part of {self.base!r} lies beyond the range of floats, so only the moments and the mode "
                "of its logarithm are available."
            )

    def _mean(self) -> Values:
        moments = self.base._log_mean_and_var()
        return super()._mean() if moments is None else self.offset + self.slope * moments[0]

    def _var(self) -> Values:
        moments = self.base._log_mean_and_var()
        return super()._var() if moments is None else self.slope**2 * moments[1]

    def _mode(self) -> Values:
        peak = self.base._tilted_mode(1.0)
        return super()._mode() if peak is None else self._forward(peak)


@parametrised
class Exponentiated(Transformed):
    """coefficient·exp X, for a positive coefficient."""

    coefficient: Values

    def _forward(self, x: Values) -> Values:
        return self.coefficient * np.exp(x)

    def _inverse(self, y: Values) -> Values:
        return np.log(y / self.coefficient)

    def _log_slope(self, x: Values) -> Values:
        return np.log(self.coefficient) + x

    def _mean_log_slope(self) -> Values:
        return self._log_slope(self.base._mean())

    @property
    def _increasing(self) -> np.ndarray | bool:
        return True

    def _mean(self) -> Values:
        first = self.base._log_mgf(1.0)
        if first is not None:
            return self._forward(first)
        # The tail that makes such a mean infinite can lie beyond every quantile that a float can name.
        if np.any(self.base._support()[1] == np.inf):
            raise NoExactSolution(f"The moments of {self!r} have no closed form here, and may be infinite.")
        return super()._mean()

    def log_moment(self, k: int) -> Values:
        log_mgf = self.base._log_mgf(float(k))
        return super().log_moment(k) if log_mgf is None else k * np.log(self.coefficient) + log_mgf

    def _var(self) -> Values:
        first, second = self.base._log_mgf(1.0), self.base._log_mgf(2.0)
        return super()._var() if first is None or second is None else _variance(self._mean(), first, second)


def _variance(mean: Values, log_first_moment: Values, log_second_moment: Values) -> Values:
    relative = np.expm1(log_second_moment - 2 * log_first_moment)
    return np.where(log_second_moment == np.inf, np.inf, mean**2 * relative)
