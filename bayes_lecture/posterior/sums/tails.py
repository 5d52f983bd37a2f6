"""Where the sum over an unknown without an upper end may stop.

What is left out is at most the prior's tail times the highest that the likelihood can be.
"""

import math
from collections.abc import Callable

import numpy as np

from bayes_lecture.conjugate.statistics import LinearRows, Statistic
from bayes_lecture.data.unreduced import KeptRows
from bayes_lecture.model import laws
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.model.problem import Problem, law_of
from bayes_lecture.posterior.rule import Rule
from bayes_lecture.posterior.submodel import Submodel

from .abundance import counts_in
from .states import LEFT_OUT, MOST_STATES, States, span_of

LOG_TAIL = math.log(LEFT_OUT)

# The tail is judged against the sum so far, which can be far too small at first.
_GROWTH = 3


def far_enough[Solved: Rule](submodel: Submodel, solve: Callable[[Submodel], Solved]) -> Solved:
    """Solves the model, with ever longer sums until what they leave out is negligible."""
    if not unbounded(submodel) or counts_in(submodel):
        return solve(submodel)
    highest, reach = highest_log_likelihood(submodel), reach_for(submodel, LOG_TAIL)
    while True:
        rule = solve(Submodel(submodel.reduced, submodel.names, reach))
        at_most = {name: _GROWTH * last for name, last in reach.items()}
        needed = reach_for(submodel, LOG_TAIL + rule.log_normaliser - highest, at_most)
        if all(needed[name] <= last for name, last in reach.items()):
            return rule
        reach = {name: max(last, needed[name]) for name, last in reach.items()}


def unbounded(submodel: Submodel) -> list[str]:
    problem = submodel.problem
    discrete = (name for name, variable in submodel.unknowns.items() if variable.discrete)
    return [name for name in discrete if np.isinf(problem.evaluate(span_of(problem, name).upper)).any()]


def reach_for(submodel: Submodel, log_tail: float, at_most: dict[str, int] | None = None) -> dict[str, int]:
    """For each unbounded unknown, a value past which the prior has no more than this log probability."""
    problem, names = submodel.problem, unbounded(submodel)
    discrete = [name for name, variable in submodel.unknowns.items() if variable.discrete]
    reach: dict[str, int] = {}
    for name in names:
        parents = problem.description.unknowns[name].parents
        if continuous := sorted(parents - set(discrete)):
            raise NotConjugate(f"{name} has no upper end, and its tail depends on {continuous[0]}")
        ancestors = problem.ancestors(name) - {name}
        given = States(problem, [x for x in discrete if x in ancestors], reach).every
        last = int(np.max(problem.values[name])) + 8
        limit = (at_most or {}).get(name, last + MOST_STATES)
        while last < limit and not _log_tail(problem, name, given, last) <= log_tail - math.log(len(names)):
            last += last // 8 + 1
        reach[name] = last
    return reach


def _log_tail(problem: Problem, name: str, given: dict[str, np.ndarray], last: int) -> float:
    """A bound on log P(some element > last), whatever the state of the unknowns that the prior is `given`.

    From k to k + 1, a Poisson's or a negative binomial's probability changes by a factor (k + n) / (k + 1) × a
    constant, or by less and less. No later factor is above the next one × (k + 1) / k, so the tail is below a
    geometric series.
    """
    shape = problem.shapes[name]
    first, second = (
        problem.evaluate(problem.log_density(name), given | {name: np.full(shape, k)}, frozenset(given))
        for k in (last + 1, last + 2)
    )
    with np.errstate(all="ignore"):
        ratio = np.exp(second - first) * (last + 2) / (last + 1)
        bounds = np.where(ratio < 1, first - np.log1p(-ratio), np.inf)
    # A probability of zero ends the tail, unless the values have yet to begin.
    lower = problem.evaluate(span_of(problem, name).lower, given, frozenset(given))
    has_ended = (first == -np.inf) & (last >= np.max(lower))
    return float(np.where(has_ended, -np.inf, bounds).max(initial=-np.inf) + math.log(max(math.prod(shape), 1)))


def highest_log_likelihood(submodel: Submodel) -> float:
    """A bound on log p(data | discrete unknowns) that holds in every state."""
    name, source = unbounded(submodel)[0], submodel.problem.description.source
    unshown = f"{name} has no upper end, and its tail cannot be shown to be small"
    if submodel.maybe_improper or not all(map(source.is_pymcs_own, submodel.unknowns)):
        raise NotConjugate(f"{unshown} under a flat prior, a Potential or a CustomDist")
    total = 0.0
    for observed, variable in submodel.observed.items():
        # A probability is at most 1.
        if not (variable.discrete and source.is_pymcs_own(observed)):
            peaks = [_log_peak(statistic) for statistic in submodel.reduced.statistics.get(observed, ())]
            if not np.isfinite(peaks).all():
                raise NotConjugate(f"{unshown}, since the density of {observed} has no known bound")
            total += sum(peaks)
    return total


def _log_peak(statistic: Statistic) -> float:
    """Normal rows with known noise are highest where every residual is zero. Other rows get no bound."""
    if isinstance(statistic, LinearRows) and statistic.view is None:
        return statistic.constant
    if not isinstance(statistic, KeptRows) or law_of(statistic.variable) is not laws.NORMAL:
        return math.inf
    _, sigma = statistic.variable.inputs
    if sigma.unknowns:
        return math.inf
    peaks = (
        np.where(np.isnan(rows.values), 0.0, -np.log(statistic.problem.evaluate(sigma, rows.inputs) * math.tau**0.5))
        for rows in statistic.batches
    )
    return float(sum(map(np.sum, peaks)))
