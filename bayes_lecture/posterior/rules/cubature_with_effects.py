"""Cubature with one small integral for each group inside it, as a multilevel logistic model needs."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Self

import numpy as np

from bayes_lecture.cubature.effects import EffectGrid
from bayes_lecture.cubature.target import Target
from bayes_lecture.cubature.with_effects import WithEffects
from bayes_lecture.model import laws
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.model.problem import law_of
from bayes_lecture.posterior.chart import Chart
from bayes_lecture.posterior.charted_density import ChartedDensity
from bayes_lecture.posterior.clues.obstacle import NotIntegrable
from bayes_lecture.posterior.conditional import Conditional
from bayes_lecture.posterior.group_effects import GroupEffects
from bayes_lecture.posterior.nodes import NodeFunction, Nodes
from bayes_lecture.posterior.outer_unknowns import conditional_for_any_node
from bayes_lecture.posterior.row_likelihood import RowLikelihood
from bayes_lecture.posterior.rule import OuterUniforms
from bayes_lecture.posterior.submodel import Submodel
from bayes_lecture.text.steps import Step

from .cubature import MOST_SCALARS, Cubature, in_some_chart

# The last is for a vast spread, under which the likelihood of a group with no failures is a wall.
_GRIDS = (EffectGrid(6, 15), EffectGrid(6.5, 21), EffectGrid(7.5, 30), EffectGrid(9, 60, halvings=5))
# The share of the tolerance that the groups' own integrals may use.
_SHARE = 0.1
_TRIALS = 96
_ROUGH = 0.05
# Without one of its rows, a group's posterior may be far wider than with it.
_GRIDS_OF_ROWS = (EffectGrid(8, 25), EffectGrid(13, 55), EffectGrid(20, 161))
_MANY_GROUPS = 8


class _SharedDensity(ChartedDensity):
    """Of the unknowns that the groups share, with the effects integrated out."""

    def __init__(self, effects: GroupEffects, chart: Chart, grid: EffectGrid) -> None:
        super().__init__(effects.nodes, chart)
        self.effects, self.grid = effects, grid

    @property
    def target(self) -> Target:
        """Each point costs dozens of passes over the rows, so the search starts smaller."""
        return replace(super().target, starts=18)

    def _whole_nodes(self, u: np.ndarray) -> np.ndarray:
        return self.effects.nodes_at(self.chart.nodes(u), 0.0)

    def _log_prior(self, u: np.ndarray) -> np.ndarray:
        shared, log_jacobian = self.chart.with_jacobian(u)
        return self.effects.log_prior(shared) + log_jacobian

    def _log_likelihood(self, u: np.ndarray) -> np.ndarray:
        return self.effects.log_evidence(self.chart.nodes(u), self.grid)

    def _explains(self, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
        """A group's integral that has failed is no edge of the model."""
        x = self._whole_nodes(outside)
        is_zero = ~np.isfinite(self.nodes.log_prior(x) + self.nodes.values(x, self.nodes.log_evidence))
        return is_zero & super()._explains(inside, outside)


