"""How well chains mix: ArviZ's bulk ESS and rank R-hat, and what those overlook."""

from dataclasses import dataclass

import numpy as np
from arviz_stats.base import array_stats
from scipy import special

from bayes_lecture.limits import in_slices

from .uniforms import Uniforms

# Independent chains stay below this much crowding, except by chance.
_CHANCE_CROWDING = 1.3
# How often a right chain may be taken for stuck.
_LEAST_CHANCE = 1e-3


@dataclass(frozen=True, eq=False)
class Mixing:
    """Each array has one entry for each element."""

    ess: np.ndarray
    r_hat: np.ndarray
    """NaN for one chain. Its two halves are still compared, inside its ESS."""
    stuck: np.ndarray
    """Whether some chain never moves, although it should have."""
    independent_draws: np.ndarray
    """The ESS, less what it overlooks: chains that move together, or not at all."""


def mixing_of(values: np.ndarray, uniforms: Uniforms, start_probabilities: np.ndarray) -> Mixing:
    """`values` is (element, chain, draw). `start_probabilities` are those of each chain's first value, or 0."""
    ess, r_hat = ess_and_r_hat(values)
    never_moves = (values == values[..., :1]).all(axis=-1)
    # An unknown that is almost certain rightly stays put. A right chain is taken to try every other draw.
    chance = np.where(never_moves, start_probabilities, 1.0).prod(axis=-1) ** (values.shape[-1] / 2)
    stuck = chance < _LEAST_CHANCE / len(values)
    ess[never_moves.all(axis=-1) & ~stuck] = values[0].size

    worst_crowding = np.ones(len(values))
    for some in in_slices(len(uniforms.values), values[0].size):
        np.maximum.at(worst_crowding, uniforms.element[some], crowding(uniforms.values[some]))
    independent_draws = np.nan_to_num(ess, nan=1.0) / worst_crowding
    return Mixing(ess, r_hat, stuck, np.where(stuck, 1.0, independent_draws))


def ess_and_r_hat(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For (element, chain, draw). Ranking is most of ArviZ's cost, so it is done here, once for both."""
    _, chains, length = values.shape
    # A chain is compared in halves, which leave out the middle one of an odd number of draws.
    kept = np.delete(values, length // 2, axis=-1) if length % 2 else values
    count = kept[0].size
    # Blom's Normal score of every whole and half rank.
    ranks = np.arange(2, 2 * count + 1) / 2
    scores = special.ndtri((ranks - 3 / 8) / (count + 1 / 4))
    ess, r_hat = np.full((2, len(values)), np.nan)
    with np.errstate(all="ignore"):
        for i, x in enumerate(kept):
            bulk = scores[_doubled_ranks(x)]
            ess[i] = array_stats.ess(bulk, method="mean")
            if chains > 1:
                folded = scores[_doubled_ranks(np.abs(x - np.median(x)))]
                r_hat[i] = np.fmax(*array_stats.rhat(np.stack([bulk, folded]), method="split"))
    return ess, r_hat


def _doubled_ranks(x: np.ndarray) -> np.ndarray:
    """Twice each rank from 0, which is still a whole number when ties share their mean rank."""
    _, inverse, ties = np.unique(x, return_inverse=True, return_counts=True)
    doubled = 2 * np.cumsum(ties) - ties - 1
    return doubled[inverse].reshape(x.shape)


def crowding(series: np.ndarray) -> np.ndarray:
    """By what factor chains that move together inflate the variance of their mean. Axes are (..., chain, draw).

    An ESS takes the chains to be independent, which those that share a seed are not.
    """
    within = series.var(axis=-1).mean(axis=-1)
    chains = series.shape[-2]
    of_their_mean = series.mean(axis=-2).var(axis=-1)
    ratio = chains * of_their_mean / np.maximum(within, 1e-20)
    return np.where(ratio > _CHANCE_CROWDING, ratio, 1.0)
