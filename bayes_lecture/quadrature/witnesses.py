"""Points that show a grid's polynomials to be wrong.

A box whose nodes all miss a spike looks smooth. Any other point at which the density is known can say otherwise.
"""

import itertools

import numpy as np

from . import by_group
from .coordinates import values
from .grid import NODES, Grid
from .interpolant import density_in

# Below this log density, with the total at 0, a point has nothing to show.
_NEGLIGIBLE = -30.0
# A point counts when the polynomial misses it by this many times the box's own estimate of its error.
_SURPRISE = 10


def overlooked(grid: Grid, points: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Errors, as (box, axis), where the polynomials miss the `heights` at some points in u."""
    t, groups, logs = _witnesses(grid, points, heights)
    leverage = _leverage(grid, t, groups)
    matters = logs + np.log(leverage) > _NEGLIGIBLE
    t, groups, logs, leverage = t[matters], groups[matters], logs[matters], leverage[matters]

    witness, box = _containing(grid, t, groups)
    missed = _missed_mass(grid, box, t[witness], logs[witness])
    own_errors = grid.box_errors(grid.ones).sum(axis=(1, 2))
    surprised = missed > _SURPRISE * own_errors[box] + 1e-10 / leverage[witness]
    witness, box, missed = witness[surprised], box[surprised], missed[surprised]
    errors = np.zeros((len(grid.boxes), grid.ndim))
    np.maximum.at(errors, (box, _axis_at_fault(grid, box, t[witness], missed)), missed * leverage[witness])
    return errors


def _witnesses(grid: Grid, points: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The points in t, their groups, and their normalised log densities.

    In two dimensions, the densest node on each face of each box is a witness too: a thin ridge that leaves one box
    has to enter the next.
    """
    groups = by_group.groups_of(points)
    coordinates = grid.coordinates.of(groups)
    t = coordinates.t(points[:, :-1])
    found = [(t, groups, heights + coordinates.log_stretch(t) - grid.log_totals[groups])]
    for axis, end in itertools.product(range(2), (0, -1)) if grid.ndim == 2 else ():
        face = np.take(grid.normalised_logs, end, axis + 1)
        densest = np.take(grid.t, end, axis + 1)[np.arange(len(face)), face.argmax(axis=1)]
        found.append((densest, grid.groups, face.max(axis=1)))
    t, groups, logs = map(np.concatenate, zip(*found, strict=True))
    return t, groups, logs


@np.errstate(all="ignore")
def _leverage(grid: Grid, t: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """How many times more a mass at each point adds to the variance than a typical one does, and at least 1."""
    mean = grid.means(grid.x)
    variance = grid.means((grid.x - mean[grid.node_groups]) ** 2)
    x = values(grid.coordinates.intervals, grid.coordinates.of(groups).u(t))
    return np.clip(np.nan_to_num((x - mean[groups]) ** 2 / variance[groups]).max(axis=1), 1, 1e30)


def _containing(grid: Grid, t: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pair of a point and a box that holds it."""
    centres, reach = grid.boxes.mean(axis=-1), grid.halves * (1 + 1e-9)
    if grid.ndim == 1:
        starts = by_group.sort_keys(grid.groups, grid.boxes[:, 0, 0])
        order = np.argsort(starts)
        point, box = np.arange(len(t)), order[np.searchsorted(starts[order], by_group.sort_keys(groups, t[:, 0])) - 1]
    else:
        point, box = np.nonzero(np.abs(t[:, :1] - centres[:, 0]) <= reach[:, 0])
    inside = (np.abs(t[point, -1] - centres[box, -1]) <= reach[box, -1]) & (groups[point] == grid.groups[box])
    return point[inside], box[inside]


def _missed_mass(grid: Grid, box: np.ndarray, t: np.ndarray, logs: np.ndarray) -> np.ndarray:
    """If the polynomial were as wrong all over the box as it is at t."""
    density = np.exp(np.minimum(logs, 300))
    return np.abs(density - density_in(grid, box, t)) * grid.halves[box].prod(axis=1)


def _axis_at_fault(grid: Grid, box: np.ndarray, t: np.ndarray, missed: np.ndarray) -> np.ndarray:
    """The axis on which the point still surprises once the other is moved onto a node, or else the longer one."""
    if grid.ndim == 1 or not len(box):
        return np.zeros(len(box), int)
    nodes = grid.boxes[box].mean(axis=-1)[..., None] + grid.halves[box, :, None] * NODES
    nearest = np.take_along_axis(nodes, np.abs(nodes - t[..., None]).argmin(axis=-1)[..., None], axis=-1)[..., 0]
    still = np.empty(t.shape)
    for axis in range(2):
        moved = np.where(np.arange(2) == axis, t, nearest)
        still[:, axis] = _missed_mass(grid, box, moved, grid.log_density(moved, grid.groups[box]) - grid.log_totals)
    return np.where(still.max(axis=1) > missed / 100, still.argmax(axis=1), grid.halves[box].argmax(axis=1))
