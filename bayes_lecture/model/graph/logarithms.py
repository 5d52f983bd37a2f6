"""Logarithms of probabilities and rates, without forming the number itself.

Written out, 1 − σ(z) rounds to zero beyond z = 37, and its logarithm is then −∞ where the density is not zero.
So each logarithm is pushed down to the function that saturates, which has a log form of its own. Every rule here
is a case of one question: what is log(a + b·x), for two known numbers a and b?
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from itertools import permutations

import numpy as np
from scipy import special

from bayes_lecture.distributions.incomplete import beta_cdf

from .expression import Evaluator, Expression
from .operations import log1mexp, log_expit

type Function = Callable[..., np.ndarray]

_ROOT_2 = math.sqrt(2)


def _log_of(function: Function) -> Function:
    return lambda *arguments: np.log(function(*arguments))


# Each function is low + (high − low)·F for a cdf F. The entries are low, high, log F and log(1 − F).
_SATURATING: dict[str, tuple[float, float, Function, Function]] = {
    "expit": (0, 1, log_expit, lambda z: log_expit(-z)),
    "tanh": (-1, 1, lambda z: log_expit(2 * z), lambda z: log_expit(-2 * z)),
    "erf": (-1, 1, lambda z: special.log_ndtr(_ROOT_2 * z), lambda z: special.log_ndtr(-_ROOT_2 * z)),
    "erfc": (0, 2, lambda z: special.log_ndtr(-_ROOT_2 * z), lambda z: special.log_ndtr(_ROOT_2 * z)),
    "gammainc": (0, 1, _log_of(special.gammainc), _log_of(special.gammaincc)),
    "gammaincc": (0, 1, _log_of(special.gammaincc), _log_of(special.gammainc)),
    "betainc": (0, 1, _log_of(special.betainc), _log_of(special.betaincc)),
    "exp": (0, 1, np.asarray, log1mexp),
    "expm1": (-1, 0, np.asarray, log1mexp),
}
_SYMMETRIC = ("expit", "tanh", "erf", "erfc")
_NEVER_NEGATIVE = ("exp", "expit", "erfc", "softplus", "gammainc", "gammaincc", "betainc")


def with_stable_form(node: Expression) -> Expression:
    """An elementwise node, with a `stable` twin if rounding could spoil it."""
    if node.name in ("log", "log1p"):
        stable = _log(node.inputs[0], a=float(node.name == "log1p"), b=1.0)
    elif node.name == "log1mexp":
        stable = _log_complement(node.inputs[0])
    elif node.name == "true_divide" and node.inputs[0].is_step("exp"):
        # Both sides of exp(z) / (1 + exp(z)) overflow.
        stable = _as_sigmoid(node)
    elif node.name == "subtract" and node.inputs[1].is_step("expit") and _number(node.inputs[0]) == 1:
        stable = step(lambda z: special.expit(-z), *node.inputs[1].inputs)
    elif _only_guards_rounding(node):
        return node.inputs[2]
    else:
        stable = _one_side_each(node) or _always_true(node)
    return replace(node, stable=stable) if stable else node


def _one_side_each(node: Expression) -> Expression | None:
    """where(y, log F(z), log(1 − F(z))) as log F(±z), for a symmetric F. That halves a Bernoulli's logarithms."""
    if node.name != "where" or node.inputs[0].unknowns:
        return None
    condition, (chosen, other) = node.inputs[0], (x.stable for x in node.inputs[1:])
    if chosen is None or other is None or chosen.inputs != other.inputs:
        return None
    for name in _SYMMETRIC:
        _, _, log_cdf, log_sf = _SATURATING[name]
        if any(chosen.value is x and other.value is y for x, y in permutations([log_cdf, log_sf])):
            signs = step(lambda y: np.where(y, 1.0, -1.0), condition)
            return step(chosen.value, step(np.multiply, signs, *chosen.inputs))
    return None


def _always_true(node: Expression) -> Expression | None:
    """σ(z) ≥ 0 and σ(z) ≤ 1, which PyMC checks of a probability. Only NaN can fail."""
    bound = {"greater_equal": 0, "less_equal": 1}.get(node.name)
    if bound is None or not node.inputs[0].is_step("expit") or _number(node.inputs[1]) != bound:
        return None
    return step(lambda z: z == z, *node.inputs[0].inputs)


def _only_guards_rounding(node: Expression) -> bool:
    """Whether it is where(p == 1, 1 − ε, p) or the same at 0, for a p that gets there only by rounding.

    Bambi's links end so. The guard would put a floor under a logarithm that the log forms keep exact.
    """
    if node.name != "where" or not node.inputs[0].is_step("equal"):
        return False
    (tested, end), instead, p = node.inputs[0].inputs, *node.inputs[1:]
    bound, near = _number(end), _number(instead)
    if tested is not p or bound not in (0, 1) or near is None or not 0 < abs(near - bound) < 1e-15:
        return False
    a, b = 0.0, 1.0
    while (line := as_line(p)) is not None:
        p, a, b = line[0], a + b * line[1], b * line[2]
    return p.is_step(*_SATURATING) and bound in [a + b * each for each in _SATURATING[p.name][:2]]


