"""Adaptive quadrature over one or two continuous scalars, or over one in each of many independent groups."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import combinations, compress
from typing import Self

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks
from bayes_lecture.conjugate.statistics.moments import TooStiff
from bayes_lecture.distributions import Distribution
from bayes_lecture.domains import BadValue
from bayes_lecture.model.graph.expression import Expression
from bayes_lecture.model.graph.owners import NOBODY, SEVERAL
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.posterior.clues import jumps, state_tails
from bayes_lecture.posterior.clues.concavity import is_log_concave
from bayes_lecture.posterior.clues.obstacle import NotIntegrable
from bayes_lecture.posterior.clues.preconditions import has_fixed_interval
from bayes_lecture.posterior.components import Components
from bayes_lecture.posterior.conditional import Conditional
from bayes_lecture.posterior.grouped_nodes import GroupedNodes
from bayes_lecture.posterior.nodes import NodeFunction, Nodes
from bayes_lecture.posterior.outer_density import OuterDensity
from bayes_lecture.posterior.outer_unknowns import conditional_on, never_conjugate
from bayes_lecture.posterior.row_likelihood import RowLikelihood
from bayes_lecture.posterior.row_means import Survey, at_nodes, is_beyond_nodes, is_plain
from bayes_lecture.posterior.rule import OuterUniforms, Quantity, Rule, steps_before_integrating
from bayes_lecture.posterior.submodel import Submodel
from bayes_lecture.posterior.sums.choice import LIMITS_INSIDE, discrete_unknowns
from bayes_lecture.posterior.sums.tails import far_enough
from bayes_lecture.quadrature import by_group, row_means
from bayes_lecture.quadrature.grid import ERROR
from bayes_lecture.quadrature.layers import Layers
from bayes_lecture.quadrature.marginals import marginal
from bayes_lecture.quadrature.missed_mass import missed_mass
from bayes_lecture.quadrature.mixtures import mixture
from bayes_lecture.quadrature.optimum import Objective, is_higher_outside, maximise
from bayes_lecture.quadrature.refinement import with_jumps
from bayes_lecture.text.steps import Step, listed

MOST_SCALARS = 2
MOST_GROUPS_AT_ONCE = 10_000


class Quadrature(Rule):
    method = "quadrature"
    order = 20
    error = ERROR

    def __init__(self, nodes: Nodes) -> None:
        self.nodes, self.density = nodes, OuterDensity(nodes)
        self.integral = self.density.integrate()
        self.density.require_proper_blocks(nodes.point(self.heaviest))
        state_tails.require_proper(self)
        self.log_normaliser = self.integral.log_total
        self.evidence_error = self.integral.error + nodes.conditional.submodel.rounding
        if nodes.groups > 1:
            self.log_normaliser += self._constant_of_no_group()

    @classmethod
    def solve(cls, submodel: Submodel) -> Self:
        if len(discrete_unknowns(submodel)) == len(submodel.names):
            raise NotConjugate("")
        return far_enough(submodel, cls._by_any_choice)

    @classmethod
    def _by_any_choice(cls, submodel: Submodel) -> Self:
        failure = None
        for nodes in _cheapest_first(submodel):
            try:
                return cls(nodes)
            except TooStiff:
                # Only at some nodes, as where a log sd has a slope. Cubature does not reduce such rows.
                failure = f"quadrature over {' and '.join(sorted(nodes.names))} meets sds too far apart for rounding"
            except NotConjugate as obstacle:
                failure = f"quadrature over {' and '.join(sorted(nodes.names))} fails: {obstacle}"
                # Otherwise the rest only looked conjugate at the one point that was tried, and another choice may do.
                if isinstance(obstacle, NotIntegrable):
                    raise NotIntegrable(failure) from None
        raise NotConjugate(failure or _why_no_choice(submodel))

    def _constant_of_no_group(self) -> float:
        """What the whole density has beyond its groups' own terms."""
        x = self.heaviest[None]
        [whole] = self.log_weight(x)
        if not np.isfinite(whole):
            raise ValueError("the model's density is zero: a hyperparameter is invalid, or some row is impossible")
        return float(whole - self.density.log_density(x).sum())

    @cached_property
    def heaviest(self) -> np.ndarray:
        return self.integral.grid.x[self.integral.grid.densest].ravel()

    def weighted_nodes(self) -> tuple[np.ndarray, np.ndarray]:
        """With many groups, a node has the weight of its heaviest one."""
        layers = Layers(self.integral.grid)
        return layers.x, layers.weights.max(axis=1)

    @cached_property
    def _components(self) -> Components:
        return Components(self.nodes)

    def mix(self, quantity: Quantity) -> Distribution:
        expressions = [expression for expression, _ in quantity.sources]
        own_jumps = jumps.of_expressions(self.nodes.problem, expressions, quantity.inputs, self.nodes.names)
        grid = with_jumps(self.integral.grid, self.density.by_axis(own_jumps))
        is_smooth = self._is_smooth and all(map(self._is_link, expressions))
        return mixture(grid, self._components.of(quantity.given), self._groups_of(quantity), is_smooth)

    @cached_property
    def _is_smooth(self) -> bool:
        """Whether there is one hill, and the outer unknowns reach the rows only through powers and sums."""
        submodel = self.nodes.conditional.submodel
        has_only_links = not submodel.kept_rows and not self.nodes.conditional.numeric
        return has_only_links and self.integral.has_one_hill and not discrete_unknowns(submodel)

    def _is_link(self, expression: Expression) -> bool:
        try:
            self.nodes.problem.interpreter()(expression)
        except NotConjugate:
            return False
        return True

    def _groups_of(self, quantity: Quantity) -> np.ndarray:
        """The group of each of its rows. One of no group is the same at every node, so any group's nodes will do."""
        found = np.array(NOBODY)
        for expression, whole_ndim in quantity.sources:
            own = self.nodes.groups_of(expression, quantity.inputs)
            rows_shape = own.shape[: max(own.ndim - whole_ndim, 0)]
            for groups in np.moveaxis(own.reshape(*rows_shape, -1), -1, 0):
                if np.any((groups == SEVERAL) | ((groups != found) & (np.minimum(groups, found) != NOBODY))):
                    raise NotConjugate("a combination of groups that are integrated apart")
                found = np.maximum(found, groups)
        return np.maximum(found, 0)

    def log_means(self, rows: RowLikelihood) -> np.ndarray:
        groups = rows.groups(self.nodes.groups_of)
        found = row_means.log_means(
            self.integral, lambda x, some: at_nodes(self, rows.only(some), x), groups, is_plain(self, rows)
        )
        return np.where(is_beyond_nodes(self, rows, Survey(*row_means.survey(self.integral)), groups), np.nan, found)

    def marginal(self, name: str) -> Distribution:
        if name in self.nodes.names:
            elements = self.nodes.point(np.arange(len(self.nodes.axis_names)))[name]
            return state_tails.of_outer(marginal(self.integral, elements), self, np.arange(len(self.heaviest)))
        groups = np.maximum(self.nodes.groups_of_unknown(name), 0)
        found = mixture(self.integral.grid, self._components.of_unknown(name), groups, self._is_smooth)
        return state_tails.of_inner(found, self, name)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.integral.draw(np.tile(np.arange(self.nodes.groups), count), rng).reshape(count, -1)

    def weighted_draws(self, batch: int, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        if self.nodes.groups > 1:
            return super().weighted_draws(batch, count, rng)
        return self.integral.weighted_draws(rng.random((count, self.integral.grid.ndim)))

    def outer_uniforms(self, x: np.ndarray, rng: np.random.Generator) -> OuterUniforms:
        ndim, groups = self.integral.grid.ndim, np.tile(np.arange(self.nodes.groups), len(x))
        is_conditional = np.tile(np.arange(ndim) > 0, self.nodes.groups)
        values = self.integral.uniforms(x.reshape(-1, ndim), groups).reshape(x.shape)
        return OuterUniforms.one_for_each_axis(values, is_conditional)

    def maximise(self, function: NodeFunction, axes: np.ndarray, within_support: bool) -> np.ndarray:
        objective = self._objective(function, axes[: self.integral.grid.ndim])
        best = maximise(objective)
        if not within_support:
            best[is_higher_outside(objective, best)] = np.nan
        x = self.heaviest.copy()
        x[axes] = best.ravel()
        return x

    def _objective(self, function: NodeFunction, axes: np.ndarray) -> Objective:
        """Over the flagged axes of the integral. One that is left out stays at the heaviest node's value."""
        integral, integrand, columns = self.integral, self.integral.integrand, [*np.flatnonzero(axes), -1]

        def filled(x: np.ndarray) -> np.ndarray:
            return x if axes.all() else np.where(axes, x[:, :1], self.heaviest)

        def as_points(points: np.ndarray) -> np.ndarray:
            return by_group.points(filled(points[:, :-1]), by_group.groups_of(points))

        of_points = self.density.of_points(function)
        return Objective(
            lambda points: of_points(as_points(points)),
            tuple(compress(integral.intervals, axes)),
            replace(integrand.clues, ingredients=lambda x: integrand.clues.ingredients(filled(x))),
            lambda inside, outside: integrand.explains(as_points(inside), as_points(outside)),
            integral.main.points[:, columns],
            integral.main.widths[:, axes],
            integral.all_peaks.points[:, columns],
            self._trail()[:, columns],
        )

    def _trail(self) -> np.ndarray:
        """Points in u between the jumps, and the nodes of a grid of one axis."""
        grid, [top, *_] = self.integral.grid, self.integral.main.points
        lines = [grid.node_points.reshape(-1, 2)] if grid.ndim == 1 else []
        for axis, between in enumerate(self.density.between_jumps):
            lines.append(np.tile(top, (len(between), 1)))
            lines[-1][:, axis] = self.integral.intervals[axis].position(between)
        return np.concatenate(lines)

    def blocks_at(self, x: np.ndarray) -> Blocks:
        """An estimate may lie on an end of the support, where the blocks are the limit of those just inside."""
        ends = np.array([interval.value(np.array(interval.reach)) for interval in self.integral.intervals])
        return super().blocks_at(np.clip(x, *ends.T))

    def missed_mass(self, x: np.ndarray) -> np.ndarray | None:
        place = missed_mass(self.integral, x.reshape(len(x), self.nodes.groups, -1))
        return None if place is None else place.ravel()

    def description(self) -> str:
        return f"by quadrature over {' and '.join(self.nodes.names)}"

    def derivation(self) -> Iterator[Step]:
        summed = discrete_unknowns(self.nodes.conditional.submodel)
        inner = [name for name in self.nodes.conditional.inner if name not in summed]
        yield from steps_before_integrating(list(self.nodes.names), inner)
        if summed:
            yield Step("Sum", f"At each value of η, every state of {listed(summed)} is summed over.")
        sentence = (
            f"Bayes' rule is normalised on {self.integral.grid.weights.size:,} nodes, to within {self.error:.1g}."
        )
        if inner:
            sentence += " The other marginals are mixtures over those nodes."
        yield Step("Quadrature", sentence, ("p(η | y) ∝ p(y | η) p(η)",))


def _cheapest_first(submodel: Submodel) -> Iterator[Nodes]:
    """By how many numbers they integrate and, among those, at how many of them links must be read again."""
    for count in range(1, MOST_SCALARS + 1):
        slower = []
        for conditional in filter(None, (conditional_on(submodel, x) for x in _choices(submodel, count))):
            if conditional.numeric:
                slower.append(conditional)
            else:
                yield _nodes(conditional)
        if slower and count < MOST_SCALARS:
            yield from _whole_regression(submodel)
        yield from map(_nodes, sorted(slower, key=lambda conditional: len(conditional.numeric)))
    if not discrete_unknowns(submodel):
        yield from _grouped(submodel)


def _whole_regression(submodel: Submodel) -> Iterator[Nodes]:
    """A Poisson regression's flat intercept has a closed form, but that is slow, and overflows in exp(b * year)."""
    if submodel.names in _choices(submodel, MOST_SCALARS):
        conditional = conditional_on(submodel, submodel.names)
        if conditional and is_log_concave(conditional):
            yield _nodes(conditional)


def _nodes(conditional: Conditional) -> Nodes:
    """Nodes share their values of the first axis, even on a sheared grid, so a numeric unknown goes there."""
    names = [name for name in conditional.submodel.unknowns if name in conditional.outer]
    return Nodes(conditional, sorted(names, key=lambda name: name not in conditional.numeric))


def _grouped(submodel: Submodel) -> Iterator[Nodes]:
    """Each unknown that leaves the rest conjugate, and whose elements are then independent."""
    spaces = submodel.problem.layout.spaces
    for name in _continuous(submodel):
        if MOST_SCALARS < spaces[name].size <= MOST_GROUPS_AT_ONCE and never_conjugate(submodel) <= {name}:
            with suppress(NotConjugate, BadValue):
                yield GroupedNodes(Conditional(submodel, frozenset([name])), name)


def _continuous(submodel: Submodel) -> list[str]:
    """The unknowns that could be integrated. A mean comes last: it is cheap in closed form, and costly otherwise."""
    spaces = submodel.problem.layout.spaces
    names = [name for name, x in submodel.unknowns.items() if not x.discrete and not spaces[name].whole_ndim]
    names = [name for name in names if has_fixed_interval(submodel.unknowns[name])]
    return sorted(names, key=lambda name: spaces[name].linear)


def _choices(submodel: Submodel, count: int) -> Iterator[frozenset[str]]:
    """The sets of unknowns that could be outer ones, and have `count` numbers between them."""
    spaces, required = submodel.problem.layout.spaces, never_conjugate(submodel)
    small = [name for name in _continuous(submodel) if 0 < spaces[name].size <= count]
    for length in range(1, count + 1):
        for names in map(frozenset, combinations(small, length)):
            if required <= names and sum(spaces[name].size for name in names) == count:
                yield names


def _why_no_choice(submodel: Submodel) -> str:
    if discrete := discrete_unknowns(submodel):
        return (
            f"quadrature takes {' and '.join(discrete)} only with at most {MOST_SCALARS} integrated scalars, and with "
            f"{LIMITS_INSIDE}"
        )
    return ""


RULE = Quadrature
