"""PyTensor's operations as NumPy functions, most of which also accept a leading batch axis.

Values keep the type that they arrive in, so that new rows of floats are never cut to a graph's integers.
"""

import importlib
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, reduce
from typing import Any

import numpy as np
import pytensor
from pytensor.compile.mode import Mode
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.utils import MethodNotDefined
from pytensor.tensor.linalg.solvers.general import Solve
from pytensor.tensor.subtensor import unflatten_index_variables
from scipy import linalg, sparse, special

from bayes_lecture.distributions.matrices import diagonal, solve_lower
from bayes_lecture.errors import NoExactSolution

from .expression import MIXED, Expression

type Follows = tuple[tuple[int | None, ...], ...]


def clip(x: np.ndarray, lowest: np.ndarray, highest: np.ndarray) -> np.ndarray:
    """Where the bounds cross, PyTensor tests the lower one first, and NumPy the upper."""
    return np.where(x < lowest, lowest, np.where(x > highest, highest, x))


def where(condition: np.ndarray, chosen: np.ndarray, other: np.ndarray) -> np.ndarray:
    """As `np.where`. Most switches in a log density guard against invalid values, and so need copy nothing."""
    if np.size(condition) < max(np.size(chosen), np.size(other)):
        shape, dtype = np.broadcast(condition, chosen, other).shape, np.result_type(chosen, other)
        for is_taken, branch in ((np.all(condition), chosen), (not np.any(condition), other)):
            if is_taken and np.shape(branch) == shape and branch.dtype == dtype:
                return branch
    return np.where(condition, chosen, other)


def log_expit(z: np.ndarray) -> np.ndarray:
    """As SciPy's, in several times less time, since NumPy's exp and log work on many numbers at once."""
    # In place, since fresh arrays would cost as much as the arithmetic.
    rest = np.copysign(z, -1.0, out=np.empty(np.shape(z)))
    np.log1p(np.exp(rest, out=rest), out=rest)
    return np.subtract(np.minimum(z, 0), rest, out=rest)


def log1mexp(x: np.ndarray) -> np.ndarray:
    """log(1 − exp(x)), by the formula that keeps its digits on each side of ½."""
    below_half = np.log1p(-np.exp(x))
    above_half = np.log(-np.expm1(x))
    return np.where(x < -np.log(2), below_half, above_half)


_WITHOUT_NUMPY_NAME: dict[str, Callable[..., np.ndarray]] = {
    "clip": clip,
    "log1mexp": log1mexp,
    "softplus": special.softplus,
    "identity": np.asarray,
}

_MAY_OVERFLOW = (np.add, np.subtract, np.multiply, np.square, np.power)


def elementwise(node: Apply) -> tuple[str, Callable[..., np.ndarray] | None]:
    """The NumPy name and function of an elementwise op; no function if NumPy and SciPy have none."""
    scalar = getattr(node.op, "scalar_op", node.op)
    name, dtype = type(scalar).__name__.lower(), node.outputs[0].dtype
    if name == "cast":
        # A cast to floats keeps every value. Any other truncates, and must not pass for the identity.
        kept = dtype == "float64"
        return "identity" if kept else f"a cast to {dtype}", partial(np.asarray, dtype=dtype)
    function, arity = _WITHOUT_NUMPY_NAME.get(name), len(node.inputs)
    if spec := getattr(scalar, "nfunc_spec", None):
        module, _, name = spec[0].rpartition(".")
        function, arity = getattr(importlib.import_module(module or "numpy"), name), spec[1]
    if function is None:
        return name, None
    function = where if function is np.where else function
    return name, partial(_call, function, arity, dtype)


def _call(function: Callable[..., np.ndarray], arity: int, dtype: str, *arguments: np.ndarray) -> np.ndarray:
    # NumPy's reciprocal of an integer is 0, and its sum of two booleans is their "or".
    if dtype != "bool":
        arguments = tuple(
            np.asarray(x, float if dtype.startswith("float") else np.result_type(x, dtype)) for x in arguments
        )
    result = np.asarray(function(*arguments) if len(arguments) == arity else reduce(function, arguments))
    if result.dtype.kind in "iu" and function in _MAY_OVERFLOW:
        _require_no_overflow(result, _call(function, arity, "float64", *arguments))
    return result


