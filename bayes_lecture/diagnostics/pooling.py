"""The evidence of many replications as one verdict."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from .contrasts import Finding
from .examination import Examination
from .wording import explain, profile

ECDF_POINTS = np.linspace(0, 1, 51)
MOST_INCONCLUSIVE = 0.2
# With fewer replications, a contrast's mean over them is too far from Normal for a t test.
_LEAST_FOR_T_TEST = 10
# The level is shared by a steady bias, a bias that changes with the data, and one bad replication.
_TESTS = 3


@dataclass
class Calibration:
    """What is kept of each replication. `ecdfs` are those of the uniforms at ECDF_POINTS, as (column, point).

    `names` are the columns'. The `first` testable replication is kept whole, to say what the contrasts are.
    """

    level: float
    names: list[str] = field(default_factory=list)
    means: list[np.ndarray] = field(default_factory=list)
    profiles: list[np.ndarray] = field(default_factory=list)
    ecdfs: list[np.ndarray] = field(default_factory=list)
    rows: list[dict[str, Any]] = field(default_factory=list)
    first: Examination | None = None
    least_variance: float = 0.0

    def add(self, examination: Examination) -> None:
        self.rows.append(
            {
                "verdict": examination.verdict,
                "p_value": examination.p_value,
                "least_ess": float(np.min(examination.ess)),
                "reason": next(iter(examination.faults + examination.doubts), ""),
            }
        )
        uniforms, contrasts = examination.uniforms, examination.contrasts
        if uniforms is None or contrasts is None or uniforms.blurred.any():
            return
        if self.first is None:
            self.first, given = examination, np.where(uniforms.conditional, " given the others", "")
            self.names = [examination.names[i] + x for i, x in zip(uniforms.element, given, strict=True)]
            # As for one run, no contrast is taken to be more precise than independent draws would make it.
            self.least_variance = 1 / contrasts.draws
        self.means.append(contrasts.means)
        self.profiles.append(profile(uniforms.values))
        ordered = np.sort(uniforms.values.reshape(len(self.names), -1), axis=1)
        counts = np.array([np.searchsorted(column, ECDF_POINTS, "right") for column in ordered])
        self.ecdfs.append(counts / ordered.shape[1])

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows).rename_axis("replication")

    def conclusion(self) -> tuple[str, float, list[str]]:
        """The verdict, the p-value and the reasons."""
        tests = [self._steady_bias(), self._worst_replication(), self._all_replications()]
        p_value, count = min(_TESTS * min(p for p, _ in tests), 1.0), len(self.rows)
        if p_value < self.level:
            # The later tests also see what an earlier one does, and say less about it.
            return "fail", p_value, next(reasons for p, reasons in tests if _TESTS * p < self.level)
        unsure = [row["reason"] for row in self.rows if row["verdict"] == "inconclusive"]
        if len(unsure) > MOST_INCONCLUSIVE * count:
            return "inconclusive", p_value, [f"{len(unsure)} of {count} data sets are inconclusive.", unsure[0]]
        reasons = [f"The draws match the exact posterior across {count} simulated data sets."]
        reasons += [f"{len(unsure)} of them would be inconclusive alone."] if unsure else []
        return "pass", p_value, reasons

    def _steady_bias(self) -> tuple[float, list[str]]:
        """Replications are independent, so a t test of each contrast across them needs no ESS."""
        first, count = self.first, len(self.means)
        if first is None or first.contrasts is None or first.uniforms is None or count < _LEAST_FOR_T_TEST:
            return 1.0, []
        mean = np.mean(self.means, axis=0)
        ess = count / np.maximum(np.var(self.means, axis=0, ddof=1), self.least_variance)
        p_values = 2 * special.stdtr(count - 1, -np.abs(mean) * np.sqrt(ess)) / first.contrasts.shares
        findings = [
            Finding(family.aspect, columns, mean[i], ess[i], p_values[i])
            for i, (family, columns) in enumerate(first.contrasts.index)
            if _TESTS * p_values[i] < self.level
        ]
        profiles = np.mean(self.profiles, axis=0)
        sentences = explain(findings, first.uniforms, first.names, lambda columns: profiles[columns])
        return float(p_values.min()), [*sentences, f"This is an average over {count} data sets. {self._tally}"]

    def _worst_replication(self) -> tuple[float, list[str]]:
        worst = int(self._p_values.argmin())
        sentence = f"In replication {worst}: {self.rows[worst]['reason']}"
        return float(self._p_values[worst] * len(self.rows)), [sentence, self._tally]

    def _all_replications(self) -> tuple[float, list[str]]:
        """Fisher's combination, which sees an error that points a different way in each data set."""
        with np.errstate(divide="ignore"):
            p_value = float(special.chdtrc(2 * len(self.rows), -2 * np.log(self._p_values).sum()))
        return p_value, ["The draws fit badly, in a way that changes with the data.", self._tally]

    @property
    def _p_values(self) -> np.ndarray:
        return np.nan_to_num([row["p_value"] for row in self.rows], nan=1.0)

    @property
    def _tally(self) -> str:
        failed = sum(row["verdict"] == "fail" for row in self.rows)
        return f"Checked alone, {failed} of {len(self.rows)} fail."
