"""One element of a Wishart or inverse Wishart matrix."""

from collections.abc import Callable

import numpy as np
from scipy import special

from . import solvers
from .base import Bounds
from .continuous import Continuous, Unimodal
from .expectations import TOLERANCE, flatten, integrate
from .gamma import Gamma, InverseGamma
from .normal import Normal, StudentT
from .record import Shape, parametrised
from .secants import by_secants
from .special import LOG_TWO_PI, Values

# The spacings of Normal scores that are tried before an adaptive integral, which costs ten times as much.
_STEPS = (1 / 6, 1 / 18)
_LAST_SCORE = 7.0
_ELEMENTS_AT_ONCE = 2048


@parametrised
class _MatrixElement(Unimodal):
    """Element (i, j), as a mixture over a multiple of element (i, i).

    `scale` is √(V[i,i]·V[j,j]) and `correlation` is V[i,j] / scale. On the diagonal the correlation is 1,
    and the element is the mixing variable itself.
    """

    nu: Values
    scale: Values
    correlation: Values

    def _mixing(self) -> Continuous:
        raise NotImplementedError

    def _given(self, mixing: Values) -> Continuous:
        raise NotImplementedError

    @property
    def _unexplained(self) -> Values:
        return (1 - self.correlation) * (1 + self.correlation)

    def _simplified(self) -> Continuous:
        return self._mixing() if np.all(self.correlation == 1) else self

    def _support(self) -> Bounds:
        return np.where(self.correlation == 1, 0.0, -np.inf), np.inf

    def _log_density(self, x: Values) -> Values:
        return self._by_position("_log_density", x)

    def _cdf(self, x: Values) -> Values:
        return self._by_position("_cdf", x)

    def _sf(self, x: Values) -> Values:
        return self._by_position("_sf", x)

    def _ppf(self, q: Values) -> Values:
        return self._by_position("_ppf", q)

    def _isf(self, q: Values) -> Values:
        return self._by_position("_isf", q)

    def _by_position(self, method: str, value: Values) -> Values:
        shape, (flat, value) = flatten(self, value)
        result = np.where(flat.correlation == 1, getattr(flat._mixing(), method)(value), np.nan)
        off = (np.abs(flat.correlation) < 1) & ~np.isnan(flat.nu + value)
        if off.any():
            # A symmetric matrix holds each of these twice.
            rows = np.column_stack([flat.nu, flat.scale, flat.correlation, value])[off]
            _, first, repeat = np.unique(rows, axis=0, return_index=True, return_inverse=True)
            some = flat._at(chosen := np.flatnonzero(off)[first])
            compute = some._invert if method in ("_ppf", "_isf") else some._mix
            result[off] = compute(method, value[chosen])[repeat]
        return result.reshape(shape)

    def _mix(self, method: str, x: np.ndarray, floor: Values = 0.0) -> np.ndarray:
        """A result below `floor` needs no more accuracy than one of that size."""
        floor = np.broadcast_to(floor, x.shape)

        def conditional(mixing: Values, element: _MatrixElement, x: Values) -> Values:
            # The extreme quantiles are 0 and inf, where the conditional distribution is not defined.
            value = getattr(element._given(np.clip(mixing, 1e-300, 1e300)), method)(x)
            return np.exp(value) if method == "_log_density" else value

        mixed = np.full(x.shape, np.nan)
        for step in () if method == "_log_density" else _STEPS:
            left = np.flatnonzero(np.isnan(mixed))
            for start in range(0, len(left), _ELEMENTS_AT_ONCE):
                part = left[start : start + _ELEMENTS_AT_ONCE]
                mixed[part] = self._at(part)._trapezoid(conditional, x[part], floor[part], step)
        # With a strong correlation, the conditional cdf is nearly a step where its centre passes x.
        # Without one, elements of equal `nu` share their nodes, whose quantiles are most of the cost.
        centre = x / self.correlation
        left = np.isnan(mixed)
        steep = (np.abs(self.correlation) > 0.8) & (centre > 0) & (centre < np.inf)
        for chosen, split in ((left & steep, centre[left & steep]), (left & ~steep, None)):
            if chosen.any():
                some = self._at(chosen)
                mixed[chosen] = integrate(
                    some._mixing(), conditional, some, x[chosen], split=split, floor=floor[chosen]
                )
        return np.log(mixed) if method == "_log_density" else np.minimum(mixed, 1)

    def _trapezoid(
        self, probability: Callable[..., Values], x: np.ndarray, floor: np.ndarray, step: float
    ) -> np.ndarray:
        """The mean of a probability over evenly spaced Normal scores of the mixing variable; NaN where in doubt.

        Every third node makes a coarser rule. Two such rules can agree by symmetry, but all three only if they
        resolve the integrand.
        """
        scores = np.arange(step / 2, _LAST_SCORE, step)[:, None]
        nu, kind = np.unique(self.nu, return_inverse=True)
        unit = type(self)(nu, 1.0, 1.0)._mixing()
        tails = special.ndtr(-scores)
        quantiles = np.concatenate([np.flip(unit._ppf(tails), 0), unit._isf(tails)])
        both_sides = np.concatenate([scores[::-1], scores])
        weights = step * np.exp(-(both_sides**2 + LOG_TWO_PI) / 2)
        terms = weights * probability(quantiles[:, kind] * self.scale, self, x)
        rules = np.array([3 * terms[start::3].sum(axis=0) for start in range(3)])
        error = np.ptp(rules, axis=0) + 2 * special.ndtr(-_LAST_SCORE)
        mean = rules.mean(axis=0)
        return np.where(error <= TOLERANCE * np.maximum(mean, floor), mean, np.nan)

    def _invert(self, method: str, q: np.ndarray) -> np.ndarray:
        tail = "_cdf" if method == "_ppf" else "_sf"
        low, high = self._mixing()._interval(0.5)
        typical = self._given((low + high) / 2)
        # The quartiles of a Normal are 1.35 sd apart.
        spread = np.hypot(typical._ppf(0.75) - typical._ppf(0.25), self.correlation * (high - low)) / 1.35
        centre = np.asarray(typical._ppf(0.5))
        guess = np.arcsinh(special.ndtri(q) * (1 if method == "_ppf" else -1))

        # In arcsinh units, so that a few doublings of the bracket reach into a polynomial tail.
        def excess(z: np.ndarray, index: np.ndarray) -> np.ndarray:
            shape, (z, i) = flatten(z, index.astype(int))
            # On the Normal scale the equation is nearly linear, and takes half the steps.
            mass = self._at(i)._mix(tail, centre[i] + spread[i] * np.sinh(z), floor=q[i])
            return (special.ndtri(np.clip(mass, 1e-300, 1 - 1e-16)) - special.ndtri(q[i])).reshape(shape)

        unit, reach = 1 / np.cosh(guess), np.full(q.size, 3.0)
        z = guess + unit * by_secants(lambda w, i: excess(guess[i] + unit[i] * w, i), -reach, reach, 1e-10)
        if len(rest := np.flatnonzero(np.isnan(z))):
            start = guess[rest]
            bracket = solvers.bracket_root(excess, start - 0.4, start + 0.4, args=(rest,), maxiter=14).bracket
            z[rest] = solvers.find_root(excess, bracket, args=(rest,), tolerances={"xatol": 1e-11, "fatol": 1e-10}).x
        return centre + spread * np.sinh(z)

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        return self._given(self._mixing()._rvs(size, rng))._rvs(size, rng)


