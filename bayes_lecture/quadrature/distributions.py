"""Marginals from quadrature: of an integrated unknown, and mixtures of closed forms over the nodes."""

import math
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import special

from bayes_lecture.distributions import (
    Bernoulli,
    Categorical,
    Continuous,
    Discrete,
    Distribution,
    parametrised,
    solvers,
)
from bayes_lecture.errors import NoExactSolution, UndefinedEstimateWarning
from bayes_lecture.text.wording import supported

from .grid import ERROR, NODES, TOLERANCE, Grid, Unresolved
from .integral import Integral
from .mode import highest_point

_NUMBERS_AT_ONCE = 2**20


def _expectation(grid: Grid, integrands: np.ndarray) -> np.ndarray:
    value, unresolved = grid.expectation(integrands)
    if unresolved.any():
        message = "A moment is NaN: its integral converges too slowly to meet the tolerance."
        warnings.warn(message, UndefinedEstimateWarning, stacklevel=6)
    return value


def _moments(grid: Grid, means: np.ndarray, variances: Any) -> tuple[np.ndarray, np.ndarray]:
    """The overall mean and variance of (node, element), summed about the densest node so that no digits cancel."""
    with np.errstate(all="ignore"):
        centre = np.nan_to_num(means[grid.density.argmax()], posinf=0, neginf=0)
        # Nearly constant means are rounding noise about their centre, which the spread puts in proportion.
        spread = np.sqrt(np.nan_to_num(variances[grid.density.argmax()], posinf=0)) if np.ndim(variances) else 0.0
        mean = _expectation(grid, means - centre + spread) - spread
        variance = _expectation(grid, (means - centre - np.where(np.isfinite(mean), mean, 0)) ** 2 + variances)
    return centre + mean, np.where(np.isnan(mean), np.nan, variance)


