"""Quadrature over one or two free numbers whose support is no box: a simplex, an ordered pair, a moving bound.

A grid gives the marginals of its own axes. So the density is integrated once from the view of each element, and those
integrals must agree.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Self

import numpy as np

from bayes_lecture.distributions import Distribution
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.posterior import heights, polygon
from bayes_lecture.posterior.chart import Chart
from bayes_lecture.posterior.charted_density import require_density
from bayes_lecture.posterior.clues import jumps, preconditions
from bayes_lecture.posterior.clues.formula import Formula
from bayes_lecture.posterior.components import Components
from bayes_lecture.posterior.nodes import NodeFunction, Nodes, log_product
from bayes_lecture.posterior.outer_unknowns import conditional_for_any_node
from bayes_lecture.posterior.row_likelihood import RowLikelihood
from bayes_lecture.posterior.row_means import Survey, at_nodes, is_beyond_nodes
from bayes_lecture.posterior.rule import OuterUniforms, Quantity, Rule, steps_before_integrating
from bayes_lecture.posterior.submodel import Submodel
from bayes_lecture.quadrature import row_means
from bayes_lecture.quadrature.grid import ERROR, Unresolved
from bayes_lecture.quadrature.integral import Integral, Integrand
from bayes_lecture.quadrature.layers import Layers
from bayes_lecture.quadrature.marginals import of_first_axes
from bayes_lecture.quadrature.missed_mass import missed_mass
from bayes_lecture.quadrature.mixtures import mixture
from bayes_lecture.quadrature.optimum import Objective, is_higher_outside, maximise
from bayes_lecture.quadrature.scans import Clues
from bayes_lecture.text.steps import Step

from .quadrature import MOST_SCALARS


class QuadratureOnPolygon(Rule):
    """Where it fails it gives no reason, since cubature comes next and may do."""

    method = "quadrature"
    order = 25
    error = ERROR

    def __init__(self, nodes: Nodes, chart: Chart) -> None:
        self.nodes, self.chart, self._views = nodes, chart, polygon.views(nodes, chart)
        submodel = nodes.conditional.submodel
        preconditions.require_countable_peaks(submodel, nodes.conditional.outer)
        for view, places in zip(self._views, jumps.of_model(submodel, nodes.names), strict=True):
            if np.any((view.first.lower < places) & (places < view.first.upper)):
                raise Unresolved("a jump would slant across the boxes of another view")
        for name in nodes.names:
            require_density(nodes, name)

        self._integrals = [Integral(self._integrand(view)) for view in self._views]
        self.view, self.integral = self._views[0], self._integrals[0]
        if np.ptp([x.log_total for x in self._integrals]) > ERROR:
            raise Unresolved("the views disagree")
        if reason := self.blocks_at(self.heaviest).why_improper():
            raise Unresolved(reason)
        self.log_normaliser = self.integral.log_total
        self.evidence_error = self.integral.error + nodes.conditional.submodel.rounding

    @classmethod
    def solve(cls, submodel: Submodel) -> Self:
        unknowns, spaces = submodel.unknowns, submodel.problem.layout.spaces
        tied = {name for name, x in unknowns.items() if spaces[name].simplex or not preconditions.has_fixed_interval(x)}
        if tied and not any(x.discrete for x in unknowns.values()):
            with suppress(NotConjugate, Unresolved):
                conditional = conditional_for_any_node(submodel)
                names = [name for name in unknowns if name in conditional.outer]
                chart = Chart(submodel.problem, names)
                if tied & conditional.outer and 0 < chart.ndim <= MOST_SCALARS:
                    return cls(Nodes(conditional, names), chart)
        raise NotConjugate("")

    def _integrand(self, view: polygon.View) -> Integrand:
        nodes, submodel, formula = self.nodes, self.nodes.conditional.submodel, Formula.of_model(self.nodes)
        log_likelihood = _of_points(view, heights.evidence(nodes))

        def log_density(points: np.ndarray) -> np.ndarray:
            prior = _of_points(view, nodes.log_prior)(points) + view.log_jacobian(points[:, :-1])
            return log_product(prior, log_likelihood(points))

        return Integrand(
            log_density,
            view.intervals,
            Clues(preconditions.notable_numbers(submodel, nodes.names), lambda x: formula.ingredients(view.nodes(x))),
            _of_points(view, lambda inside, outside: formula.explains(inside, outside)[:, 0]),
            log_likelihood,
            [view.corners, np.zeros(0)][: len(view.intervals)],
            proper=not submodel.maybe_improper,
            flat_axes=tuple(range(len(view.intervals))) if submodel.maybe_improper else (),
        )

    @cached_property
    def heaviest(self) -> np.ndarray:
        return self.view.nodes(self.integral.grid.x[self.integral.grid.densest])[0]

    def weighted_nodes(self) -> tuple[np.ndarray, np.ndarray]:
        layers = Layers(self.integral.grid)
        return self.view.nodes(layers.x), layers.weights[:, 0]

    def log_weight(self, x: np.ndarray) -> np.ndarray:
        """An order is no part of PyMC's log density, but the chart knows it."""
        return np.where(np.isnan(self.chart.points(x)).any(axis=1), -np.inf, super().log_weight(x))

    def mix(self, quantity: Quantity) -> Distribution:
        expressions = [expression for expression, _ in quantity.sources]
        if any(map(len, jumps.of_expressions(self.nodes.problem, expressions, quantity.inputs, self.nodes.names))):
            raise NotConjugate("a jump in an unknown whose support is no box")
        at = Components(self.nodes).of(quantity.given)
        return mixture(self.integral.grid, lambda x: at(self.view.nodes(x)), np.zeros((), int), False)

    def log_means(self, rows: RowLikelihood) -> np.ndarray:
        groups, nodes = rows.groups(self.nodes.groups_of), self.view.nodes
        found = row_means.log_means(self.integral, lambda x, some: at_nodes(self, rows.only(some), nodes(x)), groups)
        survey = Survey(*map(nodes, row_means.survey(self.integral)))
        return np.where(is_beyond_nodes(self, rows, survey, groups), np.nan, found)

    def marginal(self, name: str) -> Distribution:
        if name not in self.nodes.names:
            return self.mix(Quantity(lambda blocks: blocks.marginal(name).elementwise(), ()))
        return of_first_axes(self._integrals, self.nodes.point(np.arange(len(self._views)))[name])

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.view.nodes(self.integral.draw(np.zeros(count, int), rng))

    def outer_uniforms(self, x: np.ndarray, rng: np.random.Generator) -> OuterUniforms:
        values, axes = self.integral.uniforms(self.view.points(x), np.zeros(len(x), int)), np.array(self.view.elements)
        return OuterUniforms(values, axes, np.arange(len(axes)) > 0, np.ones(len(axes), bool))

    def maximise(self, function: NodeFunction, axes: np.ndarray, within_support: bool) -> np.ndarray:
        """Only over all the axes together, since one alone has no range of its own."""
        if not axes.all():
            return np.full(len(axes), np.nan)
        integral, integrand, peaks = self.integral, self.integral.integrand, self.integral.all_peaks.points
        objective = Objective(
            _of_points(self.view, function),
            integral.intervals,
            integrand.clues,
            integrand.explains,
            integral.main.points,
            integral.main.widths,
            peaks,
            integral.grid.node_points.reshape(-1, 2) if integral.grid.ndim == 1 else peaks,
        )
        best = maximise(objective)
        if not within_support:
            best[is_higher_outside(objective, best)] = np.nan
        return self.view.nodes(best)[0]

    def missed_mass(self, x: np.ndarray) -> np.ndarray | None:
        place = missed_mass(self.integral, self.view.points(x)[:, None])
        return None if place is None else self.view.nodes(place.reshape(1, -1))[0]

    def description(self) -> str:
        return f"by quadrature over {' and '.join(self.nodes.names)}"

    def derivation(self) -> Iterator[Step]:
        yield from steps_before_integrating(list(self.nodes.names), list(self.nodes.conditional.inner))
        sentence = (
            f"Bayes' rule is normalised on {self.integral.grid.weights.size:,} nodes, to within {self.error:.1g}. "
            "The support is no box, so one element's range is measured as a share of what another leaves it."
        )
        yield Step("Quadrature", sentence, ("p(η | y) ∝ p(y | η) p(η)",))


def _of_points(view: polygon.View, function: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    """A function of nodes as the integral calls it, with points whose last column is their group."""
    return lambda *points: function(*(view.nodes(each[:, :-1]) for each in points))


RULE = QuadratureOnPolygon
