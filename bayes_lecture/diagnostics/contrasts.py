"""The test: functions of the uniforms that should have mean 0 and variance 1, held against their own ESS."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from arviz_stats.base import array_stats
from scipy import special

from .mixing import crowding
from .uniforms import Uniforms

TAIL = 0.02
# An ESS below this is itself too uncertain to convict on.
TRUSTED_ESS = 50
# An ESS is estimated about as well as a variance with this many times fewer observations.
_ESS_PER_DEGREE = 6
# Most faults move the location or the spread, so these get more of the false-alarm rate than the others.
_MAIN_WEIGHT = 4.0
# Up to this many independent columns, every pair is tested. Beyond it, each is tested with its neighbours.
_EVERY_PAIR = 16
_NUMBERS_AT_ONCE = 2**16


# The orthonormal Legendre polynomials of x = 2u − 1.
def _location(x: np.ndarray) -> np.ndarray:
    return 3**0.5 * x


def _spread(x: np.ndarray) -> np.ndarray:
    return 5**0.5 * (1.5 * x * x - 0.5)


def _skew(x: np.ndarray) -> np.ndarray:
    return 7**0.5 * x * (2.5 * x * x - 1.5)


def _kurtosis(x: np.ndarray) -> np.ndarray:
    square = x * x
    return 3 * ((4.375 * square - 3.75) * square + 0.375)


def _lower_tail(x: np.ndarray) -> np.ndarray:
    return ((x < 2 * TAIL - 1) - TAIL) / (TAIL * (1 - TAIL)) ** 0.5


@dataclass(frozen=True)
class Family:
    """Contrasts of one `aspect`. Each row of `columns` lists the columns of one contrast."""

    aspect: str
    columns: np.ndarray
    series: Callable[[np.ndarray], np.ndarray]
    """From x as (contrast, its columns, chain, draw) to (contrast, chain, draw)."""
    weight: float = 1.0


@dataclass(frozen=True)
class Finding:
    aspect: str
    columns: np.ndarray
    mean: float
    ess: float
    p_value: float
    """Already divided by the contrast's share of the false-alarm rate."""


