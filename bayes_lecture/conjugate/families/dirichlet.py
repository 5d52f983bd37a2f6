"""Dirichlet(a) with counts c gives Dirichlet(a + c)."""

from collections.abc import Iterator

import numpy as np

from bayes_lecture.conjugate.statistics import Counts
from bayes_lecture.conjugate.statistics.base import Point
from bayes_lecture.conjugate.target import Target
from bayes_lecture.distributions import Dirichlet
from bayes_lecture.model import laws
from bayes_lecture.text.steps import GroupOf, Step

from .base import BlockInputs, SingleBlock, Uniforms, ratio
from .sticks import stick_target, stick_uniforms


class DirichletBlock(SingleBlock):
    family = "Dirichlet"
    prior_laws = (laws.DIRICHLET,)

    @classmethod
    def accepts(cls, inputs: BlockInputs) -> bool:
        prior = inputs.only_prior
        return prior is not None and prior.law is laws.DIRICHLET and prior.exponent is None and inputs.all_are(Counts)

    def __init__(self, inputs: BlockInputs) -> None:
        super().__init__(inputs)
        seen = inputs.merged(Counts)
        self.a = self.full(self.prior.distribution.a)
        self.counts = np.zeros(self.prior.space.shape) if seen is None else seen.counts
        self.posterior = Dirichlet(self.a + self.counts)

    def mle(self) -> dict[str, np.ndarray]:
        return {self.name: ratio(self.counts, self.counts.sum(axis=-1, keepdims=True))}

    def target(self) -> Target:
        return stick_target(self.a, self.counts, lambda theta: {self.name: theta})

    def uniforms(self, draws: Point, tiny: float, rng: np.random.Generator) -> Uniforms:
        sticks = stick_uniforms(self.posterior.a, draws[self.name], tiny, rng)
        positions = np.arange(self.prior.space.size).reshape(self.prior.space.shape)[..., :-1]
        return {self.name: (positions.ravel(), sticks.reshape(len(sticks), -1))}

    def derivation(self, group_of: GroupOf) -> Iterator[Step]:
        at = group_of(self.name, 1)
        sentence = f"Write θ for {at.name}. The likelihood needs only the count of each category."
        yield Step("Statistics", sentence, (f"p(y | θ) ∝ ∏ θₖ^(nₖ); n = {at(self.counts)}",))
        update = f"θ | y ~ Dirichlet(a + n) = Dirichlet({at(self.posterior.a)})"
        yield Step("Update", "The counts add to the prior's.", (f"a = {at(self.a)}", update))
