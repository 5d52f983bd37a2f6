"""Ties that only rounding makes. sigmoid(40) and sigmoid(50) are the same float, and yet one is greater."""

import numpy as np

from bayes_lecture.errors import NoExactSolution

from .terms import COMPARISONS, Term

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


def require_rare(tie: Term, holds: np.ndarray, weights: np.ndarray, most: float) -> None:
    """A tie that always `holds` is real, if the two sides may be one formula that was written twice."""
    left, right = tie.inputs
    if np.average(holds, weights=weights) > most and not (holds.all() and left.scalars == right.scalars):
        raise too_close()


def too_close() -> NoExactSolution:
    return NoExactSolution(
        "This compares numbers that lie closer together than floating point can tell. "
        "Compare them on a scale on which they differ, such as the log odds."
    )
