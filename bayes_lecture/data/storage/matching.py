"""Whether a model is the one that a state was made from.

The stored statistics include the model's own rows, and were reduced under its links and constants. In any other
model they would count rows twice, drop them, or mean something else.
"""

import math

import numpy as np

from bayes_lecture.model.graph.digest import digests
from bayes_lecture.model.graph.read import describe

from .. import groups
from ..combined_labels import known_columns
from ..reduced import ReducedModel
from .empty_model import empty_model, written_call
from .labels import json_labels
from .state import Json, State


def is_model_recorded(state: State) -> bool:
    """An early file of a user's own model has only the hash of the `.py` file's text."""
    return state.model_sha256 is not None or bool(state.recipe and state.recipe.is_of_lecture)


def difference(state: State, reduced: ReducedModel) -> str:
    """The part in which the model differs from the stored one, or "" if none is found."""
    if state.unknowns != list(reduced.problem.shapes):
        return f"its unknowns, which were {', '.join(state.unknowns) or 'none'}"
    if state.statistics.keys() != reduced.statistics.keys():
        return f"its observed variables, which were {', '.join(state.statistics) or 'none'}"
    if state.recipe and state.recipe.by and known_columns(reduced.problem) not in ([], state.recipe.by):
        return f"the columns of its groups, which were {', '.join(state.recipe.by)}"
    if state.recipe and state.recipe.is_of_lecture:
        model = empty_model(state.recipe, state.text_labels(state.recipe.lecture.dim))
        stored = digests(describe(model))
    elif state.model_sha256 is not None:
        stored = state.model_sha256
    else:
        return _other_labels(state, reduced) or _other_rows(state, reduced)
    now = digests(reduced.problem.description)
    return next((name for name in now | stored if now.get(name) != stored.get(name)), "")


def what_to_pass(state: State) -> str:
    """Advice for a caller of `load` whose model differs."""
    recipe = state.recipe
    if recipe is None:
        return "Pass the model as it was when it was solved, with the rows that it had then and no others."
    if recipe.is_of_lecture:
        call = written_call(recipe, state.text_labels(recipe.lecture.dim))
        return f"The file has all the rows and groups, so pass {call}."
    return f"Pass the model of {recipe.model} as it was, with the rows that it had then and no others."


def _other_labels(state: State, reduced: ReducedModel) -> str:
    problem = reduced.problem
    for dim, labels in state.labels.items():
        may_grow = dim in groups.group_dims(problem)
        if dim not in problem.coords or not (may_grow or json_labels(problem.index(dim)) == labels):
            return f"the labels of {dim}"
    return ""


def _other_rows(state: State, reduced: ReducedModel) -> str:
    """The stored statistics must count the model's own rows and those that were added, and no others."""
    stored = [record for records in state.statistics.values() for record in records]
    own = [statistic.to_record() for statistic in reduced if statistic.stored_as]
    added = sum(map(_row_count, stored)) - sum(map(_row_count, own))
    # A vector counts as one row, or as one for each of its elements. Rows that bear on no unknown are not counted.
    are_all_counted = all("rows" in record for record in stored)
    fewest = sum(x["count"] for x in state.observations) if are_all_counted else 0
    most = sum(x["count"] * math.prod(x["shape"]) for x in state.observations)
    return "" if fewest <= added <= most else f"its own rows of {', '.join(reduced.statistics)}"


def _row_count(record: Json) -> float:
    return float(np.sum(record.get("rows", 0)))
