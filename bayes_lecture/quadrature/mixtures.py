"""Mixtures of closed forms over a grid's nodes."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayes_lecture.distributions import (
    Bernoulli,
    Categorical,
    Continuous,
    Discrete,
    Distribution,
    Finite,
    Univariate,
    parametrised,
    solvers,
)
from bayes_lecture.distributions.mixture import mixed
from bayes_lecture.distributions.special import Values
from bayes_lecture.errors import NoExactSolution

from .grid import ERROR, NODES, TOLERANCE, Grid, Unresolved
from .indexed import Indexed
from .layers import Elements, Layers
from .moments import expectation, mean_and_variance
from .refinement import refined

_NUMBERS_AT_ONCE = 2**20
# Parameters past this size may be the work of overflow. That does no harm at a node below this weight.
_VAST, _WEIGHTLESS = 1e100, 1e-30

type ComponentsAt = Callable[[np.ndarray], Distribution]
"""From layers to a distribution that has them on its first axis."""


class _Components:
    """One closed form for each layer and element, as the source of their mixtures."""

    def __init__(self, grid: Grid, components_at: ComponentsAt, groups: np.ndarray) -> None:
        self.grid, self.layers = grid, Layers(grid)
        whole = components_at(self.layers.x)
        rows_shape, shaped = whole.batch_shape[1:], whole.elementwise()
        assert isinstance(shaped, Univariate)
        self.shape, rank = shaped.shape[1:], len(shaped.shape)
        self.flat = shaped.map_parameters(lambda x: x.reshape((len(x), math.prod(self.shape), *x.shape[rank:])))
        self.name = f"{type(shaped).__name__.removesuffix('Mixture')}Mixture"
        # A vector's elements are all in its own group.
        by_row = np.broadcast_to(groups, rows_shape).reshape(rows_shape + (1,) * (len(self.shape) - len(rows_shape)))
        self.elements = Elements(self.layers, np.broadcast_to(by_row, self.shape).ravel())

    @cached_property
    def _is_garbled(self) -> np.ndarray:
        """As (layer, element): where a node is so far out that the parameters mean nothing."""
        is_vast = np.zeros(self.flat.shape, bool)

        def note(parameter: np.ndarray) -> np.ndarray:
            is_vast[...] |= ~(np.abs(parameter) < _VAST).all(axis=tuple(range(2, parameter.ndim)))
            return parameter

        self.flat.map_parameters(note)
        return is_vast & (self.layers.weights < _WEIGHTLESS)[:, self.elements.groups]

    def _at(self, layers: np.ndarray, elements: np.ndarray) -> Univariate:
        return self.flat.map_parameters(lambda array: array[layers, elements])

    def _at_nodes(self, values: Values) -> np.ndarray:
        """From (layer, element) to (node, slot). The densest node's value stands in for a garbled one."""
        typical = np.take_along_axis(np.asarray(values), self.elements.densest[None], axis=0)
        return self.elements.at_nodes(np.where(self._is_garbled, typical, values))

    @cached_property
    def node_moments(self) -> tuple[np.ndarray, np.ndarray]:
        return self._at_nodes(self.flat.mean()), self._at_nodes(self.flat.var())

    @cached_property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        means, variances = self.node_moments
        log_moments = None
        if not np.isfinite(variances).all():
            log_moments = self._at_nodes(self.flat.log_moment(1)), self._at_nodes(self.flat.log_moment(2))
        mean, variance = map(self.elements.from_slots, mean_and_variance(self.grid, means, variances, log_moments))
        # Components on the whole line have no mean between them if their widths have none.
        widths, _ = expectation(self.grid, np.sqrt(np.where(np.isfinite(variances), variances, 0)))
        return np.where(np.isinf(self.elements.from_slots(widths)) & np.isinf(self.support[0]), np.nan, mean), variance

    @cached_property
    def _heavy(self) -> np.ndarray:
        """Probabilities need only the layers that hold all but 1e-10 of each group's mass."""
        weights = self.layers.weights.max(axis=1)
        order = np.argsort(weights)
        return np.sort(order[np.cumsum(weights[order]) > 1e-10])

    @cached_property
    def _ends(self) -> tuple[np.ndarray, np.ndarray]:
        lower, upper = self.flat.support()
        return lower[self._heavy], upper[self._heavy]

    @cached_property
    def support(self) -> tuple[np.ndarray, np.ndarray]:
        return self._ends[0].min(axis=0), self._ends[1].max(axis=0)

    @cached_property
    def _edges_move(self) -> bool:
        return any(np.any(own != outermost) for own, outermost in zip(self._ends, self.support, strict=True))

    def evaluate(self, method: str, x: np.ndarray, elements: np.ndarray) -> np.ndarray:
        if self._edges_move:
            raise NoExactSolution(
                "The support of this distribution depends on an integrated unknown, so its density and its cdf would "
                "need a new integral for each value. Its mean, sd and rvs work, and so does score()."
            )
        if method == "ppf":
            return self._ppf(x, elements)
        if method == "log_density":
            return self._mix(method, x, elements, np.flatnonzero(self.layers.weights.max(axis=1) > _WEIGHTLESS))
        return np.minimum(self._mix(method, x, elements, self._heavy), 1)

    def _mix(self, method: str, x: np.ndarray, elements: np.ndarray, layers: np.ndarray) -> np.ndarray:
        result, by_group = np.empty(len(x)), self.layers.weights[layers] / self.layers.weights[layers].sum(axis=0)
        step = max(_NUMBERS_AT_ONCE // len(layers), 1)
        for part in (slice(start, start + step) for start in range(0, len(x), step)):
            some = self._at(layers[:, None], elements[part])
            weights = by_group[:, self.elements.groups[elements[part]]] if self.grid.count > 1 else by_group
            terms = getattr(some, method)(x[part])
            if self.grid.count > 1:
                # Another group's node may have brought a layer in, where this group's is far out.
                terms = np.where(weights > _WEIGHTLESS, terms, -np.inf if method == "log_density" else 0.0)
            is_log = method == "log_density"
            result[part] = special.logsumexp(terms, b=weights, axis=0) if is_log else (weights * terms).sum(axis=0)
        return result

    def is_far_out(self, x: np.ndarray, elements: np.ndarray) -> bool:
        """Whether any log density is set by nodes too light for the grid to have resolved them."""
        from_heavy = self._mix("log_density", x, elements, self._heavy)
        return bool(np.any(from_heavy < self.evaluate("log_density", x, elements) - 1e-3))

    def _ppf(self, q: np.ndarray, elements: np.ndarray) -> np.ndarray:
        """The search starts from the quantile of the densest component, in steps of its own spread."""
        densest = self._at(self.elements.densest[elements], elements)
        start, unit = densest.ppf(q), densest.ppf(0.75) - densest.ppf(0.25)

        def excess(z: np.ndarray, i: np.ndarray) -> np.ndarray:
            z, i = np.broadcast_arrays(z, i.astype(int))
            below = self.evaluate("cdf", (start[i] + z * unit[i]).ravel(), elements[i].ravel()).reshape(z.shape)
            return special.ndtri(np.clip(below, 1e-300, 1 - 1e-16)) - special.ndtri(q[i])

        index = np.arange(len(q))
        bracket = solvers.bracket_root(excess, -0.5, 0.5, factor=4, args=(index,)).bracket
        root = solvers.find_root(excess, bracket, args=(index,), tolerances={"xatol": 1e-300, "fatol": 1e-8})
        return start + root.x * unit

    def draw(self, elements: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        # With the groups' weights end to end, each group's lie between two whole numbers.
        weights, groups = self.layers.weights, self.elements.groups[elements]
        places = np.searchsorted(np.cumsum(weights.T), groups + rng.random(len(elements)))
        layers = np.clip(places - groups * len(weights), 0, len(weights) - 1)
        return np.asarray(self._at(layers, elements).rvs(None, rng))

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
    def gaps(self) -> np.ndarray:
        """The error in a cdf where neighbouring components lie further apart than their width, like a comb's teeth."""
        shape, errors = self.grid.logs.shape, []
        means, variances = (x.reshape((*shape, -1)) for x in self.node_moments)
        for axis in range(1, self.grid.ndim + 1):
            ripple = np.exp(-(np.pi**2) * _pair_sums(variances, axis) / np.diff(means, axis=axis) ** 2)
            # A cdf is off by no more than one tooth.
            teeth = np.nan_to_num(ripple).max(axis=-1, initial=0) * _pair_sums(self.grid.weights.reshape(shape), axis)
            errors.append(teeth.max(axis=axis).reshape(len(teeth), -1).sum(axis=1) * TOLERANCE / ERROR)
        return np.stack(errors, axis=1)


def _pair_sums(values: np.ndarray, axis: int) -> np.ndarray:
    """Of each node and the next."""
    return np.take(values, range(len(NODES) - 1), axis) + np.take(values, range(1, len(NODES)), axis)


@parametrised
class Mixture(Indexed, Continuous):
    element: np.ndarray

    def pdf(self, x: ArrayLike) -> np.ndarray:
        return np.exp(self.log_density(x))

    def logpdf(self, x: ArrayLike) -> np.ndarray:
        """Far out, the density is right to the absolute tolerance, and its logarithm is not."""
        values, elements = np.broadcast_arrays(np.asarray(x, float), np.asarray(self.element, int))
        with np.errstate(all="ignore"):
            if self._source.is_far_out(values.ravel(), elements.ravel()):
                raise NoExactSolution("This value lies too far in the mixture's tail for its log density. Try score().")
        return self.log_density(x)

    def _ppf(self, q: Values) -> np.ndarray:
        return self._apply("ppf", q)


@parametrised
class DiscreteMixture(Indexed, Discrete):
    element: np.ndarray

    def _turning_point(self) -> np.ndarray:
        raise NoExactSolution("A mixture of counts can have several peaks, so its mode and hdi are not computed.")


def mixture(grid: Grid, components_at: ComponentsAt, groups: np.ndarray) -> Distribution:
    """The mixture of some distributions, on a grid fine enough for them. `groups` has the group of each."""

    @lru_cache(maxsize=1)
    def on(grid: Grid) -> _Components:
        return _Components(grid, components_at, groups)

    def refined_for(grid: Grid, integrands: Callable[[_Components], np.ndarray]) -> Grid:
        return refined(grid, lambda grid: integrands(on(grid)), lambda grid: on(grid).gaps())

    try:
        grid = refined_for(grid, lambda components: components.grid.ones[:, :0])
        if isinstance(on(grid).flat, Bernoulli | Categorical | Finite):
            return _of_outcomes(on(refined_for(grid, _Components.probabilities)))
        try:
            allowance = 4 * len(on(grid).layers.x) + 5000
            grid = refined_for(replace(grid, most_nodes=allowance), _Components.squares)
        except Unresolved:
            # Moments that cannot be resolved say so themselves, when they are asked for. A cdf would not.
            grid = refined_for(grid, _Components.cdfs)
    except Unresolved as reason:
        raise NoExactSolution(f"This marginal needs a finer integral than quadrature allows: {reason}.") from None
    components = on(grid)
    kind = DiscreteMixture if components.flat.discrete else Mixture
    return kind.of(components, np.arange(math.prod(components.shape)).reshape(components.shape))


def _of_outcomes(components: _Components) -> Distribution:
    """A mixture of Bernoullis is one, and so is a mixture of Categoricals."""
    flat, weights = components.flat, components.layers.weights[:, components.elements.groups]
    if isinstance(flat, Finite):
        return _of_tables(flat, weights).map_parameters(lambda x: x.reshape((*components.shape, -1)))
    assert isinstance(flat, Bernoulli | Categorical)
    p = np.asarray(flat.p)
    averaged = np.einsum("le,le...->e...", weights, np.nan_to_num(p))
    return type(flat)(averaged.reshape(components.shape + p.shape[2:]))


def _of_tables(tables: Finite, weights: np.ndarray) -> Finite:
    """From (layer, element) to (element,)."""
    if np.all(tables.values == tables.values[0]):
        table = Finite(tables.values[0], np.einsum("le,lek->ek", weights, np.nan_to_num(tables.p)))
        return table.cut_short() if tables.is_cut_short else table
    tallied = mixed(weights.T, tables.map_parameters(lambda x: np.swapaxes(np.nan_to_num(x), 0, 1)))
    assert isinstance(tallied, Finite)
    return tallied
