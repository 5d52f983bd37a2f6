"""A table through a lecture model: solve the model with no rows, then add the batches."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from .. import limits
from ..exact import groups
from ..exact.seen import Seen
from ..exact.solution import read
from ..exact.streams import Columns, add_batches
from ..tables import Batch, OutcomeReader, Table, open_table
from . import label_text
from .empty_models import VECTOR_MODELS, empty_model, named_categories
from .recipe import Recipe
from .state import State

type Progress = Callable[[int], None]


def fit_lecture(recipe: Recipe, file: str, earlier: State | None, progress: Progress) -> tuple[Recipe, Seen, Seen]:
    """The recipe with what the table settled filled in, all the rows so far, and the file's rows alone."""
    table = open_table(file)
    values, by = _value_columns(recipe, table), recipe.by
    trials = [] if recipe.trials is None else [recipe.trials]
    _require_distinct([table.require(name) for name in values + trials + by])
    if recipe.model != "word_counts":
        recipe = replace(recipe, columns=values)

    elements = _elements(recipe, table, values, by, earlier, progress)
    seen = read(empty_model(recipe, elements))
    if earlier:
        seen = earlier.restored_into(seen)

    # Under its dimension's name, a label that looks like a number is never taken for a position.
    observed = "category" if recipe.model == "dice" else "y"
    columns: Columns = {observed: elements if recipe.model in VECTOR_MODELS else values[0]}
    columns |= dict(zip(["trials"], trials, strict=False)) | dict(zip(["group"], by, strict=False))
    outcomes = _outcome_reader(recipe, values[0])
    as_labels = outcomes is not None or recipe.model == "dice"
    numbers, labels = ([], values + by) if as_labels else (values + trials, by)
    batches: Iterable[Batch] = table.batches(numbers, labels, progress)
    if outcomes:
        batches = outcomes.convert(batches)
    if by:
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


def _value_columns(recipe: Recipe, table: Table) -> list[str]:
    columns = recipe.columns
    if not columns:
        taken = {table.require(name) for name in (*recipe.by, recipe.trials) if name is not None}
        columns = [name for name in table.columns if name not in taken]
        if not columns or (len(columns) > 1 and recipe.model != "word_counts"):
            raise ValueError(f"Name the observed values with --column. The columns are: {table.listed()}.")
    if len(columns) > 1 and recipe.model not in VECTOR_MODELS:
        raise ValueError(f"{recipe.model} takes one --column. Several are for {' and '.join(VECTOR_MODELS)}.")
    return columns


def _require_distinct(columns: list[str]) -> None:
    if repeated := [name for name, count in Counter(columns).items() if count > 1]:
        raise ValueError(f"Column {repeated[0]!r} is used twice.")


def _outcome_reader(recipe: Recipe, column: str) -> OutcomeReader | None:
    if recipe.trials is not None and recipe.success is not None:
        raise ValueError("With --trials, --column holds numbers of successes, so --success has no meaning.")
    if recipe.model != "coin" or recipe.trials is not None:
        return None
    return OutcomeReader(column, recipe.success, recipe.failure)


def _elements(
    recipe: Recipe, table: Table, values: list[str], by: list[str], earlier: State | None, progress: Progress
) -> list[str]:
    """The labels along the model's vector. Their number is part of the prior, so they come before any row."""
    if recipe.model == "dice":
        known = earlier.labels["category"] if earlier else []
        return named_categories(recipe) or _categories(table, values[0], by, known, progress)
    if recipe.model == "word_counts" and earlier:
        return list(dict.fromkeys(earlier.labels["word"] + values))
    return values


def _categories(table: Table, column: str, by: list[str], known: list[str], progress: Progress) -> list[str]:
    found = set(known)
    # The groups are read too, since a row that lacks one is skipped and must not add a category.
    for batch in table.batches(labels=[column, *by], progress=progress):
        found.update(label_text.joined([batch.columns[column]]).categories.tolist())
        limits.require_within(f"categories in column {column!r}", len(found), limits.MOST_CATEGORIES)
    return label_text.in_natural_order(pd.Index(list(found))).tolist()


def _as_one_label(names: list[str], batch: Batch) -> Batch:
    label = label_text.joined([batch.columns[name] for name in names])
    return replace(batch, columns=batch.columns | {names[0]: label})


def _with_every_word(words: list[str], batch: Batch) -> Batch:
    """An earlier word that today's file lacks has a count of zero."""
    return replace(batch, columns=dict.fromkeys(words, np.zeros(len(batch))) | batch.columns)
