"""Cubature over up to twenty continuous scalars: Sobol points through a map that is fitted to the posterior."""

from collections.abc import Iterator
from functools import cached_property
from typing import Self

import numpy as np

from bayes_lecture.cubature import distributions
from bayes_lecture.cubature.integral import Integral
from bayes_lecture.cubature.optimum import maximise
from bayes_lecture.cubature.projections import Projections
from bayes_lecture.cubature.target import Untrusted
from bayes_lecture.distributions import Distribution
from bayes_lecture.model.graph.expression import Expression
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.model.problem import Problem
from bayes_lecture.posterior.chart import Chart
from bayes_lecture.posterior.charted_density import ChartedDensity, require_density
from bayes_lecture.posterior.clues import jumps, preconditions
from bayes_lecture.posterior.clues.obstacle import NotIntegrable
from bayes_lecture.posterior.components import Components
from bayes_lecture.posterior.nodes import NodeFunction, Nodes
from bayes_lecture.posterior.outer_unknowns import conditional_for_any_node
from bayes_lecture.posterior.rule import OuterUniforms, Quantity, Rule
from bayes_lecture.posterior.submodel import Submodel, independent_sets
from bayes_lecture.text.steps import Step, listed

MOST_SCALARS = 20
# A support has two ends. More jumps than that make more peaks than a search can be trusted to find.
_MOST_JUMPS = 2
_STARTS = 12


