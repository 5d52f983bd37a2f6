"""Which moments of a formula exist, shown from its structure and from the tails of the unknowns in it.

No sum over nodes or draws can tell: a ratio of Normals has no mean, however well its draws behave. Each rule here
is an inequality, mostly Hölder's, and what no rule shows is taken not to exist.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce
from itertools import product

import numpy as np

from bayes_lecture.model.graph.thresholds import COMPARISONS

from .terms import ROUNDINGS, Scalar, Term, correlated

# A logarithm has every moment if its argument has any, such as the one of this order.
_SOME_ORDER = 0.05
# The orders at which Hölder's inequality is tried on a product. Their reciprocals add up to 1.
_SPLITS = [(2, 2), (1.125, 9), (9, 1.125)]


def _never(order: float) -> bool:
    return False


@dataclass(frozen=True)
class End:
    """X never passes `at`, which may be infinite.

    `power(k)` says that this side adds a finite amount to E |X|ᵏ at an infinite end, and to E |X − at|⁻ᵏ at a finite
    one. At an infinite end, `exponential(t)` says the same of E exp(t·|X|).
    """

    at: float
    power: Callable[[float], bool] = _never
    exponential: Callable[[float], bool] = _never

    def has_moment(self, k: float) -> bool:
        return math.isfinite(self.at) or self.power(k)

    def has_exponential_moment(self, t: float) -> bool:
        return math.isfinite(self.at) or self.exponential(t)


@dataclass(frozen=True)
class Tails:
    """Two numbers are independent if they share none of their `sources`."""

    low: End = End(-math.inf)
    high: End = End(math.inf)
    sources: frozenset[Hashable] = frozenset()

    def has_moment(self, k: float) -> bool:
        return self.low.has_moment(k) and self.high.has_moment(k)

    def never_equals(self, value: float) -> bool:
        """Whether it is an end that is neared and not reached. A point mass there would leave no negative moment."""
        return any(end.at == value and end.power(_SOME_ORDER) for end in (self.low, self.high))

    def __neg__(self) -> "Tails":
        return Tails(replace(self.high, at=-self.high.at), replace(self.low, at=-self.low.at), self.sources)


def tails_of(term: Term, of_scalar: Callable[[Scalar], Tails]) -> Tails:
    found: dict[Term, Tails] = {}
    for each in term.walk():
        if each.name == "unknown":
            found[each] = of_scalar(min(each.scalars))
            continue
        with np.errstate(all="ignore"):
            own = _of_operation(each, found)
        sources = _sources([found[x] for x in each.inputs])
        found[each] = Tails(_remembering(own.low, -math.inf), _remembering(own.high, math.inf), sources)
    return found[term]


def _remembering(end: End, infinity: float) -> End:
    return End(infinity) if math.isnan(end.at) else End(float(end.at) + 0.0, cache(end.power), cache(end.exponential))


def _of_operation(term: Term, found: dict[Term, Tails]) -> Tails:
    inputs = [found[x] for x in term.inputs]
    if term.name == "number":
        return _number(term.number) if math.isfinite(term.number) else Tails()
    if term.dtype.kind == "b" or term.name in COMPARISONS:
        return _within(0, 1)
    if term.name == "multiply" and len(inputs) == 2 and term.inputs[0] is term.inputs[1]:
        return _raised(inputs[0], 2)
    if correlated(term):
        return _within(-1, 1)
    if term.name == "true_divide" and _is_share(term, found):
        return replace(_RULES["true_divide"](*inputs), high=End(1.0))
    if term.name in ROUNDINGS or term.name.startswith("a cast to"):
        return _rounded(inputs[0])
    if term.whole is not None and (term.whole.kind == "gather" or term.name.startswith("Sort")):
        return _either(inputs[0])
    if term.name == "a matrix determinant" and term.whole is not None and not term.whole.ndim:
        # It is a sum of products, each with one element from every row.
        size = _raised(_absolute(inputs[0]), math.isqrt(len(term.inputs[0].inputs)))
        return Tails(End(-math.inf, size.has_moment), End(math.inf, size.has_moment))
    if term.name.lower().startswith("argmax"):
        return _within(0, len(term.inputs[0].inputs))
    return _RULES[term.name](*inputs) if term.name in _RULES else Tails()


def _is_share(ratio: Term, found: dict[Term, Tails]) -> bool:
    """Whether it is a / (a + b), with neither negative."""
    part, total = ratio.inputs
    return total.name == "add" and part in total.inputs and all(found[x].low.at >= 0 for x in total.inputs)


def _within(low: float, high: float) -> Tails:
    return Tails(End(low), End(high))


def _number(value: float) -> Tails:
    return _within(value, value)


def _holder(parts: Sequence[Tails]) -> int:
    """By how much Hölder's inequality raises the order that each part needs. Independent ones need no more."""
    are_independent = sum(len(x.sources) for x in parts) == len(_sources(parts))
    return 1 if are_independent else len(parts)


