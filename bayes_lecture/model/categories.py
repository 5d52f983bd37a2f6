"""The names of a Categorical unknown's values."""

import numpy as np

from . import laws
from .problem import Problem, law_of
from .rows.schema import axis_of


def categories_of(problem: Problem, name: str) -> np.ndarray | None:
    """The labels along the last axis of its probabilities, if they are text. Numbers would pass for its values."""
    variable = problem.description.unknowns.get(name)
    if variable is None or law_of(variable) is not laws.CATEGORICAL:
        return None
    [probabilities] = variable.inputs
    axis = axis_of(problem, probabilities, probabilities.ndim - 1)
    labels = problem.axis_labels(axis.dim, axis.length)
    return labels if all(isinstance(label, str) for label in labels) else None
