"""New values are paired with each other, and with a model's elements, by position. Their own labels must agree."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayes_lecture.caching import remembered
from bayes_lecture.containers import entered, labelled_axes
from bayes_lecture.labels import first_few
from bayes_lecture.model.problem import Problem
from bayes_lecture.model.rows.schema import needs_of, schema_of

_MOST_SHOWN = 4


@remembered
def rows_are_elements(problem: Problem, name: str) -> bool:
    """Whether the first axis of an observed variable or a `pm.Data` runs along an unknown's elements."""
    observed = problem.description.observed
    readers = [key for key, x in observed.items() if name in {key, *x.data, *x.value.data}]
    readers = readers or [key for key, x in problem.description.deterministics.items() if name in x.data]
    return any(needs_of(problem, key).by_position for key in readers)


def require_model_order(problem: Problem, name: str, keyword: str, values: object) -> None:
    """Refuse labelled values that would be read by position, against their labels."""
    if not (axes := labelled_axes(entered(keyword, values, by_name=True))):
        return
    has_rows = len(axes) > _axes_in_one_row(problem, name)
    if has_rows and rows_are_elements(problem, name):
        require_order_of_elements(problem, keyword, axes[0])
    for labels in axes[1:] if has_rows else axes:
        require_order(problem, keyword, labels)


def _axes_in_one_row(problem: Problem, name: str) -> int:
    if (variable := problem.description.observed.get(name)) is None:
        return max(problem.data[name].ndim - 1, 0)
    return max(variable.value.ndim - 1, variable.event_ndim)


def require_order_of_axes(problem: Problem, name: str, keyword: str, values: object) -> None:
    """Axes that have names may come in any order."""
    given = [labels.name for labels in labelled_axes(values)]
    dims = problem.description.dims
    if declared := dims.get(name):
        pairs = zip(given[::-1], declared[::-1], strict=False)
        is_permuted = any(dim is not None and dim in declared and dim != own for dim, own in pairs)
    else:
        # Rows come first, and then the dimensions of the unknowns.
        are_named = len(given) > 1 and None not in given
        is_permuted = are_named and any(given[0] in dims.get(unknown, ()) for unknown in problem.shapes)
    if is_permuted:
        raise ValueError(f"{keyword} has the dimensions {given}, which are not in the model's order. Transpose it.")


def require_not_transposed(keyword: str, axes: Sequence[pd.Index], columns: pd.Index) -> None:
    """A square table fits either way round, so only its labels can show that it lies on its side."""
    if len(axes) == 2 and columns.inferred_type == "string" and set(axes[0]) == set(columns) != set(axes[1]):
        raise ValueError(f"{keyword} has a row for each of the columns {_listed(columns)}. Transpose it.")


def require_no_named_columns(problem: Problem, keyword: str, columns: pd.Index) -> None:
    """`pm.Data` forgets a dataframe's column names, so only coords can show that new columns are in the same order."""
    require_order(problem, keyword, columns)
    is_known = any(columns.equals(problem.index(dim)) for dim in problem.coords)
    if len(columns) > 1 and columns.inferred_type == "string" and not is_known:
        raise ValueError(
            f"{keyword} has the columns {_listed(columns)}, but the model has no names to match them with. "
            f"Give {keyword} dims with those coords, or pass .to_numpy() of columns that are in the model's order."
        )


def require_one_for_all_rows(problem: Problem, name: str, keyword: str, value: object) -> None:
    """Beside a table, whose rows come in batches and may be skipped, no array can be paired with them."""
    is_of_rows = name not in problem.data or any(
        name in needs.inputs_in_full.per_row | needs.bare for needs in schema_of(problem).needs.values()
    )
    if is_of_rows and np.ndim(entered(keyword, value, by_name=True)) > _axes_in_one_row(problem, name):
        raise ValueError(f"{keyword} has a value for each row. Beside a table, make it one of the table's columns.")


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