class CubatureWithEffects(Cubature):
    order = 29

    def __init__(self, effects: GroupEffects, chart: Chart) -> None:
        self.effects, tolerance = effects, effects.problem.tolerance
        # A rough integral shows where the mass is, and so how fine the groups' grids must be.
        super().__init__(_SharedDensity(effects, chart, _GRIDS[0]), _ROUGH)
        shared = chart.nodes(self.integral.draw(_TRIALS, np.random.default_rng(0)))
        if not effects.is_sound_at(shared):
            raise NotIntegrable(f"a group's density of {effects.name} is not log-concave, and may have two peaks")
        finest = effects.log_evidence(shared, _GRIDS[-1].doubled())
        for grid in _GRIDS:
            own_error = 2 * float(np.mean((effects.log_evidence(shared, grid) - finest) ** 2)) ** 0.5
            if own_error <= _SHARE * tolerance:
                break
        else:
            raise NotIntegrable(f"the integrals over {effects.name} for each group do not converge")
        if grid != _GRIDS[0]:
            self.integral.replace_target(_SharedDensity(effects, chart, grid).target)
        self._refine(tolerance, spent=own_error)
        # A cdf needs a finer grid than a total does.
        self._grid = grid.doubled()
        self.joint = WithEffects(self.integral, self._quantiles, effects.count, self.error)

    def _quantiles(self, u: np.ndarray, levels: np.ndarray) -> np.ndarray:
        return self.effects.at_levels(self.chart.nodes(u), levels, self._grid)

    @classmethod
    def solve(cls, submodel: Submodel) -> Self:
        if (effects := _effects_of(submodel)) is None or not _is_worth_it(effects):
            raise NotConjugate("")
        given = f"with one integral for each element of {effects.name}, "
        return in_some_chart(effects.nodes, effects.nodes.names[:-1], lambda chart: cls(effects, chart), given)

    def is_costly(self, name: str) -> bool:
        return name == self.effects.name

    def nodes_at(self, points: np.ndarray) -> np.ndarray:
        u, effects = np.hsplit(points, [self.chart.ndim])
        return np.hstack([self.chart.nodes(u), effects])

    def _row_means_at(self, u: np.ndarray, rows: RowLikelihood) -> np.ndarray:
        shared, found = self.chart.nodes(u), np.full((len(u), len(rows)), np.nan)
        for grid in _GRIDS_OF_ROWS:
            if len(waiting := np.flatnonzero(np.isnan(found).any(axis=1))):
                found[waiting] = self.effects.log_means(shared[waiting], grid, rows)
        return found

    def outer_uniforms(self, x: np.ndarray, rng: np.random.Generator) -> OuterUniforms:
        """The effects are independent given the rest."""
        shared, count = super().outer_uniforms(x, rng), self.effects.count
        own = self.effects.levels_of(x, self._grid), np.arange(x.shape[1])[-count:], *np.ones((2, count), bool)
        return OuterUniforms(*(np.concatenate(pair, axis=-1) for pair in zip(shared, own, strict=True)))

    def maximise(self, function: NodeFunction, axes: np.ndarray, within_support: bool) -> np.ndarray:
        """Not searched for. A hierarchy's joint mode is unbounded, or else depends on how it is written."""
        return np.full(len(axes), np.nan)

    def description(self) -> str:
        return f"by cubature over {' and '.join(self.chart.names)}, and quadrature over each {self.effects.name}"

    def derivation(self) -> Iterator[Step]:
        yield from super().derivation()
        sentence = (
            f"Given the rest of η, the elements of {self.effects.name} are independent, and are integrated one by one."
        )
        yield Step("Groups", sentence, ("p(y | rest) = Π ∫ p(group's rows | z, rest) p(z | rest) dz",))


def _effects_of(submodel: Submodel) -> GroupEffects | None:
    """The largest Normal unknown that only rows depend on, each on one element."""
    unknowns, spaces = submodel.unknowns, submodel.problem.layout.spaces
    if len(unknowns) < 2 or any(variable.discrete for variable in unknowns.values()):
        return None
    used = frozenset[str]().union(
        *(x.parents for x in unknowns.values()), *(x.unknowns for x in submodel.potentials.values())
    )
    normal = [name for name, x in unknowns.items() if law_of(x) is laws.NORMAL and name not in used]
    for name in sorted(normal, key=lambda name: -spaces[name].size):
        if spaces[name].size > 2:
            with suppress(NotConjugate):
                shared = [other for other in unknowns if other != name]
                return GroupEffects(Nodes(Conditional(submodel, submodel.names), [*shared, name]))
    return None


def _is_worth_it(effects: GroupEffects) -> bool:
    """Whether plain cubature, which comes next and finds estimates too, would be slower or could not be used."""
    problem, spaces = effects.problem, effects.problem.layout.spaces
    outer = conditional_for_any_node(effects.nodes.conditional.submodel).outer
    if effects.name not in outer:
        return False
    has_spread = any(spaces[name].lower >= 0 for name in outer)
    if has_spread and (effects.glm or effects.count >= _MANY_GROUPS):
        return True
    return Chart(problem, [name for name in spaces if name in outer]).ndim > MOST_SCALARS


RULE = CubatureWithEffects
