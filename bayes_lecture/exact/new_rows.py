"""Keyword arguments into validated rows, for `update`, `score` and `predictive`."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .. import domains
from ..columns import as_labels, as_numbers
from ..graph.rows import RowInputs
from . import groups
from .parameters import EVALUATION_ERRORS
from .problem import Problem, law_of
from .schema import Axis, axis_of, schema_of
from .seen import Seen
from .unreduced import Rows


@dataclass(frozen=True)
class Given:
    """Keywords under the model's own names, as arrays. `seen` has any new groups among them."""

    seen: Seen
    arrays: dict[str, np.ndarray]


def add_rows(seen: Seen, keywords: Mapping[str, Any]) -> tuple[Seen, Seen]:
    """The earlier data with any new groups added, and the new rows alone."""
    given = _read(seen, keywords)
    problem, schema = given.seen.problem, schema_of(given.seen.problem)
    batch, used, per_row = {}, set[str](), set[str]()
    for name, variable in problem.description.observed.items():
        needs = schema.needs[name]
        if name not in given.arrays and not (variable.value.data and variable.value.data <= given.arrays.keys()):
            continue
        implied = (
            needs.implied
            if not (needs.to_predict.per_row | needs.bare) - needs.inputs.per_row & given.arrays.keys()
            else ()
        )
        wanted = needs.inputs if implied else needs.to_predict
        arrays = dict(given.arrays)
        if name in arrays and variable.value.kind == "data":
            arrays.setdefault(variable.value.name, arrays[name])
        if name not in arrays:
            own = _inputs(problem, name, needs.from_value, arrays, frozenset(), None)
            arrays[name] = _evaluated(problem, name, own)
        y = _with_rows(name, arrays[name], needs.ndim, variable.event_ndim)
        if mixed := sorted(variable.value.data & (wanted.shared | schema.in_priors)):
            raise ValueError(f"{name} cannot take new rows: its prior or its other rows are computed from {mixed[0]}")
        if implied and (law := law_of(variable)) and law.support:
            # Otherwise a bad count would be reported as a bad total, which the user never gave.
            law.support.require(name, y)
        rows = len(y) if y.ndim > variable.event_ndim else None
        batch[name] = Rows(y, _inputs(problem, name, wanted, arrays, needs.bare, rows), implied)
        used |= {name, *variable.value.data, *batch[name].inputs}
        per_row |= {key for key, x in batch[name].inputs.items() if x.ndim}
    if not batch:
        raise ValueError(f"name an observed variable to give new rows of: {', '.join(schema.needs) or 'there is none'}")
    _require_used(given, used)
    _require_no_stale_values(problem, list(batch))
    return given.seen, Seen.of_rows(problem, batch, frozenset(per_row))


def inputs_to_predict(seen: Seen, name: str, keywords: Mapping[str, Any]) -> tuple[Seen, dict[str, np.ndarray], bool]:
    """The earlier data with any new groups, the inputs of the new rows, and whether those were one bare row."""
    given = _read(seen, keywords)
    problem = given.seen.problem
    needs = schema_of(problem).needs[name]
    inputs = _inputs(problem, name, needs.to_predict, given.arrays, needs.bare, None)
    _require_used(given, set(inputs))
    per_row = needs.to_predict.per_row
    return (
        given.seen,
        inputs,
        bool(per_row) and all(given.arrays[key].ndim < inputs[key].ndim for key in per_row),
    )


def resolve(problem: Problem, keyword: str) -> str:
    """The observed variable or `pm.Data` that a keyword names: in full, without its sub-model, or by its dimension."""
    schema = schema_of(problem)
    names = [*schema.needs, *problem.data]
    if keyword in names:
        return keyword
    axes = schema.indexes | {name: x.categories for name, x in schema.needs.items() if x.categories}
    matches = [name for name in names if name.endswith(f"::{keyword}") or (name in axes and axes[name].dim == keyword)]
    if len(matches) != 1:
        trouble = f"could mean {' or '.join(matches)}" if matches else "is not an observed variable or a pm.Data"
        raise ValueError(f"{keyword} {trouble}. The model has: {', '.join(names)}")
    return matches[0]


