"""The distribution of a quantity at each of many nodes, which a rule then mixes."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks
from bayes_lecture.distributions import Distribution
from bayes_lecture.distributions.mixture import joined
from bayes_lecture.errors import NoExactSolution
from bayes_lecture.limits import MOST_COMPONENTS

from .nodes import Nodes

type Solved[T] = list[tuple[np.ndarray, T]]
"""Some nodes x with what was found at them, in pieces."""


class Components:
    """`first_x` are a rule's own nodes, of which a refined rule keeps most. All nodes must have some density."""

    def __init__(self, nodes: Nodes, first_x: np.ndarray) -> None:
        self.nodes, self._first_x = nodes, first_x

    def of(self, given: Callable[[Blocks], Distribution]) -> Callable[[np.ndarray], Distribution]:
        """From nodes x to the distribution `given` the blocks at each, along a first axis."""
        return self._remembering(given, known=[])

    def of_unknown(self, name: str) -> Callable[[np.ndarray], Distribution]:
        """The same for an inner unknown's elements. One pass over the first nodes serves every unknown."""
        spaces, inner = self.nodes.problem.layout.spaces, self.nodes.conditional.inner
        all_fit = len(self._first_x) * sum(spaces[x].size for x in inner) <= MOST_COMPONENTS
        known = [(some, marginals[name]) for some, marginals in self._first_marginals] if all_fit else []
        at = self._remembering(lambda blocks: blocks.marginal(name).elementwise(), known)
        return lambda x: at(self.nodes.equivalent(x))

    @cached_property
    def _first_marginals(self) -> Solved[dict[str, Distribution]]:
        def marginals(blocks: Blocks) -> dict[str, Distribution]:
            return {name: blocks.marginal(name).elementwise() for name in blocks.block_of}

        return self._solved(self.nodes.equivalent(self._first_x), marginals)

    def _solved[T](self, x: np.ndarray, find: Callable[[Blocks], T]) -> Solved[T]:
        x = np.unique(x, axis=0)
        with np.errstate(all="ignore"):
            return [(x[piece.nodes], find(piece.blocks)) for piece in self.nodes.slices(x)]

    def _require_room(self, x: np.ndarray, given: Callable[[Blocks], Distribution]) -> None:
        """One node shows how many elements there are."""
        count = len(np.unique(x, axis=0))
        for _, one in self._solved(x[:1], given):
            if count * (size := math.prod(one.shape)) > MOST_COMPONENTS:
                raise NoExactSolution(
                    f"These {size:,} marginals are mixtures over {count:,} nodes, which is past the limit of "
                    f"{MOST_COMPONENTS:,} in all. exact.draw() gives exact draws, and a Deterministic of fewer "
                    "elements has its own marginal."
                )

    def _remembering(
        self, given: Callable[[Blocks], Distribution], known: Solved[Distribution]
    ) -> Callable[[np.ndarray], Distribution]:
        def at(x: np.ndarray) -> Distribution:
            if not known:
                self._require_room(x, given)
            source = _positions(x, known)
            if np.any(source < 0):
                known.extend(self._solved(x[source < 0], given))
                source = _positions(x, known)
            return joined([found for _, found in known]).map_parameters(lambda array: array[source])

        return at


def _positions(x: np.ndarray, known: Solved[Distribution]) -> np.ndarray:
    """Where each node is among the known ones, or −1."""
    known_nodes = (node for some, _ in known for node in _as_bytes(some))
    position_of = {node: position for position, node in enumerate(known_nodes)}
    return np.array([position_of.get(node, -1) for node in _as_bytes(x)])


def _as_bytes(x: np.ndarray) -> list[bytes]:
    """Adding zero makes −0 and 0 one node."""
    return np.ascontiguousarray(x + 0.0).view(f"V{x.shape[1] * 8}").ravel().tolist()
