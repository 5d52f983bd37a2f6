"""The joint log predictive density of held-out rows."""

import math

from bayes_lecture.data.reduced import ReducedModel
from bayes_lecture.errors import ImproperPosterior
from bayes_lecture.posterior.posterior import Posterior

# Past this, the difference of two log evidences has fewer than nine decimals.
_LARGE_EVIDENCE = 1e6


def log_score(before: Posterior, after: Posterior, new: ReducedModel) -> float:
    """log p(new rows | earlier rows), from the posteriors without and with them."""
    _require_proper_where_touched(before, new)
    score = _difference(before, after, new)
    if math.isnan(score):
        raise ValueError("these rows cannot be scored: their squares or sums are too large for floating point")
    return score


def _difference(before: Posterior, after: Posterior, new: ReducedModel) -> float:
    if abs(before.log_normaliser) < _LARGE_EVIDENCE:
        return after.log_normaliser - before.log_normaliser
    # At any point, p(new rows) = their likelihood × the density before / the density after. These terms stay small.
    point = after.typical_point()
    log_likelihood = sum(statistic.log_likelihood(point) for statistic in new)
    return float(log_likelihood + before.log_density(point) - after.log_density(point))


def _require_proper_where_touched(before: Posterior, new: ReducedModel) -> None:
    """An improper group that gets no rows is the same on both sides, and cancels."""
    problem = before.problem
    for name, space in problem.layout.spaces.items():
        improper, reason = before.improper(name)
        if not improper.any():
            continue
        new_rows = sum(statistic.rows_behind(name) for statistic in new if name in statistic.unknowns)
        touched = improper & (new_rows > 0)
        if touched.any():
            where = problem.labels(name).some(touched.reshape(touched.shape + (1,) * space.whole_ndim))
            raise ImproperPosterior(f"These rows cannot be scored: the posterior of {where} is improper: {reason}")
