"""Rows that are looked at one by one, and not through their statistics."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayes_lecture.model.graph.description import Variable
from bayes_lecture.model.graph.expression import Evaluator, Expression, NamedArrays
from bayes_lecture.model.graph.owners import NOBODY, SEVERAL, row_by_row
from bayes_lecture.model.links import forms
from bayes_lecture.model.links.forms import Form, NotConjugate
from bayes_lecture.model.parameters import Parameters
from bayes_lecture.model.problem import Problem, distribution_name, law_of

from .contribute import observe
from .reduced import ReducedModel, own_rows
from .unreduced import KeptRows, Rows


@dataclass(frozen=True, eq=False)
class Pointwise:
    """Valid rows of one variable. Each number, vector or series that has a density of its own is a *term*."""

    problem: Problem
    variable: Variable
    rows: Rows

    @cached_property
    def _kept(self) -> KeptRows:
        return KeptRows(self.problem, self.variable, (self.rows,), reason="")

    @cached_property
    def _inputs(self) -> dict[str, np.ndarray]:
        return self._kept.values_for(self.rows)

    @cached_property
    def _log_density(self) -> Expression:
        return row_by_row(self._kept.log_density(self.rows))

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """Of the terms."""
        values = self.rows.values
        if law_of(self.variable):
            return values.shape[: values.ndim - self.variable.event_ndim]
        shape = self.problem.evaluate(self._log_density, self._inputs).shape
        if shape != values.shape[: len(shape)]:
            raise ValueError(f"{self.variable.name} has shape {values.shape}, but its log density has {shape}")
        return shape

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def width(self) -> int:
        """Roughly how many numbers one term's predictive takes."""
        parameters = self.parameters.forms.items() if law_of(self.variable) else ()
        domains = self.parameters.law.parameters if parameters else {}
        widths = (x.shape[-1] ** domains[key].ndim for key, x in parameters if math.prod(x.shape[:-1]) > 1)
        return max(math.prod(self.rows.values.shape[len(self.shape) :]), *widths, 1)

    @cached_property
    def is_missing(self) -> np.ndarray:
        values = self.rows.values
        return np.asarray(np.isnan(values).any(axis=tuple(range(len(self.shape), values.ndim))))

    def log_densities(self, point: NamedArrays, batched: frozenset[str]) -> np.ndarray:
        """Each term's, and 0 for a missing one, after an axis of the points. The `batched` unknowns have that axis."""
        evaluate = Evaluator({**self.problem.values, **self._inputs, **point}, batched)
        logs = evaluate(self._log_density) if self._kept.uses_pymc(self.rows) else self._kept.terms(self.rows, evaluate)
        count = len(point[min(batched)]) if batched else 1
        logs = np.broadcast_to(logs, (count, *self.shape))
        return np.where(self.is_missing, 0.0, logs) if self.is_missing.any() else logs

    @cached_property
    def parameters(self) -> Parameters:
        return self.parameters_at({})

    def parameters_at(self, numbers: NamedArrays) -> Parameters:
        """With some unknowns as `numbers`."""
        if (law := law_of(self.variable)) is None:
            raise NotConjugate(f"{self.variable.name} is {distribution_name(self.variable)}")
        interpret = self.problem.interpreter({**self.rows.inputs, **numbers}, frozenset(numbers))
        implied = {key: np.asarray(law.implied[key](self.rows.values), float) for key in self.rows.implied}
        return Parameters.read(self.variable, law, interpret, implied)

    def picked(self, parameters: Parameters, terms: np.ndarray) -> tuple[np.ndarray, Parameters]:
        """The values and the parameters of some terms, along a first axis. What all terms share has length 1."""
        shape = self.shape or (1,)
        index = np.unravel_index(terms, shape)

        def pick(form: Form, event_ndim: int, may_share: bool = True) -> Form:
            split = len(form.shape) - event_ndim
            is_shared = may_share and math.prod(form.shape[:split]) == 1
            rows, own = ((1,) * len(shape), (np.zeros(1, int),) * len(shape)) if is_shared else (shape, index)
            if forms.is_link(form):
                return forms.gather(forms.broadcast(form, rows + form.shape[split:]), lambda x: x[:, *own])
            return np.broadcast_to(np.asarray(form), rows + form.shape[split:])[own]

        picked = {key: pick(x, parameters.law.parameters[key].ndim) for key, x in parameters.forms.items()}
        y = pick(self.rows.values, self.variable.event_ndim, may_share=False)
        return np.asarray(y, float), replace(parameters, forms=picked)

    def groups(self, owners_of: Callable[[Expression, NamedArrays], np.ndarray], count: int) -> np.ndarray:
        """The group of each term, as (row, term) for `count` rows, or for one if all rows are alike."""
        variable, shape = self.variable, self.shape or (1,)
        if law_of(variable):
            sources = list(zip(variable.inputs, variable.parameter_ndims, strict=True))
        else:
            sources = [(self._log_density, 0)]
        found = np.full((1,) * len(shape), NOBODY)
        for expression, event_ndim in (x for x in sources if x[0].unknowns):
            own = owners_of(expression, self._inputs)
            for groups in np.moveaxis(own.reshape((*own.shape[: max(own.ndim - event_ndim, 0)], -1)), -1, 0):
                agree = (groups == found) | (groups == NOBODY)
                found = np.where(found == NOBODY, groups, np.where(agree, found, SEVERAL))
        if len(found) == 1 and count == shape[0]:
            return np.broadcast_to(found, (1, *shape[1:])).reshape(1, -1)
        return np.broadcast_to(found, shape).reshape(count, -1)

    def only(self, is_kept: np.ndarray) -> "Pointwise":
        """With all but the flagged terms missing."""
        values = self.rows.values
        is_kept = is_kept.reshape(self.shape + (1,) * (values.ndim - len(self.shape)))
        # A total cannot follow from missing counts, but no counts in no trials say as little.
        rows = replace(
            self.rows, values=np.where(is_kept, values, 0 if self.rows.implied else np.nan), are_thinned=True
        )
        return replace(self, rows=rows)

    def left_out_of(self, reduced: ReducedModel, is_out: np.ndarray) -> ReducedModel:
        """The same data, less the flagged terms of these rows, which are the model's own."""
        return replace(reduced, statistics={**reduced.statistics, **self.only(~is_out).reduced().statistics})

    def reduced(self) -> ReducedModel:
        statistics = observe(self.problem, self.variable, self.rows)
        return ReducedModel(self.problem, {self.variable.name: tuple(statistics)})


def of_own_rows(reduced: ReducedModel, purpose: str) -> dict[str, Pointwise]:
    """Each observed variable's rows, provided that the model's own are all that there are."""
    if reduced.later:
        raise ValueError(
            f"there is no {purpose} after update, which does not keep its rows one by one. "
            "Solve a model that observes all the rows."
        )
    problem = reduced.problem
    observed = problem.description.observed
    return {name: Pointwise(problem, observed[name], rows) for name, rows in own_rows(problem).items()}
