"""Coordinates that range over all of space, for any continuous unknown. They are PyMC's own transforms."""

from dataclasses import dataclass

import numpy as np
import pytensor.tensor as pt
from pymc.distributions import transforms
from pytensor.tensor import TensorVariable

from .expression import Expression

# The last two parameters of these are a location and a scale.
LOCATION_AND_SCALE = ("NormalRV", "StudentTRV", "LaplaceRV", "CauchyRV", "LogisticRV")


@dataclass(frozen=True)
class Coordinates:
    """An unknown's `value` and the `log_jacobian`, from the leaf `name` and the unknown's parents; and the way back."""

    name: str
    value: Expression
    log_jacobian: Expression
    position: Expression


def is_ordered(transform: transforms.Transform | None) -> bool:
    """Whether it orders the elements, after any transforms that only bound them."""
    *first, last = transform.transform_list if isinstance(transform, transforms.Chain) else [transform]
    bounding = transforms.LogTransform | transforms.LogOddsTransform | transforms.IntervalTransform
    return type(last) is transforms.Ordered and all(isinstance(each, bounding) for each in first)


def transform_of(rv: TensorVariable, declared: transforms.Transform | None, standardised: bool) -> transforms.Transform:
    """A one-to-one map onto the unknown's support.

    If `standardised`, an unknown with a location and a scale is measured from the one in units of the other.
    """
    if is_ordered(declared) or isinstance(declared, transforms.CholeskyCovTransform):
        return declared
    default = transforms._default_transform(rv.owner.op, rv)
    if isinstance(default, transforms.CircularTransform):
        return transforms.Interval(-np.pi, np.pi)
    if isinstance(default, transforms.CholeskyCovPacked):
        return _PackedFactor(default)
    return default or _Linear(standardised and type(rv.owner.op).__name__ in LOCATION_AND_SCALE)


class _Linear(transforms.Transform):
    """The identity, or the non-centred form, in which a hierarchy has no funnel."""

    name = "linear"

    def __init__(self, standardised: bool) -> None:
        self.standardised = standardised

    def forward(self, value: TensorVariable, *inputs: TensorVariable) -> TensorVariable:
        return (value - inputs[-2]) / inputs[-1] if self.standardised else value

    def backward(self, value: TensorVariable, *inputs: TensorVariable) -> TensorVariable:
        return inputs[-2] + inputs[-1] * value if self.standardised else value

    def log_jac_det(self, value: TensorVariable, *inputs: TensorVariable) -> TensorVariable:
        return 0 * value + (pt.log(inputs[-1]) if self.standardised else 0)


class _PackedFactor(transforms.Transform):
    """PyMC's transform of a Cholesky factor, with each other entry as the arcsinh of its ratio to its row's diagonal.

    PyMC leaves those entries as they are, which makes a funnel where an sd is small.
    """

    name = "packed_factor"

    def __init__(self, default: transforms.CholeskyCovPacked) -> None:
        diagonal = pt.as_tensor(default.diag_idxs).eval(mode="FAST_COMPILE")
        self.own_diagonal = np.repeat(diagonal, np.arange(1, len(diagonal) + 1))
        self.is_diagonal = self.own_diagonal == np.arange(len(self.own_diagonal))

    def forward(self, value: TensorVariable, *inputs: TensorVariable) -> TensorVariable:
        diagonal = value[..., self.own_diagonal]
        return pt.where(self.is_diagonal, pt.log(diagonal), pt.arcsinh(value / diagonal))

    def backward(self, value: TensorVariable, *inputs: TensorVariable) -> TensorVariable:
        return pt.exp(value[..., self.own_diagonal]) * pt.where(self.is_diagonal, 1, pt.sinh(value))

    def log_jac_det(self, value: TensorVariable, *inputs: TensorVariable) -> TensorVariable:
        return value[..., self.own_diagonal] + pt.where(self.is_diagonal, 0, pt.log(pt.cosh(value)))
