"""The one step through which users' data enter, so that no container's labels are overlooked.

What has labels comes out as a pandas Series or DataFrame, or as a DataArray if it has more axes. What is known to have
none stays as it is, and goes by position. Anything else is refused. Later steps need to know only these.
"""

from collections import deque
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

_SEQUENCES = (list, tuple, deque)
_WITHOUT_LABELS = (str, bytes, range, pd.Index, pd.api.extensions.ExtensionArray)
# An array of another library is taken for plain numbers only if it has none of these.
_SIGNS_OF_NAMES = (
    "axes",
    "colnames",
    "column_names",
    "columns",
    "coords",
    "design_info",
    "dims",
    "index",
    "keys",
    "names",
)


def entered(subject: str, values: Any, by_name: bool = False) -> Any:
    """`values` in one of the few known forms.

    A record, such as {"a": 1, "b": 2}, is no column of rows. It is only for a caller that matches it `by_name`.
    """
    kind: type = type(values)
    if _is_single(kind):
        return values
    if _is_xarray(values):
        return values if values.ndim > 2 else values.to_numpy() if not values.ndim else _from_xarray(values)
    if (fields := _fields(values)) is not None:
        return _from_fields(subject, fields, by_name)
    if kind in _SEQUENCES or isinstance(values, list):
        return _from_rows(subject, values)
    if isinstance(values, pd.Series | np.ndarray) and _may_hold_rows(values):
        rows = _from_rows(subject, list(values))
        if isinstance(rows, pd.DataFrame):
            return rows.set_axis(values.index) if isinstance(values, pd.Series) else rows
    if isinstance(values, (pd.Series, pd.DataFrame, *_WITHOUT_LABELS)):
        return values
    if hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__"):
        return _from_arrow(values)
    is_array = hasattr(values, "__array__") or hasattr(values, "__buffer__")
    if not is_array or (hasattr(values, "__array__") and any(hasattr(values, x) for x in _SIGNS_OF_NAMES)):
        raise ValueError(
            f"{subject} must not be a {type(values).__name__}, whose order or labels cannot be read. "
            "Pass a pandas object to go by label, or a list or NumPy array to go by position."
        )
    return values


def labelled_axes(values: Any) -> list[pd.Index]:
    """The labels along each axis of what has `entered`, or none."""
    if _is_xarray(values):
        return [values.get_index(dim) for dim in values.dims]
    return values.axes if isinstance(values, pd.Series | pd.DataFrame) else []


def is_numbering(labels: pd.Index) -> bool:
    """pandas numbers what has no labels."""
    return isinstance(labels, pd.RangeIndex) and labels.start == 0 and labels.step == 1


def arranged(
    subject: str, values: Any, coords: Sequence[Sequence[Hashable] | np.ndarray | pd.Index], points: bool = False
) -> Any:
    """Labelled values with their last axes in the order of the last `coords`; anything else as it is.

    Among `points`, an earlier axis that has none of its labels only lists them.
    """
    values = entered(subject, values, by_name=True)
    axes = labelled_axes(values)
    for axis, wanted in zip(reversed(range(len(axes))), reversed(coords), strict=False):
        given = axes[axis]
        if is_numbering(given) or (points and axis < len(axes) - 1 and not given.isin(list(wanted)).any()):
            continue
        found = given.get_indexer_for(list(wanted))
        if len(found) != len(given) or len(found) != len(wanted) or np.any(found < 0):
            raise ValueError(
                f"{subject} has the labels {list(given[:8])}, where {pd.Index(wanted)[:8].tolist()} are expected"
            )
        values = values[(slice(None),) * axis + (found,)] if _is_xarray(values) else values.take(found, axis=axis)
    return values


def by_key(values: Mapping[Hashable, object]) -> pd.Series:
    """Keys are labels even if they are 0, 1, 2, which pandas would take for its own numbering."""
    return pd.Series(list(values.values()), pd.Index(list(values), tupleize_cols=False))


def _is_xarray(values: object) -> bool:
    return hasattr(type(values), "get_index") and hasattr(values, "ndim")


