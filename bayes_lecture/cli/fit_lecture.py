"""A table through a lecture model: solve the model with no rows, then add the batches."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from .. import limits
from ..exact import groups
from ..exact.seen import Seen
from ..exact.solution import read
from ..exact.streams import Columns, add_batches
from ..tables import Batch
from . import label_text
from .continuation import restored
from .empty_models import empty_model, named_categories
from .lecture_table import LectureTable
from .recipe import VECTOR_MODELS, Recipe
from .state import State

_KEPT_BYTES = 2**25  # Of a die's batches, to spare a second pass.


def fit_lecture(recipe: Recipe, table: LectureTable, earlier: State | None) -> tuple[Recipe, Seen, Seen]:
    """The recipe with what the table settled filled in, all the rows so far, and the file's rows alone."""
    values, by, outcomes, batches = table.values, recipe.by, table.outcomes, table.batches
    if recipe.model != "word_counts":
        recipe = replace(recipe, columns=values)

    # The number of labels along the model's vector is part of the prior, so they come before any row.
    elements = values
    if recipe.model == "dice" and not (elements := named_categories(recipe)):
        elements, batches = _categories(table, earlier)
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
    if recipe.model == "dice":
        batches = map(partial(_as_one_label, values), batches)
    if recipe.model == "word_counts":
        batches = map(partial(_with_every_word, elements), batches)

    before, new = add_batches(seen, batches, columns, {})
    seen = before.merge(new)
    if by and len(labelled := seen.problem.index("group")):
        seen = groups.relabelled(seen, "group", label_text.in_natural_order(labelled, len(by)))
    if outcomes:
        recipe = replace(recipe, success=outcomes.success, failure=outcomes.failure)
    return recipe, seen, new


def _categories(table: LectureTable, earlier: State | None) -> tuple[list[str], Iterable[Batch]]:
    """A die's categories, and the batches once more: from memory if they are small, or else from the table."""
    [column], found = table.values, set(earlier.labels["category"] if earlier else [])
    kept, size = [], 0
    for batch in table.batches:
        found.update(label_text.joined([batch.columns[column]]).categories.tolist())
        limits.require_within(f"categories in column {column!r}", len(found), limits.MOST_CATEGORIES)
        if (size := size + batch.nbytes) <= _KEPT_BYTES:
            kept.append(batch)
    return label_text.in_natural_order(pd.Index(list(found))).tolist(), kept if size <= _KEPT_BYTES else table.again()


def _as_one_label(names: list[str], batch: Batch) -> Batch:
    label = label_text.joined([batch.columns[name] for name in names])
    return replace(batch, columns=batch.columns | {names[0]: label})


def _with_every_word(words: list[str], batch: Batch) -> Batch:
    """An earlier word that today's file lacks has a count of zero."""
    return replace(batch, columns=dict.fromkeys(words, np.zeros(len(batch))) | batch.columns)
