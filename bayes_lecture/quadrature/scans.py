"""Where a search looks along one axis, and what it finds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .coordinates import Interval
from .landmarks import Ingredient, Marks, has_bends, landmarks, thinned
from .peaks import Peaks

MOST_LANDMARKS = 2000
"""In all groups together, though each group may have a few dozen."""

_LEAST_LANDMARKS = 48
_MOST_NUMBERS = 160
_IN_WIDTHS = np.sinh(np.linspace(-12, 12, 41))


@dataclass(frozen=True, eq=False)
class Clues:
    """What the model says about the places of peaks.

    Attributes
    ----------
    numbers
        Such as its data, and the numbers in its priors.
    ingredients
        The parts of its formula, at rows that hold a value for each axis, or else for each group.
    groups
        How many independent groups there are.
    is_concave
        Whether the log density is known to be so, on the unknowns' own scale.
    """

    numbers: np.ndarray
    ingredients: Callable[[np.ndarray], list[Ingredient]]
    groups: int = 1
    is_concave: bool = False


class Found(NamedTuple):
    """The `peaks` of a density, and other `points` with their `heights`, which any integral must agree with."""

    peaks: Peaks
    points: np.ndarray
    heights: np.ndarray


def most_landmarks(groups: int) -> int:
    """For each group."""
    return max(MOST_LANDMARKS // groups, _LEAST_LANDMARKS)


def find_landmarks(
    interval: Interval, clues: Clues, ingredients_at: Callable[[np.ndarray], list[Ingredient]]
) -> list[Marks]:
    """In u. `ingredients_at` takes values of this axis alone, as (point, group)."""
    values = np.unique(interval.value(scan(interval, Clues(clues.numbers, clues.ingredients), [], fine=False).values))
    return _in_u(interval, landmarks(ingredients_at, np.tile(values[:, None], clues.groups)))


def landmarks_around(interval: Interval, clues: Clues, peaks: Peaks) -> Marks:
    """In u, from a scan on the scale of each group's one peak, which may be far from the scale of the first scan."""
    u = peaks.u.T + np.outer(_IN_WIDTHS, peaks.widths)
    values = interval.value(np.clip(u, *interval.reach))
    if not has_bends(clues.ingredients(values), values):
        return Marks.joined([])
    found = _in_u(interval, landmarks(clues.ingredients, values))
    return thinned(found, most_landmarks(clues.groups))


def _in_u(interval: Interval, found: list[Marks]) -> list[Marks]:
    return [Marks.joined([Marks(interval.position(x.values), x.groups)]) for x in found]


def scan(interval: Interval, clues: Clues, marks: list[Marks], fine: bool) -> Marks:
    """Values of u: across many orders of magnitude, at the model's numbers, and at and between the landmarks."""
    # With many groups, most of the numbers are other groups'.
    most_numbers = max(_MOST_NUMBERS // clues.groups, 8) if fine else 8
    numbers = thinned([Marks.shared(interval.position(clues.numbers), 1)], most_numbers)
    # A support may begin just past the model's largest number, and that past the ladder's end.
    ends = np.concatenate([numbers.values[:1], numbers.values[-1:]])
    beyond = ends + np.sign(ends) if interval.bounded else 2 * ends
    shared = Marks.shared(np.concatenate([_ladder(interval, fine), numbers.values, beyond]), clues.groups)
    own = thinned(marks, most_landmarks(clues.groups) if fine else 6)

    # The edges of a small support are landmarks, and its inside lies between them.
    edges = thinned([x for x in marks if x.most_in_a_group <= 2], 64)
    are_neighbours = edges.groups[1:] == edges.groups[:-1]
    between = Marks(((edges.values[1:] + edges.values[:-1]) / 2)[are_neighbours], edges.groups[1:][are_neighbours])
    return Marks.joined([Marks(np.clip(x.values, *interval.reach), x.groups) for x in (shared, own, between)])


def scan_around(interval: Interval, peaks: Peaks, axis: int, t: np.ndarray) -> Marks:
    """Values of u on the scale of each peak, which depend on no units or origin."""
    offsets = peaks.widths[:, axis, None] * np.sinh(t)
    # On a log scale, 20 is far enough. Further out, densities are mostly rounding error.
    offsets = np.clip(offsets, -20, 20) if interval.bounded else offsets
    u = np.clip(peaks.u[:, axis, None] + offsets, *interval.reach)
    return Marks.joined([Marks(u.ravel(), peaks.groups.repeat(len(t)))])


def _ladder(interval: Interval, fine: bool) -> np.ndarray:
    if interval.bounded:
        sizes = np.arange(1, 85) / 3 if fine else np.array([1.5, 3, 5, 8, 13, 20, 28])
    else:
        sizes = 10.0 ** (np.arange(-6, 12, 0.2) if fine else np.array([-6, -3, -1, 0, 0.5, 1, 2, 4, 8, 13]))
    return np.concatenate([-sizes, [0], sizes])
