"""The set of values that a variable's transform lets a sampler reach."""

from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.distributions import transforms
from pytensor.tensor import TensorVariable

from bayes_lecture.errors import NoExactSolution

from .coordinates import is_ordered
from .expression import Evaluator, Expression
from .translate import Translator

type Bounds = tuple[Expression | float, Expression | float]

_FIXED_BOUNDS: dict[type, Bounds] = {
    type(None): (-np.inf, np.inf),
    transforms.LogTransform: (0.0, np.inf),
    transforms.LogExpM1: (0.0, np.inf),
    transforms.LogOddsTransform: (0.0, 1.0),
    transforms.CircularTransform: (-np.pi, np.pi),
}


def support(rv: TensorVariable, transform: Any, translate: Translator, evaluate: Evaluator) -> tuple[Bounds, bool]:
    """The bounds of an unknown, and whether it is a positive-definite matrix.

    A transform that narrows the support changes the prior and leaves the op as it was, so it has to be refused here.
    """
    default = transforms._default_transform(rv.owner.op, rv)
    bounds = _bounds(rv, default, translate, evaluate)
    # This is the only way to write a flat prior over positive-definite matrices.
    definite = isinstance(transform, transforms.CholeskyCovTransform)
    if definite and type(rv.owner.op).__name__ == "FlatRV":
        return _FIXED_BOUNDS[type(None)], True
    if is_flat_probability(rv, transform):
        return _FIXED_BOUNDS[transforms.LogOddsTransform], False
    if transform is not None and not is_ordered(transform) and not _same(transform, default):
        reach = _bounds(rv, transform, translate, evaluate)
        match reach, bounds:
            case (float(low), float(high)), (float(lower), float(upper)) if low <= lower and upper <= high:
                pass
            case _:
                raise NoExactSolution(
                    f"{rv.name} has the transform {type(transform).__name__}, which restricts its prior. "
                    "The nearest model that works leaves the transform out, or states the bounds with pm.Truncated."
                )
    return bounds or _FIXED_BOUNDS[type(None)], isinstance(default, transforms.CholeskyCovTransform)


def is_flat_probability(rv: TensorVariable, transform: object) -> bool:
    """A Flat between 0 and 1. Unlike a Uniform, it says that a Potential is the prior, and may be an improper one."""
    return type(rv.owner.op).__name__ == "FlatRV" and type(transform) is transforms.LogOddsTransform


def _same(transform: Any, default: Any) -> bool:
    if isinstance(transform, transforms.IntervalTransform) and type(transform) is type(default):
        # PyMC makes a new closure for each default, and a user's Interval is a closure too.
        ours, theirs = transform.args_fn, default.args_fn
        cells = [[cell.cell_contents for cell in f.__closure__ or ()] for f in (ours, theirs)]
        return ours.__code__ is theirs.__code__ and repr(cells[0]) == repr(cells[1])
    if isinstance(transform, transforms.ZeroSumTransform) and type(transform) is type(default):
        return set(transform.zerosum_axes) == set(default.zerosum_axes)
    return type(transform) is type(default)


def _bounds(rv: TensorVariable, transform: Any, translate: Translator, evaluate: Evaluator) -> Bounds | None:
    if not isinstance(transform, transforms.IntervalTransform):
        return _FIXED_BOUNDS.get(type(transform))

    def simplified(bound: Any) -> Expression | float:
        expression = translate(pt.as_tensor(bound))
        if expression.unknowns or len(values := np.unique(evaluate(expression))) != 1:
            return expression
        return float(values[0])

    lower, upper, *_ = transform.get_a_and_b(rv.owner.inputs)
    return simplified(lower), simplified(upper)
