"""The exact answer to a model."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from ..columns import as_numbers
from ..conjugate.distributions import Distribution
from ..conjugate.posterior import nan_groups
from ..errors import ImproperPosterior, NoExactSolution
from ..graph.read import describe
from ..labels import arranged
from ..links.forms import NotConjugate
from . import ranking, trees
from .choice import Answer, answer
from .derived import marginal_of
from .estimates import WHY_NO_MAP, WHY_NO_MLE, ByName, Estimates
from .keywords import resolve
from .new_rows import add_rows, inputs_to_predict, require_current
from .potentials import unclear_priors
from .prediction import predictive
from .priors import plain_prior, validate_hyperparameters
from .problem import Problem
from .score import log_score
from .seen import Seen, own_rows
from .summary import labelled_statistics, summarise

if TYPE_CHECKING:
    import pymc as pm

    from ..display.derivation import Derivation


def solve(model: "pm.Model | None" = None) -> "Solution":
    """The exact posterior of a PyMC model, read from its graph. Nothing is compiled or sampled.

    Raises `NoExactSolution`, with the reason, for a model that neither a closed form nor quadrature can solve,
    and `ValueError` for invalid data or hyperparameters.
    """
    return Solution(read(model))


def read(model: "pm.Model | None") -> Seen:
    """A model's validated priors and reduced data."""
    problem = Problem.of(describe(model))
    validate_hyperparameters(problem)
    return Seen.of_model(problem)


