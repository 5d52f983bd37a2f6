"""One element of an expression, as a formula in single numbers."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce

import numpy as np
from numpy.typing import ArrayLike

from bayes_lecture.caching import remembered
from bayes_lecture.errors import NoExactSolution
from bayes_lecture.model.graph.expression import MIXED, Evaluator, Expression
from bayes_lecture.model.graph.thresholds import COMPARISONS
from bayes_lecture.model.problem import Problem

type Scalar = tuple[str, int]
"""An unknown's name, and a flat position in it."""

ROUNDINGS = ("floor", "ceil", "trunc", "around", "rint", "round", "roundhalfawayfromzero")
_MOST_ELEMENTS = 100_000
# Each reduction, and the operation that it repeats.
_REDUCTIONS: dict[str, np.ufunc] = {"sum": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum}


@dataclass(frozen=True, eq=False)
class Term:
    """A number, or the element at a `position` of a `whole` array, or an operation on other terms.

    The whole is an unknown, or the result of an operation that cannot be taken apart, such as a determinant.
    `stable` has the same value, by a formula that rounds less.
    """

    name: str
    inputs: tuple["Term", ...] = ()
    compute: Callable[..., np.ndarray] = np.asarray
    number: float = math.nan
    whole: Expression | None = None
    position: int = 0
    dtype: np.dtype = field(default=np.dtype(float))
    stable: "Term | None" = None
    scalars: frozenset[Scalar] = field(init=False)
    is_discrete: bool = field(init=False)

    def __post_init__(self) -> None:
        own = [(self.whole.name, self.position)] if self.whole and self.name == "unknown" else []
        below = [x.scalars for x in self.inputs]
        scalars = below[0] if len(below) == 1 else frozenset(own).union(*below)
        sources = self.inputs[1:] if self.name == "where" else self.inputs
        has_steps = self.dtype.kind != "f" or self.name in (*ROUNDINGS, "sign", "floor_divide")
        vars(self).update(scalars=scalars, is_discrete=has_steps or (not own and all(x.is_discrete for x in sources)))

    def walk(self) -> Iterator["Term"]:
        """Every term once, after its inputs."""
        seen: set[Term] = set()

        def below(term: Term) -> Iterator[Term]:
            if term not in seen:
                seen.add(term)
                for operand in term.inputs:
                    yield from below(operand)
                yield term

        return below(self)

    def at(self, element_of: Callable[[Expression, int], np.ndarray], unseen: bool = False) -> np.ndarray:
        """Its values, given those of the elements of wholes.

        With `unseen`, each comparison that is the same at all of them comes out the other way.
        """
        known: dict[Term, np.ndarray] = {}

        def value(term: Term) -> np.ndarray:
            if term.stable is not None:
                return value(term.stable)
            if term not in known:
                if term.whole is not None:
                    known[term] = element_of(term.whole, term.position)
                elif term.inputs:
                    known[term] = term.compute(*map(value, term.inputs))
                    if unseen and term.name in COMPARISONS and known[term].all() == known[term].any():
                        known[term] = ~known[term]
                else:
                    known[term] = np.asarray(term.number, term.dtype)
            return known[term]

        with np.errstate(all="ignore"):
            return np.asarray(value(self), float)


def combined(operation: np.ufunc, *inputs: Term) -> Term:
    """A binary operation of NumPy's, over any number of terms."""
    name = "true_divide" if operation is np.divide else operation.__name__
    return _simplified(Term(name, inputs, partial(_repeated, operation)))


def _repeated(operation: np.ufunc, *values: np.ndarray) -> np.ndarray:
    return reduce(operation, (np.asarray(x, float) for x in values))


def constant(number: ArrayLike) -> Term:
    return Term("number", number=np.asarray(number).item(), dtype=np.asarray(number).dtype)


def _simplified(term: Term) -> Term:
    """Without the inputs that do not matter, so that a row of `X @ beta` reads only the elements that it uses."""
    if not term.inputs:
        return constant(float(term.name == "multiply"))
    first, last = term.inputs[0], term.inputs[-1]
    if not term.scalars:
        with np.errstate(all="ignore"):
            return constant(term.compute(*(np.asarray(x.number, x.dtype) for x in term.inputs))[()])
    if term.name == "where" and not first.scalars:
        return term.inputs[1] if first.number else last
    is_plain_product = term.name == "multiply" and all(x.name in ("number", "unknown") for x in term.inputs)
    if is_plain_product and any(x.number == 0 for x in term.inputs):
        return constant(0.0)
    if first is last and term.name in ("subtract", "true_divide") and first.name == "unknown" and not first.is_discrete:
        return constant(float(term.name == "true_divide"))
    if (vectors := correlated(term)) and vectors[0] == vectors[1]:
        return constant(1.0)
    return term


def correlated(term: Term) -> tuple[list[Term], list[Term]] | None:
    """The vectors a and b if the term is a·b / (|a| |b|), as `LKJCholeskyCov` writes a correlation."""
    if term.name != "multiply":
        return None
    factors = [x for y in term.inputs for x in (y.inputs if y.name == "multiply" else [y])]
    squares = [x.inputs[1].inputs[0] for x in factors if _is_inverse_root(x)]
    others = [x for x in factors if not _is_inverse_root(x)]
    if len(squares) != 2 or len(others) != 1:
        return None
    a, b = ([x for x, y in _products(total) if x is y] for total in squares)
    pairs = _products(others[0])
    # The rows of a triangle differ in length, as their zeros have been dropped.
    is_product = pairs in (list(zip(a, b, strict=False)), list(zip(b, a, strict=False)))
    are_norms = [len(a), len(b)] == [len(_products(total)) for total in squares]
    return (a, b) if a and b and is_product and are_norms else None


