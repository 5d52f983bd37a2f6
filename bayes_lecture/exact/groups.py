"""Labels into positions, and new groups into a model."""

from dataclasses import replace

import numpy as np
import pandas as pd

from .. import limits
from ..columns import in_order, sort_order
from ..conjugate.statistics import Growth
from ..domains import BadValue
from ..graph.expression import Values
from .group_proof import CannotGrow, Grouping, prove_growth
from .problem import Problem, as_index
from .schema import Axis
from .seen import Seen

# From this many text labels on, Arrow's lookup is several times faster than that of pandas.
_MANY_LABELS = 10_000


def own_labels(
    problem: Problem, axis: Axis, subject: str, codes: np.ndarray, given: pd.Index, by_dim: bool
) -> pd.Index:
    """What the `given` values of an index stand for. Whole numbers that could be read in two ways are refused.

    `by_dim` says that the keyword or the dimension marks them as labels, whatever they look like.
    """
    if axis.dim is None or axis.dim not in problem.coords:
        return _by_position(pd.RangeIndex(axis.length), subject, codes, given)
    declared, present = _declared(problem, axis.dim), problem.index(axis.dim)
    if not len(present) or not len(given):
        return given
    if not _is_numeric(given):
        typed = in_own_type(problem, axis.dim, given)
        kind = "a number" if _is_numeric(present) else "a date such as 2024-12-31"
        _require_all(subject, f"{kind}, like the other labels of {axis.dim}", codes, given, typed.notna())
        given = typed
    if by_dim or not len(declared):
        return given.astype(str) if _is_numeric(given) and present.inferred_type == "string" else given
    numbered = are_numbers(declared)
    if not numbered or not _is_numeric(given):
        are_positions = not numbered and (_is_numeric(given) or _are_digits(given).all())
        return _by_position(declared, subject, codes, given) if are_positions else given
    could_be_positions = given.isin(range(len(declared))).all()
    labels = given if _is_numeric(present) else given.astype(str)
    if could_be_positions and not declared[given.to_numpy(int)].equals(labels):
        raise ValueError(
            f"{subject} could be positions or labels of {axis.dim}, whose labels are numbers too. "
            f"Give labels under the dimension's name, as {axis.dim}=..."
        )
    return labels


def _declared(problem: Problem, dim: str) -> pd.Index:
    """The labels as the model has them, before any were added."""
    if ("declared", dim) not in problem.memo:
        labels = as_index(problem.description.coords[dim])
        if not labels.is_unique:
            raise ValueError(f"the labels of {dim} are not distinct")
        problem.memo["declared", dim] = labels
    return problem.memo["declared", dim]


def are_numbers(labels: pd.Index) -> bool:
    """Whether a number could be one of these labels."""
    return _is_numeric(labels) or bool(_are_digits(labels).any())


def _are_digits(labels: pd.Index) -> np.ndarray:
    return np.asarray(labels.astype(str).str.fullmatch(r"\d+"))


def _find(labels: pd.Index, among: pd.Index) -> np.ndarray:
    """The position of each label, or −1."""
    if len(labels) < _MANY_LABELS or not labels.inferred_type == among.inferred_type == "string":
        return among.get_indexer(labels)
    import pyarrow as pa
    import pyarrow.compute as pc

    return pc.index_in(pa.array(labels), pa.array(among)).fill_null(-1).to_numpy().astype(np.intp)


def in_own_type(problem: Problem, dim: str, labels: pd.Index) -> pd.Index:
    """Text as numbers or dates where the dimension's labels are such, and missing where it is not one."""
    present = problem.index(dim)
    if _is_numeric(present) and not _is_numeric(labels):
        return pd.Index(pd.to_numeric(labels, errors="coerce"))
    if isinstance(present, pd.DatetimeIndex):
        return pd.to_datetime(labels, errors="coerce", format="ISO8601")
    return labels


def _is_numeric(labels: pd.Index) -> bool:
    return labels.dtype.kind in "iuf"


def _by_position(labels: pd.Index, subject: str, codes: np.ndarray, given: pd.Index) -> pd.Index:
    positions = np.asarray(pd.to_numeric(given, errors="coerce"), float)
    valid = (positions >= 0) & (positions < len(labels)) & (positions == np.floor(positions))
    _require_all(subject, f"a position from 0 to {len(labels) - 1}", codes, given, valid)
    return labels[positions.astype(int)]


def _require_all(subject: str, requirement: str, codes: np.ndarray, given: pd.Index, valid: np.ndarray) -> None:
    if not valid.all():
        first = np.unravel_index(np.argmin(valid[codes]), codes.shape)
        raise BadValue(subject, requirement, given[[codes[first]]].tolist()[0], tuple(map(int, first)))


def positions(problem: Problem, axis: Axis, subject: str, codes: np.ndarray, labels: pd.Index) -> np.ndarray:
    """Each row's position along an axis that already has all its labels."""
    if axis.dim not in problem.coords:
        return labels.to_numpy(np.intp)[codes]
    present = problem.index(str(axis.dim))
    found = _find(labels, among=present)
    if np.any(found < 0):
        shown = ", ".join(map(repr, present[:8].tolist())) + (", ..." if len(present) > 8 else "")
        _require_all(subject, f"one of the labels of {axis.dim} ({shown})", codes, labels, found >= 0)
    return found[codes]


def with_groups(seen: Seen, dim: str, labels: pd.Index) -> tuple[Seen, np.ndarray]:
    """The same data in a model that also has every one of these groups, and the position of each."""
    problem, present = seen.problem, seen.problem.index(dim)
    found = _find(labels, among=present)
    if np.all(found >= 0):
        return seen, found
    codes, new = labels[found < 0].factorize()
    found[found < 0] = len(present) + codes
    limits.require_within(f"groups in {dim}", len(present) + len(new), limits.MOST_GROUPS)
    try:
        may_move = _may_move(problem, dim)
    except CannotGrow as reason:
        first = new[:1].tolist()[0]
        raise ValueError(f"{first!r} is not a label of {dim}, and cannot be added, because {reason}.") from None

    declared = _declared(problem, dim)
    joined = present.append(new) if len(present) else new
    stays_sorted = may_move and in_order(declared).equals(declared)
    fixed = 0 if stays_sorted else len(declared)
    order = np.concatenate([np.arange(fixed), fixed + sort_order(joined[fixed:])])
    moved = _inverse(order)
    return _moved(seen, dim, joined[order], moved[: len(present)]), moved[found]


def _may_move(problem: Problem, dim: str) -> bool:
    if ("may move", dim) not in problem.memo:
        problem.memo["may move", dim] = prove_growth(Grouping.of(problem, dim))
    return problem.memo["may move", dim]


def relabelled(seen: Seen, dim: str, labels: pd.Index) -> Seen:
    """The same data, with exactly these groups in this order."""
    present = seen.problem.index(dim)
    if labels.equals(present):
        return seen
    moved = _find(present, among=labels)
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
        own = _find(_declared(problem, dim), among=present)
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
