"""Checks users' data before PyMC sees them, since PyMC turns 0.9 into 0 without a word."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm

from bayes_lecture import limits
from bayes_lecture.columns import as_labels, as_numbers, in_order
from bayes_lecture.domains import REAL, Domain
from bayes_lecture.labels import arranged

_MOST_SHOWN = 4


def checked(name: str, values: Any, domain: Domain = REAL, keep_integers: bool = False) -> np.ndarray:
    numbers = as_numbers(name, values, keep_integers)
    if domain is not REAL:
        domain.require(name, numbers)
    return numbers


def column(data: Any, domain: Domain = REAL) -> np.ndarray:
    """One number for each row."""
    y = np.atleast_1d(checked("y", data, domain, keep_integers=True))
    if y.shape[1:] not in ((), (1,)):
        raise ValueError(f"y must be one column of values, but has shape {y.shape}")
    return y.reshape(-1)


def per_row(name: str, values: Any, rows: int, domain: Domain) -> np.ndarray:
    """One number for all rows, or one for each."""
    numbers = checked(name, values, domain)
    if numbers.shape not in ((), (rows,)):
        raise ValueError(
            f"{name} must be one number, or one for each of the {rows:,} rows, but has shape {numbers.shape}"
        )
    return numbers


def require_same_rows(**columns: Any) -> None:
    """Rows are paired by position. pandas pairs them by its index, so refuse where the two would differ."""
    indexes = [(name, x.index) for name, x in columns.items() if isinstance(x, pd.Series | pd.DataFrame)]
    for (first, one), (second, other) in combinations(indexes, 2):
        if len(one) == len(other) and not one.equals(other) and one.isin(other).all() and other.isin(one).all():
            raise ValueError(
                f"{first} and {second} have the same index in different orders. To pair their rows by index, pass "
                f"{second}.reindex({first}.index). To pair them by position, pass {second}.to_numpy()."
            )


def column_names(data: Any, count: int) -> list[Any]:
    return list(getattr(data, "columns", range(count)))


def sorted_labels(name: str, values: Any) -> tuple[np.ndarray, pd.Index, pd.Index | None]:
    """Each row's position among the distinct labels, those labels sorted, and their rival order if they have one.

    Text has a second natural order: that in which it first appears, or that of a pandas Categorical.
    """
    codes, labels = as_labels(name, values)
    if codes.ndim != 1:
        raise ValueError(f"{name} must be one column of labels, but has shape {codes.shape}")
    if labels.is_monotonic_increasing:
        return codes, labels, None
    ordered = in_order(labels)
    is_quantity = labels.dtype.kind in "biufmM" and not isinstance(getattr(values, "dtype", None), pd.CategoricalDtype)
    rival = None if is_quantity or labels.equals(ordered) else labels
    return ordered.get_indexer(labels)[codes], ordered, rival


def require_one_reading(name: str, given: Any, numbers: np.ndarray, axis: int, rival: pd.Index | None) -> None:
    """Refuse a hyperparameter that has no labels along `axis`, where its entries could follow either of two orders."""
    if rival is None or numbers.ndim < -axis:
        return
    axes = given.axes if isinstance(given, pd.Series | pd.DataFrame) else None
    if axes is not None and not isinstance(axes[axis], pd.RangeIndex):
        return
    entries, ordered = np.moveaxis(numbers, axis, 0), in_order(rival)
    if np.array_equal(entries, entries[ordered.get_indexer(rival)]):
        return

    def mapping(labels: pd.Index) -> str:
        pairs = zip(labels[:_MOST_SHOWN].tolist(), entries[:_MOST_SHOWN].tolist(), strict=True)
        listed = ", ".join(f"{label!r}: {entry}" for label, entry in pairs)
        text = f"{{{listed}{', ...' * (len(labels) > _MOST_SHOWN)}}}"
        # With a leading axis of groups, a DataFrame's columns take the labels of the last.
        return text if axis == -numbers.ndim else f"pd.DataFrame({text})"

    raise ValueError(
        f"{name} has no labels, so it could mean {name}={mapping(rival)}, in the order of the data, "
        f"or {name}={mapping(ordered)}, in sorted order. Write the one that you mean."
    )


def _by_label(values: Mapping[Any, Any]) -> pd.Series:
    """Keys are labels even if they are 0, 1, 2, which pandas would take for its default numbering."""
    return pd.Series(list(values.values()), pd.Index(list(values), tupleize_cols=False))


@dataclass(frozen=True)
class Groups:
    """With `by`, every unknown gets a leading dimension `group`, and each row takes its own group's."""

    codes: np.ndarray | None = None
    labels: pd.Index | None = None
    rival_order: pd.Index | None = None

    @classmethod
    def of(cls, by: Any, rows: int, **columns: Any) -> "Groups":
        """`columns` are the other arguments that have a value for each row."""
        require_same_rows(**columns, by=by)
        if by is None:
            return cls()
        codes, labels, rival_order = sorted_labels("by", by)
        if len(codes) != rows:
            raise ValueError(f"by must have one label for each of the {rows:,} rows, but has {len(codes):,}")
        limits.require_within("groups", len(labels), limits.MOST_GROUPS)
        return cls(codes, labels, rival_order)

    @property
    def coords(self) -> dict[str, Any]:
        return {} if self.labels is None else {"group": self.labels.tolist()}

    @property
    def shape(self) -> tuple[int, ...]:
        return () if self.labels is None else self.labels.shape

    @property
    def count(self) -> int:
        return 1 if self.labels is None else len(self.labels)

    def dims(self, *own: str) -> tuple[str, ...] | None:
        return (own if self.labels is None else ("group", *own)) or None

    def prior(self, name: str, values: Any, domain: Domain = REAL, axes: tuple[Any, ...] = ()) -> np.ndarray:
        """A hyperparameter with the given labels along its axes: one for all groups, or one for each.

        A mapping, Series or DataFrame is matched by label. An array follows the sorted order, if that has no rival.
        """
        coords = axes if self.labels is None else (self.labels, *axes)
        if isinstance(values, Mapping) and self.labels is not None and all(np.ndim(x) for x in values.values()):
            # One vector or matrix for each group.
            by_group = arranged(name, _by_label(values), [self.labels])
            return np.array([Groups().prior(name, x, domain, axes) for x in by_group])
        values = _by_label(values) if isinstance(values, Mapping) else values
        numbers = checked(name, arranged(name, values, coords), domain)
        shape = tuple(map(len, axes))
        each = self.shape + shape
        if numbers.shape not in ((), shape, each):
            raise ValueError(f"{name} has shape {numbers.shape}, but must be one number or have shape {each}")
        require_one_reading(name, values, numbers, -len(coords), self.rival_order)
        return numbers if numbers.ndim else np.full(shape, numbers)

    @cached_property
    def _index(self) -> Any:
        return pm.Data("by", self.codes)

    def of_rows(self, unknown: Any) -> Any:
        return unknown if self.codes is None else unknown[self._index]