def label_axis(problem: Problem, name: str) -> Axis | None:
    """The axis whose labels an observed variable or a `pm.Data` holds, if it holds labels."""
    schema = schema_of(problem)
    for observed, needs in schema.needs.items():
        value = problem.description.observed[observed].value
        if needs.categories and name in (observed, value.name if value.kind == "data" else None):
            return needs.categories
    return schema.indexes.get(name)


def column_labels(problem: Problem, name: str) -> pd.Index | None:
    """The labels along the second axis of a matrix-shaped input."""
    variable = problem.description.observed.get(name)
    dim = (problem.description.dims.get(name) or (None,))[-1]
    if variable is not None and variable.event_ndim == 1 and dim not in problem.coords:
        vectors = [x for x, ndim in zip(variable.inputs, variable.parameter_ndims, strict=False) if ndim and x.ndim]
        dim = next(filter(None, (axis_of(problem, x, x.ndim - 1).dim for x in vectors)), None)
    elif (variable.value.ndim if variable else problem.data[name].ndim) != 2:
        return None
    return problem.index(dim) if dim in problem.coords else None


def _read(seen: Seen, keywords: Mapping[str, Any]) -> Given:
    schema, arrays = schema_of(seen.problem), dict[str, np.ndarray]()
    for keyword, values in keywords.items():
        name = resolve(seen.problem, keyword)
        if name in arrays:
            raise ValueError(f"{name} is given twice")
        if name in schema.in_priors:
            raise ValueError(f"{keyword} feeds a prior, so new rows cannot set it. Solve the model again to change it.")
        if (axis := label_axis(seen.problem, name)) is None:
            arrays[name] = _numbers(seen.problem, name, keyword, values)
            continue
        codes, labels = as_labels(keyword, values)
        by_dim = keyword in (axis.dim, "by") or _has_numbered_categories(seen.problem, axis)
        labels = groups.own_labels(seen.problem, axis, keyword, codes, labels, by_dim)
        if name not in schema.indexes or axis.dim not in seen.problem.coords:
            arrays[name] = groups.positions(seen.problem, axis, keyword, codes, labels)
            continue
        grown, found = groups.with_groups(seen, str(axis.dim), labels)
        along = (label_axis(seen.problem, key) for key in arrays)
        if grown is not seen and any(other and other.dim == axis.dim for other in along):
            # The new groups have moved the positions that an earlier keyword found.
            return _read(grown, keywords)
        seen, arrays[name] = grown, found[codes]
    return Given(seen, arrays)


def _has_numbered_categories(problem: Problem, axis: Axis) -> bool:
    """A dimension named `category` says that a die's faces are its labels, and not its positions."""
    numbered = axis.dim == "category" and axis.dim in problem.coords
    return numbered and groups.are_numbers(problem.index("category"))


def _numbers(problem: Problem, name: str, keyword: str, values: Any) -> np.ndarray:
    if isinstance(values, Mapping | pd.Series) or hasattr(values, "columns"):
        values = _by_column(problem, name, keyword, values)
    numbers = as_numbers(keyword, values)
    kind = problem.data[name].dtype.kind if name in problem.data else "f"
    if kind == "b":
        domains.BINARY.require(keyword, numbers)
        return numbers.astype(bool)
    # Anywhere but in an index, integers could only overflow.
    return numbers.astype(np.int64) if kind in "iu" and _is_in_index(problem, name, numbers) else numbers


def _is_in_index(problem: Problem, name: str, numbers: np.ndarray) -> bool:
    roots = (x for variable in problem.description.observed.values() for x in variable.inputs)
    indexes = (x for root in roots for node in root.walk() if node.kind == "gather" for x in node.inputs[1:])
    return any(name in x.data for x in indexes) and bool(np.all(domains.is_whole(numbers)))


