"""Whether a quantity may leap past the end of a sum, as `(k > 50) * 1e17` does where the sum ends at 38."""

import numpy as np

from bayes_lecture.model.graph.expression import Expression, NamedArrays
from bayes_lecture.model.graph.thresholds import COMPARISONS
from bayes_lecture.posterior.rule import Quantity
from bayes_lecture.posterior.submodel import Submodel

_MOVES = ("unknown", "transpose", "gather", "broadcast", "join")
# Whatever these do past the end of a sum shows in its last terms.
_STEADY_KINDS = (*_MOVES, "sum", "cumsum", "matmul")
_STEADY_STEPS = ("add", "subtract", "negative", "multiply", "true_divide", "identity", "square", "sqrt", "log")
_LOGIC = ("where", "bitwise_and", "bitwise_or", "invert")
# These change their course where two values meet.
_TURNS = (*COMPARISONS, "maximum", "minimum", "max", "min", "abs")


def may_leap(quantity: Quantity, submodel: Submodel) -> bool:
    """By its own formula, or by the prior of a continuous unknown that it reads."""
    problem, unknowns = submodel.problem, submodel.unknowns
    endless = {name for name, x in unknowns.items() if x.discrete and problem.ancestors(name) & submodel.reach.keys()}
    formulas = [formula for formula, _ in quantity.sources]
    behind = frozenset[str]().union(*(problem.ancestors(name) for x in formulas for name in x.unknowns))
    formulas += [x for name in behind if not unknowns[name].discrete for x in unknowns[name].inputs]
    steps = (step for x in formulas for step in x.walk() if step.unknowns & endless)
    return not all(_is_steady(step) or _turns_within_sum(step, submodel, quantity.inputs) for step in steps)


def _is_steady(step: Expression) -> bool:
    return step.kind in _STEADY_KINDS or step.is_step(*_STEADY_STEPS, *_LOGIC)


def _turns_within_sum(step: Expression, submodel: Submodel, inputs: NamedArrays) -> bool:
    """Whether its inputs are plain counts, their differences, and numbers that the sum passes."""
    if step.name not in _TURNS or not step.unknowns <= submodel.reach.keys():
        return False
    end = min(submodel.reach[name] for name in step.unknowns)

    def is_within(side: Expression) -> bool:
        if not side.unknowns:
            return bool(np.all(np.abs(submodel.problem.evaluate(side, inputs)) < end))
        if side.is_step("subtract"):
            return all(x.unknowns and is_within(x) for x in side.inputs)
        return (side.kind in _MOVES or side.is_step("identity")) and all(
            is_within(x) for x in side.inputs if x.unknowns
        )

    return all(map(is_within, step.inputs))
