"""An expression that a user asks about, in the variables of a model that has already been read."""

from pymc.distributions.distribution import PartialObservedRV
from pytensor.compile.sharedvalue import SharedVariable
from pytensor.graph.basic import Variable
from pytensor.graph.traversal import ancestors
from pytensor.tensor import TensorVariable

from .description import Description
from .expression import Expression
from .translate import Translator


def read_expression(variable: object, description: Description) -> tuple[str, Expression]:
    """What to call it, and its record.

    The model's variables are known by name, as they are to a solution that was pickled or loaded.
    """
    if not isinstance(variable, TensorVariable):
        raise TypeError(
            f"expected a name, or an expression in the model's variables, but got {type(variable).__name__}"
        )
    source = description.source
    leaves: dict[Variable, Expression] = {}
    for x in ancestors([variable]):
        if x.name in source.free and _is_like(x, source.free[x.name]):
            leaves[x] = description.unknowns[x.name].value
        elif x.name in description.gaps and any(map(_is_imputed, ancestors([x]))):
            leaves[x] = description.deterministics[x.name]
        elif x.name in description.gaps.values() and _is_imputed(x):
            leaves[x] = description.unknowns[x.name].value
        elif x.name in source.data and isinstance(x, SharedVariable):
            leaves[x] = Expression("data", x.name, x.ndim)
    if observed := [x.name for x in ancestors([variable], leaves) if x.name in description.observed and x.owner]:
        raise ValueError(
            f"{observed[0]} is observed, so it has no posterior. Use its values here, or predictive() for a new one."
        )
    expression = Translator(leaves, source.snapshot)(variable)
    for node in expression.walk():
        if node.kind == "random":
            raise ValueError(f"the expression has a random input ({node.name}) that is no unknown of this model")
    if variable in leaves and expression.kind == "unknown":
        return expression.name, expression
    return variable.name or "expression", expression


def _is_imputed(variable: Variable) -> bool:
    return variable.owner is not None and isinstance(variable.owner.op, PartialObservedRV)


def _is_like(variable: Variable, own: TensorVariable) -> bool:
    """A variable of another model may have the same name."""
    same_law = variable.owner is not None and type(variable.owner.op).__name__ == type(own.owner.op).__name__
    return same_law and variable.type == own.type
