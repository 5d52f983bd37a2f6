"""Expensive elementwise functions over large batches."""

from collections.abc import Callable

import numpy as np

from bayes_lecture.conjugate.special import Values
from bayes_lecture.conjugate.threads import in_threads

# Below this, sorting and starting threads cost more than they save.
_LARGE = 10_000


def in_bulk(function: Callable[..., Values], *arguments: Values) -> Values:
    """`function(*arguments)` to the last bit, but once per distinct row of arguments, and on every core.

    Groups that share a prior and have small counts share their posteriors, so most rows are repeats.
    """
    broadcast = np.broadcast(*arguments)
    if broadcast.size < _LARGE:
        return function(*arguments)
    columns = [np.broadcast_to(argument, broadcast.shape).ravel() for argument in arguments]
    if not _has_repeats(columns):
        return _in_threads(function, columns).reshape(broadcast.shape)
    distinct, inverse = _distinct_rows(columns)
    return _in_threads(function, [column[distinct] for column in columns])[inverse].reshape(broadcast.shape)


def _has_repeats(columns: list[np.ndarray]) -> bool:
    """Judged from a sample, since sorting rows that all differ is wasted time."""
    sample = np.random.default_rng(0).choice(len(columns[0]), _LARGE // 4, replace=False)
    return len(_distinct_rows([column[sample] for column in columns])[0]) < len(sample)


@np.errstate(all="ignore")
def _distinct_rows(columns: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    # Sorting one key is far faster than sorting rows. Neighbours are then compared in full, so a
    # collision of keys costs a repeated evaluation and never a wrong value.
    order = np.argsort(sum(column * np.pi**i for i, column in enumerate(columns)))
    is_new = np.zeros(order.size, bool)
    is_new[0] = True
    for column in columns:
        ordered = column[order]
        is_new[1:] |= ordered[1:] != ordered[:-1]
    inverse = np.empty_like(order)
    inverse[order] = np.cumsum(is_new) - 1
    return order[is_new], inverse


def _in_threads(function: Callable[..., Values], columns: list[np.ndarray]) -> np.ndarray:
    def evaluate(start: int) -> np.ndarray:
        return function(*(column[start : start + _LARGE] for column in columns))

    return np.concatenate(in_threads(evaluate, range(0, len(columns[0]), _LARGE)))
