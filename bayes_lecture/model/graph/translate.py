"""From PyTensor variables to `Expression` records."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from pymc.distributions.distribution import SymbolicRandomVariable
from pymc.logprob.utils import CheckParameterValue
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.sharedvalue import SharedVariable
from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.scalar import ScalarOp
from pytensor.scan.op import Scan
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import CAReduce, Elemwise
from pytensor.tensor.random.op import RandomVariable
from scipy import special

from bayes_lecture.distributions.matrices import cholesky
from bayes_lecture.errors import NoExactSolution

from . import operations
from .compiled import Compiled
from .expression import MIXED, Expression, Kind
from .log_gammas import paired_log_gammas
from .logarithms import with_stable_form
from .snapshot import Snapshot

_TRANSPARENT = {"ViewOp", "DeepCopyOp", "SpecifyShape", "ScalarFromTensor", "TensorFromScalar", "DenseFromSparse"}
_MATRIX_FUNCTIONS: dict[str, tuple[Kind, Callable[..., Any]]] = {
    "MatrixInverse": ("inverse", operations.inverse),
    "Cholesky": ("cholesky", cholesky),
    "Det": ("determinant", np.linalg.det),
}


class ComplexNumbers(NoExactSolution):
    """PyMC cannot take the gradient of most such models either."""


class Translator:
    """Translates variables once each, stopping at the `leaves` that stand for data and unknowns."""

    def __init__(self, leaves: Mapping[Variable, Expression], snapshot: Snapshot) -> None:
        self.leaves, self.done, self.snapshot = dict(leaves), dict(leaves), snapshot

    def add_leaf(self, variable: Variable, expression: Expression) -> None:
        self.leaves[variable] = self.done[variable] = expression

    def __call__(self, variable: Variable) -> Expression:
        if variable not in self.done:
            self.done[variable] = self._translate(variable)
        return self.done[variable]

    def _translate(self, variable: Variable) -> Expression:
        ndim = getattr(variable, "ndim", 0)
        if isinstance(variable, Constant | SharedVariable):
            return self.snapshot.constant(variable)
        node = variable.owner
        if node is None:
            return Expression("random", f"the symbolic input {variable}", ndim)
        if _class_name(node.op) in _TRANSPARENT:
            return self(node.inputs[0])
        if (picked := _picked_from_stack(node)) is not None:
            return self(picked)
        inputs = tuple(self(x) for x in node.inputs)
        if any(x.unknowns for x in inputs) and getattr(variable, "dtype", "").startswith("complex"):
            raise ComplexNumbers(
                "A complex number is computed from an unknown, which is not supported. "
                "The nearest model that works writes out its real and imaginary parts."
            )
        if isinstance(node.op, OpFromGraph) and not isinstance(node.op, SymbolicRandomVariable):
            inner = Translator(dict(zip(node.op.inner_inputs, inputs, strict=True)), self.snapshot)
            return inner(node.op.inner_outputs[variable.index])
        if (known := _known_operation(node, inputs)) is not None:
            return known
        random = isinstance(node.op, RandomVariable | SymbolicRandomVariable)
        kept = node.op.batch_ndim(node) if isinstance(node.op, Blockwise) else 0
        kept = ndim if isinstance(node.op, Elemwise) else kept
        core = getattr(node.op, "core_op", getattr(node.op, "scalar_op", node.op))
        vary, is_scan = [bool(x.unknowns) for x in inputs], _class_name(core) == "Scan"
        is_vectorised = _class_name(core) == "Solve"
        is_compiled = any(vary) and not random and not is_vectorised and Compiled.can_run(node)
        return Expression(
            "random" if random else "other",
            "a scan" if is_scan else getattr(core, "name", None) or str(core),
            ndim,
            partial(operations.perform, node, variable.index),
            inputs,
            ((*range(kept), *(MIXED,) * (ndim - kept)),) * len(inputs),
            vectorised=is_vectorised,
            at_nodes=Compiled(node, variable.index, vary, self.snapshot) if is_compiled else None,
            body=self._body(core, inputs) if is_scan and any(vary) else (),
        )

    def _body(self, scan: Scan, inputs: tuple[Expression, ...]) -> tuple[Expression, ...]:
        """One step. What it takes from earlier steps counts as depending on all the unknowns that enter the loop."""
        own = scan.inner_inputs
        sources = dict(zip(scan.inner_seqs(own), scan.outer_seqs(inputs), strict=True))
        sources |= zip(scan.inner_non_seqs(own), scan.outer_non_seqs(inputs), strict=True)
        leaves = {}
        for x in own:
            names = sources[x].unknowns if x in sources else {name for each in inputs for name in each.unknowns}
            unknowns = tuple(Expression("unknown", name, 0) for name in sorted(names))
            leaves[x] = Expression("other", "an input of a step", getattr(x, "ndim", 0), inputs=unknowns)
        return tuple(map(Translator(leaves, self.snapshot), scan.inner_outputs))


def _class_name(op: object) -> str:
    """The name of one of PyTensor's own classes. A user's class of the same name may mean anything."""
    return type(op).__name__ if type(op).__module__.startswith("pytensor.") else ""


def _picked_from_stack(node: Apply) -> Variable | None:
    """The `b` of `stack([a, b])[1]`. PyMC relies on `a` never being computed, and may leave a false assertion there."""
    if _class_name(node.op) != "Subtensor" or len(node.inputs) != 2 or node.outputs[0].ndim:
        return None
    stack, position = node.inputs
    if stack.owner is None or _class_name(stack.owner.op) != "MakeVector" or not isinstance(position, Constant):
        return None
    items = stack.owner.inputs
    return items[int(position.data)] if -len(items) <= position.data < len(items) else None


def _known_operation(node: Apply, inputs: tuple[Expression, ...]) -> Expression | None:
    op, ndim = node.op, getattr(node.outputs[0], "ndim", 0)
    aligned = tuple((*(None,) * (ndim - x.ndim), *range(x.ndim)) for x in inputs)
    mixed = ((MIXED,) * ndim,) * len(inputs)

    def made(kind: Kind, name: str, compute: Callable[..., Any], follows: operations.Follows = aligned) -> Expression:
        return Expression(kind, name, ndim, compute, inputs, follows, vectorised=kind != "gather")

    if isinstance(op, Elemwise | ScalarOp):
        name, function = operations.elementwise(node)
        if name == "second":
            inputs = inputs[::-1]
            return made("broadcast", "broadcasting", operations.broadcast_like)
        if function is None:
            return None
        plain = with_stable_form(made("elementwise", name, function))
        return replace(plain, stable=plain.stable or paired_log_gammas(plain)) if name in ("add", "subtract") else plain
    if isinstance(op, CheckParameterValue):
        return made("other", "a parameter check", partial(operations.checked, ndim))
    if isinstance(op, CAReduce) and (spec := getattr(op, "nfunc_spec", None)):
        rank = inputs[0].ndim
        axes = range(rank) if op.axis is None else op.axis
        compute = partial(getattr(np, spec[0]), axis=tuple(axis - rank for axis in axes))
        kept = tuple(axis for axis in range(rank) if axis not in axes)
        return made("sum" if spec[0] == "sum" else "other", spec[0], compute, (kept,))

    core = op.core_op if isinstance(op, Blockwise) else op
    match _class_name(core):
        case "Dot" if sorted(x.ndim for x in inputs) == [1, 2]:
            return _product_with_vector(*inputs)
        case "Dot" | "StructuredDot" | "TrueDot" if all(x.ndim == ndim >= 2 for x in inputs):
            return _product(*inputs)
        case "SolveTriangular" if not core.unit_diagonal:
            batch = range(ndim - core.b_ndim)
            compute = partial(operations.solve_triangular, core.lower, core.b_ndim)
            return made("other", "a triangular solve", compute, ((*batch, *(MIXED,) * core.b_ndim),) * 2)
        case name if name in _MATRIX_FUNCTIONS and getattr(core, "lower", True):
            kind, function = _MATRIX_FUNCTIONS[name]
            batch = range(inputs[0].ndim - 2)
            return made(kind, f"a matrix {kind}", function, ((*batch, *(MIXED,) * (ndim - len(batch))),))
    match _class_name(op):
        case "DimShuffle":
            order = tuple(None if axis == "x" else axis for axis in op.new_order)
            return operations.transposed(inputs[0], order)
        case "Subtensor" | "AdvancedSubtensor":
            compute = partial(operations.index, op.idx_list)
            axes = {entry + 1: axis for axis, entry in enumerate(op.idx_list) if not isinstance(entry, slice)}
            return replace(made("gather", "indexing", compute, operations.index_follows(node)), value=axes)
        case "IncSubtensor" | "AdvancedIncSubtensor" if not any(index.unknowns for index in inputs[2:]):
            adds_all = not op.set_instead_of_inc and not getattr(op, "ignore_duplicates", False)
            if op.set_instead_of_inc or adds_all:
                compute = partial(operations.written, op.idx_list, adds_all, ndim, inputs[1].ndim)
                return replace(made("other", "a write to some elements", compute, mixed), value=adds_all)
        case "ExtractDiag":
            first, second = (axis - inputs[0].ndim for axis in (op.axis1, op.axis2))
            return made(
                "gather", "a diagonal", partial(np.diagonal, offset=op.offset, axis1=first, axis2=second), mixed
            )
        case "IfElse" if len(node.outputs) == 1:
            return replace(made("choice", "ifelse", operations.choose), vectorised=False)
        case "Reshape":
            return made("gather", "reshape", operations.reshape, mixed)
        case "Alloc":
            return made("broadcast", "broadcasting", partial(operations.broadcast_to, inputs[0].ndim))
        case "Join":
            follows = tuple(MIXED if axis == op.axis % ndim else axis for axis in range(ndim))
            compute = partial(operations.concatenate, op.axis % ndim, ndim)
            return made("join", "concatenate", compute, (follows,) * len(inputs))
        case "MakeVector":
            return made("join", "stack", operations.stack, mixed)
        case "Shape" | "Shape_i":
            return made("shape", "shape", partial(operations.shape, getattr(op, "i", slice(None))), mixed)
        case "CumOp" if op.mode == "add":
            follows = tuple(MIXED if axis == op.axis else axis for axis in range(ndim))
            compute = partial(np.cumsum, axis=op.axis - ndim)
            return replace(made("cumsum", "a cumulative sum", compute, (follows,)), value=op.axis)
        case "Softmax" if op.axis is not None:
            axes = tuple(np.atleast_1d(op.axis) % ndim)
            follows = tuple(MIXED if axis in axes else axis for axis in range(ndim))
            return made("other", "softmax", partial(special.softmax, axis=tuple(a - ndim for a in axes)), (follows,))
    return None


def _product(left: Expression, right: Expression) -> Expression:
    *batch, row, column = range(left.ndim)
    follows = (*batch, row, None), (*batch, None, column)
    return Expression("matmul", "@", left.ndim, np.matmul, (left, right), follows, vectorised=True)


def _product_with_vector(left: Expression, right: Expression) -> Expression:
    """PyTensor turns the vector into a matrix itself, unless the other side is sparse."""
    if right.ndim == 1:
        return operations.transposed(_product(left, operations.transposed(right, (0, None))), (0,))
    return operations.transposed(_product(operations.transposed(left, (None, 0)), right), (1,))
