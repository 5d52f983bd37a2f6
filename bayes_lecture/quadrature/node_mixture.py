"""The density, quantiles and draws of closed forms that are mixed over an integral's nodes, whatever its rule.

There are thousands of nodes, so unlike `distributions.Mixture` this never asks each one for its own quantile.
"""

import copy
import math
from functools import cached_property

import numpy as np
from scipy import special

from bayes_lecture.distributions import Distribution, Univariate, solvers
from bayes_lecture.distributions.discrete import LOST_DIGITS
from bayes_lecture.distributions.record import Shape
from bayes_lecture.errors import NoExactSolution

_NUMBERS_AT_ONCE = 2**20
WEIGHTLESS = 1e-30
"""A node below this weight counts for nothing, not even in a density."""


def by_element(components: Distribution) -> tuple[Shape, Univariate]:
    """For a distribution with a first axis of nodes: its shape at one node, and itself as (node, element)."""
    shaped = components.elementwise()
    assert isinstance(shaped, Univariate)
    shape, rank = shaped.shape[1:], len(shaped.shape)
    return shape, shaped.map_parameters(lambda x: x.reshape((len(x), math.prod(shape), *x.shape[rank:])))


class NodeMixture:
    """`flat` has the axes (node, element), `weights` have (node, group), and `groups` holds each element's group."""

    def __init__(self, flat: Univariate, weights: np.ndarray, groups: np.ndarray) -> None:
        self.flat, self.weights, self.groups = flat, weights, groups
        self.name = f"{type(flat).__name__.removesuffix('Mixture')}Mixture"

    def _at(self, nodes: np.ndarray, elements: np.ndarray) -> Univariate:
        return self.flat.map_parameters(lambda array: array[nodes, elements])

    @cached_property
    def _heavy(self) -> np.ndarray:
        """Probabilities need only the nodes that hold all but 1e-10 of each group's mass."""
        weights = self.weights.max(axis=1)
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
            return self._mix(method, x, elements, np.flatnonzero(self.weights.max(axis=1) > WEIGHTLESS))
        return np.minimum(self._mix(method, x, elements, self._heavy), 1)

    def _mix(self, method: str, x: np.ndarray, elements: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        result, by_group = np.empty(len(x)), self.weights[nodes] / self.weights[nodes].sum(axis=0)
        is_log, has_groups = method == "log_density", by_group.shape[1] > 1
        step = max(_NUMBERS_AT_ONCE // len(nodes), 1)
        for part in (slice(start, start + step) for start in range(0, len(x), step)):
            terms = getattr(self._at(nodes[:, None], elements[part]), method)(x[part])
            weights = by_group[:, self.groups[elements[part]]] if has_groups else by_group
            if has_groups:
                # Another group may have brought a node in, at which this one is far out.
                terms = np.where(weights > WEIGHTLESS, terms, -np.inf if is_log else 0.0)
            result[part] = special.logsumexp(terms, b=weights, axis=0) if is_log else (weights * terms).sum(axis=0)
        return result

    def is_far_out(self, x: np.ndarray, elements: np.ndarray) -> bool:
        """Whether any log density is set by nodes too light for the integral to have resolved them."""
        from_heavy = self._mix("log_density", x, elements, self._heavy)
        is_light = from_heavy < self.evaluate("log_density", x, elements) - 1e-3
        return bool(is_light.any()) or self.is_rounded(x, elements)

    @np.errstate(invalid="ignore")
    def is_rounded(self, x: np.ndarray, elements: np.ndarray) -> bool:
        """Whether any log density is set by nodes at which a probability has all but rounded to 1."""
        other = copy.copy(self)
        other.flat = self.flat.nudged()
        if other.flat is self.flat:
            return False
        own, nudged = (mixture.evaluate("log_density", x, elements) for mixture in (self, other))
        return bool(np.any(abs(own - nudged) > LOST_DIGITS))

    def _guess(self, q: np.ndarray, elements: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Roughly where each quantile is, and a step in which to search for it."""
        raise NotImplementedError

    def _from_node(self, nodes: np.ndarray, q: np.ndarray, elements: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A `_guess` from one typical component of each element: its quantile, and its own spread."""
        typical = self._at(nodes, elements)
        return typical.ppf(q), typical.ppf(0.75) - typical.ppf(0.25)

    def _ppf(self, q: np.ndarray, elements: np.ndarray) -> np.ndarray:
        start, unit = self._guess(q, elements)
        # A point that has most of the probability leaves no spread between the quartiles.
        unit = np.where(unit == 0, 1.0, unit)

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
        groups, count = self.groups[elements], len(self.weights)
        places = np.searchsorted(np.cumsum(self.weights.T), groups + rng.random(len(elements)))
        return np.asarray(self._at(np.clip(places - groups * count, 0, count - 1), elements).rvs(None, rng))