def _log(x: Expression, a: float, b: float) -> Expression | None:
    """log(a + b·x), or None where the plain formula is as good."""
    if not x.unknowns:
        return None
    if _picked_inputs(x):
        return _inside(x, partial(_log, a=a, b=b), partial(_plain_log, a=a, b=b))
    if x.kind != "elementwise":
        return None
    if x.name in _SATURATING:
        return _log_of_saturating(x, a, b)
    if (line := as_line(x)) is not None:
        inner, offset, slope = line
        return _log(inner, a + b * offset, b * slope)
    if (share := _as_sigmoid(x)) is not None:
        return _log(share, a, b)
    if a == 0 and b > 0 and (log_x := _log_of_parts(x)) is not None:
        return _times(b, log_x)
    # A product of probabilities has a logarithm that keeps its digits near 0, and so gives its complement.
    if a == -b > 0 and (log_x := _log_of_parts(x)) is not None:
        return _times(a, step(log1mexp, log_x))
    return None


def _log_of_saturating(x: Expression, a: float, b: float) -> Expression | None:
    low, high, log_cdf, log_sf = _SATURATING[x.name]
    at_low, at_high, inputs = a + b * low, a + b * high, x.inputs
    # Near the Poisson's, a NegativeBinomial's cdf rests on a 1 − p that p itself has rounded away.
    if x.name == "betainc" and (log_rest := _log(inputs[2], 1, -1)) is not None:
        log_cdf, log_sf, inputs = _log_beta_cdf, _log_beta_sf, (*inputs, log_rest)
    if at_low == 0 < at_high:
        return _times(at_high, step(log_cdf, *inputs))
    if at_high == 0 < at_low:
        return _times(at_low, step(log_sf, *inputs))
    if x.name == "exp" and a > 0 and b > 0:
        return step(lambda z: np.logaddexp(math.log(a), math.log(b) + z), *x.inputs)
    return None


def _log_beta_cdf(a: np.ndarray, b: np.ndarray, p: np.ndarray, log_rest: np.ndarray) -> np.ndarray:
    return np.log(beta_cdf(a, b, p, np.exp(log_rest)))


def _log_beta_sf(a: np.ndarray, b: np.ndarray, p: np.ndarray, log_rest: np.ndarray) -> np.ndarray:
    return np.log(beta_cdf(b, a, np.exp(log_rest), p))


def _log_of_parts(x: Expression) -> Expression | None:
    """log x from the logarithms of its factors or terms, where their signs allow it."""
    if x.name == "power":
        base, exponent = x.inputs
        log_base = _log(base, 0, 1) if _is_never_negative(base) else None
        return log_base and step(_log_of_power, log_base, exponent)
    combine: dict[str, Function] = {
        "multiply": np.add,
        "true_divide": np.subtract,
        "add": np.logaddexp,
        "subtract": _log_difference,
    }
    if x.name not in combine:
        return None
    # One factor of unknown sign does no harm: its logarithm is NaN just where the product's is.
    of_unknown_sign = sum(not _is_never_negative(part) for part in x.inputs)
    if of_unknown_sign > (x.name in ("multiply", "true_divide")):
        return None
    logs = [_log(part, 0, 1) for part in x.inputs]
    if not any(logs):
        return None
    parts = (log or _plain_log(part, 0, 1) for log, part in zip(logs, x.inputs, strict=True))
    return step(lambda *values: reduce(combine[x.name], values), *parts)


def _log_complement(log_p: Expression) -> Expression | None:
    """log(1 − p) from an expression for log p, as PyMC gets a survival function from a log cdf."""
    if _picked_inputs(log_p):
        return _inside(log_p, _log_complement, partial(step, log1mexp))
    if log_p.is_step("log1mexp"):
        return log_p.inputs[0]
    return _log(log_p.inputs[0], 1, -1) if log_p.is_step("log") else None


def _picked_inputs(x: Expression) -> range:
    """The inputs from which a node takes each of its elements unchanged."""
    if x.kind in ("transpose", "gather", "broadcast") or x.name == "a parameter check":
        return range(1)
    if x.kind == "join":
        return range(len(x.inputs))
    return range(1, 3) if x.is_step("where") else range(0)


