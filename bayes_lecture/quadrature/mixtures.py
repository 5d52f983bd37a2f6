"""Mixtures of closed forms over a grid's nodes."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from itertools import batched

import numpy as np
from numpy.typing import ArrayLike

from bayes_lecture.caching import remembered
from bayes_lecture.distributions import (
    Bernoulli,
    Categorical,
    Continuous,
    Discrete,
    Distribution,
    Finite,
    parametrised,
)
from bayes_lecture.distributions.base import Bounds
from bayes_lecture.distributions.mixture import TOO_FAR_OUT, mixed
from bayes_lecture.distributions.record import Shape
from bayes_lecture.distributions.special import Values
from bayes_lecture.errors import NoExactSolution

from .densities import log_densities
from .gauss_mixtures import ComponentsAt, GaussMixture
from .grid import ERROR, TOLERANCE, Grid, Unresolved
from .indexed import Indexed
from .layers import Elements, Layers
from .moments import mean_and_variance
from .node_mixture import NodeMixture, by_element
from .node_sum import WEIGHTLESS
from .refinement import most_nodes, refined

# A value in a tail this light is not the likeliest of so few.
_LEFT_OF_A_TABLE, _MOST_COUNTS = 1e-5, 2000

# Parameters past this size may be the work of overflow. That does no harm at a weightless node.
_VAST = 1e100
# A moment this many times its typical size is well on its way to overflowing.
_TOWARDS_OVERFLOW = 1e60
# A node's share of a moment, below which its terms have ended, or are at least falling.
_ENDED, _FALLING = 1e-15, 1e-3
_DENSITIES_AT_ONCE = 64
# As a share of a typical component's height. A density below this need have no digits of its own.
_NEGLIGIBLE_DENSITY = 1e-30
_Outcomes = Bernoulli | Categorical | Finite


class _Components(NodeMixture):
    """One closed form for each layer and element, as the source of their mixtures."""

    def __init__(self, grid: Grid, components_at: ComponentsAt, groups: np.ndarray) -> None:
        self.grid, self.layers = grid, Layers(grid)
        self._components_at, self._groups = components_at, groups
        whole = components_at(self.layers.x)
        row_ndim, (self.shape, flat) = len(whole.batch_shape) - 1, by_element(whole)
        # A vector's elements are all in its own group.
        by_row = groups if groups.ndim > row_ndim else np.expand_dims(groups, tuple(range(-whole.event_ndim, 0)))
        self.elements = Elements(self.layers, np.broadcast_to(by_row, self.shape).ravel())
        super().__init__(flat, self.layers.weights, self.elements.groups)

    def _on(self, grid: Grid) -> "_Components":
        """The same closed forms at another grid's nodes."""
        return self if grid.logs is self.grid.logs else _Components(grid, self._components_at, self._groups)

    @cached_property
    def _extremes(self) -> tuple[np.ndarray, np.ndarray]:
        """As (layer, element): the weightless nodes with a vast parameter, and those with a tiny one."""
        is_vast, is_tiny = np.zeros((2, *self.flat.shape), bool)

        def note(parameter: np.ndarray) -> np.ndarray:
            sizes, own_axes = np.abs(parameter), tuple(range(2, parameter.ndim))
            typical = sizes[self.elements.densest, np.arange(sizes.shape[1])]
            is_vast[...] |= ~(sizes < _VAST).all(axis=own_axes)
            is_tiny[...] |= (sizes < typical / _VAST).any(axis=own_axes)
            return parameter

        self.flat.map_parameters(note)
        is_weightless = self.layers.weights[:, self.elements.groups] < WEIGHTLESS
        return is_vast & is_weightless, is_tiny & is_weightless

    def _is_garbled(self, order: int) -> np.ndarray:
        """As (layer, element): where a node is so far out that the parameters mean nothing to moments of this order."""
        is_vast, is_tiny = self._extremes
        if not is_tiny.any():
            return is_vast
        return is_vast | (is_tiny & (self._share_near_overflow(order) < _ENDED))

    @remembered
    @np.errstate(all="ignore")
    def _share_near_overflow(self, order: int) -> np.ndarray:
        """For each element: the most that a node adds to a moment where a vanishing rate has made that vast."""
        weights = self.layers.weights[:, self.elements.groups]
        sizes = np.abs(self.flat.mean()) if order == 1 else self.flat.mean() ** 2 + self.flat.var()
        shares = np.where(np.isfinite(sizes), weights * sizes, 0)
        # Nearer nodes say nothing of the end, since a finite moment may well come from very light ones.
        is_far = sizes > _TOWARDS_OVERFLOW * np.take_along_axis(sizes, self.elements.densest[None], axis=0)
        return shares.max(axis=0, where=is_far & (weights < WEIGHTLESS), initial=0) / shares.sum(axis=0)

    def _unless_falling(self, moment: np.ndarray, order: int) -> np.ndarray:
        """Terms that are falling when they overflow do not show a moment to be infinite."""
        if not np.isinf(moment).any():
            return moment
        share = self._share_near_overflow(order)
        return np.where(np.isinf(moment) & (share >= _ENDED) & (share < _FALLING), np.nan, moment)

    def _at_nodes(self, values: Values, order: int = 2) -> np.ndarray:
        """From (layer, element) to (node, slot). The densest node's value stands in for a garbled one."""
        if (is_garbled := self._is_garbled(order)).any():
            typical = np.take_along_axis(np.asarray(values), self.elements.densest[None], axis=0)
            values = np.where(is_garbled, typical, values)
        return self.elements.at_nodes(np.broadcast_to(values, is_garbled.shape))

    @cached_property
    def node_moments(self) -> tuple[np.ndarray, np.ndarray]:
        return self._at_nodes(self.flat.mean(), order=1), self._at_nodes(self.flat.var())

    @cached_property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        means, variances = self.node_moments
        log_moments = None
        if not np.isfinite(variances).all():
            log_moments = self._at_nodes(self.flat.log_moment(1), order=1), self._at_nodes(self.flat.log_moment(2))
        mean, variance = map(self.elements.from_slots, mean_and_variance(self.grid, means, variances, log_moments))
        mean, variance = self._unless_falling(mean, 1), self._unless_falling(variance, 2)
        # Components on the whole line have no mean between them if their widths have none.
        widths = self.grid.tails(np.sqrt(np.where(np.isfinite(variances), variances, 0)))
        is_too_wide = self.elements.from_slots(widths.never_fall.any(axis=(1, 2))) & ~np.isfinite(variance)
        return np.where(is_too_wide & np.isinf(self.support[0]), np.nan, mean), variance

    def _guess(self, q: np.ndarray, elements: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._from_node(self.elements.densest[elements], q, elements)

    def evaluate(self, method: str, x: np.ndarray, elements: np.ndarray) -> np.ndarray:
        is_ready = method == "log_density" or self.flat.discrete or self._edges_move
        return NodeMixture.evaluate(self if is_ready else self._for_probabilities, method, x, elements)

    @cached_property
    def _for_probabilities(self) -> "_Components":
        """On a grid that also follows the components' widths, which their moments do not need."""
        on = lru_cache(maxsize=1)(self._on)
        grid = replace(self.grid, most_nodes=most_nodes(self.grid.count))
        try:
            return on(refined(grid, lambda grid: grid.ones[:, :0], lambda grid: on(grid).gaps(of_widths=True)))
        except Unresolved as reason:
            raise _too_coarse(reason) from None

    def sharp_log_density(self, x: np.ndarray, elements: np.ndarray) -> np.ndarray:
        """With more nodes where these values need them."""
        found, (lower, upper) = self.evaluate("log_density", x, elements), self.support
        is_inside = ((lower[elements] < x) & (x < upper[elements])) | (self.flat.discrete & np.isfinite(found))
        for some in map(np.array, batched(np.flatnonzero(is_inside), _DENSITIES_AT_ONCE)):
            typical = self._at(self.elements.densest[elements[some]], elements[some])
            negligible = np.log(_NEGLIGIBLE_DENSITY) + typical.log_density(typical.median())
            found[some] = log_densities(self.grid, partial(self._log_terms, x[some], elements[some]), negligible)
        return found

    def _log_terms(
        self, x: np.ndarray, elements: np.ndarray, grid: Grid, some: np.ndarray
    ) -> tuple[Elements, np.ndarray]:
        on = self._on(grid)
        x, elements = x[some], elements[some]
        with np.errstate(all="ignore"):
            terms = on.flat.map_parameters(lambda array: array[:, elements])._log_density_anywhere(x)
        values = Elements(on.layers, self.groups[elements])
        return values, values.at_nodes(np.where(on._is_garbled(2)[:, elements] | np.isnan(terms), -np.inf, terms))

    def probabilities(self) -> np.ndarray:
        """Of Bernoulli or Categorical components, as (node, integrand)."""
        by_outcome = np.asarray(self.flat.parameters["p"]).reshape((*self.flat.shape, -1))
        return np.hstack([self._at_nodes(p) for p in np.moveaxis(by_outcome, -1, 0)])

    def squares(self) -> np.ndarray:
        means, variances = self.node_moments
        with np.errstate(all="ignore"):
            return (means - np.nan_to_num(means[self.grid.densest])[self.grid.node_groups]) ** 2 + variances

    def cdfs(self) -> np.ndarray:
        """Each is raised by a constant, since the tolerance is relative and a probability's error is absolute."""
        densest = self._at(self.elements.densest, np.arange(len(self.elements.groups)))
        return ERROR / TOLERANCE + self._at_nodes(self.flat.cdf(densest.median()))

    @np.errstate(all="ignore")
    def gaps(self, of_widths: bool = False) -> np.ndarray:
        """The error in a cdf where neighbouring components lie further apart than their width, like a comb's teeth."""
        shape, errors = self.grid.logs.shape, []
        parts = self.flat.parts()
        by_part = (
            [(self._at_nodes(x.mean()), self._at_nodes(x.var())) for x in parts] if parts[1:] else [self.node_moments]
        )
        for axis in range(1, self.grid.ndim + 1):
            # The narrowest component beside its distance to the next leaves the deepest ripple.
            overlaps = np.fmin.reduce([_least_overlap(*moments, shape, axis) for moments in by_part])
            if of_widths:
                overlaps = np.fmin.reduce([overlaps, *(_least_likeness(x, shape, axis) for _, x in by_part)])
            # A cdf is off by no more than one tooth.
            teeth = np.exp(-(np.pi**2) * overlaps) * np.add(*_neighbours(self.grid.weights.reshape(shape), axis))
            errors.append(teeth.max(axis=axis).reshape(len(teeth), -1).sum(axis=1) * TOLERANCE / ERROR)
        return np.stack(errors, axis=1)


def _least_overlap(means: np.ndarray, variances: np.ndarray, shape: Shape, axis: int) -> np.ndarray:
    """Of any element: the variances at a node and at the next, over the square of the distance between their means."""
    distances = np.subtract(*_neighbours(means.reshape((*shape, -1)), axis))
    overlaps = np.add(*_neighbours(variances.reshape((*shape, -1)), axis), dtype=float)
    overlaps /= np.square(distances, out=distances)
    return np.fmin.reduce(overlaps, axis=-1, initial=np.inf)


def _least_likeness(variances: np.ndarray, shape: Shape, axis: int) -> np.ndarray:
    """Of any element: what an overlap is for components that differ in width, which are a comb on the log scale."""
    steps = np.abs(np.subtract(*_neighbours(np.log(variances).reshape((*shape, -1)), axis)))
    # A width that dips between two nodes changes faster than their ratio shows, so the step counts three times.
    return 1 / 3 / steps.max(axis=-1, where=np.isfinite(steps), initial=0)


def _neighbours(values: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """At each node, and at the next."""
    before = (slice(None),) * axis
    return values[*before, :-1], values[*before, 1:]


@parametrised
class Mixture(Indexed, Continuous):
    element: np.ndarray

    def logpdf(self, x: ArrayLike) -> np.ndarray:
        _require_resolved(self, x)
        return super().logpdf(x)

    def _ppf(self, q: Values) -> np.ndarray:
        return self._apply("ppf", q)


@parametrised
class DiscreteMixture(Indexed, Discrete):
    element: np.ndarray

    def logpmf(self, x: ArrayLike) -> np.ndarray:
        _require_resolved(self, x)
        return self.sharpened().log_density(x)

    def _mode(self) -> Values:
        return self._table(np.array(_LEFT_OF_A_TABLE))._mode()

    def _hdi(self, prob: Values) -> Bounds:
        return self._table(np.array(np.min(1 - prob) * _LEFT_OF_A_TABLE))._hdi(prob)

    def _table(self, tail: np.ndarray) -> Finite:
        """All the counts but for a `tail` at each end. There may be several peaks among them."""
        first, last = self._ppf(tail), self._isf(tail)
        if not (width := np.max(last - first, initial=0)) < _MOST_COUNTS:
            raise NoExactSolution("This mixture is spread over too many counts to find its mode or its hdi.")
        counts = np.add.outer(np.arange(width + 1), first)
        p = np.diff(self._cdf_anywhere(counts), axis=0, prepend=np.expand_dims(self._cdf_anywhere(first - 1), 0))
        return Finite(np.moveaxis(counts, 0, -1), np.moveaxis(np.maximum(p, 0), 0, -1))


def _require_resolved(mixture: Mixture | DiscreteMixture, x: ArrayLike) -> None:
    if not mixture._is_resolved_at(mixture._floats(x)):
        raise NoExactSolution(TOO_FAR_OUT)


def mixture(grid: Grid, components_at: ComponentsAt, groups: np.ndarray, is_smooth: bool) -> Distribution:
    """The mixture of some distributions. `groups` has the group of each.

    It `is_smooth` if their parameters can have no bump or kink between a grid's nodes.
    """
    whole = partial(_over_fine_grid, grid, components_at, groups)
    if is_smooth and grid.count == 1 and not grid.cuts:
        few = GaussMixture(grid, components_at, whole)
        if not isinstance(few.flat, Categorical | Finite) and few.for_moments:
            # Where the sd is right, so is a small probability, to as many digits.
            return Bernoulli(few.moments[0].reshape(few.shape)) if isinstance(few.flat, Bernoulli) else _indexed(few)
    components = whole()
    return _of_outcomes(components) if isinstance(components.flat, _Outcomes) else _indexed(components)


def _indexed(source: _Components | GaussMixture) -> Distribution:
    kind = DiscreteMixture if source.flat.discrete else Mixture
    return kind.of(source, np.arange(math.prod(source.shape)).reshape(source.shape))


def _over_fine_grid(grid: Grid, components_at: ComponentsAt, groups: np.ndarray) -> _Components:
    """The components on a grid that is refined for them."""

    @lru_cache(maxsize=1)
    def on(grid: Grid) -> _Components:
        return _Components(grid, components_at, groups)

    def refined_for(grid: Grid, integrands: Callable[[_Components], np.ndarray]) -> Grid:
        return refined(grid, lambda grid: integrands(on(grid)), lambda grid: on(grid).gaps())

    try:
        grid = refined_for(grid, lambda components: components.grid.ones[:, :0])
        if isinstance(on(grid).flat, _Outcomes):
            return on(refined_for(grid, _Components.probabilities))
        try:
            allowance = 4 * len(on(grid).layers.x) + 5000
            grid = refined_for(replace(grid, most_nodes=allowance), _Components.squares)
        except Unresolved:
            # Moments that cannot be resolved say so themselves, when they are asked for. A cdf would not.
            grid = refined_for(grid, _Components.cdfs)
    except Unresolved as reason:
        raise _too_coarse(reason) from None
    return on(grid)


def _too_coarse(reason: Unresolved) -> NoExactSolution:
    return NoExactSolution(f"This marginal needs a finer integral than quadrature allows: {reason}.")


def _of_outcomes(components: _Components) -> Distribution:
    """A mixture of Bernoullis is one, and so is a mixture of Categoricals."""
    flat, weights = components.flat, components.layers.weights[:, components.elements.groups]
    if isinstance(flat, Finite):
        return of_tables(flat, weights).map_parameters(lambda x: x.reshape((*components.shape, -1)))
    assert isinstance(flat, Bernoulli | Categorical)
    p = np.asarray(flat.p)
    averaged = np.einsum("le,le...->e...", weights, np.nan_to_num(p))
    return type(flat)(averaged.reshape(components.shape + p.shape[2:]))


def of_tables(tables: Finite, weights: np.ndarray) -> Finite:
    """From (layer, element) to (element,)."""
    if np.all(tables.values == tables.values[0]):
        table = Finite(tables.values[0], np.einsum("le,lek->ek", weights, np.nan_to_num(tables.p)))
        return table.cut_short() if tables.is_cut_short else table
    tallied = mixed(weights.T, tables.map_parameters(lambda x: np.swapaxes(np.nan_to_num(x), 0, 1)))
    assert isinstance(tallied, Finite)
    return tallied
