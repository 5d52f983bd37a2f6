"""Which unknowns belong together, because some term of the density involves them all."""

from collections.abc import Iterable


def connected(names: Iterable[str], ties: Iterable[frozenset[str]]) -> list[frozenset[str]]:
    """The names, in the smallest sets that no tie spans. The sets come in the order of their first names."""
    set_of = {name: frozenset([name]) for name in names}
    for tie in ties:
        joined = frozenset[str]().union(*(set_of[name] for name in tie if name in set_of))
        set_of.update(dict.fromkeys(joined, joined))
    return list(dict.fromkeys(set_of.values()))