def _sources(parts: Sequence[Tails]) -> frozenset[Hashable]:
    return frozenset[Hashable]().union(*(x.sources for x in parts))


def _from_high_ends(high_end: Callable[..., End]) -> Callable[..., Tails]:
    """For an operation that commutes with a change of sign."""

    def operation(*parts: Tails) -> Tails:
        mirrored = high_end(*(-x for x in parts))
        return Tails(replace(mirrored, at=-mirrored.at), high_end(*parts), _sources(parts))

    return operation


@_from_high_ends
def _sum(*parts: Tails) -> End:
    endless = [x for x in parts if math.isinf(x.high.at)]
    if not endless:
        # A sum is at least as far from its end as any one term is.
        return End(sum(x.high.at for x in parts), lambda k: any(x.high.power(k) for x in parts))
    return End(
        math.inf,
        lambda k: all(x.high.power(k) for x in endless),
        lambda t: all(x.high.exponential(t * _holder(endless)) for x in endless),
    )


@_from_high_ends
def _either(*parts: Tails) -> End:
    at = max(x.high.at for x in parts)
    ends = [x.high for x in parts if x.high.at == at]
    return End(at, lambda k: all(x.power(k) for x in ends), lambda t: all(x.exponential(t) for x in ends))


@_from_high_ends
def _rounded(x: Tails) -> End:
    """A finite end may gain a point mass."""
    return x.high if math.isinf(x.high.at) else End(np.ceil(x.high.at))


def _largest(*parts: Tails) -> Tails:
    at = max(x.low.at for x in parts)
    ends = [x.low for x in parts if x.low.at == at]
    low = End(at, lambda k: any(x.power(k) for x in ends), lambda t: any(x.exponential(t) for x in ends))
    return replace(_either(*parts), low=low)


def _smallest(*parts: Tails) -> Tails:
    return -_largest(*(-x for x in parts))


def _absolute(x: Tails) -> Tails:
    if x.low.at >= 0 or x.high.at <= 0:
        return x if x.low.at >= 0 else -x
    return replace(_either(x, -x), low=End(0.0))


def _product(x: Tails, y: Tails) -> Tails:
    mirrored = _high_end_of_product(-x, y)
    return Tails(replace(mirrored, at=-mirrored.at), _high_end_of_product(x, y), x.sources | y.sources)


def _high_end_of_product(x: Tails, y: Tails) -> End:
    corners = [(a.at * b.at if a.at and b.at else 0.0, a, b) for a, b in product((x.low, x.high), (y.low, y.high))]
    at = max(value for value, _, _ in corners)
    highest, times = [(a, b) for value, a, b in corners if value == at], _holder([x, y])

    def power(a: End, b: End, k: float) -> bool:
        splits = _SPLITS if times > 1 and math.isinf(a.at) and math.isinf(b.at) else [(1, 1)]
        return any(a.has_moment(k * first) and b.has_moment(k * second) for first, second in splits)

    def exponential(a: End, b: End, t: float) -> bool:
        near, far = sorted((a, b), key=lambda end: abs(end.at))
        return math.isfinite(near.at) and far.has_exponential_moment(t * abs(near.at))

    if math.isinf(at):
        return End(at, lambda k: all(power(*x, k) for x in highest), lambda t: all(exponential(*x, t) for x in highest))
    if at != 0:
        return End(at, lambda k: all(a.power(k) or b.power(k) for a, b in highest))
    # Zero is an end only if neither factor changes sign, and the product nears it when either does.
    zeros = [end for end in (_absolute(x).low, _absolute(y).low) if end.at == 0]
    return End(0.0, lambda k: all(end.power(k * (times if len(zeros) > 1 else 1)) for end in zeros))


