"""Each group's likelihood as a function of its effect: as the model writes it, or by a GLM's shorter formula.

Both are given a `point` of the shared unknowns at some nodes, and each effect's prior `mean` and `sd` there.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from bayes_lecture.conjugate.statistics import Statistic
from bayes_lecture.cubature.canonical import CanonicalRows
from bayes_lecture.cubature.effects import GroupLikelihood
from bayes_lecture.model import laws
from bayes_lecture.model.graph.description import Variable
from bayes_lecture.model.graph.expression import Evaluator, Expression, NamedArrays
from bayes_lecture.model.graph.linearity import is_affine, log_odds, logarithm
from bayes_lecture.model.graph.owners import NOBODY
from bayes_lecture.model.links.forms import padded
from bayes_lecture.model.problem import Problem, law_of

_LOGISTIC = (laws.BERNOULLI, laws.BINOMIAL, laws.NEGATIVE_BINOMIAL)
_ONE = Expression("constant", "", 0, value=np.ones(()))
# Stands for an infinite η, as that of an exposure of zero is.
_VAST = 1e3


def summing(groups: np.ndarray, count: int) -> sparse.csr_array:
    """The matrix that adds up terms by group, and leaves out those of nobody."""
    terms = np.flatnonzero(groups != NOBODY)
    return sparse.csr_array((np.ones(len(terms)), (groups[terms], terms)), shape=(count, len(groups)))


@dataclass(frozen=True, eq=False)
class GroupedRows:
    """A batch of a variable's rows: their log density, the `inputs` that it needs, and the group of each."""

    variable: Variable
    log_density: Expression
    inputs: NamedArrays
    groups: np.ndarray
    group_count: int

    @cached_property
    def summing(self) -> sparse.csr_array:
        return summing(self.groups.ravel(), self.group_count)


@dataclass(frozen=True, eq=False)
class AsWritten(GroupLikelihood):
    """From PyMC's log density of the `rows`, and from `statistics` of the effect `name` alone."""

    problem: Problem
    name: str
    rows: Sequence[GroupedRows]
    statistics: Sequence[Statistic]
    point: NamedArrays
    mean: np.ndarray
    sd: np.ndarray

    blur = 1.0

    def at(self, nodes: np.ndarray) -> Self:
        point = {name: x[nodes] for name, x in self.point.items()}
        return replace(self, point=point, mean=self.mean[nodes], sd=self.sd[nodes])

    @cached_property
    def _evaluators(self) -> list[Evaluator]:
        return [Evaluator({**x.inputs, **self.point}, frozenset([*self.point, self.name])) for x in self.rows]

    def __call__(self, v: np.ndarray) -> np.ndarray:
        own = {self.name: (self.mean + self.sd * v).reshape(len(v), *self.problem.shapes[self.name])}
        layout, total = self.problem.layout, np.zeros(v.shape)
        for rows, evaluate in zip(self.rows, self._evaluators, strict=True):
            # What does not depend on the effects, such as X @ beta, is computed once.
            evaluate.values = {**evaluate.values, **own}
            evaluate.results = {x: known for x, known in evaluate.results.items() if self.name not in x.unknowns}
            total += (rows.summing @ evaluate(rows.log_density).reshape(len(v), -1).T).T
        for values, columns in (statistic.log_terms(own, layout) for statistic in self.statistics):
            groups = np.where(layout.holds(self.name, columns), columns - layout.starts[self.name], NOBODY)
            total += (summing(groups, v.shape[1]) @ values.T).T
        return total

    def first_guess(self) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros(self.mean.shape), np.full(self.mean.shape, 0.3)

    def derivatives(self, v: np.ndarray, spacing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        before, here, after = self(v - spacing), self(v), self(v + spacing)
        return (after - before) / (2 * spacing), (before + after - 2 * here) / spacing**2


def _stacked(parts: Sequence[np.ndarray]) -> np.ndarray:
    """The rows of several batches. Some may have one column for all nodes."""
    nodes = max(x.shape[1] for x in parts)
    return np.ascontiguousarray(np.vstack([np.broadcast_to(x, (len(x), nodes)) for x in parts]))


class _Terms(NamedTuple):
    """A variable's rows as counts in some trials, with η for their log odds or log rate."""

    is_logistic: bool
    counts: Expression
    trials: Expression
    eta: Expression


def _as_terms(variable: Variable, name: str) -> _Terms | None:
    """None unless η is affine in the effect `name`, which acts through nothing else."""
    law, y = law_of(variable), Expression("data", variable.name, variable.value.ndim)
    if law is laws.POISSON:
        terms = _Terms(False, y, _ONE, logarithm(variable.inputs[0]))
    elif law in _LOGISTIC and (eta := log_odds(variable.inputs[-1], name)):
        terms = _Terms(True, y, _ONE if law is laws.BERNOULLI else variable.inputs[0], eta)
    else:
        return None
    return terms if is_affine(terms.eta, name) and name not in terms.trials.unknowns else None


@dataclass(frozen=True, eq=False)
class Glm:
    """Rows that are all logistic, or all Poisson. A negative binomial's are logistic."""

    problem: Problem
    name: str
    batches: Sequence[tuple[GroupedRows, _Terms]]

    @classmethod
    def of(cls, problem: Problem, name: str, rows: Sequence[GroupedRows]) -> Self | None:
        batches = [(own, terms) for own in rows if (terms := _as_terms(own.variable, name))]
        is_glm = len(batches) == len(rows) and len({terms.is_logistic for _, terms in batches}) == 1
        return cls(problem, name, batches) if is_glm else None

    @cached_property
    def _groups(self) -> np.ndarray:
        return np.concatenate([rows.groups[rows.groups != NOBODY] for rows, _ in self.batches])

    @cached_property
    def _summing(self) -> sparse.csr_array:
        return summing(self._groups, self.batches[0][0].group_count)

    def at(self, point: NamedArrays, mean: np.ndarray, sd: np.ndarray) -> CanonicalRows:
        batches = [self._arrays(*batch, point, mean, sd) for batch in self.batches]
        arrays = map(_stacked, zip(*batches, strict=True))
        return CanonicalRows(self.batches[0][1].is_logistic, self._groups, self._summing, *arrays)

    @np.errstate(invalid="ignore")
    def _arrays(
        self, rows: GroupedRows, terms: _Terms, point: NamedArrays, mean: np.ndarray, sd: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """The counts, trials, offsets and slopes of the rows that belong to a group, as (row, node)."""

        def by_row(expression: Expression, effect: np.ndarray = mean) -> np.ndarray:
            values = {**rows.inputs, **point, self.name: effect.reshape(-1, *self.problem.shapes[self.name])}
            found = np.asarray(Evaluator(values, frozenset([*point, self.name]))(expression), float)
            found = padded(found if expression.unknowns else found[None], rows.groups.ndim, lead=1)
            return np.broadcast_to(found, (len(found), *rows.groups.shape))[:, rows.groups != NOBODY].T

        counts, trials, offset = map(by_row, (terms.counts, terms.trials, terms.eta))
        slope = by_row(terms.eta, mean + sd) - offset
        if (is_certain := np.isinf(offset)).any():
            offset, slope = np.where(is_certain, _VAST * np.sign(offset), offset), np.where(is_certain, 0.0, slope)
        if law_of(rows.variable) is laws.NEGATIVE_BINOMIAL:
            # It counts the failures before n successes.
            return counts, counts + trials, -offset, -slope
        return counts, trials, offset, slope
