"""Pareto(α, m) on a uniform's upper bound, with n rows whose largest is x, gives Pareto(α + n, max(m, x))."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bayes_lecture.conjugate.statistics import Maximum
from bayes_lecture.conjugate.target import Target, exponential_target
from bayes_lecture.distributions import Pareto
from bayes_lecture.model import laws
from bayes_lecture.text.steps import GroupOf, Step
from bayes_lecture.text.wording import counted

from .base import BlockInputs, SingleBlock


class ParetoBlock(SingleBlock):
    family = "Pareto"
    prior_laws = (laws.PARETO, laws.HALF_FLAT)

    @classmethod
    def accepts(cls, inputs: BlockInputs) -> bool:
        prior = inputs.only_prior
        return prior is not None and prior.law in (laws.PARETO, laws.HALF_FLAT) and inputs.all_are(Maximum)

    def __init__(self, inputs: BlockInputs) -> None:
        super().__init__(inputs)
        # A flat density is θ^−(α + 1) with α = −1.
        alpha, m = (-1.0, 0.0) if self.prior.flat else (self.prior.distribution.alpha, self.prior.distribution.m)
        self.alpha = self.full(alpha - (0.0 if self.prior.exponent is None else self.prior.exponent))
        seen = inputs.merged(Maximum)
        self.rows: Any = 0.0 if seen is None else seen.rows
        self.maximum: Any = 0.0 if seen is None else seen.maximum
        self.lowest = self.full(np.maximum(m, self.maximum))
        self._improper = np.asarray(~((self.alpha + self.rows > 0) & (self.lowest > 0)))
        self.posterior = Pareto(*(np.where(self._improper, 1.0, x) for x in (self.alpha + self.rows, self.lowest)))

    def improper(self, name: str) -> np.ndarray:
        return self._improper

    def needs(self) -> str:
        return f"at least {counted(int(max(np.floor(-self.alpha.min()) + 1, 1)), 'row')}, not all 0"

    def interior(self) -> dict[str, np.ndarray]:
        return {self.name: np.where(self.lowest > 0, self.lowest, 1.0)}

    def mle(self) -> dict[str, np.ndarray]:
        return {self.name: self.full(np.where(self.rows > 0, self.maximum, np.nan))}

    def target(self) -> Target:
        """On φ = log(θ / lowest) > 0 the sampler never meets the cliff where the likelihood drops to zero."""

        def constrain(u: np.ndarray) -> dict[str, np.ndarray]:
            with np.errstate(over="ignore"):
                return {self.name: self.lowest * np.exp(np.exp(2 * u.reshape(u.shape[:-1] + self.shape)))}

        centre, width = -(np.euler_gamma + np.log(self.posterior.alpha)) / 2, np.full(self.shape, 0.64)
        return exponential_target(np.ones(self.shape), self.alpha + self.rows, centre, width, constrain)

    def derivation(self, group_of: GroupOf) -> Iterator[Step]:
        at = group_of(self.name, 0)
        rows, maximum = at(self.rows), at(self.maximum)
        sentence = f"Write θ for {at.name}. The likelihood needs only the number of rows N and their maximum x."
        yield Step("Statistics", sentence, (f"p(y | θ) ∝ θ^(−N); θ ≥ x; N = {rows}; x = {maximum}",))
        lowest = at(self.posterior.m)
        result = f"Pareto({at(self.alpha)} + {rows}, {lowest}) = Pareto({at(self.posterior.alpha)}, {lowest})"
        sentence = "Rows add to the prior's shape, and the bound cannot lie below the data."
        yield Step("Update", sentence, (f"θ | y ~ Pareto(α + N, max(m, x)) = {result}",))
