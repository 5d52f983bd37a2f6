"""What a user holds: the distribution of each element of a function."""

import warnings
from collections.abc import Callable
from dataclasses import field
from typing import Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from bayes_lecture.distributions import Bernoulli, Continuous, Finite, parametrised
from bayes_lecture.distributions.base import Bounds
from bayes_lecture.distributions.discrete import TOO_IMPROBABLE
from bayes_lecture.distributions.elements import quietly
from bayes_lecture.distributions.record import Shape
from bayes_lecture.distributions.special import Result, Values
from bayes_lecture.errors import NoExactSolution, UndefinedEstimateWarning
from bayes_lecture.text.wording import supported

from .line import Line
from .tails import Tails

_MOST_PRINTED = 6


class Source(Protocol):
    def lines(self, elements: list[int]) -> list[Line]: ...

    def tails(self, element: int) -> Tails: ...

    def may_be_rounded(self, element: int) -> bool: ...

    def require_steady(self, element: int, levels: np.ndarray) -> None: ...

    @property
    def as_numbers(self) -> "Source": ...


@parametrised
class _Elements(Continuous):
    """The one parameter is a position in the source, so that selecting costs nothing."""

    element: np.ndarray


class Derived(_Elements):
    """A function of the unknowns. An element is computed when it is first asked about.

    It may have point masses, which `pmf` gives. `pdf` is then the density of the rest.
    """

    _source: Source
    _is_sharp = False
    _why_no_mode = "it has a point mass beside a density, or no single highest peak"

    @property
    def parameters(self) -> dict[str, np.ndarray]:
        return {}

    def _each(self, compute: Callable[[Line, np.ndarray], Values], x: Values = 0.0) -> np.ndarray:
        """`compute` is given one element, and all the values of x that go with it."""
        x, elements = np.broadcast_arrays(np.asarray(x, float), np.asarray(self.element, int))
        shape, x, elements = x.shape, x.ravel(), elements.ravel()
        found, asked = np.full(len(x), np.nan), np.flatnonzero(~np.isnan(x))
        asked = asked[np.argsort(elements[asked], kind="stable")]
        distinct, starts = np.unique(elements[asked], return_index=True)
        for line, own in zip(self._source.lines(distinct.tolist()), np.split(asked, starts[1:]), strict=False):
            found[own] = compute(line, x[own])
        return found.reshape(shape)

    def _of_tails(self, read: Callable[[Tails], float]) -> np.ndarray:
        return np.vectorize(lambda i: read(self._source.tails(i)), otypes=[float])(np.asarray(self.element, int))

    def _moment(self, k: int) -> np.ndarray:
        exists = self._of_tails(lambda tails: tails.has_moment(k))
        moments = self._each(lambda line, _: line.moment(k), np.where(exists, 0, np.nan))
        if np.any(np.isnan(moments) & (True if self.improper is None else ~self.improper)):
            message = "A moment is NaN: it cannot be shown to exist, or it converges too slowly. The quantiles hold."
            warnings.warn(message, UndefinedEstimateWarning, stacklevel=6)
        return moments

    def _mean(self) -> Values:
        return self._moment(1)

    def _var(self) -> Values:
        return self._moment(2)

    def _support(self) -> Bounds:
        return self._of_tails(lambda tails: tails.low.at), self._of_tails(lambda tails: tails.high.at)

    def _cdf(self, x: Values) -> Values:
        below, lowest = self._each(lambda line, own: line.cdf(own), x), self._support()[0]
        below = np.where(self._is_never(np.where((x == lowest) & (below > 0), x, np.nan)), 0, below)
        self._require_steady(np.where((below > 0) & (below < 1), x, np.nan))
        return below

    def _require_steady(self, x: np.ndarray) -> None:
        """NaN stands for a level that needs no test."""
        is_asked = ~np.isnan(x)
        levels, elements = x[is_asked], np.broadcast_to(np.asarray(self.element, int), x.shape)[is_asked]
        for element in np.unique(elements).tolist():
            self._source.require_steady(element, levels[elements == element])

    def _is_never(self, x: Values) -> np.ndarray:
        """Where x is an end of the support that values only round to, as a sigmoid does to 1."""
        never_equals = np.vectorize(lambda i, value: self._source.tails(i).never_equals(value), otypes=[bool])
        with np.errstate(all="ignore"):
            return never_equals(np.asarray(self.element, int), x)

    def _sf(self, x: Values) -> Values:
        return 1 - self._cdf(x)

    def _ppf(self, q: Values) -> Values:
        return self._each(lambda line, own: line.ppf(own), q)

    def _interval(self, confidence: Values) -> Bounds:
        """Both ends in one search."""
        tail = np.broadcast_to((1 - confidence) / 2, np.broadcast_shapes(np.shape(confidence), self.batch_shape))
        low, high = np.asarray(self._ppf(np.stack([tail, 1 - tail])))
        return low, high

    def _log_density(self, x: Values) -> Values:
        if not self._is_sharp:
            return np.log(self._each(lambda line, own: line.density(own), x))
        known = np.where(self._is_far_out(x), np.nan, x)
        return np.log(self._each(lambda line, own: line.sharp_density(own), known))

    def _is_far_out(self, x: Values) -> np.ndarray:
        below, (lower, upper) = self._cdf_anywhere(x), self._support()
        return (np.minimum(below, 1 - below) < max(self.error / 50, 1e-6)) & (lower < x) & (x < upper)

    def sharpened(self) -> Self:
        return self._with(_is_sharp=True)

    def pdf(self, x: ArrayLike) -> Result:
        return np.exp(self.sharpened().log_density(x))

    @np.errstate(all="ignore")
    def logpdf(self, x: ArrayLike) -> Result:
        if np.any(self._is_far_out(self._floats(x))):
            raise NoExactSolution("This value lies too far in the tail for its log density to be known.")
        return self.sharpened().log_density(x)

    def pmf(self, x: ArrayLike) -> Result:
        return self._answer(lambda: self._mass_at(self._floats(x)))

    @np.errstate(divide="ignore")
    def logpmf(self, x: ArrayLike) -> Result:
        mass, (lower, upper), at = self.pmf(x), self.support(), self._floats(x)
        if np.any((mass < self.error) & (lower <= at) & (at <= upper)):
            raise NoExactSolution(TOO_IMPROBABLE)
        return np.log(mass)

    def _mass_at(self, x: Values) -> np.ndarray:
        masses = self._each(lambda line, own: line.mass_at(own), x)
        masses = np.where(self._is_never(np.where(masses > 0, x, np.nan)), 0, masses)
        elements = np.broadcast_to(np.asarray(self.element, int), masses.shape)
        if any(map(self._source.may_be_rounded, np.unique(elements[masses > self.error / 10]).tolist())):
            raise NoExactSolution(
                "Values of this quantity that differ may round to one float, so its point masses are not known. "
                "Ask on a scale on which they differ, such as the log odds."
            )
        return masses

    def point_masses(self) -> list[tuple[float, float]]:
        """Of a single element: each value that has a probability of its own, with that probability.

        Those that rounding may have made are left out.
        """
        [line] = self._source.lines([int(self.element)])
        if not len(line.atoms[0]) or self._source.may_be_rounded(int(self.element)):
            return []
        return [(value, mass) for value, mass in zip(*line.atoms, strict=True) if not self._is_never(value)]

    def _mode(self) -> Values:
        def mode(line: Line, _: np.ndarray) -> float:
            values, masses = line.atoms
            return line.mode() if masses.sum() <= self.error / 10 else values[0] if masses[0] == 1 else np.nan

        return self._each(mode)

    def _u_shaped(self) -> Values:
        return False

    def _hdi(self, prob: Values) -> Bounds:
        def end(side: int) -> np.ndarray:
            return self._each(lambda line, own: np.array([line.hdi(float(x), self.error)[side] for x in own]), prob)

        return end(0), end(1)

    def _entropy(self) -> Values:
        raise NoExactSolution("The entropy of a function of the unknowns is computed only where it has a closed form.")

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        return self._each(lambda line, own: line.draw(len(own), rng), np.zeros(size))

    def __repr__(self) -> str:
        if self.element.size > _MOST_PRINTED:
            return f"Derived(shape={self.shape}, error={self.error:g})"
        with quietly():
            mean, sd = self._mean(), np.sqrt(self._var())
            unit = sd if np.isfinite(sd).all() else np.where(np.isfinite(sd), sd, -np.subtract(*self._interval(0.5)))
        shown = (_rounded(x, self.error * unit) for x in (mean, sd))
        return "Derived(mean={}, sd={}, error={:g})".format(*shown, self.error)


