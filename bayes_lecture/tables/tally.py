"""Rows of a few labels as counts, so that ten million coin flips reach the model as a few hundred rows."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from bayes_lecture.tables.batch import Batch

LEAST_SHRINKAGE = 64
MOST_JOINED = 64


def tallied(batch: Batch) -> Batch:
    """The distinct rows and their `repeats`, if there are only labels and that is sure to be far shorter."""
    labels = [x for x in batch.columns.values() if isinstance(x, pd.Categorical)]
    most = math.prod(len(x.categories) for x in labels)
    if len(labels) < len(batch.columns) or not 0 < most * LEAST_SHRINKAGE <= len(batch):
        return batch
    kinds = np.zeros(len(batch), np.intp)
    for column in labels:
        kinds *= len(column.categories)
        kinds += column.codes
    counts = np.bincount(kinds)
    first = np.full(len(counts), len(batch))
    np.minimum.at(first, kinds, np.arange(len(batch)))
    first = np.sort(first[counts > 0])
    columns = {name: column[first] for name, column in batch.columns.items()}
    return Batch(columns, np.array([batch.rows[i] for i in first]), batch.skipped, counts[kinds[first]])


def with_tallies_joined(batches: Iterable[Batch]) -> Iterator[Batch]:
    """A tally costs the model a step for each bit of its counts. The first ones go early, to show a bad label soon."""
    held: list[Batch] = []
    wanted = 1
    for batch in batches:
        if batch.repeats is not None:
            held.append(batch)
        if held and (batch.repeats is None or len(held) == wanted):
            yield _joined(held)
            held, wanted = [], min(8 * wanted, MOST_JOINED)
        if batch.repeats is None:
            yield batch
    if held:
        yield _joined(held)


def _joined(tallies: list[Batch]) -> Batch:
    return Batch(
        {name: pd.api.types.union_categoricals([x.columns[name] for x in tallies]) for name in tallies[0].columns},
        np.concatenate([x.rows for x in tallies]),
        sum(x.skipped for x in tallies),
        np.concatenate([np.asarray(x.repeats) for x in tallies]),
    )
