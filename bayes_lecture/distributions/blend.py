"""Mixtures of different families and of single points, as a zero-inflated or a censored observation is."""

from collections.abc import Sequence
from dataclasses import field

import numpy as np
from numpy.typing import ArrayLike

from bayes_lecture.errors import NoExactSolution

from .base import Bounds
from .continuous import Continuous
from .discrete import Discrete
from .mixture import TOO_FAR_OUT
from .record import Shape, parametrised
from .special import Result, Values
from .truncated import no_single_peak, split_at, truncated
from .univariate import Univariate

LEAST_SHARE = 1e-200
"""A share that has only underflowed is raised to this, so that its part stays in the support."""


@parametrised
class Point(Univariate):
    """One value for certain. Its log density is that of a probability."""

    value: Values

    def _support(self) -> Bounds:
        return self.value, self.value

    def _log_density(self, x: Values) -> Values:
        return 0 * x

    _cdf = _sf = _log_density

    def _ppf(self, q: Values) -> Values:
        return self.value + 0 * q

    def _mean(self) -> Values:
        return self.value

    def _var(self) -> Values:
        return 0 * self.value

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        return np.broadcast_to(self.value, size)


@parametrised
class _Pair(Univariate):
    """With probability `share` a draw of `first`, and with the `rest` a draw of `second`."""

    share: Values
    first: Univariate
    rest: Values
    second: Univariate

    def parts(self) -> list[Univariate]:
        return self.first.parts() + self.second.parts()

    def _average(self, first: Values, second: Values) -> Values:
        return np.where(self.share > 0, self.share * first, 0) + np.where(self.rest > 0, self.rest * second, 0)

    def _log_average(self, first: Values, second: Values) -> Values:
        pairs = (self.share, first), (self.rest, second)
        return np.logaddexp(*(np.where(share > 0, np.log(share) + logs, -np.inf) for share, logs in pairs))

    def _log_density(self, x: Values) -> Values:
        return self._log_average(self.first._log_density_anywhere(x), self.second._log_density_anywhere(x))

    def _cdf(self, x: Values) -> Values:
        return np.minimum(self._average(self.first._cdf_anywhere(x), self.second._cdf_anywhere(x)), 1)

    def _sf(self, x: Values) -> Values:
        return np.minimum(self._average(self.first._sf_anywhere(x), self.second._sf_anywhere(x)), 1)

    def _mean(self) -> Values:
        return self._average(self.first._mean(), self.second._mean())

    def _var(self) -> Values:
        mean = self._mean()
        variance = self._average(*(x._var() + (x._mean() - mean) ** 2 for x in (self.first, self.second)))
        return np.where(np.isinf(mean), np.inf, variance)

    def log_moment(self, k: int) -> Values:
        own = super().log_moment(k)
        return np.where(own < np.inf, own, self._log_average(self.first.log_moment(k), self.second.log_moment(k)))

    def _support(self) -> Bounds:
        first, second = self.first._support(), self.second._support()
        lower, upper = (
            np.where(self.share == 0, b, np.where(self.rest == 0, a, outer(a, b)))
            for outer, a, b in zip((np.minimum, np.maximum), first, second, strict=True)
        )
        return lower, upper

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        draws = np.where(rng.random(size) < self.share, self.first._rvs(size, rng), self.second._rvs(size, rng))
        return draws.astype(np.int64) if self.discrete else draws


class CountBlend(_Pair, Discrete):
    def _turning_point(self) -> Values:
        return no_single_peak()


class Blend(_Pair, Continuous):
    """At a point that has a probability, the log density is that of the probability, as in PyMC's `Censored`."""

    def _log_density(self, x: Values) -> Values:
        of_point = _log_probability(self, x)
        return np.where(of_point > -np.inf, of_point, super()._log_density(x))

    def _ppf(self, q: Values) -> Values:
        """The least float that has `q` at or below it. Bisection on its bits lands on a step of the cdf too."""
        largest = np.array(np.finfo(float).max).view(np.int64)
        high = np.full(np.broadcast_shapes(np.shape(q), self.shape), largest)
        low = -high
        for _ in range(64):
            middle = (low >> 1) + (high >> 1) + (low & high & 1)
            reached = self._cdf_anywhere(_float_numbered(middle)) >= q
            low, high = np.where(reached, low, middle), np.where(reached, middle, high)
        return np.where(np.isnan(q), np.nan, _float_numbered(high))


def _float_numbered(position: np.ndarray) -> np.ndarray:
    """Positive floats are in the order of their bits."""
    return np.sign(position) * np.asarray(np.abs(position)).view(float)


