"""What a fit has read, and how many rows that is."""

from dataclasses import dataclass

import numpy as np

from bayes_lecture.data.reduced import ReducedModel
from bayes_lecture.model.problem import Problem
from bayes_lecture.model.rows.schema import schema_of

from ..conjugate.statistics import Statistic
from .recipe import Recipe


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


def group_dims(problem: Problem) -> set[str]:
    """The dimensions whose labels come from a column of the table."""
    return {axis.dim for axis in schema_of(problem).indexes.values() if axis.dim in problem.coords}


def group_dim(problem: Problem) -> str | None:
    """The dimension by which results are given: the one with which every unknown begins, if a column picks from it."""
    first_dims = {(problem.description.dims.get(name) or (None,))[0] for name in problem.shapes}
    return first_dims.pop() if len(first_dims) == 1 and first_dims <= group_dims(problem) else None


def observation_count(reduced: ReducedModel) -> int:
    """Of the rows that were added to the model's own."""
    return sum(count for count, _ in reduced.later.values())


def rows_of(reduced: ReducedModel) -> np.ndarray:
    """Each group's rows, or the whole model's as one group. Several observed variables are taken to share rows."""
    problem = reduced.problem
    if (dim := group_dim(problem)) is None:
        own = [_own_row_count(problem, name) for name in problem.description.observed]
        return np.array([max(own, default=0) + observation_count(reduced) // max(len(own), 1)])
    groups = len(problem.index(dim))

    def rows_behind(statistic: Statistic) -> np.ndarray:
        # Each statistic is asked about one of its unknowns, so that no row is counted twice.
        return statistic.rows_behind(min(statistic.unknowns)).reshape(groups, -1).max(axis=1)

    rows = np.zeros(groups)
    for statistics in reduced.statistics.values() if groups else []:
        rows = np.maximum(rows, sum(rows_behind(x) for x in statistics if x.unknowns))
    return rows.astype(int)


def _own_row_count(problem: Problem, name: str) -> int:
    variable = problem.description.observed[name]
    values = np.asarray(problem.evaluate(variable.value), float)
    if values.ndim == variable.event_ndim:
        return 1
    return int((~np.isnan(values)).any(axis=tuple(range(1, values.ndim))).sum())
