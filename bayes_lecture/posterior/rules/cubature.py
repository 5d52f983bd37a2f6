"""Cubature over up to twenty continuous scalars: Sobol points through a map that is fitted to the posterior."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Self

import numpy as np

from bayes_lecture.cubature import distributions, row_means
from bayes_lecture.cubature.integral import Integral
from bayes_lecture.cubature.optimum import maximise
from bayes_lecture.cubature.projections import Projections
from bayes_lecture.cubature.sample import REPLICATES
from bayes_lecture.cubature.target import Untrusted
from bayes_lecture.distributions import Distribution
from bayes_lecture.model.graph.expression import MONOTONE, Expression
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.posterior.chart import Chart
from bayes_lecture.posterior.charted_density import ChartedDensity, require_density
from bayes_lecture.posterior.clues import jumps, preconditions, state_tails
from bayes_lecture.posterior.clues.obstacle import NotIntegrable
from bayes_lecture.posterior.clues.state_peaks import require_every_state
from bayes_lecture.posterior.components import Components
from bayes_lecture.posterior.conditional import Conditional
from bayes_lecture.posterior.nodes import NodeFunction, Nodes
from bayes_lecture.posterior.outer_unknowns import conditional_for_any_node, sparing_gaussian_vectors
from bayes_lecture.posterior.row_likelihood import RowLikelihood
from bayes_lecture.posterior.row_means import Survey, at_nodes, is_beyond_nodes
from bayes_lecture.posterior.rule import OuterUniforms, Quantity, Rule, steps_before_integrating
from bayes_lecture.posterior.submodel import Submodel, independent_sets
from bayes_lecture.posterior.sums.tails import far_enough
from bayes_lecture.progress import shown_if_slow
from bayes_lecture.text.steps import Step
from bayes_lecture.text.wording import rounded_up
from bayes_lecture.threads import one_blas_thread

MOST_SCALARS = 20
# A support has two ends. More jumps than that make more peaks than a search can be trusted to find.
_MOST_JUMPS = 2
_STARTS = 12
_ONE_COMPONENT = ("CensoredRV", "TruncatedRV", "AutoRegressiveRV", "RandomWalkRV")


class Cubature(Rule):
    method = "cubature"
    order = 30

    def __init__(self, density: ChartedDensity, tolerance: float) -> None:
        self.nodes, self.chart = density.nodes, density.chart
        self.integral = Integral(density.target, tolerance, tolerance)
        # What gives points for `nodes_at`. Here they are the integral's own.
        self.joint: distributions.AnyIntegral = self.integral
        self._refine(tolerance)
        require_every_state(self.nodes, self.chart, self.integral)
        state_tails.require_proper(self)

    def _refine(self, tolerance: float, spent: float = 0.0) -> None:
        """`spent` is the error of the density itself."""
        problem = self.nodes.problem
        # The errors of the parts' evidences add up.
        parts = max(sum(len(problem.layout.joined_columns(x)) > 1 for x in independent_sets(problem)), 1)
        self.integral.refine(tolerance - spent, (tolerance - spent) / parts)
        self.log_normaliser = self.integral.sample.log_total
        self.error, self.evidence_error = self.integral.error + spent, self.integral.total_error + spent

    @classmethod
    def solve(cls, submodel: Submodel) -> Self:
        if all(variable.discrete for variable in submodel.unknowns.values()):
            raise NotConjugate("")
        return far_enough(submodel, cls._with_finite_sums)

    @classmethod
    def _with_finite_sums(cls, submodel: Submodel) -> Self:
        conditional = conditional_for_any_node(submodel)
        try:
            return cls._over(conditional)
        except NotConjugate:
            if (slower := sparing_gaussian_vectors(conditional)) is None:
                raise
        return cls._over(slower)

    @classmethod
    def _over(cls, conditional: Conditional) -> Self:
        nodes = Nodes(conditional, [name for name in conditional.submodel.unknowns if name in conditional.outer])
        return in_some_chart(nodes, nodes.names, lambda x: cls(ChartedDensity(nodes, x), nodes.problem.tolerance))

    def nodes_at(self, points: np.ndarray) -> np.ndarray:
        return self.chart.nodes(points)

    def _charted(self, x: np.ndarray) -> np.ndarray:
        """The nodes' values of the unknowns in the chart."""
        return x[:, np.isin(self.nodes.axis_names, self.chart.names)]

    @cached_property
    def _weighted_nodes(self) -> tuple[np.ndarray, np.ndarray]:
        sample = self.joint.sample_of(self.joint.first_count)
        return self.nodes_at(sample.u[sample.weights > 0]), sample.weights[sample.weights > 0]

    def weighted_nodes(self) -> tuple[np.ndarray, np.ndarray]:
        return self._weighted_nodes

    @cached_property
    def heaviest(self) -> np.ndarray:
        """The top of the heaviest peak. The node with the most weight is rather one that the map made too rare."""
        return self.nodes_at(self.joint.typical)[0]

    def log_weight(self, x: np.ndarray) -> np.ndarray:
        """An order is no part of PyMC's log density, but the chart knows it."""
        return np.where(np.isnan(self.chart.points(self._charted(x))).any(axis=1), -np.inf, super().log_weight(x))

    def mix(self, quantity: Quantity) -> Distribution:
        return self._mixed(self._components.of(quantity.given))

    @cached_property
    def _components(self) -> Components:
        return Components(self.nodes)

    def _mixed(self, at: Callable[[np.ndarray], Distribution]) -> Distribution:
        def components_at(points: np.ndarray, weights: np.ndarray) -> Distribution:
            x = np.tile(self.heaviest, (len(points), 1))
            x[weights > 0] = self.nodes_at(points[weights > 0])
            return at(x)

        return distributions.mixture(self.joint, components_at)

    def log_means(self, rows: RowLikelihood) -> np.ndarray:
        found = row_means.log_means(self.integral, lambda u, some: self._row_means_at(u, rows.only(some)), len(rows))
        survey = Survey(*map(self._any_nodes_at, row_means.survey(self.integral)))
        return np.where(is_beyond_nodes(self, rows, survey), np.nan, found)

    def _row_means_at(self, u: np.ndarray, rows: RowLikelihood) -> np.ndarray:
        return at_nodes(self, rows, self.chart.nodes(u))

    def _any_nodes_at(self, u: np.ndarray) -> np.ndarray:
        """With typical values for whatever is not in the chart."""
        x = np.tile(self.heaviest, (len(u), 1))
        if len(u):
            x[:, np.isin(self.nodes.axis_names, self.chart.names)] = self.chart.nodes(u)
        return x

    def marginal(self, name: str) -> Distribution:
        if name not in self.nodes.names:
            return state_tails.of_inner(self._mixed(self._components.of_unknown(name)), self, name)
        found = self._of_values(
            self.nodes.problem.description.unknowns[name].value, *preconditions.bounds_of(self.nodes.problem, name)
        )
        return state_tails.of_outer(found, self, np.flatnonzero(np.equal(self.nodes.axis_names, name)))

    def weighted_draws(self, batch: int, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The integral's own nodes. A batch is a stretch of one replicate."""
        stretch, replicate = divmod(batch, REPLICATES)
        sample = self.joint.sample_of(REPLICATES * count * 2 ** stretch.bit_length())
        own = (stretch * count + np.arange(count)) * REPLICATES + replicate
        x, has_weight = np.tile(self.heaviest, (count, 1)), sample.weights[own] > 0
        x[has_weight] = self.nodes_at(sample.u[own[has_weight]])
        return x, sample.log_ratios[own] - self.log_normaliser

    def _of_values(self, expression: Expression, lower: np.ndarray, upper: np.ndarray) -> Distribution:
        problem, is_charted = self.nodes.problem, expression.unknowns <= set(self.chart.names)

        def values_at(points: np.ndarray) -> np.ndarray:
            if is_charted:
                point = problem.layout.split(self.chart.nodes(points), self.chart.names)
            else:
                point = self.nodes.point(self.nodes_at(points))
            return np.asarray(problem.evaluate(expression, point, frozenset(point)), float)

        return distributions.marginal(self.integral if is_charted else self.joint, values_at, lower, upper)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.nodes_at(self.joint.draw(count, rng))

    @cached_property
    def _projections(self) -> Projections:
        return Projections(self.integral.sample, self.chart.nodes(self.integral.sample.u))

    def outer_uniforms(self, x: np.ndarray, rng: np.random.Generator) -> OuterUniforms:
        x, axes = self._charted(x), self._projections.axes
        is_combination = np.arange(len(axes)) >= x.shape[1]
        return OuterUniforms(self._projections.uniforms(x, rng), axes, is_combination, np.zeros(len(axes), bool))

    @one_blas_thread()
    def maximise(self, function: NodeFunction, axes: np.ndarray, within_support: bool) -> np.ndarray:
        """A maximum at an end of the support is never reported, so the search need not tell whose end it is."""
        if _may_hide_a_top(self.nodes.conditional.submodel, is_likelihood=not within_support):
            return np.full(len(axes), np.nan)
        chart = Chart(self.nodes.problem, self.nodes.names)
        moving = np.isin(chart.axis_names, np.array(self.nodes.axis_names)[axes])
        draws = chart.points(self.draw(_STARTS, np.random.default_rng(0)))
        peaks = chart.points(self.chart.nodes(self.integral.peaks.u[: 4 * _STARTS]))

        def nodes_at(some: np.ndarray) -> np.ndarray:
            u = np.tile(peaks[0], (len(some), 1))
            u[:, moving] = some
            return chart.nodes(u)

        spread = draws - peaks[0]
        starts = peaks[:, moving], np.vstack([draws, peaks[0] + 4 * spread])[:, moving]
        widths = np.median(np.abs(spread), axis=0)[moving]
        best = maximise(lambda some: function(nodes_at(some)), *starts, widths, chart.is_logarithmic[moving])
        return np.where(np.isnan(best).any(), np.nan, nodes_at(best[None])[0])

    def missed_mass(self, x: np.ndarray) -> np.ndarray | None:
        place = self.integral.missed_mass(self.chart.points(self._charted(x)))
        return None if place is None else _as_node(self.nodes, self.chart, place)

    def description(self) -> str:
        return f"by cubature over {' and '.join(self.nodes.names)}"

    def derivation(self) -> Iterator[Step]:
        inner = list(self.nodes.conditional.inner)
        yield from steps_before_integrating(list(self.nodes.names), inner)
        sentence = (
            f"Bayes' rule is normalised on {len(self.integral.sample):,} nodes, to within {rounded_up(self.error)}. "
            "They are Sobol points, spread as a Student-t mixture q that is fitted to the posterior."
        )
        if inner:
            sentence += " The other marginals are mixtures over those nodes."
        yield Step("Cubature", sentence, ("weight of η ∝ p(y | η) p(η) / q(η)",))


def in_some_chart[T](nodes: Nodes, names: Sequence[str], solve: Callable[[Chart], T], given: str = "") -> T:
    """Solves with the unknowns `names` non-centred or else centred. Raises `NotConjugate`, with the obstacle."""
    charts = [Chart(nodes.problem, names, standardised) for standardised in (True, False)]
    needed = f"{', '.join(names)} ({charts[0].ndim:,} {'number' if charts[0].ndim == 1 else 'numbers'})"
    if not 0 < charts[0].ndim <= MOST_SCALARS:
        limit = f"cubature takes at most {MOST_SCALARS} continuous scalars"
        raise NotConjugate(f"{given}{limit}, where this model needs {needed} integrated")
    try:
        _require_integrable(nodes)
        # Plenty of data for each group bends the non-centred form, and straightens the centred one.
        failures = []
        for chart in charts[: 1 + charts[0].is_standardised]:
            try:
                with shown_if_slow(f"Integrating {needed}"):
                    return solve(chart)
            except Untrusted as failure:
                failures.append(failure)
        # The centred form's own funnel would hide the real obstacle.
        reason, place = str(failures[0]), failures[0].place
        if place is not None:
            reason += f", near {nodes.in_words(_as_node(nodes, charts[0], place))}"
    except NotConjugate as obstacle:
        reason = str(obstacle)
    raise NotConjugate(f"{given}cubature over {needed} fails: {reason}")


def _may_hide_a_top(submodel: Submodel, is_likelihood: bool) -> bool:
    """Whether the highest point may lie where the posterior has no mass, and so far from every start.

    A mixture has twin tops, or a spike on a single row. A likelihood with a bump in it has a top wherever that fits.
    Each state of a discrete unknown has a top of its own.
    """
    if any(variable.discrete for variable in submodel.unknowns.values()):
        return True
    for variable in submodel.observed.values():
        if variable.parameters is None and variable.op not in _ONE_COMPONENT:
            return True
        steps = (node for root in variable.inputs for node in root.walk() if node.kind == "elementwise" or node.body)
        if is_likelihood and any(node.unknowns and node.name not in MONOTONE for node in steps):
            return True
    return False


def _as_node(nodes: Nodes, chart: Chart, u: np.ndarray) -> np.ndarray:
    """With NaN for the unknowns that are not in the chart."""
    x = np.full(len(nodes.axis_names), np.nan)
    x[np.isin(nodes.axis_names, chart.names)] = chart.nodes(u[None])[0]
    return x


def _require_integrable(nodes: Nodes) -> None:
    """Refuses what the model's formula shows that no search could vouch for."""
    conditional, problem = nodes.conditional, nodes.problem
    submodel = conditional.submodel
    preconditions.require_countable_peaks(submodel, conditional.outer)
    for name, places in zip(nodes.axis_names, jumps.of_model(submodel, nodes.names), strict=True):
        space = problem.layout.spaces[name]
        if np.count_nonzero((space.lower < places) & (places < space.upper)) > _MOST_JUMPS:
            raise NotIntegrable(f"the density jumps at many values of {name}, as it does at a changepoint")
    chart = Chart(problem, nodes.names)
    # All the states share the nodes, which would cover the support of only one.
    for name, summed in chart.outside_parents().items():
        raise NotIntegrable(
            f"an end of the support of {name} depends on {' and '.join(sorted(summed))}. "
            "Scale or shift an unknown whose ends are fixed, as k * Uniform(0, 1) does for Uniform(0, k)"
        )
    for name in nodes.names:
        require_density(nodes, name)
    _require_proper_blocks(nodes, chart)


def _require_proper_blocks(nodes: Nodes, chart: Chart) -> None:
    for piece in nodes.slices(chart.nodes(np.full((1, chart.ndim), 0.37))):
        if reason := piece.blocks.why_improper():
            raise NotIntegrable(reason)


RULE = Cubature
