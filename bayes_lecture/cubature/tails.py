"""Follows the crest of a density outwards along each axis, far beyond where any node falls.

Nodes cannot show the mass that they never reach. Laplace's approximation across the crest can, roughly, and that is
enough to tell whether the mass out there, or its share of a moment, is negligible.
"""

from dataclasses import dataclass
from itertools import chain, combinations

import numpy as np

from bayes_lecture.quadrature.climbing import Climbers, at_points, axis_widths, climb
from bayes_lecture.quadrature.lines import Height

from .target import Target

_FIRST_SDS = 3.0
_FURTHEST_SDS = 1e6
# Along a logarithm, rounding takes over soon after this distance.
_FURTHEST_LOG = 24.0
_LONGEST_LOG_STEP = 4.0
# A tail with this much less log mass than the peak has ended, even for a second moment.
_ENDED = 150.0
_STEPS = 10
# In sds. So far out, a prior is in its tail even if the data have narrowed it a thousandfold.
_FURTHEST_SHELF = 1e9
# Mass that falls more slowly than this power of an unknown may lack a second moment.
_SLOW_POWER = 2.5
# The logarithm of a power bends less than this over two steps.
_STRAIGHT = 0.05
# A tail that is slow between these logarithms of its distance is taken to have no end.
_ENDLESS_LOGS = np.array([20.0, 200.0])
# Below minus this, rounding makes a log density look level.
_BLURRED = 1e10
# In sds of the other unknowns. The first is no step at all.
_SIDE_STEPS = np.append(0, np.geomspace(3, 1000, 47))
_RULED_OUT = 20.0
_SPOKE_SDS = 4.0 ** np.arange(1, 8)
_LEVEL = 1e-4
_MOST_FOR_TRIPLES = 12


@dataclass(frozen=True)
class Tails:
    """`points` on the crests, whose frames each span one stretch of it.

    `before` is the position of the previous point on the same crest, or −1. A point `is_last` if the crest was left
    there before it had ended.
    """

    points: Climbers
    before: np.ndarray
    is_last: np.ndarray

    def never_fall(self, log_terms: np.ndarray) -> np.ndarray:
        """For the logs of a term at each point, as (point, ...): which crests are left with it not yet falling."""
        last = np.flatnonzero(self.is_last)
        return (log_terms[last] > log_terms[self.before[last]] - 0.05) & (log_terms[last] > -np.inf)

    @property
    def rising(self) -> np.ndarray:
        """The points that are higher than the one before, and so on the slope of another peak."""
        return self.points.u[(self.before >= 0) & (self.points.height > self.points.height[self.before] + 0.01)]


def follow(target: Target, peaks: Climbers) -> Tails:
    """Both ways along every axis, from each peak."""
    origins, sides, axes = np.indices((len(peaks), 2, target.ndim)).reshape(3, -1)
    sides, frames, sds = 2 * sides - 1, peaks.frame[origins], peaks.widths[origins, axes]
    distances = [*map(_distances, sds, target.is_logarithmic[axes])]
    # The change in every coordinate for a unit of distance.
    heading = np.matvec(frames, peaks.frame[origins, axes]) * (sides / sds**2)[:, None]
    across = np.array([*map(_across, frames, axes)])
    u, previous = peaks.u[origins], np.full(len(axes), -1)

    points, before, is_last = peaks[[]], [], []
    going, stage = np.arange(len(axes)), 0
    while len(going):
        step = np.array([distances[crest][stage + 1] - distances[crest][stage] for crest in going])[:, None]
        straight = u[going] + step * sides[going, None] * np.eye(target.ndim)[axes[going]]
        onward = u[going] + step * heading[going]
        is_straight = at_points(target.height, straight) > at_points(target.height, onward)
        crest = Climbers.at(target.height, np.where(is_straight[:, None], straight, onward), across[going])
        climb(target.height, crest, target.is_logarithmic, _STEPS)
        _mend_frames(target, crest, axes[going])

        along = crest.u - u[going]
        u[going], across[going], heading[going] = crest.u, crest.frame, along / step
        crest.frame = np.concatenate([crest.frame, along[..., None] / np.sqrt(2 * np.pi)], axis=2)
        has_ended = ~(crest.log_mass > peaks.log_mass[0] - _ENDED)
        is_final = np.array([len(distances[each]) == stage + 2 for each in going])
        if stage and is_final.any():
            back = crest.u - step * sides[going, None] * np.eye(target.ndim)[axes[going]]
            _move_to_same_ridge(target, points, previous[going][is_final], back[is_final], crest.frame[is_final])
        before.append(previous[going])
        is_last.append(is_final & ~has_ended)
        previous[going] = len(points) + np.arange(len(going))
        points, going, stage = points.joined(crest), going[~has_ended & ~is_final], stage + 1
    tails = Tails(points, np.concatenate(before), np.concatenate(is_last))
    ended = ~tails.is_last[previous]
    ends = points[previous[ended]]
    for position, (axis, side) in enumerate(zip(axes[ended], sides[ended], strict=True)):
        for place in _shelf_beside(target, peaks, axis, side):
            ends.u[position] = place
    return _with_shelves(target, tails, ends, axes[ended], sides[ended], sds[ended])


