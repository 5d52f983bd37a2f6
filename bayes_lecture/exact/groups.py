"""New groups into a model, and the groups that it has into another order."""

from dataclasses import replace

import numpy as np
import pandas as pd

from .. import limits
from ..columns import in_order, sort_order
from ..conjugate.statistics import Growth
from ..graph.expression import Values
from .group_proof import CannotGrow, Grouping, prove_growth
from .labelling import declared_labels, find, in_own_type, kind_of
from .problem import Problem
from .seen import Seen

__all__ = ["in_declared_order", "in_own_type", "relabelled", "with_groups"]


def with_groups(seen: Seen, dim: str, labels: pd.Index) -> tuple[Seen, np.ndarray]:
    """The same data in a model that also has every one of these groups, and the position of each."""
    problem, present = seen.problem, seen.problem.index(dim)
    found = find(labels, among=present)
    if np.all(found >= 0):
        return seen, found
    codes, new = labels[found < 0].factorize()
    found[found < 0] = len(present) + codes
    limits.require_within(f"groups in {dim}", len(present) + len(new), limits.MOST_GROUPS)
    try:
        may_move = _may_move(problem, dim)
        _require_one_kind(present, new)
    except CannotGrow as reason:
        first = new[:1].tolist()[0]
        raise ValueError(f"{first!r} is not a label of {dim}, and cannot be added, because {reason}.") from None

    declared = declared_labels(problem, dim)
    joined = present.append(new) if len(present) else new
    stays_sorted = may_move and in_order(declared).equals(declared)
    fixed = 0 if stays_sorted else len(declared)
    order = np.concatenate([np.arange(fixed), fixed + sort_order(joined[fixed:])])
    moved = _inverse(order)
    return _moved(seen, dim, joined[order], moved[: len(present)]), moved[found]


def _require_one_kind(present: pd.Index, new: pd.Index) -> None:
    """A label of another kind is most likely an old group in another spelling, such as a date as text."""
    kind = kind_of(present)
    if len(present) and kind and kind_of(new) != kind:
        raise CannotGrow(f"every label so far is {kind}, and not every new one is")


def _may_move(problem: Problem, dim: str) -> bool:
    if ("may move", dim) not in problem.memo:
        problem.memo["may move", dim] = prove_growth(Grouping.of(problem, dim))
    return problem.memo["may move", dim]


def relabelled(seen: Seen, dim: str, labels: pd.Index) -> Seen:
    """The same data, with exactly these groups in this order."""
    present = seen.problem.index(dim)
    if labels.equals(present):
        return seen
    moved = find(present, among=labels)
    if np.any(moved < 0):
        raise ValueError(f"the label {present[moved.argmin()]!r} of {dim} would be lost")
    return _moved(seen, dim, labels, moved)


def in_declared_order(problem: Problem, point: Values) -> tuple[Problem, Values]:
    """A problem and draws of its unknowns, with the model's own groups back in their positions and new ones last.

    PyMC reads draws by position, whatever their labels say.
    """
    for dim, labels in problem.coords.items():
        if labels is problem.description.coords[dim]:
            continue
        present = problem.index(dim)
        own = find(declared_labels(problem, dim), among=present)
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


def _moved(seen: Seen, dim: str, labels: pd.Index, moved: np.ndarray) -> Seen:
    """What was group `i` becomes group `moved[i]` of `labels`."""
    old, new = seen.problem, _with_labels(seen.problem, dim, labels, moved)
    grown = Grouping.of(old, dim).unknowns
    columns = [new.layout.columns(name)[moved if name in grown else ...].ravel() for name in new.shapes]
    return seen.grown(new, Growth(old.layout, new.layout, np.concatenate(columns)))


def _with_labels(old: Problem, dim: str, labels: pd.Index, moved: np.ndarray) -> Problem:
    grouping = Grouping.of(old, dim)
    shapes = old.shapes | {name: (len(labels), *old.shapes[name][1:]) for name in grouping.unknowns}
    data = old.data | {name: moved[old.data[name].astype(np.intp, copy=False)] for name in grouping.indexes}
    new = replace(old, shapes=shapes, coords=old.coords | {dim: labels}, data=data)
    limits.require_within("unknown elements", new.layout.size, limits.MOST_NUMBERS)
    # These are facts about the model as it was written, which more groups do not change.
    lasting = ["schema", *((fact, each) for fact in ("declared", "may move") for each in old.coords)]
    new.memo.update({key: old.memo[key] for key in lasting if key in old.memo})
    return new
