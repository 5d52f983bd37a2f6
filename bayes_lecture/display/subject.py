"""What a solution knows about one variable, in the form that a picture needs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayes_lecture.conjugate.statistics.base import Statistic
from bayes_lecture.data.reduced import has_rows
from bayes_lecture.distributions import Distribution
from bayes_lecture.distributions.elements import Element, size_of
from bayes_lecture.errors import ImproperPosterior, NoExactSolution
from bayes_lecture.model.potentials import unclear_potentials
from bayes_lecture.posterior.posterior import Posterior

# A likelihood curve evaluates the whole model at each of its points.
_LARGEST_MODEL = 5000
_POINTS_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class Subject:
    posterior: Posterior
    name: str
    label: str | None = None

    @cached_property
    def what(self) -> str:
        """Before any data, the posterior is the prior. A Potential may hold data."""
        reduced = self.posterior.reduced
        return "posterior" if has_rows(reduced) or unclear_potentials(reduced.problem) else "prior"

    @property
    def marginal(self) -> Distribution:
        return self.posterior.marginal(self.name)

    @cached_property
    def prior(self) -> Distribution | None:
        """None where it is improper, has no exact form, or cannot be told from the likelihood."""
        if self.why_not_apart or self.name not in self.posterior.names:
            return None
        try:
            return self.posterior.prior(self.name)
        except (ImproperPosterior, NoExactSolution):
            return None

    @property
    def why_not_apart(self) -> str:
        """Why the prior and the likelihood cannot be drawn apart. Empty if they can."""
        return self.posterior.mle.why_ruled_out(self.name)

    @property
    def has_improper_prior(self) -> bool:
        return self.name in self.posterior.problem.flat_unknowns

    @cached_property
    def estimates(self) -> dict[str, np.ndarray]:
        """The MLE and the MAP of every element, flat."""
        found = {"MLE": self.posterior.mle, "MAP": self.posterior.map}
        return {title: np.ravel(estimates.silently(self.name)) for title, estimates in found.items()}

    @cached_property
    def _statistics(self) -> list[Statistic]:
        return [x for x in self.posterior.reduced if self.name in x.unknowns]

    @property
    def has_own_likelihood(self) -> bool:
        """Whether each element has a likelihood that involves no other unknown."""
        if not self._statistics or any(x.unknowns != {self.name} for x in self._statistics):
            return False
        if size_of(self.marginal) == 1:
            return True
        several_terms = any(len(getattr(x, "factors", ())) > 1 for x in self._statistics)
        return not (self.marginal.event_ndim or several_terms or self.posterior.reduced.keeps_rows)

    def likelihood(self, element: Element, x: np.ndarray) -> np.ndarray | None:
        """An element's likelihood at `x` as a share of its maximum, if it has one of its own."""
        if self.why_not_apart or not self.has_own_likelihood or self.posterior.problem.layout.size > _LARGEST_MODEL:
            return None
        # The other elements only add a constant, wherever they are held, so long as their rows are possible there.
        mle = self.estimates["MLE"]
        held = np.where(np.isnan(mle) | (mle == 0), 0.5, mle)
        values = np.tile(held, (len(x) + 1, 1))
        # One more point, at the maximum, sets the scale even when it is out of view.
        values[:, element.position] = [*x, mle[element.position]]
        values = values.reshape(len(values), *self.marginal.shape)
        batches = np.split(values, range(_POINTS_AT_ONCE, len(values), _POINTS_AT_ONCE))
        logs = np.concatenate([self._log_likelihood(batch) for batch in batches])
        highest = logs[np.isfinite(logs)].max(initial=-np.inf)
        return np.exp(logs[:-1] - highest)

    def _log_likelihood(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(sum(statistic.log_likelihood({self.name: values}) for statistic in self._statistics))
