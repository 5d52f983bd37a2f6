"""The log predictive density of each held-out row, given the fitted data alone."""

from collections.abc import Mapping

import numpy as np

from bayes_lecture.data.new_rows import read_rows
from bayes_lecture.data.pointwise import Pointwise
from bayes_lecture.data.reduced import ReducedModel
from bayes_lecture.posterior.posterior import Posterior

from .pointwise import given_all


def of_keywords(posterior: Posterior, keywords: Mapping[str, object]) -> np.ndarray:
    """A row is all that the variables have at one position of their first axis."""
    earlier, batch = read_rows(posterior.reduced, keywords)
    problem = earlier.problem
    # Reducing the rows is what validates them.
    ReducedModel.of_rows(problem, batch, frozenset())
    variables = [Pointwise(problem, problem.description.observed[name], rows) for name, rows in batch.items()]
    counts = {x.variable.name: (x.shape or (1,))[0] for x in variables}
    if len(set(counts.values())) > 1:
        lengths = " and ".join(f"{name} has {count:,}" for name, count in counts.items())
        raise ValueError(f"pointwise scores need as many rows of each variable, but {lengths}. Score them apart.")
    if not (count := max(counts.values())):
        return np.zeros(0)
    return given_all(posterior if earlier is posterior.reduced else Posterior(earlier), variables, count)


def of_table(posterior: Posterior, table: object, keywords: Mapping[str, object]) -> np.ndarray:
    """In the table's order, with NaN for a row that `update` would skip."""
    # Arrow's readers are slow to import.
    from bayes_lecture.data.streams import add_table
    from bayes_lecture.tables import is_partitioned, without_options

    runs: list[tuple[np.ndarray, np.ndarray]] = []

    def score(positions: np.ndarray, own: Mapping[str, object]) -> None:
        runs.append((positions, of_keywords(posterior, own)))

    with without_options():
        # The result has a number for each row, so it must fit in memory anyway.
        whole = table.compute() if is_partitioned(table) else table
        _, new = add_table(posterior.reduced, whole, keywords, shown=score)
    found = np.full(new.skipped + sum(len(positions) for positions, _ in runs), np.nan)
    for positions, scores in runs:
        found[positions] = scores
    return found
