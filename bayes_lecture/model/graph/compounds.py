"""PyMC's truncated, censored and mixed distributions, taken apart into the plain ones that they are made of."""

from dataclasses import dataclass

import pymc as pm
from pymc.distributions.censored import CensoredRV
from pymc.distributions.continuous import TruncatedNormalRV
from pymc.distributions.distribution import DiracDeltaRV
from pymc.distributions.mixture import MixtureRV, _HurdleRV
from pymc.distributions.truncated import TruncatedRV
from pytensor.tensor import TensorVariable

from .description import Description, Variable
from .expression import Expression
from .read import _before_broadcast, _variable


@dataclass(frozen=True)
class Certain:
    value: Expression


@dataclass(frozen=True)
class Bounded:
    """What lies beyond the bounds is moved onto them if it `is_censored`, and is otherwise left out."""

    base: "Compound"
    lower: Expression
    upper: Expression
    is_censored: bool


@dataclass(frozen=True)
class Mixed:
    """The weights have a last axis of parts. A lone part holds them all along a last axis too."""

    weights: Expression
    parts: tuple["Compound", ...]


type Compound = Variable | Certain | Bounded | Mixed


def compound_of(description: Description, name: str) -> Compound:
    """An observed variable as a tree. Any distribution that is none of these is a leaf."""
    whole, translate = description.source.distribution(name)

    def read(x: TensorVariable) -> Expression:
        return _before_broadcast(translate(x))

    def taken_apart(rv: TensorVariable) -> Compound:
        op, inputs = rv.owner.op, rv.owner.inputs
        if type(op) is DiracDeltaRV:
            return Certain(read(inputs[-1]))
        if type(op) in (MixtureRV, _HurdleRV):
            return Mixed(read(inputs[1]), tuple(map(taken_apart, inputs[2:])))
        if type(op) is CensoredRV:
            base = inputs[0]
        elif type(op) is TruncatedRV:
            base = op.base_rv_op.make_node(*inputs[:-2]).default_output()
        elif type(op) is TruncatedNormalRV:
            base = pm.Normal.rv_op(*inputs[-4:-2])
        else:
            return _variable(name, rv, description.observed[name].value, translate)
        return Bounded(taken_apart(base), read(inputs[-2]), read(inputs[-1]), type(op) is CensoredRV)

    return taken_apart(whole)
