"""The exact answer to a model."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from bayes_lecture.columns import as_numbers
from bayes_lecture.data.keywords import resolve
from bayes_lecture.data.new_rows import add_rows, inputs_to_predict
from bayes_lecture.data.reading import read
from bayes_lecture.data.reduced import ReducedModel, own_rows
from bayes_lecture.distributions import Distribution
from bayes_lecture.domains import require_counts
from bayes_lecture.labels import arranged
from bayes_lecture.model.problem import Problem
from bayes_lecture.posterior.estimates import ByName, Estimates
from bayes_lecture.posterior.posterior import Posterior

from . import draws as drawing
from . import ranking
from .prediction import predictive
from .score import log_score
from .summary import labelled_statistics, summarise

if TYPE_CHECKING:
    import pymc as pm

    from bayes_lecture.display.derivation import Derivation


def solve(model: "pm.Model | None" = None) -> "Solution":
    """The exact posterior of a PyMC model, read from its graph. Nothing is compiled or sampled.

    Raises `NoExactSolution`, with the reason, for a model that neither a closed form nor quadrature can solve,
    and `ValueError` for invalid data or hyperparameters.
    """
    return Solution(Posterior(read(model)))


def posterior_of(source: "Solution | pm.Model | None") -> Posterior:
    """What a solution holds, for the library's own functions. A model is solved first."""
    return (source if isinstance(source, Solution) else solve(source))._posterior


def _solved_again(reduced: ReducedModel) -> "Solution":
    return Solution(Posterior(reduced))


