"""A table through the model in a user's file."""

from collections.abc import Callable, Collection
from pathlib import Path

from ..exact.schema import schema_of
from ..exact.seen import Seen
from ..exact.solution import read
from ..exact.streams import add_table
from .continuation import restored
from .model_sources import model_in
from .recipe import Recipe
from .state import State


def fit_file(
    recipe: Recipe, file: str, earlier: State | None, progress: Callable[[int], None]
) -> tuple[Recipe, Seen, Seen]:
    """The recipe, all the rows so far including the model's own, and the table's rows alone."""
    seen = read(model_in(Path(recipe.model)))
    if earlier:
        seen = restored(earlier, seen)
    schema = schema_of(seen.problem)
    renamed = _renamed("--column", recipe.columns, schema.needs) | _renamed("--by", recipe.by, schema.indexes)
    before, new = add_table(seen, file, renamed, progress)
    return recipe, before.merge(new), new


def _renamed(option: str, texts: list[str], candidates: Collection[str]) -> dict[str, str | list[str]]:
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
