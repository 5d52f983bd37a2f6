"""What is tested: functions of the uniforms that have mean 0 and variance 1 if the draws are right.

Each is written in terms of x = 2u − 1, which is uniform from −1 to 1.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from .uniforms import Uniforms

TAIL = 0.02
# Most faults move the location or the spread, so these get more of the false-alarm rate than the others.
_MAIN_WEIGHT = 4.0
# Up to this many independent columns, every pair is tested. Beyond it, each is tested with its neighbours.
_EVERY_PAIR = 16
_EVERY_FUNNEL = 4
_LEAST_TO_SHARE = 4


@dataclass(frozen=True)
class Aspect:
    """One way in which draws can be wrong, and the contrasts that test it."""

    name: str
    columns: np.ndarray
    """A row for each contrast, which lists the columns of the uniforms that it reads."""
    series: Callable[[np.ndarray], np.ndarray]
    """From x as (contrast, its columns, chain, draw) to (contrast, chain, draw)."""
    weight: float = 1.0


def aspects_of(uniforms: Uniforms) -> Iterator[Aspect]:
    """Every aspect that these uniforms are tested for, starting with the location and the spread."""
    each_column = np.arange(len(uniforms.values))[:, None]
    yield Aspect("location", each_column, lambda x: _location(x[:, 0]), _MAIN_WEIGHT)
    yield Aspect("spread", each_column, lambda x: _spread(x[:, 0]), _MAIN_WEIGHT)
    yield Aspect("skew", each_column, lambda x: _skew(x[:, 0]))
    yield Aspect("weight of the tails", each_column, lambda x: _kurtosis(x[:, 0]))
    yield Aspect("lower tail", each_column, lambda x: _lower_tail(x[:, 0]))
    yield Aspect("upper tail", each_column, lambda x: _lower_tail(-x[:, 0]))

    independent = np.flatnonzero(uniforms.independent)
    if len(independent) > 1:
        yield from _of_pairs(independent)
    for variable in np.unique(uniforms.variable):
        own_columns = independent[uniforms.variable[independent] == variable]
        if len(own_columns) >= _LEAST_TO_SHARE:
            yield from _of_a_whole_variable(own_columns)


def _of_pairs(columns: np.ndarray) -> Iterator[Aspect]:
    neighbours = np.column_stack([columns[:-1], columns[1:]])
    if len(columns) <= _EVERY_PAIR:
        pairs = np.array(list(combinations(columns, 2)))
    else:
        next_but_one = np.column_stack([columns[:-2], columns[2:]])
        pairs = np.vstack([neighbours, next_but_one])
    yield Aspect("correlation", pairs, lambda x: _location(x[:, 0]) * _location(x[:, 1]))

    funnels = pairs if len(columns) <= _EVERY_FUNNEL else neighbours
    both_ways = np.vstack([funnels, funnels[:, ::-1]])
    yield Aspect("funnel", both_ways, lambda x: _location(x[:, 0]) * _spread(x[:, 1]))


def _of_a_whole_variable(columns: np.ndarray) -> Iterator[Aspect]:
    """A small error that all of a variable's elements share adds up."""
    count = len(columns)

    def location(x: np.ndarray) -> np.ndarray:
        return _location(x.sum(axis=1)) / count**0.5

    def spread(x: np.ndarray) -> np.ndarray:
        return _spread(x).sum(axis=1) / count**0.5

    def correlation(x: np.ndarray) -> np.ndarray:
        # A uniform's excess kurtosis is −1.2.
        variance_of_square = 2 - 1.2 / count
        return (location(x) ** 2 - 1) / variance_of_square**0.5

    yield Aspect("shared location", columns[None], location, _MAIN_WEIGHT)
    yield Aspect("shared spread", columns[None], spread, _MAIN_WEIGHT)
    yield Aspect("shared correlation", columns[None], correlation)


# The next four are the orthonormal Legendre polynomials.
def _location(x: np.ndarray) -> np.ndarray:
    return 3**0.5 * x


def _spread(x: np.ndarray) -> np.ndarray:
    return 5**0.5 * (1.5 * x * x - 0.5)


def _skew(x: np.ndarray) -> np.ndarray:
    return 7**0.5 * x * (2.5 * x * x - 1.5)


def _kurtosis(x: np.ndarray) -> np.ndarray:
    square = x * x
    return 3 * ((4.375 * square - 3.75) * square + 0.375)


def _lower_tail(x: np.ndarray) -> np.ndarray:
    is_in_tail = x < 2 * TAIL - 1
    return (is_in_tail - TAIL) / (TAIL * (1 - TAIL)) ** 0.5
