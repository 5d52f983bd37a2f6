"""The test: functions of the uniforms that should have mean 0 and variance 1, held against their own ESS."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from arviz_stats.base import array_stats
from scipy import special

from .uniforms import Uniforms

TAIL = 0.02
# Up to this many independent columns, every pair is tested. Beyond it, each is tested with its next neighbours.
_EVERY_PAIR = 16
# An ESS below this is itself too uncertain to convict on.
TRUSTED_ESS = 50
# An ESS is estimated about as well as a variance with this many times fewer observations.
_ESS_PER_DEGREE = 6
_NUMBERS_AT_ONCE = 2**17

_SHAPES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    # The orthonormal Legendre polynomials of x = 2u − 1, and an indicator for each tail.
    "location": lambda x: 3**0.5 * x,
    "spread": lambda x: 5**0.5 * (1.5 * x * x - 0.5),
    "skew": lambda x: 7**0.5 * x * (2.5 * x * x - 1.5),
    "weight of the tails": lambda x: 3 * ((4.375 * (square := x * x) - 3.75) * square + 0.375),
    "lower tail": lambda x: ((x < 2 * TAIL - 1) - TAIL) / (TAIL * (1 - TAIL)) ** 0.5,
    "upper tail": lambda x: ((x > 1 - 2 * TAIL) - TAIL) / (TAIL * (1 - TAIL)) ** 0.5,
}


@dataclass(frozen=True)
class Family:
    """Contrasts of one `aspect`. Each row of `columns` lists the columns of one contrast."""

    aspect: str
    columns: np.ndarray
    series: Callable[[np.ndarray], np.ndarray]
    """From x as (contrast, its columns, chain, draw) to (contrast, chain, draw)."""


@dataclass(frozen=True)
class Finding:
    aspect: str
    columns: np.ndarray
    mean: float
    ess: float
    p_value: float
    """Already multiplied by the number of contrasts."""


class Contrasts:
    """`ess` is each column's fallback, for a contrast that never varies and so has no ESS of its own."""

    def __init__(self, uniforms: Uniforms, ess: np.ndarray) -> None:
        self.x, self.fallback = 2 * uniforms.values - 1, ess
        self.draws = self.x[0].size
        self.families = list(_families(uniforms))
        self.index = [(family, row) for family in self.families for row in family.columns]
        self.means = np.concatenate([self._means(family) for family in self.families])

    def _means(self, family: Family) -> np.ndarray:
        step = max(_NUMBERS_AT_ONCE // (self.draws * family.columns.shape[1]), 1)
        parts = (family.columns[start : start + step] for start in range(0, len(family.columns), step))
        return np.concatenate([family.series(self.x[part]).mean(axis=(1, 2)) for part in parts])

    def ess(self, family: Family, columns: np.ndarray) -> float:
        """The number of independent draws whose mean would be as precise, and never more than there are."""
        series = family.series(self.x[columns][None])[0]
        if np.ptp(series) < 1e-6:
            return float(min(self.fallback[columns].min(), self.draws))
        # A chain that lingers in a tail shows it in a larger variance, as well as in its autocorrelation.
        ess = min(array_stats.ess(series, method="mean"), self.draws)
        if family.aspect.endswith(" tail"):
            # A tail that was hardly visited cannot show how long a visit lasts.
            ess = min(ess, self.fallback[columns].min())
        return float(ess)

    def finding(self, number: int) -> Finding:
        family, columns = self.index[number]
        ess, variance = self.ess(family, columns), max(family.series(self.x[columns][None]).var(), 1.0)
        p_value = self._p_value(self.means[number] / variance**0.5, ess) if ess >= TRUSTED_ESS else 1.0
        return Finding(family.aspect, columns, float(self.means[number]), ess, p_value)

    def _p_value(self, mean: float, ess: float) -> float:
        return min(float(2 * special.stdtr(ess / _ESS_PER_DEGREE, -abs(mean) * ess**0.5)) * len(self.means), 1.0)

    def findings(self, level: float, most: int = 60) -> list[Finding]:
        """The least p-value, and up to `most` others below `level`, the least first.

        Autocorrelation can only weaken the evidence, so most contrasts never need their ESS.
        """
        found: list[Finding] = []
        least, convicted = 1.0, 0
        for number in np.argsort(-np.abs(self.means)).tolist():
            best_case = self._p_value(self.means[number], self.draws)
            if found and (best_case >= max(least, level) or convicted >= most):
                break
            found.append(self.finding(number))
            least, convicted = min(least, found[-1].p_value), convicted + (found[-1].p_value < level)
        found.sort(key=lambda finding: finding.p_value)
        return found[:1] + [finding for finding in found[1:] if finding.p_value < level]

    def critical_z(self, level: float, ess: float) -> float:
        return float(-special.stdtrit(ess / _ESS_PER_DEGREE, level / len(self.means) / 2))

    def smallest_errors(self, level: float) -> tuple[float, float]:
        """The shift in sds, and the relative error in an sd, that would be caught nine times in ten."""
        slowest = np.argsort(self.fallback)[:3, None]
        errors = []
        # How fast each contrast's mean moves with the mean, and with the log sd, of a Normal.
        for family, slope in zip(self.families, (0.977, 1.233), strict=False):
            ess = min(self.ess(family, column) for column in slowest)
            errors.append((self.critical_z(level, ess) + 1.282) / (slope * ess**0.5))
        return errors[0], errors[1]


def _families(uniforms: Uniforms) -> Iterator[Family]:
    every = np.arange(len(uniforms.values))[:, None]
    for aspect, shape in _SHAPES.items():
        yield Family(aspect, every, lambda x, shape=shape: shape(x[:, 0]))  # type: ignore[misc]
    free = np.flatnonzero(uniforms.independent)
    if len(free) < 2:
        return
    location, spread = _SHAPES["location"], _SHAPES["spread"]
    neighbours = np.column_stack([free[:-1], free[1:]])
    pairs = (
        np.array(list(combinations(free, 2)))
        if len(free) <= _EVERY_PAIR
        else np.vstack([neighbours, np.column_stack([free[:-2], free[2:]])])
    )
    yield Family("correlation", pairs, lambda x: 3 * x[:, 0] * x[:, 1])
    funnels = pairs if len(free) <= 4 else neighbours
    yield Family("funnel", np.vstack([funnels, funnels[:, ::-1]]), lambda x: location(x[:, 0]) * spread(x[:, 1]))
    # A small error that all of a variable's elements share adds up.
    for variable in np.unique(uniforms.variable):
        if len(own := free[uniforms.variable[free] == variable][None]) and own.size >= 4:
            root = own.size**0.5
            yield Family("shared location", own, lambda x, root=root: location(x.sum(axis=1)) / root)  # type: ignore[misc]
            yield Family("shared spread", own, lambda x, root=root: spread(x).sum(axis=1) / root)  # type: ignore[misc]
            yield Family(
                "shared correlation",
                own,
                lambda x, n=own.size: (3 * x.sum(axis=1) ** 2 / n - 1) / (2 - 1.2 / n) ** 0.5,
            )  # type: ignore[misc]
