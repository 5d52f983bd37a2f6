"""The three functions of the nodes that a rule integrates or maximises.

Each goes the long way, through the blocks at each node, unless all the inner unknowns make one Gaussian block. Its
profile is then many times quicker, and leaves to the blocks only those nodes at which it would lose digits.
"""

from collections.abc import Callable

import numpy as np

from bayes_lecture.caching import remembered
from bayes_lecture.conjugate.families import GaussianBlock
from bayes_lecture.conjugate.families.gaussian_profile import GaussianProfile, profile_of
from bayes_lecture.conjugate.statistics.base import Point
from bayes_lecture.quadrature.optimum import UNBOUNDED

from .conditional import Slice
from .nodes import NodeFunction, Nodes, log_product
from .outer_unknowns import typical_value

_NODES_AT_ONCE = 2**14


def evidence(nodes: Nodes, long_way: Callable[[Slice], np.ndarray] | None = None) -> NodeFunction:
    """log p(data | outer unknowns)."""
    profile = _profile(nodes, with_priors=True)
    return _by_either_way(nodes, profile, GaussianProfile.log_integral, long_way or nodes.log_evidence)


def at_inner_modes(nodes: Nodes) -> NodeFunction:
    """The greatest log p(inner unknowns, data | outer unknowns)."""

    def long_way(piece: Slice) -> np.ndarray:
        height = nodes.log_density(piece, piece.blocks.mode())
        # A conditional mode that is infinite or not unique rules out a joint one.
        height = np.nan_to_num(height, nan=UNBOUNDED, posinf=UNBOUNDED, neginf=-np.inf)
        return log_product(nodes.log_evidence(piece), height)

    return _by_either_way(nodes, _profile(nodes, with_priors=True), GaussianProfile.log_maximum, long_way)


def at_inner_mles(nodes: Nodes) -> NodeFunction:
    """The greatest log p(data | inner and outer unknowns)."""

    def long_way(piece: Slice) -> np.ndarray:
        # An element without rows has no estimate, and needs none.
        inner = {name: np.nan_to_num(x) for name, x in piece.blocks.mle().items()}
        return nodes.log_likelihood(piece, inner)

    return _by_either_way(nodes, _profile(nodes, with_priors=False), GaussianProfile.log_maximum, long_way)


def _by_either_way(
    nodes: Nodes,
    profile: GaussianProfile | None,
    short_way: Callable[[GaussianProfile, Point], np.ndarray],
    long_way: Callable[[Slice], np.ndarray],
) -> NodeFunction:
    through_blocks = nodes.function(long_way)
    if profile is None:
        return through_blocks

    def values(x: np.ndarray) -> np.ndarray:
        found = np.empty(len(x))
        for some in (slice(start, start + _NODES_AT_ONCE) for start in range(0, len(x), _NODES_AT_ONCE)):
            fixed, is_valid = nodes.conditional.fixed_at(nodes.point(x[some]), found[some].shape)
            found[some] = np.where(is_valid, short_way(profile, fixed), np.nan)
        if (is_left := np.isnan(found)).any():
            found[is_left] = through_blocks(x[is_left])
        return found

    return values


@remembered
def _profile(nodes: Nodes, with_priors: bool) -> GaussianProfile | None:
    block = _only_block(nodes)
    return None if block is None else profile_of(block, with_priors)


@remembered
def _only_block(nodes: Nodes) -> GaussianBlock | None:
    """The Gaussian block that has all the rows, if those are the same at every node."""
    conditional = nodes.conditional
    if nodes.groups > 1 or not nodes.names or not conditional.inner or not conditional.has_fixed_rows:
        return None
    typical = {name: typical_value(nodes.problem, name)[None] for name in nodes.names}
    for piece in conditional.slices(typical):
        [block, *others] = piece.blocks
        if isinstance(block, GaussianBlock) and not others and not piece.blocks.unattached:
            return block
    return None