class Cubature(Rule):
    method = "cubature"
    order = 30

    def __init__(self, nodes: Nodes, chart: Chart) -> None:
        self.nodes, self.chart = nodes, chart
        tolerance = nodes.problem.tolerance
        # The errors of the parts' evidences add up.
        parts = sum(len(nodes.problem.layout.joined_columns(x)) > 1 for x in independent_sets(nodes.problem))
        try:
            self.integral = Integral(ChartedDensity(nodes, chart).target, tolerance, tolerance / max(parts, 1))
        except Untrusted as failure:
            near = "" if failure.place is None else f", near {nodes.in_words(chart.nodes(failure.place[None])[0])}"
            raise NotIntegrable(f"{failure}{near}") from None
        self.log_normaliser = self.integral.sample.log_total
        self.error, self.evidence_error = self.integral.error, self.integral.total_error

    @classmethod
    def solve(cls, submodel: Submodel) -> Self:
        if any(variable.discrete for variable in submodel.unknowns.values()):
            raise NotConjugate("")
        conditional = conditional_for_any_node(submodel)
        nodes = Nodes(conditional, [name for name in submodel.unknowns if name in conditional.outer])
        charts = [Chart(nodes.problem, nodes.names, standardised) for standardised in (True, False)]
        needed = f"{', '.join(nodes.names)} ({charts[0].ndim:,} {'number' if charts[0].ndim == 1 else 'numbers'})"
        if not 0 < charts[0].ndim <= MOST_SCALARS:
            raise NotConjugate(
                f"cubature takes at most {MOST_SCALARS} continuous scalars, where this model needs {needed} integrated"
            )
        try:
            _require_integrable(nodes)
            try:
                return cls(nodes, charts[0])
            except NotIntegrable:
                # Plenty of data for each group bends the non-centred form, and straightens the centred one.
                if not charts[0].is_standardised:
                    raise
                return cls(nodes, charts[1])
        except NotConjugate as obstacle:
            raise NotIntegrable(f"cubature over {needed} fails: {obstacle}") from None

    @cached_property
    def _weighted_nodes(self) -> tuple[np.ndarray, np.ndarray]:
        sample = self.integral.sample
        return self.chart.nodes(sample.u[sample.weights > 0]), sample.weights[sample.weights > 0]

    def weighted_nodes(self) -> tuple[np.ndarray, np.ndarray]:
        return self._weighted_nodes

    @cached_property
    def heaviest(self) -> np.ndarray:
        """The top of the heaviest peak. The node with the most weight is rather one that the map made too rare."""
        return self.chart.nodes(self.integral.peaks.u[:1])[0]

    def log_weight(self, x: np.ndarray) -> np.ndarray:
        """An order is no part of PyMC's log density, but the chart knows it."""
        return np.where(np.isnan(self.chart.points(x)).any(axis=1), -np.inf, super().log_weight(x))

    def mix(self, quantity: Quantity) -> Distribution:
        at = Components(self.nodes, self.heaviest[None]).of(quantity.given)

        def components_at(u: np.ndarray, weights: np.ndarray) -> Distribution:
            return at(np.where(weights[:, None] > 0, self.chart.nodes(u), self.heaviest))

        return distributions.mixture(self.integral, components_at)

    def marginal(self, name: str) -> Distribution:
        if name not in self.nodes.names:
            return self.mix(Quantity(lambda blocks: blocks.marginal(name).elementwise(), ()))
        bounds = _bounds(self.nodes.problem, name)
        return distributions.marginal(self.integral, lambda u: self.nodes.point(self.chart.nodes(u))[name], *bounds)

    def of_outer(self, expression: Expression) -> Distribution:
        def values_at(u: np.ndarray) -> np.ndarray:
            point = self.nodes.point(self.chart.nodes(u))
            return np.asarray(self.nodes.problem.evaluate(expression, point, frozenset(point)), float)

        unbounded = np.full(values_at(self.integral.peaks.u[:1]).shape[1:], np.inf)
        return distributions.marginal(self.integral, values_at, -unbounded, unbounded)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.chart.nodes(self.integral.draw(count, rng))

    @cached_property
    def _projections(self) -> Projections:
        return Projections(self.integral.sample, self.chart.nodes(self.integral.sample.u))

    def uniforms(self, x: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        return self._projections.uniforms(x, rng)[:, : x.shape[1]], np.zeros(x.shape[1], bool)

    def outer_uniforms(self, x: np.ndarray, rng: np.random.Generator) -> OuterUniforms:
        axes = self._projections.axes
        return OuterUniforms(self._projections.uniforms(x, rng), axes, np.arange(len(axes)) >= x.shape[1], False)

    def maximise(self, function: NodeFunction, axes: np.ndarray, within_support: bool) -> np.ndarray:
        """A maximum at an end of the support is never reported, so the search need not tell whose end it is."""
        chart = Chart(self.nodes.problem, self.nodes.names)
        moving = np.isin(chart.axis_names, np.array(self.nodes.axis_names)[axes])
        draws = chart.points(self.draw(_STARTS, np.random.default_rng(0)))
        peaks = chart.points(self.chart.nodes(self.integral.peaks.u[: 4 * _STARTS]))

        def nodes_at(some: np.ndarray) -> np.ndarray:
            u = np.tile(peaks[0], (len(some), 1))
            u[:, moving] = some
            return chart.nodes(u)

        spread = draws - peaks[0]
        starts = np.vstack([peaks, draws, peaks[0] + 4 * spread])[:, moving]
        widths = np.median(np.abs(spread), axis=0)[moving]
        best = maximise(lambda some: function(nodes_at(some)), starts, widths, chart.is_logarithmic[moving])
        return np.where(np.isnan(best).any(), np.nan, nodes_at(best[None])[0])

    def missed_mass(self, x: np.ndarray) -> np.ndarray | None:
        place = self.integral.missed_mass(self.chart.points(x))
        return None if place is None else self.chart.nodes(place[None])[0]

    def description(self) -> str:
        return f"by cubature over {listed(list(self.nodes.names))}"

    def derivation(self) -> Iterator[Step]:
        outer, inner = list(self.nodes.names), list(self.nodes.conditional.inner)
        yield Step("Model", f"No closed form covers {listed(outer)}, called η below, so it is integrated numerically.")
        sentence = (
            f"Bayes' rule is normalised on {len(self.integral.sample):,} nodes, to within {self.error:.1g}. "
            "They are Sobol points, spread as a Student-t mixture q that is fitted to the posterior."
        )
        if inner:
            given = f"Given η, the posterior of {listed(inner)}, called β, has a closed form, and so has this integral."
            yield Step("Conjugate part", given, ("p(y | η) = ∫ p(y | β, η) p(β | η) dβ",))
            sentence += " The other marginals are mixtures over those nodes."
        yield Step("Cubature", sentence, ("weight of η ∝ p(y | η) p(η) / q(η)",))


def _bounds(problem: Problem, name: str) -> list[np.ndarray]:
    """The ends of each element's support. One that depends on another unknown counts as infinite."""
    space, ends = problem.layout.spaces[name], []
    declared = (0.0, 1.0) if space.simplex else problem.description.unknowns[name].bounds
    for bound, infinity in zip(declared, (-np.inf, np.inf), strict=True):
        value = bound if isinstance(bound, float) else infinity if bound.unknowns else problem.evaluate(bound)
        ends.append(np.broadcast_to(np.asarray(value, float), space.shape))
    return ends


def _require_integrable(nodes: Nodes) -> None:
    """Refuses what the model's formula shows that no search could vouch for."""
    conditional, problem = nodes.conditional, nodes.problem
    submodel = conditional.submodel
    preconditions.require_countable_peaks(submodel, conditional.outer)
    for name, places in zip(nodes.axis_names, jumps.of_model(submodel, nodes.names), strict=True):
        space = problem.layout.spaces[name]
        if np.count_nonzero((space.lower < places) & (places < space.upper)) > _MOST_JUMPS:
            raise NotIntegrable(f"the density jumps at many values of {name}, as it does at a changepoint")
    for name in nodes.names:
        require_density(nodes, name)
    _require_proper_blocks(nodes, Chart(problem, nodes.names))


def _require_proper_blocks(nodes: Nodes, chart: Chart) -> None:
    for piece in nodes.slices(chart.nodes(np.full((1, chart.ndim), 0.37))):
        for name, block in piece.blocks.block_of.items():
            if block.improper(name).any():
                raise NotIntegrable(f"the posterior of {name} is improper, and needs {block.needs()}")


RULE = Cubature
