"""`pm.sample` for a solution, on a model built again around its statistics."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr

from bayes_lecture import limits
from bayes_lecture.arguments import require_among
from bayes_lecture.data.pointwise import of_own_rows
from bayes_lecture.data.reduced import ReducedModel
from bayes_lecture.data.unreduced import KeptRows
from bayes_lecture.model.graph.expression import NamedArrays
from bayes_lecture.solution.arviz_groups import log_densities
from bayes_lecture.solution.draws import draws_tree

from .as_written import sample_model


def sample_solution(
    reduced: ReducedModel, fallback_start: Callable[[], NamedArrays | None], names: list[str], **settings: Any
) -> xr.DataTree:
    """The rebuilt model has no labels, Deterministics or observed variables, so the draws get those afterwards."""
    options = dict(settings.pop("idata_kwargs", None) or {})
    count = settings["draws"] * settings["chains"]
    observed = _for_log_likelihood(reduced, options.pop("log_likelihood", False), count)
    tree = sample_model(_model_of(reduced), fallback_start, idata_kwargs=options, **settings)
    if not isinstance(tree, xr.DataTree):
        return tree

    result = _labelled(reduced, tree["posterior"].to_dataset(), names)
    for group in tree.children.keys() - result.children.keys() - {"observed_data", "constant_data"}:
        own = tree[group].to_dataset()
        is_warmup = group == "warmup_posterior"
        result[group] = _labelled(reduced, own, names)["posterior"] if is_warmup else _with_models_dims(reduced, own)
    if observed:
        result["log_likelihood"] = _log_likelihood(reduced, tree["posterior"].to_dataset(), observed)
    return result


def _point(reduced: ReducedModel, draws: xr.Dataset) -> dict[str, np.ndarray]:
    return {name: draws[name].to_numpy().reshape(-1, *shape) for name, shape in reduced.problem.shapes.items()}


def _labelled(reduced: ReducedModel, draws: xr.Dataset, names: list[str]) -> xr.DataTree:
    shape = (draws.sizes["chain"], draws.sizes["draw"])
    attrs = {str(key): x for key, x in draws.attrs.items()}
    tree = draws_tree(reduced, _point(reduced, draws), shape, names, attrs)
    # These are the transformed variables, if they were asked for.
    for name in draws.data_vars.keys() - reduced.problem.shapes.keys():
        tree["posterior"][str(name)] = draws[name]
    return tree


def _with_models_dims(reduced: ReducedModel, group: xr.Dataset) -> xr.Dataset:
    """A group whose arrays by the name of an unknown, such as its log prior, have that unknown's labels."""
    variables = {}
    for name, x in group.data_vars.items():
        is_unknown = name in reduced.problem.shapes
        variables[name] = _by_draw(reduced, str(name), x.to_numpy()) if is_unknown else x
    return xr.Dataset(variables, attrs=group.attrs)


def _by_draw(reduced: ReducedModel, name: str, values: np.ndarray) -> xr.DataArray:
    labels = reduced.problem.labels(name, values.shape[2:])
    coords = [*map(np.arange, values.shape[:2]), *labels.coords]
    return xr.DataArray(values, list(zip(("chain", "draw", *labels.dims), coords, strict=True)))


def _for_log_likelihood(reduced: ReducedModel, wanted: bool | Iterable[str], count: int) -> list[str]:
    """The observed variables whose pointwise log likelihood is wanted, once it is clear that it can be had."""
    if not wanted:
        return []
    rows = {name: x.rows for name, x in of_own_rows(reduced, "pointwise log_likelihood").items()}
    names = list(rows if wanted is True else wanted)
    require_among(names, rows, "the observed variables")
    size = sum(rows[name].values.size for name in names)
    limits.require_within("numbers in the log likelihood", count * size, limits.MOST_NUMBERS, "Ask for fewer draws.")
    return names


def _log_likelihood(reduced: ReducedModel, draws: xr.Dataset, names: list[str]) -> xr.Dataset:
    point, observed = _point(reduced, draws), of_own_rows(reduced, "pointwise log_likelihood")
    variables = {}
    for name in names:
        own = observed[name]
        terms = log_densities(own, point, (draws.sizes["chain"], draws.sizes["draw"]))
        if own.is_missing.any():
            # As PyMC does, only the rows that are present are given.
            name, terms = f"{name}_observed", terms[:, :, ~own.is_missing]
        variables[name] = _by_draw(reduced, name, terms)
    return xr.Dataset(variables, attrs={"sample_dims": ["chain", "draw"]})


def _model_of(reduced: ReducedModel) -> pm.Model:
    """The priors as written, times the likelihood of all the data that a solution has seen."""
    problem = reduced.problem
    if any(problem.is_resized(name, shape) for name, shape in problem.shapes.items()):
        raise ValueError("this solution has groups that its model lacks, so there is no model as written to sample")
    batches = [
        (x.variable.name, problem.data | dict(rows.inputs), rows.values, x.is_resized(rows))
        for x in reduced
        if isinstance(x, KeptRows)
        for rows in x.batches
    ]
    return problem.description.source.with_likelihood(
        problem.data,
        lambda point: sum(x.log_kernel(point, pt) for x in reduced if not isinstance(x, KeptRows)),
        batches,
    )
