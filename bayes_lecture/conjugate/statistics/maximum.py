"""The largest value: the likelihood of a uniform's upper bound is θ^−rows above it, and 0 below."""

from dataclasses import dataclass, replace
from types import ModuleType
from typing import Self

import numpy as np

from bayes_lecture.model.links.forms import IDENTITY, Link, Monomial, NotConjugate
from bayes_lecture.model.links.layout import Layout

from .base import Described, Growth, Point, Statistic, Tensor, Terms, group_sums, total
from .rates import positive_multiple
from .records import HasLayout, Record, shaped


@dataclass(frozen=True, eq=False)
class Maximum(Statistic):
    name: str
    maximum: np.ndarray
    rows: np.ndarray
    constant: float

    stored_as = "maximum"

    @classmethod
    def of(cls, upper: Link, y: np.ndarray) -> "Maximum":
        upper = bound(upper)
        shape = upper.layout.spaces[upper.name].shape
        maximum = np.zeros(shape)
        scaled = y / upper.coefficient
        np.maximum.at(maximum.reshape(-1), np.broadcast_to(upper.elements, y.shape).ravel(), scaled.ravel())
        constant = -np.broadcast_to(np.log(upper.coefficient), y.shape).sum()
        return cls(upper.name, maximum, group_sums([1], upper.elements, y.shape, shape)[0], float(constant))

    @property
    def unknowns(self) -> frozenset[str]:
        return frozenset([self.name])

    def merge(self, other: Self) -> Self:
        maximum = np.maximum(self.maximum, other.maximum)
        return replace(self, maximum=maximum, rows=self.rows + other.rows, constant=self.constant + other.constant)

    def grown(self, growth: Growth) -> Self:
        return replace(self, maximum=growth.spread(self.name, self.maximum), rows=growth.spread(self.name, self.rows))

    def log_likelihood(self, point: Point) -> np.ndarray:
        with np.errstate(all="ignore"):
            return self.constant + self.log_kernel(point, np)

    def log_terms(self, point: Point, layout: Layout) -> Terms:
        return Terms.by_element(layout, self.name, self._by_element(point[self.name], np))

    def log_kernel(self, point: Point, xp: ModuleType) -> Tensor:
        return total(self._by_element(point[self.name], xp), self.rows.ndim)

    def _by_element(self, theta: np.ndarray, xp: ModuleType) -> np.ndarray:
        return xp.where(theta >= self.maximum, -self.rows * xp.log(theta), -np.inf)

    def rows_behind(self, name: str) -> np.ndarray:
        return self.rows

    def to_record(self) -> Record:
        form = {"unknown": self.name}
        return {"form": form, "maximum": self.maximum, "rows": self.rows, "log_constant": self.constant}

    @classmethod
    def from_record(cls, record: Record, model: HasLayout) -> Self:
        name = record["form"]["unknown"]
        shape = model.layout.spaces[name].shape
        maximum, rows = (shaped(record, key, shape) for key in ("maximum", "rows"))
        return cls(name, maximum, rows, float(record["log_constant"]))

    def describe(self) -> Described:
        return {
            "rows": (self.rows, self.name),
            "maximum": (np.where(self.rows > 0, self.maximum, np.nan), self.name),
        }


def bound(upper: Link) -> Monomial:
    upper = positive_multiple(upper)
    if upper.view != IDENTITY or np.any(upper.coefficient <= 0):
        raise NotConjugate("a power of the bound")
    return upper
