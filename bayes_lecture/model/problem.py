"""A described model together with the present shapes and labels of its unknowns."""

import math
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayes_lecture.caching import remembered
from bayes_lecture.labels import Labels

from . import laws
from .graph.description import Description, Variable, placeholder
from .graph.expression import Evaluator, Expression, NamedArrays
from .links.interpret import Interpreter
from .links.layout import Layout, Space

TOLERANCE = 0.005
"""The largest numerical error that an answer may have, unless its user asks for another."""


@dataclass(frozen=True, eq=False)
class Problem:
    """`shapes`, `coords` and `data` start as the model's own, and change when new groups appear."""

    description: Description
    shapes: dict[str, tuple[int, ...]]
    coords: dict[str, Any]
    data: dict[str, np.ndarray]
    tolerance: float = TOLERANCE

    @classmethod
    def of(cls, description: Description, tolerance: float = TOLERANCE) -> "Problem":
        shapes = {name: variable.shape for name, variable in description.unknowns.items()}
        return cls(description, shapes, description.coords, description.data, tolerance)

    @cached_property
    def layout(self) -> Layout:
        return Layout({name: _space(x, self.shapes[name]) for name, x in self.description.unknowns.items()})

    @cached_property
    def values(self) -> dict[str, np.ndarray]:
        """The data, and a placeholder for each unknown."""
        unknowns = self.description.unknowns.items()
        return self.data | {name: placeholder(x, self.shapes[name]) for name, x in unknowns}

    def __getstate__(self) -> dict[str, object]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def is_resized(self, name: str, shape: tuple[int, ...]) -> bool:
        """Whether a variable has another shape than this in the model as it was written."""
        description = self.description
        if name in description.unknowns:
            return shape != description.unknowns[name].shape
        return shape != self.evaluate(description.observed[name].value).shape

    def ancestors(self, name: str) -> frozenset[str]:
        """An unknown, and all that its prior depends on."""
        return frozenset([name]).union(*map(self.ancestors, self.description.unknowns[name].parents))

    @property
    def flat_unknowns(self) -> list[str]:
        unknowns = self.description.unknowns.items()
        return [name for name, x in unknowns if is_flat(x)]

    @property
    def unnormalised_unknowns(self) -> list[str]:
        """Those whose prior is flat, or is cut short by an order and not scaled up again."""
        unknowns = self.description.unknowns
        flat = [name for name in self.flat_unknowns if not unknowns[name].gaps_of]
        return flat + [name for name, x in unknowns.items() if x.ordered]

    @property
    def has_proper_prior(self) -> bool:
        """A Potential can undo any prior, so only a model without one is sure to."""
        return not self.unnormalised_unknowns and not self.description.potentials

    def interpreter(self, values: NamedArrays | None = None, known: frozenset[str] = frozenset()) -> Interpreter:
        """An interpreter at other data, or with the `known` unknowns at the given values."""
        return Interpreter(self.layout, self.values | dict(values or {}), frozenset(self.shapes) - known)

    def evaluate(
        self, expression: Expression, values: NamedArrays | None = None, batched: frozenset[str] = frozenset()
    ) -> np.ndarray:
        return Evaluator(self.values | dict(values or {}), batched)(expression)

    def log_density(self, name: str, shape: tuple[int, ...] | None = None) -> Expression:
        """PyMC's own, for each element of a variable as the model declares it, or of new rows of some `shape`."""
        variable = self.description.unknowns.get(name) or self.description.observed[name]
        shape = self.shapes.get(name) if shape is None else shape
        has_grown = shape is not None and self.is_resized(name, shape)
        return self.description.source.log_density(name, variable.value.ndim, has_grown)

    def zero_where_undefined(self, log_density: np.ndarray, unknowns: frozenset[str]) -> np.ndarray:
        """The values of a term in both discrete and continuous `unknowns`, with −∞ for NaN. Any other's as they are.

        An integral leaves out a node where the density is NaN. With sqrt(t + k), the other states of k must stay.
        """
        kinds = {self.description.unknowns[name].discrete for name in unknowns}
        return np.fmax(log_density, -np.inf) if len(kinds) > 1 else log_density

    @remembered
    def index(self, dim: str) -> pd.Index:
        return as_index(self.coords[dim])

    def labels(self, name: str, shape: tuple[int, ...] | None = None) -> Labels:
        """A variable's labels. Dimensions without a name or coordinates get ArviZ's defaults."""
        shape = self.shapes[name] if shape is None else shape
        declared = self.description.dims.get(name, ())
        declared = declared if len(declared) == len(shape) else (None,) * len(shape)
        dims = tuple(dim or f"{name}_dim_{axis}" for axis, dim in enumerate(declared))
        return Labels(name, dims, tuple(self.axis_labels(dim, n) for dim, n in zip(dims, shape, strict=True)))

    def axis_labels(self, dim: str | None, length: int) -> np.ndarray:
        if dim is None or dim not in self.coords or len(self.coords[dim]) != length:
            return np.arange(length)
        return self._labels_of(dim)

    @remembered
    def _labels_of(self, dim: str) -> np.ndarray:
        return self.index(dim).to_numpy()


def as_index(labels: Any) -> pd.Index:
    if isinstance(labels, pd.Index):
        return labels
    # pandas takes three times as long to see that a million labels are integers.
    if set(map(type, labels)) == {int} and (integers := np.array(labels)).dtype == np.int64:
        return pd.Index(integers)
    return pd.Index(list(labels), tupleize_cols=False)


def law_of(variable: Variable) -> laws.Law | None:
    return laws.LAWS.get(variable.op) if variable.parameters is not None and not variable.ordered else None


def is_flat(variable: Variable) -> bool:
    """Whether a prior is flat, if only in one direction, as that of a walk from a flat start is."""
    flat = (laws.FLAT, laws.HALF_FLAT, laws.FLAT_PROBABILITY)
    return any(law_of(x) in flat for x in variable.pieces or [variable])


def is_gaussian(variable: Variable) -> bool:
    return bool(variable.pieces) or law_of(variable) in (laws.NORMAL, laws.MV_NORMAL)


def prior_law(variable: Variable) -> laws.Law | None:
    """The law by which families know a prior. To them, a compound Gaussian is so many Normal elements."""
    if variable.pieces:
        return laws.FLAT if is_flat(variable) else laws.NORMAL
    return law_of(variable)


def distribution_name(variable: Variable) -> str:
    law = law_of(variable)
    return law.name if law else "ordered " * variable.ordered + variable.distribution


def _space(variable: Variable, shape: tuple[int, ...]) -> Space:
    law = prior_law(variable)
    lower, upper = variable.bounds
    components = variable.mixture.components if variable.mixture else [variable]
    # A bound that differs between elements, or is itself unknown, still leaves a Pareto positive.
    lowest = 0.0 if law is laws.PARETO else -math.inf
    return Space(
        shape,
        lower if isinstance(lower, float) else lowest,
        upper if isinstance(upper, float) else math.inf,
        linear=law in (laws.NORMAL, laws.MV_NORMAL, laws.FLAT) and not variable.positive_definite,
        simplex=all(law_of(x) is laws.DIRICHLET for x in components),
        discrete=variable.discrete,
        positive_definite=variable.positive_definite,
        zero_sum_ndim=variable.zero_sum_ndim,
        packed_root=variable.op == "_LKJCholeskyCovRV",
    )
