"""From a fit to its stored `State`, and back into a model."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..exact import groups
from ..exact.problem import Problem
from ..exact.schema import schema_of
from ..exact.seen import Seen
from . import stored_statistics
from .recipe import Recipe
from .state import State


def state_of(recipe: Recipe, seen: Seen) -> State:
    problem = seen.problem
    return State(
        recipe,
        list(problem.shapes),
        {dim: json_labels(problem.index(dim)) for dim in _labelled_dims(problem)},
        {name: list(map(stored_statistics.stored, own)) for name, own in seen.statistics.items()},
        [
            {"discrete": discrete, "shape": list(shape), "count": count, "hash": f"{digest:016x}"}
            for (discrete, shape), (count, digest) in seen.later.items()
        ],
        seen.skipped,
    )


def restored(state: State, seen: Seen) -> Seen:
    """The stored rows in place of the model's own, which they include."""
    if state.unknowns != list(seen.problem.shapes) or state.statistics.keys() != seen.statistics.keys():
        raise ValueError("The earlier fit has other variables than this model.")
    for dim in state.labels.keys() & group_dims(seen.problem):
        labels = groups.in_own_type(seen.problem, dim, pd.Index(state.labels[dim]))
        seen = groups.relabelled(seen, dim, labels)
    statistics = {
        name: tuple(
            stored_statistics.restored(_with_new_categories(state, record, seen.problem), like)
            for record, like in zip(state.statistics[name], own, strict=True)
        )
        for name, own in seen.statistics.items()
    }
    later = {
        (x["discrete"], tuple(map(int, x["shape"]))): (int(x["count"]), int(x["hash"], 16)) for x in state.observations
    }
    return replace(seen, statistics=statistics, later=later, skipped=int(state.skipped_rows))


def _with_new_categories(state: State, record: dict[str, Any], problem: Problem) -> dict[str, Any]:
    """A category or word that first comes up today had a count of zero before."""
    for dim in state.labels.keys() - group_dims(problem):
        present = pd.Index(json_labels(problem.index(dim)))
        if present.tolist() == state.labels[dim]:
            continue
        if state.recipe.source_sha256:
            raise ValueError(f"The labels of {dim} differ from those of the earlier fit.")
        before = np.array(record["counts"])
        counts = np.zeros((*before.shape[:-1], len(present)))
        counts[..., present.get_indexer(state.labels[dim])] = before
        record = record | {"counts": counts}
    return record


def group_dims(problem: Problem) -> set[str]:
    """The dimensions whose labels come from a column of the table."""
    return {axis.dim for axis in schema_of(problem).indexes.values() if axis.dim in problem.coords}


def json_labels(labels: pd.Index) -> list[Any]:
    return labels.tolist() if labels.dtype.kind in "iufb" else list(map(str, labels.tolist()))


def _labelled_dims(problem: Problem) -> list[str]:
    used = {dim for name in problem.shapes for dim in problem.description.dims.get(name, ())}
    return [dim for dim in problem.coords if dim in used]