class WishartElement(_MatrixElement):
    """A Normal whose mean and variance are both proportional to one Gamma."""

    def _mixing(self) -> Continuous:
        return Gamma(self.nu / 2, 0.5 / self.scale)

    def _given(self, mixing: Values) -> Continuous:
        return Normal(self.correlation * mixing, np.sqrt(mixing) * np.sqrt(self.scale * self._unexplained))

    def _mean(self) -> Values:
        return self.nu * self.scale * self.correlation

    def _var(self) -> Values:
        return self.nu * self.scale**2 * (1 + self.correlation**2)


class InverseWishartElement(_MatrixElement):
    """An inverse Gamma times an independent Student-t. `nu` is the matrix's, less its dimension, plus 1."""

    _heavy_tailed = True

    def _mixing(self) -> Continuous:
        return InverseGamma(self.nu / 2, self.scale / 2)

    def _given(self, mixing: Values) -> Continuous:
        spread = np.sqrt(self._unexplained / (self.nu + 1))
        return StudentT(self.nu + 1, self.correlation * mixing, spread * mixing)

    def _mean(self) -> Values:
        # Off the diagonal both tails diverge together, so the mean is undefined rather than infinite.
        undefined = (self.nu <= 2) & (self.correlation < 1)
        return np.where(undefined, np.nan, self.correlation * self._mixing()._mean())

    def _var(self) -> Values:
        nu = self.nu
        var = self.scale**2 * (nu * self.correlation**2 + nu - 2) / ((nu - 1) * (nu - 2) ** 2 * (nu - 4))
        return np.where(np.isnan(self._mean()), np.nan, np.where(nu <= 4, np.inf, var))
