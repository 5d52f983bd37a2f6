"""A lecture model's columns in a table. Nothing here needs PyMC, so the reading can start before that is imported."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ..tables import Batch, OutcomeReader, Table, open_table, read_ahead, tallied, with_tallies_joined
from .recipe import VECTOR_MODELS, Recipe

_WAITING_BYTES = 2**25


@dataclass(frozen=True)
class LectureTable:
    """`batches` are being read already. `again` starts another pass."""

    values: list[str]
    outcomes: OutcomeReader | None
    batches: Iterable[Batch]
    again: Callable[[], Iterator[Batch]]


@contextmanager
def lecture_table(recipe: Recipe, file: str, progress: Callable[[int], None]) -> Iterator[LectureTable]:
    table = open_table(file)
    values, by = _value_columns(recipe, table), recipe.by
    trials = [] if recipe.trials is None else [recipe.trials]
    _require_distinct([table.require(name) for name in values + trials + by])
    outcomes = _outcome_reader(recipe, values[0])
    as_labels = outcomes is not None or recipe.model == "dice"
    numbers, labels = ([], values + by) if as_labels else (values + trials, by)

    def read() -> Iterator[Batch]:
        return map(tallied, table.batches(numbers, labels, progress))

    with read_ahead(read(), _WAITING_BYTES) as batches:
        yield LectureTable(values, outcomes, with_tallies_joined(batches), lambda: with_tallies_joined(read()))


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