def _log_probability(distribution: Univariate, x: Values) -> Values:
    """Of a single value, which under a density is zero."""
    if isinstance(distribution, Blend):
        return distribution._log_average(*(_log_probability(y, x) for y in (distribution.first, distribution.second)))
    return distribution._log_density_anywhere(x) if isinstance(distribution, Point) else -np.inf


@np.errstate(all="ignore")
def blended(shares: Sequence[Values], parts: Sequence[Univariate], discrete: bool) -> Univariate:
    """The mixture of any parts. Their shares need not sum to one."""
    if len(parts) == 1:
        return parts[0]
    rest = sum(shares[1:])
    total = np.asarray(shares[0] + rest)
    others = blended(shares[1:], parts[1:], discrete)
    kind = CountBlend if discrete else Blend
    return kind(np.where(total > 0, shares[0] / total, 1), parts[0], np.where(total > 0, rest / total, 0), others)


def censored(base: Univariate, lower: Values, upper: Values) -> Univariate:
    """What lies beyond a bound is moved onto it."""
    below, mass, above = split_at(base, lower, upper)
    first, last = base._support()
    are_possible = lower > first, np.maximum(lower, first) < np.minimum(upper, last) + base.discrete, upper < last
    shares = [np.maximum(share, LEAST_SHARE) * x for share, x in zip((below, mass, above), are_possible, strict=True)]
    low, high = (Point(np.where(np.isfinite(x), x, 0.0)) for x in (lower, upper))
    return blended(shares, [low, truncated(base, lower, upper), high], base.discrete)


@parametrised
class WithAtoms(Continuous):
    """A density beside some points that have a probability. At those, `pdf` gives that probability.

    It is the mixture `mixed` of blends that all have the points of one `example`.
    """

    mixed: Univariate
    example: Univariate = field(repr=False)

    def __repr__(self) -> str:
        return f"WithAtoms({self.mixed.with_error(self.error)!r})"

    @np.errstate(all="ignore")
    def atoms(self) -> list[np.ndarray]:
        """The values that have a probability, with NaN for an element that lacks one of them."""
        points = (part.value for part in self.example.parts() if isinstance(part, Point))
        found = (np.where(_log_probability(self.example, x) > -np.inf, x, np.nan) for x in points)
        return [x for x in found if not np.isnan(x).all()]

    def pdf(self, x: ArrayLike) -> Result:
        return np.exp(self.sharpened().log_density(x))

    @np.errstate(all="ignore")
    def logpdf(self, x: ArrayLike) -> Result:
        log_density, x = self.sharpened().log_density(x), self._floats(x)
        is_atom = _log_probability(self.example, x) > -np.inf
        if np.any(is_atom & (np.exp(log_density) < min(self.error, 1e-4))):
            raise NoExactSolution(TOO_FAR_OUT)
        # The mixture refuses what else is too far out for it.
        self.mixed.logpdf(np.where(is_atom, np.nan, x))
        return log_density

    def _log_density(self, x: Values) -> Values:
        return self.mixed._log_density(x)

    def _cdf(self, x: Values) -> Values:
        return self.mixed._cdf(x)

    def _sf(self, x: Values) -> Values:
        return self.mixed._sf(x)

    def _ppf(self, q: Values) -> Values:
        """A root finder would only come close to a point."""
        x = np.full(np.broadcast_shapes(np.shape(q), self.shape), np.nan)
        for atom in self.atoms():
            before, after = (self._cdf_anywhere(at) for at in (np.nextafter(atom, -np.inf), atom))
            x = np.where((before < q) & (q <= after), atom, x)
        is_left = np.isnan(x) & ~np.isnan(q)
        if is_left.any():
            x[is_left] = self.mixed.broadcast_to(x.shape)._at(is_left)._ppf(np.broadcast_to(q, x.shape)[is_left])
        return x

    def _mean(self) -> Values:
        return self.mixed._mean()

    def _var(self) -> Values:
        return self.mixed._var()

    def _support(self) -> Bounds:
        return self.mixed._support()

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        return self.mixed._rvs(size, rng)

    def _mode(self) -> Values:
        raise NoExactSolution("A probability cannot be held against a density, so there is no mode, hdi or entropy.")

    _entropy = _u_shaped = _mode


def with_atoms(mixed: Univariate, example: Univariate) -> Univariate:
    """A mixture of distributions like the `example`, which knows of its points if that has any beside a density."""
    has_points = not example.discrete and any(isinstance(part, Point) for part in example.parts())
    return WithAtoms(mixed, example) if has_points else mixed
