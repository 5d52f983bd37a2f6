"""Keywords into validated rows, for `update`, `score` and `predictive`.

Whether a model can take new rows at all is settled once, in `row_proof`. This file checks each batch against that.
"""

from collections.abc import Mapping

import numpy as np

from bayes_lecture.columns import as_numbers
from bayes_lecture.model.graph.description import Variable
from bayes_lecture.model.parameters import EVALUATION_ERRORS
from bayes_lecture.model.problem import Problem, law_of
from bayes_lecture.model.rows.schema import Inputs, Needs, needs_of, schema_of

from .keywords import in_type_of_data, read_keywords
from .reduced import ReducedModel
from .unreduced import Rows

type Arrays = dict[str, np.ndarray]


def add_rows(reduced: ReducedModel, keywords: Mapping[str, object]) -> tuple[ReducedModel, ReducedModel]:
    """The earlier data with any new groups added, and the new rows alone."""
    earlier, batch = read_rows(reduced, keywords)
    per_row = frozenset(key for rows in batch.values() for key, x in rows.inputs.items() if x.ndim)
    return earlier, ReducedModel.of_rows(earlier.problem, batch, per_row)


def read_rows(reduced: ReducedModel, keywords: Mapping[str, object]) -> tuple[ReducedModel, dict[str, Rows]]:
    """The same before the new rows are reduced, which is also what validates their values."""
    given = read_keywords(reduced, keywords)
    problem = given.reduced.problem
    observed = problem.description.observed
    variables = [x for x in observed.values() if _has_values(x, given.arrays)]
    if not variables:
        raise ValueError(f"name an observed variable to give new rows of: {', '.join(observed) or 'there is none'}")

    arrays = _with_observed_data(problem, variables, given.arrays)
    batch = {variable.name: _rows(problem, variable, arrays) for variable in variables}
    used = {key for x in variables for key in (x.name, *x.value.data, *batch[x.name].inputs)}
    _require_only_inputs(problem, given.arrays, used)
    _require_no_stale_values(problem, batch)
    return given.reduced, batch


def inputs_to_predict(
    reduced: ReducedModel, name: str, keywords: Mapping[str, object]
) -> tuple[ReducedModel, Arrays, bool]:
    """The earlier data with any new groups, the inputs of the new rows, and whether those were one bare row."""
    given = read_keywords(reduced, keywords)
    problem = given.reduced.problem
    needs = needs_of(problem, name)
    inputs = _inputs(problem, name, needs.to_predict, given.arrays, needs.bare)
    _require_only_inputs(problem, given.arrays, set(inputs))

    per_row = needs.to_predict.per_row
    are_own_rows = all(np.array_equal(inputs[key], problem.data[key]) for key in per_row)
    is_bare_row = bool(per_row) and all(given.arrays[key].ndim < inputs[key].ndim for key in per_row)
    # A list of another length cannot be about the same members, though one of length 1 would broadcast.
    fits_members = is_bare_row or all(inputs[key].shape == problem.data[key].shape for key in per_row)
    if needs.own_unknowns and not (are_own_rows or (needs.predicts_by_position and fits_members)):
        raise _refusal(name, needs.own_unknowns)
    return given.reduced, inputs, is_bare_row


def require_current(reduced: ReducedModel) -> None:
    """Refuse a solution with added rows, if it would give a Deterministic from the model's first rows alone."""
    if not reduced.later:
        return
    for name, needs in schema_of(reduced.problem).needs.items():
        if needs.outdated and not needs.inputs.obstacle:
            raise _refusal(
                name,
                f"the Deterministic {needs.outdated[0]} is computed from all the rows, which a solution does not keep. "
                "Leave it out of the model, or compute it from an array that is not one of the rows' pm.Data",
            )


def _refusal(name: str, obstacle: str) -> ValueError:
    return ValueError(f"{name} cannot take new rows: {obstacle}")


def _has_values(variable: Variable, arrays: Arrays) -> bool:
    """Values are given under the variable's name, or through all the `pm.Data` that it observes."""
    behind = variable.value.data
    return variable.name in arrays or (bool(behind) and behind <= arrays.keys())


def _with_observed_data(problem: Problem, variables: list[Variable], given: Arrays) -> Arrays:
    """Values that are given under a variable's name also reach whatever reads the `pm.Data` that it observes."""
    arrays = dict(given)
    for variable in variables:
        name, data_name = variable.name, variable.value.name
        if name not in given or variable.value.kind != "data":
            continue
        if data_name not in arrays:
            arrays[data_name] = in_type_of_data(problem, data_name, name, given[name])
        elif not np.array_equal(arrays[data_name], given[name]):
            raise ValueError(f"{name} observes {data_name}, but the two are given different values")
    return arrays


def _rows(problem: Problem, variable: Variable, arrays: Arrays) -> Rows:
    """One variable's new values, with the inputs that go with them."""
    name = variable.name
    needs = schema_of(problem).needs[name]
    implied = () if _states_implied(needs, arrays) else needs.implied
    wanted = needs.inputs if implied else needs.inputs_in_full
    if obstacle := wanted.obstacle or needs.own_unknowns:
        raise _refusal(name, obstacle)

    y = arrays[name] if name in arrays else _computed_values(problem, variable, needs, arrays)
    y = _with_axis_of_rows(variable, needs, y)
    law = law_of(variable)
    if implied and law and law.support:
        # Otherwise a bad count would be reported as a bad total, which the user never gave.
        law.support.require(name, y)

    count = len(y) if y.ndim > variable.event_ndim else None
    rows = Rows(y, _inputs(problem, name, wanted, arrays, needs.bare, count), implied)
    if law is None:
        _require_one_term_each(problem, variable, rows)
    return rows


