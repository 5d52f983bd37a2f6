"""The evidence of many replications as one verdict."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from .contrasts import Finding
from .examination import Examination, Tests
from .uniforms import Uniforms
from .wording import explain, profile

ECDF_POINTS = np.linspace(0, 1, 51)
MOST_INCONCLUSIVE = 0.2
# With fewer replications, a contrast's mean over them is too far from Normal for a t test.
_LEAST_FOR_T_TEST = 10
# The level is shared by a steady bias, a bias that changes with the data, and one bad replication.
_TESTS = 3


class Replication(NamedTuple):
    """One data set's row of the report's table."""

    verdict: str
    p_value: float
    least_ess: float
    reason: str


class Outcome(NamedTuple):
    """One pooled test's p-value, and what to say if it fails."""

    p_value: float
    reasons: list[str]


@dataclass(frozen=True, eq=False)
class Measurements:
    """What is kept of the replications that could be tested. Each array has a first axis over those."""

    first: Tests
    """The first of them, which says what the columns and the contrasts are."""
    element_names: list[str]
    contrast_means: np.ndarray
    profiles: np.ndarray
    ecdfs: np.ndarray
    """Of the uniforms at ECDF_POINTS, as (replication, column, point)."""

    @property
    def least_variance(self) -> float:
        """As for one run, no contrast is taken to be more precise than independent draws would make it."""
        return 1 / self.first.contrasts.draw_count


@dataclass(frozen=True, eq=False)
class Calibration:
    """Many replications, to be judged at a false-alarm rate of `level`."""

    level: float
    replications: list[Replication]
    measurements: Measurements | None

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.replications).rename_axis("replication")

    def conclusion(self) -> tuple[str, float, list[str]]:
        """The verdict, the p-value and the reasons."""
        outcomes = [self._steady_bias(), self._worst_replication(), self._all_replications()]
        p_value = min(_TESTS * min(outcome.p_value for outcome in outcomes), 1.0)
        if p_value < self.level:
            # The later tests also see what an earlier one does, and say less about it.
            first_to_fail = next(x for x in outcomes if _TESTS * x.p_value < self.level)
            return "fail", p_value, first_to_fail.reasons

        count = len(self.replications)
        unsure = [x.reason for x in self.replications if x.verdict == "inconclusive"]
        if len(unsure) > MOST_INCONCLUSIVE * count:
            return "inconclusive", p_value, [f"{len(unsure)} of {count} data sets are inconclusive.", unsure[0]]
        reasons = [f"The draws match the exact posterior across {count} simulated data sets."]
        if unsure:
            reasons.append(f"{len(unsure)} of them would be inconclusive alone.")
        return "pass", p_value, reasons

    def _steady_bias(self) -> Outcome:
        """Replications are independent, so a t test of each contrast across them needs no ESS."""
        measured = self.measurements
        if measured is None or len(measured.contrast_means) < _LEAST_FOR_T_TEST:
            return Outcome(1.0, [])
        contrasts = measured.first.contrasts
        count = len(measured.contrast_means)
        mean = measured.contrast_means.mean(axis=0)
        variance = measured.contrast_means.var(axis=0, ddof=1)
        ess = count / np.maximum(variance, measured.least_variance)
        t = np.abs(mean) * np.sqrt(ess)
        p_values = 2 * special.stdtr(count - 1, -t) / contrasts.shares

        findings = [
            Finding(aspect.name, columns, mean[i], ess[i], p_values[i])
            for i, (aspect, columns) in enumerate(contrasts.index)
            if _TESTS * p_values[i] < self.level
        ]
        profiles = measured.profiles.mean(axis=0)
        reasons = explain(findings, measured.first.uniforms, measured.element_names, lambda columns: profiles[columns])
        reasons.append(f"This is an average over {count} data sets. {self._tally}")
        return Outcome(float(p_values.min()), reasons)

    def _worst_replication(self) -> Outcome:
        worst = int(self._p_values.argmin())
        p_value = float(self._p_values[worst] * len(self.replications))
        sentence = f"In replication {worst}: {self.replications[worst].reason}"
        return Outcome(p_value, [sentence, self._tally])

    def _all_replications(self) -> Outcome:
        """Fisher's combination, which sees an error that points a different way in each data set."""
        with np.errstate(divide="ignore"):
            chi_squared = -2 * np.log(self._p_values).sum()
        p_value = float(special.chdtrc(2 * len(self.replications), chi_squared))
        return Outcome(p_value, ["The draws fit badly, in a way that changes with the data.", self._tally])

    @property
    def _p_values(self) -> np.ndarray:
        return np.nan_to_num([x.p_value for x in self.replications], nan=1.0)

    @property
    def _tally(self) -> str:
        failed = sum(x.verdict == "fail" for x in self.replications)
        return f"Checked alone, {failed} of {len(self.replications)} fail."


def pool(examinations: Iterable[Examination], level: float) -> Calibration:
    """Keep a few numbers of each examination as it arrives, since all their draws would not fit in memory."""
    replications, means, profiles, ecdfs = [], [], [], []
    first: Tests | None = None
    for examination in examinations:
        replications.append(_row_of(examination))
        tests = examination.tests
        if tests is None or tests.uniforms.blurred.any():
            continue
        if first is None:
            first, names = tests, examination.elements.names
        means.append(tests.contrasts.means)
        profiles.append(profile(tests.uniforms.values))
        ecdfs.append(_ecdfs(tests.uniforms))
    if first is None:
        return Calibration(level, replications, None)
    measurements = Measurements(first, names, np.array(means), np.array(profiles), np.array(ecdfs))
    return Calibration(level, replications, measurements)


def _row_of(examination: Examination) -> Replication:
    least_ess = float(examination.mixing.ess.min()) if examination.mixing else np.nan
    first_reason = next(iter(examination.faults + examination.doubts), "")
    return Replication(examination.verdict, examination.p_value, least_ess, first_reason)


def _ecdfs(uniforms: Uniforms) -> np.ndarray:
    return np.array([uniforms.ecdf(column, ECDF_POINTS) for column in range(len(uniforms.values))])
