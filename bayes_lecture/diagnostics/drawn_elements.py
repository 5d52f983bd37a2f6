"""Each element of each unknown: its draws, beside its exact mean and sd."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayes_lecture.distributions.elements import quietly
from bayes_lecture.errors import NoExactSolution
from bayes_lecture.posterior.posterior import Posterior

from .draws import Draws
from .wording import Sizes


@dataclass(frozen=True, eq=False)
class DrawnElements:
    """The elements are numbered as in the model's layout, and each is a row of the report's table."""

    posterior: Posterior
    draws: Draws

    @cached_property
    def names(self) -> list[str]:
        problem = self.posterior.problem
        return [element for name in problem.shapes for element in problem.labels(name).elements()]

    @cached_property
    def values(self) -> np.ndarray:
        """The draws, as (element, chain, draw)."""
        elements_last = self.posterior.problem.layout.flatten(self.draws.values)
        return np.moveaxis(elements_last, -1, 0).copy()

    @cached_property
    def exact_moments(self) -> np.ndarray:
        """A row of means and a row of sds. They are NaN where there is no exact marginal."""
        return np.concatenate([self._moments_of(name) for name in self.posterior.names], axis=1)

    @property
    def start_probabilities(self) -> np.ndarray:
        """The exact probability of each chain's first value, as (element, chain). It is 0 unless that is discrete."""
        layout, found = self.posterior.problem.layout, {}
        for name, values in self.draws.values.items():
            first = values[:, 0]
            found[name] = (
                self.posterior.marginal(name).pmf(first) if layout.spaces[name].discrete else np.zeros(first.shape)
            )
        return layout.flatten(found).T

    def error_of(self, element: int) -> Sizes:
        """An element's error as the table's means and sds show it."""
        exact_mean, exact_sd = self.exact_moments[:, element]
        drawn = self.values[element]
        with np.errstate(all="ignore"):
            shift = (drawn.mean() - exact_mean) / exact_sd
            return Sizes(shift, ratio=drawn.std(ddof=1) / exact_sd)

    def _moments_of(self, name: str) -> np.ndarray:
        try:
            with quietly():
                marginal = self.posterior.proper_marginal(name)
                return np.stack([np.ravel(marginal.mean()), np.ravel(marginal.std())])
        except NoExactSolution:
            size = self.posterior.problem.layout.spaces[name].size
            return np.full((2, size), np.nan)
