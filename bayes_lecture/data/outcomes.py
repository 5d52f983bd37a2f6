"""A coin's outcomes as labels, such as W and L. They are counted by the reader that `fit` uses for a table."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from bayes_lecture.columns import as_labels
from bayes_lecture.containers import entered
from bayes_lecture.errors import BadInput
from bayes_lecture.model import laws
from bayes_lecture.model.problem import Problem, law_of

# A model remembers its two labels as these coordinates, so that later rows are counted as the first were.
SUCCESS, FAILURE = "success_label", "failure_label"


def read_outcomes(
    subject: str, values: object, success: Hashable = None, failure: Hashable = None
) -> tuple[object, dict[str, list[Hashable]]]:
    """Labels as zeros and ones, with the coordinates that say how. Numbers stay as they are, unless told otherwise."""
    values = entered(subject, values)
    if success is None and failure is None and not _holds_text(values):
        return values, {}
    # Arrow's readers are slow to import.
    from bayes_lecture.tables import Batch, OutcomeReader

    codes, labels = as_labels(subject, values)
    reader = OutcomeReader(subject, *(None if label is None else str(label) for label in (success, failure)))
    rows = Batch({subject: pd.Categorical.from_codes(codes.ravel(), labels)}, range(1, codes.size + 1), skipped=0)
    try:
        [converted] = reader.convert([rows])
    except ValueError as error:
        message = str(error).replace("--success", "the model's success=").replace("--trials", "trials=")
        raise BadInput(message) from None
    learned = {SUCCESS: reader.success, FAILURE: reader.failure}
    numbers = np.reshape(converted.columns[subject], codes.shape)
    return numbers, {dim: [label] for dim, label in learned.items() if label is not None}


def has_outcome_labels(problem: Problem, name: str) -> bool:
    return SUCCESS in problem.coords and _is_bernoulli(problem, name)


def as_outcomes(problem: Problem, name: str, subject: str, values: object) -> object:
    """New values of a Bernoulli, counted as the model's own were. Those of anything else stay as they are."""
    if not _is_bernoulli(problem, name):
        return values
    labels = [str(problem.coords[dim][0]) for dim in (SUCCESS, FAILURE) if dim in problem.coords]
    if labels and not _holds_text(values):
        from bayes_lecture.tables.outcomes import could_be_a_number

        # Beside W and L, a 1 can only be a success. Under success=0 it is not.
        if not any(map(could_be_a_number, labels)):
            return values
    return read_outcomes(subject, values, *labels)[0]


def _is_bernoulli(problem: Problem, name: str) -> bool:
    variable = problem.description.observed.get(name)
    return variable is not None and law_of(variable) is laws.BERNOULLI


def _holds_text(values: object) -> bool:
    try:
        array = np.asarray(values)
    except ValueError:
        return False  # Ragged rows, which are reported when they are read as numbers.
    return array.dtype.kind in "UOT" and any(isinstance(value, str) for value in array.flat)
