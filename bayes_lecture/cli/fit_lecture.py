"""A table through a lecture model: solve the model with no rows, then add the batches."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from bayes_lecture import limits
from bayes_lecture.data import groups
from bayes_lecture.data.reading import read
from bayes_lecture.data.reduced import ReducedModel
from bayes_lecture.data.storage.conversion import restored, state_of
from bayes_lecture.data.storage.empty_model import empty_model
from bayes_lecture.data.storage.recipe import Recipe
from bayes_lecture.data.storage.state import State
from bayes_lecture.data.streams import add_batches
from bayes_lecture.data.table_columns import Columns
from bayes_lecture.models import GROUP, OBSERVED
from bayes_lecture.tables import Batch, joined, split, with_tallies_joined

from .fitted import Fitted, observation_count, rows_of
from .label_text import natural_order
from .lecture_table import LectureTable
from .numbering import Numbering

_KEPT_BYTES = 2**25  # Of batches whose categories are still being found, to spare a second pass.


def fit_lecture(recipe: Recipe, table: LectureTable, batches: Iterable[Batch], earlier: State | None) -> Fitted:
    """`batches` are a first pass through the table."""
    # The number of labels along the model's vector is part of the prior, so they come before any row.
    elements, batches = _elements(recipe, table, batches, earlier)
    # The table's outcomes reach the model as zeros and ones.
    model = empty_model(replace(recipe, success=None, failure=None), elements)
    reduced = read(model)
    if earlier:
        reduced = restored(_with_elements(earlier, recipe.lecture.dim, elements), reduced)

    batches = _for_the_model(batches, recipe, table, elements)
    if recipe.by:
        numbering = Numbering(reduced.problem.index(GROUP))
        count = len(numbering.labels)
        reduced = groups.renamed(reduced, GROUP, pd.RangeIndex(count), np.arange(count))
        batches = map(partial(_with_one_number, recipe.by, numbering), batches)
    before, new = add_batches(reduced, batches, _columns(recipe, table, elements), {})
    reduced = before.merge(new)
    if recipe.by:
        reduced = _with_labels_in_order(reduced, numbering, recipe.by, table)
    if recipe.pooled:
        # A hierarchy is sampled as it is written, so the model itself must have the groups.
        labels = reduced.problem.index(GROUP)
        model.set_dim(GROUP, len(labels), coord_values=labels.tolist())
        reduced = restored(state_of(reduced, recipe), read(model))

    if recipe.lecture.row != "counts":
        recipe = replace(recipe, columns=table.values)
    if table.outcomes:
        recipe = replace(recipe, success=table.outcomes.success, failure=table.outcomes.failure)
    return Fitted(recipe, reduced, rows_of(reduced, recipe.pooled), observation_count(new), new.skipped, table.remark)


def _elements(
    recipe: Recipe, table: LectureTable, batches: Iterable[Batch], earlier: State | None
) -> tuple[list[str], Iterable[Batch]]:
    """The model's categories, or else its columns of values; and the table's batches, still unread."""
    lecture = recipe.lecture
    known = earlier.text_labels(lecture.dim) if earlier else []
    if lecture.row == "counts":
        return list(dict.fromkeys(known + table.values)), batches
    if lecture.row != "label":
        return table.values, batches
    if recipe.named_categories:
        return recipe.named_categories, batches
    return _found_categories(table, batches, known)


def _found_categories(
    table: LectureTable, batches: Iterable[Batch], known: list[str]
) -> tuple[list[str], Iterable[Batch]]:
    """The batches come once more: from memory if they are small, or else from the table."""
    [column] = table.values
    found, kept, size = set(known), [], 0
    for batch in batches:
        found.update(pd.Categorical(batch.columns[column]).categories.tolist())
        limits.require_within(f"categories in column {column!r}", len(found), limits.MOST_CATEGORIES)
        size += batch.nbytes
        if size <= _KEPT_BYTES:
            kept.append(batch)
    categories = pd.Index(list(found))
    categories = categories[natural_order(categories)]
    table.spellings[column].refuse_look_alikes(categories)
    return categories.tolist(), kept if size <= _KEPT_BYTES else table.batches()


def _with_elements(earlier: State, dim: str, elements: list[str]) -> State:
    """A category or word that first comes up today had a count of zero before."""
    if not dim or earlier.text_labels(dim) == elements:
        return earlier
    [record] = earlier.statistics[OBSERVED]
    before = np.array(record["counts"])
    counts = np.zeros((*before.shape[:-1], len(elements)))
    counts[..., pd.Index(elements).get_indexer(earlier.text_labels(dim))] = before
    return replace(earlier, statistics={OBSERVED: [record | {"counts": counts}]})


def _columns(recipe: Recipe, table: LectureTable, elements: list[str]) -> Columns:
    lecture = recipe.lecture
    # Under its dimension's name, a label that looks like a number is never taken for a position.
    keyword = lecture.dim if lecture.row == "label" else OBSERVED
    columns: Columns = {keyword: elements if lecture.has_several_columns else table.values[0]}
    columns |= recipe.inputs
    if recipe.by:
        columns[GROUP] = recipe.by[0]
    return columns


def _for_the_model(
    batches: Iterable[Batch], recipe: Recipe, table: LectureTable, elements: list[str]
) -> Iterable[Batch]:
    batches = with_tallies_joined(batches)
    if table.outcomes:
        batches = table.outcomes.convert(batches)
    if recipe.lecture.row == "counts":
        batches = map(partial(_with_every_column, elements), batches)
    return batches


def _with_one_number(by: list[str], numbering: Numbering, batch: Batch) -> Batch:
    group = numbering.numbered(joined([batch.columns[name] for name in by]))
    return replace(batch, columns=batch.columns | {by[0]: group})


def _with_every_column(names: list[str], batch: Batch) -> Batch:
    """An earlier word that today's file lacks has a count of zero."""
    return replace(batch, columns=dict.fromkeys(names, np.zeros(len(batch))) | batch.columns)


def _with_labels_in_order(
    reduced: ReducedModel, numbering: Numbering, by: list[str], table: LectureTable
) -> ReducedModel:
    """Now that all the labels are known, those that look alike are refused too."""
    numbers = reduced.problem.index(GROUP)
    if numbers.empty:
        return reduced
    labels_of_groups = numbering.labels[numbers]
    for column, labels in zip(by, split(labels_of_groups, len(by)), strict=True):
        distinct = labels if len(by) == 1 else labels.unique()
        table.spellings[column].refuse_look_alikes(distinct)
    return groups.renamed(reduced, GROUP, labels_of_groups, natural_order(labels_of_groups, len(by)))
