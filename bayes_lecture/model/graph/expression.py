"""Expressions between a model's variables, as plain records that NumPy can evaluate."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, Literal

import numpy as np

type Kind = Literal[
    "constant",
    "data",
    "unknown",
    "elementwise",
    "transpose",  # adds, drops or reorders axes
    "gather",  # picks elements of its first input: indexing, slicing, reshaping
    "broadcast",  # repeats its first input; the others only give the shape
    "join",
    "choice",  # one of two whole arrays
    "shape",
    "sum",
    "cumsum",
    "matmul",
    "inverse",
    "cholesky",
    "determinant",
    "random",
    "other",
]
type NamedArrays = Mapping[str, np.ndarray]

LAG_TERM = "a coefficient times earlier values"
"""The name of that product in the pieces of an autoregression."""

MIXED = -1
"""Marks an output axis along which an operation combines different positions of an input."""

MONOTONE = (
    *("add", "subtract", "negative", "multiply", "divide", "true_divide", "reciprocal", "identity"),
    *("exp", "expm1", "log", "log1p", "sqrt", "expit", "softplus", "tanh", "erf", "erfc"),
)
"""Elementwise steps that only rise or only fall in each input, on either side of any pole."""


def _itself(value: Any) -> Any:
    return value


@dataclass(frozen=True, eq=False)
class Expression:
    """One node of an expression tree.

    `name` is a leaf's variable or an operation's name. `follows[i][axis]` is the axis of input `i` that runs
    along that output axis, None where the input is the same all along it, or MIXED. A `vectorised` operation
    accepts inputs with one extra leading axis. `value` is a constant's value, which is read through `compute`; for
    indexing, it maps each input that is an index to the axis that it picks from; for a cumsum, it is the axis; for
    a write, whether it adds to what is there.
    `stable` has the same value, by a formula that rounds less. `at_nodes` takes the place of `apply` for an operation
    that PyTensor runs. `body` is one step of a loop, which can be searched but not evaluated.
    """

    kind: Kind
    name: str
    ndim: int
    compute: Callable[..., Any] = _itself
    inputs: tuple["Expression", ...] = ()
    follows: tuple[tuple[int | None, ...], ...] = ()
    vectorised: bool = False
    value: Any = None
    stable: "Expression | None" = None
    at_nodes: Callable[[Sequence[np.ndarray], Sequence[bool]], np.ndarray] | None = None
    body: tuple["Expression", ...] = ()
    unknowns: frozenset[str] = field(init=False)
    data: frozenset[str] = field(init=False)

    def __post_init__(self) -> None:
        unknowns = frozenset([self.name] if self.kind == "unknown" else [])
        data = frozenset([self.name] if self.kind == "data" else [])
        for operand in self.operands:
            unknowns |= operand.unknowns
        # New rows can change a shape, so an input counts here even if its values do not matter.
        for source in self.inputs:
            data |= source.data
        vars(self).update(unknowns=unknowns, data=data)

    @property
    def operands(self) -> tuple["Expression", ...]:
        """The inputs whose values matter, and not only their shapes."""
        return () if self.kind == "shape" else self.inputs[:1] if self.kind == "broadcast" else self.inputs

    @cached_property
    def is_random(self) -> bool:
        """Whether it holds a random variable that is not one of the model's."""
        return any(node.kind == "random" for node in self.walk())

    @property
    def only_adds_leading_axes(self) -> bool:
        rank = self.inputs[0].ndim
        return self.follows[0] == (*(None,) * (self.ndim - rank), *range(rank))

    def is_step(self, *names: str) -> bool:
        """Whether it is one of these elementwise operations."""
        return self.kind == "elementwise" and self.name in names

    def walk(self) -> Iterator["Expression"]:
        """Every node whose value matters, once."""
        seen, pending = {self}, [self]
        while pending:
            yield (node := pending.pop())
            pending += [x for x in node.operands if x not in seen]
            seen.update(node.operands)


