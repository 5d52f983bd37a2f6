"""Checks users' data before PyMC sees them, since PyMC turns 0.9 into 0 without a word."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm

from bayes_lecture import limits
from bayes_lecture.columns import as_labels, as_numbers, in_order
from bayes_lecture.domains import REAL, Domain
from bayes_lecture.labels import arranged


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


def column_names(data: Any, count: int) -> list[Any]:
    return list(getattr(data, "columns", range(count)))


def sorted_labels(name: str, values: Any) -> tuple[np.ndarray, pd.Index]:
    """The distinct labels in order, and each row's position among them."""
    codes, labels = as_labels(name, values)
    if codes.ndim != 1:
        raise ValueError(f"{name} must be one column of labels, but has shape {codes.shape}")
    if labels.is_monotonic_increasing:
        return codes, labels
    ordered = in_order(labels)
    return ordered.get_indexer(labels)[codes], ordered


@dataclass(frozen=True)
class Groups:
    """With `by`, every unknown gets a leading dimension `group`, and each row takes its own group's."""

    codes: np.ndarray | None = None
    labels: pd.Index | None = None

    @classmethod
    def of(cls, by: Any, rows: int) -> "Groups":
        if by is None:
            return cls()
        codes, labels = sorted_labels("by", by)
        if len(codes) != rows:
            raise ValueError(f"by must have one label for each of the {rows:,} rows, but has {len(codes):,}")
        limits.require_within("groups", len(labels), limits.MOST_GROUPS)
        return cls(codes, labels)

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

        A mapping, Series or DataFrame is matched by label. An array follows the sorted order.
        """
        values = pd.Series(values) if isinstance(values, Mapping) else values
        numbers = checked(name, arranged(name, values, axes if self.labels is None else (self.labels, *axes)), domain)
        shape = tuple(map(len, axes))
        each = self.shape + shape
        if numbers.shape not in ((), shape, each):
            raise ValueError(f"{name} has shape {numbers.shape}, but must be one number or have shape {each}")
        return numbers if numbers.ndim else np.full(shape, numbers)

    @cached_property
    def _index(self) -> Any:
        return pm.Data("by", self.codes)

    def of_rows(self, unknown: Any) -> Any:
        return unknown if self.codes is None else unknown[self._index]
