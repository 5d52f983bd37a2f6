"""What every sum shares: how it stands in for the conjugate blocks, and how it mixes what its states give."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks
from bayes_lecture.conjugate.families import Block, BlockInputs
from bayes_lecture.conjugate.target import Target
from bayes_lecture.distributions import Distribution, Finite
from bayes_lecture.distributions.finite import LEAST_WEIGHT
from bayes_lecture.distributions.mixture import joined, mixed
from bayes_lecture.errors import NoExactSolution
from bayes_lecture.model.graph.expression import Expression, NamedArrays
from bayes_lecture.model.graph.owners import SEVERAL, owners
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.model.problem import Problem
from bayes_lecture.posterior.conditional import Conditional, Slice
from bayes_lecture.posterior.row_likelihood import RowLikelihood
from bayes_lecture.posterior.rule import Quantity
from bayes_lecture.posterior.submodel import Submodel

# Log heights closer than this are level.
LEVEL = 1e-10
TAIL_STEPS = 3


class ByState(NamedTuple):
    """`log_weights` are (node, state), and then any axes of the elements.

    The distributions lie end to end in `pieces`. `pairs` has node × the number of states + state for each.
    """

    log_weights: np.ndarray
    pairs: np.ndarray
    pieces: list[Distribution]


class Sum(Block):
    """All the inner unknowns of a `conditional` at a `point`, which has a leading axis if there is a `batch`.

    `nodes` is that point with a leading axis in any case, and `count` is its length.
    """

    family = "summed"
    prior_laws = ()

    def __init__(self, conditional: Conditional, point: NamedArrays, batch: tuple[int, ...]) -> None:
        self.problem, self.batch, self.count = conditional.problem, batch, batch[0] if batch else 1
        self.nodes = {name: np.asarray(x) if batch else np.asarray(x)[None] for name, x in point.items()}
        self.names = list(conditional.inner)
        super().__init__(BlockInputs(self.problem.layout, {}, tuple(conditional.submodel.statistics), point, batch))

    @classmethod
    def accepts(cls, inputs: BlockInputs) -> bool:
        """A sum is chosen for a whole part, and not by its priors."""
        return False

    def target(self) -> Target:
        raise NotImplementedError("PyMC's own steps sample a sum")

    def are_independent(self, name: str) -> bool:
        return False

    @abstractmethod
    def averaged(self, quantity: Quantity) -> Distribution:
        """The quantity's distribution at each node, mixed over the states."""

    @property
    def weight_at_end(self) -> float:
        """The most that one state weighs at which the sum was cut short."""
        return 0.0

    def tail_weights(self) -> np.ndarray:
        """Log weights as (node, state) of the states whose tails may be the heaviest.

        The nodes are (step, path) laid end to end, with `TAIL_STEPS` steps far along each path.
        """
        return self.log_normaliser[:, None]

    def along_tails(self, quantity: Quantity) -> ByState:
        """The same with the quantity in each state."""
        return ByState(self.tail_weights(), np.arange(self.count), [self.averaged(quantity)])

    def log_densities(self, points: NamedArrays) -> np.ndarray:
        """Of a sum without a batch, at values along a first axis."""
        count = len(points[self.names[0]])
        return np.array([self.log_density({name: x[i, ...] for name, x in points.items()}) for i in range(count)])

    def log_means(self, rows: RowLikelihood) -> np.ndarray:
        """As `RowLikelihood.log_means`, over the states too. Without it, the model is solved again for each row."""
        raise NotConjugate("a sum that cannot take its rows one by one")

    @cached_property
    @abstractmethod
    def log_weights(self) -> np.ndarray:
        """The log of each term of the sum, with the nodes first and the states last."""

    @cached_property
    def weights(self) -> np.ndarray:
        """p(state | data, node)."""
        return normalised(self.log_weights)[1]

    @property
    def counted_weights(self) -> np.ndarray:
        """A state counts even where its weight underflows: its mean may be infinite."""
        return np.where(self.log_weights > -np.inf, np.maximum(self.weights, LEAST_WEIGHT), self.weights)

    def by_node(self, values: np.ndarray) -> np.ndarray:
        """Values with a first axis of nodes, which goes if there is no batch."""
        return values if self.batch else values[0, ...]


class SummedBlocks(Blocks):
    """The blocks of a part whose inner unknowns are all in one `sum`."""

    def __init__(self, block: Sum) -> None:
        inputs = block.inputs
        super().__init__(inputs.layout, {}, (), inputs.fixed, inputs.batch, {})
        self.sum, self.statistics = block, inputs.statistics
        self._blocks, self.block_of = [block], dict.fromkeys(block.names, block)


