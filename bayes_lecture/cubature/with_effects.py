"""An integral whose points also have a value for each group's effect."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from bayes_lecture.progress import shown_if_slow

from .integral import Integral, Moments
from .sample import REPLICATES, Sample

COPIES = 8
"""Each node is repeated this often, with each effect once in each of as many equal parts of its posterior."""

# An outpost stands for its stretch of a tail with every effect this far into one side of its posterior.
_FAR_LEVEL = 0.15
_FIRST_NODES = 2**10


class WithEffects:
    """Offers what marginals need of an `Integral`. A point is u, followed by each group's effect.

    `quantiles` takes points u and levels of the effects' cdfs given those, as (any, point, group).
    """

    def __init__(
        self, integral: Integral, quantiles: Callable[[np.ndarray, np.ndarray], np.ndarray], groups: int, error: float
    ) -> None:
        self._integral, self._quantiles, self._groups, self.error = integral, quantiles, groups, error
        self.fewest_count, self.first_count, self.most_nodes = 2**15, 2**15, 2**20
        self.typical = self._at_level(integral.typical, 0.5)
        self._rng = np.random.default_rng(1)
        self._known = Sample(self.typical[:0], np.empty(0), COPIES)

    @cached_property
    def outpost_points(self) -> np.ndarray:
        return np.vstack([self._at_level(self._integral.outpost_points, x) for x in (_FAR_LEVEL, 1 - _FAR_LEVEL)])

    @property
    def spoke_points(self) -> np.ndarray:
        return self._at_level(self._integral.spoke_points, 0.5)

    def _at_level(self, u: np.ndarray, levels: np.ndarray | float) -> np.ndarray:
        return np.hstack([u, self._quantiles(u, np.broadcast_to(levels, (1, len(u), self._groups)))[0]])

    def sample_of(self, count: int) -> Sample:
        """A larger sample begins with the points of every smaller one."""
        while len(self._known) < count:
            start = len(self._known) // COPIES
            nodes = self._integral.sample_of(max(2 * start, _FIRST_NODES))
            with shown_if_slow("Integrating each group's effect"):
                points, log_ratios = self._copied(nodes.u[start:], nodes.log_ratios[start:])
            self._known = Sample(
                np.vstack([self._known.u, points]), np.append(self._known.log_ratios, log_ratios), COPIES
            )
        return self._known.first(count)

    def _copied(self, u: np.ndarray, log_ratios: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # A Latin hypercube at each node: the groups take the parts in independent orders.
        parts = np.broadcast_to(np.arange(COPIES)[:, None, None], (COPIES, len(u), self._groups))
        levels = (self._rng.permuted(parts, axis=0) + self._rng.random(parts.shape)) / COPIES
        # Each copy stays in its node's replicate.
        nodes = np.arange(len(u)).reshape(-1, 1, REPLICATES)
        copy, node = (x.ravel() for x in np.broadcast_arrays(np.arange(COPIES)[:, None], nodes))
        return np.hstack([u[node], self._quantiles(u, levels)[copy, node]]), log_ratios[node]

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self._at_level(self._integral.draw(count, rng), rng.random((count, self._groups)))

    def weights_with_outposts(self, sample: Sample) -> np.ndarray:
        weights = self._integral.weights_with_outposts(sample)
        return np.append(weights, weights[len(sample) :])

    def probability_error(self, sample: Sample, probabilities: np.ndarray) -> float:
        return self._integral.probability_error(sample, probabilities)

    @np.errstate(all="ignore")
    def moments(self, sample: Sample, means: np.ndarray, variances: np.ndarray | None = None) -> Moments:
        """Each outpost counts with its effects at whichever end makes the quantity larger."""
        count = len(sample)
        spreads = np.zeros((len(self.outpost_points), 1)) if variances is None else variances[count:]
        low, high = np.split(means[count:] ** 2 + spreads, 2)

        def at_larger_end(values: np.ndarray) -> np.ndarray:
            return np.vstack([values[:count], np.where(low > high, *np.split(values[count:], 2))])

        return self._integral.moments(
            sample, at_larger_end(means), None if variances is None else at_larger_end(variances)
        )