def _shelf_beside(target: Target, peak: Climbers, axis: int, side: int) -> np.ndarray:
    """At most one place beside the peak, past which the density falls slowly for ever along an axis.

    A SkewNormal's likelihood is level in a vast `alpha`, but only once `mu` is below every row.
    """
    top, sds, is_logarithmic = peak.u[:1], peak.widths[0], target.is_logarithmic[axis]
    distances = _ENDLESS_LOGS if is_logarithmic else sds[axis] * np.exp(_ENDLESS_LOGS)
    steps = side * np.outer(distances, np.eye(target.ndim)[axis])

    def slow_heights(height: Height, places: np.ndarray) -> np.ndarray:
        near, far = (at_points(height, places[:, None] + steps) + (0 if is_logarithmic else _ENDLESS_LOGS)).T
        return np.where((near - far < _SLOW_POWER * np.ptp(_ENDLESS_LOGS)) & (near > -_BLURRED), near, -np.inf)

    # A level likelihood does no harm towards zero, or under a prior with two moments.
    if (is_logarithmic and side < 0) or slow_heights(target.log_prior, top)[0] == -np.inf:
        return top[:0]
    offsets = np.random.default_rng(0).normal(size=(len(_SIDE_STEPS), target.ndim)) * np.outer(_SIDE_STEPS, sds)
    offsets = np.where(target.is_logarithmic, offsets.clip(-_LONGEST_LOG_STEP, _LONGEST_LOG_STEP), offsets)
    offsets[:, axis] = 0
    # Where the prior rules them out, the other unknowns could hide this one by underflow, as in `a * exp(-k)`.
    places = (top + offsets)[at_points(target.log_prior, top + offsets) > target.log_prior(top) - _RULED_OUT]
    heights = slow_heights(target.height, places)
    return places[heights > -np.inf][np.argsort(-heights[heights > -np.inf])[:1]]


def _with_shelves(
    target: Target, tails: Tails, ends: Climbers, axes: np.ndarray, sides: np.ndarray, sds: np.ndarray
) -> Tails:
    """Adds two far points past each of the crests' `ends` where the density goes on as a slow power.

    A likelihood may level off after a deep fall, as a NegativeBinomial's does at the Poisson's. However low that shelf
    lies, the prior's tail then decides which moments exist.
    """
    is_logarithmic, directions = target.is_logarithmic[axes], sides[:, None] * np.eye(target.ndim)[axes]
    # Three places, evenly spaced in the logarithm of the unknown, and the stretch of the axis that each stands for.
    logs = _LONGEST_LOG_STEP * np.array([[-2.0], [-1], [0]])
    distances = np.where(is_logarithmic, _FURTHEST_LOG + logs, _FURTHEST_SHELF * sds * np.exp(logs))
    stretches = np.where(is_logarithmic, 1, distances)
    u = ends.u + distances[..., None] * directions
    heights = at_points(target.height, u)
    near, middle, far = heights + np.log(stretches)
    is_shelf = (np.abs(near - 2 * middle + far) < _STRAIGHT) & (middle - far < _SLOW_POWER * _LONGEST_LOG_STEP)

    points, count = tails.points, int(is_shelf.sum())
    for step in (1, 2):
        frames = np.concatenate([ends.frame[..., :-1], (stretches[step, :, None] * directions)[..., None]], axis=2)
        points = points.joined(Climbers(u[step], heights[step], frames, ends.settled)[is_shelf])
    before = np.concatenate([tails.before, np.full(count, -1), len(tails.points) + np.arange(count)])
    return Tails(points, before, np.concatenate([tails.is_last, np.repeat([False, True], count)]))


def _move_to_same_ridge(
    target: Target, points: Climbers, previous: np.ndarray, back: np.ndarray, frames: np.ndarray
) -> None:
    """A last step that finds a higher ridge is no rise. The place a step `back` on it replaces the `previous` one."""
    heights = at_points(target.height, back)
    is_higher = heights > points.height[previous] + 1
    moved = previous[is_higher]
    points.u[moved], points.height[moved], points.frame[moved] = back[is_higher], heights[is_higher], frames[is_higher]


