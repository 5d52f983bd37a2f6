"""A table through the model in a user's file."""

from collections.abc import Callable, Collection
from pathlib import Path

import numpy as np
import pandas as pd

from bayes_lecture.data.reading import read
from bayes_lecture.data.reduced import ReducedModel
from bayes_lecture.data.storage import matching
from bayes_lecture.data.storage.conversion import restored
from bayes_lecture.data.storage.recipe import Recipe
from bayes_lecture.data.storage.state import State
from bayes_lecture.data.streams import add_table
from bayes_lecture.data.table_columns import Columns
from bayes_lecture.model.rows.schema import schema_of
from bayes_lecture.tables import File, Reading

from .fitted import Fitted, group_dim, rows_of
from .model_sources import model_in


def fit_file(
    recipe: Recipe, file: File, reading: Reading, earlier: State | None, progress: Callable[[int], None]
) -> Fitted:
    reduced = read(model_in(Path(recipe.model)), earlier.tolerance if earlier else None)
    if earlier:
        _require_unchanged(reduced, earlier, recipe.model)
        reduced = restored(earlier, reduced)
    schema = schema_of(reduced.problem)
    renamed = _renamed("--column", recipe.columns, schema.needs)
    renamed |= _renamed("--by", recipe.by, schema.indexes)
    tally = _RowTally(reduced, earlier.rows if earlier else None)
    before, new = add_table(reduced, file, renamed, progress, reading, tally.add)
    reduced = before.merge(new)
    return Fitted(recipe, reduced, tally.rows(reduced), tally.added, new.skipped)


def _require_unchanged(reduced: ReducedModel, earlier: State, file: str) -> None:
    """A file whose text is the same may still load other numbers."""
    if part := matching.difference(earlier, reduced):
        raise ValueError(
            f"{file} has other rows or hyperparameters than the earlier fit, or is another model: it differs in "
            f"{part}. Put back what it had then and give any new rows as the table, or else start a new fit."
        )


class _RowTally:
    """Counts rows as they come, since the statistics cannot tell which observations shared one."""

    def __init__(self, reduced: ReducedModel, stored: list[int] | None) -> None:
        self.added = 0
        self._dim = group_dim(reduced.problem)
        so_far = rows_of(reduced) if stored is None else np.array(stored, int)
        self._rows = self._labelled(reduced, so_far)

    def add(self, rows: ReducedModel, count: int) -> None:
        self.added += count
        more = self._labelled(rows, rows_of(rows) if self._dim else np.array([count]))
        # Groups only ever grow, so the latest rows have them all.
        self._rows = more + self._rows.reindex(more.index, fill_value=0)

    def rows(self, reduced: ReducedModel) -> np.ndarray:
        return self._rows.reindex(self._labels(reduced), fill_value=0).to_numpy()

    def _labelled(self, reduced: ReducedModel, rows: np.ndarray) -> pd.Series:
        return pd.Series(rows, self._labels(reduced))

    def _labels(self, reduced: ReducedModel) -> pd.Index:
        return reduced.problem.index(self._dim) if self._dim else pd.RangeIndex(1)


def _renamed(option: str, texts: list[str], candidates: Collection[str]) -> Columns:
    """NAME=COLUMN, where NAME can be left out if there is one candidate. A repeated NAME makes a matrix."""
    columns: dict[str, list[str]] = {}
    for text in texts:
        name, has_name, column = text.partition("=")
        if not has_name:
            if not candidates:
                raise ValueError(f"The model has no pm.Data that picks a group, so {option} does not apply.")
            if len(candidates) > 1:
                raise ValueError(f"Write {option} NAME={text}, where NAME is one of: {', '.join(candidates)}.")
            [name], column = candidates, text
        columns.setdefault(name, []).append(column)
    return {name: own[0] if len(own) == 1 else own for name, own in columns.items()}
