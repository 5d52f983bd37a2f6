"""Pareto(α, m) on a uniform's upper bound, with n rows whose largest is x, gives Pareto(α + n, max(m, x))."""

from typing import Any

import numpy as np

from .. import laws
from ..distributions import Pareto
from ..statistics import Maximum
from ..target import Target, exponential_target
from .base import Parts, SingleBlock, count_of


class ParetoBlock(SingleBlock):
    family = "Pareto"

    @classmethod
    def accepts(cls, parts: Parts) -> bool:
        prior = parts.only_prior
        return prior is not None and prior.law in (laws.PARETO, laws.HALF_FLAT) and parts.all_are(Maximum)

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        # A flat density is θ^−(α + 1) with α = −1.
        alpha, m = (-1.0, 0.0) if self.prior.flat else (self.prior.distribution.alpha, self.prior.distribution.m)
        self.alpha = self.full(alpha - (0.0 if self.prior.exponent is None else self.prior.exponent))
        seen = parts.merged(Maximum)
        self.rows: Any = 0.0 if seen is None else seen.rows
        self.maximum: Any = 0.0 if seen is None else seen.maximum
        self.lowest = self.full(np.maximum(m, self.maximum))
        self._improper = np.asarray(~((self.alpha + self.rows > 0) & (self.lowest > 0)))
        self.posterior = Pareto(*(np.where(self._improper, 1.0, x) for x in (self.alpha + self.rows, self.lowest)))

    def improper(self, name: str) -> np.ndarray:
        return self._improper

    def needs(self) -> str:
        return f"at least {count_of(int(max(np.floor(-self.alpha.min()) + 1, 1)), 'row')}, not all 0"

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
