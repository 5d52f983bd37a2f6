"""Values of an unknown near which a narrow peak may hide.

A peak usually shows from afar, as a rise in the log density. One does not when it is a mixture's component, a bump
in a mean or a small support. The formula of the density still gives it away: something inside it crosses zero there,
or has a maximum.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from . import by_group

_MOST_ROUNDS = 6
_ZOOMED_AT_ONCE = 16
# More landmarks than this lie so close together that the curves are straight between them.
_REFINED_AT_ONCE = 256
# Where each round looks, from an estimate, as shares of the way to the nearest points on either side.
_ZOOM = np.array([1 / 2, 1 / 32])


@dataclass(frozen=True)
class Ingredient:
    """A part of a density's formula at some points, as (point, element), with the group of each element.

    The landmarks of an exponent are its maxima, and those of anything else are its zeros.
    """

    curves: np.ndarray
    groups: np.ndarray
    is_exponent: bool


def joined(parts: Sequence[list[Ingredient]]) -> list[Ingredient]:
    """The same ingredients at all the points of these parts."""
    return [replace(same[0], curves=np.concatenate([x.curves for x in same])) for same in zip(*parts, strict=True)]


class Marks(NamedTuple):
    """Values along one axis, each in a group."""

    values: np.ndarray
    groups: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["Marks"]) -> "Marks":
        """Those that are distinct and finite, in order of group and then of value."""
        keys = np.concatenate([np.zeros(0, complex), *(by_group.sort_keys(x.groups, x.values) for x in parts)])
        keys = np.unique(keys[np.isfinite(keys)])
        return cls(keys.imag, keys.real.astype(int))

    @classmethod
    def shared(cls, values: np.ndarray, count: int) -> "Marks":
        """The same values in each of `count` groups."""
        return cls(np.tile(values, count), np.arange(count).repeat(len(values)))

    @property
    def points(self) -> np.ndarray:
        return by_group.points(self.values[:, None], self.groups)

    @property
    def most_in_a_group(self) -> int:
        return int(np.bincount(self.groups).max(initial=0))


_NONE = Marks(np.zeros(0), np.zeros(0, int))


def thinned(sources: Sequence[Marks], most: int) -> Marks:
    """About `most` of the values in each group. A small source stays whole, and every source keeps its ends."""
    kept = []
    distinct = sorted((Marks.joined([x]) for x in sources if len(x.values)), key=lambda marks: marks.most_in_a_group)
    for position, marks in enumerate(distinct):
        share = max(most // (len(distinct) - position), 3)
        size = marks.most_in_a_group
        kept.append(marks if size <= share else _evenly_spaced(marks, share))
        most -= min(share, size)
    return Marks.joined(kept)


def _evenly_spaced(marks: Marks, count: int) -> Marks:
    sizes = np.bincount(marks.groups)
    starts = np.cumsum(sizes) - sizes
    evenly = np.outer(sizes - 1, np.linspace(0, 1, count)).round().astype(int)
    chosen = (starts[:, None] + evenly)[sizes > 0].ravel()
    return Marks(marks.values[chosen], marks.groups[chosen])


def landmarks(ingredients_at: Callable[[np.ndarray], list[Ingredient]], scan: np.ndarray) -> list[Marks]:
    """Each ingredient's landmarks. `scan` has values in order, as (point, group), and `ingredients_at` takes such.

    The places are interpolated between the values in the scan, and then again with more values around them.
    """
    known, earlier = ingredients_at(scan), np.zeros(0)
    for _ in range(_MOST_ROUNDS):
        of_each = [_landmarks_of(ingredient, scan) for ingredient in known]
        found, doubtful = [marks for marks, _ in of_each], [marks for _, marks in of_each]
        some, bent = thinned(found, _ZOOMED_AT_ONCE), thinned(doubtful, _REFINED_AT_ONCE)
        has_settled = len(some.values) == len(earlier) and np.allclose(some.values, earlier, rtol=1e-10, atol=0)
        if (has_settled or not len(some.values)) and not len(bent.values):
            break
        more = np.concatenate([_around(some, scan), by_group.table(bent.values, bent.groups, padding=scan[0])])
        scan, known = _in_order(np.concatenate([scan, more]), joined([known, ingredients_at(more)]))
        earlier = some.values
    return found


def has_bends(ingredients: list[Ingredient], scan: np.ndarray) -> bool:
    """Whether some landmark lies on a curve that is not straight, so that another scan could find it elsewhere."""
    return any(len(_landmarks_of(ingredient, scan)[1].values) for ingredient in ingredients)


def _around(marks: Marks, scan: np.ndarray) -> np.ndarray:
    """The marks and some values beside them, as (point, group)."""
    places = by_group.table(marks.values, marks.groups, padding=scan[0])
    gaps = scan - places[:, None]
    below = np.where(gaps < 0, gaps, -np.inf).max(axis=1)
    above = np.where(gaps > 0, gaps, np.inf).min(axis=1)
    nearer = [places + share * np.where(np.isfinite(gap), gap, 0) for share in _ZOOM for gap in (below, above)]
    return np.concatenate([places, *nearer])


def _in_order(scan: np.ndarray, ingredients: list[Ingredient]) -> tuple[np.ndarray, list[Ingredient]]:
    """Each group's values sorted. One that is repeated becomes NaN and goes last, since it would hide a slope."""
    order = np.argsort(scan, axis=0)
    is_repeated = np.diff(np.take_along_axis(scan, order, axis=0), axis=0, prepend=np.nan) == 0
    scan = scan.copy()
    scan[order[is_repeated], np.nonzero(is_repeated)[1]] = np.nan
    order = np.argsort(scan, axis=0)

    def in_order(x: Ingredient) -> np.ndarray:
        """Whole rows move many times faster than single numbers."""
        return x.curves[order[:, 0]] if scan.shape[1] == 1 else np.take_along_axis(x.curves, order[:, x.groups], 0)

    return np.take_along_axis(scan, order, axis=0), [replace(x, curves=in_order(x)) for x in ingredients]