def _inside(
    x: Expression, stable: Callable[[Expression], Expression | None], plain: Callable[[Expression], Expression]
) -> Expression | None:
    """A function of picked elements, applied before they are picked."""
    found = {position: stable(x.inputs[position]) for position in _picked_inputs(x)}
    if not any(found.values()):
        return None
    inputs = list(x.inputs)
    for position, result in found.items():
        inputs[position] = result or plain(inputs[position])
    return replace(x, inputs=tuple(inputs), stable=None)


def as_line(x: Expression) -> tuple[Expression, float, float] | None:
    """x as offset + slope·inner, where the offset and the slope are plain numbers."""
    numbers = [_number(part) for part in x.inputs]
    if numbers.count(None) != 1:
        return None
    position = numbers.index(None)
    inner, others = x.inputs[position], [number for number in numbers if number is not None]
    match x.name:
        case "identity" | "negative":
            return inner, 0, 1 if x.name == "identity" else -1
        case "add":
            return inner, sum(others), 1
        case "subtract":
            return (inner, -others[0], 1) if position == 0 else (inner, others[0], -1)
        case "multiply":
            return inner, 0, math.prod(others)
        case "true_divide" if position == 0 and others[0]:
            return inner, 0, 1 / others[0]
    return None


def _as_sigmoid(x: Expression) -> Expression | None:
    """u / (u + v) as σ(log u − log v). That covers 1 / (1 + exp(−z)), exp(z) / (1 + exp(z)) and Hill curves."""
    one = Expression("constant", "", 0, value=np.ones(()))
    if x.name == "true_divide":
        u, total = x.inputs
    elif x.name == "reciprocal" or (x.name == "power" and _number(x.inputs[1]) == -1):
        u, total = one, x.inputs[0]
    else:
        return None
    if not total.is_step("add") or len(total.inputs) != 2 or not all(map(_is_never_negative, total.inputs)):
        return None
    for own, v in (total.inputs, total.inputs[::-1]):
        if _are_equal(u, own):
            logs = (_log(part, 0, 1) or _plain_log(part, 0, 1) for part in (own, v))
            return replace(step(special.expit, step(np.subtract, *logs)), name="expit")
    return None


def _is_never_negative(x: Expression) -> bool:
    if x.kind == "constant":
        return bool(np.all(np.asarray(x.value) >= 0))
    if picked := _picked_inputs(x):
        return all(_is_never_negative(x.inputs[position]) for position in picked)
    if x.kind == "sum" or x.is_step("add", "multiply", "true_divide", "reciprocal"):
        return all(map(_is_never_negative, x.inputs))
    if x.is_step("power"):
        return _is_never_negative(x.inputs[0])
    if x.is_step("subtract"):
        return _number(x.inputs[0]) == 1 and x.inputs[1].is_step("expit")
    return x.is_step(*_NEVER_NEGATIVE)


def _are_equal(x: Expression, y: Expression) -> bool:
    """Whether two nodes are one formula, which a model may have written out twice."""
    if x is y:
        return True
    if x.kind == y.kind == "constant":
        return np.array_equal(x.value, y.value)
    if (number := _number(x)) is not None:
        return number == _number(y)
    if x.kind not in ("elementwise", "transpose") or (x.kind, x.name, x.follows) != (y.kind, y.name, y.follows):
        return False
    return all(map(_are_equal, x.inputs, y.inputs))


def _number(x: Expression) -> float | None:
    """The value of a node that is made of scalar constants alone."""
    if x.unknowns or x.data:
        return None
    scalar = all(node.inputs or (node.kind == "constant" and node.ndim == 0) for node in x.walk())
    plain = all(node.kind in ("constant", "elementwise", "transpose") for node in x.walk())
    return float(np.asarray(Evaluator({})(x)).item()) if scalar and plain else None


def _plain_log(x: Expression, a: float, b: float) -> Expression:
    return step(lambda value: np.log1p(b * value) if a == 1 else np.log(a + b * value), x)


def _times(factor: float, log_x: Expression) -> Expression:
    """log(factor·x)."""
    return log_x if factor == 1 else step(partial(np.add, math.log(factor)), log_x)


def _log_of_power(log_base: np.ndarray, exponent: np.ndarray) -> np.ndarray:
    return np.where(exponent == 0, 0.0, exponent * log_base)


def _log_difference(log_u: np.ndarray, log_v: np.ndarray) -> np.ndarray:
    return np.where(log_v == -np.inf, log_u, log_u + log1mexp(log_v - log_u))


def step(function: Function, *inputs: Expression) -> Expression:
    ndim = max(x.ndim for x in inputs)
    follows = tuple(tuple(range(x.ndim)) for x in inputs)
    compute = partial(_in_doubles, function)
    return Expression("elementwise", "a log form", ndim, compute, inputs, follows, vectorised=True, value=function)


def _in_doubles(function: Function, *arguments: np.ndarray) -> np.ndarray:
    return np.asarray(function(*(np.asarray(x, float) for x in arguments)))
