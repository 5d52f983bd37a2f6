"""Counts of outcomes: the likelihood is ∏ θₖ^countₖ."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from types import ModuleType
from typing import Self

import numpy as np
from scipy.special import xlogy

from bayes_lecture.caching import remembered
from bayes_lecture.distributions.special import deviance
from bayes_lecture.model.links import forms
from bayes_lecture.model.links.forms import IDENTITY, Link, Monomial, NotConjugate
from bayes_lecture.model.links.layout import Layout

from .base import Described, Growth, Point, Statistic, Tensor, Terms, changed, group_sums, total
from .records import HasLayout, Record, shaped

type RowDensity = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Counts(Statistic):
    """`counts` has a last axis of categories; for a `binary` unknown those are successes and failures.

    `peak` is the log-likelihood at its maximum, which stays small where a binomial coefficient and a power would
    cancel twelve digits. It is None where the likelihood has no constant. `lead` is 1 in a stack.
    """

    name: str
    binary: bool
    counts: np.ndarray
    rows: np.ndarray
    peak: Tensor | None = None
    lead: int = 0

    stored_as = "counts"

    @classmethod
    def of_trials(
        cls, p: Link, successes: np.ndarray | float, trials: np.ndarray | float, log_density: RowDensity | None = None
    ) -> "Counts":
        """Rows of `successes` in `trials` at probability `p`. `log_density(p)` supplies any constant."""
        theta, flipped = probability(p)
        rows = np.broadcast_shapes(np.shape(successes), np.shape(trials), p.shape)
        if flipped.any():
            successes = np.where(flipped, trials - successes, successes)
        layout = theta.layout
        elements, shape = layout.by_run(theta.elements, layout.spaces[theta.name].shape)
        won, tried, count = group_sums([successes, trials, 1], elements, rows, shape)
        counts = np.stack([won, np.maximum(tried - won, 0)], axis=-1)
        pooled = cls(theta.name, True, counts, count, lead=int(layout.runs is not None))
        if log_density is None:
            return pooled
        best = pooled._best()
        at_rows = best[..., 0].ravel()[elements]
        at_best = layout.total(log_density(np.where(flipped, 1 - at_rows, at_rows)), math.prod(rows))
        return pooled._with_peak(at_best, best)

    @classmethod
    def of_categories(
        cls, p: Link, category: np.ndarray, counts: np.ndarray | float, log_density: RowDensity | None = None
    ) -> "Counts":
        """Rows that add `counts` to each `category` of the probability vector `p`, along a last axis."""
        theta = probability_vector(p)
        shape = theta.layout.spaces[theta.name].shape
        rows = np.broadcast_shapes(category.shape, np.shape(counts), theta.columns.shape)
        groups = theta.elements[..., 0] // shape[-1]
        [summed] = group_sums([counts], theta.elements + category, rows, shape)
        [count] = group_sums([1], groups, rows[:-1], shape[:-1])
        pooled = cls(theta.name, False, summed, count)
        if log_density is None:
            return pooled
        best = pooled._best()
        return pooled._with_peak(log_density(best.reshape(-1, shape[-1])[groups]).sum(), best)

    def _best(self) -> np.ndarray:
        """The probabilities at the maximum, where no row is impossible."""
        counts = np.where(self.counts.any(axis=-1, keepdims=True), self.counts, 1.0)
        return counts / counts.sum(axis=-1, keepdims=True)

    def _with_peak(self, log_likelihood: np.ndarray | float, at: np.ndarray) -> Self:
        return replace(self, peak=log_likelihood + self._shortfall(at))

    def _shortfall(self, probabilities: np.ndarray) -> np.ndarray:
        expected = self.counts.sum(axis=-1, keepdims=True) * probabilities
        return total(deviance(self.counts, expected), self.counts.ndim - self.lead)

    def at(self, probabilities: np.ndarray) -> np.ndarray:
        """The log-likelihood at a probability for every category."""
        if self.peak is not None:
            return self.peak - self._shortfall(probabilities)
        return total(xlogy(self.counts, probabilities), self.counts.ndim - self.lead)

    @cached_property
    def log_constant(self) -> float:
        """The part of the log-likelihood that no probability changes."""
        best = self._best()
        return float(self.at(best) - xlogy(self.counts, best).sum())

    @cached_property
    def tallies(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each category and then for their total: the distinct counts, and how many groups have each."""
        return [np.unique(x, return_counts=True) for x in (*self.counts.T, self.counts.sum(axis=-1))]

    def _probabilities(self, point: Point, xp: ModuleType) -> Tensor:
        theta = point[self.name]
        return xp.stack([theta, 1 - theta], axis=-1) if self.binary else theta

    @property
    def unknowns(self) -> frozenset[str]:
        return frozenset([self.name])

    def merge(self, other: Self) -> Self:
        merged = replace(
            self, counts=self.counts + other.counts, rows=self.rows + other.rows, lead=max(self.lead, other.lead)
        )
        if self.peak is None and other.peak is None:
            return merged
        best = merged._best()
        return merged._with_peak(self.at(best) + other.at(best), best)

    @property
    def pattern(self) -> Hashable:
        return Counts, self.name, self.peak is None

    def map_sums(self, change: Callable[..., np.ndarray], *others: Self) -> Self:
        sums = changed(("counts", "rows") + ("peak",) * (self.peak is not None), change, (self, *others))
        return replace(self, **sums, lead=self.lead + sums["counts"].ndim - self.counts.ndim)

    def grown(self, growth: Growth) -> Self:
        return replace(self, counts=growth.spread(self.name, self.counts), rows=growth.spread(self.name, self.rows))

    def log_likelihood(self, point: Point) -> np.ndarray:
        return self.at(self._probabilities(point, np))

    def log_terms(self, point: Point, layout: Layout) -> Terms:
        expected = self.counts.sum(axis=-1, keepdims=True) * self._probabilities(point, np)
        return Terms.by_element(layout, self.name, -deviance(self.counts, expected).sum(axis=-1))

    def log_kernel(self, point: Point, xp: ModuleType) -> Tensor:
        return (self.counts * xp.log(self._probabilities(point, xp))).sum()

    def rows_behind(self, name: str) -> np.ndarray:
        return self.rows

    def to_record(self) -> Record:
        form = {"unknown": self.name, "binary": self.binary}
        return {"form": form, "counts": self.counts, "rows": self.rows, "peak_log_likelihood": self.peak}

    @classmethod
    def from_record(cls, record: Record, model: HasLayout) -> Self:
        name, binary = record["form"]["unknown"], record["form"]["binary"]
        shape = model.layout.spaces[name].shape
        counts = shaped(record, "counts", (*shape, 2) if binary else shape)
        rows = shaped(record, "rows", counts.shape[:-1])
        peak = record["peak_log_likelihood"]
        return cls(name, binary, counts, rows, None if peak is None else float(peak))

    def describe(self) -> Described:
        named = (
            {"successes": self.counts[..., 0], "failures": self.counts[..., 1]}
            if self.binary
            else {"counts": self.counts}
        )
        return {key: (value, self.name) for key, value in ({"rows": self.rows} | named).items()}


@remembered
def probability(p: Link) -> tuple[Monomial, np.ndarray]:
    """The unknown θ behind a probability, and where the probability is 1 − θ."""
    link = forms.affine(p)
    term = forms.single_term(link)
    flipped = (term.weights[0] == -1) & (link.offset == 1)
    if term.function != "value" or not (flipped | (term.weights[0] == 1) & (link.offset == 0)).all():
        raise NotConjugate("a scaling or a shift")
    theta = Monomial(link.layout, link.unknowns, link.shape, term.columns[0, ...], np.ones(()))
    space = link.layout.spaces[theta.name]
    if space.lower < 0 or space.upper > 1:
        raise NotConjugate("a prior that reaches outside 0 to 1")
    return theta, np.asarray(flipped)


def probability_vector(p: Link) -> Monomial:
    if not (isinstance(p, Monomial) and p.whole_ndim == 1 and p.view == IDENTITY and np.all(p.coefficient == 1)):
        raise NotConjugate("anything but a whole Dirichlet vector")
    return p
