"""What the values given for an index stand for: labels of its dimension, or positions along it."""

import numpy as np
import pandas as pd

from bayes_lecture.caching import remembered
from bayes_lecture.domains import BadValue
from bayes_lecture.labels import first_few
from bayes_lecture.model.graph.description import Description
from bayes_lecture.model.problem import Problem, as_index
from bayes_lecture.model.rows.schema import Axis

# From this many text labels on, Arrow's lookup is several times faster than that of pandas.
_MANY_LABELS = 10_000
_KINDS = {
    "string": "text",
    "boolean": "True or False",
    **dict.fromkeys(("integer", "floating", "mixed-integer-float"), "a number"),
    **dict.fromkeys(("date", "datetime", "datetime64"), "a date"),
}


def own_labels(
    problem: Problem, axis: Axis, subject: str, codes: np.ndarray, given: pd.Index, are_marked: bool
) -> pd.Index:
    """What the `given` values of an index stand for. Whole numbers that could be read in two ways are refused.

    `are_marked` says that the keyword or the dimension marks them as labels, whatever they look like.
    """
    if axis.dim is None or axis.dim not in problem.coords:
        return _by_position(pd.RangeIndex(axis.length), subject, codes, given)
    declared, present = declared_labels(problem.description, axis.dim), problem.index(axis.dim)
    if not len(present) or not len(given):
        return given

    if not _is_numeric(given):
        typed = in_own_type(problem, axis.dim, given)
        _require_all(subject, f"{kind_of(present)}, like the other labels of {axis.dim}", codes, given, typed.notna())
        given = typed
    labels = _as_written(given, like=present) if _is_numeric(given) else given
    if are_marked or not len(declared):
        return labels

    if not are_numbers(declared):
        if _is_numeric(given):
            return _by_position(declared, subject, codes, given)
        if given.inferred_type == "string" and _are_digits(given).all() and not given.isin(present).all():
            raise ValueError(
                f"{subject} is text such as {given[0]!r}, which could be positions or new labels of {axis.dim}. "
                f"Give positions as numbers, or labels under the dimension's name, as {axis.dim}=..."
            )
        return labels
    could_be_positions = _is_numeric(given) and given.isin(range(len(declared))).all()
    if could_be_positions and not declared[given.to_numpy(int)].equals(labels):
        raise ValueError(
            f"{subject} could be positions or labels of {axis.dim}, whose labels are numbers too. "
            f"Give labels under the dimension's name, as {axis.dim}=..."
        )
    return labels


def digits_as_numbers(cells: pd.Categorical) -> pd.Categorical:
    """A text file has no other way to give positions than as digits."""
    if not len(cells.categories) or not _are_digits(cells.categories).all():
        return cells
    return pd.Categorical(_as_numbers(cells.categories)[cells.codes].where(cells.codes >= 0))


def _as_written(numbers: pd.Index, like: pd.Index) -> pd.Index:
    """Numbers in the spelling of the labels that are there: 1.0 is "1" among text, and True among truth values."""
    if numbers.dtype.kind == "f":
        numbers = _in_precision_of(numbers, like)
    if like.inferred_type == "boolean" and numbers.isin([0, 1]).all():
        return numbers.astype(bool)
    if like.inferred_type != "string":
        return numbers
    text = numbers.astype(str)
    return text if numbers.dtype.kind != "f" else text.where(text.isin(like), text.str.removesuffix(".0"))


def _in_precision_of(numbers: pd.Index, like: pd.Index) -> pd.Index:
    """0.1 in single precision is 0.10000000149 in double. Either stands for whichever is among the labels."""
    exact = numbers.to_numpy(float)
    with np.errstate(over="ignore"):
        single = exact.astype(np.float32)
    short, long = single.astype(str).astype(float), single.astype(float)
    # Whole numbers have no other spelling, however large they are.
    has_twin = ((exact == short) | (exact == long)) & (exact != np.round(exact))
    known = like.to_numpy(float) if _is_numeric(like) else []
    choices = [
        ~has_twin | np.isin(exact, known),
        np.isin(long, known),
        np.isin(short, known) | (numbers.dtype.itemsize == 4),
    ]
    return pd.Index(np.select(choices, [exact, long, short], exact))