def _from_xarray(values: Any) -> pd.Series | pd.DataFrame:
    for dim in (dim for dim in values.dims if dim not in values.indexes):
        # A coordinate can label a dimension without bearing its name.
        if names := [name for name, coordinate in values.coords.items() if coordinate.dims == (dim,)]:
            values = values.set_index({dim: names})
    return values.to_pandas()


@lru_cache
def _is_single(kind: type) -> bool:
    """Whether this is a type of one number or one label."""
    is_container = any(vars(x).keys() & {"__len__", "__iter__", "__getitem__", "__array__"} for x in kind.__mro__)
    return not is_container or (issubclass(kind, str | bytes | np.generic) and kind not in (np.void, np.record))


def _fields(values: Any) -> Mapping[Hashable, Any] | None:
    """Of a mapping, which an xarray Dataset is too, or a named tuple, or a structured array."""
    if isinstance(values, Mapping):
        return values
    if isinstance(values, tuple) and hasattr(values, "_fields"):
        return dict(zip(values._fields, values, strict=True))
    if isinstance(values, np.ndarray | np.void) and values.dtype.names:
        return {name: values[name] for name in values.dtype.names}
    return None


def _from_fields(subject: str, fields: Mapping[Hashable, Any], by_name: bool) -> pd.Series | pd.DataFrame:
    columns = {name: entered(f"{name!r} of {subject}", x, by_name) for name, x in fields.items()}
    if not any(np.ndim(x) for x in columns.values()):
        if not by_name:
            raise ValueError(f"{subject} must not have the names {list(fields)[:8]}, which match nothing here")
        return by_key({name: x[()] if isinstance(x, np.ndarray) else x for name, x in columns.items()})
    has_rows = all(np.ndim(x) == 1 for x in columns.values())
    if not has_rows or len(set(map(len, columns.values()))) > 1:
        raise ValueError(f"the columns of {subject} must each have one value for each row, and be of one length")
    return pd.DataFrame(dict(enumerate(columns.values()))).set_axis(by_key(dict.fromkeys(columns)).index, axis=1)


def _may_hold_rows(values: pd.Series | np.ndarray) -> bool:
    return values.dtype == object and values.ndim == 1 and pd.api.types.infer_dtype(values).startswith("mixed")


def _are_plain(items: Iterable[Any]) -> bool:
    """Whether these are single values, or plain sequences of them at any depth. It takes no Python step for each."""
    kinds = set(map(type, items))
    if kinds and kinds <= set(_SEQUENCES):
        return _are_plain(list(chain.from_iterable(items)))
    return all(map(_is_single, kinds))


def _from_rows(subject: str, given: Sequence[Any]) -> Any:
    """Rows that have labels are matched with each other by those."""
    if _are_plain(given):
        return given
    # A frozenset can be a label.
    rows: list[Any] = [
        x if isinstance(x, frozenset) else entered(f"a row of {subject}", x, by_name=True) for x in given
    ]
    if not any(map(labelled_axes, rows)):
        return given
    if not all(isinstance(row, pd.Series) for row in rows):
        raise ValueError(f"the labels inside {subject} would be lost. Give one dataframe, or a mapping of them.")
    first = rows[0].index
    if not all(row.index.is_unique and set(row.index) == set(first) for row in rows):
        raise ValueError(f"the rows of {subject} have different labels. To fill the gaps, use pd.DataFrame(rows).")
    return pd.DataFrame([row.reindex(first).tolist() for row in rows], columns=first)


def _from_arrow(values: Any) -> Any:
    """Arrow and Polars have names only where a row is a struct, as that of a table is."""
    import pyarrow as pa

    rows = pa.chunked_array(values if hasattr(values, "__arrow_c_stream__") else [pa.array(values)])
    if not pa.types.is_struct(rows.type):
        return values
    # A table that came from pandas remembers its index.
    return (pa.table(values) if hasattr(values, "columns") else pa.Table.from_struct_array(rows)).to_pandas()
