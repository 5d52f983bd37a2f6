"""New values are paired with each other, and with a model's elements, by position. Their own labels must agree."""

import pandas as pd

from bayes_lecture.labels import first_few, labelled_axes
from bayes_lecture.model.problem import Problem
from bayes_lecture.model.rows.schema import schema_of

_MOST_SHOWN = 4


def rows_are_elements(problem: Problem, name: str) -> bool:
    """Whether the first axis of an observed variable or a `pm.Data` runs along an unknown's elements."""
    observed = problem.description.observed
    return any(
        needs.by_position and name in {key, *observed[key].data, *observed[key].value.data}
        for key, needs in schema_of(problem).needs.items()
    )


def require_model_order(problem: Problem, name: str, keyword: str, values: object) -> None:
    """Refuse labelled values that would be read by position, against their labels."""
    if isinstance(values, list | tuple) and values and not isinstance(values[0], int | float):
        for labels in (labels for row in values for labels in labelled_axes(row)):
            require_order(problem, f"a row of {keyword}", labels)
    if not (axes := labelled_axes(values)):
        return
    variable = problem.description.observed.get(name)
    own_ndim = problem.data[name].ndim if variable is None else variable.value.ndim
    has_rows = len(axes) >= own_ndim and len(axes) > (0 if variable is None else variable.event_ndim)
    if has_rows and rows_are_elements(problem, name):
        require_order_of_elements(problem, keyword, axes[0])
    for labels in axes[1:] if has_rows else axes:
        require_order(problem, keyword, labels)


def require_order_of_elements(problem: Problem, subject: str, labels: pd.Index) -> None:
    """For rows that are paired with an unknown's elements. Text can only be meant to name those."""
    require_order(problem, subject, labels, any_text=True)


def require_order(problem: Problem, subject: str, labels: pd.Index, any_text: bool = False) -> None:
    """Refuse labels that are meant for one of the model's dimensions, unless they stand where it has them."""
    same_length = {dim: problem.index(dim) for dim in problem.coords if len(problem.coords[dim]) == len(labels)}
    # pandas numbers what has no labels.
    if any(map(labels.equals, [pd.RangeIndex(len(labels)), *same_length.values()])):
        return
    for dim, known in same_length.items():
        is_misplaced = any(label != own and label in known for label, own in zip(labels, known, strict=True))
        if is_misplaced or (any_text and labels.inferred_type == known.inferred_type == "string"):
            raise ValueError(
                f"{subject} is labelled {_listed(labels)}, but would be paired by position with {dim}, which is "
                f"{_listed(known)}. Give it those labels, in that order."
            )


def _listed(labels: pd.Index) -> str:
    return first_few(map(repr, labels), len(labels), _MOST_SHOWN)
