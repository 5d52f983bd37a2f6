"""Keeps PyMC's shortcut for `MvNormal(tau=...)` to the case in which it is right.

PyMC rewrites such a variable into one whose log density holds for a single precision matrix. With a batch of them
it is wrong, or crashes. Without the rewrite, the ordinary MvNormal density serves, and that is right.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from pymc.distributions.multivariate import mv_normal_to_precision_mv_normal as _rewrite
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.tensor.linalg import matrix_inverse

_pymcs_shortcut = _rewrite.fn
_spared: ContextVar[list[Apply] | None] = ContextVar("spared", default=None)


@contextmanager
def right_mv_normal() -> Iterator[list[Apply]]:
    """Log densities that PyMC derives in this block, on this thread, are right. Elsewhere PyMC is as it was.

    The list that it gives fills with the variables that PyMC would have got wrong.
    """
    _rewrite.fn = _shortcut
    spared: list[Apply] = []
    token = _spared.set(spared)
    try:
        yield spared
    finally:
        _spared.reset(token)


def _shortcut(fgraph: FunctionGraph, node: Apply) -> list[Variable] | None:
    spared, cov = _spared.get(), node.inputs[-1]
    if spared is not None and cov.ndim > 2 and cov.owner and cov.owner.op == matrix_inverse:
        spared.append(node)
        return None
    return _pymcs_shortcut(fgraph, node)
