"""One set of draws against one exact posterior."""

import warnings
from functools import cached_property

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from bayes_lecture.errors import NoExactSolution, UndefinedEstimateWarning
from bayes_lecture.posterior.posterior import Posterior

from .contrasts import Contrasts, Finding
from .doubts import LEAST_DRAWS_PER_CHAIN, LEAST_ESS, MOST_R_HAT, Run, doubts_about, too_few_draws
from .draws import Draws
from .impossible import impossible_values
from .mixing import crowding, ess_and_r_hat
from .uniforms import Uniforms, to_uniforms
from .wording import Sizes, explain, profile


class Examination:
    """`faults` make the verdict fail, and `doubts` make it inconclusive.

    `values` is (element, chain, draw). Draws that are impossible or too few are not `testable`.
    """

    def __init__(self, posterior: Posterior, draws: Draws, level: float, rng: np.random.Generator) -> None:
        self.posterior, self.draws, self.level = posterior, draws, level
        problem, (chains, length) = posterior.problem, draws.shape
        self.names = [element for name in posterior.names for element in problem.labels(name).elements()]
        self.values = np.moveaxis(problem.layout.flatten(draws.values), -1, 0).copy()
        self.uniforms: Uniforms | None = None
        self.contrasts: Contrasts | None = None
        self.findings: list[Finding] = []
        self.faults = impossible_values(posterior, draws) if self.values.size else []
        self.testable = not self.faults and chains > 0 and length >= LEAST_DRAWS_PER_CHAIN
        if not self.testable:
            self.ess, self.r_hat = np.full((2, len(self.names)), np.nan)
            self.p_value = 0.0 if self.faults else np.nan
            self.doubts = [] if self.faults else [too_few_draws(chains, length)]
            return
        # One chain has no R-hat; its two halves are still compared, inside its ESS.
        self.ess, self.r_hat = ess_and_r_hat(self.values)
        self.uniforms = uniforms = to_uniforms(posterior, draws, rng)
        self.contrasts = Contrasts(uniforms, self.independent_draws[uniforms.element])
        self.findings = self.contrasts.findings(level)
        self.p_value = self.findings[0].p_value
        if self.p_value < level:
            self.faults = explain(self.findings, uniforms, self.names, self._profile, self._as_tabled)
        run = Run(self.names, draws, self.ess, self.r_hat, self.independent_draws, self.stuck, bool(self.faults))
        self.doubts = doubts_about(run, uniforms)
        if self.verdict != "pass":
            self._withdraw_if(_missed_mass(posterior, draws))

    def _withdraw_if(self, suspicion: str | None) -> None:
        """Tests against a posterior that is itself wrong say nothing about the draws."""
        if suspicion is not None:
            self.uniforms = self.contrasts = None
            self.findings, self.faults, self.doubts, self.p_value = [], [], [suspicion], np.nan

    def _profile(self, columns: np.ndarray) -> np.ndarray:
        assert self.uniforms is not None
        return profile(self.uniforms.values[columns])

    def _as_tabled(self, element: int) -> Sizes:
        """An element's error as the table's means and sds show it."""
        (exact_mean, exact_sd), x = self._moments[:, element], self.values[element]
        with np.errstate(all="ignore"):
            return Sizes((x.mean() - exact_mean) / exact_sd, x.std(ddof=1) / exact_sd)

    @cached_property
    def _moments(self) -> np.ndarray:
        return np.concatenate([self._exact_moments(name) for name in self.posterior.names], axis=1)

    @cached_property
    def stuck(self) -> np.ndarray:
        """Elements with a chain that never moves."""
        return (self.values == self.values[..., :1]).all(axis=-1).any(axis=-1)

    @cached_property
    def independent_draws(self) -> np.ndarray:
        """The ESS, less what it overlooks: chains that move together, or not at all."""
        assert self.uniforms is not None
        factor = np.ones(len(self.names))
        np.maximum.at(factor, self.uniforms.element, crowding(self.uniforms.values))
        return np.where(self.stuck, 1.0, np.nan_to_num(self.ess, nan=1.0) / factor)

    @property
    def verdict(self) -> str:
        return "fail" if self.faults else "inconclusive" if self.doubts else "pass"

    def table(self) -> pd.DataFrame:
        exact_mean, exact_sd = self._moments
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            mean, sd = self.values.mean(axis=(1, 2)), self.values.std(axis=(1, 2), ddof=1)
            mcse = array_stats.mcse(self.values, method="mean") if self.testable else np.nan
            # Without a variance there is no central limit theorem, and so no standard error.
            error = np.where(np.isfinite(exact_sd), (mean - exact_mean) / mcse, np.nan)
        columns = {
            "exact_mean": exact_mean,
            "sampled_mean": mean,
            "exact_sd": exact_sd,
            "sampled_sd": sd,
            "error_in_mcse": error,
            "mcse_mean": mcse,
            "ess_bulk": self.ess,
            "r_hat": self.r_hat,
            "verdict": self._verdicts(),
        }
        return pd.DataFrame(columns, index=self.names)

    def _exact_moments(self, name: str) -> np.ndarray:
        try:
            with warnings.catch_warnings(action="ignore", category=UndefinedEstimateWarning):
                return np.stack(
                    [
                        np.ravel(self.posterior.proper_marginal(name).mean()),
                        np.ravel(self.posterior.proper_marginal(name).std()),
                    ]
                )
        except NoExactSolution:
            return np.full((2, self.posterior.problem.layout.spaces[name].size), np.nan)

    def _verdicts(self) -> np.ndarray:
        if self.uniforms is None:
            return np.full(len(self.names), self.verdict, object)
        unsure = (self.r_hat > MOST_R_HAT) | (self.independent_draws.round() < LEAST_ESS)
        unsure[self.uniforms.element[self.uniforms.blurred]] = True
        # A doubt that belongs to no element, such as divergences, falls on them all.
        unsure |= bool(self.doubts) and not unsure.any()
        verdicts = np.where(unsure, "inconclusive", "pass").astype(object)
        convicted = [x for x in self.findings if x.p_value < self.level]
        for finding in [x for x in convicted if len(x.columns) == 1] or convicted:
            verdicts[self.uniforms.element[finding.columns]] = "fail"
        return verdicts


def _missed_mass(posterior: Posterior, draws: Draws) -> str | None:
    """A sentence that says where the exact posterior lacks mass, if the draws show such a place."""
    for part in posterior.parts:
        if (place := part.rule.missed_mass(part.nodes.flat(draws.pooled))) is not None:
            return (
                f"The draws reach mass that the integral missed, near {part.nodes.in_words(place)}. "
                "Do not trust the exact posterior for this model. The sampler may well be right."
            )
    return None
