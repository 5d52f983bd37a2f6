"""Expensive elementwise functions over large batches."""

from collections.abc import Callable

import numpy as np

from bayes_lecture.threads import in_threads

from .special import Values

# Below this, hashing and starting threads cost more than they save.
_LARGE = 10_000


def in_bulk(function: Callable[..., Values], *arguments: Values) -> Values:
    """`function(*arguments)` to the last bit, but about once per distinct row of arguments, and on every core.

    Groups that share a prior and have small counts share their posteriors, so most rows are repeats.
    """
    broadcast = np.broadcast(*arguments)
    if broadcast.size < _LARGE:
        return function(*arguments)
    columns = [np.broadcast_to(argument, broadcast.shape).reshape(-1) for argument in arguments]
    bits = [np.asarray(column, float).view(np.uint64) for column in columns if column.strides[0]]
    sample = np.random.default_rng(0).choice(broadcast.size, _LARGE // 4, replace=False)
    twins_in_sample = _twins([x[sample] for x in bits], len(sample))
    has_no_repeats = np.array_equal(twins_in_sample, np.arange(len(sample)))
    if has_no_repeats:
        return _in_threads(function, columns).reshape(broadcast.shape)
    twins = _twins(bits, broadcast.size)
    chosen = np.flatnonzero(twins == np.arange(len(twins)))
    results = np.empty(len(twins))
    results[chosen] = _in_threads(function, [column[chosen] for column in columns])
    return results[twins].reshape(broadcast.shape)


def _twins(columns: list[np.ndarray], size: int) -> np.ndarray:
    """For each row, an equal one that stands for it: the holder of its slot in a hash table, or else itself."""
    # Fibonacci hashing: the multiplier is 2⁶⁴ over the golden ratio, and the top bits name the slot.
    slots = np.zeros(size, np.uint64)
    rows = np.arange(size)
    for column in columns:
        slots ^= column
        slots ^= slots >> 32
        slots *= np.uint64(0x9E3779B97F4A7C15)
    slots = (slots >> (64 - size.bit_length())).view(np.int64)
    holders = np.empty(2 ** size.bit_length(), np.intp)
    holders[slots] = rows
    twins = holders[slots]
    for column in columns:
        np.copyto(twins, rows, where=column[twins] != column)
    return twins


def _in_threads(function: Callable[..., Values], columns: list[np.ndarray]) -> np.ndarray:
    def evaluate(start: int) -> np.ndarray:
        piece = [column[start : start + _LARGE] for column in columns]
        return np.asarray(function(*piece))

    return np.concatenate(in_threads(evaluate, range(0, len(columns[0]), _LARGE)))
