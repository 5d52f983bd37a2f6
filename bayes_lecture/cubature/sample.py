"""Weighted nodes in independent replicates, whose disagreement measures the error."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy  # Its packages are slow to import, and load on first use.
from scipy import special

from .proposal import Proposal
from .surrogate import Estimator

REPLICATES = 16
# An error is reported as this many standard errors of the worst quantity.
_STANDARD_ERRORS = 3.6
_LEVELS = special.ndtr(np.linspace(-2.4, 2.4, 25))


@dataclass(frozen=True, eq=False)
class Sample:
    """Nodes `u` with the logs of density over proposal. Node i belongs to replicate i mod `REPLICATES`.

    The same place may occur in several `copies`, which reach no further than one.
    """

    u: np.ndarray
    log_ratios: np.ndarray
    copies: int = 1

    def __len__(self) -> int:
        return len(self.u)

    @cached_property
    def log_total(self) -> float:
        return float(special.logsumexp(self.log_ratios) - np.log(len(self)))

    @cached_property
    def weights(self) -> np.ndarray:
        return np.exp(self.log_ratios - self.log_total) / len(self)

    @property
    def efficiency(self) -> float:
        """The share of the nodes that equal weights would need for the same precision."""
        return float(1 / (len(self) * self.weights @ self.weights))

    @property
    def tail_index(self) -> float:
        """Pareto's k for the largest weights. Above ½ they behave as if they had no variance.

        The fit ignores their size, and finds a heavy tail in the ripples of weights that are nearly equal. So it is 0
        while the largest is less than a k of ½ would make it.
        """
        if self.weights.max() * len(self) < (3 * len(self) ** 0.5) ** 0.5:
            return 0.0
        from arviz_stats.base import array_stats  # It takes a second to import, which every solve would pay.

        k = array_stats.pareto_khat(self.weights[None], r_eff=1, tail="right")
        # There is no fit if so few nodes have any weight that much of the tail is 0.
        return float(np.nan_to_num(k, nan=np.inf))

    @property
    def total_error(self) -> float:
        return float(error_of_total(self.weights.reshape(-1, REPLICATES).sum(axis=0)))

    def mean(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The expectation of (node, element), and a bound on its error."""
        return self.from_replicates(self.replicate_sums(values))

    def replicate_sums(self, values: np.ndarray) -> np.ndarray:
        """Each replicate's part of the expectation of (node, element)."""
        if not self.weights.all():
            values = np.where(self.weights[:, None] > 0, values, 0)
        by_replicate = values.reshape(-1, REPLICATES, values.shape[1]).swapaxes(0, 1)
        return np.vecmat(self.weights.reshape(-1, REPLICATES).T, by_replicate)

    def from_replicates(self, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The expectation and the bound on its error, from `replicate_sums`."""
        mean = sums.sum(axis=0)
        return mean, error_of_total(sums - self.weights.reshape(-1, REPLICATES).sum(axis=0)[:, None] * mean)

    def cdf(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One value at each node, in order, and the probability below each."""
        order = np.flatnonzero(self.weights > 0)
        order = order[np.argsort(values[order])]
        return values[order], np.cumsum(self.weights[order]) - self.weights[order] / 2

    def quantiles(self, values: np.ndarray, levels: np.ndarray) -> np.ndarray:
        in_order, below = self.cdf(values)
        return np.interp(levels, below, in_order)

    def cdf_error(self, values: np.ndarray) -> float:
        """A bound on the error of the cdf of one value at each node."""
        first = self.first(2**13)
        bins = np.searchsorted(first.quantiles(values[: len(first)], _LEVELS), values)
        cells = bins * REPLICATES + np.arange(len(self)) % REPLICATES
        masses = np.bincount(cells, self.weights, (len(_LEVELS) + 1) * REPLICATES).reshape(-1, REPLICATES)
        below = masses.cumsum(axis=0).T
        return float(error_of_total(below - below[:, -1:] * below.sum(axis=0)).max())

    def first(self, count: int) -> "Sample":
        """A power of two of the nodes is a coarser rule of the same kind."""
        return self if count >= len(self) else Sample(self.u[:count], self.log_ratios[:count], self.copies)


def error_of_total(sums: np.ndarray) -> np.ndarray:
    """The error of a total, from each replicate's part of it."""
    return _STANDARD_ERRORS * np.sqrt(REPLICATES) * sums.std(axis=0, ddof=1)


class Sampler:
    """Scrambled Sobol sequences through a proposal. A larger sample begins with the nodes of every smaller one."""

    def __init__(self, estimator: Estimator, proposal: Proposal, rng: np.random.Generator) -> None:
        self.estimator, self.proposal, target = estimator, proposal, estimator.target
        self._sequences = [scipy.stats.qmc.Sobol(target.ndim + 2, rng=rng) for _ in range(REPLICATES)]
        self._known = Sample(np.empty((0, target.ndim)), np.empty(0))

    def sample(self, count: int) -> Sample:
        """`count` is a power of two."""
        if (lacking := count - len(self._known)) > 0:
            cube = np.stack([sequence.random(lacking // REPLICATES) for sequence in self._sequences], axis=1)
            u, log_ratios = self.weighed(cube.reshape(lacking, -1))
            self._known = Sample(np.vstack([self._known.u, u]), np.append(self._known.log_ratios, log_ratios))
        return self._known.first(count)

    def weighed(self, cube: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The nodes that points of the unit cube map to, and their log ratios. Its last axis draws the lots."""
        u = self.proposal.points(cube[:, :-1])
        return u, self.estimator.heights(u, cube[:, -1]) - self.proposal.log_density(u)
