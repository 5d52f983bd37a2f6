"""Gaussian rows: weight × (Σ slope × θ[column] − response) ~ Normal(0, 1/√φ)."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from types import ModuleType
from typing import Self

import numpy as np

from bayes_lecture.limits import MOST_NUMBERS
from bayes_lecture.model.links import forms
from bayes_lecture.model.links.forms import Form, NotConjugate, View
from bayes_lecture.model.links.layout import Layout

from .base import Described, Growth, Point, Statistic, Tensor, Terms, changed
from .moments import Moments, find_cells, flat, merge_cells
from .rates import positive_multiple
from .records import HasLayout, Record, cells_from, cells_record, view_from, view_record

type Factor = tuple[int, View] | None


@dataclass(frozen=True, eq=False)
class LinearRows(Statistic):
    """Rows that involve the same columns share a cell, so a million groups never make a dense matrix.

    A cell's key is the column of each slot and then that of its scale. φ is `view` of the scale, or 1 where the
    noise is known. The moments are those of [slopes..., response]. `factors` multiply each slot.
    Where `is_fitted` holds, as (node, cell), residuals count as zero: a stiff system finds their squares itself.
    """

    layout: Layout
    mean_names: frozenset[str]
    scale_names: frozenset[str]
    keys: np.ndarray
    moments: Moments
    factors: tuple[Factor, ...]
    view: View | None
    constant: Tensor
    is_fitted: np.ndarray | None = None

    stored_as = "linear_moments"

    @classmethod
    def of(cls, y: Form, mu: Form, sigma: Form, constant: float = 0.0) -> "LinearRows":
        """Independent rows y ~ Normal(mu, sigma). For a prior, `y` is itself a link."""
        like = next(x for x in (y, mu, sigma) if forms.is_link(x))
        if isinstance(y, np.ndarray):
            mean = forms.affine(mu, like)
            response = y - mean.offset if np.any(mean.offset) else y
        else:
            mean = forms.affine(forms.add(mu, forms.scale(y, -1.0)))
            response = -mean.offset
        scale, view, spread = np.array(-1), None, sigma
        if not isinstance(sigma, np.ndarray):
            sd = positive_multiple(sigma)
            scale, view, spread = sd.columns, (sd**-2).view, sd.coefficient

        shape = np.broadcast_shapes(y.shape, mu.shape, sigma.shape)
        rows, slots = math.prod(shape), forms.slots(mean)
        columns = [flat(own, shape) for own, _, _ in slots]
        cells, keys = find_cells([*columns, flat(scale, shape)], rows)
        layout, lead = like.layout, keys.shape[:1]
        if layout.runs is not None:
            cells, lead = layout.by_run(np.zeros((), int) if cells is None else cells, lead)
        if (numbers := math.prod(lead) * (len(slots) + 2) ** 2) > MOST_NUMBERS:
            raise NotConjugate(
                f"rows of {len(slots):,} terms, which take {numbers:,} numbers, past the limit of {MOST_NUMBERS:,}"
            )
        weight = flat(1 / np.asarray(spread, float), shape)
        slopes = [flat(own, shape) for _, own, _ in slots]
        moments = Moments.of([*slopes, flat(response, shape)], weight, cells, math.prod(lead), rows)
        total = constant + layout.total(np.log(weight) - math.log(math.tau) / 2, rows)
        scale_names = sigma.unknowns if forms.is_link(sigma) else frozenset[str]()
        factors = tuple(factor for _, _, factor in slots)
        return cls(layout, mean.unknowns, scale_names, keys, moments.reshaped(lead), factors, view, total)

    @property
    def columns(self) -> np.ndarray:
        return self.keys[:, :-1]

    @property
    def scales(self) -> np.ndarray:
        return self.keys[:, -1]

    @property
    def unknowns(self) -> frozenset[str]:
        return self.mean_names | self.scale_names

    @property
    def factor_names(self) -> set[str]:
        columns = np.array([factor[0] for factor in self.factors if factor])
        return {name for name in self.mean_names if self.layout.holds(name, columns).any()}

    def merge(self, other: Self) -> Self:
        if (self.factors, self.view) != (other.factors, other.view):
            raise ValueError("the new rows combine the unknowns in another way than the earlier ones")
        if np.ndim(self.constant):
            return replace(self, moments=self.moments.plus(other.moments), constant=self.constant + other.constant)
        keys, moments = merge_cells([self.keys, other.keys], [self.moments, other.moments])
        return replace(self, keys=keys, moments=moments, constant=self.constant + other.constant)

    @property
    def pattern(self) -> Hashable:
        return self.mean_names, self.scale_names, self.keys.tobytes(), self.factors, self.view

    def map_sums(self, change: Callable[..., np.ndarray], *others: Self) -> Self:
        moments = changed(("count", "origin", "factor"), change, [x.moments for x in (self, *others)])
        return replace(self, moments=Moments(**moments), **changed(("constant",), change, (self, *others)))

    def without_empty_cells(self) -> Self:
        """A stack has a cell wherever any of its entries had rows, which those that were picked from it may not."""
        moments, used = self.moments, np.atleast_2d(self.moments.count).any(axis=0)
        moments = Moments(moments.count[..., used], moments.origin[..., used, :], moments.factor[..., used, :, :])
        return replace(self, keys=self.keys[used], moments=moments)

    def grown(self, growth: Growth) -> Self:
        factors = tuple(x and (int(growth.columns[x[0]]), x[1]) for x in self.factors)
        return replace(self, layout=growth.new, keys=growth.moved(self.keys), factors=factors)

    def counting_as(self, share: float) -> Self:
        """The same squared residuals, where each row has only a share of its normalising constant."""
        moments = replace(self.moments, count=self.moments.count * share)
        return replace(self, moments=moments, constant=self.constant * share)

    def multipliers(self, theta: np.ndarray, xp: ModuleType = np) -> np.ndarray:
        """Each slot's factor at the flattened point `theta`, on an axis after one for the cells."""
        if not any(self.factors):
            return np.ones(len(self.factors))
        one = xp.ones_like(theta[..., 0])
        values = {(column, view): view(theta[..., column], xp) for column, view in filter(None, self.factors)}
        by_slot = [values[factor] if factor else one for factor in self.factors]
        return xp.stack(by_slot, axis=-1)[..., None, :]

    def coefficients(self, theta: np.ndarray, xp: ModuleType = np) -> np.ndarray:
        """What multiplies [slopes..., response] in each cell's residual."""
        values = theta[..., self.columns] * self.multipliers(theta, xp)
        return xp.concatenate([values, -xp.ones_like(theta[..., self.scales, None])], axis=-1)

    def squares(self, theta: np.ndarray, xp: ModuleType = np) -> np.ndarray:
        """Each cell's weighted sum of squared residuals."""
        squares = self._squares(theta, xp)
        return squares if self.is_fitted is None else np.where(self.is_fitted, 0.0, squares)

    def _squares(self, theta: np.ndarray, xp: ModuleType) -> np.ndarray:
        if not self._has_level_cells:
            return (self.moments.combined(self.coefficients(theta, xp)) ** 2).sum(axis=-1)
        *slopes, response = np.moveaxis(self.moments.origin, -1, 0)
        multipliers, fitted = self.multipliers(theta, xp), 0.0
        for slot, slope in enumerate(slopes):
            fitted = fitted + theta[..., self.columns[:, slot]] * (slope * multipliers[..., slot])
        root, shift = self.moments.factor[..., 0, 0], self.moments.factor[..., 0, -1]
        return (root * (fitted - response) - shift) ** 2 + self._squares_within

    @cached_property
    def _squares_within(self) -> np.ndarray:
        return (self.moments.factor[..., 1:, -1] ** 2).sum(axis=-1)

    @cached_property
    def _has_level_cells(self) -> bool:
        """Whether there are many cells, whose short rows differ only in the response. They need no matrix products."""
        return 0 < len(self.factors) < len(self.keys) ** 0.5 and not self.moments.factor[..., 1:-1].any()

    def log_likelihood(self, point: Point) -> np.ndarray:
        return self.constant + self.log_kernel(point, np)

    def log_terms(self, point: Point, layout: Layout) -> Terms:
        return Terms(self._by_cell(point, np), self.keys.max(axis=-1))

    def tied_columns(self) -> np.ndarray:
        multipliers = np.array([factor[0] for factor in self.factors if factor], int)
        return np.hstack([self.keys, np.tile(multipliers, (len(self.keys), 1))])

    def log_kernel(self, point: Point, xp: ModuleType) -> np.ndarray:
        return self._by_cell(point, xp).sum(axis=-1)

    def _by_cell(self, point: Point, xp: ModuleType) -> np.ndarray:
        theta = self.layout.flatten(point, xp)
        if self.view is None:
            return -self.squares(theta, xp) / 2
        phi = self.view(theta[..., self._scales_or_one], xp)
        return (self.moments.count * xp.log(phi) - phi * self.squares(theta, xp)) / 2

    @cached_property
    def _scales_or_one(self) -> np.ndarray:
        """A scale that all cells have is raised to its power once."""
        return self.scales[:1] if np.all(self.scales == self.scales[:1]) else self.scales

    @cached_property
    def _rows_by_column(self) -> np.ndarray:
        ordered = np.sort(self.keys, axis=-1)
        fresh = np.diff(ordered, axis=-1, prepend=-1) > 0
        counts = np.broadcast_to(np.atleast_2d(self.moments.count).max(axis=0)[:, None], ordered.shape)
        return np.bincount(ordered[fresh], counts[fresh], self.layout.size)

    def rows_behind(self, name: str) -> np.ndarray:
        return self._rows_by_column[self.layout.columns(name)]

    def to_record(self) -> Record:
        form = {
            "means": sorted(self.mean_names),
            "scales": sorted(self.scale_names),
            "factors": [x and {"column": int(x[0]), "view": view_record(x[1])} for x in self.factors],
            "view": self.view and view_record(self.view),
        }
        return {"form": form, **cells_record(self.keys, self.moments), "log_constant": self.constant}

    @classmethod
    def from_record(cls, record: Record, model: HasLayout) -> Self:
        form = record["form"]
        means, scales = frozenset(form["means"]), frozenset(form["scales"])
        factors = tuple(x and (int(x["column"]), view_from(x["view"])) for x in form["factors"])
        view = form["view"] and view_from(form["view"])
        keys, moments = cells_from(record, model.layout, key_length=len(factors) + 1, row_length=len(factors) + 1)
        return cls(model.layout, means, scales, keys, moments, factors, view, float(record["log_constant"]))

    def describe(self) -> Described:
        """The count, mean and squares where a cell is one element's rows; otherwise each cell's factor."""
        moments, keys = self.moments, self.keys
        slopes_are_one = np.all(moments.origin[:, :-1] == 1) and not moments.factor[:, :, 1:-1].any()
        names = [x for x in self.unknowns if self.layout.holds(x, keys[:, 0]).all()]
        distinct = len(np.unique(keys[:, 0])) == len(keys)
        if len(self.factors) > 1 or not (names and distinct and slopes_are_one):
            rows = np.linalg.qr(moments.rows_about(0.0), mode="r") if len(keys) else moments.factor
            return {
                "rows": (moments.count, None),
                "columns": (self.columns, None),
                "triangular_factor": (rows, None),
            }
        name = next(x for x in self.layout.spaces if x in names)

        def by_element(values: np.ndarray, empty: float = 0.0) -> tuple[np.ndarray, str]:
            full = np.full(self.layout.size, empty)
            full[keys[:, 0]] = values
            return full[self.layout.columns(name)], name

        described: Described = {
            "rows": by_element(moments.count),
            "mean": by_element(moments.mean[:, -1], np.nan),
        }
        described["sum_of_squares"] = by_element(
            (moments.factor[:, 1:, -1] ** 2).sum(axis=-1) * moments.count / moments.weight
        )
        if not np.allclose(moments.weight, moments.count, rtol=1e-12, atol=0):
            described["weight"] = by_element(moments.weight)
        return described