def _is_inverse_root(term: Term) -> bool:
    return term.name == "true_divide" and term.inputs[0].number == 1 and term.inputs[1].name == "sqrt"


def _products(total: Term) -> list[tuple[Term, Term]]:
    """The pairs whose products it adds up, without the zeros. There are none if it is anything else."""
    terms = [x for x in total.inputs if x.number != 0] if total.name == "add" else []
    are_pairs = all(x.name == "multiply" and len(x.inputs) == 2 for x in terms)
    return [(x.inputs[0], x.inputs[1]) for x in terms] if are_pairs else []


class Terms:
    """Takes expressions apart. The same element of the same node is always the same term."""

    def __init__(self, problem: Problem) -> None:
        self.evaluate = Evaluator(problem.values)

    def shape(self, node: Expression) -> tuple[int, ...]:
        return np.shape(self.evaluate(node))

    def every(self, node: Expression) -> list[Term]:
        return [self.of(node, int(position)) for position in self._few(np.arange(math.prod(self.shape(node))))]

    def _few(self, positions: np.ndarray) -> np.ndarray:
        if positions.size > _MOST_ELEMENTS:
            raise NoExactSolution(
                f"This quantity involves {positions.size:,} elements, and the limit is {_MOST_ELEMENTS:,}. "
                "Ask for some of them, or use exact.draw()."
            )
        return positions.ravel()

    @remembered
    def of(self, node: Expression, position: int) -> Term:
        """The element at a flat position."""
        if not node.unknowns:
            return constant(np.asarray(self.evaluate(node)).flat[position])
        dtype = np.asarray(self.evaluate(node)).dtype
        if node.kind == "unknown":
            return Term("unknown", whole=node, position=position, dtype=dtype)
        if _only_moves(node):
            return self._moved(node, position)
        if node.kind == "elementwise":
            inputs = tuple(self.of(x, int(self._positions(x, self.shape(node)).flat[position])) for x in node.inputs)
            stable = self.of(node.stable, position) if node.stable else None
            return _simplified(Term(node.name, inputs, node.compute, dtype=dtype, stable=stable))
        if node.kind == "choice" and not node.inputs[0].unknowns:
            return self.of(node.inputs[1 if self.evaluate(node.inputs[0]) else 2], position)

        index = np.unravel_index(position, self.shape(node))
        if node.kind == "matmul":
            row, column = (self._along(node, side, index) for side in (0, 1))
            return combined(np.add, *(combined(np.multiply, *pair) for pair in zip(row, column, strict=True)))
        if node.kind == "cumsum":
            return combined(np.add, *self._along(node, 0, index)[: index[node.value] + 1])
        if node.name in _REDUCTIONS and len(node.inputs) == 1:
            return combined(_REDUCTIONS[node.name], *self._along(node, 0, index))
        return Term(node.name, self._operands(node), whole=node, position=position, dtype=dtype)

    @remembered
    def _operands(self, node: Expression) -> tuple[Term, ...]:
        """For each operand, one term that stands for any of its elements."""
        return tuple(Term("any of", tuple(self.every(x)) or (constant(0.0),)) for x in node.operands)

    @remembered
    def _positions(self, node: Expression, shape: tuple[int, ...]) -> np.ndarray:
        """The flat position of each of its elements, broadcast to a shape."""
        own = self.shape(node)
        return np.broadcast_to(np.arange(math.prod(own)).reshape(own), shape)

    def _along(self, node: Expression, side: int, index: Sequence[np.intp]) -> list[Term]:
        """The elements of an input that reach one element of the result."""
        operand = node.inputs[side]
        shape = self.shape(operand)
        where: list[int | slice] = [slice(None)] * len(shape)
        for axis, at in zip(node.follows[side], index, strict=True):
            if axis is not None and axis != MIXED:
                where[axis] = min(int(at), shape[axis] - 1)
        return [self.of(operand, int(x)) for x in self._few(np.asarray(self._positions(operand, shape)[tuple(where)]))]

    def _moved(self, node: Expression, position: int) -> Term:
        starts, origins = self._origins(node)
        origin = int(origins.flat[position])
        side = int(np.searchsorted(starts, origin, "right")) - 1
        return self.of(node.inputs[side], origin - starts[side])

    @remembered
    def _origins(self, node: Expression) -> tuple[list[int], np.ndarray]:
        """With the moved inputs end to end: where each of them starts, and where each element comes from."""
        moved = _moved_inputs(node)
        starts = np.cumsum([0, *(math.prod(self.shape(x)) for x in moved)]).tolist()
        numbered = (start + self._positions(x, self.shape(x)) for x, start in zip(moved, starts, strict=False))
        return starts, np.asarray(node.compute(*numbered, *map(self.evaluate, node.inputs[len(moved) :])))


def _moved_inputs(node: Expression) -> tuple[Expression, ...]:
    if node.kind in ("transpose", "gather", "broadcast"):
        return node.inputs[:1]
    if node.name == "a write to some elements":
        _, adds, *_ = node.compute.args  # type: ignore[attr-defined]
        return () if adds else node.inputs[:2]
    return node.inputs if node.kind == "join" else ()


def _only_moves(node: Expression) -> bool:
    """Whether each of its elements is an element of an input, and it is known which."""
    moved = _moved_inputs(node)
    return bool(moved) and not any(x.unknowns for x in node.operands[len(moved) :])


def names_in(terms: Iterable[Term]) -> set[str]:
    return {name for term in terms for name, _ in term.scalars}
