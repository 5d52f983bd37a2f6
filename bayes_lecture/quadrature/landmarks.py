"""Values of an unknown near which a narrow peak may hide.

A peak usually shows from afar, as a rise in the log density. One does not when it is a mixture's component, a bump
in a mean or a small support. The formula of the density still gives it away: something inside it crosses zero there,
or has a maximum.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

MOST_LANDMARKS = 2000

_MOST_ROUNDS = 6
_ZOOMED_AT_ONCE = 16
# Where each round looks, from an estimate, as shares of the way to the nearest points on either side.
_ZOOM = np.array([1 / 2, 1 / 32])


@dataclass(frozen=True)
class Ingredients:
    """BlockInputs of a density's formula at some points, each as (point, element)."""

    differences: list[np.ndarray]
    exponents: list[np.ndarray]

    @classmethod
    def joined(cls, parts: Sequence["Ingredients"], order: np.ndarray | slice = slice(None)) -> "Ingredients":
        """At all the points of these parts, in this order."""
        differences = zip(*(part.differences for part in parts), strict=True)
        exponents = zip(*(part.exponents for part in parts), strict=True)
        return cls([np.concatenate(x)[order] for x in differences], [np.concatenate(x)[order] for x in exponents])


def landmarks_on_line(
    ingredients: Callable[[np.ndarray], Ingredients], through: np.ndarray, axis: int, scan: np.ndarray
) -> list[np.ndarray]:
    """Where each difference crosses zero and each exponent peaks, on the line `through` a point along an axis.

    The places are interpolated between the values in `scan`, and then again with more values around them.
    """

    def at(values: np.ndarray) -> Ingredients:
        points = np.tile(through, (len(values), 1))
        points[:, axis] = values
        return ingredients(points)

    known, earlier = at(scan), np.zeros(0)
    for _ in range(_MOST_ROUNDS):
        places = [_zeros(scan, x) for x in known.differences] + [_maxima(scan, x) for x in known.exponents]
        some = thinned(places, _ZOOMED_AT_ONCE)
        if len(some) == len(earlier) and np.allclose(some, earlier, rtol=1e-10, atol=0):
            break
        earlier, more = some, np.setdiff1d(_around(some, scan), scan)
        if not len(more):
            break
        order = np.argsort(scan := np.concatenate([scan, more]))
        scan, known = scan[order], Ingredients.joined([known, at(more)], order)
    return places


def _around(places: np.ndarray, scan: np.ndarray) -> np.ndarray:
    below = scan[np.maximum(np.searchsorted(scan, places, "left") - 1, 0)]
    above = scan[np.minimum(np.searchsorted(scan, places, "right"), len(scan) - 1)]
    nearer = [places + share * (side - places) for share in _ZOOM for side in (below, above)]
    return np.concatenate([places, *nearer])


@np.errstate(all="ignore")
def _zeros(x: np.ndarray, curves: np.ndarray, falling_only: bool = False) -> np.ndarray:
    """Of curves that are straight between the points x."""
    before, after = curves[:-1], curves[1:]
    crosses = (before > 0) & (after <= 0)
    if not falling_only:
        crosses |= (before < 0) & (after >= 0)
    step, element = np.nonzero(crosses)
    before, after = before[step, element], after[step, element]
    places = x[step] + (x[step + 1] - x[step]) * (before / (before - after))
    return np.where(np.isfinite(places), places, (x[step] + x[step + 1]) / 2)


@np.errstate(all="ignore")
def _maxima(x: np.ndarray, curves: np.ndarray) -> np.ndarray:
    slopes = np.diff(curves, axis=0) / np.diff(x)[:, None]
    return _zeros((x[1:] + x[:-1]) / 2, slopes, falling_only=True)


def thinned(groups: Sequence[np.ndarray], most: int) -> np.ndarray:
    """About `most` of the values, in order. A small group stays whole, and every group keeps its ends."""
    kept = [np.zeros(0)]
    for position, group in enumerate(sorted(map(np.unique, groups), key=len)):
        share = min(max(most // (len(groups) - position), 3), len(group))
        kept.append(group[np.linspace(0, len(group) - 1, share).round().astype(int)])
        most -= share
    return np.unique(np.concatenate(kept))