class _Indexed:
    """The one parameter is a position in `_source`, so that selecting and broadcasting cost nothing."""

    element: Any
    _source: Any

    @classmethod
    def of(cls, source: Any, element: np.ndarray) -> Self:
        return cls(element)._with(_source=source)  # type: ignore[call-arg, attr-defined]

    @property
    def parameters(self) -> dict[str, Any]:
        return {}

    def _pick(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(values)[np.asarray(self.element, int)]

    def _apply(self, method: str, x: Any) -> np.ndarray:
        x, element = np.broadcast_arrays(x, np.asarray(self.element, int))
        return getattr(self._source, method)(x.ravel(), element.ravel()).reshape(x.shape)

    def _log_density(self, x: Any) -> np.ndarray:
        return self._apply("log_density", x)

    def _cdf(self, x: Any) -> np.ndarray:
        return self._apply("cdf", x)

    def _sf(self, x: Any) -> np.ndarray:
        return self._apply("sf", x)

    def _mean(self) -> np.ndarray:
        return self._pick(self._source.moments[0])

    def _var(self) -> np.ndarray:
        return self._pick(self._source.moments[1])

    def _support(self) -> tuple[np.ndarray, np.ndarray]:
        return self._pick(self._source.support[0]), self._pick(self._source.support[1])

    def _rvs(self, size: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        return self._source.draw(np.broadcast_to(np.asarray(self.element, int), size).ravel(), rng).reshape(size)

    def __repr__(self) -> str:
        with warnings.catch_warnings(action="ignore", category=UndefinedEstimateWarning):
            mean, sd = self._mean(), np.sqrt(self._var())
        return f"{self._source.name}(mean={_abbreviated(mean, ERROR * sd)}, sd={_abbreviated(sd, ERROR * sd)})"


def _abbreviated(values: np.ndarray, errors: np.ndarray) -> str:
    rounded = np.vectorize(supported, otypes=[float])(values, errors)
    return np.array2string(rounded, formatter={"float_kind": "{:.15g}".format}, threshold=12, separator=", ")


class _Axes:
    """The integrated unknowns, as the source of their marginals."""

    name = "Quadrature"

    def __init__(self, integral: Integral) -> None:
        self.integral = integral
        self.support = np.array([(x.lower, x.upper) for x in integral.intervals]).T

    @cached_property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        return _moments(self.integral.grid, self.integral.grid.x, 0.0)

    def _each(self, what: str, x: np.ndarray, axes: np.ndarray) -> np.ndarray:
        result = np.full(len(x), np.nan)
        for axis, line in enumerate(self.integral.lines):
            chosen = (axes == axis) & ~np.isnan(x)
            if not chosen.any():
                continue
            interval, frame = self.integral.intervals[axis], line.grid.coordinates
            centre, width = frame.centre[line.axis], frame.width[line.axis]
            if what == "ppf":
                result[chosen] = interval.value(centre + width * np.sinh(line.ppf(x[chosen])))
                continue
            u = np.clip(interval.position(x[chosen]), *interval.reach)
            t = np.arcsinh((u - centre) / width)
            slope = np.log(width * np.cosh(t)) + interval.log_slope(u) if what == "log_density" else 0.0
            result[chosen] = getattr(line, what)(t) - slope
        return result

    def log_density(self, x: np.ndarray, axes: np.ndarray) -> np.ndarray:
        return self._each("log_density", x, axes)

    def cdf(self, x: np.ndarray, axes: np.ndarray) -> np.ndarray:
        return self._each("cdf", x, axes)

    def sf(self, x: np.ndarray, axes: np.ndarray) -> np.ndarray:
        return self._each("sf", x, axes)

    def ppf(self, q: np.ndarray, axes: np.ndarray) -> np.ndarray:
        return self._each("ppf", q, axes)

    def draw(self, axes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.ppf(rng.random(len(axes)), axes)

    def mode(self, axis: int) -> float:
        line, interval = self.integral.lines[axis], self.integral.intervals[axis]
        frame = line.grid.coordinates
        t = line.pieces.mean(axis=1)[:, None] + line.halves[:, None] * NODES
        x = np.unique(interval.value(frame.centre[line.axis] + frame.width[line.axis] * np.sinh(t)))

        def log_density(x: np.ndarray) -> np.ndarray:
            return self.log_density(x, np.full(len(x), axis))

        def cdf(x: np.ndarray) -> np.ndarray:
            return self.cdf(x, np.full(len(x), axis))

        # With one axis the density is evaluated afresh. With two it is a polynomial.
        return highest_point(log_density, cdf, x, interval, level=1e-8 if line.grid.ndim == 1 else 1e-5)


class _Components:
    """One closed form for each node and element, as the source of their mixtures."""

    def __init__(self, grid: Grid, components: Any) -> None:
        self.grid, self.components, self.name = grid, components, f"{type(components).__name__}Mixture"
        order = np.argsort(grid.weights)
        # Probabilities need only the nodes that hold all but 1e-10 of the mass.
        self.heavy = np.sort(order[np.cumsum(grid.weights[order]) > 1e-10])
        lower, upper = components.support()
        self.support = lower[self.heavy].min(axis=0), upper[self.heavy].max(axis=0)
        self.edges_move = np.any(lower[self.heavy] != self.support[0]) or np.any(upper[self.heavy] != self.support[1])

    @cached_property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        variances = self.components.var()
        mean, variance = _moments(self.grid, self.components.mean(), variances)
        # Components on the whole line have no mean between them if their widths have none.
        widths = self.grid.expectation(np.sqrt(np.where(np.isfinite(variances), variances, 0)))[0]
        return np.where(np.isinf(widths) & np.isinf(self.support[0]), np.nan, mean), variance

    def _mix(self, method: str, x: np.ndarray, elements: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        if self.edges_move:
            raise NoExactSolution(
                "The support of this distribution depends on an integrated unknown, so its density and its cdf would "
                "need a new integral for each value. Its mean, sd and rvs work, and so does score()."
            )
        result, weights = np.empty(len(x)), self.grid.weights[nodes] / self.grid.weights[nodes].sum()
        step = max(_NUMBERS_AT_ONCE // len(nodes), 1)
        for part in (slice(start, start + step) for start in range(0, len(x), step)):
            some = self.components.map_parameters(lambda array, part=part: array[nodes[:, None], elements[part]])
            terms = getattr(some, method)(x[part])
            result[part] = (
                special.logsumexp(terms, b=weights[:, None], axis=0) if method == "log_density" else weights @ terms
            )
        return result

    def log_density(self, x: np.ndarray, elements: np.ndarray) -> np.ndarray:
        return self._mix("log_density", x, elements, np.flatnonzero(self.grid.weights > 1e-30))

    def far_out(self, x: np.ndarray, elements: np.ndarray) -> np.ndarray:
        """Where a log density is set by nodes too light for the grid to have resolved them."""
        return self._mix("log_density", x, elements, self.heavy) < self.log_density(x, elements) - 1e-3

    def cdf(self, x: np.ndarray, elements: np.ndarray) -> np.ndarray:
        return np.minimum(self._mix("cdf", x, elements, self.heavy), 1)

    def sf(self, x: np.ndarray, elements: np.ndarray) -> np.ndarray:
        return np.minimum(self._mix("sf", x, elements, self.heavy), 1)

    def ppf(self, q: np.ndarray, elements: np.ndarray) -> np.ndarray:
        """The search starts from the quantile of the densest component, in steps of its own spread."""
        densest = self.components.map_parameters(lambda array: array[self.grid.density.argmax(), elements])
        start, unit = densest.ppf(q), densest.ppf(0.75) - densest.ppf(0.25)

        def excess(z: np.ndarray, i: np.ndarray) -> np.ndarray:
            z, i = np.broadcast_arrays(z, i.astype(int))
            below = self.cdf((start[i] + z * unit[i]).ravel(), elements[i].ravel()).reshape(z.shape)
            return special.ndtri(np.clip(below, 1e-300, 1 - 1e-16)) - special.ndtri(q[i])

        index = np.arange(len(q))
        bracket = solvers.bracket_root(excess, -0.5, 0.5, factor=4, args=(index,)).bracket
        root = solvers.find_root(excess, bracket, args=(index,), tolerances={"xatol": 1e-300, "fatol": 1e-8})
        return start + root.x * unit

    def draw(self, elements: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        nodes = rng.choice(len(self.grid.weights), len(elements), p=self.grid.weights / self.grid.weights.sum())
        return np.asarray(self.components.map_parameters(lambda array: array[nodes, elements]).rvs(None, rng))


@parametrised
class Mixture(_Indexed, Continuous):
    element: Any

    def pdf(self, x: Any) -> Any:
        return np.exp(self.log_density(x))

    def logpdf(self, x: Any) -> Any:
        """Far out, the density is right to the absolute tolerance, and its logarithm is not."""
        if isinstance(self._source, _Components) and self._apply("far_out", np.asarray(x, float)).any():
            raise NoExactSolution("This value lies too far in the mixture's tail for its log density. Try score().")
        return self.log_density(x)

    def _ppf(self, q: Any) -> np.ndarray:
        return self._apply("ppf", q)


@parametrised
class Marginal(Mixture):
    """An integrated unknown. Moments of its transforms come from the integral, which can tell when they diverge."""

    def _each(self, moment: Callable[[float, int], float], argument: Any) -> np.ndarray:
        return np.vectorize(moment, otypes=[float])(argument, np.asarray(self.element, int))

    def _mode(self) -> np.ndarray:
        return np.vectorize(self._source.mode, otypes=[float])(np.asarray(self.element, int))

    def _power_moment(self, k: Any) -> tuple[Any, Any]:
        scale, integral = self._ppf(0.5), self._source.integral
        logs = self._each(lambda k, axis: integral.log_expectation(lambda x: k * np.log(x[:, axis])), k)
        return scale, logs - k * np.log(scale)

    def _log_mgf(self, t: Any) -> Any:
        return self._each(lambda t, axis: self._source.integral.log_expectation(lambda x: t * x[:, axis]), t)

    def _log_mean_and_var(self) -> tuple[Any, Any]:
        grid = self._source.integral.grid
        mean, variance = _moments(grid, np.log(np.abs(grid.x)), 0.0)
        return self._pick(mean), self._pick(variance)


@parametrised
class DiscreteMixture(_Indexed, Discrete):
    element: Any

    def _turning_point(self) -> Any:
        raise NoExactSolution("A mixture of counts can have several peaks, so its mode and hdi are not computed.")


def marginal(integral: Integral, axes: np.ndarray) -> Distribution:
    return Marginal.of(_Axes(integral), axes)


def mixture(grid: Grid, components_at: Callable[[Grid], Any]) -> Distribution:
    """The mixture of distributions that have the nodes on their first axis, on a grid fine enough for them."""
    cache: dict[int, tuple[Grid, Any, np.ndarray, np.ndarray]] = {}

    def evaluated(grid: Grid) -> tuple[Grid, Any, np.ndarray, np.ndarray]:
        if id(grid) not in cache:
            shaped = components_at(grid).elementwise()
            rank = len(shaped.shape)
            flat = shaped.map_parameters(lambda x: x.reshape((len(x), math.prod(x.shape[1:rank]), *x.shape[rank:])))
            cache.clear()
            cache[id(grid)] = grid, shaped, flat.mean(), flat.var()
        return cache[id(grid)]

    def moments(grid: Grid) -> np.ndarray:
        *_, means, variances = evaluated(grid)
        return (means - np.nan_to_num(means[grid.density.argmax()])) ** 2 + variances

    def gaps(grid: Grid) -> np.ndarray:
        return _gaps(grid, *evaluated(grid)[2:])

    def probabilities(grid: Grid) -> np.ndarray:
        return evaluated(grid)[1].p.reshape(grid.logs.size, -1)

    def cdfs(grid: Grid) -> np.ndarray:
        """Each is raised by a constant, since the tolerance is relative and a probability's error is absolute."""
        components = evaluated(grid)[1]
        medians = components.map_parameters(lambda x: x[grid.density.argmax()]).median()
        return ERROR / TOLERANCE + components.cdf(medians).reshape(grid.logs.size, -1)

    try:
        grid = grid.refined(lambda grid: np.zeros((grid.logs.size, 0)), gaps)
        if isinstance(evaluated(grid)[1], Bernoulli | Categorical):
            grid = grid.refined(probabilities, gaps)
        else:
            try:
                grid = replace(grid, most_nodes=4 * grid.logs.size + 5000).refined(moments, gaps)
            except Unresolved:
                # Moments that cannot be resolved say so themselves, when they are asked for. A cdf would not.
                grid = grid.refined(cdfs, gaps)
    except Unresolved as reason:
        raise NoExactSolution(f"This marginal needs a finer integral than quadrature allows: {reason}.") from None
    components = evaluated(grid)[1]
    if isinstance(components, Bernoulli | Categorical):
        return type(components)(np.tensordot(grid.weights, components.p, 1))
    shape, rank = components.shape[1:], len(components.shape)
    flat = components.map_parameters(lambda x: x.reshape((len(x), math.prod(shape), *x.shape[rank:])))
    kind = DiscreteMixture if components.discrete else Mixture
    return kind.of(_Components(grid, flat), np.arange(math.prod(shape)).reshape(shape))


def _gaps(grid: Grid, means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The error in a cdf where neighbouring components lie further apart than their width, like a comb's teeth."""
    means, variances = (x.reshape((*grid.logs.shape, -1)) for x in (means, variances))
    masses, errors = grid.weights.reshape(grid.logs.shape), []
    for axis in range(1, grid.ndim + 1):
        widths = np.take(variances, range(len(NODES) - 1), axis) + np.take(variances, range(1, len(NODES)), axis)
        ripple = np.nan_to_num(np.exp(-(np.pi**2) * widths / np.diff(means, axis=axis) ** 2)).max(axis=-1, initial=0)
        # A cdf is off by no more than one tooth.
        teeth = np.take(masses, range(len(NODES) - 1), axis) + np.take(masses, range(1, len(NODES)), axis)
        worst = (ripple * teeth).max(axis=axis).reshape(len(masses), -1).sum(axis=1)
        errors.append(worst * TOLERANCE / ERROR)
    return np.stack(errors, axis=1)
