"""A model as plain records."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import cloudpickle
import numpy as np

from .expression import Expression
from .source import Source
from .states import Span

COLUMNS_OF_GROUPS = "by_column"
"""The coordinate under which a model remembers the columns that make up each label of its groups."""


@dataclass(frozen=True, eq=False)
class Variable:
    """A random variable: an unknown, or an observation if its `value` is known.

    `op` is the name of its PyTensor class. `parameters` are in the graph's order, and are absent for
    compound distributions such as mixtures; `inputs` then holds whatever those are built from.

    A compound Gaussian, such as a random walk, also has `pieces`: plain variables whose densities multiply to its
    own. Their values are computed from its value, which for an observation is the data leaf `name`.
    It sums to zero along its last `zero_sum_ndim` axes. If it is `ordered`, a transform keeps its elements sorted.
    """

    name: str
    op: str
    distribution: str
    parameters: tuple[Expression, ...] | None
    parameter_ndims: tuple[int, ...]
    inputs: tuple[Expression, ...]
    value: Expression
    discrete: bool
    event_ndim: int
    shape: tuple[int, ...]
    bounds: tuple[Expression | float, Expression | float] = (-np.inf, np.inf)
    positive_definite: bool = False
    span: Span | None = None
    """The values of a discrete unknown, if they can be listed."""
    first_state: np.ndarray = field(default_factory=lambda: np.zeros((), int))
    mixture: "MixturePrior | None" = None
    pieces: tuple["Variable", ...] = ()
    zero_sum_ndim: int = 0
    ordered: bool = False
    gaps_of: str = ""
    """The series whose missing values this unknown holds. It counts as flat, since the series has their density."""

    @cached_property
    def parents(self) -> frozenset[str]:
        return frozenset[str]().union(*(x.unknowns for x in self.inputs))

    @cached_property
    def data(self) -> frozenset[str]:
        return frozenset[str]().union(*(x.data for x in self.inputs))


@dataclass(frozen=True, eq=False)
class MixturePrior:
    """A mixture of plain distributions with known parameters. A lone component holds them all along a last axis."""

    weights: Expression
    components: tuple[Variable, ...]


@dataclass(frozen=True, eq=False)
class Description:
    """Everything that the solver reads from a model, with a snapshot of its `pm.Data`."""

    unknowns: dict[str, Variable]
    observed: dict[str, Variable]
    potentials: dict[str, Expression]
    deterministics: dict[str, Expression]
    data: dict[str, np.ndarray]
    dims: dict[str, tuple[str | None, ...]]
    coords: dict[str, Any]
    source: Source

    @property
    def gaps(self) -> dict[str, str]:
        """For each observed series with missing values, the unknown that holds them."""
        return {x.gaps_of: name for name, x in self.unknowns.items() if x.gaps_of}

    def __reduce__(self) -> tuple[object, ...]:
        # PyMC builds some op classes at run time, which the standard pickler cannot name.
        return _restore, (cloudpickle.dumps({x.name: getattr(self, x.name) for x in fields(self)}),)


def _restore(state: bytes) -> Description:
    return Description(**cloudpickle.loads(state))


def placeholder(variable: Variable, shape: tuple[int, ...]) -> np.ndarray:
    """A harmless value for an unknown, where only the shape of what follows from it matters."""
    if variable.discrete:
        return np.broadcast_to(variable.first_state, shape)
    return np.broadcast_to(np.eye(shape[-1]) if variable.positive_definite else 0.5, shape)
