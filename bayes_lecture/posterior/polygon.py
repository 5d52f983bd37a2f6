"""Supports that are no box, but have straight sides: a simplex, an ordered pair, a bound that moves with an unknown.

With two free numbers such a support is a convex polygon, which may be open. Seen from any one of its elements it is a
box: that element ranges over an interval, and another over a share of what the first leaves it.
"""

from dataclasses import dataclass
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from bayes_lecture.model.graph.expression import Expression
from bayes_lecture.model.links import forms
from bayes_lecture.quadrature.coordinates import Interval

from .chart import Chart
from .clues.preconditions import bounds_of
from .nodes import Nodes

_VAST = 1e300


class Sides(NamedTuple):
    """Nodes x are inside where `slopes @ x >= levels`."""

    slopes: np.ndarray
    levels: np.ndarray


@dataclass(frozen=True)
class View:
    """Points (c, t) of a box, as nodes x = origin + (c, w) @ directions.

    c is the element `elements[0]`. w is any other free one, which t places between the lines `floors` and `ceilings`.
    Each line is the offset and the slope of a function of c.
    """

    elements: tuple[int, ...]
    origin: np.ndarray
    directions: np.ndarray
    first: Interval
    floors: np.ndarray
    ceilings: np.ndarray

    @property
    def intervals(self) -> tuple[Interval, ...]:
        ends = bool(len(self.floors)) + bool(len(self.ceilings))
        second = Interval(0.0 if ends else -np.inf, 1.0 if ends == 2 else np.inf)
        return (self.first, second)[: len(self.elements)]

    @property
    def corners(self) -> np.ndarray:
        """The values of c at which one side takes over from another."""
        gaps = [a - b for lines in (self.floors, self.ceilings) for a, b in combinations(lines, 2)]
        places = np.unique([-offset / slope for offset, slope in gaps if slope])
        return places[(self.first.lower < places) & (places < self.first.upper)]

    def _ruler(self, c: np.ndarray) -> tuple[np.ndarray | float, np.ndarray | float]:
        """Where t = 0 puts w, and how far t = 1 moves it."""
        low = (self.floors[:, :1] + self.floors[:, 1:] * c).max(axis=0, initial=-np.inf)
        high = (self.ceilings[:, :1] + self.ceilings[:, 1:] * c).min(axis=0, initial=np.inf)
        if len(self.floors):
            return low, high - low if len(self.ceilings) else 1.0
        return (high, -1.0) if len(self.ceilings) else (0.0, 1.0)

    @np.errstate(all="ignore")
    def nodes(self, points: np.ndarray) -> np.ndarray:
        start, unit = self._ruler(points[:, 0])
        return self.origin + np.column_stack([points[:, 0], *(start + unit * points.T[1:])]) @ self.directions

    @np.errstate(all="ignore")
    def points(self, x: np.ndarray) -> np.ndarray:
        """The inverse of `nodes`."""
        c, *others = x.T[list(self.elements)]
        start, unit = self._ruler(c)
        return np.column_stack([c, *((w - start) / unit for w in others)])

    @np.errstate(all="ignore")
    def log_jacobian(self, points: np.ndarray) -> np.ndarray:
        return np.log(np.abs(self._ruler(points[:, 0])[1])) + np.zeros(len(points))


def views(nodes: Nodes, chart: Chart) -> list[View]:
    """One from each element. Raises `NotConjugate` if a side is curved."""
    size, sides = len(nodes.axis_names), _sides(nodes, chart)
    # Each probability vector adds up to one.
    simplexes = [name for name in nodes.names if nodes.problem.layout.spaces[name].simplex]
    elements = nodes.point(np.arange(size))
    sums = [np.isin(np.arange(size), own) for x in simplexes for own in elements[x].reshape(-1, elements[x].shape[-1])]
    if size - len(sums) != chart.ndim:
        raise forms.NotConjugate("elements that are tied in some other way")
    found = []
    for element in range(size):
        choices = ((element, *others) for others in combinations(range(size), chart.ndim - 1))
        free = next(x for x in choices if np.linalg.det(np.vstack([np.eye(size)[list(x)], *sums])))
        solved = np.linalg.inv(np.vstack([np.eye(size)[list(free)], *sums])).T
        found.append(_view(free, solved[chart.ndim :].sum(axis=0), solved[: chart.ndim], sides))
    return found


def _view(elements: tuple[int, ...], origin: np.ndarray, directions: np.ndarray, sides: Sides) -> View:
    of_c, of_w = (sides.slopes @ np.vstack([directions, 0 * origin])[:2].T).T
    levels = sides.levels - sides.slopes @ origin
    lines = np.column_stack([levels, -of_c]) / np.where(of_w == 0, 1, of_w)[:, None]
    floors, ceilings = lines[of_w > 0], lines[of_w < 0]
    # c must respect the sides that do not involve w, and keep every ceiling above every floor.
    conditions = np.vstack([-lines[of_w == 0], *(ceiling - floor for ceiling, floor in product(ceilings, floors))])
    lower = max((-offset / slope for offset, slope in conditions if slope > 0), default=-np.inf)
    upper = min((-offset / slope for offset, slope in conditions if slope < 0), default=np.inf)
    return View(elements, origin, directions, Interval(float(lower) + 0.0, float(upper) + 0.0), floors, ceilings)


def _sides(nodes: Nodes, chart: Chart) -> Sides:
    problem, size = nodes.problem, len(nodes.axis_names)
    elements, unit, sides = nodes.point(np.arange(size)), np.eye(size), []
    # A transform that orders may also bound, and shows that at the ends of its coordinates.
    with np.errstate(all="ignore"):
        extremes = chart.nodes(np.array([*product([-_VAST, 0, _VAST], repeat=chart.ndim)]))
    reach, inside = (np.fmin.reduce(extremes), np.fmax.reduce(extremes)), chart.nodes(np.zeros((1, chart.ndim)))[0]
    for name in nodes.names:
        variable, own = problem.description.unknowns[name], elements[name].ravel()
        for sign, fixed, bound, end in zip((1, -1), bounds_of(problem, name), variable.bounds, reach, strict=True):
            levels = np.maximum(sign * fixed.ravel(), sign * end[own] if variable.ordered else -np.inf)
            sides += [(sign * unit[i], level) for i, level in zip(own, levels, strict=True) if level > -_VAST / 2]
            if isinstance(bound, Expression) and bound.unknowns:
                slopes, offsets = _as_lines(nodes, bound, problem.shapes[name])
                sides += [(sign * (unit[i] - slopes[k]), sign * offsets[k]) for k, i in enumerate(own)]
        if variable.ordered and variable.shape[-1] == 2:
            sides.append((np.sign(inside[own[1]] - inside[own[0]]) * (unit[own[1]] - unit[own[0]]), 0.0))
    return Sides(np.reshape([x for x, _ in sides], (-1, size)), np.array([level for _, level in sides]))


def _as_lines(nodes: Nodes, bound: Expression, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Each element's bound, as its slopes on the axes and its offset."""
    form = nodes.problem.interpreter()(bound)
    if not forms.is_link(form):
        raise forms.NotConjugate("an unknown that cancels")
    link, axes = forms.affine(form), nodes.problem.layout.joined_columns(nodes.names)
    slopes = np.zeros((*shape, len(axes)))
    for columns, weights, factor in forms.slots(link):
        if factor:
            raise forms.NotConjugate("a product of unknowns")
        slopes += weights[..., None] * (columns[..., None] == axes)
    return slopes.reshape(-1, len(axes)), np.broadcast_to(link.offset, shape).ravel()
