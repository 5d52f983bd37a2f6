"""A Normal effect for each group, under any likelihood in which each row involves one group alone."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from bayes_lecture.cubature.effects import EffectGrid, Effects, GroupLikelihood
from bayes_lecture.data.unreduced import KeptRows
from bayes_lecture.model.graph.owners import NOBODY, SEVERAL, owners, row_by_row
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.quadrature import by_group

from .group_likelihoods import AsWritten, Glm, GroupedRows
from .nodes import Nodes
from .row_likelihood import RowLikelihood, of_the_others

_NUMBERS_AT_ONCE = 2**16


class GroupEffects:
    """The effect is the last of the `nodes`' unknowns. The values of the others are `shared`, as (node, axis).

    Raises `NotConjugate` unless the groups are independent given those.
    """

    def __init__(self, nodes: Nodes) -> None:
        self.nodes, self.problem, self.name = nodes, nodes.problem, nodes.names[-1]
        self.count = self.problem.layout.spaces[self.name].size
        involved = [x for x in nodes.conditional.statistics if self.name in x.unknowns]
        self._statistics = [x for x in involved if not isinstance(x, KeptRows)]
        if any(x.unknowns != {self.name} for x in self._statistics):
            raise NotConjugate("rows that are reduced together with other unknowns")
        self._rows = [term for kept in involved if isinstance(kept, KeptRows) for term in self._terms_of(kept)]
        self.glm = None if self._statistics else Glm.of(self.problem, self.name, self._rows)
        self._nodes_at_once = _NUMBERS_AT_ONCE // (self.count + sum(x.groups.size for x in self._rows)) + 1

    def _terms_of(self, kept: KeptRows) -> Iterator[GroupedRows]:
        numbers = {self.name: np.arange(self.count).reshape(self.problem.shapes[self.name])}
        for rows in kept.batches:
            log_density, inputs = row_by_row(kept.log_density(rows)), self.problem.values | kept.values_for(rows)
            try:
                groups = owners(log_density, inputs, numbers)
            except ValueError:
                # A check of the parameters does not line up with the rows.
                groups = np.array(SEVERAL)
            if rows.implied or np.any(groups == SEVERAL):
                raise NotConjugate("a row that involves several groups")
            is_missing = np.isnan(rows.values).any(axis=tuple(range(groups.ndim, rows.values.ndim)))
            yield GroupedRows(kept.variable, log_density, inputs, np.where(is_missing, NOBODY, groups), self.count)

    def _prior(self, shared: np.ndarray) -> list[np.ndarray]:
        """Each effect's prior mean and sd, as (node, group)."""
        point, shape = self._point(shared), self.problem.shapes[self.name]
        found = []
        for parameter in self.problem.description.unknowns[self.name].inputs:
            values = np.asarray(self.problem.evaluate(parameter, point, frozenset(point)))
            if parameter.unknowns:
                values = values.reshape((len(shared), *(1,) * (len(shape) - parameter.ndim), *values.shape[1:]))
            found.append(np.broadcast_to(values, (len(shared), *shape)).reshape(len(shared), self.count))
        return found

    def _point(self, shared: np.ndarray) -> dict[str, np.ndarray]:
        return self.problem.layout.split(shared, self.nodes.names[:-1])

    def nodes_at(self, shared: np.ndarray, v: np.ndarray | float) -> np.ndarray:
        """Whole nodes, with each effect v prior sds from its prior mean."""
        mean, sd = self._prior(shared)
        return np.hstack([shared, mean + sd * v])

    def _as_written(self, shared: np.ndarray) -> GroupLikelihood:
        mean, sd = self._prior(shared)
        return AsWritten(self.problem, self.name, self._rows, self._statistics, self._point(shared), mean, sd)

    def _likelihood(self, shared: np.ndarray) -> GroupLikelihood:
        return self.glm.at(self._point(shared), *self._prior(shared)) if self.glm else self._as_written(shared)

    def _in_pieces(self, shared: np.ndarray) -> Iterator[tuple[slice, Effects]]:
        for start in range(0, len(shared), self._nodes_at_once):
            some = slice(start, start + self._nodes_at_once)
            yield some, Effects(self._likelihood(shared[some]))

    @np.errstate(all="ignore")
    def log_prior(self, shared: np.ndarray) -> np.ndarray:
        """Of the shared unknowns alone."""
        of_effects = -np.log(np.sqrt(2 * np.pi) * self._prior(shared)[1]).sum(axis=1)
        return self.nodes.log_prior(self.nodes_at(shared, 0.0)) - of_effects

    @np.errstate(all="ignore")
    def log_evidence(self, shared: np.ndarray, grid: EffectGrid) -> np.ndarray:
        """log p(data | shared unknowns). It is NaN where some group's top was not found."""
        tops, beyond = np.empty((len(shared), self.count)), np.empty(len(shared))
        for some, effects in self._in_pieces(shared):
            tops[some] = effects.top
            beyond[some] = np.where(effects.is_found, effects.log_integrals(grid).sum(axis=1), np.nan)
        return self.nodes.values(self.nodes_at(shared, tops), self.nodes.log_evidence) + beyond

    @np.errstate(all="ignore")
    def at_levels(self, shared: np.ndarray, levels: np.ndarray, grid: EffectGrid) -> np.ndarray:
        """The effects at some levels of their posteriors' cdfs, given as (any, node, group)."""
        mean, sd = self._prior(shared)
        pieces = [effects.quantiles(grid, levels[:, some]) for some, effects in self._in_pieces(shared)]
        return mean + sd * np.hstack(pieces)

    @np.errstate(all="ignore")
    def levels_of(self, x: np.ndarray, grid: EffectGrid) -> np.ndarray:
        """Where the effects of whole nodes lie in their posteriors' cdfs."""
        shared, own = np.hsplit(x, [-self.count])
        mean, sd = self._prior(shared)
        v = (own - mean) / sd
        return np.vstack([effects.cdf(grid, v[some]) for some, effects in self._in_pieces(shared)])

    @np.errstate(all="ignore")
    def log_means(self, shared: np.ndarray, grid: EffectGrid, rows: RowLikelihood) -> np.ndarray:
        """Each row's, given the shared unknowns, as (node, row). It is NaN where the grid will not do."""
        numbers = {self.name: np.arange(self.count).reshape(self.problem.shapes[self.name])}
        groups = rows.groups(lambda x, inputs: owners(x, self.problem.values | dict(inputs), numbers))
        found, own = [], groups[rows.chosen]
        for some, effects in self._in_pieces(shared):
            both = partial(self._of_groups_and_rows, shared[some], self._likelihood(shared[some]), rows, groups)
            totals = effects.log_totals(grid, both, np.append(np.arange(self.count), own))
            found.append(totals[:, self.count :] - totals[:, own])
        return np.vstack(found)

    def _of_groups_and_rows(
        self, shared: np.ndarray, likelihood: GroupLikelihood, rows: RowLikelihood, groups: np.ndarray, v: np.ndarray
    ) -> np.ndarray:
        """The log likelihood of each group, and then that of each row's group with the row added, or left out."""
        logs = rows.at(self.nodes.point(self.nodes_at(shared, v)))
        if rows.power > 0:
            whole = likelihood(v)
            return np.hstack([whole, (whole[:, groups] + logs)[:, rows.chosen]])
        # Far out, a row's own term would swamp the others', so it is never added only to be taken away.
        whole, without = by_group.sums(logs.T, groups, self.count).T, of_the_others(logs, groups)
        if sum(self.name in x.parents for x in self.nodes.conditional.submodel.observed.values()) > 1:
            of_other_variables = likelihood(v) - whole
            whole, without = whole + of_other_variables, without + of_other_variables[:, groups]
        return np.hstack([whole, without[:, rows.chosen]])

    def is_sound_at(self, shared: np.ndarray) -> bool:
        """Whether each group has one peak, and the groups' terms add up to the model's own likelihood."""
        v = np.random.default_rng(0).normal(0, 0.1, (2, len(shared), self.count))
        whole = [self.nodes.values(self.nodes_at(shared, each), self.nodes.log_evidence) for each in v]
        by_groups = [self._likelihood(shared)(each).sum(axis=1) for each in v]
        adds_up = np.allclose(np.subtract(*whole), np.subtract(*by_groups), rtol=1e-7, atol=1e-6)
        return adds_up and all(
            x.is_found.all() and (self.glm or x.is_log_concave()) for _, x in self._in_pieces(shared)
        )