def _require_no_overflow(integers: np.ndarray, floats: np.ndarray) -> None:
    """PyMC would wrap round without a word, as it does at the square of 50,000 in a `pm.Data` of integers."""
    if np.any(np.abs(floats - integers) > 1e-9 * np.abs(floats)):
        raise ValueError(
            f"arithmetic on {integers.dtype} overflows at {np.abs(floats).max():.3g}. Give the data as floats"
        )


def transpose(order: tuple[int | None, ...], ndim: int, x: np.ndarray) -> np.ndarray:
    """Axes in the given order, with a new one for each None; those left out have length one."""
    x = np.asarray(x)
    lead = list(range(x.ndim - ndim))
    kept = [axis + len(lead) for axis in order if axis is not None]
    dropped = [axis for axis in range(len(lead), x.ndim) if axis not in kept]
    shape = [1 if axis is None else x.shape[axis + len(lead)] for axis in order]
    return x.transpose(lead + kept + dropped).reshape((*x.shape[: len(lead)], *shape))


def transposed(x: Expression, order: tuple[int | None, ...]) -> Expression:
    compute = partial(transpose, order, x.ndim)
    return Expression("transpose", "a transpose", len(order), compute, (x,), (order,), vectorised=True)


def index(layout: tuple[int | slice, ...], x: np.ndarray, *indices: np.ndarray) -> np.ndarray:
    return np.asarray(np.asarray(x)[tuple(unflatten_index_variables(indices, layout))])


def written(
    layout: tuple[int | slice, ...],
    adds: bool,
    ndim: int,
    new_ndim: int,
    x: np.ndarray,
    new: np.ndarray,
    *indices: np.ndarray,
) -> np.ndarray:
    """A copy of x in which some elements are set to `new`, or have it added."""
    x, new = np.asarray(x), np.asarray(new)
    own_shape = x.shape[x.ndim - ndim :]
    lead = np.broadcast_shapes(x.shape[: x.ndim - ndim], new.shape[: new.ndim - new_ndim])
    positions = index(layout, np.arange(math.prod(own_shape)).reshape(own_shape), *indices)
    new = transpose((*(None,) * (positions.ndim - new_ndim), *range(new_ndim)), new_ndim, new)
    flat = np.array(np.broadcast_to(x, lead + own_shape), np.result_type(x, new)).reshape((*lead, math.prod(own_shape)))
    if adds:
        np.add.at(flat, (..., positions), new)  # type: ignore[arg-type]
    else:
        flat[..., positions] = new
    return flat.reshape(lead + own_shape)


def index_follows(node: Apply) -> Follows:
    """Whole slices keep their axis; index arrays put theirs where NumPy does."""
    base, *indices = node.inputs
    ndim = node.outputs[0].ndim
    layout = [*node.op.idx_list, *[slice(None)] * (base.ndim - len(node.op.idx_list))]
    if any(x.dtype == "bool" for x in indices):
        return ((MIXED,) * ndim,) * len(node.inputs)
    picked = [axis for axis, entry in enumerate(layout) if not isinstance(entry, slice)]
    sliced = [axis if entry == slice(None) else MIXED for axis, entry in enumerate(layout) if axis not in picked]
    width = ndim - len(sliced)
    # The index arrays' axes stand where the picked axes stood if those are neighbours, and otherwise first.
    are_neighbours = picked and picked[-1] - picked[0] == len(picked) - 1
    start = picked[0] if are_neighbours else 0
    of_base = (*sliced[:start], *(None,) * width, *sliced[start:])

    def of_index(index_ndim: int) -> tuple[int | None, ...]:
        before = (None,) * (start + width - index_ndim)
        after = (None,) * (len(sliced) - start)
        return (*before, *range(index_ndim), *after)

    return (of_base, *(of_index(x.ndim) for x in indices))


def reshape(x: np.ndarray, shape: np.ndarray) -> np.ndarray:
    return np.reshape(x, tuple(shape))


def broadcast_like(x: np.ndarray, template: np.ndarray) -> np.ndarray:
    return np.broadcast_to(x, np.broadcast_shapes(np.shape(x), np.shape(template)))


def broadcast_to(ndim: int, x: np.ndarray, *lengths: np.ndarray) -> np.ndarray:
    new_axes = (None,) * (len(lengths) - ndim)
    x = transpose((*new_axes, *range(ndim)), ndim, x)
    lead = x.shape[: x.ndim - len(lengths)]
    return np.broadcast_to(x, lead + tuple(int(n) for n in lengths))


