"""Draws as the `xarray.DataTree` that ArviZ and PyMC use."""

import warnings
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.metadata import version

import numpy as np
import xarray as xr
from xarray.core.indexing import LazilyIndexedArray

from bayes_lecture import limits
from bayes_lecture.arguments import VarNames, as_names, require_among
from bayes_lecture.data.groups import in_declared_order
from bayes_lecture.data.pointwise import Pointwise
from bayes_lecture.data.reduced import ReducedModel, own_rows
from bayes_lecture.model.graph.expression import Evaluator
from bayes_lecture.model.problem import Problem

type Array = np.ndarray | LazilyIndexedArray

_VERSION = version("bayes-lecture")


class DrawsAfterUpdate(xr.DataTree):
    """PyMC knows only the model's own rows, so the log likelihood that it would add leaves out the others."""

    __slots__ = ()

    def __setitem__(self, key: str, value: object) -> None:
        if key == "log_likelihood" and isinstance(value, xr.Dataset | xr.DataTree) and "posterior" in self:
            covered = sum(x.size // (x.sizes["chain"] * x.sizes["draw"]) for x in value.data_vars.values())
            if covered < (seen := self["posterior"].attrs.get("rows_seen", 0)):
                message = (
                    f"This log likelihood covers {covered:,} of the {seen:,} rows behind these draws, since update "
                    "added rows that the model does not have. For leave-one-out, solve a model of all the rows."
                )
                warnings.warn(message, stacklevel=2)
        super().__setitem__(key, value)


def names_to_keep(problem: Problem, var_names: VarNames, count: int) -> list[str]:
    """The variables to draw `count` times, once it is clear that they fit in memory."""
    deterministics = problem.description.deterministics
    every = [*problem.shapes, *deterministics]
    names = as_names(var_names)
    if names is None:
        names = every
    require_among(names, every)
    derived_size = sum(problem.evaluate(deterministics[name]).size for name in names if name in deterministics)
    numbers = count * (problem.layout.size + derived_size)
    advice = "Ask for fewer draws, or leave out large Deterministics with var_names=."
    limits.require_within("numbers in these draws", numbers, limits.MOST_NUMBERS, advice)
    return names


def draws_tree(
    reduced: ReducedModel,
    point: Mapping[str, np.ndarray],
    shape: tuple[int, int],
    names: list[str],
    attrs: Mapping[str, object],
    sample_stats: Mapping[str, Array] | None = None,
    stats_attrs: Mapping[str, object] | None = None,
) -> xr.DataTree:
    """`point` holds the unknowns, with one leading axis that runs over chains and then draws."""
    problem, point = in_declared_order(reduced.problem, point)
    evaluate = Evaluator(problem.values | dict(point), frozenset(point))
    values = {}
    for name in names:
        expression = problem.description.deterministics.get(name)
        value = point[name] if expression is None else evaluate(expression)
        if expression is not None and not expression.unknowns:
            value = np.broadcast_to(value, (shape[0] * shape[1], *value.shape))
        values[name] = np.require(value.reshape(shape + value.shape[1:]), requirements="W")
    if reduced.later:
        attrs = {**attrs, "rows_seen": sum(count for count, _ in reduced.fingerprint.values())}
    groups = {"posterior": dataset(problem, values, shape, {"sample_dims": ["chain", "draw"], **attrs})}
    if sample_stats is not None:
        groups["sample_stats"] = dataset(
            problem, sample_stats, shape, {"sample_dims": ["chain", "draw"], **(stats_attrs or {})}
        )
    # After an update, the model's own rows are not the data behind these draws.
    if not reduced.later:
        observed = {name: np.atleast_1d(rows.values) for name, rows in own_rows(problem).items()}
        for group, arrays in (("observed_data", observed), ("constant_data", problem.data)):
            if arrays:
                copies = {name: np.array(x) for name, x in arrays.items()}
                groups[group] = dataset(problem, copies, (), {"sample_dims": []})
    tree = DrawsAfterUpdate if reduced.later else xr.DataTree
    return tree(children={name: xr.DataTree(group) for name, group in groups.items()})


def by_term(own: Pointwise, values: np.ndarray) -> xr.DataArray:
    """Values whose last axes are those of a variable's terms, with their labels and without the missing ones."""
    name, lead = own.variable.name, values.shape[: values.ndim - len(own.shape)]
    labels = own.problem.labels(name, own.rows.values.shape)
    axes = list(zip(labels.dims, labels.coords, strict=True))[: len(own.shape)]
    if not own.shape:
        values, axes = values[..., None], [(f"{name}_dim_0", np.arange(1))]
    elif own.is_missing.any():
        present = np.flatnonzero(~own.is_missing)
        values = values[..., ~own.is_missing]
        axes = [(axes[0][0], axes[0][1][present]) if len(axes) == 1 else (f"{name}_dim_0", present)]
    return xr.DataArray(values, [*zip(("chain", "draw"), map(np.arange, lead), strict=False), *axes], name=name)


def dataset(
    problem: Problem, arrays: Mapping[str, Array], sample_shape: tuple[int, ...], attrs: dict[str, object]
) -> xr.Dataset:
    sample_dims = ("chain", "draw")[: len(sample_shape)]
    coords = {dim: np.arange(length) for dim, length in zip(sample_dims, sample_shape, strict=True)}
    variables = {}
    for name, array in arrays.items():
        labels = problem.labels(name, array.shape[len(sample_shape) :])
        variables[name] = (sample_dims + labels.dims, array)
        coords.update(zip(labels.dims, labels.coords, strict=True))
    created = {
        "created_at": datetime.now(UTC).isoformat(),
        "creation_library": "bayes-lecture",
        "creation_library_version": _VERSION,
        "creation_library_language": "Python",
    }
    return xr.Dataset(variables, coords, created | attrs)
