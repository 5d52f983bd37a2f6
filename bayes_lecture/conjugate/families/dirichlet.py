"""Dirichlet(a) with counts c gives Dirichlet(a + c)."""

import numpy as np

from .. import laws
from ..distributions import Dirichlet
from ..statistics import Counts
from ..statistics.base import Point
from ..target import Target
from .base import Parts, SingleBlock, Uniforms, ratio
from .sticks import stick_target, stick_uniforms


class DirichletBlock(SingleBlock):
    family = "Dirichlet"

    @classmethod
    def accepts(cls, parts: Parts) -> bool:
        prior = parts.only_prior
        return prior is not None and prior.law is laws.DIRICHLET and prior.exponent is None and parts.all_are(Counts)

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        seen = parts.merged(Counts)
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
