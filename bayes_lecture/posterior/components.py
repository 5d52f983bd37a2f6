"""The distribution of a quantity at each of many nodes, which a rule then mixes."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks
from bayes_lecture.distributions import Distribution
from bayes_lecture.distributions.mixture import joined
from bayes_lecture.errors import NoExactSolution
from bayes_lecture.limits import MOST_COMPONENTS
from bayes_lecture.threads import one_blas_thread

from .nodes import Nodes


class Components:
    """All nodes must have some density. Each is solved once, as a refined rule keeps most of its nodes."""

    def __init__(self, nodes: Nodes) -> None:
        self.nodes = nodes
        self._of_every_unknown = _Memory(nodes, partial(_marginals, list(nodes.conditional.inner)))

    def of(self, given: Callable[[Blocks], Distribution]) -> Callable[[np.ndarray], Distribution]:
        """From nodes x to the distribution `given` the blocks at each, along a first axis."""
        return partial(_Memory(self.nodes, lambda blocks: [given(blocks)]).at, 0)

    def of_unknown(self, name: str) -> Callable[[np.ndarray], Distribution]:
        """The same for an inner unknown's elements. One pass over the nodes serves every unknown, if they all fit."""
        inner = list(self.nodes.conditional.inner)
        size = sum(self.nodes.problem.layout.spaces[x].size for x in inner)
        alone = _Memory(self.nodes, partial(_marginals, [name]))

        def at(x: np.ndarray) -> Distribution:
            x = self.nodes.equivalent(x)
            return (
                alone.at(0, x) if len(x) * size > MOST_COMPONENTS else self._of_every_unknown.at(inner.index(name), x)
            )

        return at


def _marginals(names: list[str], blocks: Blocks) -> list[Distribution]:
    return [blocks.marginal(name).elementwise() for name in names]


class _Memory:
    """Some distributions that were found from the blocks, in pieces of nodes."""

    def __init__(self, nodes: Nodes, find: Callable[[Blocks], list[Distribution]]) -> None:
        self._nodes, self._find = nodes, find
        self._pieces: list[list[Distribution]] = []
        self._place_of: dict[bytes, tuple[int, int]] = {}

    def at(self, which: int, x: np.ndarray) -> Distribution:
        """One of the distributions at the nodes x."""
        # A refined rule keeps its old nodes, and they count too.
        if self._pieces:
            require_room(len(x), math.prod(self._pieces[0][which].shape[1:]))
        keys = _as_bytes(x)
        if new := {key: position for position, key in enumerate(keys) if key not in self._place_of}:
            self._solve(x[list(new.values())])
        # A node whose parameters are invalid has no weight, so any other can stand in.
        pieces, rows = np.array([self._place_of.get(key, (0, 0)) for key in keys]).T
        used, pieces = np.unique(pieces, return_inverse=True)
        found = [self._pieces[piece][which] for piece in used]
        if len(found) == 1 and np.array_equal(rows, np.arange(found[0].shape[0])):
            return found[0]
        starts = np.cumsum([0, *(own.shape[0] for own in found)])
        return joined(found).map_parameters(lambda array: array[starts[pieces] + rows])

    @np.errstate(all="ignore")
    @one_blas_thread()
    def _solve(self, x: np.ndarray) -> None:
        found, solved = [], []
        for piece in self._nodes.slices(x):
            found.append(self._find(piece.blocks))
            require_room(len(x), sum(math.prod(own.shape[1:]) for own in found[0]))
            solved += _as_bytes(x[piece.nodes])
        if found:
            self._place_of |= {key: (len(self._pieces), row) for row, key in enumerate(solved)}
            self._pieces.append([joined(same) for same in zip(*found, strict=True)])


def require_room(nodes: int, size: int) -> None:
    if nodes * size > MOST_COMPONENTS:
        raise NoExactSolution(
            f"These {size:,} marginals are mixtures over {nodes:,} nodes, which is past the limit of "
            f"{MOST_COMPONENTS:,} in all. exact.draw() gives exact draws, and a Deterministic of fewer "
            "elements has its own marginal."
        )


def _as_bytes(x: np.ndarray) -> list[bytes]:
    """Adding zero makes −0 and 0 one node."""
    return np.ascontiguousarray(x + 0.0).view(f"V{x.shape[1] * 8}").ravel().tolist()
