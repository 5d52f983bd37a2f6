"""New groups into a model, and the groups that it has into another order."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_lecture import limits
from bayes_lecture.caching import remembered
from bayes_lecture.columns import in_order, sort_order
from bayes_lecture.conjugate.statistics import Growth
from bayes_lecture.model.graph.description import Description
from bayes_lecture.model.graph.expression import NamedArrays
from bayes_lecture.model.problem import Problem
from bayes_lecture.model.rows.group_proof import CannotGrow, Grouping, prove_growth
from bayes_lecture.model.rows.schema import schema_of

from .labelling import declared_labels, find, kind_of
from .reduced import ReducedModel


def group_dims(problem: Problem) -> set[str]:
    """The dimensions whose labels can come from a column of a table."""
    return {axis.dim for axis in schema_of(problem).indexes.values() if axis.dim in problem.coords}


def with_groups(reduced: ReducedModel, dim: str, labels: pd.Index) -> tuple[ReducedModel, np.ndarray]:
    """The same data in a model that also has every one of these groups, and the position of each."""
    problem, present = reduced.problem, reduced.problem.index(dim)
    found = find(labels, among=present)
    if np.all(found >= 0):
        return reduced, found
    is_new = found < 0
    codes, new = labels[is_new].factorize()
    found[is_new] = len(present) + codes
    limits.require_within(f"groups in {dim}", len(present) + len(new), limits.MOST_GROUPS)
    try:
        may_move = _may_move(problem.description, dim)
        _require_one_kind(present, new)
    except CannotGrow as reason:
        first = new[:1].tolist()[0]
        raise ValueError(f"{first!r} is not a label of {dim}, and cannot be added, because {reason}.") from None

    declared = declared_labels(problem.description, dim)
    joined = present.append(new) if len(present) else new
    stays_sorted = may_move and in_order(declared).equals(declared)
    # The first `fixed` labels keep their places, and the rest are sorted after them.
    fixed = 0 if stays_sorted else len(declared)
    order = np.concatenate([np.arange(fixed), fixed + sort_order(joined[fixed:])])
    moved = _inverse(order)
    return _moved(reduced, dim, joined[order], moved[: len(present)]), moved[found]


def _require_one_kind(present: pd.Index, new: pd.Index) -> None:
    """A label of another kind is most likely an old group in another spelling, such as a date as text."""
    kind = kind_of(present)
    if len(present) and kind and kind_of(new) != kind:
        raise CannotGrow(f"every label so far is {kind}, and not every new one is")


@remembered
def _may_move(description: Description, dim: str) -> bool:
    return prove_growth(Grouping.of(Problem.of(description), dim))


def relabelled(reduced: ReducedModel, dim: str, labels: pd.Index) -> ReducedModel:
    """The same data, with exactly these groups in this order."""
    present = reduced.problem.index(dim)
    if labels.equals(present):
        return reduced
    moved = find(present, among=labels)
    if np.any(moved < 0):
        raise ValueError(f"the label {present[moved.argmin()]!r} of {dim} would be lost")
    return _moved(reduced, dim, labels, moved)


def renamed(reduced: ReducedModel, dim: str, labels: pd.Index, order: np.ndarray) -> ReducedModel:
    """The same data, where the groups take these `labels`, one each, and are then put in this `order`."""
    return _moved(reduced, dim, labels[order], _inverse(order))


def in_declared_order(problem: Problem, point: NamedArrays) -> tuple[Problem, NamedArrays]:
    """A problem and draws of its unknowns, with the model's own groups back in their positions and new ones last.

    PyMC reads draws by position, whatever their labels say.
    """
    for dim, labels in problem.coords.items():
        if labels is problem.description.coords[dim]:
            continue
        present = problem.index(dim)
        own = find(declared_labels(problem.description, dim), among=present)
        if np.array_equal(own, np.arange(len(own))):
            continue
        order = np.concatenate([own, np.delete(np.arange(len(present)), own)])
        grown = Grouping.of(problem, dim).unknowns
        point = {name: x[:, order] if name in grown else x for name, x in point.items()}
        problem = _with_labels(problem, dim, present[order], _inverse(order))
    return problem, point


def _inverse(order: np.ndarray) -> np.ndarray:
    """Where each element goes, when an array is put in this order."""
    moved = np.empty_like(order)
    moved[order] = np.arange(len(order))
    return moved


def _moved(reduced: ReducedModel, dim: str, labels: pd.Index, moved: np.ndarray) -> ReducedModel:
    """What was group `i` becomes group `moved[i]` of `labels`."""
    old = reduced.problem
    new = _with_labels(old, dim, labels, moved)
    grouping = Grouping.of(old, dim)
    columns = [new.layout.columns(name)[moved if name in grouping.unknowns else ...].ravel() for name in new.shapes]
    return reduced.grown(new, Growth(old.layout, new, np.concatenate(columns), grouping.indexes, moved))


def _with_labels(old: Problem, dim: str, labels: pd.Index, moved: np.ndarray) -> Problem:
    grouping = Grouping.of(old, dim)
    shapes = old.shapes | {name: (len(labels), *old.shapes[name][1:]) for name in grouping.unknowns}
    data = old.data | {name: moved[old.data[name].astype(np.intp, copy=False)] for name in grouping.indexes}
    new = replace(old, shapes=shapes, coords=old.coords | {dim: labels}, data=data)
    limits.require_within("unknown elements", new.layout.size, limits.MOST_NUMBERS)
    return new
