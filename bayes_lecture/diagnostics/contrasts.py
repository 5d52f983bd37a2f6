"""The test: each contrast's mean, which should be 0, held against that contrast's own ESS."""

from dataclasses import dataclass

import numpy as np
from arviz_stats.base import array_stats
from scipy import special

from bayes_lecture.limits import in_slices

from .aspects import Aspect, aspects_of
from .mixing import crowding
from .uniforms import Uniforms

# An ESS below this is itself too uncertain to fail draws on.
TRUSTED_ESS = 50
# An ESS is estimated about as well as a variance with this many times fewer observations.
_ESS_PER_DEGREE = 6
_NUMBERS_AT_ONCE = 2**16
# A shift of one sd moves the location contrast by at least this, under any density (Hodges and Lehmann's bound).
_LOCATION_SLOPE = 0.929
# The same for the spread contrast of a Normal that grows wider, which is harder to see than one that narrows.
_SPREAD_SLOPE = 1.1


@dataclass(frozen=True)
class Finding:
    """The result of testing one contrast."""

    aspect: str
    columns: np.ndarray
    mean: float
    ess: float
    p_value: float
    """Already divided by the contrast's share of the false-alarm rate."""


class Contrasts:
    """Every contrast of some uniforms, numbered as in `index`, with its mean and its share of the false-alarm rate.

    `column_ess` is each column's own ESS, which serves where a contrast varies too little to have one.
    As much of a mean as the `exact_error` of an integral could explain is not held against the draws.
    """

    def __init__(self, uniforms: Uniforms, column_ess: np.ndarray, exact_error: float = 0.0) -> None:
        self._exact_error = exact_error
        self._u = uniforms.values
        self._blurred = uniforms.blurred
        self._discrete = uniforms.discrete
        self._column_ess = column_ess
        self._aspects = list(aspects_of(uniforms))

        self.draw_count = self._u[0].size
        self.index = [(aspect, columns) for aspect in self._aspects for columns in aspect.columns]
        means = np.concatenate([self._means(aspect) for aspect in self._aspects])
        self.means = means - np.clip(means, -exact_error, exact_error)
        weights = np.array([aspect.weight for aspect, _ in self.index])
        self.shares = weights / weights.sum()

    def finding(self, number: int) -> Finding:
        """The test of one contrast."""
        aspect, columns = self.index[number]
        mean = float(self.means[number])
        ess = self._ess(aspect, columns)
        p_value = 1.0
        if ess >= TRUSTED_ESS and not self._blurred[columns].any():
            # A chain that lingers in a tail shows it in a larger variance, as well as in its autocorrelation.
            sd = max(self._series(aspect, columns).std(), 1.0)
            adjusted = _two_sided(mean / sd, ess) / self.shares[number]
            p_value = min(float(adjusted), 1.0)
        return Finding(aspect.name, columns, mean, ess, p_value)

    def findings(self, level: float, most: int = 60) -> list[Finding]:
        """The least p-value, and up to `most` others below `level`, the least first.

        Autocorrelation can only weaken the evidence, so most contrasts never need their ESS.
        """
        if_independent = _two_sided(self.means, self.draw_count) / self.shares
        strongest_first = np.lexsort((-np.abs(self.means), if_independent))
        found: list[Finding] = []
        least = 1.0
        failures = 0
        for number in strongest_first.tolist():
            cannot_matter = if_independent[number] >= max(least, level)
            if found and (cannot_matter or failures >= most):
                break
            finding = self.finding(number)
            found.append(finding)
            least = min(least, finding.p_value)
            failures += finding.p_value < level
        worst, *others = sorted(found, key=lambda finding: finding.p_value)
        return [worst, *(finding for finding in others if finding.p_value < level)]

    def critical_z(self, level: float, ess: float) -> float:
        """How many standard errors a location or a spread must be off to fail."""
        one_tail = level * self.shares[0] / 2
        return float(-special.stdtrit(ess / _ESS_PER_DEGREE, one_tail))

    def smallest_errors(self, level: float) -> tuple[float, float]:
        """The shift in sds, and the relative error in an sd, that would be caught nine times in ten."""
        slowest_columns = np.argsort(self._column_ess)[:3, None]

        def smallest(aspect: Aspect, slope: float) -> float:
            ess = min(self._ess(aspect, column) for column in slowest_columns)
            standard_errors = self.critical_z(level, ess) + special.ndtri(0.9)
            return (standard_errors / ess**0.5 + self._exact_error) / slope

        location, spread = self._aspects[:2]
        return smallest(location, _LOCATION_SLOPE), smallest(spread, _SPREAD_SLOPE)

    def _series(self, aspect: Aspect, columns: np.ndarray) -> np.ndarray:
        """One contrast, as (chain, draw)."""
        return self._several(aspect, columns[None])[0]

    def _several(self, aspect: Aspect, columns: np.ndarray) -> np.ndarray:
        """As (contrast, chain, draw). One contrast may read every column, so a few draws are taken at a time."""
        _, chains, length = self._u.shape
        pieces = in_slices(length, columns.size * chains)
        return np.concatenate([aspect.series(2 * self._u[..., some][columns] - 1) for some in pieces], axis=-1)

    def _means(self, aspect: Aspect) -> np.ndarray:
        count, columns_each = aspect.columns.shape
        step = max(_NUMBERS_AT_ONCE // (self.draw_count * columns_each), 1)
        batches = (aspect.columns[start : start + step] for start in range(0, count, step))
        return np.concatenate([self._several(aspect, batch).mean(axis=(1, 2)) for batch in batches])

    def _ess(self, aspect: Aspect, columns: np.ndarray) -> float:
        """The number of independent draws whose mean would be as precise, and never more than there are."""
        series = self._series(aspect, columns)
        column_ess = self._column_ess[columns].min()
        if np.ptp(series) < 1e-6:
            return float(min(column_ess, self.draw_count))
        ess = min(array_stats.ess(series, method="mean"), self.draw_count) / crowding(series)
        if aspect.name.endswith(" tail"):
            # A tail that was hardly visited cannot show how long a visit lasts.
            ess = min(ess, column_ess)
        if self._discrete[columns].any():
            # The noise in a randomised rank can hide how slowly the chain itself moves.
            ess = min(ess, column_ess)
        return float(ess)


def _two_sided(mean: np.ndarray | float, ess: float) -> np.ndarray:
    """Student's p-value for a mean of `ess` independent values of variance 1."""
    return 2 * special.stdtr(ess / _ESS_PER_DEGREE, -np.abs(mean) * ess**0.5)
