"""The marginal distribution of an integrated unknown."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from bayes_lecture.caching import remembered
from bayes_lecture.distributions import Continuous, Distribution, parametrised
from bayes_lecture.distributions.special import Values

from . import by_group
from .grid import WEIGHTS
from .indexed import Indexed
from .integral import Integral
from .landmarks import Marks
from .mode import highest_points
from .moments import mean_and_variance
from .tilting import log_expectation


class _Axis:
    """One axis of an integral, on the unknown's own scale. Each method takes points of that axis alone."""

    def __init__(self, integral: Integral, axis: int) -> None:
        self.integral, self.number = integral, axis
        self.line, self.interval = integral.lines[axis], integral.intervals[axis]
        coordinates = self.line.grid.coordinates
        self.centre, self.width = coordinates.centre[:, self.line.axis], coordinates.width[:, self.line.axis]

    @remembered
    def log_expectation(self, function: Callable[[np.ndarray], np.ndarray], factor: float) -> np.ndarray:
        """For each group. It may take an integral of its own, which a mean and an sd then share."""
        return log_expectation(self.integral, lambda points: factor * function(points[:, self.number]))

    def _x(self, t: np.ndarray, groups: np.ndarray) -> np.ndarray:
        return self.interval.value(self.centre[groups] + self.width[groups] * np.sinh(t))

    def _u(self, points: np.ndarray) -> np.ndarray:
        return np.clip(self.interval.position(points[:, 0]), *self.interval.reach)

    def _t(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        groups = by_group.groups_of(points)
        return np.arcsinh((self._u(points) - self.centre[groups]) / self.width[groups]), groups

    def log_density(self, points: np.ndarray, is_sharp: bool = False) -> np.ndarray:
        t, groups = self._t(points)
        log_slope = np.log(self.width[groups] * np.cosh(t)) + self.interval.log_slope(self._u(points))
        return self.line.log_density(t, groups, is_sharp) - log_slope

    def sharp_log_density(self, points: np.ndarray) -> np.ndarray:
        return self.log_density(points, is_sharp=True)

    def cdf(self, points: np.ndarray) -> np.ndarray:
        return self.line.cdf(*self._t(points))

    def sf(self, points: np.ndarray) -> np.ndarray:
        return self.line.sf(*self._t(points))

    def ppf(self, points: np.ndarray) -> np.ndarray:
        groups = by_group.groups_of(points)
        return self._x(self.line.ppf(points[:, 0], groups), groups)

    @cached_property
    def entropies(self) -> np.ndarray:
        t, groups = self.line.nodes.ravel(), self.line.groups.repeat(len(WEIGHTS))
        in_t = self.line.log_density(t, groups)
        u = self.centre[groups] + self.width[groups] * np.sinh(t)
        in_x = in_t - np.log(self.width[groups] * np.cosh(t)) - self.interval.log_slope(u)
        masses = np.outer(self.line.halves, WEIGHTS).ravel() * np.exp(in_t)
        return -by_group.sums(np.where(masses > 0, masses * in_x, 0), groups, len(self.centre))

    @cached_property
    def modes(self) -> np.ndarray:
        t = self.line.nodes
        groups = self.line.groups.repeat(t.shape[1])
        nodes = Marks.joined([Marks(self._x(t.ravel(), groups), groups)]).points
        # With one axis the density is evaluated afresh. With two it is a polynomial.
        level = 1e-8 if self.line.grid.ndim == 1 else 1e-5
        return highest_points(self.log_density, self.cdf, nodes, self.interval, level)


class _Axes:
    """The source of the marginals. An element is a position in a layer: an axis, or else a group."""

    name = "Quadrature"

    def __init__(self, axes: list[_Axis]) -> None:
        self.axes = axes
        ends = [(x.interval.lower, x.interval.upper) for x in axes]
        self.support = np.tile(np.array(ends).T, axes[0].integral.grid.count)

    def moments_of(self, function: Callable[[np.ndarray], np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        found = []
        for axis in self.axes:
            values = function(axis.integral.grid.x[:, [axis.number]])
            found.append(mean_and_variance(axis.integral.grid, values, np.zeros(values.shape)))
        mean, variance = np.concatenate(found, axis=-1)
        return mean.ravel(), variance.ravel()

    @cached_property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        return self.moments_of(np.asarray)

    def evaluate(self, method: str, x: np.ndarray, elements: np.ndarray) -> np.ndarray:
        groups, axes = np.divmod(elements, len(self.axes))
        result = np.full(len(x), np.nan)
        for number, axis in enumerate(self.axes):
            if (chosen := (axes == number) & ~np.isnan(x)).any():
                result[chosen] = getattr(axis, method)(by_group.points(x[chosen, None], groups[chosen]))
        return result

    def sharp_log_density(self, x: np.ndarray, elements: np.ndarray) -> np.ndarray:
        return self.evaluate("sharp_log_density", x, elements)

    def draw(self, elements: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.evaluate("ppf", rng.random(len(elements)), elements)


@parametrised
class Marginal(Indexed, Continuous):
    """Moments of its transforms come from the integral, which can tell when they diverge."""

    element: np.ndarray

    def _ppf(self, q: Values) -> np.ndarray:
        return self._apply("ppf", q)

    def _log_density(self, x: Values) -> np.ndarray:
        log_density, (lower, upper) = super()._log_density(x), self._support()
        at_edge = np.isfinite(x) & ((x == lower) | (x == upper))
        if not at_edge.any():
            return log_density
        for edge in (lower, upper):
            if (is_here := at_edge & (x == edge)).any():
                log_density = np.where(is_here, self._limit(edge, lambda _: 0.0), log_density)
        return log_density

    def _is_resolved_at(self, x: Values) -> bool:
        """The density is evaluated afresh."""
        return True

    def _mode(self) -> np.ndarray:
        return self._pick(np.column_stack([axis.modes for axis in self._source.axes]).ravel())

    def _entropy(self) -> np.ndarray:
        return self._pick(np.column_stack([axis.entropies for axis in self._source.axes]).ravel())

    def _log_expectation(self, function: Callable[[np.ndarray], np.ndarray], factor: Values) -> np.ndarray:
        """log E exp(factor × function(X)). All the groups that share a factor are done at once."""
        factors, elements = np.broadcast_arrays(factor, np.asarray(self.element, int))
        groups, axes = np.divmod(elements, len(self._source.axes))
        result = np.full(factors.shape, np.nan)
        for own, axis in set(zip(factors.flat, axes.flat, strict=True)):
            chosen = (factors == own) & (axes == axis)
            result[chosen] = self._source.axes[axis].log_expectation(function, own)[groups[chosen]]
        return self._unless_hidden(result, lambda x: factor * function(x))

    def _power_moment(self, k: Values) -> tuple[np.ndarray, np.ndarray]:
        scale = self._ppf(np.array(0.5))
        return scale, self._log_expectation(np.log, k) - k * np.log(scale)

    def _log_mgf(self, t: Values) -> np.ndarray:
        return self._log_expectation(np.asarray, t)

    def _log_mean_and_var(self) -> tuple[np.ndarray, np.ndarray]:
        mean, variance = self._source.moments_of(lambda x: np.log(np.abs(x)))
        return self._pick(mean), self._pick(variance)


def marginal(integral: Integral, elements: np.ndarray) -> Distribution:
    """`elements` are the unknown's positions in a layer."""
    return Marginal.of(_Axes([_Axis(integral, axis) for axis in range(len(integral.intervals))]), elements)


def of_first_axes(integrals: list[Integral], elements: np.ndarray) -> Distribution:
    """The same, where each element is the first axis of an integral of its own."""
    return Marginal.of(_Axes([_Axis(integral, 0) for integral in integrals]), elements)
