"""Users' lists, arrays and dataframe columns as numbers or as labels, with nothing recast silently."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from . import domains
from .containers import entered, labelled_axes
from .distinct import distinct
from .domains import BadValue


def as_numbers(subject: str, values: object, keep_integers: bool = False) -> np.ndarray:
    """Finite float64 values, of any shape. `keep_integers` spares a large array of int64 the conversion."""
    values = entered(subject, values)
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(float), np.nan)
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"the rows of {subject} have different lengths") from None
    if array.dtype.kind not in "biuf":
        array = np.asarray(values, dtype=object)
        for index, value in np.ndenumerate(array):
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


def as_labels(subject: str, values: object) -> tuple[np.ndarray, pd.Index]:
    """The labels that occur, and each value's position among them."""
    values = entered(subject, values)
    if isinstance(values, np.ma.MaskedArray):
        values = values.tolist() if np.ma.is_masked(values) else values.data  # A masked entry becomes None.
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


def require_same_rows(columns: Mapping[str, object]) -> None:
    """Rows are paired by position. pandas pairs them by its index, so refuse where the two would differ."""
    if len(columns) < 2:
        return
    columns = {name: entered(name, x, by_name=True) for name, x in columns.items()}
    indexes = [(name, axes[0]) for name, x in columns.items() if (axes := labelled_axes(x))]
    for (first, one), (second, other) in combinations(indexes, 2):
        if len(one) != len(other) or one.equals(other):
            continue
        if one.isin(other).all() and other.isin(one).all():
            raise ValueError(
                f"{first} and {second} have the same index in different orders. To pair their rows by index, pass "
                f"{second}.reindex({first}.index). To pair them by position, pass {second}.to_numpy()."
            )
    for name, index in ((name, index) for name, index in indexes if index.dtype.kind not in "iuf"):
        for other, values in columns.items():
            if _reorders(values, index):
                raise ValueError(
                    f"{name} is indexed by the labels in {other}, but in another order. "
                    f"To pair them by label, pass {name}.loc[{other}].to_numpy()."
                )


def _reorders(values: object, index: pd.Index) -> bool:
    """Whether a column that does not share an index holds that index's labels, in another order."""
    labels = np.asarray(values, dtype=object)
    if labels.shape != index.shape or any(map(index.equals, labelled_axes(values))):
        return False
    return bool(pd.Index(labels).isin(index).all()) and labels.tolist() != index.tolist()


def is_categorical(values: object) -> bool:
    return isinstance(getattr(values, "dtype", None), pd.CategoricalDtype)


def _factorised(values: object) -> tuple[np.ndarray, pd.Index]:
    """A missing value has the code −1."""
    if is_categorical(values):
        return _used_categories(pd.Categorical(values))
    column, shape = _as_pandas(values)
    holds_integers = isinstance(column.dtype, np.dtype) and column.dtype.kind == "i"
    if holds_integers and len(column):
        labels, codes = distinct(column.to_numpy())
    else:
        codes, labels = pd.factorize(column)
    return codes.reshape(shape), pd.Index(labels, tupleize_cols=False)


def _used_categories(categorical: pd.Categorical) -> tuple[np.ndarray, pd.Index]:
    codes, labels = categorical.codes, categorical.categories
    # Shifted by one, so that the missing values are counted first.
    counts = np.bincount(codes + np.intp(1), minlength=len(labels) + 1)
    is_used = counts[1:] > 0
    if not is_used.all():
        # The code −1 reads the last entry, and so stays −1.
        new_codes = np.append(np.cumsum(is_used) - 1, -1)
        codes, labels = new_codes[codes], labels[is_used]
    return codes, pd.Index(labels, tupleize_cols=False)


def _as_pandas(values: object) -> tuple[pd.Series | pd.Index, tuple[int, ...]]:
    """The labels as one column, and the shape that they came in. NumPy alone would turn [1, "a"] into text."""
    if isinstance(values, pd.Series | pd.Index):
        return values, (-1,)
    if isinstance(values, list | tuple) and values and isinstance(values[0], str | tuple):
        return pd.Series(values, dtype=object).infer_objects(), (-1,)
    array = np.asarray(values, dtype=object if isinstance(values, list | tuple | str) else None)
    return pd.Series(array.ravel(), copy=False).infer_objects(), array.shape


def in_order(labels: pd.Index) -> pd.Index:
    """Sorted, so that the order of results does not depend on the order of the rows."""
    return labels[sort_order(labels)]


def sort_order(labels: pd.Index) -> np.ndarray:
    try:
        return labels.argsort()
    except TypeError:
        return labels.astype(str).argsort()
