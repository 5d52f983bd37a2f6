"""Ties that only rounding makes or breaks.

sigmoid(40) and sigmoid(50) are the same float, and yet one is greater. 0.3 − 0.2 is below 0.1, and yet they are equal.
"""

from functools import partial

import numpy as np

from bayes_lecture.errors import NoExactSolution
from bayes_lecture.model.graph.thresholds import COMPARISONS, JUMPS, SUMS, rounding_decides

from .terms import Term

_LEVEL_IN_PLACES = ("maximum", "minimum", "clip", "where", "abs")
_SATURATING = ("expit", "exp", "exp2", "expm1", "softplus", "softmax", "tanh", "erf", "erfc", "power")


def may_have_atoms(term: Term) -> bool:
    """Otherwise it is a smooth function of continuous unknowns, which has no single value with any probability."""
    return any(map(_may_be_level, term.walk()))


def _may_be_level(step: Term) -> bool:
    is_opaque = step.whole is not None and step.name not in ("unknown", "softmax")
    is_cancelled = step.name in ("multiply", "true_divide", "power") and any(x.number == 0 for x in step.inputs)
    return bool(step.scalars) and (step.is_discrete or step.name in _LEVEL_IN_PLACES or is_opaque or is_cancelled)


def may_saturate(term: Term) -> bool:
    """Whether it is smooth, and yet may round to one float over a wide range, as a sigmoid does."""
    return not may_have_atoms(term) and any(step.scalars and step.name in _SATURATING for step in term.walk())


def false_ties(term: Term) -> list[Term]:
    """For each comparison in it of smooth formulas, the event that they are equal."""
    pairs = (step.inputs for step in term.walk() if step.name in COMPARISONS)
    computed = (pair for pair in pairs if any(side.inputs for side in pair))
    smooth = (pair for pair in computed if not any(map(may_have_atoms, pair)))
    return [Term("equal", pair, np.equal, dtype=np.dtype(bool)) for pair in smooth]


def broken_ties(term: Term) -> list[Term]:
    """For each jump in it at discrete values that are computed as floats, the event that rounding decides it."""
    events = []
    for step in term.walk():
        is_computed = any(side.inputs and side.dtype.kind == "f" for side in step.inputs)
        if step.name in JUMPS and is_computed and all(side.is_discrete for side in step.inputs):
            summands = [x for side in step.inputs if side.name in SUMS for x in side.inputs]
            decides = partial(rounding_decides, step.compute, len(step.inputs))
            events.append(Term("broken tie", (*step.inputs, *summands), decides, dtype=np.dtype(bool)))
    return events


def require_rare(tie: Term, holds: np.ndarray, weights: np.ndarray, most: float) -> None:
    """A tie that always `holds` is real, if the two sides may be one formula that was written twice."""
    if np.average(holds, weights=weights) <= most:
        return
    if tie.name == "broken tie":
        raise NoExactSolution(
            "Rounding would decide this: discrete values land on a threshold or a whole number only to within "
            "floating point, as 0.3 - 0.2 does on 0.1. Use whole numbers, or a threshold between two values."
        )
    left, right = tie.inputs
    if not (holds.all() and left.scalars == right.scalars):
        raise too_close()


def too_close() -> NoExactSolution:
    return NoExactSolution(
        "This compares numbers that lie closer together than floating point can tell. "
        "Compare them on a scale on which they differ, such as the log odds."
    )
