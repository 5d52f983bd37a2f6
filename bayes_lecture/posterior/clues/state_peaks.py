"""Each state of a sum has a peak of its own, and a narrow one can hide behind the other states' wide ones.

The log density of one state alone still shows its peak from afar. So a state that the grid has not resolved is
climbed by itself, with its number where a point has its group.
"""

from functools import partial

import numpy as np
from scipy import linalg, special

from bayes_lecture.cubature import integral as cubature
from bayes_lecture.cubature.target import Untrusted
from bayes_lecture.posterior.chart import Chart
from bayes_lecture.posterior.nodes import Nodes, log_product
from bayes_lecture.posterior.sums.joint import JointConditional
from bayes_lecture.quadrature import by_group, climbing
from bayes_lecture.quadrature.integral import Integral
from bayes_lecture.quadrature.peaks import climb
from bayes_lecture.quadrature.search import density_in_u

# No node holds this share of a state whose peak is resolved.
_MOST_IN_A_NODE = np.log(0.2)
# A peak's mass is only known roughly.
_ROUGHLY = np.log(10)
_NUMBERS_AT_ONCE = 2**22
_CUBATURE_NODES = 2**12
# Further than any step of a climb.
_STATES_APART = 2.0**20


@np.errstate(all="ignore")
def missed_peaks(nodes: Nodes, integral: Integral, least_share: float) -> np.ndarray:
    """As points in u: the peaks that hold a share of the mass, and far more than the grid gives their state."""
    conditional, none = nodes.conditional, np.zeros((0, len(integral.intervals) + 1))
    if not isinstance(conditional, JointConditional):
        return none
    on_grid, in_best_node, best_node = _by_state(nodes, conditional, integral)
    unresolved = np.flatnonzero(in_best_node > on_grid + _MOST_IN_A_NODE)
    if not len(unresolved):
        return none

    def log_density(points: np.ndarray) -> np.ndarray:
        x, states = points[:, :-1], by_group.groups_of(points)
        return log_product(nodes.log_prior(x), conditional.log_weight_of(nodes.point(x), states))

    height = partial(density_in_u, log_density, integral.intervals)
    starts = integral.grid.node_points.reshape(-1, none.shape[1])[best_node[unresolved], :-1]
    peaks = climb(height, by_group.points(starts, unresolved))
    shares = peaks.log_masses - integral.log_total
    is_missed = (shares > np.log(least_share)) & (shares > on_grid[unresolved] + _ROUGHLY)
    return by_group.points(peaks.u[is_missed], np.zeros(is_missed.sum()))


def _by_state(
    nodes: Nodes, conditional: JointConditional, integral: Integral
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each state: the log of its share of the grid's mass, that of its heaviest node alone, and that node."""
    grid, count = integral.grid, conditional.states.count
    total, highest, best = np.full(count, -np.inf), np.full(count, -np.inf), np.zeros(count, int)
    alive = np.flatnonzero(grid.is_alive)
    for some in np.array_split(alive, len(alive) * count // _NUMBERS_AT_ONCE + 1):
        terms = conditional.log_weights_at(nodes.point(grid.x[some]))
        masses = np.fmax(grid.log_weights[some, None] + special.log_softmax(terms, axis=1), -np.inf)
        best = np.where(masses.max(axis=0) > highest, some[masses.argmax(axis=0)], best)
        highest = np.maximum(highest, masses.max(axis=0))
        total = np.logaddexp(total, special.logsumexp(masses, axis=0))
    return total, highest, best


@np.errstate(all="ignore")
def require_every_state(nodes: Nodes, chart: Chart, integral: cubature.Integral) -> None:
    """Raises `Untrusted` if the peaks of some states hold far more mass than cubature's nodes give those states."""
    conditional = nodes.conditional
    if not isinstance(conditional, JointConditional):
        return

    def height(points: np.ndarray) -> np.ndarray:
        """A last axis holds the state, where a narrow hill keeps each climber to its own."""
        states = np.clip(np.round(points[:, -1] / _STATES_APART), 0, conditional.states.count - 1).astype(int)
        x, log_jacobian = chart.with_jacobian(points[:, :-1])
        own = log_product(nodes.log_prior(x), conditional.log_weight_of(nodes.point(x), states))
        return own + log_jacobian - (points[:, -1] - states * _STATES_APART) ** 2 / 2 - np.log(2 * np.pi) / 2

    sample = integral.sample_of(_CUBATURE_NODES)
    u, weights = sample.u[sample.weights > 0], sample.weights[sample.weights > 0]
    terms = np.fmax(conditional.log_weights_at(nodes.point(chart.nodes(u))), -np.inf)
    masses = np.log(weights[:, None]) + special.log_softmax(terms, axis=1)
    starts = np.column_stack([u[masses.argmax(axis=0)], np.arange(conditional.states.count) * _STATES_APART])
    climbers = climbing.Climbers.at(height, starts, linalg.block_diag(integral.peaks.frame[0], 1))
    tops = climbing.climb(height, climbers, np.append(chart.is_logarithmic, False), steps=40)
    shares = tops.log_mass - integral.sample.log_total
    missed = np.where(shares > special.logsumexp(masses, axis=0) + _ROUGHLY, np.exp(shares), 0.0)
    if missed.sum() > integral.error:
        raise Untrusted("some discrete states have peaks that its nodes do not reach", tops.u[missed.argmax(), :-1])