class _Tabulated:
    """Probabilities that are within the error may still lack a rare value that makes much of a moment."""

    element: np.ndarray
    improper: np.ndarray | None
    _source: Source

    def _as_derived(self) -> Derived:
        return Derived(self.element)._with(_source=self._source.as_numbers, improper=self.improper)

    def _moment(self, k: int) -> np.ndarray:
        return self._as_derived()._moment(k)

    def _var(self) -> Values:
        return self._moment(2)


@parametrised
class Event(_Tabulated, Bernoulli):
    """Whether something holds, with a probability that was computed numerically."""

    element: np.ndarray = field(repr=False)

    def __repr__(self) -> str:
        return f"Event(p={_rounded(self.p, self.error)}, error={self.error:g})"


@parametrised
class Table(_Tabulated, Finite):
    """A `Finite` whose probabilities were computed numerically. A rare value may be missing from it."""

    element: np.ndarray = field(repr=False)

    def _support(self) -> Bounds:
        return self._as_derived()._support()

    def _may_be_missing(self, x: Values) -> Values:
        lower, upper = self._support()
        return (lower <= x) & (x <= upper)

    def _mean(self) -> Values:
        return self._moment(1)

    def __repr__(self) -> str:
        return f"Table(values={_rounded(self.values, 0)}, p={_rounded(self.p, self.error)}, error={self.error:g})"


def _rounded(values: Values, errors: Values) -> str:
    rounded = np.vectorize(supported, otypes=[float])(values, errors) + 0.0
    text = np.array2string(rounded, formatter={"float_kind": "{:.15g}".format}, threshold=12, separator=", ")
    return " ".join(text.split())
