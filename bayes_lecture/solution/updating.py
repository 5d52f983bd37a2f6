"""New rows, given as keywords or as a table: the posterior with them, and their score."""

from collections.abc import Mapping

import numpy as np

from bayes_lecture.arguments import Column
from bayes_lecture.data.new_rows import add_rows
from bayes_lecture.data.reduced import ReducedModel
from bayes_lecture.posterior.posterior import Posterior

from . import row_scores
from .score import log_score


def updated(posterior: Posterior, table: object, data: Mapping[str, Column]) -> Posterior:
    earlier, new = _with_rows(posterior.reduced, table, data)
    return Posterior(earlier.merge(new))


def score(posterior: Posterior, table: object, data: Mapping[str, Column], pointwise: bool) -> float | np.ndarray:
    if pointwise:
        return row_scores.of_keywords(posterior, data) if table is None else row_scores.of_table(posterior, table, data)
    earlier, new = _with_rows(posterior.reduced, table, data)
    before = posterior if earlier is posterior.reduced else Posterior(earlier)
    return log_score(before, Posterior(earlier.merge(new)), new)


def _with_rows(reduced: ReducedModel, table: object, data: Mapping[str, Column]) -> tuple[ReducedModel, ReducedModel]:
    """The rows so far, with room for any new groups, and the new rows."""
    if table is None:
        return add_rows(reduced, data)
    # Arrow's readers are slow to import.
    from bayes_lecture.data.streams import add_table
    from bayes_lecture.tables import without_options

    with without_options():
        return add_table(reduced, table, data)
