"""A lecture model before any rows, with the prior from the command line."""

import inspect
import json
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .model_sources import lecture
from .recipe import VECTOR_MODELS, Recipe

if TYPE_CHECKING:
    import pymc as pm

_FROM_THE_TABLE = ("trials", "by")


def empty_model(recipe: Recipe, elements: list[str]) -> "pm.Model":
    """`elements` are a die's categories, or the columns of a vector."""
    build = lecture(recipe.model).model
    _require_known(recipe, list(inspect.signature(build).parameters.values())[1:])
    options = {name: _numbers(name, text) for name, text in recipe.prior.items() if name != "categories"}
    if recipe.model == "dice":
        if np.ndim(options.get("alpha", 1)) and not recipe.named_categories:
            raise ValueError("An alpha for each category needs their order: --prior categories=a,b,c.")
        if len(elements) < 2:
            raise ValueError(f"A die needs 2 categories, but has {elements}. Name them: --prior categories=a,b,c.")
        options["categories"] = elements
    if recipe.trials is not None:
        options["trials"] = []
    no_rows = pd.DataFrame(np.empty((0, len(elements))), columns=elements) if recipe.model in VECTOR_MODELS else []
    return build(no_rows, **options, by=[] if recipe.by else None)


def _require_known(recipe: Recipe, parameters: list[inspect.Parameter]) -> None:
    defaults = {x.name: x.default for x in parameters if x.name not in _FROM_THE_TABLE}
    if unknown := [name for name in recipe.prior if name not in defaults]:
        raise ValueError(f"{recipe.model} has no {unknown[0]!r}. Its --prior takes: {', '.join(defaults)}.")
    for name, default in defaults.items():
        if default is inspect.Parameter.empty and name not in recipe.prior:
            raise ValueError(f"{recipe.model} needs to be told {name}: add --prior {name}=VALUE.")


def _numbers(name: str, text: str) -> Any:
    try:
        if text.startswith("["):
            return np.array(json.loads(text), float)
        return np.array(text.split(","), float) if "," in text else float(text)
    except (ValueError, TypeError):
        raise ValueError(
            f"--prior {name} must be a number, a list such as 1,2,3 or a matrix such as [[1,0],[0,1]], but is {text!r}."
        ) from None
