"""Checks users' data before PyMC sees them, since PyMC turns 0.9 into 0 without a word."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from bayes_lecture.columns import as_labels, as_numbers, in_order, is_categorical
from bayes_lecture.containers import entered, is_numbering, labelled_axes
from bayes_lecture.domains import REAL, Domain
from bayes_lecture.errors import BadInput

_MOST_SHOWN = 4


def checked(name: str, values: object, domain: Domain = REAL, keep_integers: bool = False) -> np.ndarray:
    numbers = as_numbers(name, values, keep_integers)
    if domain is not REAL:
        domain.require(name, numbers)
    return numbers


def column(data: object, domain: Domain = REAL) -> np.ndarray:
    """One number for each row."""
    y = np.atleast_1d(checked("y", data, domain, keep_integers=True))
    if y.shape[1:] not in ((), (1,)):
        raise BadInput(f"y must be one column of values, but has shape {y.shape}")
    return y.reshape(-1)


def per_row(name: str, values: object, rows: int, domain: Domain) -> np.ndarray:
    """One number for all rows, or one for each."""
    numbers = checked(name, values, domain)
    if numbers.shape not in ((), (rows,)):
        raise BadInput(
            f"{name} must be one number, or one for each of the {rows:,} rows, but has shape {numbers.shape}"
        )
    return numbers


def column_names(data: object, otherwise: Iterable[Hashable]) -> list[Hashable]:
    axes = labelled_axes(entered("the data", data))
    return list(axes[-1] if axes else otherwise)


def sorted_labels(name: str, values: object) -> tuple[np.ndarray, pd.Index, pd.Index | None]:
    """Each row's position among the distinct labels, those labels sorted, and their rival order if they have one.

    Text has a second natural order: that in which it first appears, or that of a pandas Categorical.
    """
    codes, labels = as_labels(name, values)
    if codes.ndim != 1:
        raise BadInput(f"{name} must be one column of labels, but has shape {codes.shape}")
    if labels.is_monotonic_increasing:
        return codes, labels, None
    ordered = in_order(labels)
    is_quantity = labels.dtype.kind in "biufmM" and not is_categorical(values)
    rival = None if is_quantity or labels.equals(ordered) else labels
    return ordered.get_indexer(labels)[codes], ordered, rival


def require_one_reading(name: str, given: object, numbers: np.ndarray, axis: int, rival: pd.Index | None) -> None:
    """Refuse a hyperparameter that has no labels along `axis`, where its entries could follow either of two orders."""
    if rival is None or numbers.ndim < -axis:
        return
    axes = labelled_axes(entered(name, given, by_name=True))
    if len(axes) >= -axis and not is_numbering(axes[axis]):
        return
    entries = np.moveaxis(numbers, axis, 0)
    ordered = in_order(rival)
    if np.array_equal(entries, entries[ordered.get_indexer(rival)]):
        return

    def mapping(labels: pd.Index) -> str:
        pairs = zip(labels[:_MOST_SHOWN].tolist(), entries[:_MOST_SHOWN].tolist(), strict=True)
        listed = ", ".join(f"{label!r}: {entry}" for label, entry in pairs)
        more = ", ..." if len(labels) > _MOST_SHOWN else ""
        text = "{" + listed + more + "}"
        # With a leading axis of groups, a DataFrame's columns take the labels of the last.
        return text if axis == -numbers.ndim else f"pd.DataFrame({text})"

    raise BadInput(
        f"{name} has no labels, so it could mean {name}={mapping(rival)}, in the order of the data, "
        f"or {name}={mapping(ordered)}, in sorted order. Write the one that you mean."
    )
