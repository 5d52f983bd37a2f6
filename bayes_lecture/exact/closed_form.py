"""The answer when every unknown is conjugate."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..conjugate.distributions import Distribution
from ..conjugate.posterior import Posterior
from ..conjugate.statistics.base import Point
from ..links.forms import Link
from .conditional import Conditional
from .seen import Seen


class ClosedForm:
    method = "conjugate"
    integrated: tuple[str, ...] = ()
    error = 0.0

    def __init__(self, seen: Seen) -> None:
        self.seen = seen
        self.conditional = Conditional(seen)
        self._solved = self.conditional.at({})
        self.posterior: Posterior = self._solved.posterior

    @cached_property
    def log_normaliser(self) -> float:
        with np.errstate(all="ignore"):
            return float(self.conditional.log_prior({}) + self._solved.log_likelihood)

    def improper(self, name: str) -> tuple[np.ndarray, str]:
        """Which of an unknown's groups are improper, and what they need."""
        block = self.posterior.block_of[name]
        mask = block.improper(name)
        return mask, f"under an improper prior it needs {block.needs()}" if mask.any() else ""

    def marginal(self, name: str) -> Distribution:
        return self.posterior.marginal(name)

    def marginal_of(self, link: Link) -> Distribution:
        return self.posterior.of(link)

    def mixture(
        self, distribution: Callable[[Posterior], Distribution], steps: Sequence[np.ndarray] = ()
    ) -> Distribution:
        return distribution(self.posterior)

    def log_density(self, point: Point) -> Any:
        return self.posterior.log_density(point)

    def draw(self, count: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        return self.posterior.draw((count,), rng)

    def uniforms(self, draws: Point, tiny: float, rng: np.random.Generator) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        return self.posterior.uniforms(draws, tiny, rng)

    def mode(self) -> dict[str, np.ndarray]:
        point = {name: x for block in self.posterior.blocks for name, x in block.mode().items()}
        for name, value in point.items():
            mask = self.improper(name)[0]
            point[name] = np.where(mask.reshape(mask.shape + (1,) * (np.ndim(value) - mask.ndim)), np.nan, value)
        return point

    def mle(self) -> dict[str, np.ndarray]:
        return {name: x for block in self.posterior.blocks for name, x in block.mle().items()}
