"""The joint density of some outer unknowns and the data in a chart's coordinates, with what the model shows of it."""

import numpy as np

from bayes_lecture.cubature.integral import Integral
from bayes_lecture.cubature.target import Target, Untrusted
from bayes_lecture.model.problem import distribution_name
from bayes_lecture.quadrature.landmarks import Ingredient, Marks, landmarks, thinned

from . import heights
from .chart import Chart
from .clues import preconditions
from .clues.concavity import is_log_concave
from .clues.formula import Formula
from .clues.obstacle import NotIntegrable
from .nodes import Nodes
from .outer_unknowns import typical_value

_MOST_LANDMARKS = 100
_POWERS = 10.0 ** np.arange(-8, 8.1, 0.25)
_STEPS = np.concatenate([-_POWERS[::-1], [0], _POWERS])
# Further along a logarithm, rounding makes false peaks.
_FURTHEST_LOG = 24.0


class ChartedDensity:
    def __init__(self, nodes: Nodes, chart: Chart) -> None:
        self.nodes, self.chart, self.submodel = nodes, chart, nodes.conditional.submodel
        self._formula, self._evidence = Formula.of_model(nodes), heights.evidence(nodes)
        numbers = Marks.shared(preconditions.notable_numbers(self.submodel, nodes.names), 1)
        self._numbers = thinned([numbers], _MOST_LANDMARKS).values
        self._is_logarithmic = chart.is_logarithmic

    @property
    def target(self) -> Target:
        return Target(
            self._log_prior,
            self._log_likelihood,
            self.chart.nodes,
            self._is_logarithmic,
            self._landmarks,
            self._explains,
            cost=self.nodes.conditional.numbers_per_node,
            is_concave=is_log_concave(self.nodes.conditional),
        )

    def _whole_nodes(self, u: np.ndarray) -> np.ndarray:
        return self.chart.nodes(u)

    def _log_prior(self, u: np.ndarray) -> np.ndarray:
        x, log_jacobian = self.chart.with_jacobian(u)
        return self.nodes.log_prior(x) + log_jacobian

    def _log_likelihood(self, u: np.ndarray) -> np.ndarray:
        return self._evidence(self.chart.nodes(u))

    def _explains(self, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
        return self._formula.explains(self._whole_nodes(inside), self._whole_nodes(outside))[:, 0]

    def _landmarks(self, through: np.ndarray, by_formula: bool) -> list[np.ndarray]:
        """Along each axis: steps of every size, the model's own numbers, and the landmarks of its formula."""
        lines = []
        for axis, notable in enumerate(self._notable_positions(through)):
            scan = np.union1d(through[axis] + _STEPS[::2], _STEPS[::4])
            if self._is_logarithmic[axis]:
                scan = through[axis] + np.linspace(-_FURTHEST_LOG, _FURTHEST_LOG, 97)
            places = np.concatenate([scan, notable, self._of_formula(through, axis, scan) if by_formula else []])
            lines.append(_line(through, axis, np.unique(places[np.isfinite(places)])))
        return lines

    def _of_formula(self, through: np.ndarray, axis: int, scan: np.ndarray) -> np.ndarray:
        def ingredients_at(places: np.ndarray) -> list[Ingredient]:
            return self._formula.ingredients(self._whole_nodes(_line(through, axis, places[:, 0])))

        return thinned(landmarks(ingredients_at, scan[:, None]), _MOST_LANDMARKS).values

    def _notable_positions(self, through: np.ndarray) -> np.ndarray:
        """For each axis, where it stands when its unknown has each of the model's own numbers for a value."""
        positions = np.empty((self.chart.ndim, len(self._numbers)))
        for name in self.chart.names:
            x = np.tile(self.chart.nodes(through[None]), (len(self._numbers), 1))
            x[:, np.equal(self.nodes.axis_names[: x.shape[1]], name)] = self._numbers[:, None]
            own = np.equal(self.chart.axis_names, name)
            positions[own] = self.chart.points(x).T[own]
        return positions


def _line(through: np.ndarray, axis: int, places: np.ndarray) -> np.ndarray:
    return np.where(np.arange(len(through)) == axis, places[:, None], through)


def require_density(nodes: Nodes, name: str) -> None:
    """A prior that is built from others may have point masses, or be improper, and its log density does not say."""
    problem, submodel = nodes.problem, nodes.conditional.submodel
    variable = problem.description.unknowns[name]
    if preconditions.has_plain_density(variable):
        return
    if problem.layout.spaces[name].size == 1 and preconditions.has_fixed_interval(variable):
        preconditions.require_density(nodes, name, preconditions.notable_numbers(submodel, [name]))
        return
    chart = Chart(problem, [name])
    parents = {parent: typical_value(problem, parent) for parent in variable.parents}

    def log_prior(u: np.ndarray) -> np.ndarray:
        x, log_jacobian = chart.with_jacobian(u)
        terms = problem.evaluate(
            problem.log_density(name), parents | problem.layout.split(x, [name]), frozenset([name])
        )
        return terms.reshape(len(u), -1).sum(axis=1) + log_jacobian

    def lines(through: np.ndarray, by_formula: bool) -> list[np.ndarray]:
        return [through + np.outer(np.linspace(-20, 20, 81), direction) for direction in np.eye(len(through))]

    prior = Target(
        log_prior, lambda u: np.zeros(len(u)), np.tanh, chart.is_logarithmic, lines, lambda u, _: np.ones(len(u), bool)
    )
    try:
        integral = Integral(prior, 0.03, problem.tolerance)
    except Untrusted as failure:
        raise NotIntegrable(
            f"the {distribution_name(variable)} prior of {name} cannot be shown to integrate to 1, since on its own "
            + str(failure).replace("the posterior", "it")
        ) from None
    preconditions.require_whole(variable, abs(integral.sample.log_total) < problem.tolerance)
