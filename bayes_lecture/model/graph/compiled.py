"""An operation that our evaluator does not know, run by PyTensor at many nodes at once."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.compile.mode import Mode, get_mode
from pytensor.graph.basic import Apply
from pytensor.graph.op import HasInnerGraph
from pytensor.graph.replace import vectorize_graph
from pytensor.tensor import TensorType

from . import operations
from .snapshot import Snapshot


class Compiled:
    """One output of an `Apply`. The inputs that `vary` from node to node get a leading axis.

    Nothing is compiled until it is called. A loop then becomes machine code, which takes a second or two and is cached
    on disk. Any other operation has no steps to speed up, and is only vectorised.
    """

    def __init__(self, node: Apply, output: int, vary: Sequence[bool], snapshot: Snapshot) -> None:
        self.node, self.output, self.vary, self.snapshot = node, output, vary, snapshot
        self.is_loop = isinstance(getattr(node.op, "core_op", node.op), HasInnerGraph)

    @staticmethod
    def can_run(node: Apply) -> bool:
        """Only arrays can take another axis."""
        return all(isinstance(x.type, TensorType) for x in (*node.inputs, *node.outputs))

    def __getstate__(self) -> dict[str, object]:
        return {key: value for key, value in vars(self).items() if key != "_function"}

    @cached_property
    def _function(self) -> Callable[..., np.ndarray]:
        own = [x.type() for x in self.node.inputs]
        result = self.node.clone_with_new_inputs(own).outputs[self.output]
        stacked = {
            x: pt.tensor(dtype=x.dtype, shape=(None, *x.type.shape))
            for x, varies in zip(own, self.vary, strict=True)
            if varies
        }
        # As in PyMC, an invalid parameter gives a log density of −∞, and no exception.
        mode = get_mode("NUMBA").including("local_check_parameter_to_ninf_switch") if self.is_loop else Mode("py", None)
        inputs = [stacked.get(x, x) for x in own]
        return pytensor.function(inputs, vectorize_graph(result, stacked), mode=mode, on_unused_input="ignore")

    def __call__(self, arguments: Sequence[np.ndarray], batched: Sequence[bool]) -> np.ndarray:
        """The result has a leading axis of nodes if some argument is `batched`."""
        if not any(batched) and not self.is_loop:
            return operations.perform(self.node, self.output, *arguments)
        self.snapshot.require_same_loops()
        count = len(arguments[batched.index(True)]) if any(batched) else 1
        inputs = []
        for variable, x, varies, has_axis in zip(self.node.inputs, arguments, self.vary, batched, strict=True):
            x = operations.in_type_of(variable, x, self.node)
            inputs.append(np.repeat(x[None], count, axis=0) if varies and not has_axis else x)
        with operations.refused_if_unimplemented(self.node):
            result = self._function(*inputs)
        return result if any(batched) else result[0, ...]
