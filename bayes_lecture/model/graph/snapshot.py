"""A model's arrays as they stood when it was read.

PyTensor's constants are the caller's own arrays, so `alpha += 1` would reach a solution that only pointed at them.
"""

from copy import copy
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xxhash
from pytensor.compile.sharedvalue import SharedVariable
from pytensor.graph.basic import Constant, Variable
from pytensor.graph.op import HasInnerGraph
from pytensor.graph.traversal import ancestors
from pytensor.scan.op import Scan
from pytensor.tensor import TensorType, TensorVariable
from scipy import sparse

from bayes_lecture import limits

from .expression import Expression

LARGEST_COPY = 2**20
"""Rows with more numbers than this are not copied, which would double the memory of a large model."""


class Snapshot:
    """Every array is copied, except for long ones of the likelihood. Those are checked each time they are read."""

    def __init__(self, model: pm.Model) -> None:
        self.data_variables = {x.name: x for x in model.data_vars if _is_dense(x) and isinstance(x, SharedVariable)}
        self._values: dict[Variable, Any] = {}
        self._digests: dict[Variable, int] = {}
        observed = {model.rvs_to_values[rv]: rv.name for rv in model.observed_RVs}
        priors = model.free_RVs + model.potentials
        # PyMC has copied these already, and `pm.set_data` replaces an array without writing into it.
        private = {*self.data_variables.values(), *(x for x, name in observed.items() if x.name == name)}
        outputs = [*priors, *model.observed_RVs, *observed, *model.deterministics, *model.data_vars]
        self._loops = _loops_behind(outputs)
        self._in_loops = _digests_inside(self._loops)
        for variable in _arrays_behind(outputs):
            value = _present_value(variable)
            if value.size <= LARGEST_COPY or sparse.issparse(value) or variable in _arrays_behind(priors):
                value = value.copy()
            elif variable not in private:
                self._digests[variable] = _digest(value)
            self._values[variable] = value

    def data(self) -> dict[str, np.ndarray]:
        """The value of each `pm.Data` that new rows can set. A frozen or sparse one counts as a constant."""
        return {name: _filled(self._values[x]) for name, x in self.data_variables.items()}

    def constant(self, variable: Variable) -> Expression:
        """One of the model's arrays as an expression, or a copy of one that its log density brings."""
        name = variable.name or ""
        value = self._values[variable] if variable in self._values else copy(_present_value(variable))
        ndim = getattr(variable, "ndim", 0)
        if sparse.issparse(value):
            limits.require_within("cells in a sparse matrix", np.prod(value.shape), limits.MOST_NUMBERS)
            value = value.toarray()
        if variable in self._digests:
            return Expression("constant", name, ndim, partial(_unchanged, self._digests[variable]), value=value)
        return Expression("constant", name, ndim, value=value)

    def require_same_loops(self) -> None:
        """PyTensor shares a loop's body between all who use it, so the arrays inside one cannot be copied."""
        if _digests_inside(self._loops) != self._in_loops:
            raise ValueError(
                "an array inside a scan was changed after solve. Solve the model again, or give the scan "
                "that array through non_sequences"
            )

    def replacements(self) -> dict[Variable, Variable]:
        """Constants that put PyMC's own graph back as it stood. `pm.Data` are left to the caller."""
        self.require_same_loops()
        for variable, digest in self._digests.items():
            _unchanged(digest, self._values[variable])
        data = set(self.data_variables.values())
        return {
            variable: pt.constant(value, name=variable.name)
            if _is_dense(variable)
            else variable.type.make_constant(value)
            for variable, value in self._values.items()
            if variable not in data and (isinstance(variable, SharedVariable) or _differs(variable.data, value))
        }


def _arrays_behind(outputs: list[TensorVariable]) -> set[Variable]:
    leaves = [x for x in ancestors(outputs) if x.owner is None]
    return {x for x in leaves if isinstance(x, (Constant, SharedVariable)) and isinstance(x.type, TensorType)}


def _loops_behind(outputs: list[TensorVariable]) -> list[Scan]:
    """The scans behind some outputs, with those inside a distribution or another scan."""
    ops = {x.owner.op for x in ancestors(outputs) if x.owner and isinstance(x.owner.op, HasInnerGraph)}
    return [loop for op in ops for loop in [op] * isinstance(op, Scan) + _loops_behind(op.inner_outputs)]


def _digests_inside(loops: list[Scan]) -> set[int]:
    arrays = (x for loop in loops for x in _arrays_behind(loop.inner_outputs))
    return {_digest(np.ascontiguousarray(_present_value(x))) for x in arrays}


def _is_dense(variable: Variable) -> bool:
    return not hasattr(variable.type, "format")


def _present_value(variable: Variable) -> Any:
    return variable.data if isinstance(variable, Constant) else variable.get_value(borrow=True)


def _filled(value: np.ndarray) -> np.ndarray:
    return np.ma.filled(value.astype(float), np.nan) if isinstance(value, np.ma.MaskedArray) else value


def _differs(now: Any, before: Any) -> bool:
    return now is not before and (sparse.issparse(now) or now.tobytes() != before.tobytes())


def _digest(value: np.ndarray) -> int:
    return xxhash.xxh3_64_intdigest(value.ravel(order="K"))


def _unchanged(digest: int, value: np.ndarray) -> np.ndarray:
    if _digest(value) != digest:
        raise ValueError(
            f"an array of shape {value.shape} in the model was changed after solve. It was too large to copy, "
            "so solve the model again, or give it the array through pm.Data"
        )
    return value
