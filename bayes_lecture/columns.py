"""Users' lists, arrays and dataframe columns as numbers or as labels, with nothing recast silently."""

from typing import Any

import numpy as np
import pandas as pd

from . import domains
from .distinct import distinct
from .domains import BadValue


def as_numbers(subject: str, values: Any, keep_integers: bool = False) -> np.ndarray:
    """Finite float64 values, of any shape. `keep_integers` spares a large array of int64 the conversion."""
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(float), np.nan)
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"the rows of {subject} have different lengths") from None
    if array.dtype.kind not in "biuf":
        for index, value in np.ndenumerate(array := np.asarray(values, dtype=object)):
            if isinstance(value, str | bytes | complex) or not hasattr(value, "__float__"):
                raise BadValue(subject, "a number", value, index)
    try:
        numbers = array if keep_integers and array.dtype == np.int64 else array.astype(float, copy=False)
    except OverflowError:
        raise ValueError(f"{subject} holds a number that is too large for floating point") from None
    except (TypeError, ValueError):
        raise ValueError(f"{subject} must be plain numbers, but is a {type(values).__name__}") from None
    if not domains.all_finite(numbers):
        domains.require(subject, "a finite number (leave out rows that are missing)", numbers, np.isfinite(numbers))
    return numbers


def as_labels(subject: str, values: Any) -> tuple[np.ndarray, pd.Index]:
    """The labels that occur, and each value's position among them."""
    try:
        codes, labels = _factorised(values)
    except (TypeError, ValueError):
        raise ValueError(
            f"{subject} must hold one label for each row, such as text, a number or a date, "
            f"and this {type(values).__name__} does not"
        ) from None
    if codes.size and codes.min() < 0:
        raise BadValue(subject, "a label (leave out rows that are missing)", None, (int(codes.argmin()),))
    return codes, labels


def _factorised(values: Any) -> tuple[np.ndarray, pd.Index]:
    """A missing value has the code −1."""
    shape: tuple[int, ...] = (-1,)
    if isinstance(getattr(values, "dtype", None), pd.CategoricalDtype):
        categorical = pd.Categorical(values)
        codes, labels = categorical.codes, categorical.categories
        if not (used := np.bincount(codes + np.intp(1), minlength=len(labels) + 1)[1:] > 0).all():
            codes, labels = np.append(np.cumsum(used) - 1, -1)[codes], labels[used]
    else:
        if isinstance(values, list | tuple) and any(isinstance(x, str | tuple) for x in values[:1]):
            values = pd.Series(values, dtype=object).infer_objects()
        elif not isinstance(values, pd.Series | pd.Index):
            values = np.asarray(values, dtype=object if isinstance(values, list | tuple | str) else None)
            shape, values = values.shape, pd.Series(values.ravel(), copy=False).infer_objects()
        signed = isinstance(values.dtype, np.dtype) and values.dtype.kind == "i" and len(values)
        labels, codes = distinct(values.to_numpy()) if signed else pd.factorize(values)[::-1]
    return codes.reshape(shape), pd.Index(labels, tupleize_cols=False)


def in_order(labels: pd.Index) -> pd.Index:
    """Sorted, so that the order of results does not depend on the order of the rows."""
    return labels[sort_order(labels)]


def sort_order(labels: pd.Index) -> np.ndarray:
    try:
        return labels.argsort()
    except TypeError:
        return labels.astype(str).argsort()