def _by_column(problem: Problem, name: str, keyword: str, values: Any) -> Any:
    """Labelled columns, or one labelled row, in the model's order. Counts that are left out are zero."""
    labels = column_labels(problem, name)
    given = pd.Index(list(values.columns if hasattr(values, "columns") else values.keys()))
    if labels is None or (
        given.equals(pd.RangeIndex(len(given))) and len(given) == len(labels) and not given.isin(labels).all()
    ):
        return values
    variable = problem.description.observed.get(name)
    counts = variable is not None and getattr(law_of(variable), "name", "") == "Multinomial"
    found = labels.get_indexer(given)
    if np.any(found < 0) or not given.is_unique or (len(given) < len(labels) and not counts):
        odd = given[found < 0].append(labels.difference(given, sort=False)).append(given[given.duplicated()])[0]
        raise ValueError(f"the columns of {keyword} must be the model's own, and differ at {odd!r}")
    numbers = as_numbers(keyword, np.array(list(values.values())).T if isinstance(values, Mapping) else values)
    arranged = np.zeros((*numbers.shape[:-1], len(labels)))
    arranged[..., found] = numbers
    return arranged


def _with_rows(name: str, y: np.ndarray, ndim: int, event_ndim: int) -> np.ndarray:
    """A single row may leave out the axis of rows, and a model of one bare observation may take several."""
    if y.ndim == ndim - 1 >= event_ndim:
        return y[None]
    if y.size == 0 and y.ndim == 1 < ndim:
        raise ValueError(f"{name} has no rows, so give it the shape of its columns: (0, ...)")
    if y.ndim != ndim and not y.ndim - 1 == ndim == event_ndim:
        raise ValueError(f"{name} has shape {y.shape}, but the model's own values of it have {ndim} axes")
    return y


def _evaluated(problem: Problem, name: str, inputs: dict[str, np.ndarray]) -> np.ndarray:
    try:
        return as_numbers(name, problem.evaluate(problem.description.observed[name].value, inputs))
    except EVALUATION_ERRORS as error:
        raise ValueError(f"{name} cannot be computed from the new rows: {error}") from None


def _inputs(
    problem: Problem,
    name: str,
    wanted: RowInputs,
    arrays: Mapping[str, np.ndarray],
    bare: frozenset[str],
    rows: int | None,
) -> dict[str, np.ndarray]:
    if wanted.obstacles:
        raise ValueError(f"{name} cannot take new rows: {wanted.obstacles[0]}")
    if lacking := sorted(wanted.per_row - arrays.keys()):
        raise ValueError(
            f"new rows of {name} also need {' and '.join(f'{key}=' for key in lacking)}, one value for each row"
        )
    inputs = {key: arrays[key] for key in sorted(wanted.per_row | wanted.shared) if key in arrays}
    lengths = [len(x) for key, x in inputs.items() if x.ndim >= max(problem.data[key].ndim, 1)]
    rows = max(lengths, default=1) if rows is None else rows
    for key, x in inputs.items():
        own = problem.data[key].shape
        if key in wanted.per_row or (key in bare and x.ndim == 1):
            if x.shape not in ((rows, *own[1:]), own[1:]):
                raise ValueError(
                    f"{key} has shape {x.shape}, where {rows:,} new rows of {name} need {(rows, *own[1:])}"
                )
            inputs[key] = np.broadcast_to(x, (rows, *own[1:]))
        elif own or x.ndim:
            raise ValueError(f"{key} is not an input with one value for each row of {name}, so new rows cannot set it")
    return inputs


def _require_no_stale_values(problem: Problem, names: list[str]) -> None:
    """Where one observed variable feeds another, the graph holds its first values, and not the new ones."""
    observed = problem.description.observed
    for source, name in itertools.permutations(names, 2):
        value = observed[source].value
        if value.kind != "data" and any(node is value for x in observed[name].inputs for node in x.walk()):
            raise ValueError(
                f"{name} depends on the values of {source}; observe those through a pm.Data to give both anew"
            )


def _require_used(given: Given, used: set[str]) -> None:
    if unused := sorted(given.arrays.keys() - used):
        raise ValueError(f"{unused[0]} is given, but the rows in question do not depend on it")