def concatenate(axis: int, ndim: int, *parts: np.ndarray) -> np.ndarray:
    lead = np.broadcast_shapes(*(x.shape[:-ndim] for x in parts))
    alike = [np.broadcast_to(x, lead + x.shape[-ndim:]) for x in parts]
    return np.concatenate(alike, axis=axis - ndim)


def stack(*parts: np.ndarray) -> np.ndarray:
    return np.stack(np.broadcast_arrays(*parts), axis=-1) if parts else np.zeros(0, int)


def shape(axis: int | slice, x: np.ndarray) -> np.ndarray:
    return np.array(np.shape(x)[axis], dtype=np.int64)


def checked(ndim: int, value: np.ndarray, *conditions: np.ndarray) -> np.ndarray:
    """A log density that is −∞ where its parameters are invalid, as PyMC compiles it."""
    valid = np.asarray(reduce(np.logical_and, conditions))
    return where(valid.reshape(valid.shape + (1,) * ndim), value, np.array(-np.inf))


def inverse(x: np.ndarray) -> np.ndarray:
    """Matrix inverses, NaN for the singular ones only."""
    singular = ~(np.isfinite(np.linalg.slogdet(x).logabsdet))[..., None, None]
    invertible = np.where(singular, np.eye(x.shape[-1]), x)
    return np.where(singular, np.nan, np.linalg.inv(invertible))


def solve_triangular(lower: bool, b_ndim: int, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """By substitution, which reads only the one triangle. NaN for the singular matrices only."""
    columns = b[..., None] if b_ndim == 1 else b
    # Read backwards, an upper triangle is a lower one.
    order = slice(None, None, 1 if lower else -1)
    solution = solve_lower(a[..., order, order], columns[..., order, :])[..., order, :]
    is_singular = np.any(diagonal(a) == 0, axis=-1)
    solution = np.where(is_singular[..., None, None], np.nan, solution)
    return solution[..., 0] if b_ndim == 1 else solution


def solve(op: Solve, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """NaN for the singular matrices only. PyTensor gives those NaNs the shape of `a`, which misplaces every index."""

    def solve_one(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        try:
            return linalg.solve(a, b, lower=op.lower, check_finite=False, assume_a=op.assume_a)
        except linalg.LinAlgError:
            return np.full(b.shape, np.nan)

    return np.vectorize(solve_one, [float], signature=op.gufunc_signature)(a, b)


def choose[T](condition: np.ndarray, if_true: T, if_false: T) -> T:
    return if_true if condition else if_false


def perform(node: Apply, output: int, *arguments: np.ndarray) -> np.ndarray:
    """Any other op, through its own Python implementation."""
    if type(core := getattr(node.op, "core_op", node.op)) is Solve:
        return solve(core, *arguments)
    # Without this, an elementwise op can reuse the ufunc and the types of an earlier node.
    node.op.prepare_node(node, None, None, "py")
    inputs = [in_type_of(variable, x, node) for variable, x in zip(node.inputs, arguments, strict=True)]
    storage: list[list[Any]] = [[None] for _ in node.outputs]
    try:
        node.op.perform(node, inputs, storage)
        result = storage[output][0]
    except (NotImplementedError, MethodNotDefined):
        result = _through_pytensor(node, output, inputs)
    return result.toarray() if sparse.issparse(result) else result


def in_type_of(variable: Variable, x: Any, node: Apply) -> Any:
    if not hasattr(variable, "dtype"):
        return x
    cast = np.asarray(x, variable.dtype)
    if variable.dtype.startswith("int") and np.any(x != cast):
        raise ValueError(f"{node.op} takes {variable.dtype} values, as the model's own data were")
    return sparse.csr_matrix(cast).asformat(variable.type.format) if hasattr(variable.type, "format") else cast


def _through_pytensor(node: Apply, output: int, inputs: list[Any]) -> Any:
    """An op that has no `perform` may still know how to run inside a function."""
    symbols = [variable.type() for variable in node.inputs]
    with refused_if_unimplemented(node):
        result = node.clone_with_new_inputs(symbols).outputs[output]
        return pytensor.function(symbols, result, mode=Mode("py", None), on_unused_input="ignore")(*inputs)


@contextmanager
def refused_if_unimplemented(node: Apply) -> Iterator[None]:
    try:
        yield
    except (NotImplementedError, MethodNotDefined):
        raise NoExactSolution(f"The operation {node.op} has no Python implementation, so it cannot be read.") from None
