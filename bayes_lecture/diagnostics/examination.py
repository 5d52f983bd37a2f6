"""One set of draws against one exact posterior."""

import warnings
from functools import cached_property

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from ..errors import NoExactSolution, UndefinedEstimateWarning
from ..exact.solution import Solution
from . import wording
from .contrasts import Contrasts, Finding
from .draws import Draws
from .uniforms import Uniforms, impossible_values, to_uniforms

LEAST_ESS = 400
MOST_R_HAT = 1.05
MOST_DIVERGENT = 0.01
_LEAST_DRAWS_PER_CHAIN = 8


class Examination:
    """`faults` make the verdict fail, and `doubts` make it inconclusive."""

    def __init__(self, exact: Solution, draws: Draws, level: float, rng: np.random.Generator) -> None:
        self.exact, self.draws, self.level = exact, draws, level
        problem = exact._problem
        self.names = [element for name in exact for element in problem.labels(name).elements()]
        self.values = np.moveaxis(problem.layout.flatten(draws.values), -1, 0).copy()
        self.uniforms: Uniforms | None = None
        self.contrasts: Contrasts | None = None
        self.findings: list[Finding] = []
        self.faults = impossible_values(exact, draws) if self.values.size else []
        self.p_value = 0.0 if self.faults else np.nan
        self.testable = not self.faults and draws.shape[0] > 0 and draws.shape[1] >= _LEAST_DRAWS_PER_CHAIN
        if self.testable:
            self.uniforms = to_uniforms(exact, draws, rng)
            self.contrasts = Contrasts(self.uniforms, np.where(self.stuck, 1.0, self.ess)[self.uniforms.element])
            self.findings = self.contrasts.findings(level)
            self.p_value = self.findings[0].p_value
            if self.p_value < level:
                self.faults = wording.explain(self.findings, self.uniforms, self.names)

    def _by_element(self, statistic: str, **options: str) -> np.ndarray:
        if not self.testable:
            return np.full(len(self.names), np.nan)
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            return getattr(array_stats, statistic)(self.values, **options)

    @cached_property
    def ess(self) -> np.ndarray:
        return self._by_element("ess", method="bulk")

    @cached_property
    def r_hat(self) -> np.ndarray:
        """One chain has none; its two halves are still compared, inside its ESS."""
        return self._by_element("rhat") if self.draws.shape[0] > 1 else np.full(len(self.names), np.nan)

    @cached_property
    def stuck(self) -> np.ndarray:
        """Elements with a chain that never moves. Rounding to an edge is no such thing, and spreads the uniforms."""
        assert self.uniforms is not None
        moves = np.zeros(len(self.names), bool)
        spread = (np.ptp(self.uniforms.values, axis=-1) > 1e-3).all(axis=-1) & ~self.uniforms.conditional
        moves[self.uniforms.element[spread]] = True
        return (self.values == self.values[..., :1]).all(axis=-1).any(axis=-1) & ~moves

    @cached_property
    def doubts(self) -> list[str]:
        chains, length = self.draws.shape
        if not self.testable:
            few = f"There are only {chains * length} draws. Draw enough for an ESS of {LEAST_ESS}."
            return [] if self.faults else [few]
        found = []
        if self.stuck.any():
            found.append(
                f"A chain never moves in {self.names[self.stuck.argmax()]}. Check its start and its step size."
            )
        if np.any(self.r_hat > MOST_R_HAT):
            worst = np.nanargmax(self.r_hat)
            found.append(
                f"The chains disagree about {self.names[worst]} (R-hat {self.r_hat[worst]:.2f}). "
                "Tune and sample for longer, or reparametrise."
            )
        if not np.all(self.ess >= LEAST_ESS):
            worst = np.argmin(np.nan_to_num(self.ess))
            times = max(np.ceil(1.5 * LEAST_ESS / np.nan_to_num(self.ess[worst], nan=1.0)), 2)
            found.append(
                f"{self.names[worst]} has an ESS of only {self.ess[worst]:.0f}, and a verdict needs {LEAST_ESS}. "
                f"Draw about {times:.0f} times as many."
            )
        if (self.draws.divergences or 0) > MOST_DIVERGENT * chains * length:
            found.append(
                f"{self.draws.divergences:,} of {chains * length:,} transitions diverged. "
                "Raise target_accept, or reparametrise."
            )
        return found or self._unexplored_tails()

    def _unexplored_tails(self) -> list[str]:
        """A sampler that cannot enter a funnel's neck mixes well everywhere else, so no ESS shows it."""
        assert self.uniforms is not None
        u, ess = self.uniforms.values, self.ess[self.uniforms.element]
        gaps = np.stack([u.min(axis=(1, 2)), 1 - u.max(axis=(1, 2))])
        # The chance that so many independent draws leave such a gap, allowing for a slower mixing in the tails.
        chance = gaps.size * (1 - gaps) ** np.minimum(ess, u[0].size)
        side, column = np.unravel_index(chance.argmin(), chance.shape)
        if chance[side, column] > 1e-3:
            return []
        return [
            f"No draw of {self.names[self.uniforms.element[column]]} reaches the {('lowest', 'highest')[side]} "
            f"{gaps[side, column]:.1%} of its posterior. Sample for longer, or reparametrise."
        ]

    @property
    def verdict(self) -> str:
        return "fail" if self.faults else "inconclusive" if self.doubts else "pass"

    def table(self) -> pd.DataFrame:
        moments = np.concatenate([self._exact_moments(name) for name in self.exact], axis=1)
        mcse = self._by_element("mcse", method="mean")
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            mean, sd = self.values.mean(axis=(1, 2)), self.values.std(axis=(1, 2), ddof=1)
            # Without a variance there is no central limit theorem, and so no standard error.
            error = np.where(np.isfinite(moments[1]), (mean - moments[0]) / mcse, np.nan)
        columns = {"exact_mean": moments[0], "sampled_mean": mean, "exact_sd": moments[1], "sampled_sd": sd}
        columns |= {"error_in_mcse": error, "mcse_mean": mcse, "ess_bulk": self.ess, "r_hat": self.r_hat}
        return pd.DataFrame(columns | {"verdict": self._verdicts()}, index=self.names)

    def _exact_moments(self, name: str) -> np.ndarray:
        try:
            with warnings.catch_warnings(action="ignore", category=UndefinedEstimateWarning):
                return np.stack([np.ravel(self.exact[name].mean()), np.ravel(self.exact[name].std())])
        except NoExactSolution:
            return np.full((2, self.exact._problem.layout.spaces[name].size), np.nan)

    def _verdicts(self) -> np.ndarray:
        if self.uniforms is None:
            return np.full(len(self.names), self.verdict, object)
        unsure = self.stuck | (self.r_hat > MOST_R_HAT) | ~(self.ess >= LEAST_ESS)
        verdicts = np.where(unsure | (bool(self.doubts) and not unsure.any()), "inconclusive", "pass").astype(object)
        convicted = [x for x in self.findings if x.p_value < self.level]
        for finding in [x for x in convicted if len(x.columns) == 1] or convicted:
            verdicts[self.uniforms.element[finding.columns]] = "fail"
        return verdicts
