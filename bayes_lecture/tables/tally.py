"""Rows of a few labels as counts, so that ten million coin flips reach the model as a few hundred rows."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from bayes_lecture.tables.batch import Batch

# A batch is tallied if that is sure to shrink it so many times, and so many tallies then make one batch.
SHRINKAGE = 64


def tallied(batches: Iterable[Batch]) -> Iterator[Batch]:
    """The same rows, with `repeats` wherever they are mostly repeats."""
    tallies: list[Batch] = []
    for batch in batches:
        if is_repetitive := _is_repetitive(batch):
            tallies.append(_distinct_rows(batch))
        if tallies and (not is_repetitive or len(tallies) == SHRINKAGE):
            yield _joined(tallies)
            tallies = []
        if not is_repetitive:
            yield batch
    if tallies:
        yield _joined(tallies)


def _is_repetitive(batch: Batch) -> bool:
    columns = batch.columns.values()
    kinds = math.prod(len(x.categories) if isinstance(x, pd.Categorical) else len(x) for x in columns)
    return 0 < kinds * SHRINKAGE <= len(batch)


def _distinct_rows(batch: Batch) -> Batch:
    kinds = np.zeros(len(batch), np.intp)
    for column in map(pd.Categorical, batch.columns.values()):
        kinds *= len(column.categories)
        kinds += column.codes
    counts = np.bincount(kinds)
    first = np.full(len(counts), len(batch))
    np.minimum.at(first, kinds, np.arange(len(batch)))
    first = np.sort(first[counts > 0])
    columns = {name: column[first] for name, column in batch.columns.items()}
    return Batch(columns, np.array([batch.rows[i] for i in first]), batch.skipped, counts[kinds[first]])


def _joined(tallies: list[Batch]) -> Batch:
    return Batch(
        {name: pd.api.types.union_categoricals([x.columns[name] for x in tallies]) for name in tallies[0].columns},
        np.concatenate([x.rows for x in tallies]),
        sum(x.skipped for x in tallies),
        np.hstack([x.repeats for x in tallies if x.repeats is not None]),
    )
