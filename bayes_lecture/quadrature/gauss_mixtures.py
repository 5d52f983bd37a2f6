"""Mixtures over a few Gauss nodes, wherever those can be shown to do as well as the whole grid.

Rules of rising order are tried until one agrees with the one before it. That says nothing of the tails beyond their
nodes, so the components are also looked at out there.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from bayes_lecture.caching import remembered
from bayes_lecture.distributions import Distribution

from . import by_group
from .densities import RELATIVE_ERROR
from .gauss import gauss_rule
from .grid import ERROR, Grid
from .node_mixture import NodeMixture, by_element

type ComponentsAt = Callable[[np.ndarray], Distribution]
"""From layers to a distribution that has them on its first axis."""

# Odd and even in turn: two even rules agree on any step that lies between their middle nodes.
_ORDERS = (7, 10, 15, 22, 33, 48)
_AGREEMENT = ERROR / 2
_IN_SDS = np.array([-2, -0.7, 0.2, 1.2, 2.5])


class _OverRule(NodeMixture):
    """The components at the nodes of one rule."""

    def __init__(self, components: Distribution, weights: np.ndarray) -> None:
        self.shape, flat = by_element(components)
        super().__init__(flat, weights[:, None], np.zeros(math.prod(self.shape), int))

    @cached_property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        weights, means = self.weights[:, 0], self.flat.mean()
        centre = means[weights.argmax()]
        offset = weights @ (means - centre)
        return centre + offset, weights @ ((means - centre - offset) ** 2 + self.flat.var())

    def _guess(self, q: np.ndarray, elements: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The heaviest component's shape, with the mixture's own mean and sd."""
        nodes = np.full(len(q), self.weights.argmax())
        (quantile, unit), typical = self._from_node(nodes, q, elements), self._at(nodes, elements)
        mean, variance = (x[elements] for x in self.moments)
        wider = np.sqrt(variance / typical.var())
        guess = mean + wider * (quantile - typical.mean())
        is_inside = (self.support[0][elements] < guess) & (guess < self.support[1][elements])
        return np.where(is_inside, guess, quantile), np.where(is_inside, wider * unit, unit)