def in_own_type(problem: Problem, dim: str, labels: pd.Index) -> pd.Index:
    """Text as numbers, dates or truth values where the dimension's labels are such, and missing where it is not one."""
    present = problem.index(dim)
    if _is_numeric(present) and not _is_numeric(labels):
        return _as_numbers(labels)
    if present.inferred_type == "boolean" and labels.inferred_type == "string":
        return labels.str.lower().map({"true": True, "false": False})
    if kind_of(present).startswith("a date") and labels.inferred_type in ("string", "date"):
        try:
            dates = pd.to_datetime(labels, errors="coerce", format="ISO8601")
        except ValueError:
            raise ValueError(f"the dates given for {dim} are in different time zones") from None
        return pd.Index(dates.date) if present.inferred_type == "date" and dates.is_normalized else dates
    return labels


def kind_of(labels: pd.Index) -> str:
    """What sort of thing the labels are, or "" if they are of several sorts."""
    if getattr(labels, "tz", None) is not None:
        return "a date with a time zone"
    inferred = labels.inferred_type
    return _KINDS.get(inferred, "" if inferred.startswith(("mixed", "empty")) else f"of the type {inferred}")


@remembered
def declared_labels(description: Description, dim: str) -> pd.Index:
    """The labels as the model has them, before any were added."""
    labels = as_index(description.coords[dim])
    if not labels.is_unique:
        raise ValueError(f"the labels of {dim} are not distinct")
    return labels


def are_numbers(labels: pd.Index) -> bool:
    """Whether a number could be one of these labels."""
    return _is_numeric(labels) or bool(_are_digits(labels).any())


def positions(problem: Problem, axis: Axis, subject: str, codes: np.ndarray, labels: pd.Index) -> np.ndarray:
    """Each row's position along an axis that already has all its labels."""
    if axis.dim not in problem.coords:
        return labels.to_numpy(np.intp)[codes]
    present = problem.index(str(axis.dim))
    found = find(labels, among=present)
    if np.any(found < 0):
        shown = first_few(map(repr, present[:8].tolist()), len(present), most=8)
        _require_all(subject, f"one of the labels of {axis.dim} ({shown})", codes, labels, found >= 0)
    return found[codes]


def find(labels: pd.Index, among: pd.Index) -> np.ndarray:
    """The position of each label, or −1."""
    if len(labels) < _MANY_LABELS or not labels.inferred_type == among.inferred_type == "string":
        return among.get_indexer(labels)
    import pyarrow as pa
    import pyarrow.compute as pc

    return pc.index_in(pa.array(labels), pa.array(among)).fill_null(-1).to_numpy().astype(np.intp)


def _is_numeric(labels: pd.Index) -> bool:
    return labels.dtype.kind in "iuf"


def _are_digits(labels: pd.Index) -> np.ndarray:
    return np.asarray(labels.astype(str).str.fullmatch(r"\d+"))


def _as_numbers(labels: pd.Index) -> pd.Index:
    """Each label as the real number that it is or spells, or NaN. True and False are 1 and 0."""
    if labels.inferred_type == "boolean":
        return labels.astype(int)
    return pd.Index(pd.to_numeric(labels if _is_numeric(labels) else labels.astype(str), errors="coerce"))


def _by_position(labels: pd.Index, subject: str, codes: np.ndarray, given: pd.Index) -> pd.Index:
    numbers = _as_numbers(given)
    valid = np.asarray((numbers >= 0) & (numbers < len(labels)) & (numbers % 1 == 0))
    _require_all(subject, f"a position from 0 to {len(labels) - 1}", codes, given, valid)
    return labels[numbers.to_numpy(int)]


def _require_all(subject: str, requirement: str, codes: np.ndarray, given: pd.Index, valid: np.ndarray) -> None:
    if not valid.all():
        first = np.unravel_index(np.argmin(valid[codes]), codes.shape)
        raise BadValue(subject, requirement, given[[codes[first]]].tolist()[0], tuple(map(int, first)))