def at_data(root: Expression, data: NamedArrays) -> Expression:
    """The same expression, with constants in place of some `pm.Data`."""

    @cache
    def rebuilt(node: Expression) -> Expression:
        if node.data.isdisjoint(data):
            return node
        if node.kind == "data":
            return Expression("constant", "", node.ndim, value=data[node.name])
        return replace(node, inputs=tuple(map(rebuilt, node.inputs)), stable=node.stable and rebuilt(node.stable))

    return rebuilt(root)


class Evaluator:
    """Evaluates expressions at given values of the data and the unknowns.

    The unknowns in `batched` have one extra leading axis, and so has every result that depends on them.
    """

    def __init__(self, values: NamedArrays, batched: frozenset[str] = frozenset()) -> None:
        self.values = values
        self.batched = batched
        self.results: dict[Expression, np.ndarray] = {}
        self._shared = self.results

    @np.errstate(all="ignore")
    def __call__(self, node: Expression) -> np.ndarray:
        return self._value(node)

    def at(self, unknowns: NamedArrays, batched: frozenset[str]) -> "Evaluator":
        """One for other values of the unknowns. What depends on none of them is computed once for both."""
        other = Evaluator({**self.values, **unknowns}, batched)
        other._shared = self._shared
        return other

    def _value(self, node: Expression) -> np.ndarray:
        results = self.results if node.unknowns else self._shared
        if node in results:
            return results[node]
        if node.kind == "constant":
            return node.compute(node.value)
        if node.kind in ("data", "unknown"):
            return self.values[node.name]
        if node.stable is not None:
            return self._value(node.stable)
        arguments = [self._value(x) for x in node.inputs]
        flags = [not self.batched.isdisjoint(x.unknowns) for x in node.inputs]
        for position in range(len(node.operands), len(arguments)):
            if flags[position]:
                arguments[position], flags[position] = arguments[position][0], False
        results[node] = apply(node, arguments, flags)
        return results[node]


def apply(node: Expression, arguments: Sequence[np.ndarray], batched: Sequence[bool]) -> np.ndarray:
    """One operation, where the arguments flagged in `batched` have an extra leading axis."""
    if node.at_nodes is not None:
        return node.at_nodes(arguments, batched)
    if node.vectorised or not any(batched):
        return node.compute(*arguments)
    first, *others = arguments
    if node.kind == "gather" and not any(batched[1:]):
        if len(first) == 1:
            return node.compute(first[0, ...], *others)[None]
        size = int(np.prod(first.shape[1:]))
        positions = node.compute(np.arange(size).reshape(first.shape[1:]), *others)
        return first.reshape(len(first), size)[:, positions]
    count = len(arguments[batched.index(True)])
    if _picks_leading_axes(node, others):
        return _picked_for_each(count, arguments, batched)
    return np.stack(
        [
            node.compute(*(x[i, ...] if flag else x for x, flag in zip(arguments, batched, strict=True)))
            for i in range(count)
        ]
    )


def _picks_leading_axes(node: Expression, indices: Sequence[np.ndarray]) -> bool:
    """Whether it is x[i] or x[i, j], with nothing else between the brackets."""
    leading = {axis + 1: axis for axis in range(len(indices))}
    return node.name == "indexing" and node.value == leading and all(x.dtype.kind in "iu" for x in indices)


def _picked_for_each(count: int, arguments: Sequence[np.ndarray], batched: Sequence[bool]) -> np.ndarray:
    base, *indices = (x if flag else np.asarray(x)[None] for x, flag in zip(arguments, batched, strict=True))
    ndim = max(x.ndim for x in indices)
    aligned = (np.expand_dims(x, tuple(range(1, 1 + ndim - x.ndim))) for x in (np.arange(count), *indices))
    return np.broadcast_to(base, (count, *base.shape[1:]))[tuple(aligned)]
