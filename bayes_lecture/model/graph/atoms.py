"""Where a continuous distribution gives a value a probability instead of a density, as at a censoring bound."""

from collections.abc import Iterator

import pytensor.tensor as pt
from pymc.distributions.censored import CensoredRV
from pymc.distributions.distribution import DiracDeltaRV
from pymc.distributions.mixture import MixtureRV, _HurdleRV
from pymc.distributions.truncated import TruncatedRV
from pytensor.graph.op import Op
from pytensor.tensor import TensorVariable

from .gaps import SeriesWithGapsRV


def is_pymcs_own(rv: TensorVariable) -> bool:
    """Whether PyMC supplies the whole log density, and none of it is a user's."""
    return all(_is_pymcs_op(op) for op in _ops(rv))


def on_an_atom(rv: TensorVariable, value: TensorVariable) -> list[TensorVariable]:
    """For one of PyMC's own distributions, conditions under each of which a value has a probability."""
    op, inputs = rv.owner.op, rv.owner.inputs
    if isinstance(op, DiracDeltaRV):
        return [pt.eq(value, inputs[-1])]
    conditions = [pt.eq(value, bound) for bound in inputs[1:]] if isinstance(op, CensoredRV) else []
    components = _components(rv)
    # A mixture with one component holds them all along a last axis.
    stacked = isinstance(op, MixtureRV) and len(components) == 1
    for component in components:
        found = on_an_atom(component, value[..., None] if stacked else value)
        conditions += [x.any(axis=-1) if stacked else x for x in found]
    return conditions


def _components(rv: TensorVariable) -> list[TensorVariable]:
    if isinstance(rv.owner.op, CensoredRV):
        return rv.owner.inputs[:1]
    # A mixture's first two inputs are its random state and its weights.
    return rv.owner.inputs[2:] if isinstance(rv.owner.op, MixtureRV | _HurdleRV) else []


def _ops(rv: TensorVariable) -> Iterator[Op]:
    yield (rv.owner.inputs[0] if isinstance(rv.owner.op, SeriesWithGapsRV) else rv).owner.op
    for component in _components(rv):
        yield from _ops(component)


def _is_pymcs_op(op: Op) -> bool:
    if isinstance(op, TruncatedRV):
        return _is_pymcs_op(op.base_rv_op)
    modules = [kind.__module__ for kind in type(op).__mro__]
    return modules[0].split(".")[0] in ("pymc", "pytensor") and "pymc.distributions.custom" not in modules
