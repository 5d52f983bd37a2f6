"""The distribution of a quantity at each of many nodes, which a rule then mixes."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks
from bayes_lecture.distributions import Distribution, concatenate

from .nodes import Nodes

# A node that is lighter than this may have parameters that overflow, and is not solved.
_NO_MASS = 1e-200

type Solved[T] = list[tuple[np.ndarray, T]]
"""Some nodes x with what was found at them, in pieces."""


class Components:
    """`first_x` and `first_weights` are a rule's own nodes. A refined rule keeps most of them."""

    def __init__(self, nodes: Nodes, first_x: np.ndarray, first_weights: np.ndarray) -> None:
        self.nodes, self._first_x = nodes, first_x[first_weights > _NO_MASS]

    def of(self, given: Callable[[Blocks], Distribution], x: np.ndarray, weights: np.ndarray) -> Distribution:
        """The distribution `given` the blocks at each node, along a first axis."""
        return self._gathered(given, x, weights, known=[])

    def of_unknown(self, name: str, x: np.ndarray, weights: np.ndarray) -> Distribution:
        """The same for an inner unknown's elements. One pass over the first nodes serves every unknown."""
        known = [(some, marginals[name]) for some, marginals in self._first_marginals]
        return self._gathered(
            lambda blocks: blocks.marginal(name).elementwise(), self.nodes.equivalent(x), weights, known
        )

    @cached_property
    def _first_marginals(self) -> Solved[dict[str, Distribution]]:
        def marginals(blocks: Blocks) -> dict[str, Distribution]:
            return {name: blocks.marginal(name).elementwise() for name in blocks.block_of}

        return self._solved(np.unique(self.nodes.equivalent(self._first_x), axis=0), marginals)

    def _solved[T](self, x: np.ndarray, find: Callable[[Blocks], T]) -> Solved[T]:
        with np.errstate(all="ignore"):
            return [(x[piece.nodes], find(piece.blocks)) for piece in self.nodes.slices(x)]

    def _gathered(
        self, given: Callable[[Blocks], Distribution], x: np.ndarray, weights: np.ndarray, known: Solved[Distribution]
    ) -> Distribution:
        """A node without mass borrows the heaviest one's distribution."""
        source = _positions(x, known)
        if (lacking := (source < 0) & (weights > _NO_MASS)).any():
            known = known + self._solved(x[lacking], given)
            source = _positions(x, known)
        source[(source < 0) | (weights <= _NO_MASS)] = source[weights.argmax()]
        return concatenate([found for _, found in known]).map_parameters(lambda array: array[source])


def _positions(x: np.ndarray, known: Solved[Distribution]) -> np.ndarray:
    """Where each node is among the known ones, or −1."""
    known_nodes = (node for some, _ in known for node in some)
    position_of = {node.tobytes(): position for position, node in enumerate(known_nodes)}
    return np.array([position_of.get(node.tobytes(), -1) for node in x])