def _distances(sd: float, is_logarithmic: bool) -> np.ndarray:
    """From zero outwards. The last two steps are alike on the scale on which a tail is straight."""
    if not is_logarithmic:
        return sd * np.array([0, _FIRST_SDS, *np.geomspace(2 * _FIRST_SDS, _FURTHEST_SDS, 11)])
    longest, distances = max(_LONGEST_LOG_STEP, sd), [0.0]
    while distances[-1] < max(_FURTHEST_LOG, 12 * sd):
        distances.append(distances[-1] + min(max(distances[-1], _FIRST_SDS * sd), longest))
    return np.array(distances)


def _across(frame: np.ndarray, axis: int) -> np.ndarray:
    """The frame of the other axes, given this one."""
    turn, _ = np.linalg.qr(frame[axis, :, None], mode="complete")
    across = frame @ turn[:, 1:]
    across[axis] = 0
    return across


def _mend_frames(target: Target, crest: Climbers, axes: np.ndarray) -> None:
    """A climber that did not settle may have any frame, so its widths are measured instead."""
    rough = np.flatnonzero(~crest.settled & (crest.height > -np.inf))
    for position, widths in zip(rough, axis_widths(target.height, crest[rough]), strict=True):
        crest.frame[position] = np.delete(np.diag(widths), axes[position], axis=1)


def level_places(target: Target, peak: Climbers) -> np.ndarray:
    """Far points along an axis on which a flat prior and the likelihood are both level.

    An unknown inside `exp` overflows a few hundred units out, and its crest then seems to end.
    """
    directions = np.vstack([np.diag(side * np.maximum(peak.widths[0], 1)) for side in (-1, 1)])
    u = peak.u[0] + np.multiply.outer([40.0, 80.0, 160.0], directions)
    is_flat = np.ptp(at_points(target.log_prior, u), axis=0) == 0
    u = u[:, is_flat]
    return u[0, np.ptp(at_points(target.height, u), axis=0) < _LEVEL] if is_flat.any() else u[0]


@np.errstate(all="ignore")
def level_diagonals(target: Target, peak: Climbers) -> np.ndarray:
    """Far points at which several unknowns with flat priors have grown together, and the density no longer falls.

    A likelihood may depend only on their ratios out there, as a Dirichlet-Multinomial's does. That shelf can lie so low
    that no crest reaches it.
    """
    steps = np.vstack([-np.eye(target.ndim), np.eye(target.ndim)])
    near, far = at_points(target.log_prior, peak.u[0] + np.multiply.outer([40.0, 80.0], steps))
    # Along a wider axis, the places below would still lie within the peak.
    is_open = (far >= near) & np.isfinite(near) & np.tile(peak.widths[0] < _LONGEST_LOG_STEP / 2, 2)
    directions = _diagonals(steps[is_open])
    u = peak.u[0] + np.multiply.outer(_FURTHEST_LOG - _LONGEST_LOG_STEP * np.array([2, 1, 0]), directions)
    if not len(directions):
        return u[0]
    near, middle, far = at_points(target.height, u)
    return u[0, (np.abs(near - 2 * middle + far) < _STRAIGHT) & (far > middle - _STRAIGHT)]


def _diagonals(steps: np.ndarray) -> np.ndarray:
    """Sums of two or three of the steps, and of any run of neighbours, which a vector's elements are."""
    every = range(len(steps))
    runs = (range(start, stop + 1) for start, stop in combinations(every, 2))
    chosen = chain(combinations(every, 2), combinations(every, 3) if len(steps) <= _MOST_FOR_TRIPLES else (), runs)
    sums = np.reshape([steps[list(some)].sum(axis=0) for some in chosen], (-1, steps.shape[1]))
    return np.unique(sums[np.count_nonzero(sums, axis=1) > 1], axis=0)


def spokes(target: Target, peak: Climbers) -> np.ndarray:
    """Points ever further along each axis, wherever the density is not zero."""
    axes = np.diag(peak.widths[0])
    u = peak.u[0] + np.vstack([distance * side * axes for distance in _SPOKE_SDS for side in (-1, 1)])
    return u[at_points(target.height, u) > -_BLURRED]


@np.errstate(all="ignore")
def horizons(target: Target, peak: Climbers) -> np.ndarray:
    """Far points along each axis whose tail an exponential could outgrow: a scale's, or one that falls as a power.

    The mass there is nothing, so no crest leads so far. But a quantity that overflows there may have no mean.
    """
    distances = np.where(target.is_logarithmic, [[6.0], [9.0], [12.0]], peak.widths[0] * [[1e4], [1e5], [1e6]])
    steps = distances[:, None, :, None] * np.multiply.outer([-1, 1], np.eye(target.ndim))
    near, middle, far = at_points(target.height, peak.u[0] + steps)
    is_open = target.is_logarithmic | (middle - far < 2 * (near - middle))
    return (peak.u[0] + steps[-1])[is_open & np.isfinite(far)]
