"""Vectors with an unknown precision matrix: weight × (x − μ[column]) ~ MvNormal(0, Λ[column]⁻¹)."""

import math
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Self

import numpy as np

from bayes_lecture.model.links import forms, matrices
from bayes_lecture.model.links.forms import Form, Link, Monomial, NotConjugate
from bayes_lecture.model.links.layout import Layout

from .base import Described, Growth, Point, Statistic, Tensor
from .moments import Moments, find_cells, flat, merge_cells
from .records import HasLayout, Record, cells_from, cells_record


@dataclass(frozen=True, eq=False)
class Scatter(Statistic):
    """A cell's key is the first column of its mean, or −1 if that is known, and then of its precision."""

    layout: Layout
    mean: str | None
    precision: str
    keys: np.ndarray
    moments: Moments
    constant: float

    stored_as = "vector_moments"

    @classmethod
    def of(cls, y: Form, mu: Form, cov: Link) -> "Scatter":
        """Rows y ~ MvNormal(mu, cov). For a prior, `y` is itself a link."""
        precision = inverse_of_unknown(cov)
        size = cov.shape[-1]
        shape = np.broadcast_shapes(y.shape, mu.shape, cov.shape[:-1])
        link, known = (mu, y) if isinstance(y, np.ndarray) else (y, mu)
        if not isinstance(known, np.ndarray):
            raise NotConjugate("a mean whose own prior mean is unknown")
        mean, offset = whole_vectors(link, size)
        rows = math.prod(shape[:-1])
        first = np.array(-1) if mean is None else mean.columns
        cells, keys = find_cells([flat(x, shape[:-1]) for x in (first, precision.columns)], rows)
        x = np.broadcast_to(known - offset, shape).reshape(rows, size)
        weight = flat(precision.coefficient**-0.5, shape[:-1])
        constant = size * (np.log(weight).sum() * (rows // max(weight.size, 1)) - rows * math.log(2 * math.pi) / 2)
        moments = Moments.of(list(x.T), weight, cells, len(keys), rows)
        return cls(cov.layout, mean and mean.name, precision.name, keys, moments, float(constant))  # type: ignore[arg-type]

    @property
    def size(self) -> int:
        return self.layout.spaces[self.precision].shape[-1]

    @property
    def matrices(self) -> np.ndarray:
        """Which precision matrix each cell has."""
        return (self.keys[:, 1] - self.layout.starts[self.precision]) // self.size**2

    @property
    def vectors(self) -> np.ndarray:
        """Which mean vector each cell has."""
        return self.keys[:, 0] if self.mean is None else (self.keys[:, 0] - self.layout.starts[self.mean]) // self.size

    @property
    def unknowns(self) -> frozenset[str]:
        return frozenset(filter(None, [self.mean, self.precision]))

    def merge(self, other: Self) -> Self:
        keys, moments = merge_cells([self.keys, other.keys], [self.moments, other.moments])
        constant = self.constant + other.constant
        return replace(self, mean=self.mean or other.mean, keys=keys, moments=moments, constant=constant)

    def grown(self, growth: Growth) -> Self:
        return replace(self, layout=growth.new, keys=growth.moved(self.keys))

    def log_likelihood(self, point: Point) -> np.ndarray:
        return self.constant + self.log_kernel(point, np)

    def log_kernel(self, point: Point, xp: ModuleType) -> Tensor:
        theta, size = self.layout.flatten(point, xp), self.size
        precision = theta[..., self.keys[:, 1, None, None] + np.arange(size**2).reshape(size, size)]
        rows = self.moments.rows_about(0.0 if self.mean is None else theta[..., self.keys[:, :1] + np.arange(size)])
        squares = ((rows @ precision) * rows).sum(axis=(-2, -1))
        return (self.moments.count * xp.linalg.slogdet(precision)[1] - squares).sum(axis=-1) / 2

    def rows_behind(self, name: str) -> np.ndarray:
        shape = self.layout.spaces[name].shape
        cells, shape = (self.matrices, shape[:-2]) if name == self.precision else (self.vectors, shape[:-1])
        rows = np.bincount(cells, self.moments.count, math.prod(shape)).reshape(shape)
        return rows if name == self.precision else np.broadcast_to(rows[..., None], (*shape, self.size))

    def to_record(self) -> Record:
        form = {"mean": self.mean, "precision": self.precision}
        return {"form": form, **cells_record(self.keys, self.moments), "log_constant": self.constant}

    @classmethod
    def from_record(cls, record: Record, model: HasLayout) -> Self:
        mean, precision = record["form"]["mean"], record["form"]["precision"]
        size = model.layout.spaces[precision].shape[-1]
        keys, moments = cells_from(record, model.layout, key_length=2, row_length=size)
        return cls(model.layout, mean, precision, keys, moments, float(record["log_constant"]))

    def describe(self) -> Described:
        rows = self.moments.rows_about(0.0) if self.mean is None else self.moments.factor[:, 1:, 1:]
        scatter = np.zeros(self.layout.spaces[self.precision].shape)
        np.add.at(scatter.reshape(-1, self.size, self.size), self.matrices, rows.mT @ rows)
        if self.mean is None:
            return {
                "rows": (self.rows_behind(self.precision), self.precision),
                "scatter": (scatter, self.precision),
            }
        mean = np.full(self.layout.spaces[self.mean].shape, np.nan)
        mean.reshape(-1, self.size)[self.vectors] = self.moments.mean
        counts = self.rows_behind(self.mean)[..., 0]
        return {"rows": (counts, self.mean), "mean": (mean, self.mean), "scatter": (scatter, self.precision)}


def inverse_of_unknown(cov: Link) -> Monomial:
    """The matrices Λ and numbers c of a covariance cΛ⁻¹."""
    precision = matrices.whole_matrices(cov)
    if precision.view.base != "inverse":
        raise NotConjugate("the covariance itself, where a Wishart is conjugate for the precision")
    return precision


def whole_vectors(mu: Form, size: int) -> tuple[Monomial | None, np.ndarray]:
    """A mean as whole vectors of an unknown, each by its first column, plus a known offset."""
    if isinstance(mu, np.ndarray):
        return None, mu
    link = forms.affine(mu)
    term = forms.single_term(link)
    columns = term.columns[0, ...]
    vectors = Monomial(
        link.layout,
        link.unknowns,
        link.shape[:-1],
        forms.padded(columns, max(columns.ndim, 1))[..., 0],
        np.ones(()),
    )
    whole = (
        term.function == "value"
        and np.all(term.weights == 1)
        and link.layout.spaces[vectors.name].shape[-1:] == (size,)
        and not np.any(vectors.elements % size)
        and np.all(columns == vectors.columns[..., None] + np.arange(size))
    )
    if not whole:
        raise NotConjugate("a mean that is not a whole unknown vector")
    return vectors, link.offset
