"""Reducing a Dask DataFrame where its partitions live. Only the frame's own methods are used."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, TypeGuard

import pandas as pd

if TYPE_CHECKING:
    import dask.dataframe as dd


@dataclass(frozen=True)
class _Sealed[State]:
    """Keeps pandas from unpacking or casting a state that rides in a Series."""

    state: State


def is_partitioned(source: object) -> TypeGuard["dd.DataFrame"]:
    return hasattr(type(source), "map_partitions") and hasattr(type(source), "to_delayed")


def reduce_partitions[State](
    frame: "dd.DataFrame", reduce: Callable[[pd.DataFrame], State], merge: Callable[[State, State], State]
) -> State:
    """Reduce each partition to a state, and merge neighbours pairwise, the earlier one first.

    Both functions must be pure: Dask runs them again when a worker is lost.
    """
    # `map_partitions` fuses the reduction with the task that loads the partition, so rows never travel.
    level = frame.map_partitions(partial(_reduce_one, reduce), meta=(None, object)).to_delayed()
    while len(level) > 1:
        pairs = zip(level[::2], level[1::2], strict=False)
        merged = [left.pipe(partial(_merge_two, merge), right) for left, right in pairs]
        level = merged + level[2 * len(merged) :]  # An odd one out waits for the next level.
    return level[0].compute().item().state


def _reduce_one(reduce: Callable, partition: pd.DataFrame, partition_info: dict | None = None) -> pd.Series:
    try:
        return pd.Series([_Sealed(reduce(partition))])
    except ValueError as error:
        # A partition cannot know how many rows precede it, so its row numbers are its own.
        where = f"partition {partition_info['number']}" if partition_info else "a partition"
        raise ValueError(f"In {where}: {error}") from error


def _merge_two(merge: Callable, left: pd.Series, right: pd.Series) -> pd.Series:
    return pd.Series([_Sealed(merge(left.item().state, right.item().state))])
