"""Which element of an unknown is the largest or the smallest, and what is lost by picking each."""

from contextlib import suppress

import numpy as np
import pandas as pd

from bayes_lecture import limits
from bayes_lecture.arguments import RandomSeed
from bayes_lecture.distributions import Continuous, affine
from bayes_lecture.distributions.elements import quietly
from bayes_lecture.errors import NoExactSolution
from bayes_lecture.posterior.functions.tails import tails_of
from bayes_lecture.posterior.functions.terms import Term, Terms
from bayes_lecture.posterior.functions.ties import may_have_atoms, too_close
from bayes_lecture.posterior.posterior import Posterior

from .draws import names_to_keep
from .largest import BEYOND_FLOATS, rank_independent

MOST_DEPENDENT = 100_000
# Rounding may decide the winner in this share of the draws, which is less than their Monte Carlo error.
_MOST_ROUNDED = 1e-3


def rank(posterior: Posterior, name: str, random_seed: RandomSeed, smallest: bool) -> pd.DataFrame:
    """The smallest is the largest of the negatives."""
    posterior.require_proper()
    problem = posterior.problem
    expression = problem.description.deterministics.get(name)
    shape = posterior.proper_marginal(name).shape if expression is None else problem.evaluate(expression).shape
    labels = problem.labels(name, shape)
    if np.prod(labels.shape) < 2:
        raise ValueError(f"{name} has no groups to rank")
    block = posterior.named_blocks.get(name)
    if block is not None and block.are_independent(name):
        elements = posterior.proper_marginal(name).elementwise()
        assert isinstance(elements, Continuous)
        table = _table(*rank_independent(affine(elements, -1.0, 0.0) if smallest else elements))
    else:
        table = _rank_draws(_draws_to_rank(posterior, name, random_seed, -1.0 if smallest else 1.0))
        if not _has_means(posterior, name):
            table["expected_loss"] = np.nan
    if smallest:
        table = table.rename(columns={"probability_best": "probability_smallest"})
    table.columns.name = f"{'smallest' if smallest else 'largest'} is best"
    if len(labels.dims) > 1:
        return table.set_axis(labels.elements())
    return table.set_axis(pd.Index(labels.coords[0], name=labels.dims[0], tupleize_cols=False))


def _table(probability: np.ndarray, loss: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"probability_best": probability, "expected_loss": loss})


def _has_means(posterior: Posterior, name: str) -> bool:
    """Draws have an average whether or not there is a mean."""
    expression = posterior.problem.description.deterministics.get(name)
    marginal = posterior.marginal(name) if expression is None else posterior.in_named_form(expression)
    with suppress(NoExactSolution), quietly():
        if marginal is not None:
            return bool(np.isfinite(marginal.mean()).all())
        assert expression is not None
        terms = Terms(posterior.problem).every(expression)
        return all(tails_of(term, posterior.functions.scalars.tails).has_moment(1) for term in terms)
    return False


def _draws_needed(posterior: Posterior) -> int:
    """As many as take a second or two. With outer unknowns, each draw is a conditional solve of its own."""
    elements = posterior.problem.layout.size
    limits.require_within("elements that depend on each other", elements, MOST_DEPENDENT, "Rank a smaller model.")
    count = int(np.clip(25_000_000 // elements, 500, 200_000))
    return count if posterior.is_all_named else count // 4


def _draws_to_rank(posterior: Posterior, name: str, random_seed: RandomSeed, sign: float) -> np.ndarray:
    """Exact draws times the sign, as (draw, element), once it is clear that their order means something."""
    problem = posterior.problem
    count = _draws_needed(posterior)
    expression = problem.description.deterministics.get(name)
    sources = {name} if expression is None else expression.unknowns
    names_to_keep(problem, name, count)  # Refuses draws that would not fit in memory.
    # `Solution.draw` would put new groups last, whereas `exact[name]` and the table have them sorted.
    point = posterior.draw(count, np.random.default_rng(random_seed))
    values = point[name] if expression is None else problem.evaluate(expression, point, frozenset(point))
    if not sources:
        values = np.broadcast_to(values, (count, *values.shape))
    draws = sign * values.reshape(count, -1)
    if undefined := np.count_nonzero(np.isnan(draws).any(axis=1)):
        raise ValueError(f"{name} cannot be ranked, since it is NaN in {undefined:,} of {count:,} exact draws")

    # A tie is real in maximum(x, 0). Between draws that have rounded to the end of their range, it is not.
    tied = np.count_nonzero(draws == draws.max(axis=1, keepdims=True), axis=1) > 1
    for source in sources:
        space = problem.layout.spaces[source]
        x = point[source].reshape(count, -1)[tied]
        at_an_end = np.count_nonzero((x <= space.lower) | (x >= space.upper), axis=1)
        if np.count_nonzero(at_an_end > 1) > _MOST_ROUNDED * count:
            raise NoExactSolution(BEYOND_FLOATS)
    if expression is not None and tied.mean() > _MOST_ROUNDED:
        _require_real_ties(Terms(problem).every(expression), draws)
    return draws


def _require_real_ties(terms: list[Term], draws: np.ndarray) -> None:
    """Smooth formulas tie only by rounding, unless they are the same one."""
    distinct = {(x.scalars, draws[:, i].tobytes()): i for i, x in enumerate(terms) if not may_have_atoms(x)}
    is_largest = draws[:, list(distinct.values())] == draws.max(axis=1, keepdims=True)
    if np.mean(np.count_nonzero(is_largest, axis=1) > 1) > _MOST_ROUNDED:
        raise too_close()


def _rank_draws(draws: np.ndarray) -> pd.DataFrame:
    """The table from draws, with each probability's standard error. Elements that tie for the largest share the win.

    The draws are overwritten, since they may take hundreds of megabytes.
    """
    largest = draws.max(axis=1, keepdims=True)
    is_largest = draws == largest
    share = 1 / np.count_nonzero(is_largest, axis=1)
    wins, winners = np.nonzero(is_largest)
    probability, square = (np.bincount(winners, x[wins], draws.shape[1]) / len(draws) for x in (share, share**2))
    error = np.sqrt(np.maximum(square - probability**2, 0) / len(draws))
    loss = np.subtract(largest, draws, out=draws).mean(axis=0)
    return _table(probability, loss).assign(probability_mcse=error)