class Contrasts:
    """`ess` is each column's own, which serves where a contrast varies too little to have one."""

    def __init__(self, uniforms: Uniforms, ess: np.ndarray) -> None:
        self.x, self.fallback, self.blurred = 2 * uniforms.values - 1, ess, uniforms.blurred
        self.draws = self.x[0].size
        self.families = list(_families(uniforms))
        self.index = [(family, row) for family in self.families for row in family.columns]
        self.means = np.concatenate([self._means(family) for family in self.families])
        weights = np.array([family.weight for family, _ in self.index])
        self.shares = weights / weights.sum()

    def _means(self, family: Family) -> np.ndarray:
        step = max(_NUMBERS_AT_ONCE // (self.draws * family.columns.shape[1]), 1)
        parts = (family.columns[start : start + step] for start in range(0, len(family.columns), step))
        return np.concatenate([family.series(self.x[part]).mean(axis=(1, 2)) for part in parts])

    def ess(self, family: Family, columns: np.ndarray) -> float:
        """The number of independent draws whose mean would be as precise, and never more than there are."""
        series, fallback = family.series(self.x[columns][None])[0], self.fallback[columns].min()
        if np.ptp(series) < 1e-6:
            return float(min(fallback, self.draws))
        ess = min(array_stats.ess(series, method="mean"), self.draws) / crowding(series)
        # A tail that was hardly visited cannot show how long a visit lasts.
        return float(min(ess, fallback) if family.aspect.endswith(" tail") else ess)

    def finding(self, number: int) -> Finding:
        family, columns = self.index[number]
        ess, p_value = self.ess(family, columns), 1.0
        if ess >= TRUSTED_ESS and not self.blurred[columns].any():
            # A chain that lingers in a tail shows it in a larger variance, as well as in its autocorrelation.
            sd = max(family.series(self.x[columns][None]).std(), 1.0)
            p_value = min(float(_two_sided(self.means[number] / sd, ess) / self.shares[number]), 1.0)
        return Finding(family.aspect, columns, float(self.means[number]), ess, p_value)

    def findings(self, level: float, most: int = 60) -> list[Finding]:
        """The least p-value, and up to `most` others below `level`, the least first.

        Autocorrelation can only weaken the evidence, so most contrasts never need their ESS.
        """
        best_cases = _two_sided(self.means, self.draws) / self.shares
        found: list[Finding] = []
        least, convicted = 1.0, 0
        for number in np.lexsort((-np.abs(self.means), best_cases)).tolist():
            if found and (best_cases[number] >= max(least, level) or convicted >= most):
                break
            found.append(self.finding(number))
            least, convicted = min(least, found[-1].p_value), convicted + (found[-1].p_value < level)
        found.sort(key=lambda finding: finding.p_value)
        return found[:1] + [finding for finding in found[1:] if finding.p_value < level]

    def critical_z(self, level: float, ess: float) -> float:
        """How many standard errors a location or a spread must be off to fail."""
        return float(-special.stdtrit(ess / _ESS_PER_DEGREE, level * self.shares[0] / 2))

    def smallest_errors(self, level: float) -> tuple[float, float]:
        """The shift in sds, and the relative error in an sd, that would be caught nine times in ten."""
        slowest = np.argsort(self.fallback)[:3, None]

        def smallest(family: Family, slope: float) -> float:
            ess = min(self.ess(family, column) for column in slowest)
            return (self.critical_z(level, ess) + special.ndtri(0.9)) / (slope * ess**0.5)

        # The location moves with a shift by at least 0.929 under any density (Hodges and Lehmann's bound).
        # The spread's slope is that of a Normal that grows wider, which is the harder way to see.
        return smallest(self.families[0], 0.929), smallest(self.families[1], 1.1)


def _two_sided(mean: np.ndarray | float, ess: float) -> np.ndarray:
    return 2 * special.stdtr(ess / _ESS_PER_DEGREE, -np.abs(mean) * ess**0.5)


def _families(uniforms: Uniforms) -> Iterator[Family]:
    every = np.arange(len(uniforms.values))[:, None]
    yield Family("location", every, lambda x: _location(x[:, 0]), _MAIN_WEIGHT)
    yield Family("spread", every, lambda x: _spread(x[:, 0]), _MAIN_WEIGHT)
    yield Family("skew", every, lambda x: _skew(x[:, 0]))
    yield Family("weight of the tails", every, lambda x: _kurtosis(x[:, 0]))
    yield Family("lower tail", every, lambda x: _lower_tail(x[:, 0]))
    yield Family("upper tail", every, lambda x: _lower_tail(-x[:, 0]))
    free = np.flatnonzero(uniforms.independent)
    if len(free) > 1:
        yield from _pair_families(free)
    for variable in np.unique(uniforms.variable):
        if len(own := free[uniforms.variable[free] == variable]) >= 4:
            yield from _shared_families(own)


def _pair_families(free: np.ndarray) -> Iterator[Family]:
    neighbours = np.column_stack([free[:-1], free[1:]])
    if len(free) <= _EVERY_PAIR:
        pairs = np.array(list(combinations(free, 2)))
    else:
        pairs = np.vstack([neighbours, np.column_stack([free[:-2], free[2:]])])
    yield Family("correlation", pairs, lambda x: _location(x[:, 0]) * _location(x[:, 1]))
    funnels = pairs if len(free) <= 4 else neighbours
    both_ways = np.vstack([funnels, funnels[:, ::-1]])
    yield Family("funnel", both_ways, lambda x: _location(x[:, 0]) * _spread(x[:, 1]))


def _shared_families(own: np.ndarray) -> Iterator[Family]:
    """A small error that all of a variable's elements share adds up."""
    count = len(own)

    def location(x: np.ndarray) -> np.ndarray:
        return _location(x.sum(axis=1)) / count**0.5

    yield Family("shared location", own[None], location, _MAIN_WEIGHT)
    yield Family("shared spread", own[None], lambda x: _spread(x).sum(axis=1) / count**0.5, _MAIN_WEIGHT)
    yield Family("shared correlation", own[None], lambda x: (location(x) ** 2 - 1) / (2 - 1.2 / count) ** 0.5)
