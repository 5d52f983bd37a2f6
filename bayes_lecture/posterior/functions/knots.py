"""Cuts lines into pieces on which a formula is continuous and monotone.

Each step of the formula is looked at in turn, from the inside out. The zero of x − y is a knot before the jumps of
|x − y| < 0.001 are looked for, and so they cannot hide between two points of a grid.
"""

from collections.abc import Callable

import numpy as np

from bayes_lecture.model.graph.thresholds import COMPARISONS

from .quantiles import Unresolved
from .terms import ROUNDINGS, Scalar, Term

type OnLines = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From scores z, and the number of the line that each is on, to a value for each."""

_MOST_KNOTS = 500
_JUMP_WIDTH = 1e-11
_MONOTONE = (
    *("identity", "negative", "add", "subtract", "multiply", "exp", "exp2", "expm1", "expit", "softplus"),
    *("tanh", "sinh", "arctan", "erf", "erfc", "log1p", "log1mexp", "where"),
)
# Each operation with a kink, a jump, a pole or a turn, and a function of its inputs that changes just there.
_PIECE: dict[str, Callable[..., np.ndarray]] = {
    **dict.fromkeys(["abs", "sign", "square", "sqrt", "reciprocal", "log", "log2", "log10", "cosh"], np.signbit),
    **dict.fromkeys(["sin", "cos", "tan"], lambda x: np.floor(2 * x / np.pi)),
    **dict.fromkeys(["mod", "floor_divide"], np.floor_divide),
    **dict.fromkeys(COMPARISONS, np.greater),
    **dict.fromkeys(ROUNDINGS, lambda x: np.floor(2 * x)),
    "power": lambda base, exponent: np.signbit(base),
    "true_divide": lambda numerator, denominator: np.signbit(denominator),
    "maximum": lambda *parts: np.argmax(np.broadcast_arrays(*parts), axis=0),
    "minimum": lambda *parts: np.argmin(np.broadcast_arrays(*parts), axis=0),
    "clip": lambda x, low, high: 1.0 * (x > low) + (x > high),
}


class Cutter:
    """Finds the knots of a term along one `scalar`."""

    def __init__(self, term: Term, scalar: Scalar) -> None:
        self._steps: list[tuple[Callable[[OnLines, np.ndarray], np.ndarray], Term]] = []
        for each in term.walk():
            moving = [x for x in each.inputs if scalar in x.scalars]
            if not moving:
                continue
            if len(moving) > 1 and each.name in (*COMPARISONS, "maximum", "minimum"):
                self._steps.append((_with_turns, Term("gap", tuple(moving[:2]), lambda x, y: 1.0 * x - y)))
            if each.name in _PIECE:
                self._steps.append((_with_changes, Term("piece", each.inputs, _PIECE[each.name])))
            elif each.dtype.kind != "f":
                self._steps.append((_with_changes, each))
            may_turn = len(moving) > 1 or each.name not in (*_MONOTONE, *_PIECE)
            if may_turn and not each.is_discrete:
                self._steps.append((_with_turns, each))
        self.looks_for_turns = any(step is _with_turns for step, _ in self._steps)

    def knots(self, grid: np.ndarray, count: int, on_lines: Callable[[Term], OnLines]) -> np.ndarray:
        """As (line, knot): the grid, each turn, and both sides of each jump. A short line repeats its last knot."""
        z = np.broadcast_to(grid, (count, len(grid)))
        for step, term in self._steps:
            z = step(on_lines(term), z)
        return z


def narrowed(
    holds: Callable[[np.ndarray], np.ndarray], inside: np.ndarray, outside: np.ndarray, halvings: int
) -> tuple[np.ndarray, np.ndarray]:
    """Bisection, between points where something `holds` and points where it does not."""
    for _ in range(halvings if len(inside) else 0):
        middle = (inside + outside) / 2
        is_inside = holds(middle)
        inside, outside = np.where(is_inside, middle, inside), np.where(is_inside, outside, middle)
    return inside, outside


def _with_changes(piece: OnLines, z: np.ndarray) -> np.ndarray:
    pieces = piece(z, np.arange(len(z))[:, None])
    line, cell = np.nonzero(np.abs(np.diff(pieces)) > 0)
    low, high, last = z[line, cell], z[line, cell + 1], pieces[line, cell + 1]
    # A cell may hold several changes, which are found from the left.
    while len(line):
        first = piece(low, line)
        before, after = narrowed(lambda x: piece(x, line) == first, low, high, 40)  # noqa: B023
        z = _inserted(z, np.tile(line, 2), np.append(before, after))
        has_more = (np.abs(piece(after, line) - last) > 0) & (high - after > _JUMP_WIDTH)
        line, low, high, last = (x[has_more] for x in (line, after, high, last))
    return z


def _with_turns(function: OnLines, z: np.ndarray) -> np.ndarray:
    values = function(z, np.arange(len(z))[:, None])
    steps = np.diff(values)
    slopes = np.sign(steps) * (np.abs(steps) > 1e-13 * np.abs(values[:, 1:]))
    # A cell with no slope, such as one of no width, takes that of the last cell that had one.
    latest = np.maximum.accumulate(np.where(slopes != 0, np.arange(slopes.shape[1]), 0), axis=1)
    line, cell = np.nonzero(np.take_along_axis(slopes, latest, 1)[:, :-1] * slopes[:, 1:] < 0)
    if not len(line):
        return z
    low, high, sign = z[line, latest[line, cell]], z[line, cell + 2], slopes[line, cell + 1, None]
    for _ in range(14):
        points = np.linspace(low, high, 9, axis=1)
        best = np.argmin(sign * function(points, line[:, None]), axis=1)
        low, high = (points[np.arange(len(line)), np.clip(best + side, 0, 8)] for side in (-1, 1))
    return _inserted(z, line, (low + high) / 2)


def _inserted(z: np.ndarray, line: np.ndarray, new: np.ndarray) -> np.ndarray:
    order = np.argsort(line, kind="stable")
    line, new = line[order], new[order]
    column = np.arange(len(line)) - np.searchsorted(line, line)
    if z.shape[1] + column.max() > _MOST_KNOTS:
        raise Unresolved("it has too many jumps or turns")
    added = np.repeat(z[:, -1:], column.max() + 1, axis=1)
    added[line, column] = new
    return np.sort(np.hstack([z, added]), axis=1)