class Solution:
    """An exact posterior. `exact[name]` is the marginal of an unknown or a Deterministic.

    It is immutable, and holds a snapshot of the model's arrays.
    """

    _posterior: Posterior

    def __init__(self, posterior: Posterior) -> None:
        vars(self)["_posterior"] = posterior

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a Solution is immutable")

    def __reduce__(self) -> tuple[object, ...]:
        return _solved_again, (self._reduced,)

    @property
    def _reduced(self) -> ReducedModel:
        return self._posterior.reduced

    @property
    def _problem(self) -> Problem:
        return self._posterior.problem

    @property
    def method(self) -> str:
        """How the least exact part of the model was solved: `"conjugate"` or `"quadrature"`."""
        return self._posterior.method

    @property
    def error(self) -> float:
        """A bound on the numerical error of a mean in posterior sds, of a cdf, and of the log evidence.

        It is 0 for a closed form.
        """
        return self._posterior.error

    @property
    def skipped_rows(self) -> int:
        """How many rows of the tables given to `update` were left out for a missing cell."""
        return self._reduced.skipped

    def __iter__(self) -> Iterator[str]:
        """The names of the unknowns."""
        return iter(self._problem.shapes)

    def __getitem__(self, name: str) -> Distribution:
        return self._posterior.proper_marginal(name)

    @cached_property
    def prior(self) -> Mapping[str, Distribution]:
        """Each unknown's prior, with any unknowns that it depends on integrated out."""
        return ByName(self, self._posterior.prior)

    @cached_property
    def statistics(self) -> dict[str, dict[str, Any]]:
        """For each observed variable, its sufficient statistics by name: numbers, or labelled arrays."""
        return labelled_statistics(self._reduced)

    @property
    def mle(self) -> Estimates:
        """The maximum-likelihood estimate of each unknown and Deterministic."""
        return self._posterior.mle

    @property
    def map(self) -> Estimates:
        """The joint mode of the posterior over the unknowns as they are declared, with no Jacobian."""
        return self._posterior.map

    @property
    def log_evidence(self) -> float | None:
        """log p(data), with every constant of PyMC's likelihood. None under an improper prior."""
        return self._posterior.log_evidence

    def logp(self, point: Mapping[str, Any]) -> float:
        """The normalised joint log density of the posterior, on the unknowns' own scale."""
        self._posterior.require_proper()
        values = {}
        for name, shape in self._problem.shapes.items():
            if not hasattr(point, "keys") or name not in point:
                raise ValueError(f"the point must map each unknown to its value, and has none for {name}")
            values[name] = as_numbers(name, arranged(name, point[name], self._problem.labels(name).coords))
            if values[name].shape != shape:
                raise ValueError(f"{name} has shape {shape}, but the point gives it {values[name].shape}")
        return self._posterior.log_density(values)

    def predictive(self, observed_name: str, /, **data: Any) -> Distribution:
        """The distribution of a new observation, one marginal for each row. Keywords set its `pm.Data`."""
        name = resolve(self._problem, observed_name)
        if name not in self._problem.description.observed:
            raise ValueError(
                f"{observed_name} is not one of the observed variables: {', '.join(self._reduced.statistics)}"
            )
        reduced, inputs, one_row = inputs_to_predict(self._reduced, name, data)
        return predictive(self._with_groups_of(reduced), name, inputs, one_row)

    def _with_groups_of(self, reduced: ReducedModel) -> Posterior:
        """`reduced` has the same rows as this solution, and may have more groups."""
        return self._posterior if reduced is self._reduced else Posterior(reduced)

    def _with_rows(self, table: Any, data: Mapping[str, Any]) -> tuple[ReducedModel, ReducedModel]:
        if table is None:
            return add_rows(self._reduced, data)
        from bayes_lecture.data.streams import add_table  # Arrow's readers are slow to import.

        return add_table(self._reduced, table, data)

    def update(self, table: Any = None, /, **data: Any) -> "Solution":
        """A new solution that has also seen these rows.

        Keywords name observed variables and their `pm.Data`. `table` is a dataframe, a path, an iterable of batches
        or a Dask DataFrame, whose columns are matched by name; then a keyword such as `y="outcome"` renames one.
        """
        earlier, new = self._with_rows(table, data)
        return Solution(Posterior(earlier.merge(new)))

    def score(self, table: Any = None, /, **data: Any) -> float:
        """The joint log predictive density of held-out rows, given as for `update`."""
        earlier, new = self._with_rows(table, data)
        return log_score(self._with_groups_of(earlier), Posterior(earlier.merge(new)), new)

    def draw(
        self,
        draws: int = 1000,
        chains: int = 4,
        random_seed: Any = None,
        var_names: str | Iterable[str] | None = None,
    ) -> xr.DataTree:
        """Independent exact draws of the unknowns and Deterministics, shaped as `pm.sample` shapes its own."""
        require_counts(draws=draws, chains=chains)
        self._posterior.require_proper()
        names = drawing.names_to_keep(self._problem, var_names, draws * chains)
        point = self._posterior.draw(draws * chains, np.random.default_rng(random_seed))
        return drawing.draws_tree(self._reduced, point, (chains, draws), names, {"inference_library": "bayes-lecture"})

    def summary(
        self,
        var_names: str | list[str] | None = None,
        ci_prob: float | None = None,
        ci_kind: str | None = None,
    ) -> pd.DataFrame:
        """Each element's mean, sd, interval, MLE and MAP. The interval follows ArviZ's `rcParams`."""
        return summarise(self._posterior, var_names, ci_prob, ci_kind)

    def rank(self, name: str, random_seed: Any = 0) -> pd.DataFrame:
        """Each element's probability of being the largest, and the expected loss from choosing it.

        Independent elements are integrated. Others are ranked by exact draws, and a column gives that error.
        """
        self._posterior.require_proper()
        return ranking.rank(self._posterior, name, random_seed)

    def explain(self) -> "Derivation":
        """The derivation for this model, with its numbers filled in: typeset in Jupyter, and plain in a terminal."""
        from bayes_lecture.display.derivation import derive

        return derive(self._posterior)

    def plot(self, var_name: str | None = None, ax: Any = None, coords: Mapping[str, Any] | None = None) -> Any:
        """Prior, likelihood and posterior, in the form that suits the unknown. `coords` picks elements by label."""
        from bayes_lecture.display.posterior_plot import plot_posterior

        return plot_posterior(self._posterior, var_name, ax, coords or {})

    def plot_updates(
        self,
        var_name: str | None = None,
        /,
        *,
        after: Sequence[int] | None = None,
        ax: Any = None,
        coords: Mapping[str, Any] | None = None,
        **data: Any,
    ) -> Any:
        """The posterior `after` 0, 1, 2, 10, … of some new rows, which are given as for `update`."""
        from bayes_lecture.display.updates_plot import plot_updates

        def updated(rows: Mapping[str, ArrayLike]) -> Posterior:
            return self.update(**rows)._posterior

        return plot_updates(self._posterior, updated, var_name, after, ax, coords or {}, data)

    def plot_predictive(self, observed_name: str | None = None, x: str | None = None, ax: Any = None) -> Any:
        """The predictive over the model's own rows. `x` names a `pm.Data` to plot them against."""
        from bayes_lecture.display.predictive_plot import plot_predictive

        problem, rows = self._problem, own_rows(self._problem)
        name = next(iter(rows)) if observed_name is None and len(rows) == 1 else observed_name
        if name is None or name not in rows:
            raise ValueError(f"name an observed variable: {', '.join(rows) or 'there is none'}")
        if x is not None and x not in problem.data:
            raise ValueError(f"x must name a pm.Data, one of: {', '.join(problem.data)}")
        against = None if x is None else (x, problem.data[x])
        at_own_rows = predictive(self._posterior, name, {}, one_row=False)
        return plot_predictive(at_own_rows, rows[name].values, against, bool(self._reduced.later), ax)

    def __repr__(self) -> str:
        from bayes_lecture.display.solution_text import as_text

        return as_text(self._posterior)

    def _repr_html_(self) -> str:
        from bayes_lecture.display.solution_text import as_html

        return as_html(self._posterior)
