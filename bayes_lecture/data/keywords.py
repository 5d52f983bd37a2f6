"""The keywords of `update`, `score` and `predictive` as arrays, under the model's own names."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayes_lecture import domains
from bayes_lecture.caching import remembered
from bayes_lecture.columns import as_labels, as_numbers, require_same_rows
from bayes_lecture.containers import entered, labelled_axes
from bayes_lecture.model import laws
from bayes_lecture.model.problem import Problem, law_of
from bayes_lecture.model.rows.schema import Axis, axis_of, schema_of

from . import groups, labelling
from .combined_labels import known_columns, one_label
from .outcomes import as_outcomes
from .pairing import (
    require_model_order,
    require_no_named_columns,
    require_not_transposed,
    require_order_of_axes,
    require_order_of_elements,
    rows_are_elements,
)
from .reduced import ReducedModel

# Whole numbers for an index could be positions or labels. The keyword says that they are labels if it is the name of
# the index's dimension. By convention, so do these two names, in any model (see docs/new-rows.md).
INDEX_OF_LABELS = "by"
DIMENSION_OF_LABELS = "category"


@dataclass(frozen=True)
class Given:
    """Keywords as `arrays`, with labels turned into positions. `reduced` has any new groups among them."""

    reduced: ReducedModel
    arrays: dict[str, np.ndarray]


def read_keywords(reduced: ReducedModel, keywords: Mapping[str, object]) -> Given:
    require_same_rows(keywords)
    schema = schema_of(reduced.problem)
    arrays: dict[str, np.ndarray] = {}
    labelled_dims: set[str | None] = set()
    for keyword, values in keywords.items():
        problem = reduced.problem
        name = resolve(problem, keyword)
        if name in arrays:
            raise ValueError(f"{name} is given twice")

        axis = label_axis(problem, name)
        if axis is None:
            arrays[name] = _numbers(problem, name, keyword, values)
            continue

        if name == INDEX_OF_LABELS and problem.data[name].ndim == 1:
            values = one_label(keyword, values, known_columns(problem))
        values = entered(keyword, values)
        require_order_of_axes(problem, name, keyword, values)
        require_model_order(problem, name, keyword, values)
        codes, labels = as_labels(keyword, values)
        are_marked = _are_marked_as_labels(problem, axis, keyword)
        labels = labelling.own_labels(problem, axis, keyword, codes, labels, are_marked)
        if name in schema.indexes and axis.dim in problem.coords:
            grown, found = groups.with_groups(reduced, axis.dim, labels)
            if grown is not reduced and axis.dim in labelled_dims:
                # The new groups may have moved the positions that an earlier keyword found.
                return read_keywords(grown, keywords)
            reduced, arrays[name] = grown, found[codes]
        else:
            arrays[name] = labelling.positions(problem, axis, keyword, codes, labels)
        labelled_dims.add(axis.dim)
    return Given(reduced, arrays)


@remembered
def resolve(problem: Problem, keyword: str) -> str:
    """The observed variable or `pm.Data` that a keyword names: in full, without its sub-model, or by its dimension."""
    schema = schema_of(problem)
    names = [*schema.needs, *problem.data]
    if keyword in names:
        return keyword
    axes = schema.indexes | {name: x.categories for name, x in schema.needs.items() if x.categories}
    of_dimension = {name for name, axis in axes.items() if axis.dim == keyword}
    matches = [name for name in names if name in of_dimension or name.endswith(f"::{keyword}")]
    if len(matches) != 1:
        trouble = f"could mean {' or '.join(matches)}" if matches else "is not an observed variable or a pm.Data"
        raise ValueError(f"{keyword} {trouble}. The model has: {', '.join(names)}")
    return matches[0]


@remembered
def label_axis(problem: Problem, name: str) -> Axis | None:
    """The axis whose labels an observed variable or a `pm.Data` holds, if it holds labels."""
    schema = schema_of(problem)
    for observed, needs in schema.needs.items():
        value = problem.description.observed[observed].value
        holds_values = name == observed or (value.kind == "data" and name == value.name)
        if needs.categories and holds_values:
            return needs.categories
    return schema.indexes.get(name)


@remembered
def column_labels(problem: Problem, name: str) -> pd.Index | None:
    """The labels along the second axis of a matrix-shaped input."""
    variable = problem.description.observed.get(name)
    dim = (problem.description.dims.get(name) or (None,))[-1]
    is_vector = variable is not None and variable.event_ndim == 1
    if variable is not None and is_vector and dim not in problem.coords:
        # Each row is a vector, whose elements are labelled as those of its parameters are.
        vectors = [x for x, ndim in zip(variable.inputs, variable.parameter_ndims, strict=False) if ndim and x.ndim]
        dim = next(filter(None, (axis_of(problem, x, x.ndim - 1).dim for x in vectors)), None)
    elif not is_vector and (variable.value.ndim if variable else problem.data[name].ndim) != 2:
        return None
    return problem.index(dim) if dim in problem.coords else None


def in_type_of_data(problem: Problem, name: str, subject: str, numbers: np.ndarray) -> np.ndarray:
    """Numbers as the `pm.Data` of this name needs them. Anywhere but in an index, integers could only overflow."""
    kind = problem.data[name].dtype.kind
    if kind == "b":
        domains.BINARY.require(subject, numbers)
        return numbers.astype(bool)
    if kind in "iu" and name in schema_of(problem).in_indexes and np.all(_fits_an_integer(numbers)):
        return numbers.astype(np.int64)
    return numbers


def _fits_an_integer(numbers: np.ndarray) -> np.ndarray:
    return domains.is_whole(numbers) & (np.abs(numbers) < 2.0**63)


def reads_numbers_as_positions(problem: Problem, keyword: str) -> bool:
    """Whether a keyword picks from labels, of which none is a number."""
    axis = label_axis(problem, resolve(problem, keyword))
    if axis is None or axis.dim is None or axis.dim not in problem.coords:
        return False
    is_declared = len(labelling.declared_labels(problem.description, axis.dim)) > 0
    is_marked = _are_marked_as_labels(problem, axis, keyword)
    return is_declared and not is_marked and not labelling.are_numbers(problem.index(axis.dim))


def _are_marked_as_labels(problem: Problem, axis: Axis, keyword: str) -> bool:
    if keyword in (axis.dim, INDEX_OF_LABELS):
        return True
    if axis.dim != DIMENSION_OF_LABELS or axis.dim not in problem.coords:
        return False
    # Where no label is a number, a number can only be a position.
    return labelling.are_numbers(problem.index(axis.dim))


def _numbers(problem: Problem, name: str, keyword: str, given: object) -> np.ndarray:
    labels = column_labels(problem, name)
    values = entered(keyword, given, by_name=labels is not None or rows_are_elements(problem, name))
    require_order_of_axes(problem, name, keyword, values)
    axes = labelled_axes(values)
    if axes and labels is not None:
        require_not_transposed(keyword, axes, labels)
        if len(axes) > 1 and rows_are_elements(problem, name):
            require_order_of_elements(problem, keyword, axes[0])
        values = _by_column(problem, name, keyword, labels, values)
    elif len(axes) == 2:
        require_no_named_columns(problem, keyword, axes[1])
    require_model_order(problem, name, keyword, values)
    numbers = as_numbers(keyword, as_outcomes(problem, name, keyword, values))
    return in_type_of_data(problem, name, keyword, numbers) if name in problem.data else numbers


def _by_column(problem: Problem, name: str, keyword: str, labels: pd.Index, values: object) -> object:
    """Labelled columns, or one such row, in the order of the model's `labels`. Counts that are left out are zero."""
    given = labelled_axes(values)[-1]
    # pandas numbers columns that have no labels.
    if given.equals(pd.RangeIndex(len(labels))) and not given.isin(labels).all():
        return values

    variable = problem.description.observed.get(name)
    are_counts = variable is not None and law_of(variable) is laws.MULTINOMIAL
    found = labels.get_indexer(given)
    odd = [*given[found < 0], *given[given.duplicated()]]
    if not are_counts:
        odd += list(labels.difference(given, sort=False))
    if odd:
        raise ValueError(f"the columns of {keyword} must be the model's own, and differ at {odd[0]!r}")

    numbers = as_numbers(keyword, values)
    arranged = np.zeros((*numbers.shape[:-1], len(labels)))
    arranged[..., found] = numbers
    return arranged
