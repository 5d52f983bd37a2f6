"""The lectures' models. Each file is a lesson: the mathematics, the model in plain PyMC, and an example.

This file says how a table maps onto each. It imports no model, so that `fit` can open a table before PyMC has loaded.
"""

import importlib
from dataclasses import dataclass
from types import ModuleType
from typing import Literal

# What every lecture model calls its observed variable, and the dimension that `by=` gives it.
OBSERVED = "y"
GROUP = "group"


@dataclass(frozen=True)
class Lecture:
    """How a table maps onto a lecture model.

    Attributes
    ----------
    name
        Of its file, whose `model(data, ..., by=None)` builds it.
    row
        What one row of the table holds:

        - "number", in one column;
        - "outcome": one of two labels, or a number of successes if the model is given `trials=`;
        - "label": one of those that the model is given as `categories=`;
        - "vector": a number in each of several columns;
        - "counts": the same, where a column that a table lacks counts as zeros.
    dim
        The dimension that holds the categories, or the names of the several columns.
    option
        The one other argument that takes its values from the table: "trials", "exposure", or "x" for several inputs.
    can_pool
        Whether the model takes `pooled=True`.
    """

    name: str
    row: Literal["number", "outcome", "label", "vector", "counts"]
    dim: str = ""
    option: Literal["", "trials", "exposure", "x"] = ""
    can_pool: bool = False

    @property
    def has_several_columns(self) -> bool:
        return self.row in ("vector", "counts")

    @property
    def module(self) -> ModuleType:
        return importlib.import_module(f"{__name__}.{self.name}")


LECTURES = {
    lecture.name: lecture
    for lecture in (
        Lecture("coin", row="outcome", option="trials", can_pool=True),
        Lecture("dice", row="label", dim="category"),
        Lecture("word_counts", row="counts", dim="word"),
        Lecture("uniform", row="number"),
        Lecture("gaussian_mean", row="number"),
        Lecture("gaussian", row="number", can_pool=True),
        Lecture("multivariate_gaussian", row="vector", dim="feature"),
        Lecture("poisson", row="number", option="exposure", can_pool=True),
        Lecture("regression", row="number", option="x"),
    )
}
NAMES = tuple(LECTURES)
