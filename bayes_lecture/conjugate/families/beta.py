"""Beta(α, β) with s successes and f failures gives Beta(α + s, β + f)."""

from functools import cached_property

import numpy as np

from .. import laws
from ..distributions import Beta
from ..distributions.beta import beta_log_density
from ..statistics import Counts
from ..statistics.base import total
from ..target import Target
from .base import Parts, SingleBlock, ratio
from .sticks import stick_target


class BetaBlock(SingleBlock):
    family = "Beta"

    @classmethod
    def accepts(cls, parts: Parts) -> bool:
        if (prior := parts.only_prior) is None or prior.exponent is not None or not parts.all_are(Counts):
            return False
        return prior.law is laws.BETA or (
            prior.law is laws.UNIFORM and (prior.space.lower, prior.space.upper) == (0, 1)
        )

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        prior = self.prior.distribution if self.prior.law is laws.BETA else Beta(1.0, 1.0)
        self.alpha, self.beta = self.full(prior.alpha), self.full(prior.beta)
        self.seen = seen = parts.merged(Counts)
        self.counts = np.zeros((*self.prior.space.shape, 2)) if seen is None else seen.counts
        self.posterior = Beta(self.alpha + self.counts[..., 0], self.beta + self.counts[..., 1])

    @cached_property
    def log_normaliser(self) -> np.ndarray:
        """As for any block, but with 1 − θ computed by itself: θ can round to 1, where a failure is impossible."""
        a, b = self.posterior.alpha, self.posterior.beta
        theta, rest = a / (a + b), b / (a + b)
        odds = beta_log_density(self.alpha, self.beta, theta, rest) - beta_log_density(a, b, theta, rest)
        likelihood = 0.0 if self.seen is None else self.seen.at(np.stack([theta, rest], axis=-1))
        return total(np.asarray(odds), len(self.prior.space.shape)) + likelihood

    def mle(self) -> dict[str, np.ndarray]:
        return {self.name: ratio(self.counts[..., 0], self.counts.sum(axis=-1))}

    def target(self) -> Target:
        prior = np.stack([self.alpha, self.beta], axis=-1)
        return stick_target(prior, self.counts, lambda theta: {self.name: theta[..., 0]})
