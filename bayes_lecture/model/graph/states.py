"""The values that a discrete unknown can take."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from bayes_lecture.errors import NoExactSolution

from . import operations
from .expression import Evaluator, Expression, NamedArrays
from .translate import Translator

# From each of these on, the probabilities of the counts fall at least geometrically.
_UNBOUNDED = {"PoissonRV": 0, "NegBinomialRV": 0, "GeometricRV": 1}
# What an operation may raise at trial values of the unknowns.
_INVALID_TRIAL = (ValueError, IndexError, TypeError, AssertionError)


@dataclass(frozen=True)
class Span:
    """No value outside the whole numbers from `lower` to `upper` has any probability. `upper` may be infinite."""

    lower: Expression
    upper: Expression


def is_discrete(rv: TensorVariable) -> bool:
    """PyMC gives a float type to some counts: those that it truncates by an inverse cdf, or censors at a float."""
    if not rv.dtype.startswith("float"):
        return True
    match type(rv.owner.op).__name__:
        case "TruncatedRV":
            return str(getattr(rv.owner.op.base_rv_op, "dtype", "")).startswith("int")
        case "CensoredRV":
            return is_discrete(rv.owner.inputs[0])
        case "MixtureRV":
            return all(map(is_discrete, rv.owner.inputs[2:]))
    return False


def span_of(rv: TensorVariable, translate: Translator) -> Span | None:
    """None for a distribution whose values cannot be listed."""
    ends = _ends(rv) if type(rv.owner.op).__module__.split(".")[0] in ("pymc", "pytensor") else None
    return None if ends is None else Span(*(translate(pt.as_tensor(end)) for end in ends))


def _ends(rv: TensorVariable) -> tuple[TensorVariable | float, TensorVariable | float] | None:
    op, inputs = rv.owner.op, rv.owner.inputs
    match type(op).__name__:
        case "BernoulliRV":
            return 0, 1
        case "CategoricalRV":
            return 0, inputs[-1].shape[-1] - 1
        case "DiscreteUniformRV":
            return inputs[-2], inputs[-1]
        case "BinomialRV" | "BetaBinomialRV":
            return 0, op.dist_params(rv.owner)[0]
        case "HyperGeometricRV":
            return 0, inputs[-1]
        case "MultinomialRV":
            return 0, op.dist_params(rv.owner)[0][..., None]
        case "DiracDeltaRV":
            return inputs[-1], inputs[-1]
        case "TruncatedRV":
            base = type(op.base_rv_op).__name__
            if base in _UNBOUNDED:
                return pt.maximum(inputs[-2], _UNBOUNDED[base]), inputs[-1]
            if base == "DiscreteUniformRV":
                return pt.maximum(inputs[-2], inputs[-4]), pt.minimum(inputs[-1], inputs[-3])
            if base in ("BinomialRV", "BetaBinomialRV"):
                return pt.maximum(inputs[-2], 0), pt.minimum(inputs[-1], inputs[2])
        case name if name in _UNBOUNDED:
            return _UNBOUNDED[name], np.inf
    return None


def first_state(span: Span | None, evaluate: Evaluator) -> np.ndarray:
    """A value that is safe to use as an index."""
    return np.zeros((), int) if span is None else np.asarray(np.ceil(evaluate(span.lower)), int)


def require_fixed_shapes(spans: Mapping[str, Span], roots: Iterable[Expression], values: NamedArrays) -> None:
    """Every shape is read once, so none may change with an unknown, as those of `x[:k]` and `x[x > 0]` do."""
    roots = list(roots)
    _require_no_selection(roots, frozenset(spans), Evaluator(values))

    def shapes_at(changed: NamedArrays) -> dict[Expression, tuple[int, ...]]:
        evaluate = Evaluator({**values, **changed})
        for root in roots:
            with suppress(*_INVALID_TRIAL):
                evaluate(root)
        return {node: np.shape(value) for node, value in evaluate.results.items()}

    at_first = shapes_at({}) if spans else {}
    for name, span in spans.items():
        for step in (1, 5):
            moved = np.minimum(values[name] + step, Evaluator(values)(span.upper)).astype(int)
            if any(at_first.get(node, shape) != shape for node, shape in shapes_at({name: moved}).items()):
                raise changing_shape(name)


def _require_no_selection(roots: list[Expression], summed: frozenset[str], evaluate: Evaluator) -> None:
    """Refuses what a few trial values cannot show: a mask with any unknown, or a length with one that is not summed."""
    seen, pending = set(roots), list(roots)
    while pending:
        node = pending.pop()
        pending += [x for x in node.inputs if x not in seen]
        seen.update(node.inputs)
        for position, source in enumerate(node.inputs if node.unknowns or node.kind == "broadcast" else ()):
            if source.unknowns and _selects(node, position, evaluate):
                raise changing_shape(min(source.unknowns))
            if source.unknowns - summed and _sets_a_length(node, position):
                raise changing_shape(min(source.unknowns - summed))


def _selects(node: Expression, position: int, evaluate: Evaluator) -> bool:
    if node.name == "indexing" and node.kind == "gather":
        with suppress(*_INVALID_TRIAL):
            return position > 0 and np.asarray(evaluate(node.inputs[position])).dtype == bool
    return node.kind == "other" and node.name.startswith(("Nonzero", "Unique"))


def _sets_a_length(node: Expression, position: int) -> bool:
    if node.kind == "other":
        return node.name.startswith("ARange") or (node.name.startswith("Repeat") and position > 0)
    if node.kind == "broadcast":
        return position > 0 and node.compute is not operations.broadcast_like
    # The inputs that are not indices are the ends of slices, or a new shape.
    return node.kind == "gather" and position > 0 and position not in (node.value or ())


def changing_shape(name: str) -> NoExactSolution:
    return NoExactSolution(
        f"The shape of an array depends on {name}. The nearest model that works keeps every shape fixed, "
        f"as in pm.math.switch(position < {name}, x, 0)."
    )