def _raised(x: Tails, exponent: float) -> Tails:
    if exponent == 0:
        return _number(1)
    if x.low.at < 0:
        if not float(exponent).is_integer():
            return _raised(_largest(x, _number(0)), exponent)
        size = _raised(_absolute(x), exponent)
        return size if exponent % 2 == 0 else -size if x.high.at <= 0 else _either(size, -size)

    def moved(end: End) -> End:
        order = abs(exponent) if end.at in (0, math.inf) else 1
        at = np.float64(abs(end.at)) ** exponent
        return End(at, lambda k: end.power(k * order), end.exponential if 0 < exponent <= 1 else _never)

    ends = moved(x.low), moved(x.high)
    low, high = ends if exponent > 0 else ends[::-1]
    return Tails(low, high, x.sources)


def _power(base: Tails, exponent: Tails) -> Tails:
    if exponent.low.at == exponent.high.at:
        return _raised(base, exponent.low.at)
    return _exp(_product(exponent, _log(base))) if base.low.at >= 0 else Tails()


def _exp(x: Tails) -> Tails:
    low, high = (
        End(np.exp(end.at), end.power if math.isfinite(end.at) else end.exponential) for end in (x.low, x.high)
    )
    return Tails(low, high, x.sources)


def _log(x: Tails) -> Tails:
    def moved(end: End) -> End:
        if end.at in (0, math.inf):
            return End(np.log(end.at), lambda k: end.power(_SOME_ORDER), end.power)
        return End(np.log(end.at), end.power) if end.at > 0 else End(-math.inf)

    return Tails(moved(x.low), moved(x.high), x.sources)


def _times(factor: float, x: Tails) -> Tails:
    return _product(_number(factor), x)


def _plus(term: float, x: Tails) -> Tails:
    return _sum(_number(term), x)


def _sigmoid(x: Tails) -> Tails:
    return _raised(_plus(1, _exp(-x)), -1)


def _softplus(x: Tails) -> Tails:
    return replace(_log(_plus(1, _exp(x))), high=_sum(_largest(x, _number(0)), _within(0, 1)).high)


_RULES: dict[str, Callable[..., Tails]] = {
    "identity": _either,
    "any of": _either,
    "where": lambda condition, *choices: _either(*choices),
    "ifelse": lambda condition, *choices: _either(*choices),
    "negative": lambda x: -x,
    "add": _sum,
    "subtract": lambda x, y: _sum(x, -y),
    "multiply": lambda *parts: reduce(_product, parts),
    "true_divide": lambda x, y: _product(x, _raised(y, -1)),
    "reciprocal": lambda x: _raised(x, -1),
    "square": lambda x: _raised(x, 2),
    "sqrt": lambda x: _raised(x, 0.5),
    "power": _power,
    "abs": _absolute,
    "maximum": _largest,
    "minimum": _smallest,
    "clip": lambda x, low, high: _either(_largest(low, _smallest(x, high)), _smallest(high, _largest(x, low))),
    "exp": _exp,
    "exp2": lambda x: _exp(_times(math.log(2), x)),
    "expm1": lambda x: _plus(-1, _exp(x)),
    "log": _log,
    "log2": lambda x: _times(1 / math.log(2), _log(x)),
    "log10": lambda x: _times(1 / math.log(10), _log(x)),
    "log1p": lambda x: _log(_plus(1, x)),
    "log1mexp": lambda x: _log(_plus(1, -_exp(x))),
    "expit": _sigmoid,
    "softplus": _softplus,
    "tanh": lambda x: _plus(-1, _times(2, _sigmoid(_times(2, x)))),
    "mod": lambda x, y: _within(min(y.low.at, 0), max(y.high.at, 0)),
    "erfc": lambda x: _within(0, 2),
    **dict.fromkeys(["sin", "cos", "erf", "sign"], lambda x: _within(-1, 1)),
    **dict.fromkeys(["arctan", "arcsin", "arccos", "arctan2"], lambda *_: _within(-math.pi, math.pi)),
    **dict.fromkeys(["softmax", "gammainc", "gammaincc", "betainc"], lambda *_: _within(0, 1)),
}
