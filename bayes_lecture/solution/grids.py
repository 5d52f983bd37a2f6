"""The posterior's log density and the log likelihood, at one point or on a grid."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from bayes_lecture import domains
from bayes_lecture.columns import as_numbers, require_same_rows
from bayes_lecture.conjugate.statistics import Counts, LinearRows, Statistic
from bayes_lecture.containers import arranged, entered, is_numbering, labelled_axes
from bayes_lecture.data.reduced import ReducedModel, own_rows
from bayes_lecture.data.unreduced import KeptRows
from bayes_lecture.errors import NoExactSolution
from bayes_lecture.model.graph.expression import NamedArrays
from bayes_lecture.model.potentials import unclear_potentials
from bayes_lecture.model.problem import Problem
from bayes_lecture.posterior.posterior import Posterior

type Values = Mapping[str, ArrayLike]

_NUMBERS_AT_ONCE = 2**20


def log_density(posterior: Posterior, point: Values) -> float | np.ndarray:
    posterior.require_proper()
    return _on_grid(posterior.reduced, point, posterior.names, posterior.log_densities)


def log_likelihood(reduced: ReducedModel, point: Values) -> float | np.ndarray:
    problem = reduced.problem
    for potential in unclear_potentials(problem).values():
        raise NoExactSolution(
            f"The likelihood is unclear, since the Potential {potential} may be part of it or of the prior."
        )
    needed = frozenset[str]().union(*(statistic.unknowns for statistic in reduced))
    names = [name for name in problem.shapes if name in needed or (hasattr(point, "keys") and name in point)]
    return _on_grid(reduced, point, names, partial(_log_likelihoods, reduced))


def _on_grid(
    reduced: ReducedModel, point: Values, names: Iterable[str], function: Callable[[NamedArrays], np.ndarray]
) -> float | np.ndarray:
    """`function` takes values along one leading axis."""
    problem = reduced.problem
    given = {name: _given(problem, name, point) for name in names}
    _require_same_grid(problem, given)
    values = {name: _value_of(problem, name, x) for name, x in given.items()}
    leads = {name: x.shape[: x.ndim - len(problem.shapes[name])] for name, x in values.items()}
    try:
        grid = np.broadcast_shapes(*leads.values())
    except ValueError:
        shapes = " and ".join(f"{name} has {lead}" for name, lead in leads.items() if lead)
        raise ValueError(f"the grids of the unknowns do not broadcast together: {shapes}") from None
    count = math.prod(grid)
    for name, x in values.items():
        values[name] = np.broadcast_to(x, grid + problem.shapes[name]).reshape(count, *problem.shapes[name])

    kept = sum(rows.values.size for x in reduced if isinstance(x, KeptRows) for rows in x.batches)
    step, found = _NUMBERS_AT_ONCE // (kept + problem.layout.size + 1) + 1, np.empty(count)
    for start in range(0, count, step):
        found[start : start + step] = function({name: x[start : start + step] for name, x in values.items()})
    return found.reshape(grid) if grid else float(found[0])


def _given(problem: Problem, name: str, point: Values) -> object:
    """With the unknown's own dimensions last, if they are named."""
    if not hasattr(point, "keys") or name not in point:
        raise ValueError(f"the point must map each unknown to its value, and has none for {name}")
    value = point[name]
    if isinstance(value, xr.DataArray) and set(dims := problem.labels(name).dims) <= set(value.dims):
        return value.transpose(..., *dims)
    return value


