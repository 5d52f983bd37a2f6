"""An observed Gaussian series, or vector, that PyMC split because some of its values are missing.

As in PyMC, the missing values are an unknown with no density of its own, and the present ones carry that of the whole.
PyMC keeps both parts in one node, which is parted here so that each can be read like any other variable.
"""

from dataclasses import dataclass

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.distribution import PartialObservedRV, SymbolicRandomVariable
from pymc.logprob.abstract import _logprob
from pytensor.graph.op import Op
from pytensor.tensor import TensorVariable

from bayes_lecture.errors import NoExactSolution


class SeriesWithGapsRV(SymbolicRandomVariable):
    """The values that are present, given the whole series' distribution, the mask of the gaps, and what fills them."""


@dataclass(frozen=True)
class Gaps:
    """`stand_ins` has a variable for each of PyMC's three: the present values, the missing ones, and the whole."""

    present: TensorVariable
    missing: TensorVariable
    stand_ins: dict[TensorVariable, TensorVariable]


def gaps_in(model: pm.Model) -> dict[str, Gaps]:
    """By the name of the whole."""
    found = {}
    for present in (x for x in model.observed_RVs if isinstance(x.owner.op, PartialObservedRV)):
        name = present.name.removesuffix("_observed")
        (series, mask), missing = present.owner.inputs, present.owner.outputs[1]
        if model.rvs_to_transforms.get(missing) is not None:
            raise cannot_fill(name)
        filling = pm.Flat.dist(shape=int(np.count_nonzero(mask.data)))
        inputs = [series.type(), mask.type(), filling.type()]
        rv = SeriesWithGapsRV(inputs, [inputs[0][~inputs[1]]], ndim_supp=1)(series, mask, filling)
        rv.name, filling.name = present.name, missing.name
        values = model.rvs_to_values[present]
        stand_ins = {present: values, missing: filling, model[name]: joined(values, mask, filling)}
        found[name] = Gaps(rv, filling, stand_ins)
    return found


def cannot_fill(name: str) -> NoExactSolution:
    return NoExactSolution(
        f"{name} has missing values inside a row, or in a compound distribution, and is no Gaussian series or "
        "single Gaussian vector. The nearest model that works leaves those rows out."
    )


def joined(present: TensorVariable, mask: TensorVariable, missing: TensorVariable) -> TensorVariable:
    """The whole series. Each place looks up the latest value of either kind, so its equations stay a chain."""
    is_missing = np.asarray(mask.data)

    def latest(values: TensorVariable, is_own: np.ndarray) -> TensorVariable:
        return values[np.maximum(is_own.cumsum() - 1, 0).reshape(is_own.shape)]

    if is_missing.all():
        return latest(missing, is_missing)
    return pt.where(is_missing, latest(missing, is_missing), latest(present, ~is_missing))


@_logprob.register(SeriesWithGapsRV)
def _log_density(op: Op, values: list[TensorVariable], *inputs: TensorVariable, **_: object) -> TensorVariable:
    [present], (series, mask, missing) = values, inputs
    return pm.logp(series, joined(present, mask, missing), warn_rvs=False).sum()