@np.errstate(all="ignore")
def _landmarks_of(ingredient: Ingredient, scan: np.ndarray) -> tuple[Marks, Marks]:
    """The landmarks, and the values at which to look next where a curve's bend leaves one in doubt."""
    curves, groups = ingredient.curves, ingredient.groups
    slopes, middles = (
        np.diff(curves, axis=0) / np.diff(scan, axis=0)[:, groups if scan.shape[1] > 1 else [0]],
        (scan[1:] + scan[:-1]) / 2,
    )
    if ingredient.is_exponent:
        return _zeros(slopes, middles, groups, (slopes[:-1] > 0) & (slopes[1:] <= 0))
    before, after = curves[:-1], curves[1:]
    zeros, doubtful = _zeros(curves, scan, groups, (before > 0) & (after <= 0) | (before < 0) & (after >= 0))
    # A curve that turns back from zero between two points may have crossed it twice.
    turns, _ = _zeros(slopes, middles, groups, (slopes[:-1] * curves[1:-1] < 0) & (slopes[1:] * curves[1:-1] > 0))
    return Marks.joined([zeros, turns]), doubtful


def _zeros(curves: np.ndarray, scan: np.ndarray, groups: np.ndarray, crosses: np.ndarray) -> tuple[Marks, Marks]:
    """Of curves that are taken as straight over each step where they cross. Also see `_landmarks_of`."""
    step, element = np.divmod(np.flatnonzero(crosses), crosses.shape[1])
    if not len(step):
        return _NONE, _NONE
    groups, other = groups[element], np.where(step > 0, step - 1, min(2, len(scan) - 1))
    before, after, third = (curves[at, element] for at in (step, step + 1, other))
    left, right, beyond = (scan[at, groups] for at in (step, step + 1, other))
    places = left + (right - left) * (before / (before - after))
    places = np.where(np.isfinite(places), places, (left + right) / 2)

    slope, other_slope = (after - before) / (right - left), (third - before) / (beyond - left)
    to_end = np.where(places - left < right - places, places - left, places - right)
    is_doubtful = ~np.isclose(slope, other_slope, rtol=1e-6, atol=0) & (np.abs(to_end) > 1e-9 * np.abs(places))
    # The nearer end was the last guess, so a step as long again is likely to bracket the zero closely.
    next_values = np.concatenate([places[is_doubtful], (places + to_end)[is_doubtful]])
    return Marks(places, groups), Marks(next_values, np.tile(groups[is_doubtful], 2))