def _require_same_grid(problem: Problem, given: Mapping[str, object]) -> None:
    """The grid's axes are paired by position, as in NumPy, so refuse names or labels that say otherwise."""
    dims, labels = defaultdict[int, dict[Hashable, str]](dict), defaultdict[int, dict[str, pd.Series]](dict)
    for name, value in given.items():
        axes, own = labelled_axes(entered(name, value, by_name=True)), problem.labels(name).coords
        count = len(axes) - len(own)
        for axis, index in enumerate(axes[: max(count, 0)]):
            if own and is_numbering(axes[-1]) and not is_numbering(index) and set(index) == set(own[-1]):
                raise ValueError(f"the labels of {name} must be on its last axis, after those of the grid")
            labels[axis - count][name] = pd.Series(0.0, index)
            if isinstance(value, xr.DataArray) and len(index) > 1:
                dims[axis - count][value.dims[axis]] = name
    for on_one_axis in labels.values():
        require_same_rows(on_one_axis)
    for named in (x for x in dims.values() if len(x) > 1):
        raise ValueError(
            f"one axis of the grid is {' and '.join(f'{dim} in {name}' for dim, name in named.items())}. "
            "Give all the unknowns the same dimensions in the same order, as xarray.broadcast does."
        )


def _value_of(problem: Problem, name: str, given: object) -> np.ndarray:
    value, shape = as_numbers(name, arranged(name, given, problem.labels(name).coords)), problem.shapes[name]
    if value.shape[max(value.ndim - len(shape), 0) :] != shape:
        raise ValueError(f"{name} has shape {shape}, but the point gives it {value.shape}")
    return value


@np.errstate(all="ignore")
def _log_likelihoods(reduced: ReducedModel, points: NamedArrays) -> np.ndarray:
    problem, points, safe = reduced.problem, dict(points), {}
    is_outside = np.zeros(len(next(iter(points.values()), [0])), bool)
    for name, x in points.items():
        domains.require_finite(name, x)
        is_discrete = problem.layout.spaces[name].discrete
        if is_discrete:
            domains.require(name, "a whole number", x, np.asarray(domains.is_whole(x)))
        points[name] = x = x.astype(int if is_discrete else float)
        holds = _statistics_hold(problem, name, x, [statistic for statistic in reduced if name in statistic.unknowns])
        holds = holds.all(axis=tuple(range(1, holds.ndim)))
        safe[name] = np.where(holds.reshape(-1, *(1,) * (x.ndim - 1)), x, problem.values[name]).astype(x.dtype)
        is_outside |= ~holds
    total = np.zeros(len(is_outside)) + sum(statistic.log_likelihood(safe) for statistic in reduced)
    if is_outside.any():
        total[is_outside] = _from_rows(reduced, {name: x[is_outside] for name, x in points.items()}, is_outside.sum())
    return total


def _statistics_hold(problem: Problem, name: str, x: np.ndarray, statistics: list[Statistic]) -> np.ndarray:
    """PyMC's density checks its own parameters. A statistic was derived for values that the unknown can take."""
    space = problem.layout.spaces[name]
    trusting = [s for s in statistics if not isinstance(s, KeptRows)]
    if not trusting:
        return np.ones(x.shape, bool)
    if space.discrete:
        return (x >= space.lower) & (x <= space.upper)
    if space.whole_ndim:
        return np.asarray((domains.SIMPLEX if space.simplex else domains.POSITIVE_DEFINITE).contains(x))
    if any(isinstance(s, Counts) for s in trusting):
        return (x >= 0) & (x <= 1)
    if space.lower < 0:
        return np.ones(x.shape, bool)
    return x > 0 if any(isinstance(s, LinearRows) for s in trusting) else x >= 0


def _from_rows(reduced: ReducedModel, points: NamedArrays, count: int) -> np.ndarray:
    """By PyMC's own density. Where only some rows are kept, one that is impossible still settles it."""
    problem, total = reduced.problem, np.zeros(count)
    for name, rows in [*own_rows(problem).items(), *reduced.latest.items()]:
        if rows.values.size:
            kept = KeptRows(problem, problem.description.observed[name], (rows,), reason="")
            step = _NUMBERS_AT_ONCE // rows.values.size + 1
            for some in (slice(start, start + step) for start in range(0, count, step)):
                total[some] += kept.log_likelihood({key: x[some] for key, x in points.items()})
    if reduced.later and not np.all(total == -np.inf):
        raise NoExactSolution(
            "The rows that update added are kept only as statistics, which do not hold on or beyond the edge of an "
            "unknown's support. Keep the grid inside it, or solve a model that observes all the rows."
        )
    return total