class Solution:
    """An exact posterior. `exact[name]` is the marginal of an unknown or a Deterministic.

    It is immutable, and holds a snapshot of the model's `pm.Data`.
    """

    _seen: Seen
    _answer: Answer

    def __init__(self, seen: Seen, solved: Answer | None = None) -> None:
        require_current(seen)
        self.__dict__.update(_seen=seen, _answer=solved or answer(seen))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a Solution is immutable")

    def __reduce__(self) -> tuple[Any, ...]:
        return Solution, (self._seen,)

    @property
    def _problem(self) -> Problem:
        return self._seen.problem

    @property
    def method(self) -> str:
        """`"conjugate"` or `"quadrature"`."""
        return self._answer.method

    @property
    def skipped_rows(self) -> int:
        """How many rows of the tables given to `update` were left out for a missing cell."""
        return self._seen.skipped

    def __iter__(self) -> Iterator[str]:
        """The names of the unknowns."""
        return iter(self._problem.shapes)

    def __getitem__(self, name: str) -> Distribution:
        marginal = self._marginal(name)
        if marginal.improper is not None and marginal.improper.all():
            marginal._require_proper()
        return marginal

    def _marginal(self, name: str) -> Distribution:
        """Labelled, and flagged where it is improper."""
        cache = self.__dict__.setdefault("_marginals", {})
        if name not in cache:
            cache[name] = self._find_marginal(name)
        return cache[name]

    def _find_marginal(self, name: str) -> Distribution:
        problem, deterministics = self._problem, self._problem.description.deterministics
        if name in problem.shapes:
            marginal, sources = self._answer.marginal(name), [name]
        elif name in deterministics:
            try:
                marginal = marginal_of(self._answer, deterministics[name])
                sources = sorted(deterministics[name].unknowns)
            except NotConjugate as obstacle:
                raise NoExactSolution(
                    f"{name} has no exact marginal, as it involves {obstacle}. exact.draw() gives exact draws of it."
                ) from None
        else:
            raise KeyError(f"{name!r} is not one of: {', '.join([*problem.shapes, *deterministics])}")
        labels = problem.labels(name, marginal.shape)
        reason = next(filter(None, (self._answer.improper(source)[1] for source in sources)), "")
        return marginal.labelled(labels, nan_groups(marginal) if reason else None, reason)

    def _require_proper(self) -> None:
        for name in self:
            if self._answer.improper(name)[0].any():
                self._marginal(name)._require_proper()

    @cached_property
    def prior(self) -> Mapping[str, Distribution]:
        """Each unknown's prior, with any unknowns that it depends on integrated out."""
        return ByName(self, self._prior_of)

    @cached_property
    def _without_data(self) -> "Solution":
        return Solution(self._seen.emptied())

    def _prior_of(self, name: str) -> Distribution:
        problem, flat = self._problem, self._problem.flat_unknowns
        if (plain := plain_prior(problem, name)) is not None:
            return plain.labelled(problem.labels(name))
        if improper := [x for x in flat if x in problem.ancestors(name)]:
            raise ImproperPosterior(
                f"The prior of {name} is improper, since {improper[0]} is flat, so it is no distribution."
            )
        if potential := unclear_priors(problem).get(name):
            raise NoExactSolution(
                f"The prior of {name} is unclear, since the Potential {potential} may be part of it or of the "
                "likelihood. To count it as prior, solve the model without its observed variables."
            )
        return self._without_data[name]

    @cached_property
    def statistics(self) -> dict[str, dict[str, Any]]:
        """For each observed variable, its sufficient statistics by name: numbers, or labelled arrays."""
        return labelled_statistics(self._seen)

    @cached_property
    def mle(self) -> Estimates:
        """The maximum-likelihood estimate of each unknown and Deterministic."""
        return Estimates(self._problem, self._answer.mle, "MLE", WHY_NO_MLE)

    @cached_property
    def map(self) -> Estimates:
        """The joint mode of the posterior over the unknowns as they are declared, with no Jacobian."""
        return Estimates(self._problem, self._answer.mode, "MAP estimate", WHY_NO_MAP)

    @property
    def log_evidence(self) -> float | None:
        """log p(data), with every constant of PyMC's likelihood. None under an improper prior."""
        return None if self._problem.flat_unknowns else self._answer.log_normaliser

    def logp(self, point: Mapping[str, Any]) -> float:
        """The normalised joint log density of the posterior, on the unknowns' own scale."""
        self._require_proper()
        values = {}
        for name, shape in self._problem.shapes.items():
            if not hasattr(point, "keys") or name not in point:
                raise ValueError(f"the point must map each unknown to its value, and has none for {name}")
            values[name] = as_numbers(name, arranged(name, point[name], self._problem.labels(name).coords))
            if values[name].shape != shape:
                raise ValueError(f"{name} has shape {shape}, but the point gives it {values[name].shape}")
        with np.errstate(all="ignore"):
            return float(self._answer.log_density(values))

    def predictive(self, observed_name: str, /, **data: Any) -> Distribution:
        """The distribution of a new observation, one marginal for each row. Keywords set its `pm.Data`."""
        name = resolve(self._problem, observed_name)
        if name not in self._problem.description.observed:
            raise ValueError(
                f"{observed_name} is not one of the observed variables: {', '.join(self._seen.statistics)}"
            )
        seen, inputs, one_row = inputs_to_predict(self._seen, name, data)
        return predictive(self._at(seen)._answer, name, inputs, one_row)

    def _at(self, seen: Seen) -> "Solution":
        return self if seen is self._seen else Solution(seen)

    def _with_rows(self, table: Any, data: Mapping[str, Any]) -> tuple[Seen, Seen]:
        if table is None:
            return add_rows(self._seen, data)
        from .streams import add_table  # Arrow's readers are slow to import.

        return add_table(self._seen, table, data)

    def update(self, table: Any = None, /, **data: Any) -> "Solution":
        """A new solution that has also seen these rows.

        Keywords name observed variables and their `pm.Data`. `table` is a dataframe, a path, an iterable of batches
        or a Dask DataFrame, whose columns are matched by name; then a keyword such as `y="outcome"` renames one.
        """
        earlier, new = self._with_rows(table, data)
        return Solution(earlier.merge(new))

    def score(self, table: Any = None, /, **data: Any) -> float:
        """The joint log predictive density of held-out rows, given as for `update`."""
        earlier, new = self._with_rows(table, data)
        return log_score(self._at(earlier)._answer, answer(earlier.merge(new)), new)

    def draw(
        self,
        draws: int = 1000,
        chains: int = 4,
        random_seed: Any = None,
        var_names: str | Iterable[str] | None = None,
    ) -> xr.DataTree:
        """Independent exact draws of the unknowns and Deterministics, shaped as `pm.sample` shapes its own."""
        trees.require_counts(draws=draws, chains=chains)
        self._require_proper()
        names = trees.names_to_keep(self._problem, var_names, draws * chains)
        point = self._answer.draw(draws * chains, np.random.default_rng(random_seed))
        return trees.draws_tree(self._seen, point, (chains, draws), names, {"inference_library": "bayes-lecture"})

    def summary(
        self,
        var_names: str | list[str] | None = None,
        ci_prob: float | None = None,
        ci_kind: str | None = None,
    ) -> pd.DataFrame:
        """Each element's mean, sd, interval, MLE and MAP. The interval follows ArviZ's `rcParams`."""
        return summarise(self, var_names, ci_prob, ci_kind)

    def rank(self, name: str, random_seed: Any = 0) -> pd.DataFrame:
        """Each element's probability of being the largest, and the expected loss from choosing it.

        Independent elements are integrated. Others are ranked by exact draws, and a column gives that error.
        """
        self._require_proper()
        return ranking.rank(self, name, random_seed)

    def explain(self) -> "Derivation":
        """The derivation for this model, with its numbers filled in: typeset in Jupyter, and plain in a terminal."""
        from ..display.derivation import derive

        return derive(self)

    def plot(self, var_name: str | None = None, ax: Any = None, coords: Mapping[str, Any] | None = None) -> Any:
        """Prior, likelihood and posterior, in the form that suits the unknown. `coords` picks elements by label."""
        from ..display.posterior_plot import plot_posterior

        return plot_posterior(self, var_name, ax, coords or {})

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
        from ..display.updates_plot import plot_updates

        return plot_updates(self, var_name, after, ax, coords or {}, data)

    def plot_predictive(self, observed_name: str | None = None, x: str | None = None, ax: Any = None) -> Any:
        """The predictive over the model's own rows. `x` names a `pm.Data` to plot them against."""
        from ..display.predictive_plot import plot_predictive

        problem, rows = self._problem, own_rows(self._problem)
        name = next(iter(rows)) if observed_name is None and len(rows) == 1 else observed_name
        if name is None or name not in rows:
            raise ValueError(f"name an observed variable: {', '.join(rows) or 'there is none'}")
        if x is not None and x not in problem.data:
            raise ValueError(f"x must name a pm.Data, one of: {', '.join(problem.data)}")
        against = None if x is None else (x, problem.data[x])
        at_own_rows = predictive(self._answer, name, {}, one_row=False)
        return plot_predictive(at_own_rows, rows[name].values, against, bool(self._seen.later), ax)

    def __repr__(self) -> str:
        from ..display.solution_text import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from ..display.solution_text import as_html

        return as_html(self)
