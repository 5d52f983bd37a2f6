"""Marginals from cubature: of a function of the integrated unknowns, and mixtures of closed forms over the nodes."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from operator import itemgetter

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayes_lecture.distributions import Bernoulli, Categorical, Distribution, Finite, Univariate, parametrised
from bayes_lecture.distributions.base import Bounds
from bayes_lecture.distributions.continuous import Continuous
from bayes_lecture.distributions.mixture import joined
from bayes_lecture.distributions.special import Values
from bayes_lecture.errors import NoExactSolution
from bayes_lecture.limits import MOST_COMPONENTS
from bayes_lecture.quadrature.coordinates import Interval
from bayes_lecture.quadrature.mixtures import DiscreteMixture, Mixture, of_tables
from bayes_lecture.quadrature.node_mixture import NodeMixture

from .integral import Integral, Moments
from .sample import Sample
from .smoothing import SmoothDensity
from .with_effects import WithEffects

_LEVELS = np.concatenate([[0], special.ndtr(np.linspace(-4.5, 4.5, 361)), [1]])
# Beyond these probabilities too few nodes fall to tell a density.
_FAR_OUT = 1e-4
# A density that falls as this power of the distance from an end, or faster, is taken to vanish there.
_LEAST_POWER = 0.5
# Densities that differ by less than this share cannot be told apart.
_LEVEL = 0.02
# A log density is refused if the bound on its error is larger than this.
_MOST_LOG_ERROR = 0.1
_MOST_NUMBERS = 2**25
_NUMBERS_AT_ONCE = 2**20
_PROBED_LEVELS = np.array([0.03, 0.15, 0.33, 0.5, 0.67, 0.85, 0.97])

type AnyIntegral = Integral | WithEffects
type AtNodes[T] = Callable[[np.ndarray, np.ndarray], T]
"""From points u and their weights to something with a first axis of points. Those of no weight do not matter."""


def _finer(integral: AnyIntegral, first: int, elements: int) -> Iterator[Sample]:
    """Ever larger samples, as far as time and memory allow."""
    most = min(32 * integral.first_count, 2 * integral.most_nodes, _MOST_NUMBERS // max(elements, 1))
    if first * elements > MOST_COMPONENTS:
        raise _too_coarse()
    yield integral.sample_of(first)
    while (first := 2 * first) <= most:
        yield integral.sample_of(first)


def _too_coarse() -> NoExactSolution:
    return NoExactSolution(
        "This distribution needs more nodes than cubature allows, to be as accurate as the rest. "
        "Ask for fewer elements at once, or use exact.draw()."
    )


def _point_mass() -> NoExactSolution:
    return NoExactSolution("This quantity has a point mass, and so no density. exact.draw() gives draws of it.")


class _Values:
    """A value at each node and element, as the source of their marginals."""

    name = "Cubature"

    def __init__(
        self, integral: AnyIntegral, values_at: Callable[[np.ndarray], np.ndarray], support: np.ndarray
    ) -> None:
        self.integral, self._values_at = integral, values_at
        # The diagonal of a correlation matrix is 1 but for rounding.
        some = values_at(integral.draw(200, np.random.default_rng(0)))
        self._constants = np.median(some, axis=0)
        self._is_constant = np.ptp(some, axis=0) <= 1e-15 * np.abs(self._constants)
        self.support = np.where(self._is_constant, self._constants, support)
        for self.sample in _finer(integral, integral.first_count, support.shape[1]):
            self.values = self.values_at(self.sample.u)
            if self.sample.weights @ np.isnan(self.values).any(axis=1) > 1e-9:
                raise NoExactSolution("This quantity is undefined for some values that the unknowns may well take.")
            if max(map(self.sample.cdf_error, self.values.T), default=0) <= integral.error:
                break
        else:
            raise _too_coarse()
        if self.sample.weights @ (self._is_constant & (self.values != self._constants)).any(axis=1) > 1e-9:
            raise _point_mass()
        self._lines: dict[int, Smoothed] = {}

    def values_at(self, u: np.ndarray) -> np.ndarray:
        values = self._values_at(u)
        is_rounding = self._is_constant & np.isclose(values, self._constants, rtol=1e-12, atol=0)
        return np.where(is_rounding, self._constants, values)

    def line(self, element: int) -> "Smoothed":
        if element not in self._lines:
            support = Interval(*self.support[:, element])
            self._lines[element] = Smoothed(self.sample, self.values[:, element], support, self.integral.error)
        return self._lines[element]

    @cached_property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        return self.moments_of(lambda values: values)

    @np.errstate(all="ignore")
    def moments_of(self, function: Callable[[np.ndarray], np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variance of a function from (node, element) to (node, anything)."""
        return self._measured(function).within(self.integral.error)

    @np.errstate(all="ignore")
    def mean_of(self, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        mean, _ = self._measured(function).within(self.integral.error)
        return mean if not np.isnan(mean).any() else self.moments_of(function)[0]

    def _measured(self, function: Callable[[np.ndarray], np.ndarray]) -> Moments:
        integral = self.integral
        for sample in _finer(integral, len(self.sample), self.support.shape[1]):
            values = self.values if len(sample) == len(self.sample) else self.values_at(sample.u)
            moments = integral.moments(sample, function(np.vstack([values, self.values_at(integral.outpost_points)])))
            if not moments.may_improve(integral.error):
                break
        return moments

    def sharp_log_density(self, x: np.ndarray, elements: np.ndarray) -> np.ndarray:
        return self.evaluate("log_density", x, elements)

    def evaluate(self, what: str, x: np.ndarray, elements: np.ndarray) -> np.ndarray:
        result = np.full(len(x), np.nan)
        for element in np.unique(elements):
            chosen = (elements == element) & ~np.isnan(x)
            if self._is_constant[element]:
                result[chosen] = self._constants[element] if what == "ppf" else np.nan
            else:
                result[chosen] = getattr(self.line(element), what)(x[chosen])
        return result

    def draw(self, elements: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.evaluate("ppf", rng.random(len(elements)), elements)

    def mode(self, element: int) -> float:
        return self._constants[element] if self._is_constant[element] else self.line(element).mode()


class Smoothed:
    """One element's distribution. Its density is smoothed on a scale t on which its tails are about straight."""

    def __init__(self, sample: Sample, values: np.ndarray, support: Interval, error: float) -> None:
        self.support, self.error = support, error
        # The outermost nodes may lie so far out that they weigh nothing.
        levels = np.clip(_LEVELS, 1e-9, 1 - 1e-9)
        self._positions, self._below = sample.cdf(self._position(values))
        quantiles = np.interp(levels, self._below, self._positions)
        low, self.centre, high = np.interp([0.05, 0.5, 0.95], _LEVELS, quantiles)
        self.width = high - low
        ties = np.diff(_LEVELS)[np.diff(quantiles) == 0].sum()
        if ties > error / 2:
            raise _point_mass()
        self.quantiles = self._t(quantiles)

    def _position(self, x: np.ndarray) -> np.ndarray:
        return np.clip(self.support.position(x), *self.support.reach)

    def _t(self, position: np.ndarray) -> np.ndarray:
        return np.arcsinh((position - self.centre) / self.width) if not self.support.bounded else position

    def cdf(self, x: np.ndarray) -> np.ndarray:
        return np.interp(self._position(x), self._positions, self._below, left=0, right=1)

    def sf(self, x: np.ndarray) -> np.ndarray:
        return 1 - self.cdf(x)

    def ppf(self, q: np.ndarray) -> np.ndarray:
        return self.support.value(np.interp(np.clip(q, 1e-9, 1 - 1e-9), self._below, self._positions))

    @cached_property
    def _smooth(self) -> SmoothDensity:
        return SmoothDensity(self.quantiles[1:-1], _LEVELS[1:-1], self.error)

    def log_density(self, x: np.ndarray) -> np.ndarray:
        position = self._position(x)
        if not self.support.bounded:
            t = self._t(position)
            inside = (t >= self.quantiles[0]) & (t <= self.quantiles[-1])
            return np.where(inside, self._smooth.log_density(t) - np.log(self.width * np.cosh(t)), -np.inf)
        low, high = self._known_stretch
        found = np.where(np.isin(x, [self.support.lower, self.support.upper]), -np.inf, self._at_position(position))
        return np.where((low <= position) & (position <= high), found, np.nan)

    def _at_position(self, position: np.ndarray) -> np.ndarray:
        return self._smooth.log_density(position) - self.support.log_slope(position)

    @cached_property
    def _known_stretch(self) -> np.ndarray:
        """It reaches an end only if the density falls towards it. Nodes cannot tell a level from a weak pole."""
        last, outwards = np.interp([_FAR_OUT, 1 - _FAR_OUT], _LEVELS, self.quantiles), np.array([-1, 1])
        falls = self._at_position(last) - self._at_position(last + outwards) > _LEAST_POWER
        return np.where(falls | np.isinf([self.support.lower, self.support.upper]), outwards * np.inf, last)

    def mode(self) -> float:
        """NaN if the density is level with its top over much of the mass, or at two places."""
        levels = np.linspace(0.003, 0.997, 4001)
        x = self.ppf(levels)
        heights = self.log_density(x)
        top = np.flatnonzero(heights > heights.max() - _LEVEL)
        if np.ptp(levels[top]) > 0.3 or heights[top[0] : top[-1] + 1].min() < heights.max() - 3 * _LEVEL:
            return np.nan
        ends = self.support.lower, self.support.upper
        for end, position in zip(ends, (0, len(x) - 1), strict=True):
            if position in top:
                # The top lies in the last sliver of the mass. That is the end itself only if the sliver is short.
                return end if abs(x[position] - end) < 0.02 * np.ptp(x[[1000, 3000]]) else np.nan
        return float(x[heights.argmax()])


@parametrised
class ContinuousMixture(Mixture):
    def _limit(self, edge: Values, log_slope: Callable[[Values], Values]) -> np.ndarray:
        """No sample of nodes can tell."""
        return np.full(np.broadcast_shapes(np.shape(edge), self.shape), np.nan)

    def _log_density(self, x: Values) -> np.ndarray:
        found = super()._log_density(x)
        if not self._is_sharp:
            return found
        below, (lower, upper) = self._cdf_anywhere(x), self._support()
        return np.where((np.minimum(below, 1 - below) < _FAR_OUT) & (lower < x) & (x < upper), np.nan, found)

    def logpdf(self, x: ArrayLike) -> np.ndarray:
        below = self.cdf(x)
        return _within_nodes(self, x, np.minimum(below, 1 - below))


@parametrised
class CountMixture(DiscreteMixture):
    def logpmf(self, x: ArrayLike) -> np.ndarray:
        return _within_nodes(self, x, np.minimum(self.cdf(x), self.sf(np.subtract(x, 1.0))))


def _within_nodes(mixture: ContinuousMixture | CountMixture, x: ArrayLike, tail: np.ndarray) -> np.ndarray:
    """The log density. `tail` is the probability of x and of all that is further out."""
    points, (lower, upper) = mixture._floats(x), mixture.support()
    if np.any((tail < _FAR_OUT) & (lower <= points) & (points <= upper)):
        raise NoExactSolution("This value lies too far in the tail for cubature to know its log density. Try score().")
    if isinstance(mixture._source, _Mixed) and not mixture._is_resolved_at(points):
        raise NoExactSolution("Too few nodes bear on this value for cubature to know its log density. Try score().")
    return mixture.log_density(x)


@parametrised
class Marginal(ContinuousMixture):
    """A function of the integrated unknowns. Moments of its transforms come from the nodes too."""

    def _mode(self) -> np.ndarray:
        return np.vectorize(self._source.mode, otypes=[float])(self._elements)

    def _u_shaped(self) -> np.ndarray:
        if not np.any(np.isfinite(self._support()).all(axis=0)):
            return np.array(False)
        climbs = [
            self._log_density(self._ppf(outer)) > self._log_density(self._ppf(inner)) + 5 * _LEVEL
            for outer, inner in ((0.005, 0.1), (0.995, 0.9))
        ]
        return np.all(climbs, axis=0)

    def _hdi(self, prob: Values) -> Bounds:
        """The search stops where the density is no longer known, which is as good as at the end."""
        (low, high), (lower, upper) = super()._hdi(prob), self._support()
        at_lower = np.isfinite(lower) & np.isnan(self._log_density(self._ppf(self._cdf(low) - _FAR_OUT)))
        at_upper = np.isfinite(upper) & np.isnan(self._log_density(self._ppf(self._cdf(high) + _FAR_OUT)))
        return np.where(at_lower, lower, low), np.where(at_upper, upper, high)

    @property
    def _elements(self) -> np.ndarray:
        return np.asarray(self.element, int)

    def _log_mean_of(self, log_function: Callable[[np.ndarray, np.ndarray], np.ndarray], by: Values) -> np.ndarray:
        """log E exp(log_function(X, by))."""
        elements, by = np.broadcast_arrays(self._elements, by)
        at_median = log_function(np.ravel(np.broadcast_to(self._ppf(0.5), by.shape)), by.ravel())
        mean = self._source.mean_of(lambda x: np.exp(log_function(x[:, elements.ravel()], by.ravel()) - at_median))
        return self._unless_hidden((at_median + np.log(mean)).reshape(by.shape), lambda x: log_function(x, by))

    def _log_expectation(self, function: Callable[[np.ndarray], np.ndarray], factor: Values) -> np.ndarray:
        return self._log_mean_of(lambda x, by: by * function(x), factor)

    def _power_moment(self, k: Values) -> tuple[Values, Values]:
        scale = self._ppf(np.array(0.5))
        return scale, self._log_mean_of(lambda x, k: k * np.log(x), k) - k * np.log(scale)

    def _log_mgf(self, t: Values) -> Values:
        return self._log_mean_of(np.multiply, t)

    def _log_mean_and_var(self) -> tuple[np.ndarray, np.ndarray]:
        mean, variance = self._source.moments_of(lambda x: np.log(np.abs(x)))
        return self._pick(mean), self._pick(variance)


def marginal(
    integral: AnyIntegral, values_at: Callable[[np.ndarray], np.ndarray], lower: np.ndarray, upper: np.ndarray
) -> Distribution:
    """Of a function of points u, whose values have the shape of their bounds."""
    support = np.stack([lower.ravel(), upper.ravel()])
    source = _Values(integral, lambda u: values_at(u).reshape(len(u), -1), support)
    return Marginal.of(source, np.arange(lower.size).reshape(lower.shape))


class _Mixed(NodeMixture):
    """One closed form for each node of a sample and each element, as the source of their mixtures.

    The moments may need more nodes than the cdf does, and take them when they are first asked for.
    """

    def __init__(self, integral: AnyIntegral, sample: Sample, components: "_Components") -> None:
        own = components.on(sample)
        assert isinstance(own, Univariate)
        weights = sample.weights / sample.weights.sum()
        super().__init__(own, weights[:, None], np.zeros(components.size, int))
        self._integral, self._sample, self._components = integral, sample, components

    def sharp_log_density(self, x: np.ndarray, elements: np.ndarray) -> np.ndarray:
        return np.where(self._is_doubtful(x, elements), np.nan, self.evaluate("log_density", x, elements))

    def is_far_out(self, x: np.ndarray, elements: np.ndarray) -> bool:
        return bool(self._is_doubtful(x, elements).any())

    @np.errstate(all="ignore")
    def _is_doubtful(self, x: np.ndarray, elements: np.ndarray) -> np.ndarray:
        """Where the replicates disagree on the density, as they do in a deep valley between two peaks."""
        found = np.zeros(len(x), bool)
        nodes, step = np.arange(len(self._sample))[:, None], _NUMBERS_AT_ONCE // len(self._sample) + 1
        for some in (slice(start, start + step) for start in range(0, len(x), step)):
            logs = np.where(self.weights > 0, self._at(nodes, elements[some]).log_density(x[some]), -np.inf)
            mean, error = self._sample.mean(np.exp(logs - logs.max(axis=0)))
            found[some] = error > _MOST_LOG_ERROR * mean
        return found

    @cached_property
    @np.errstate(all="ignore")
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        integral, components = self._integral, self._components
        for sample in _finer(integral, len(self.weights), components.size):
            both = joined([components.on(sample), components.at_outposts(sample)])
            moments = integral.moments(sample, both.mean(), both.var())
            if not moments.may_improve(integral.error):
                break
        (mean, variance), index = moments.within(integral.error), components.least_tail_index(sample)
        return np.where(index > 1, mean, np.nan), np.where(index > 2, variance, np.nan)

    @cached_property
    def _quartiles(self) -> np.ndarray:
        """Roughly, as (quartile, element)."""
        draws = self.draw(np.tile(np.arange(len(self.groups)), 200), np.random.default_rng(0))
        return np.quantile(draws.reshape(200, -1), [0.25, 0.5, 0.75], axis=0)

    def _guess(self, q: np.ndarray, elements: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From a Normal with about the same quartiles."""
        low, middle, high = self._quartiles[:, elements]
        sd = (high - low) / 1.35
        return middle + sd * special.ndtri(q), sd


class _Components:
    """The distributions at the nodes, as (node, element). A larger sample needs only those at its new nodes."""

    def __init__(self, integral: AnyIntegral, components_at: AtNodes[Distribution]) -> None:
        self._integral, self._components_at = integral, components_at
        self.shape = components_at(integral.typical, np.ones(1)).elementwise().shape[1:]
        self.size = math.prod(self.shape)
        self._pieces: list[Distribution] = []

    def _at(self, points: np.ndarray, weights: np.ndarray) -> Distribution:
        shaped = self._components_at(points, weights).elementwise()
        return shaped.map_parameters(lambda x: x.reshape((len(x), self.size, *x.shape[len(self.shape) + 1 :])))

    def on(self, sample: Sample) -> Distribution:
        if (known := sum(piece.shape[0] for piece in self._pieces)) < len(sample):
            weights = self._integral.weights_with_outposts(sample)
            self._pieces = [joined([*self._pieces, self._at(sample.u[known:], weights[known : len(sample)])])]
        return self._pieces[0].map_parameters(itemgetter(slice(len(sample))))

    def at_outposts(self, sample: Sample) -> Distribution:
        return self._at(self._integral.outpost_points, self._integral.weights_with_outposts(sample)[len(sample) :])

    def least_tail_index(self, sample: Sample) -> Values:
        """Of an index that the unknowns move. A Pareto has no mean if its `alpha` may be below 1, however unlikely."""
        own = self.on(sample)
        index = np.broadcast_to(own._tail_index() if isinstance(own, Continuous) else np.inf, own.shape)
        if np.all(index == index[0]):
            return np.inf
        points = self._integral.spoke_points
        far = self._at(points, np.ones(len(points)))
        assert isinstance(far, Continuous)
        return np.fmin.reduce(np.broadcast_to(far._tail_index(), far.shape))


@np.errstate(all="ignore")
def mixture(integral: AnyIntegral, components_at: AtNodes[Distribution]) -> Distribution:
    """The mixture of distributions at the nodes, over as many of those as make it as accurate as the integral."""
    components = _Components(integral, components_at)
    shape, size = components.shape, components.size
    for sample in _finer(integral, integral.fewest_count, size):
        own = components.on(sample)
        if isinstance(own, Finite) and np.all(own.values == own.values[0]):
            if integral.probability_error(sample, own.p.cumsum(axis=-1).reshape(len(sample), -1)) <= integral.error:
                table = of_tables(own, np.broadcast_to(sample.weights[:, None], own.shape))
                return table.map_parameters(lambda x: x.reshape((*shape, -1)))
            continue
        if isinstance(own, Finite):
            raise NoExactSolution("Its possible values depend on the unknowns that cubature integrates.")
        if isinstance(own, Bernoulli | Categorical):
            below = np.cumsum(own.p, axis=-1) if isinstance(own, Categorical) else own.p
            if integral.probability_error(sample, np.reshape(below, (len(sample), -1))) <= integral.error:
                return type(own)(np.tensordot(sample.weights, own.p, 1).reshape(shape + np.shape(own.p)[2:]))
        elif all(integral.probability_error(sample, own.cdf(x)) <= integral.error for x in _probes(sample, own)):
            kind = CountMixture if own.discrete else ContinuousMixture
            return kind.of(_Mixed(integral, sample, components), np.arange(size).reshape(shape))
    raise _too_coarse()


def _probes(sample: Sample, components: Distribution) -> np.ndarray:
    """Values spread over each element's mixture, as (probe, element)."""
    rng = np.random.default_rng(0)
    nodes = rng.choice(len(sample), 200, p=sample.weights / sample.weights.sum())
    return np.quantile(components.map_parameters(lambda x: x[nodes]).rvs(None, rng), _PROBED_LEVELS, axis=0)
