"""From a fit to its stored `State`, and back into a model."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayes_lecture.data import groups
from bayes_lecture.data.labelling import in_own_type
from bayes_lecture.data.reduced import ReducedModel
from bayes_lecture.model.problem import Problem

from . import stored_statistics
from .fitted import Fitted, group_dims
from .model_numbers import model_digests
from .state import CountedFile, State


def state_of(fitted: Fitted, files: list[CountedFile]) -> State:
    recipe, reduced, problem = fitted.recipe, fitted.reduced, fitted.reduced.problem
    is_from_file = recipe.source_sha256 is not None
    if is_from_file:
        _require_restorable(reduced)
    return State(
        recipe,
        list(problem.shapes),
        {dim: json_labels(problem.index(dim)) for dim in _labelled_dims(problem)},
        {name: list(map(stored_statistics.stored, own)) for name, own in reduced.statistics.items()},
        [
            {"discrete": discrete, "shape": list(shape), "count": count, "hash": f"{digest:016x}"}
            for (discrete, shape), (count, digest) in reduced.later.items()
        ],
        reduced.skipped,
        files,
        model_digests(problem) if is_from_file else None,
        fitted.rows.tolist() if is_from_file else None,
    )


def _require_restorable(reduced: ReducedModel) -> None:
    """Only numbers are stored, and the model's own rows must later give them their form."""
    for name, own in ReducedModel.of_model(reduced.problem).statistics.items():
        if len(reduced.statistics[name]) != len(own):
            raise ValueError(
                f"The table's rows of {name} reduce to other statistics than the model's own rows do, "
                "so this fit cannot be stored. Leave out --json and --state."
            )


def restored(state: State, reduced: ReducedModel) -> ReducedModel:
    """The stored rows in place of the model's own, which they include."""
    if state.unknowns != list(reduced.problem.shapes) or state.statistics.keys() != reduced.statistics.keys():
        raise ValueError("The earlier fit has other variables than this model.")
    for dim in state.labels.keys() & group_dims(reduced.problem):
        labels = in_own_type(reduced.problem, dim, pd.Index(state.labels[dim]))
        reduced = groups.relabelled(reduced, dim, labels)
    statistics = {
        name: tuple(
            stored_statistics.restored(_with_new_categories(state, record, reduced.problem), like)
            for record, like in zip(state.statistics[name], own, strict=True)
        )
        for name, own in reduced.statistics.items()
    }
    later = {
        (x["discrete"], tuple(map(int, x["shape"]))): (int(x["count"]), int(x["hash"], 16)) for x in state.observations
    }
    return replace(reduced, statistics=statistics, later=later, skipped=int(state.skipped_rows))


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


def json_labels(labels: pd.Index) -> list[Any]:
    return labels.tolist() if labels.dtype.kind in "iufb" else list(map(str, labels.tolist()))


def _labelled_dims(problem: Problem) -> list[str]:
    used = {dim for name in problem.shapes for dim in problem.description.dims.get(name, ())}
    return [dim for dim in problem.coords if dim in used]
