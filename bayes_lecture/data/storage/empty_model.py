"""The lecture model of a recipe, before any rows."""

import inspect
import json
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .recipe import Recipe

if TYPE_CHECKING:
    import pymc as pm

_FROM_THE_TABLE = ("x", "y", "trials", "exposure", "by", "pooled", "success", "failure")
_MOST_WRITTEN = 30


def empty_model(recipe: Recipe, elements: list[str]) -> "pm.Model":
    """`elements` are the model's categories, or the names of its several columns."""
    lecture = recipe.lecture
    tables: list[pd.DataFrame | list[float]]
    tables = [_without_rows(columns) if columns else [] for columns in _tables(recipe, elements)]
    return lecture.module.model(*tables, **_arguments(recipe, elements))


def _tables(recipe: Recipe, elements: list[str]) -> list[list[str]]:
    """The columns of each argument that holds the data. A lone column of values needs no name."""
    values = elements if recipe.lecture.has_several_columns else []
    return [recipe.x, values] if recipe.x else [values]


def _without_rows(columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame(np.empty((0, len(columns))), columns=columns)


def written_call(recipe: Recipe, elements: list[str]) -> str:
    """The same model as a user would write it."""

    def written(value: object) -> str:
        if isinstance(value, str):
            return repr(value)
        if not isinstance(value, list):
            return repr(np.asarray(value).tolist()).replace("inf", "np.inf")
        if len(value) > _MOST_WRITTEN:
            return f"<the file's {len(value):,} labels of {recipe.lecture.dim or 'x'}>"
        return repr(value)

    tables = [f"pd.DataFrame(columns={written(x)})" if x else "[]" for x in _tables(recipe, elements)]
    arguments = [f"{name}={written(value)}" for name, value in _arguments(recipe, elements).items()]
    return f"{recipe.model}.model({', '.join([*tables, *arguments])})"


def _arguments(recipe: Recipe, elements: list[str]) -> dict[str, float | np.ndarray | str | list[str]]:
    # Arrow's readers are slow to import.
    from bayes_lecture.tables.outcomes import is_usual

    _require_known(recipe)
    numbers = {name: _numbers(name, text) for name, text in recipe.prior.items() if name != "categories"}
    arguments: dict[str, float | np.ndarray | str | list[str]] = dict(numbers)
    if recipe.lecture.row == "label":
        if any(map(np.ndim, numbers.values())) and not recipe.named_categories:
            raise ValueError("An alpha for each category needs their order: --prior categories=a,b,c.")
        if len(elements) < 2:
            raise ValueError(f"A die needs 2 categories, but has {elements}. Name them: --prior categories=a,b,c.")
        arguments["categories"] = elements
    if recipe.trials is not None:
        arguments["trials"] = []
    if recipe.by:
        arguments["by"] = []
    if recipe.exposure is not None:
        arguments["exposure"] = []
    if recipe.pooled:
        arguments["pooled"] = True
    if recipe.success is not None and not is_usual(recipe.success, recipe.failure):
        # Rows that are added in Python must be counted as the table's were.
        arguments["success"] = recipe.success
        if recipe.failure is not None:
            arguments["failure"] = recipe.failure
    return arguments


def _require_known(recipe: Recipe) -> None:
    _, *parameters = inspect.signature(recipe.lecture.module.model).parameters.values()
    defaults = {x.name: x.default for x in parameters if x.name not in _FROM_THE_TABLE}
    for name in recipe.prior:
        if name not in defaults:
            raise ValueError(f"{recipe.model} has no {name!r}. Its --prior takes: {', '.join(defaults)}.")
    for name, default in defaults.items():
        if default is inspect.Parameter.empty and name not in recipe.prior:
            raise ValueError(f"{recipe.model} needs to be told {name}: add --prior {name}=VALUE.")


def _numbers(name: str, text: str) -> float | np.ndarray:
    try:
        if text.startswith("["):
            return np.array(json.loads(text), float)
        return np.array(text.split(","), float) if "," in text else float(text)
    except (ValueError, TypeError):
        raise ValueError(
            f"--prior {name} must be a number, a list such as 1,2,3 or a matrix such as [[1,0],[0,1]], but is {text!r}."
        ) from None
