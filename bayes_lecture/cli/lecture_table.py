"""A lecture model's columns in a table."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

import pandas as pd

from bayes_lecture.data.storage.recipe import Recipe
from bayes_lecture.data.storage.state import State
from bayes_lecture.models import GROUP, LECTURES
from bayes_lecture.tables import (
    Batch,
    File,
    OutcomeReader,
    Reading,
    Spellings,
    Table,
    is_unnamed,
    open_table,
    split,
    tallied,
)


@dataclass(frozen=True)
class LectureTable:
    """Each call of `batches` starts a pass. Labels that are not outcomes come as text."""

    values: list[str]
    outcomes: OutcomeReader | None
    spellings: dict[str, Spellings]
    remark: str
    batches: Callable[[], Iterable[Batch]]


def lecture_table(
    recipe: Recipe, file: File, reading: Reading, earlier: State | None, progress: Callable[[int], None]
) -> LectureTable:
    if recipe.lecture.option == "x" and not recipe.x:
        raise ValueError(f"{recipe.model} needs its inputs: name each with --x COLUMN.")
    if recipe.pooled and not recipe.by:
        raise ValueError("--pooled needs groups to pool. Name their column with --by.")
    by = recipe.by
    inputs = recipe.input_columns
    stated = (*recipe.named_categories, *filter(None, [recipe.success, recipe.failure]))
    wanted = (*recipe.columns, *inputs, *by)
    kind = _kind_of_values(recipe)
    table = open_table(file, replace(reading, wanted=wanted, values=kind, known_labels=stated))

    values = _value_columns(recipe, table)
    _require_distinct([table.names.require(name) for name in values + inputs + by])
    outcomes = _outcome_reader(recipe, values[0])
    numbers, labels = (values + inputs, by) if kind == "numbers" else ([], values + by)

    known = _known_labels(recipe, values[0], earlier)
    spellings = {column: Spellings(column, own, reading) for column, own in known.items()}
    na_is_label = [column for column, own in known.items() if column in by or "NA" in own]

    def read() -> Iterator[Batch]:
        for batch in table.batches(numbers, labels, progress, na_is_label):
            for column in spellings.values():
                batch = column.respelled(batch)
            yield tallied(batch)

    return LectureTable(values, outcomes, spellings, table.remark, read)


def _kind_of_values(recipe: Recipe) -> Literal["numbers", "outcomes", "labels"]:
    if recipe.lecture.row == "label":
        return "labels"
    return "outcomes" if recipe.lecture.row == "outcome" and recipe.trials is None else "numbers"


def _known_labels(recipe: Recipe, values: str, earlier: State | None) -> dict[str, pd.Index]:
    """For each column of groups or categories, the labels that it has before the table is read."""
    stored = earlier.labels if earlier else {}
    known = dict.fromkeys(recipe.by, pd.Index([]))
    if stored.get(GROUP):
        of_each_column = split(pd.Index(stored[GROUP]), len(recipe.by))
        known = dict(zip(recipe.by, of_each_column, strict=True))
    if recipe.lecture.row == "label":
        known[values] = pd.Index(recipe.named_categories or stored.get(recipe.lecture.dim, []))
    return known


def _value_columns(recipe: Recipe, table: Table) -> list[str]:
    columns = recipe.columns
    if not columns:
        taken = {table.names.require(name) for name in (*recipe.by, *recipe.input_columns)}
        columns = [name for name in table.columns if name not in taken and not is_unnamed(name)]
        if not columns or (len(columns) > 1 and recipe.lecture.row != "counts"):
            raise ValueError(f"Name the observed values with --column. The columns are: {table.names.listed()}")
    if len(columns) > 1 and not recipe.lecture.has_several_columns:
        others = " and ".join(name for name, lecture in LECTURES.items() if lecture.has_several_columns)
        raise ValueError(f"{recipe.model} takes one --column. Several are for {others}.")
    return columns


def _require_distinct(columns: list[str]) -> None:
    if repeated := [name for name, count in Counter(columns).items() if count > 1]:
        raise ValueError(f"Column {repeated[0]!r} is used twice.")


def _outcome_reader(recipe: Recipe, column: str) -> OutcomeReader | None:
    if recipe.trials is not None and recipe.success is not None:
        raise ValueError("With --trials, --column holds numbers of successes, so --success has no meaning.")
    if _kind_of_values(recipe) != "outcomes":
        return None
    return OutcomeReader(column, recipe.success, recipe.failure)