class SummingConditional(Conditional):
    """A conditional that sums out its discrete unknowns, with every term that involves them."""

    def __init__(self, submodel: Submodel, outer: frozenset[str], numeric: frozenset[str] = frozenset()) -> None:
        self.submodel, self.outer, self.numeric, self.problem = submodel, outer, numeric, submodel.problem
        self.inner = {name: variable for name, variable in submodel.unknowns.items() if name not in outer}
        self.statistics = []
        self._jeffreys_constant, self._nodes_at_once = 0.0, 1

    @property
    def has_fixed_rows(self) -> bool:
        return False

    @abstractmethod
    def sum_at(self, point: NamedArrays, batch: tuple[int, ...]) -> Sum: ...

    def at(self, point: NamedArrays, batch: tuple[int, ...] = ()) -> Slice:
        with np.errstate(all="ignore"):
            return Slice(SummedBlocks(self.sum_at(point, batch)), np.array(True))

    def log_weights_by_state(self, nodes: NamedArrays) -> list[np.ndarray]:
        return [self.log_weights_at(nodes)]

    def log_weights_at(self, nodes: NamedArrays) -> np.ndarray:
        """The log of every term of the sum, as (node, term)."""
        count, found = len(next(iter(nodes.values()))), np.zeros((0, 0))
        for piece in self.slices(nodes):
            assert isinstance(piece.blocks, SummedBlocks)
            own = piece.blocks.sum.log_weights.reshape(len(piece.nodes), -1)
            found = found if found.size else np.full((count, own.shape[1]), -np.inf)
            found[piece.nodes] = own
        return found

    @property
    def outer_terms(self) -> list[Expression]:
        return [term for term in super().outer_terms if term.unknowns <= self.outer]


def averaged(quantity: Quantity, blocks: Blocks) -> Distribution:
    """The quantity under any blocks, whether they hold a sum or not."""
    return blocks.sum.averaged(quantity) if isinstance(blocks, SummedBlocks) else quantity.given(blocks)


def log_densities(blocks: Blocks, points: NamedArrays) -> np.ndarray:
    """Of any blocks without a batch, at values along a first axis."""
    return blocks.sum.log_densities(points) if isinstance(blocks, SummedBlocks) else blocks.log_density(points)


def log_means(rows: RowLikelihood, blocks: Blocks) -> np.ndarray:
    """The rows' under any blocks, as (node, row)."""
    return blocks.sum.log_means(rows) if isinstance(blocks, SummedBlocks) else rows.log_means(blocks)


def of_unknown(name: str, problem: Problem) -> Quantity:
    """An inner unknown itself."""

    def given(blocks: Blocks) -> Distribution:
        return Finite.certain(blocks.fixed[name]) if name in blocks.fixed else blocks.marginal(name)

    return Quantity(given, ((problem.description.unknowns[name].value, 0),))


def mixture_of(pieces: Sequence[Distribution], source: np.ndarray, weights: np.ndarray) -> Distribution:
    """The mixture over states, of distributions that lie end to end in `pieces`.

    `source` is the position among them of each node and state, on its last axis. `weights` have the same axes, and
    between them either nothing or the axes of the elements.
    """
    try:
        components = joined([piece.elementwise() for piece in pieces])
    except NoExactSolution:
        raise NotConjugate("a point mass beside a density") from None
    rank = len(components.batch_shape) - 1
    components = components.map_parameters(lambda x: np.moveaxis(x[source], source.ndim - 1, source.ndim - 1 + rank))
    new_axes = range(source.ndim - 1, source.ndim + rank - (weights.ndim - source.ndim) - 1)
    return mixed(np.expand_dims(weights, tuple(new_axes)), components)


def groups_behind(quantity: Quantity, problem: Problem, groups: Mapping[str, np.ndarray]) -> np.ndarray:
    """The one group on which each element of a quantity depends, or 0 where there is none."""
    found = []
    for expression, own_ndim in quantity.sources:
        own = owners(expression, problem.values | dict(quantity.inputs), groups)
        found += list(np.moveaxis(own.reshape((*own.shape[: own.ndim - own_ndim], -1)), -1, 0))
    every = np.stack(np.broadcast_arrays(*found))
    highest = every.max(axis=0)
    if np.any((every == SEVERAL) | ((every >= 0) & (every != highest))):
        raise NotConjugate(f"several elements of {' and '.join(groups)} at once")
    return np.maximum(highest, 0)


def normalised(log_weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log of the sum along a last axis, and each term's share of it. With no sum, the shares are equal."""
    highest = log_weights.max(axis=-1, keepdims=True)
    with np.errstate(all="ignore"):
        relative = np.where(np.isfinite(highest), np.exp(log_weights - highest), 1.0)
    total = relative.sum(axis=-1, keepdims=True)
    return (highest + np.log(total))[..., 0], relative / total


def choose(weights: np.ndarray, size: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Draws of a position along the last axis of the weights, of the shape `size + weights.shape[:-1]`."""
    return Finite(np.arange(weights.shape[-1]), weights).rvs(size, rng)


def is_level(heights: np.ndarray) -> np.ndarray:
    """Which heights along a last axis are as high as the highest, but for rounding."""
    highest = heights.max(axis=-1, keepdims=True)
    return heights >= highest - LEVEL - 1e-14 * np.abs(np.nan_to_num(highest))


def gathered(
    count: int, slices: Iterator[Slice], compute: Callable[[Slice], Mapping[str, np.ndarray]]
) -> dict[str, np.ndarray]:
    """Arrays with a first axis of `count` nodes, put together from each slice's. They are 0 where there is none."""
    found: dict[str, np.ndarray] = {}
    for piece in slices:
        for name, values in compute(piece).items():
            found.setdefault(name, np.zeros((count, *values.shape[1:]), values.dtype))[piece.nodes] = values
    return found
