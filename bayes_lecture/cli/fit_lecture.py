"""A table through a lecture model: solve the model with no rows, then add the batches."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from bayes_lecture.data import groups
from bayes_lecture.data.reading import read
from bayes_lecture.data.streams import add_batches
from bayes_lecture.data.table_columns import Columns

from .. import limits
from ..tables import Batch
from . import label_text
from .continuation import restored
from .empty_models import empty_model
from .fitted import Fitted, observation_count, rows_of
from .lecture_table import LectureTable
from .recipe import VECTOR_MODELS, Recipe
from .state import State

_KEPT_BYTES = 2**25  # Of a die's batches, to spare a second pass.


def fit_lecture(recipe: Recipe, table: LectureTable, earlier: State | None) -> Fitted:
    values, by, outcomes, batches = table.values, recipe.by, table.outcomes, table.batches()
    if recipe.model != "word_counts":
        recipe = replace(recipe, columns=values)

    # The number of labels along the model's vector is part of the prior, so they come before any row.
    elements = values
    if recipe.model == "dice" and not (elements := recipe.named_categories):
        elements, batches = _categories(table, earlier)
        table.spellings[values[0]].refuse_look_alikes(pd.Index(elements))
    if recipe.model == "word_counts" and earlier:
        elements = list(dict.fromkeys(earlier.labels["word"] + values))
    seen = read(empty_model(recipe, elements))
    if earlier:
        seen = restored(earlier, seen)

    # Under its dimension's name, a label that looks like a number is never taken for a position.
    observed = "category" if recipe.model == "dice" else "y"
    columns: Columns = {observed: elements if recipe.model in VECTOR_MODELS else values[0]}
    if recipe.trials is not None:
        columns["trials"] = recipe.trials
    if outcomes:
        batches = outcomes.convert(batches)
    if by:
        columns["group"] = by[0]
        batches = map(partial(_as_one_label, by), batches)
    if recipe.model == "word_counts":
        batches = map(partial(_with_every_word, elements), batches)

    before, new = add_batches(seen, batches, columns, {})
    seen = before.merge(new)
    if by and len(labelled := seen.problem.index("group")):
        for column, labels in zip(by, label_text.split(labelled, len(by)), strict=True):
            table.spellings[column].refuse_look_alikes(labels if len(by) == 1 else labels.unique())
        seen = groups.relabelled(seen, "group", label_text.in_natural_order(labelled, len(by)))
    if outcomes:
        recipe = replace(recipe, success=outcomes.success, failure=outcomes.failure)
    return Fitted(recipe, seen, rows_of(seen), observation_count(new), new.skipped, table.remark)


def _categories(table: LectureTable, earlier: State | None) -> tuple[list[str], Iterable[Batch]]:
    """A die's categories, and the batches once more: from memory if they are small, or else from the table."""
    [column], found = table.values, set(earlier.labels["category"] if earlier else [])
    kept, size = [], 0
    for batch in table.batches():
        found.update(pd.Categorical(batch.columns[column]).categories.tolist())
        limits.require_within(f"categories in column {column!r}", len(found), limits.MOST_CATEGORIES)
        if (size := size + batch.nbytes) <= _KEPT_BYTES:
            kept.append(batch)
    return label_text.in_natural_order(pd.Index(list(found))).tolist(), kept if size <= _KEPT_BYTES else table.batches()


def _as_one_label(names: list[str], batch: Batch) -> Batch:
    label = label_text.joined([batch.columns[name] for name in names])
    return replace(batch, columns=batch.columns | {names[0]: label})


def _with_every_word(words: list[str], batch: Batch) -> Batch:
    """An earlier word that today's file lacks has a count of zero."""
    return replace(batch, columns=dict.fromkeys(words, np.zeros(len(batch))) | batch.columns)
