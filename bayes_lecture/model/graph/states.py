"""The values that a discrete unknown can take."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from bayes_lecture.errors import NoExactSolution

from .expression import Evaluator, Expression, NamedArrays
from .translate import Translator

# From each of these on, the probabilities of the counts fall at least geometrically.
_UNBOUNDED = {"PoissonRV": 0, "NegBinomialRV": 0, "GeometricRV": 1}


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
    """Every shape is read once, so none may change with a discrete unknown, as that of `x[:k]` does."""
    roots = list(roots)

    def shapes_at(changed: NamedArrays) -> dict[Expression, tuple[int, ...]]:
        evaluate = Evaluator({**values, **changed})
        for root in roots:
            with suppress(ValueError, IndexError, TypeError, AssertionError):
                evaluate(root)
        return {node: np.shape(value) for node, value in evaluate.results.items()}

    at_first = shapes_at({}) if spans else {}
    for name, span in spans.items():
        for step in (1, 5):
            moved = np.minimum(values[name] + step, Evaluator(values)(span.upper)).astype(int)
            if any(at_first.get(node, shape) != shape for node, shape in shapes_at({name: moved}).items()):
                raise changing_shape(name)


def changing_shape(name: str) -> NoExactSolution:
    return NoExactSolution(
        f"The shape of an array depends on {name}. The nearest model that works keeps every shape fixed, "
        f"as in pm.math.switch(position < {name}, x, 0)."
    )
