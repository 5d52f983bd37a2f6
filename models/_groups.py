"""The argument `by`, which gives each group of rows its own unknowns, and the hyperparameters that go with it."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
from numpy.typing import ArrayLike
from pytensor.tensor import TensorVariable

from bayes_lecture import limits
from bayes_lecture.arguments import Column
from bayes_lecture.columns import require_same_rows
from bayes_lecture.containers import arranged, by_key, entered
from bayes_lecture.data.combined_labels import names_of_parts, one_label, order_of_parts
from bayes_lecture.domains import REAL, Domain
from bayes_lecture.errors import BadInput
from bayes_lecture.model.graph.description import COLUMNS_OF_GROUPS

from ._inputs import checked, require_one_reading, sorted_labels

# A mapping's keys are labels, of any type.
type Hyperparameter = ArrayLike | Mapping[Any, ArrayLike]


def is_zero(*hyperparameters: Hyperparameter) -> bool:
    """Whether all are left at 0, which asks for an improper prior."""
    return not any(
        isinstance(x, Mapping) or np.asarray(entered("a prior", x, by_name=True)).any() for x in hyperparameters
    )


@dataclass(frozen=True)
class Groups:
    """With `by`, every unknown gets a leading dimension `group`, and each row takes its own group's."""

    codes: np.ndarray | None = None
    labels: pd.Index | None = None
    rival_order: pd.Index | None = None
    parts: Sequence[Hashable] = ()

    @classmethod
    def of(cls, by: Column | None, rows: int, **columns: object) -> "Groups":
        """`columns` are the other arguments that have a value for each row."""
        require_same_rows(columns | {"by": by})
        if by is None:
            return cls()
        parts = names_of_parts(entered("by", by))
        codes, labels, rival_order = sorted_labels("by", one_label("by", by, parts))
        if len(codes) != rows:
            raise BadInput(f"by must have one label for each of the {rows:,} rows, but has {len(codes):,}")
        limits.require_within("groups", len(labels), limits.MOST_GROUPS)
        return cls(codes, labels, rival_order, parts)

    def shared(self) -> "Groups":
        """What pooled groups have in common, which is as if there were none."""
        if self.labels is None:
            raise BadInput("pooled=True needs groups to pool. Give each row's group as by=.")
        return Groups()

    @property
    def coords(self) -> dict[str, list[Hashable]]:
        of_parts = {COLUMNS_OF_GROUPS: list(self.parts)} if self.parts else {}
        return {} if self.labels is None else {"group": self.labels.tolist(), **of_parts}

    @property
    def shape(self) -> tuple[int, ...]:
        return () if self.labels is None else self.labels.shape

    @property
    def count(self) -> int:
        return 1 if self.labels is None else len(self.labels)

    def dims(self, *own: str) -> tuple[str, ...] | None:
        """The `dims` of an unknown that has these dimensions of its own."""
        dims = own if self.labels is None else ("group", *own)
        return dims or None

    def prior(
        self, name: str, values: Hyperparameter, domain: Domain = REAL, axes: tuple[Sequence[Hashable], ...] = ()
    ) -> np.ndarray:
        """A hyperparameter with the given labels along its axes: one for all groups, or one for each.

        What has labels is matched by label. An array follows the sorted order, if that has no rival.
        """
        coords = axes if self.labels is None else (self.labels, *axes)
        if (
            isinstance(values, Mapping)
            and self.labels is not None
            and all(np.ndim(entered(name, x, by_name=True)) for x in values.values())
        ):
            # One vector or matrix for each group.
            by_group = arranged(name, by_key(values), [self.labels])
            return np.array([Groups().prior(name, x, domain, axes) for x in by_group])
        given = entered(name, values, by_name=True)
        if isinstance(given, pd.Series | pd.DataFrame) and (levels := names_of_parts(given.index)):
            given = given.reorder_levels(order_of_parts(name, levels, self.parts))
        numbers = checked(name, arranged(name, given, coords), domain)
        shape = tuple(map(len, axes))
        each = self.shape + shape
        if numbers.shape not in ((), shape, each):
            raise BadInput(f"{name} has shape {numbers.shape}, but must be one number or have shape {each}")
        require_one_reading(name, given, numbers, -len(coords), self.rival_order)
        return numbers if numbers.ndim else np.full(shape, numbers)

    @cached_property
    def _index(self) -> TensorVariable:
        return pm.Data("by", self.codes)

    def of_rows(self, unknown: TensorVariable) -> TensorVariable:
        """For each row, its own group's value of an unknown."""
        return unknown if self.codes is None else unknown[self._index]
