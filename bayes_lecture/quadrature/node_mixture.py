"""The density, quantiles and draws of closed forms that are mixed over an integral's nodes, whatever its rule.

There are thousands of nodes, so unlike `distributions.Mixture` this never asks each one for its own quantile.
"""

import math
from functools import cached_property

import numpy as np
from scipy import special

from bayes_lecture.distributions import Distribution, Univariate, solvers
from bayes_lecture.distributions.bisection import first_float
from bayes_lecture.distributions.discrete import LOST_DIGITS
from bayes_lecture.distributions.record import Shape
from bayes_lecture.distributions.secants import by_secants
from bayes_lecture.errors import NoExactSolution

from .node_sum import WEIGHTLESS, NodeSum

# A quantile is found once the normal score of its cdf is off by no more than this.
_CLOSE = 1e-8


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
    def _over_heavy(self) -> NodeSum:
        return NodeSum(self.flat, self.weights, self.groups, self._heavy)

    @cached_property
    def _over_all(self) -> NodeSum:
        nodes = np.flatnonzero(self.weights.max(axis=1) > WEIGHTLESS)
        is_same = len(nodes) == len(self._heavy)
        return self._over_heavy if is_same else NodeSum(self.flat, self.weights, self.groups, nodes)

    @cached_property
    @np.errstate(all="ignore")
    def _ends(self) -> tuple[np.ndarray, np.ndarray]:
        """As (node, element), with a single node if the family fixes them."""
        lower, upper = (
            np.broadcast_to(end, self.flat.shape)[self._heavy if np.ndim(end) else [0]] for end in self.flat._support()
        )
        return np.asarray(lower, float), np.asarray(upper, float)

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
            return self._over_all(method, x, elements)
        return np.minimum(self._over_heavy(method, x, elements), 1)

    def sharp_log_density(self, x: np.ndarray, elements: np.ndarray) -> np.ndarray:
        """Each is right to the rule's error for a density, or is NaN."""
        raise NotImplementedError

    def is_far_out(self, x: np.ndarray, elements: np.ndarray) -> bool:
        """Whether any log density is set by nodes too light for the integral to have resolved them."""
        log_density = self.evaluate("log_density", x, elements)
        from_heavy = log_density if self._over_all is self._over_heavy else self._over_heavy("log_density", x, elements)
        return bool(np.any(from_heavy < log_density - 1e-3)) or self.is_rounded(x, elements, log_density)

    @np.errstate(invalid="ignore")
    def is_rounded(self, x: np.ndarray, elements: np.ndarray, log_density: np.ndarray) -> bool:
        """Whether any log density is set by nodes at which a probability has all but rounded to 1."""
        if (nudged := self.flat.nudged()) is self.flat:
            return False
        other = NodeMixture(nudged, self.weights, self.groups)
        return bool(np.any(abs(other._over_all("log_density", x, elements) - log_density) > LOST_DIGITS))

    def _guess(self, q: np.ndarray, elements: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Roughly where each quantile is, and how far it moves with each unit of the normal score."""
        raise NotImplementedError

    def _from_node(self, nodes: np.ndarray, q: np.ndarray, elements: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A `_guess` from one typical component of each element: its quantile, and its own spread."""
        typical = self._at(nodes, elements)
        return typical.ppf(q), (typical.ppf(0.75) - typical.ppf(0.25)) / 1.35

    def _ppf(self, q: np.ndarray, elements: np.ndarray) -> np.ndarray:
        start, unit = self._guess(q, elements)
        # A point that has most of the probability leaves no spread between the quartiles.
        unit = np.where(unit == 0, 1.0, unit)

        def excess_at(x: np.ndarray, i: np.ndarray) -> np.ndarray:
            x, i = np.broadcast_arrays(x, i)
            below = self.evaluate("cdf", x.ravel(), elements[i].ravel()).reshape(x.shape)
            return special.ndtri(np.clip(below, 1e-300, 1 - 1e-16)) - special.ndtri(q[i])

        def excess(z: np.ndarray, i: np.ndarray) -> np.ndarray:
            i = i.astype(int)
            return excess_at(start[i] + z * unit[i], i)

        lower, upper = (end[elements] for end in self.support)
        found = start + unit * by_secants(excess, (lower - start) / unit, (upper - start) / unit, _CLOSE)
        if len(rest := np.flatnonzero(np.isnan(found))):
            bracket = solvers.bracket_root(excess, -0.5, 0.5, factor=4, args=(rest,)).bracket
            root = solvers.find_root(excess, bracket, args=(rest,), tolerances={"xatol": 1e-300, "fatol": _CLOSE})
            found[rest] = start[rest] + root.x * unit[rest]
            # Steps from the guess have only its digits, so they miss a quantile that is far closer to 0.
            missed = rest[np.abs(root.f_x) > _CLOSE]
            found[missed] = first_float(lambda x: excess_at(x, missed) >= 0, lower[missed], upper[missed])
        return found

    def draw(self, elements: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        # With the groups' weights end to end, each group's lie between two whole numbers.
        groups, count = self.groups[elements], len(self.weights)
        places = np.searchsorted(np.cumsum(self.weights.T), groups + rng.random(len(elements)))
        return np.asarray(self._at(np.clip(places - groups * count, 0, count - 1), elements).rvs(None, rng))
