"""Events and exposure: the likelihood is φ^events × exp(−exposure × φ), for a view φ of the unknown."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Self

import numpy as np

from bayes_lecture.distributions.special import deviance
from bayes_lecture.domains import require
from bayes_lecture.model.links import forms
from bayes_lecture.model.links.forms import Link, Monomial, NotConjugate, View
from bayes_lecture.model.links.layout import Layout

from .base import Described, Growth, Point, Statistic, Tensor, Terms, changed, group_sums, total
from .counts import RowDensity
from .records import HasLayout, Record, shaped, view_from, view_record


@dataclass(frozen=True, eq=False)
class Rates(Statistic):
    """`level` is the log-likelihood with its deviance added back, which keeps large counts from cancelling."""

    name: str
    view: View
    events: np.ndarray
    exposure: np.ndarray
    rows: np.ndarray
    level: Tensor = 0.0

    stored_as = "rates"

    @classmethod
    def of(
        cls, rate: Link, events: np.ndarray | float, exposure: np.ndarray | float, log_density: RowDensity
    ) -> "Rates":
        """Rows that each contribute rate^events × exp(−exposure × rate); `log_density(rate)` is exact."""
        rate = positive_multiple(rate)
        if not rate.coefficient.all():
            require("the count", "0 where the exposure is 0", events, (rate.coefficient > 0) | (events == 0))
        rows = np.broadcast_shapes(np.shape(events), np.shape(exposure), rate.shape)
        elements, shape = rate.layout.by_run(rate.elements, rate.layout.spaces[rate.name].shape)
        with np.errstate(over="ignore"):
            events, exposure, count = group_sums([events, exposure * rate.coefficient, 1], elements, rows, shape)
            pooled = cls(rate.name, rate.view, events, exposure, count)
            best = pooled._inner_point()
        is_held = np.isfinite(exposure) & (np.isfinite(best) | (events == 0))
        require(f"the total exposure of {rate.name}", "within the range of floating point", exposure, is_held)
        at_best = rate.layout.total(log_density(rate.coefficient * best.ravel()[elements]), math.prod(rows))
        return pooled._with_level(at_best, best)

    def _inner_point(self) -> np.ndarray:
        return np.asarray(np.where(self.events > 0, self.events, 1) / np.where(self.exposure > 0, self.exposure, 1))

    def _with_level(self, log_likelihood: np.ndarray | float, at: np.ndarray) -> Self:
        shortfall = total(self._shortfalls(at), self.events.ndim - np.ndim(log_likelihood))
        return replace(self, level=log_likelihood + shortfall)

    def _shortfall(self, phi: np.ndarray) -> np.ndarray:
        return total(self._shortfalls(phi), self.events.ndim - np.ndim(self.level))

    def _shortfalls(self, phi: np.ndarray) -> np.ndarray:
        exposed = self.exposure > 0
        if exposed.all():
            return deviance(self.events, self.exposure * phi)
        with np.errstate(all="ignore"):
            gaps = np.where(exposed, deviance(self.events, np.where(exposed, self.exposure, 1) * phi), 0.0)
            gaps -= np.where(~exposed & (self.events > 0), self.events * np.log(phi), 0.0)
        return gaps

    @property
    def unknowns(self) -> frozenset[str]:
        return frozenset([self.name])

    def merge(self, other: Self) -> Self:
        if self.view != other.view:
            raise ValueError(f"the new rows depend on another power of {self.name} than the earlier ones")
        merged = replace(
            self,
            events=self.events + other.events,
            exposure=self.exposure + other.exposure,
            rows=self.rows + other.rows,
        )
        best = merged._inner_point()
        return merged._with_level(sum(part.level - part._shortfall(best) for part in (self, other)), best)

    @property
    def pattern(self) -> Hashable:
        return Rates, self.name, self.view

    def map_sums(self, change: Callable[..., np.ndarray], *others: Self) -> Self:
        return replace(self, **changed(("events", "exposure", "rows", "level"), change, (self, *others)))

    def grown(self, growth: Growth) -> Self:
        events, exposure, rows = (growth.spread(self.name, x) for x in (self.events, self.exposure, self.rows))
        return replace(self, events=events, exposure=exposure, rows=rows)

    def log_likelihood(self, point: Point) -> np.ndarray:
        return self.level - self._shortfall(self.view(np.asarray(point[self.name], float)))

    def log_terms(self, point: Point, layout: Layout) -> Terms:
        return Terms.by_element(layout, self.name, -self._shortfalls(self.view(np.asarray(point[self.name], float))))

    def log_kernel(self, point: Point, xp: ModuleType) -> Tensor:
        phi = self.view(point[self.name], xp)
        return (self.events * xp.log(phi) - self.exposure * phi).sum()

    def rows_behind(self, name: str) -> np.ndarray:
        return self.rows

    def to_record(self) -> Record:
        form = {"unknown": self.name, "view": view_record(self.view)}
        return {"form": form, "events": self.events, "exposure": self.exposure, "rows": self.rows, "level": self.level}

    @classmethod
    def from_record(cls, record: Record, model: HasLayout) -> Self:
        name, view = record["form"]["unknown"], view_from(record["form"]["view"])
        shape = model.layout.spaces[name].shape
        events, exposure, rows = (shaped(record, key, shape) for key in ("events", "exposure", "rows"))
        return cls(name, view, events, exposure, rows, float(record["level"]))

    def describe(self) -> Described:
        return {key: (getattr(self, key), self.name) for key in ("rows", "events", "exposure")}


def positive_multiple(link: Link) -> Monomial:
    """A link that is a known multiple of a power of a positive unknown."""
    link = forms.monomial(link)
    if not link.positive or link.view.base == "determinant":
        raise NotConjugate("a prior that is not known to stay positive, or a matrix")
    return link
