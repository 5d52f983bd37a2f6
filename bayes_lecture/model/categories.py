"""The names of a Categorical unknown's values."""

import numpy as np

from bayes_lecture.model.rows.schema import categories_axis

from .problem import Problem


def categories_of(problem: Problem, name: str) -> np.ndarray | None:
    """The labels along the last axis of its probabilities, if they are text. Numbers would pass for its values."""
    variable = problem.description.unknowns.get(name)
    if variable is None or (axis := categories_axis(problem, variable)) is None:
        return None
    labels = problem.axis_labels(axis.dim, axis.length)
    return labels if all(isinstance(label, str) for label in labels) else None