def _states_implied(needs: Needs, arrays: Arrays) -> bool:
    """Whether a parameter is given, although it would follow from the values."""
    optional = (needs.inputs_in_full.per_row | needs.bare) - needs.inputs.per_row
    return not optional.isdisjoint(arrays)


def _computed_values(problem: Problem, variable: Variable, needs: Needs, arrays: Arrays) -> np.ndarray:
    if variable.value.kind == "data":
        return as_numbers(variable.name, arrays[variable.value.name])
    inputs = _inputs(problem, variable.name, needs.from_value, arrays)
    try:
        values = problem.evaluate(variable.value, inputs)
    except EVALUATION_ERRORS as error:
        raise ValueError(f"{variable.name} cannot be computed from the new rows: {error}") from None
    return as_numbers(variable.name, values)


def _with_axis_of_rows(variable: Variable, needs: Needs, y: np.ndarray) -> np.ndarray:
    """A single row may leave out the axis of rows, and a model of one bare observation may take several."""
    name, own_ndim = variable.name, needs.ndim
    model_has_rows = own_ndim > variable.event_ndim
    if model_has_rows and y.ndim == own_ndim - 1:
        return y[None]
    if y.shape == (0,) and own_ndim > 1:
        raise ValueError(f"{name} has no rows, so give it the shape of its columns: (0, ...)")
    if y.ndim != own_ndim and (model_has_rows or y.ndim != own_ndim + 1):
        raise ValueError(f"{name} has shape {y.shape}, but the model's own values of it have {own_ndim} axes")
    # Several series of length one are just how a table's column arrives, so they do not say "repeat" either.
    if needs.may_be_a_series and (y.ndim == own_ndim or y.shape[-1] == 1):
        raise ValueError(
            f"the values of {name} are one joint observation, which new values could continue or repeat. To continue "
            f"it, solve a model of all the values. To repeat it independently, give them as one row: {name}=[values]"
        )
    return y


def _inputs(
    problem: Problem,
    name: str,
    wanted: Inputs,
    arrays: Arrays,
    bare: frozenset[str] = frozenset(),
    count: int | None = None,
) -> Arrays:
    """The `wanted` inputs for `count` rows, or for as many as they give. One row's value may stand for all."""
    if wanted.obstacle:
        raise _refusal(name, wanted.obstacle)
    if lacking := sorted(wanted.per_row - arrays.keys()):
        keywords = " and ".join(f"{key}=" for key in lacking)
        raise ValueError(f"new rows of {name} also need {keywords}, one value for each row")

    inputs = {key: arrays[key] for key in sorted(wanted.per_row | wanted.shared) if key in arrays}
    if count is None:
        count = max((len(x) for key, x in inputs.items() if x.ndim >= max(problem.data[key].ndim, 1)), default=1)
    for key, x in inputs.items():
        own_shape = problem.data[key].shape
        if key in wanted.per_row or (key in bare and x.ndim == 1):
            one_row = own_shape[1:]
            all_rows = (count, *one_row)
            if x.shape not in (all_rows, one_row):
                raise ValueError(f"{key} has shape {x.shape}, where {count:,} new rows of {name} need {all_rows}")
            inputs[key] = np.broadcast_to(x, all_rows)
        elif own_shape:
            raise ValueError(f"{name} reads all of {key} at once, and not row by row, so new rows cannot set it")
        elif x.ndim:
            raise ValueError(f"{key} is not an input with one value for each row of {name}, so new rows cannot set it")
    return inputs


def _require_one_term_each(problem: Problem, variable: Variable, rows: Rows) -> None:
    """PyMC's log density broadcasts, so parameters that are longer than the new values would count them again."""
    name, y = variable.name, rows.values
    density = problem.description.source.log_density(name, y.ndim, problem.is_resized(name, y.shape))
    try:
        terms = problem.evaluate(density, {**rows.inputs, name: y})
    except EVALUATION_ERRORS as error:
        raise ValueError(f"{name} has shape {y.shape}, which does not fit its parameters: {error}") from None
    if terms.shape != y.shape[: terms.ndim]:
        raise ValueError(f"{name} has shape {y.shape}, which does not fit its parameters: they have {terms.shape}")


def _require_only_inputs(problem: Problem, given: Arrays, used: set[str]) -> None:
    if in_priors := given.keys() & schema_of(problem).in_priors:
        raise ValueError(
            f"{min(in_priors)} feeds a prior, so new rows cannot set it. Solve the model again to change it."
        )
    if unused := given.keys() - used:
        raise ValueError(f"{min(unused)} is given, but the rows in question do not depend on it")


def _require_no_stale_values(problem: Problem, batch: Mapping[str, Rows]) -> None:
    """Where one observed variable feeds another, the graph holds its first values, and not the new ones."""
    for name in batch:
        if stale := batch.keys() & schema_of(problem).needs[name].built_in:
            raise ValueError(
                f"{name} depends on the values of {min(stale)}; observe those through a pm.Data to give both anew"
            )
