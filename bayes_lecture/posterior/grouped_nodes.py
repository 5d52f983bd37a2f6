"""Nodes of one outer unknown whose elements are independent groups. Every value then has a last axis of groups."""

from collections.abc import Iterable

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks
from bayes_lecture.conjugate.statistics.base import Point, Statistic, Terms
from bayes_lecture.data.unreduced import KeptRows
from bayes_lecture.model.graph.expression import Evaluator, Expression, NamedArrays
from bayes_lecture.model.graph.owners import NOBODY, SEVERAL, owners, row_by_row
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.model.ties import connected_sets
from bayes_lecture.quadrature import by_group

from .conditional import Conditional, Slice
from .nodes import Nodes
from .outer_unknowns import typical_value


class GroupedNodes(Nodes):
    """Raises `NotConjugate` unless every term of the density involves one group alone.

    The values leave out constants that belong to no group.
    """

    def __init__(self, conditional: Conditional, name: str) -> None:
        super().__init__(conditional, [name])
        self.groups = self.problem.layout.spaces[name].size
        self._typical = {name: typical_value(self.problem, name)}
        blocks = conditional.at(self._typical).blocks
        self._column_groups = self._connect(blocks)

        self._prior_terms = [self._formula(term, {}) for term in conditional.outer_terms if term.unknowns]
        if not all(kept.uses_pymc(rows) for kept in conditional.submodel.kept_rows for rows in kept.batches):
            raise NotConjugate("rows that imply a parameter")
        self._row_terms = [
            self._formula(kept.log_density(rows), kept.values_for(rows), np.isnan(rows.values))
            for kept in conditional.submodel.kept_rows
            for rows in kept.batches
        ]
        self._require_independence()

    def _require_independence(self) -> None:
        """The graph has shown it. This holds the blocks to it: some groups move, and no other group's value may."""
        [typical] = (x.ravel() for x in self._typical.values())
        bits = np.arange(self.groups.bit_length())[:, None]
        has_bit = (np.arange(self.groups) >> bits) % 2 == 1
        is_moved = np.vstack([np.zeros(self.groups, bool), has_bit, ~has_bit])
        values = self.values(np.where(is_moved, 0.99 * typical, typical), self.log_evidence)
        if not np.all(is_moved | np.isclose(values, values[0], rtol=1e-9, atol=1e-9, equal_nan=True)):
            raise NotConjugate("a block that ties the groups together")

    def _connect(self, blocks: Blocks) -> np.ndarray:
        """The group of each column. An inner element is in the group of the outer one that its rows tie it to."""
        layout, priors = self.problem.layout, blocks.priors.values()
        for prior in priors:
            has_parents = prior.distribution is not None and self.conditional.inner[prior.name].parents
            if has_parents or prior.space.zero_sum_ndim:
                raise NotConjugate("a prior that cannot be told apart by group")
        statistics = [*blocks.statistics, *(rows for prior in priors for rows in prior.rows)]
        components = connected_sets([statistic.tied_columns() for statistic in statistics], layout.size)
        own = components[layout.joined_columns(self.names)]
        if len(np.unique(own)) < self.groups:
            raise NotConjugate("rows that tie the groups together")
        group_of_component = np.full(layout.size, NOBODY)
        group_of_component[own] = np.arange(self.groups)
        return group_of_component[components]

    def groups_of_unknown(self, name: str) -> np.ndarray:
        return self._column_groups[self.problem.layout.columns(name)]

    def groups_of(self, expression: Expression, inputs: NamedArrays) -> np.ndarray:
        groups = {name: self.groups_of_unknown(name) for name in self.conditional.submodel.names}
        try:
            return owners(expression, self.problem.values | dict(inputs) | self._typical, groups)
        except ValueError:
            # A check of the parameters does not line up with the rows.
            return np.array(SEVERAL)

    def _formula(
        self, log_density: Expression, inputs: NamedArrays, is_missing: np.ndarray | None = None
    ) -> tuple[Expression, NamedArrays, np.ndarray]:
        """A log density before any sum over its rows, what it needs, and the group of each row."""
        while log_density.kind == "sum":
            log_density = log_density.inputs[0]
        log_density = row_by_row(log_density)
        groups = self.groups_of(log_density, inputs)
        if np.any(groups == SEVERAL):
            raise NotConjugate("a term that involves several groups")
        if is_missing is not None and is_missing.any():
            groups = np.where(is_missing.any(axis=tuple(range(groups.ndim, is_missing.ndim))), NOBODY, groups)
        return log_density, inputs, groups.ravel()

    def _of_formulas(
        self, formulas: Iterable[tuple[Expression, NamedArrays, np.ndarray]], point: NamedArrays
    ) -> np.ndarray:
        total = np.zeros((len(point[self.names[0]]), self.groups))
        for expression, inputs, groups in formulas:
            values = Evaluator(self.problem.values | dict(inputs) | dict(point), self.conditional.outer)(expression)
            total = total + self._summed(values.reshape(len(values), -1), groups)
        return total

    def _of_terms(self, terms: Iterable[Terms]) -> np.ndarray:
        sums = (self._summed(np.atleast_2d(values), self._column_groups[columns]) for values, columns in terms)
        return sum(sums, np.zeros(self.groups))

    def _summed(self, values: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """From (node, term) to (node, group). The terms of nobody are summed last, and dropped."""
        return by_group.sums(values.T, groups % (self.groups + 1), self.groups + 1)[:-1].T

    def log_prior(self, x: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return self._of_formulas(self._prior_terms, self.point(x))

    def log_evidence(self, piece: Slice) -> np.ndarray:
        """By Bayes' rule at one point, as for a whole block."""
        blocks = piece.blocks
        of_blocks = self._of_terms(terms for block in blocks for terms in block.log_normaliser_terms())
        return of_blocks + self._of_rows(blocks.unattached, blocks.fixed)

    def log_density(self, piece: Slice, inner: Point) -> np.ndarray:
        return self._of_terms(terms for block in piece.blocks for terms in block.log_terms(inner))

    def log_likelihood(self, piece: Slice, inner: Point) -> np.ndarray:
        return self._of_rows(piece.blocks.statistics, {**piece.blocks.fixed, **inner})

    def _of_rows(self, statistics: Iterable[Statistic], point: Point) -> np.ndarray:
        reduced = (x for x in statistics if not isinstance(x, KeptRows))
        of_statistics = self._of_terms(x.log_terms(point, self.problem.layout) for x in reduced)
        return of_statistics + self._of_formulas(
            self._row_terms, {name: point[name] for name in self.conditional.outer}
        )
