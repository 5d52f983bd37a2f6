"""Groups that are combinations of several named columns, such as a city and a year."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from bayes_lecture.columns import as_labels
from bayes_lecture.containers import entered
from bayes_lecture.model.graph.description import COLUMNS_OF_GROUPS
from bayes_lecture.model.problem import Problem


def known_columns(problem: Problem) -> list[Hashable]:
    return list(problem.coords.get(COLUMNS_OF_GROUPS, ()))


def names_of_parts(values: object) -> list[Hashable]:
    """Of a dataframe's columns, or a MultiIndex's levels, if there are several and they have names."""
    if isinstance(values, pd.DataFrame):
        return list(values.columns) if values.shape[1] > 1 else []
    return list(values.names) if isinstance(values, pd.MultiIndex) and any(values.names) else []


def order_of_parts(subject: str, given: Sequence[Hashable], known: Sequence[Hashable]) -> list[int]:
    """Where each of the model's columns stands among those that are given."""
    if not known:
        raise ValueError(
            f"{subject} combines the columns {list(given)}, but the model does not know in which order. "
            "Build it with those columns as by=, even if they have no rows, or give one label for each row."
        )
    if len(set(given)) != len(given) or len(given) != len(known) or set(given) != set(known):
        raise ValueError(f"{subject} has the columns {list(given)}, but the groups are made of {list(known)}")
    return [given.index(name) for name in known]


def one_label(subject: str, values: object, known: Sequence[Hashable]) -> object:
    """A dataframe's `known` columns as one label for each row, such as "Lyon, 2", which is how `fit` writes them."""
    row = entered(subject, values, by_name=True)
    is_one_row = isinstance(row, pd.Series) and len(known) > 0 and set(row.index) == set(known)
    values = entered(subject, [row] if is_one_row else values)
    names = names_of_parts(values)
    if isinstance(values, pd.MultiIndex) and names:
        return values.reorder_levels(order_of_parts(subject, names, known))
    if not isinstance(values, pd.DataFrame) or not values.shape[1]:
        return values
    # Arrow's readers are slow to import.
    from bayes_lecture.tables import joined

    order = order_of_parts(subject, list(values.columns), known) if names or known else [0]
    columns = [as_labels(f"column {values.columns[i]!r} of {subject}", values.iloc[:, i]) for i in order]
    # As plain labels, since the order of the categories here means nothing.
    return np.asarray(joined([pd.Categorical.from_codes(codes, labels) for codes, labels in columns]))
