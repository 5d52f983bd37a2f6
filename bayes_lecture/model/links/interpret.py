"""Evaluates an expression with some unknowns left as symbols. What is not on the whitelist is refused."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import cast

import numpy as np

from bayes_lecture.model.graph.expression import LAG_TERM, Evaluator, Expression, NamedArrays, apply

from . import forms, matrices
from .forms import Affine, Form, Link, Monomial, NotConjugate, Term, View
from .layout import Layout

# Terms × entries of a triangle: enough for a latent Gaussian process of 300 points.
_MOST_TO_SOLVE = 30_000_000


class Interpreter:
    """Gives an array for an expression free of the `symbols`, and a link for any other."""

    def __init__(self, layout: Layout, values: NamedArrays, symbols: frozenset[str]) -> None:
        self.layout, self.symbols = layout, symbols
        self.evaluate = Evaluator(values)
        self.results: dict[Expression, Form] = {}

    def __call__(self, node: Expression) -> Form:
        if not node.unknowns & self.symbols:
            return self.evaluate(node)
        if node.kind == "unknown":
            return forms.unknown(self.layout, node.name)
        if node not in self.results:
            with np.errstate(all="ignore"):
                form = self._interpret(node)
            # A discrete unknown's value may switch the others off, as a fair coin does its bias.
            self.results[node] = forms.narrowed(form) if self._has_state(node) and forms.is_link(form) else form
        return self.results[node]

    def _has_state(self, node: Expression) -> bool:
        return any(self.layout.spaces[name].discrete for name in node.unknowns - self.symbols)

    def _is_one_way(self, condition: Expression, value: Form) -> bool:
        """Whether a discrete unknown sets one switch for a whole array, so that the other side does not matter."""
        return not forms.is_link(value) and math.prod(value.shape) == 1 and self._has_state(condition)

    def _interpret(self, node: Expression) -> Form:
        if (squared := _matrix_behind_factors(node)) is not None:
            return self(squared)
        arguments = [self(x) for x in node.operands] + [self.evaluate(x) for x in node.inputs[len(node.operands) :]]
        first, *others = arguments
        if not any(forms.is_link(x) for x in arguments):
            return node.compute(*arguments)
        _require_whole(node, first)
        match node.kind:
            case "elementwise" if node.name == "where" and self._is_one_way(node.inputs[0], first):
                chosen = others[not np.asarray(first).flat[0]]
                shape = np.broadcast_shapes(*(x.shape for x in arguments))
                if forms.is_link(chosen):
                    return forms.broadcast(chosen, shape)
                return np.broadcast_to(np.asarray(chosen), shape)
            case "elementwise" if node.name == "where" and not forms.is_link(first):
                return _select(others, lambda *either: np.where(np.asarray(first), *either), are_aligned=True)
            case "elementwise" if node.name in _ELEMENTWISE:
                return _ELEMENTWISE[node.name](*arguments)
            case "choice" if not forms.is_link(first):
                return node.compute(*arguments)
            case "join":
                return _select(arguments, node.compute)
            case "other" if _overwrites(node):
                return _select(arguments[:2], lambda old, new: node.compute(old, new, *arguments[2:]))
            case "matmul":
                return matrices.matmul(*arguments)
            case "other" if node.name == "a triangular solve" and not forms.is_link(first):
                return _solved(node, np.asarray(first), forms.affine(others[0]))
            case "gather" if any(forms.is_link(x) for x in others):
                raise NotConjugate("an index")
            case _ if forms.is_link(first) and not any(forms.is_link(x) for x in others):
                return _of_one_link(node, first, cast(list[np.ndarray], others))
        raise _not_on_the_list(node)


def _of_one_link(node: Expression, link: Link, others: list[np.ndarray]) -> Link:
    """An operation whose other inputs, if any, are indexes or shapes."""
    match node.kind:
        case "transpose":
            return forms.map_arrays(link, node.compute, node.compute(forms.blank(link)).shape)
        case "broadcast":
            return forms.broadcast(link, node.compute(forms.blank(link), *others).shape)
        case "gather":
            return _gather(node, link, others)
        case "sum":
            ndim = len(link.shape)
            axes = [axis - ndim for axis in range(ndim) if axis not in node.follows[0]]
            return reduce(forms.summed, axes, link)
        case "cumsum":
            return matrices.cumulative_sum(link, node.value - node.ndim)
        case "inverse" | "cholesky" | "determinant":
            return getattr(matrices, node.kind)(link)
    raise _not_on_the_list(node)


def _solved(node: Expression, triangle: np.ndarray, right: Affine) -> Link:
    """triangle⁻¹·right for one vector, as in the mean of a Gaussian process at new points."""
    if (triangle.ndim, len(right.shape)) != (2, 1) or len(forms.slots(right)) * triangle.size > _MOST_TO_SOLVE:
        raise _not_on_the_list(node)
    inverse = node.compute(triangle, np.eye(len(triangle))).T
    return forms.summed(forms.scale(right, inverse), -1)


def _not_on_the_list(node: Expression) -> NotConjugate:
    return NotConjugate(_SPOKEN.get(node.name, node.name))


_LOG_OF: dict[forms.Base, forms.Function] = {"value": "log", "exp": "value", "determinant": "logdet"}
_EXP_OF: dict[forms.Function, forms.Base] = {function: base for base, function in _LOG_OF.items()}
_SPOKEN = {"expit": "a sigmoid", "where": "a switch on an unknown"}


def _require_whole(node: Expression, form: Form) -> None:
    """Only the leading axes of a probability vector or a positive-definite matrix may be rearranged."""
    if isinstance(form, Monomial) and form.whole_ndim and node.kind in ("transpose", "gather"):
        trailing = tuple(range(len(form.shape) - form.whole_ndim, len(form.shape)))
        if node.follows[0][-form.whole_ndim :] != trailing:
            raise NotConjugate("a part or a reordering of a probability vector or a matrix")


def _overwrites(node: Expression) -> bool:
    """Whether it is `set_subtensor`, by which a packed triangle becomes a matrix."""
    return node.name == "a write to some elements" and not node.value


def _matrix_behind_factors(node: Expression) -> Expression | None:
    """C, where the node is cholesky(C) @ cholesky(C).T."""
    root = root_of_square(node)
    return root.inputs[0] if root is not None and root.kind == "cholesky" else None


def root_of_square(node: Expression) -> Expression | None:
    """L, where the node is L @ L.T, as `MvNormal(chol=L)` builds it."""
    if node.kind != "matmul":
        return None
    left, right = node.inputs
    swapped = (*range(node.ndim - 2), node.ndim - 1, node.ndim - 2)
    transposed = right.kind == "transpose" and right.inputs[0] is left and right.follows[0] == swapped
    return left if transposed else None


def _gather(node: Expression, link: Link, indexes: Sequence[np.ndarray]) -> Link:
    picked = forms.gather(link, lambda x: apply(node, [x, *indexes], [True] + [False] * len(indexes)))
    if isinstance(picked, Monomial):
        return replace(picked, indexed_by=picked.indexed_by.union(*(x.data for x in node.inputs[1:])))
    return picked


def _select(parts: Sequence[Form], arrange: Callable[..., np.ndarray], are_aligned: bool = False) -> Link:
    """A join or a switch: each element of the result is an element of one of the parts.

    Parts that `are_aligned` are broadcast against each other, as those of a switch are.
    """
    links = [x for x in parts if forms.is_link(x)]
    unknowns = frozenset[str]().union(*(x.unknowns for x in links))
    shapes = [x.shape for x in parts]
    if are_aligned:
        shapes = [np.broadcast_shapes(*shapes)] * len(parts)

    def arranged(arrays: Sequence[np.ndarray]) -> np.ndarray:
        return arrange(*(np.broadcast_to(x, shape) for x, shape in zip(arrays, shapes, strict=True)))

    powers = [x for x in parts if isinstance(x, Monomial) and not x.whole_ndim]
    if len(powers) == len(parts) and len({x.view for x in powers}) == 1:
        columns, coefficient = arranged([x.columns for x in powers]), arranged([x.coefficient for x in powers])
        return replace(powers[0], unknowns=unknowns, shape=columns.shape, columns=columns, coefficient=coefficient)
    affines = [forms.affine(x, links[0]) for x in parts]
    slots = [forms.slots(x) for x in affines]
    if any(factor for part in slots for *_, factor in part):
        raise NotConjugate("a product of unknowns")
    # A part with fewer slots gets a weight of zero on a column that is in use, or on any if there are no rows.
    in_use = max(slots, key=len)[0][0]
    column = in_use.flat[0] if in_use.size else links[0].layout.starts[min(unknowns)]
    # One column in every row would tie them all together, so each takes its own where it has one.
    absent = (in_use if are_aligned and in_use.size else np.asarray(column), np.zeros(()))
    terms = []
    for slot in range(max(map(len, slots))):
        picked = [part[slot] if slot < len(part) else absent for part in slots]
        terms.append(Term(arranged([x[0] for x in picked])[None], arranged([x[1] for x in picked])[None]))
    offset = arranged([x.offset for x in affines])
    return Affine(links[0].layout, unknowns, offset.shape, offset, tuple(terms))


def _uniform(values: np.ndarray, what: str) -> float:
    if values.size == 0 or np.any(values != values.flat[0]):
        raise NotConjugate(what)
    return float(values.flat[0])


def _power(base: Form, exponent: Form | float) -> Form:
    if forms.is_link(exponent):
        if forms.is_link(base):
            raise NotConjugate("an unknown exponent")
        return _exp(forms.scale(exponent, np.log(np.asarray(base))))
    assert forms.is_link(base)
    exponents = np.asarray(exponent)
    power = _uniform(exponents, "powers that differ between elements")
    link = forms.broadcast(base, exponents.shape)
    if power == 0:
        return np.ones(link.shape)
    return link if power == 1 else forms.monomial(link) ** power


def _reciprocal(form: Form) -> Form:
    return forms.monomial(form) ** -1 if forms.is_link(form) else 1 / np.asarray(form, float)


def _negative(form: Form) -> Form:
    return forms.scale(form, -1.0) if forms.is_link(form) else -np.asarray(form, float)


def _positive(link: Link, operation: str) -> Monomial:
    link = forms.monomial(link)
    if not link.positive:
        raise NotConjugate(f"{operation} of an unknown that can be negative")
    return link


def _abs(link: Link) -> Monomial:
    link = _positive(link, "the absolute value")
    return replace(link, coefficient=np.abs(link.coefficient))


def _sign(link: Link) -> np.ndarray:
    return np.broadcast_to(np.sign(_positive(link, "the sign").coefficient), link.shape)


def _log(link: Link) -> Affine:
    link = _positive(link, "the logarithm")
    weights = np.full((1,) * (len(link.shape) + 1), link.view.power)
    term = Term(link.columns[None], weights, _LOG_OF[link.view.base])
    return Affine(link.layout, link.unknowns, link.shape, np.asarray(np.log(link.coefficient)), (term,))


def _exp(link: Link) -> Monomial:
    link = forms.affine(link)
    term = forms.single_term(link)
    power = _uniform(term.weights, "an exponential whose slope differs between rows")
    if power == 0:
        raise NotConjugate("an exponential whose slope is zero")
    view = View(power, _EXP_OF[term.function])
    coefficient = np.asarray(np.exp(link.offset))
    return Monomial(link.layout, link.unknowns, link.shape, term.columns[0, ...], coefficient, view)


def _identity(link: Link) -> Link:
    return link


def _subtract(a: Form, b: Form) -> Form:
    return _add(a, _negative(b))


def _divide(a: Form, b: Form) -> Form:
    return forms.multiply(a, _reciprocal(b))


def _add(a: Form, b: Form) -> Form:
    return forms.add(a, b) if forms.is_link(a) or forms.is_link(b) else np.asarray(a) + np.asarray(b)


_ELEMENTWISE: dict[str, Callable[..., Form]] = {
    "identity": _identity,
    "add": lambda *parts: reduce(_add, parts),
    "subtract": _subtract,
    "negative": _negative,
    "multiply": lambda *parts: reduce(forms.multiply, parts),
    LAG_TERM: forms.with_coefficient,
    "true_divide": _divide,
    "reciprocal": _reciprocal,
    "power": _power,
    "sqrt": partial(_power, exponent=0.5),
    "square": partial(_power, exponent=2),
    "abs": _abs,
    "sign": _sign,
    "log": _log,
    "exp": _exp,
}
