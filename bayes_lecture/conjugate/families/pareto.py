"""Pareto(α, m) on a uniform's upper bound, with n rows whose largest is x, gives Pareto(α + n, max(m, x))."""

from collections.abc import Iterator

import numpy as np

from bayes_lecture.conjugate.statistics import Maximum
from bayes_lecture.conjugate.target import Target, exponential_target
from bayes_lecture.distributions import Pareto
from bayes_lecture.distributions.special import Values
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
        statistic = inputs.merged(Maximum)
        self.rows: Values = 0.0 if statistic is None else statistic.rows
        self.maximum: Values = 0.0 if statistic is None else statistic.maximum
        self.lowest = self.full(np.maximum(m, self.maximum))
        shape = self.alpha + self.rows
        self._improper = np.asarray(~((shape > 0) & (self.lowest > 0)))
        self.posterior = Pareto(np.where(self._improper, 1.0, shape), np.where(self._improper, 1.0, self.lowest))

    def improper(self, name: str) -> np.ndarray:
        return self._improper

    def needs(self) -> str:
        rows = max(np.floor(-self.alpha.min()) + 1, 1)
        return f"at least {counted(rows, 'row')}, not all 0"

    def interior(self) -> dict[str, np.ndarray]:
        return {self.name: np.where(self.lowest > 0, self.lowest, 1.0)}

    def mle(self) -> dict[str, np.ndarray]:
        return {self.name: self.full(np.where(self.rows > 0, self.maximum, np.nan))}

    def target(self) -> Target:
        """On φ = log(θ / lowest) > 0 the sampler never meets the cliff where the likelihood drops to zero."""

        def constrain(u: np.ndarray) -> dict[str, np.ndarray]:
            with np.errstate(over="ignore"):
                phi = np.exp(2 * u.reshape(u.shape[:-1] + self.shape))
                return {self.name: self.lowest * np.exp(phi)}

        # φ is exponential, and these are the mean and the sd of half its log.
        centre = -(np.euler_gamma + np.log(self.posterior.alpha)) / 2
        width = np.full(self.shape, 0.64)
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
