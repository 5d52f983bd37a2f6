"""Independent arms against one baseline, all at once.

With B the baseline, P(X − B ≤ d) is the mean of F(B + d), and P(X / B ≤ r) is that of F(r·B), where F is the arm's
cdf. Over B's Normal scores these are smooth as a rule, and the trapezoid rule then needs only a few dozen nodes.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from bayes_lecture.distributions import Distribution

ERROR = 1e-6
_SCORES = np.linspace(-6, 6, 41)
_WEIGHTS = special.softmax(-(_SCORES**2) / 2)
_COARSE_WEIGHTS = special.softmax(-(_SCORES[::2] ** 2) / 2)
_ONE_SD = special.ndtr(np.array([-1.0, 0.0, 1.0]))
_MOST_STEPS = 10


class Comparison(NamedTuple):
    """Each has a last axis of arms: quantiles of the difference and of the ratio, and the difference's cdf."""

    differences: np.ndarray
    ratios: np.ndarray
    below: np.ndarray


@np.errstate(all="ignore")
def compare_arms(
    arms: Distribution, baseline: Distribution, levels: np.ndarray, cuts: np.ndarray
) -> tuple[Comparison, np.ndarray]:
    """At the quantiles' `levels` and the cdf's `cuts`, with the arms for which all is within the error."""
    quantiles = baseline.ppf(np.append(_ONE_SD, special.ndtr(_SCORES)))
    (low, base, high), nodes = quantiles[:3], quantiles[3:, None, None]
    own_low, own, own_high = arms.ppf(_ONE_SD[:, None])
    sd, own_sd = (high - low) / 2, (own_high - own_low) / 2

    # The differences are in the first rows, and the ratios in the rest. Both start as if they were Normal.
    is_ratio = np.repeat([False, True], len(levels))[:, None]
    targets = np.tile(special.ndtri(levels), 2)[:, None]
    slope = np.where(is_ratio, np.hypot(own_sd, sd * own / base) / base, np.hypot(own_sd, sd))
    x = np.where(is_ratio, own / base, own - base) + targets * slope
    last_x = last_miss = np.nan * x
    for _ in range(_MOST_STEPS):
        cdfs = arms.cdf(np.where(is_ratio, nodes * x, nodes + x))
        miss = special.ndtri(_mean(cdfs)) - targets
        is_found = np.abs(miss) < ERROR / 10
        if is_found.all():
            break
        secant = (x - last_x) / (miss - last_miss)
        slope = np.where(secant > 0, secant, slope)
        last_x, last_miss, x = x, miss, np.where(is_found, x, x - slope * miss.clip(-1, 1))

    at_cuts = arms.cdf(nodes + cuts[:, None])
    is_sound = is_found.all(axis=0) & _has_converged(cdfs) & _has_converged(at_cuts) & (nodes.min() > 0)
    return Comparison(x[: len(levels)], x[len(levels) :], _mean(at_cuts)), is_sound


def _mean(cdfs: np.ndarray, weights: np.ndarray = _WEIGHTS) -> np.ndarray:
    return np.einsum("n,n...->...", weights, cdfs)


def _has_converged(cdfs: np.ndarray) -> np.ndarray:
    """Whether every other node gives the same means."""
    return (np.abs(_mean(cdfs) - _mean(cdfs[::2], _COARSE_WEIGHTS)) < ERROR / 10).all(axis=0)
