"""The means of many positive functions, each of which may move the mass away from where the map puts the nodes."""

from collections.abc import Callable

import numpy as np
from scipy import special

from .integral import Integral
from .sample import REPLICATES, Sample, error_of_total

type LogsAt = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From points u, and the positions of some functions, to their logs as (point, function). NaN stands for unknown."""

_NUMBERS_AT_ONCE = 2**20
# Beyond this many times the integral's own nodes, it is quicker to fit another map.
_MOST_GROWTH = 8
_MOST_UNKNOWN = 1e-6
# The map need not reach a place whose share of the mass is below this, in logs.
_HIDDEN = -8.0
_WIDTHS_AWAY, _FURTHEST_LOG = 3.0 ** np.arange(2, 11), 6.0


@np.errstate(all="ignore")
def log_means(integral: Integral, logs_at: LogsAt, functions: int) -> np.ndarray:
    """The log of each function's mean, or NaN where that is not known to within the integral's tolerance."""
    found, waiting = np.full(functions, np.nan), np.arange(functions)
    at_outposts = np.full((len(integral.outposts), functions), -np.inf)
    is_alive = integral.outposts.height > -np.inf
    at_outposts[is_alive] = np.nan_to_num(logs_at(integral.outposts.u[is_alive], waiting), nan=-np.inf, posinf=-np.inf)

    # A row's density hardly varies, so most rows need far fewer nodes than the integral does.
    sums, count = _Sums(functions), integral.fewest_count
    most = min(_MOST_GROWTH * len(integral.sample), integral.most_nodes)
    while len(waiting):
        sample = integral.sample_of(count)
        sums.add(sample, logs_at, waiting)
        means, errors = sums.means(sample, waiting)
        gains = at_outposts[:, waiting] - means
        errors = errors + integral.unseen_share(sample, np.exp(np.minimum(gains, 700)))
        errors[_may_raise_an_outpost(integral, gains)] = np.inf
        is_done = errors <= integral.tolerance
        found[waiting[is_done]] = means[is_done]
        # An error falls no faster than the nodes grow.
        waiting = waiting[~is_done & (errors * count < integral.tolerance * most) & (2 * count <= most)]
        count *= 2
    return found


def survey(integral: Integral) -> list[np.ndarray]:
    """The points u without any density, the peaks that the map may pass over, and some far points."""
    sample, outposts = integral.sample, integral.outposts
    is_zero, is_peak = outposts.height == -np.inf, np.arange(len(outposts)) >= len(integral.tails.points)
    is_hidden = is_peak & (outposts.log_mass - sample.log_total < _HIDDEN)
    zeros = np.vstack([sample.u[sample.log_ratios == -np.inf], outposts.u[is_zero]])
    return [zeros, outposts.u[is_hidden & ~is_zero], np.vstack([outposts.u[~is_zero], _along_axes(integral)])]


@np.errstate(all="ignore")
def _along_axes(integral: Integral) -> np.ndarray:
    """Ever further from the top, since the outposts end where the mass does."""
    target = integral.target
    distances = np.multiply.outer(_WIDTHS_AWAY, integral.peaks.widths[0])
    distances = np.where(target.is_logarithmic, np.minimum(distances, _FURTHEST_LOG), distances)
    steps = (distances[:, None] * np.eye(target.ndim)).reshape(-1, target.ndim)
    u = np.unique(integral.typical + np.vstack([steps, -steps]), axis=0)
    return u[target.height(u) > -np.inf]


def _may_raise_an_outpost(integral: Integral, gains: np.ndarray) -> np.ndarray:
    """Whether a function makes a place matter that has next to no mass."""
    log_shares = integral.outposts.log_mass[:, None] - integral.sample.log_total
    # A peak also moves, and gains again as much unless the function outweighs all else there.
    is_peak = np.arange(len(log_shares))[:, None] >= len(integral.tails.points)
    is_raised = np.where(
        is_peak, log_shares + 2 * gains > _HIDDEN, (log_shares < -100) & (log_shares + gains > _HIDDEN)
    )
    return np.any(is_raised & (log_shares < _HIDDEN) & (gains > 1), axis=0)


class _Sums:
    """Over the nodes so far, in logs: each function's sum by replicate, largest term, and unknown mass."""

    def __init__(self, functions: int) -> None:
        self.count = 0
        self.by_replicate = np.full((REPLICATES, functions), -np.inf)
        self.largest, self.unknown = np.full((2, functions), -np.inf)

    def add(self, sample: Sample, logs_at: LogsAt, some: np.ndarray) -> None:
        step = REPLICATES * (_NUMBERS_AT_ONCE // (REPLICATES * len(some)) + 1)
        for start in range(self.count, len(sample), step):
            u, log_ratios = sample.u[start : start + step], sample.log_ratios[start : start + step]
            terms, is_alive = np.full((len(u), len(some)), -np.inf), log_ratios > -np.inf
            terms[is_alive] = logs_at(u[is_alive], some) + log_ratios[is_alive, None]
            if (is_unknown := ~(terms < np.inf)).any():
                unknown = special.logsumexp(np.where(is_unknown, log_ratios[:, None], -np.inf), axis=0)
                self.unknown[some] = np.logaddexp(self.unknown[some], unknown)
                terms[is_unknown] = -np.inf
            largest = terms.max(axis=0)
            shift = np.nan_to_num(largest, neginf=0)
            sums = shift + np.log(np.exp(terms - shift).reshape(-1, REPLICATES, len(some)).sum(axis=0))
            self.by_replicate[:, some] = np.logaddexp(self.by_replicate[:, some], sums)
            self.largest[some] = np.maximum(self.largest[some], largest)
        self.count = len(sample)

    def means(self, sample: Sample, some: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log means, and their errors."""
        totals = special.logsumexp(self.by_replicate[:, some], axis=0)
        of_mass = sample.log_total + np.log(len(sample))
        shares = np.exp(self.by_replicate[:, some] - totals)
        errors = error_of_total(shares - sample.weights.reshape(-1, REPLICATES).sum(axis=0)[:, None])
        # No single node may matter, since the next one like it might have been far heavier.
        errors = np.maximum(errors, 4 * np.exp(self.largest[some] - totals))
        return totals - of_mass, np.where(np.exp(self.unknown[some] - of_mass) < _MOST_UNKNOWN, errors, np.inf)