class GaussMixture:
    """Answers as a `NodeMixture` does. What no rule can answer goes to the mixture over the `whole` grid."""

    def __init__(self, grid: Grid, components_at: ComponentsAt, whole: Callable[[], NodeMixture]) -> None:
        self._grid, self._components_at, self._find_whole = grid, components_at, whole
        first = self._over(_ORDERS[0])
        self.shape, self.name, self.flat = first.shape, first.name, first.flat

    @remembered
    def _over(self, order: int) -> _OverRule:
        x, weights = gauss_rule(self._grid, order)
        return _OverRule(self._components_at(x), weights)

    @cached_property
    def _whole(self) -> NodeMixture:
        return self._find_whole()

    def _pairs(self) -> Iterator[tuple[_OverRule, _OverRule]]:
        """Each rule with the next, while they are much smaller than the grid."""
        orders = [x for x in _ORDERS if 4 * x**self._grid.ndim < self._grid.logs.size]
        return itertools.pairwise(map(self._over, orders))

    @cached_property
    @np.errstate(all="ignore")
    def for_moments(self) -> _OverRule | None:
        """The first rule that has every mean and sd right. Without one, this class is of no use."""
        for coarse, fine in self._pairs():
            (rough_mean, rough_variance), (mean, variance) = coarse.moments, fine.moments
            if not np.all(np.isfinite(variance) & (variance > 0)):
                return None
            gaps = np.abs([rough_mean - mean, np.sqrt(rough_variance) - np.sqrt(variance)])
            if np.all(gaps < _AGREEMENT * np.sqrt(variance)):
                return fine if self._has_tame_tails(fine) else None
        return None

    def _has_tame_tails(self, rule: _OverRule) -> bool:
        """Whether the squares grow far more slowly than the density falls, and still do at the grid's edges."""
        grid, (mean, variance) = self._grid, rule.moments
        ways_out = list(lookouts(grid))
        if min(map(len, ways_out)) < 2:
            return False
        nodes = np.unique(np.concatenate(ways_out))
        _, flat = by_element(self._components_at(grid.x[nodes]))
        if any(np.any(own != ours) for own, ours in zip(flat.support(), rule.support, strict=True)):
            return False
        squares = (flat.mean() - mean) ** 2 + flat.var()
        for way in ways_out:
            growth = np.log1p(squares[np.searchsorted(nodes, way)] / variance)
            fall = (grid.logs.max() - grid.logs.ravel()[way])[:, None]
            is_slow = growth[-1] - growth[-2] <= (fall[-1] - fall[-2]) / 2
            if not (np.all(growth < 3 + fall / 3) and is_slow.all()):
                return False
        return True

    @cached_property
    def _for_probabilities(self) -> tuple[NodeMixture, NodeMixture]:
        """The first two rules that agree on the cdfs, or else the whole grid twice."""
        elements = np.arange(math.prod(self.shape))
        for coarse, fine in self._pairs():
            if all(
                np.all(np.abs(coarse.evaluate("cdf", x, elements) - fine.evaluate("cdf", x, elements)) < _AGREEMENT)
                for x in self._probes(fine)
            ):
                return coarse, fine
        return self._whole, self._whole

    def _probes(self, rule: _OverRule) -> Iterator[np.ndarray]:
        """Values of each element: across its bulk, and wherever a rule is most likely to be wrong."""
        mean, variance = self.moments
        yield from mean + _IN_SDS[:, None] * np.sqrt(variance)
        is_heavy = rule.weights[:, 0] > _AGREEMENT
        means, sds = np.asarray(rule.flat.mean())[is_heavy], np.asarray(rule.flat.std())[is_heavy]
        # A cdf bends most beside its narrowest component.
        centre = np.take_along_axis(means, sds.argmin(axis=0)[None], axis=0)
        yield from centre + np.array([[-1], [2]]) * sds.min(axis=0)
        # Each tail rests on the few components that reach furthest.
        yield np.min(means - 1.5 * sds, axis=0)
        yield np.max(means + 1.5 * sds, axis=0)

    @property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        assert self.for_moments
        return self.for_moments.moments

    @property
    def support(self) -> tuple[np.ndarray, np.ndarray]:
        return self._over(_ORDERS[0]).support

    def evaluate(self, method: str, x: np.ndarray, elements: np.ndarray) -> np.ndarray:
        found = self._for_probabilities[1].evaluate(method, x, elements)
        if method == "log_density" and (doubtful := self._is_doubtful(x, elements, found)).any():
            found[doubtful] = self._whole.evaluate(method, x[doubtful], elements[doubtful])
        return found

    @np.errstate(invalid="ignore")
    def sharp_log_density(self, x: np.ndarray, elements: np.ndarray) -> np.ndarray:
        """Two rules agree by chance wherever their errors cross, so it takes three."""
        coarse, fine = self._for_probabilities
        finer = next((second for first, second in self._pairs() if first is fine), None)
        if finer is None:
            return self._whole.sharp_log_density(x, elements)
        by_rule = np.array([rule.evaluate("log_density", x, elements) for rule in (coarse, fine, finer)])
        if (doubtful := np.ptp(by_rule, axis=0) > RELATIVE_ERROR).any():
            by_rule[-1, doubtful] = self._whole.sharp_log_density(x[doubtful], elements[doubtful])
        return by_rule[-1]

    @np.errstate(invalid="ignore")
    def _is_doubtful(self, x: np.ndarray, elements: np.ndarray, log_density: np.ndarray) -> np.ndarray:
        """Far out, a density comes from nodes that the rules do not have."""
        coarse, fine = self._for_probabilities
        if coarse is fine:
            return np.zeros(len(x), bool)
        return np.abs(coarse.evaluate("log_density", x, elements) - log_density) > RELATIVE_ERROR

    def is_far_out(self, x: np.ndarray, elements: np.ndarray) -> bool:
        coarse, fine = self._for_probabilities
        if coarse is fine:
            return fine.is_far_out(x, elements)
        found = fine.evaluate("log_density", x, elements)
        doubtful = self._is_doubtful(x, elements, found)
        if doubtful.any() and self._whole.is_far_out(x[doubtful], elements[doubtful]):
            return True
        return fine.is_rounded(x[~doubtful], elements[~doubtful], found[~doubtful])

    def draw(self, elements: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self._for_probabilities[1].draw(elements, rng)


def lookouts(grid: Grid) -> Iterator[np.ndarray]:
    """For each way out of the bulk: nodes along the crest, at each of which the log density has fallen twice as far."""
    t, logs = grid.t.reshape(-1, grid.ndim), grid.logs.ravel()
    alive = np.flatnonzero(grid.is_alive & (logs < logs.max() - 1))
    for axis, side in itertools.product(range(grid.ndim), (-1, 1)):
        distances = side * (t[alive, axis] - t[logs.argmax(), axis])
        lines, line = np.unique(distances, return_inverse=True)
        crest = alive[by_group.highest(logs[alive], line)][lines > 0]
        # A line that only some boxes have may miss the crest, and then lies lower than a line further out.
        crest = crest[logs[crest] >= np.maximum.accumulate(logs[crest][::-1])[::-1]]
        doublings = np.floor(np.log2(logs.max() - logs[crest]))
        yield crest[np.diff(doublings, append=np.inf) > 0]
