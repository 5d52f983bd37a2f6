"""Which unknowns belong together, because some term of the density involves them all."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse


def connected(names: Iterable[str], ties: Iterable[frozenset[str]]) -> list[frozenset[str]]:
    """The names, in the smallest sets that no tie spans. The sets come in the order of their first names."""
    set_of = {name: frozenset([name]) for name in names}
    for tie in ties:
        joined = frozenset[str]().union(*(set_of[name] for name in tie if name in set_of))
        set_of.update(dict.fromkeys(joined, joined))
    return list(dict.fromkeys(set_of.values()))


def connected_sets(ties: Sequence[np.ndarray], size: int) -> np.ndarray:
    """The number of each element's set, where no row of `ties` spans two sets. In a row, −1 stands for none."""
    edges = [(np.broadcast_to(x.max(axis=-1)[:, None], x.shape)[x >= 0], x[x >= 0]) for x in ties if x.shape[1] > 1]
    if not edges or not size:
        return np.arange(size)
    ends = tuple(np.concatenate(side) for side in zip(*edges, strict=True))
    graph = sparse.coo_array((np.ones(len(ends[0])), ends), shape=(size, size))
    return sparse.csgraph.connected_components(graph, directed=False)[1].astype(int)
