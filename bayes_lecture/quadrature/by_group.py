"""Sums, maxima and orders within each group, for rows that each carry a group's number."""

import numpy as np
from scipy import sparse

_FEW = 256


def points(coordinates: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Coordinates (..., axis), each followed by its group."""
    column = np.broadcast_to(groups, coordinates.shape[:-1])[..., None]
    return np.concatenate([coordinates, column], axis=-1)


def groups_of(points: np.ndarray) -> np.ndarray:
    return points[..., -1].astype(int)


def sort_keys(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Keys in order of group, and then of value. NumPy sorts and searches complex numbers in just that way."""
    keys = np.empty(np.broadcast_shapes(groups.shape, values.shape), complex)
    keys.real, keys.imag = groups, values
    return keys


def ranks(groups: np.ndarray) -> np.ndarray:
    """How many earlier rows are in the same group."""
    order = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups)
    found = np.empty(len(groups), int)
    found[order] = np.arange(len(groups)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return found


def highest(values: np.ndarray, groups: np.ndarray, most: int = 1) -> np.ndarray:
    """The positions of each group's `most` highest values, by group and then from the highest down."""
    # Most rows need no sorting if only the highest is wanted. NaN counts as the lowest.
    rows = np.arange(len(values))
    if most == 1 and len(values) > _FEW:
        rows = np.flatnonzero(~(values < maxima(values, groups, groups.max() + 1)[groups]))
    order = rows[np.lexsort((-values[rows], groups[rows]))]
    return order[ranks(groups[order]) < most]


def sums(values: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """Along the first axis, which becomes one of `count` groups."""
    if count == 1:
        return values.sum(axis=0, keepdims=True, dtype=float)
    membership = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))), (count, len(groups)))
    flat = values.reshape(len(values), int(np.prod(values.shape[1:])))
    return (membership @ flat).reshape(count, *values.shape[1:])


def maxima(values: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """As `sums`. A group with no rows has −∞."""
    if count == 1:
        return values.max(axis=0, keepdims=True, initial=-np.inf)
    found = np.full((count, *values.shape[1:]), -np.inf)
    np.maximum.at(found, groups, values)
    return found


@np.errstate(all="ignore")
def log_sums(logs: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """log Σ exp(logs), as `sums`."""
    shift = maxima(logs, groups, count)
    shift[~np.isfinite(shift)] = 0
    return shift + np.log(sums(np.exp(logs - shift[groups]), groups, count))


def table(values: np.ndarray, groups: np.ndarray, padding: np.ndarray) -> np.ndarray:
    """Rows as (rank, group, ...). A group that runs out of rows has its own `padding`."""
    rank = ranks(groups)
    found = np.repeat(padding[None], rank.max(initial=-1) + 1, axis=0)
    found[rank, groups] = values
    return found


def running_sums(values: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """Each value plus the earlier ones of its group."""
    return table(values, groups, np.zeros(count)).cumsum(axis=0)[ranks(groups), groups]
