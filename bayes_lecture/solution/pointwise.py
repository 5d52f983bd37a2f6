"""Each row's density given the other rows, or given all the rows that a posterior has seen."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import reduce

import numpy as np
import pandas as pd

from bayes_lecture.data.pointwise import Pointwise
from bayes_lecture.data.reduced import ReducedModel
from bayes_lecture.errors import ImproperPosterior, NoExactSolution
from bayes_lecture.model.graph.owners import owners
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.model.problem import law_of
from bayes_lecture.posterior.part import Part
from bayes_lecture.posterior.posterior import Posterior
from bayes_lecture.posterior.row_likelihood import RowLikelihood
from bayes_lecture.progress import shown_if_slow
from bayes_lecture.text.wording import counted

from .score import log_score

# A closed form takes milliseconds, and an integral up to seconds.
_MOST_CLOSED_FORMS, _MOST_INTEGRALS = 20_000, 200


def given_all(posterior: Posterior, variables: Sequence[Pointwise], count: int, are_own: bool = False) -> np.ndarray:
    """log p(row | the posterior's data), for `count` rows that each have terms of all these variables."""

    def solved_again(row: int) -> float:
        new = reduce(ReducedModel.merge, (x.only(_terms_of(x, row, count)).reduced() for x in variables))
        return log_score(posterior, Posterior(posterior.reduced.merge(new)), new)

    return _completed(posterior, _log_means(posterior, variables, count, 1, are_own), solved_again)


def given_the_others(posterior: Posterior, own: Pointwise) -> np.ndarray:
    """log p(term | all other data), for each term of the model's own rows of one variable."""

    def solved_again(row: int) -> float:
        is_own = _terms_of(own, row, own.size)
        try:
            without = _without(posterior, own, is_own)
        except (ImproperPosterior, NoExactSolution) as refusal:
            element = posterior.problem.labels(own.variable.name, own.shape).element(row)
            raise type(refusal)(f"{element} cannot be left out. Without it: {refusal}") from None
        return log_score(without, posterior, own.only(is_own).reduced())

    found = -_log_means(posterior, [own], own.size, -1, are_own=True)
    # If this fails, solving for each row will say which one is the cause.
    with suppress(NotConjugate, ImproperPosterior, NoExactSolution):
        for is_out in _one_of_each_group(posterior, own, np.flatnonzero(np.isnan(found))):
            scores = _log_means(_without(posterior, own, is_out), [own.only(is_out)], own.size, 1, are_own=False)
            found[is_out] = scores[is_out]
    return _completed(posterior, found, solved_again)


def _one_of_each_group(posterior: Posterior, own: Pointwise, rows: np.ndarray) -> Iterator[np.ndarray]:
    """Where groups are independent, a row of each can be left out at once."""
    rule = posterior.part_with(own.variable.parents).rule
    if len(rows) < 2 or (rule.nodes.names and rule.nodes.groups == 1):
        return
    if rule.nodes.names:
        groups = own.groups(rule.nodes.groups_of, own.size).ravel()
    else:
        sets, values = rule.blocks_at(rule.heaviest).independent_sets(), posterior.problem.values
        groups = own.groups(lambda x, inputs: owners(x, values | dict(inputs), sets), own.size).ravel()
    groups = np.broadcast_to(groups, own.size)[rows]
    ranks = pd.Series(groups).groupby(groups).cumcount().to_numpy()
    for rank in range(ranks.max() + 1 if 0 <= groups.min() < groups.max() else 0):
        yield np.isin(np.arange(own.size), rows[ranks == rank])


def _without(posterior: Posterior, own: Pointwise, is_out: np.ndarray) -> Posterior:
    _require_separable(posterior, own, is_out)
    without = Posterior(own.left_out_of(posterior.reduced, is_out))
    without.require_proper()
    if without.method == "cubature" != posterior.method:
        raise NoExactSolution(f"The model needs cubature, whose error of {without.error:.2g} is above this solution's.")
    return without


def _terms_of(pointwise: Pointwise, row: int, count: int) -> np.ndarray:
    return np.arange(pointwise.size) // (pointwise.size // count) == row


def _require_separable(posterior: Posterior, own: Pointwise, is_out: np.ndarray) -> None:
    """A density that a user has written may read one row's value in another row's term."""
    if law_of(own.variable):
        return
    point = posterior.typical_point()
    in_pieces = sum(
        statistic.log_likelihood(point) for some in (is_out, ~is_out) for statistic in own.only(some).reduced()
    )
    if not np.isclose(in_pieces, own.log_densities(point, frozenset()).sum(), rtol=1e-9, atol=1e-9):
        raise NoExactSolution(f"The density of {own.variable.name} reads one row's value in another's term.")


def _log_means(
    posterior: Posterior, variables: Sequence[Pointwise], count: int, power: int, are_own: bool
) -> np.ndarray:
    """From the nodes that the posterior has already, with NaN where those will not do. Parts are independent."""
    by_part: dict[Part, list[Pointwise]] = {}
    for x in variables:
        by_part.setdefault(posterior.part_with(x.variable.parents), []).append(x)
    found, typical = np.zeros(count), posterior.typical_point()
    for part, own in by_part.items():
        rows = RowLikelihood(tuple(own), count, np.arange(count), power, typical, are_own)
        try:
            with np.errstate(all="ignore"):
                found += part.rule.log_means(rows)
        except NotConjugate:
            found[:] = np.nan
    is_missing = np.all([x.is_missing.reshape(count, -1).all(axis=1) for x in variables], axis=0)
    return np.where(is_missing, 0.0, found)


def _completed(posterior: Posterior, found: np.ndarray, solved_again: Callable[[int], float]) -> np.ndarray:
    doubtful = np.flatnonzero(np.isnan(found))
    if len(doubtful) > (most := _MOST_INTEGRALS if posterior.error else _MOST_CLOSED_FORMS):
        # An improper posterior is the likeliest cause, and one row shows it.
        solved_again(doubtful[0])
        raise NoExactSolution(
            f"The model would have to be solved again for each of {len(doubtful):,} rows, which is done for at most "
            f"{most:,}. exact.draw() gives exact draws."
        )
    with shown_if_slow(f"Solving again for {counted(len(doubtful), 'row')}"):
        found[doubtful] = [solved_again(row) for row in doubtful.tolist()]
    return found
