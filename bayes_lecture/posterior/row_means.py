"""A `RowLikelihood` at the nodes of an integral."""

from dataclasses import replace

import numpy as np

from .row_likelihood import RowLikelihood
from .rule import Rule
from .sums.base import log_means

# A node far out may keep few digits of a row's density. Its weight is small, and the integral's error shows the noise.
_LEAST_SHARE = 1e-14


def at_nodes(rule: Rule, rows: RowLikelihood, x: np.ndarray) -> np.ndarray:
    """log E[likelihood ** power] given each node, as (node, row)."""
    rows, found = replace(rows, least_share=_LEAST_SHARE), np.full((len(x), len(rows)), np.nan)
    # Nodes that are equivalent for the model's own rows need not be so for others.
    slices = rule.slices if rows.are_own else rule.nodes.slices
    for some in rows.in_pieces(np.arange(len(x))):
        for piece in slices(x[some]):
            found[some[piece.nodes]] = log_means(rows, piece.blocks)
    return found


def is_beyond_nodes(rule: Rule, rows: RowLikelihood, zeros: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    """The rows that cannot be taken out even at the heaviest node, or that alone rule out one of the nodes `zeros`."""
    found = np.isnan(log_means(rows, rule.blocks_at(rule.heaviest))[0]) & (rows.power < 0)
    for some in rows.in_pieces(zeros):
        found |= rows.vetoes(rule.nodes.point(some), groups).any(axis=0)
    return found
