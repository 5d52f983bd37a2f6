"""From plain records of a joint distribution to variables of a new PyMC model, in forms that stay conjugate."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

type Dims = tuple[str | None, ...]


@dataclass(frozen=True)
class Named:
    """A distribution under PyMC's names. With `weights`, it is a mixture along the parameters' last axis."""

    name: str
    family: str
    parameters: Mapping[str, np.ndarray]
    weights: np.ndarray | None = None


@dataclass(frozen=True)
class OneOf:
    """A discrete scalar that takes each of some `values` with its probability `p`."""

    name: str
    values: np.ndarray
    p: np.ndarray


@dataclass(frozen=True)
class Scale:
    """An unknown θ of which φ = θ^power, or exp(θ)^power if it `is_logarithm`, is Gamma(alpha, beta)."""

    name: str
    alpha: np.ndarray
    beta: np.ndarray
    power: float
    is_logarithm: bool


@dataclass(frozen=True)
class Picked:
    """Σ weights × x[positions] over a last axis, where x holds the elements of some variable end to end."""

    positions: np.ndarray
    weights: np.ndarray

    def of(self, variable: TensorVariable) -> TensorVariable:
        return (variable.ravel()[self.positions] * self.weights).sum(axis=-1)


@dataclass(frozen=True)
class Gaussian:
    """Normal elements, or MvNormal vectors if `variance` has one axis more than `mean`.

    Attributes
    ----------
    slopes
        For each earlier Gaussian, what its distance from its own mean adds to this mean.
    scale
        A `Scale`, with the flat position in it of the φ that divides each variance.
    elements
        How the unknown is made from these variables, unless they are the unknown itself.
    """

    name: str
    mean: np.ndarray
    variance: np.ndarray
    slopes: Mapping[str, Picked] = field(default_factory=dict)
    scale: tuple[str, np.ndarray] | None = None
    elements: Picked | None = None


@dataclass(frozen=True)
class MeanVectors:
    """MvNormal(mean, (weight × Λ)⁻¹), where each vector has the Λ at its flat position among the `precision`."""

    name: str
    mean: np.ndarray
    weight: np.ndarray
    precision: str
    positions: np.ndarray


type Declaration = Named | OneOf | Scale | Gaussian | MeanVectors


class NewModel:
    """The model of the enclosing `with` block, and the `variables` that have been declared in it."""

    def __init__(self, shapes: Mapping[str, tuple[int, ...]], dims: Mapping[str, Dims]) -> None:
        self.model, self.shapes, self.dims = pm.Model.get_context(error_if_none=False), shapes, dims
        if self.model is None:
            raise ValueError("as_prior declares variables, so call it inside a `with pm.Model():` block")
        self.variables: dict[str, TensorVariable] = {}
        self._inverse_phi: dict[str, TensorVariable] = {}
        self._deviations: dict[str, TensorVariable] = {}

    def add_dimension(self, dim: str, length: int, labels: Sequence[Hashable] | None) -> None:
        if dim not in self.model.dim_lengths:
            self.model.add_coord(dim, labels, length=None if labels is not None else length)
            return
        own = self.model.coords[dim]
        is_same = list(own) == labels if own is not None and labels is not None else labels is None and own is None
        if not is_same or int(self.model.dim_lengths[dim].eval()) != length:
            raise ValueError(
                f"the model's {dim} differs from that of the posterior in its labels or their order. Leave it out of "
                f"the model's coords, and read its labels afterwards from model.coords[{dim!r}]."
            )

    def declare(self, x: Declaration) -> None:
        axes = {"shape": self.shapes[x.name], "dims": self.dims.get(x.name) or None}
        match x:
            case Named(family="Wishart"):
                # As a tensor, because PyMC cuts the fraction off a plain number here.
                nu = pt.as_tensor(np.array(x.parameters["nu"]))
                variable = pm.Wishart(x.name, nu=nu, V=np.array(x.parameters["V"]), **axes)
            case Named(weights=None):
                parameters = {key: np.array(value) for key, value in x.parameters.items()}
                variable = getattr(pm, x.family)(x.name, **parameters, **axes)
            case Named():
                variable = pm.Mixture(x.name, x.weights, getattr(pm, x.family).dist(**x.parameters))
            case OneOf() if np.array_equal(x.values, np.arange(len(x.values))):
                variable = pm.Categorical(x.name, x.p)
            case OneOf():
                variable = pm.Deterministic(x.name, pt.as_tensor(x.values)[pm.Categorical(f"{x.name}_index", x.p)])
            case Scale():
                variable = self._scale(x, axes)
            case Gaussian():
                variable = self._gaussian(x, axes)
            case MeanVectors():
                cov, groups = pt.linalg.inv(self.variables[x.precision]), self.shapes[x.precision][:-2]
                cov = cov[np.unravel_index(x.positions, groups)] if groups else cov
                variable = pm.MvNormal(x.name, x.mean, cov / x.weight[..., None, None], **axes)
        self.variables[x.name] = variable

    def _scale(self, x: Scale, axes: Mapping[str, object]) -> TensorVariable:
        if x.power == -1 and not x.is_logarithm:
            self._inverse_phi[x.name] = pm.InverseGamma(x.name, x.alpha, x.beta, **axes)
            return self._inverse_phi[x.name]
        is_phi = x.power == 1 and not x.is_logarithm
        phi = pm.Gamma(x.name if is_phi else f"{x.name}_gamma", x.alpha, x.beta, **axes)
        self._inverse_phi[x.name] = 1 / phi
        if is_phi:
            return phi
        theta = pt.log(phi) / x.power if x.is_logarithm else phi ** (1 / x.power)
        return pm.Deterministic(x.name, theta, dims=axes["dims"])

    def _gaussian(self, x: Gaussian, axes: Mapping[str, object]) -> TensorVariable:
        are_vectors = x.variance.ndim > x.mean.ndim
        mean = x.mean + sum(slopes.of(self._deviations[name]) for name, slopes in x.slopes.items())
        variance = pt.as_tensor(x.variance)
        if x.scale is not None:
            factor = self._inverse_phi[x.scale[0]]
            factor = factor.ravel()[x.scale[1]] if factor.ndim else factor
            variance = variance * (factor[..., None, None] if are_vectors else factor)
        name, own_axes = (x.name, axes) if x.elements is None else (f"{x.name}_free", {"shape": x.mean.shape})
        if are_vectors:
            variable = pm.MvNormal(name, mean, variance, **own_axes)
        else:
            variable = pm.Normal(name, mean, pt.sqrt(variance), **own_axes)
        self._deviations[x.name] = variable - x.mean
        return variable if x.elements is None else pm.Deterministic(x.name, x.elements.of(variable), dims=axes["dims"])
