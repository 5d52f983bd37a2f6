"""What a fit has read, and how many rows that is."""

from dataclasses import dataclass

import numpy as np

from bayes_lecture.conjugate.statistics import Statistic
from bayes_lecture.data.groups import group_dims
from bayes_lecture.data.reduced import ReducedModel
from bayes_lecture.data.storage.recipe import Recipe
from bayes_lecture.model.problem import Problem
from bayes_lecture.models import GROUP


@dataclass(frozen=True)
class Fitted:
    """`recipe` has what the table settled filled in. `reduced` and each group's `rows` include any earlier fit.

    `added`, `skipped` and `remark` are about today's table alone.
    """

    recipe: Recipe
    reduced: ReducedModel
    rows: np.ndarray
    added: int
    skipped: int
    remark: str = ""


def group_dim(problem: Problem, pooled: bool = False) -> str | None:
    """The dimension by which results are given: the one with which every unknown begins, if a column picks from it."""
    if pooled:
        return GROUP
    declared = (problem.description.dims.get(name) for name in problem.shapes)
    first_dims = {dims[0] if dims else None for dims in declared}
    return first_dims.pop() if len(first_dims) == 1 and first_dims <= group_dims(problem) else None


def observation_count(reduced: ReducedModel) -> int:
    """Of the rows that were added to the model's own."""
    return sum(count for count, _ in reduced.later.values())


def rows_of(reduced: ReducedModel, pooled: bool = False) -> np.ndarray:
    """Each group's rows, or the whole model's as one group. Several observed variables are taken to share rows."""
    problem = reduced.problem
    if (dim := group_dim(problem, pooled)) is None:
        own = [_own_row_count(problem, name) for name in problem.description.observed]
        added = observation_count(reduced) // max(len(own), 1)
        return np.array([max(own, default=0) + added])
    groups = len(problem.index(dim))

    def rows_behind(statistic: Statistic) -> np.ndarray:
        # Each statistic is asked about one of its unknowns, so that no row is counted twice.
        by_group = [name for name in statistic.unknowns if problem.labels(name).dims[:1] == (dim,)]
        return statistic.rows_behind(min(by_group)).reshape(groups, -1).max(axis=1)

    rows = np.zeros(groups)
    for statistics in reduced.statistics.values() if groups else []:
        rows = np.maximum(rows, sum(rows_behind(x) for x in statistics if x.unknowns))
    return rows.astype(int)


def _own_row_count(problem: Problem, name: str) -> int:
    variable = problem.description.observed[name]
    values = np.asarray(problem.evaluate(variable.value), float)
    if values.ndim == variable.event_ndim:
        return 1
    has_a_value = ~np.isnan(values).all(axis=tuple(range(1, values.ndim)))
    return int(has_a_value.sum())
