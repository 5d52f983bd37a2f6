"""Distributions whose elements all come from one numerical source."""

import warnings
from collections.abc import Callable
from typing import Any, Protocol, Self

import cloudpickle
import numpy as np
from numpy.typing import ArrayLike

from bayes_lecture.distributions import Univariate
from bayes_lecture.distributions.special import Values
from bayes_lecture.errors import UndefinedEstimateWarning
from bayes_lecture.text.wording import supported

from . import edges
from .grid import ERROR


class HiddenTails(Protocol):
    """What lies beyond an integral's nodes, for each element of a source."""

    @property
    def lack_moments(self) -> np.ndarray:
        """As (2, element): whether E |X| diverges, and whether E X² does."""

    def lack_mean(self, log_function: Callable[[np.ndarray], np.ndarray], elements: np.ndarray) -> np.ndarray:
        """Whether E exp(log_function(X)) diverges, for some elements of an integrated unknown."""


class Indexed:
    """The one parameter is a position in `_source`, so that selecting and broadcasting cost nothing."""

    element: np.ndarray
    error: float
    _source: Any
    _hidden: HiddenTails | None = None
    _is_sharp = False

    def __reduce__(self) -> tuple[object, ...]:
        # A source holds local functions, which the standard pickler cannot name.
        return _restored, (type(self), cloudpickle.dumps(vars(self)))

    @classmethod
    def of(cls, source: Any, element: np.ndarray) -> Self:
        return cls(element)._with(_source=source)  # type: ignore[call-arg, attr-defined]

    @property
    def parameters(self) -> dict[str, Any]:
        return {}

    def _pick(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(values)[np.asarray(self.element, int)]

    def _apply(self, method: str, x: Values) -> np.ndarray:
        x, element = np.broadcast_arrays(x, np.asarray(self.element, int))
        return self._source.evaluate(method, x.ravel(), element.ravel()).reshape(x.shape)

    def _log_density(self, x: Values) -> np.ndarray:
        if not self._is_sharp:
            return self._apply("log_density", x)
        x, element = np.broadcast_arrays(x, np.asarray(self.element, int))
        return self._source.sharp_log_density(x.ravel(), element.ravel()).reshape(x.shape)

    def sharpened(self) -> Self:
        return self._with(_is_sharp=True)  # type: ignore[attr-defined]

    def pdf(self, x: ArrayLike) -> np.ndarray:
        return np.exp(Univariate.logpdf(self.sharpened(), x))  # type: ignore[arg-type]

    def logpdf(self, x: ArrayLike) -> np.ndarray:
        return Univariate.logpdf(self.sharpened(), x)  # type: ignore[arg-type]

    def _cdf(self, x: Values) -> np.ndarray:
        return self._apply("cdf", x)

    def _sf(self, x: Values) -> np.ndarray:
        return self._apply("sf", x)

    def _limit(self, edge: Values, log_slope: Callable[[Values], Values]) -> np.ndarray:
        edge, median = np.broadcast_arrays(edge, self._apply("ppf", 0.5))
        points = edges.ladder(edge, median)
        # Where no limit is asked for, any point will do.
        is_asked = ~np.isnan(points)
        points = np.where(is_asked, points, median)
        found = edges.limit(np.where(is_asked, Indexed._log_density(self, points), np.nan), log_slope(points))
        # One node is enough to make a density unbounded.
        return found if self._is_resolved_at(points[-1]) else np.where(found == np.inf, found, np.nan)

    @np.errstate(all="ignore")
    def _is_resolved_at(self, x: Values) -> bool:
        """Whether these densities owe nothing to nodes that the integral has left out."""
        x, element = np.broadcast_arrays(x, np.asarray(self.element, int))
        return not self._source.is_far_out(x.ravel(), element.ravel())

    def _mean(self) -> np.ndarray:
        return _explained(self._moments()[0])

    def _var(self) -> np.ndarray:
        return _explained(self._moments()[1])

    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        mean, variance = map(self._pick, self._source.moments)
        if self._hidden is None:
            return mean, variance
        lacks_mean, lacks_variance = map(self._pick, self._hidden.lack_moments)
        infinity = np.select(list(np.isfinite(self._support())), [np.inf, -np.inf], np.nan)
        mean = np.where(lacks_mean & ~np.isinf(mean), infinity, mean)
        return mean, np.select([np.isnan(mean), lacks_mean | lacks_variance], [np.nan, np.inf], variance)

    def _unless_hidden(self, log_mean: np.ndarray, log_function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """log E exp(log_function(X)) as the nodes have it, unless it diverges beyond them."""
        if self._hidden is None:
            return log_mean
        elements = np.broadcast_to(np.asarray(self.element, int), log_mean.shape)
        return np.where(self._hidden.lack_mean(log_function, elements), np.inf, log_mean)

    def _support(self) -> tuple[np.ndarray, np.ndarray]:
        return self._pick(self._source.support[0]), self._pick(self._source.support[1])

    def _rvs(self, size: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        return self._source.draw(np.broadcast_to(np.asarray(self.element, int), size).ravel(), rng).reshape(size)

    def __repr__(self) -> str:
        with warnings.catch_warnings(action="ignore", category=UndefinedEstimateWarning):
            mean, sd = self._mean(), np.sqrt(self._var())
        error = max(ERROR, self.error) * sd
        return f"{self._source.name}(mean={_abbreviated(mean, error)}, sd={_abbreviated(sd, error)})"


def _restored(kind: type[Indexed], state: bytes) -> Indexed:
    distribution = object.__new__(kind)
    vars(distribution).update(cloudpickle.loads(state))
    return distribution


def _explained(moments: np.ndarray) -> np.ndarray:
    if np.isnan(moments).any():
        message = (
            "A moment is NaN: it does not exist, or its integral converges too slowly, or it is too large to hold."
        )
        warnings.warn(message, UndefinedEstimateWarning, stacklevel=6)
    return moments


def _abbreviated(values: np.ndarray, errors: np.ndarray) -> str:
    rounded = np.vectorize(supported, otypes=[float])(values, errors)
    return np.array2string(rounded, formatter={"float_kind": "{:.15g}".format}, threshold=12, separator=", ")
