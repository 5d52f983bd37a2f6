"""One small integral for each group at each node, over an effect v that has a standard Normal prior."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

type GroupLikelihood = Callable[[np.ndarray], np.ndarray]
"""From an effect for each (node, group) to each group's log likelihood."""

_MOST_STEPS = 30
_LONGEST_STEP = 3.0
# The grid is even within about this many widths of the top, and stretches beyond.
_EVEN = 3.5
_FINER = 3
_MOST_SCORE = 7.0


@dataclass(frozen=True)
class EffectGrid:
    """The trapezoid rule on `count` points from −`reach` to `reach`, stretched by a sinh."""

    reach: float
    count: int

    @cached_property
    def t(self) -> np.ndarray:
        return np.linspace(-self.reach, self.reach, self.count)

    @cached_property
    def fine_t(self) -> np.ndarray:
        return np.linspace(-self.reach, self.reach, _FINER * self.count)

    @property
    def step(self) -> float:
        return 2 * self.reach / (self.count - 1)

    @cached_property
    def shares_below(self) -> np.ndarray:
        """How much of each point's mass lies below each of `fine_t`, if the density is a sum of sinc functions."""
        return 0.5 + special.sici(np.pi * (self.fine_t - self.t[:, None]) / self.step)[0] / np.pi

    def doubled(self) -> "EffectGrid":
        return EffectGrid(self.reach + 1.5, 2 * self.count)


def _newton_step(
    log_likelihood: GroupLikelihood, top: np.ndarray, width: np.ndarray, low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Better values of the last four, and whether all of each node's tops are found. It bisects if it overshoots."""
    spacing = width / 4
    before, here, after = (log_likelihood(v) - v**2 / 2 for v in (top - spacing, top, top + spacing))
    bend = np.maximum((2 * here - before - after) / spacing**2, 1)
    # Where the likelihood has overflowed, the way back is towards the prior's centre.
    is_clear = np.isfinite(bend)
    step = np.where(is_clear, (after - before) / (2 * spacing * bend), -top / 2)
    measured = np.where(is_clear, np.maximum(bend**-0.5, width / 30), width / 4)
    is_found = is_clear & (np.abs(step) < measured / 2) & (measured > width / 4) & (measured < 16 * width)

    low = np.where(step > 0, np.maximum(low, top - spacing), low)
    high = np.where(step < 0, np.minimum(high, top + spacing), high)
    longest = _LONGEST_STEP * (1 + np.abs(top))
    newton = top + np.clip(step, -longest, longest)
    # Newton's steps stay short on the steep side of an exponential, and can swing to and fro across a logistic.
    is_poor = (np.abs(step) > np.minimum(8 * measured, (high - low) / 2)) | (newton < low) | (newton > high)
    top = np.where(is_poor & np.isfinite(high - low) & ~is_found, (low + high) / 2, newton)
    return np.stack([top, measured, low, high]), is_found.all(axis=1)


class Effects:
    """Each group's posterior at each node, which must be log-concave. Arrays are (node, group).

    `likelihood_at` gives the likelihood at some of the nodes, from their positions.
    """

    @np.errstate(all="ignore")
    def __init__(self, likelihood_at: Callable[[np.ndarray], GroupLikelihood], shape: tuple[int, int]) -> None:
        nodes = np.arange(shape[0])
        self._log_likelihood = log_likelihood = likelihood_at(nodes)
        # Each top, its width, and a bracket round it.
        state = np.multiply.outer([0, 0.3, -np.inf, np.inf], np.ones(shape))
        self.is_found = np.zeros(shape[0], bool)
        for _ in range(_MOST_STEPS):
            state[:, nodes], self.is_found[nodes] = _newton_step(log_likelihood, *state[:, nodes])
            if self.is_found.all():
                break
            if self.is_found[nodes].mean() > 0.3:
                nodes = np.flatnonzero(~self.is_found)
                log_likelihood = likelihood_at(nodes)
        self.top, self.width = state[:2]

    def _log_density(self, v: np.ndarray) -> np.ndarray:
        return self._log_likelihood(v) - v**2 / 2

    def _values(self, t: np.ndarray) -> np.ndarray:
        return self.top + self.width * _EVEN * np.sinh(t / _EVEN)

    @np.errstate(all="ignore")
    def _masses(self, grid: EffectGrid) -> np.ndarray:
        """Prior × likelihood over the likelihood at the top, as (point, node, group), but for a factor exp(−top²/2)."""
        at_top = self._log_density(self.top)
        densities = np.stack([np.exp(self._log_density(self._values(t)) - at_top) for t in grid.t])
        lengths = grid.step * np.cosh(grid.t / _EVEN)[:, None, None] * self.width
        return np.nan_to_num(densities, posinf=np.inf) * lengths / np.sqrt(2 * np.pi)

    @np.errstate(all="ignore")
    def log_integrals(self, grid: EffectGrid) -> np.ndarray:
        """log ∫ prior × likelihood, less the log likelihood at the top."""
        return np.log(self._masses(grid).sum(axis=0)) - self.top**2 / 2

    @np.errstate(all="ignore")
    def log_totals(self, grid: EffectGrid, log_likelihood: GroupLikelihood, groups: np.ndarray) -> np.ndarray:
        """log ∫ prior × some other likelihoods, one for each of the `groups`, but for a constant of each group.

        It is NaN where the grid is too short or too coarse for them.
        """
        terms = np.stack([log_likelihood(v) - v[:, groups] ** 2 / 2 for v in map(self._values, grid.t)])
        highest = np.fmax.reduce(terms)
        terms = np.nan_to_num(np.exp(terms - highest)) * np.cosh(grid.t / _EVEN)[:, None, None]
        total = terms.sum(axis=0)
        # The trapezoid rule doubles its digits with its points, so every other point need only be roughly right.
        is_resolved = (np.abs(2 * terms[::2].sum(axis=0) / total - 1) < 0.01) & (terms[0] + terms[-1] < 1e-4 * total)
        return np.where(is_resolved & self.is_found[:, None], highest + np.log(total), np.nan)

    @np.errstate(all="ignore")
    def _scores(self, grid: EffectGrid) -> tuple[np.ndarray, np.ndarray]:
        """The Normal scores of the cdfs at `grid.fine_t`, which are nearly straight, as (node × group, point).

        Each row is raised above the one before, by the second result, so that one search serves them all.
        """
        masses = self._masses(grid).reshape(grid.count, -1).T
        below = np.nan_to_num(masses / masses.sum(axis=1, keepdims=True)) @ grid.shares_below
        below[:, 0], below[:, -1] = 0, 1
        scores = special.ndtri(np.maximum.accumulate(np.clip(below, 0, 1), axis=1))
        raised = 3 * _MOST_SCORE * np.arange(len(below))[:, None]
        return np.clip(scores, -_MOST_SCORE, _MOST_SCORE) + raised, raised

    def quantiles(self, grid: EffectGrid, levels: np.ndarray) -> np.ndarray:
        """At `levels` of the shape (any, node, group)."""
        scores, raised = self._scores(grid)
        wanted = np.clip(special.ndtri(levels.reshape(len(levels), -1).T), -6, 6) + raised
        t = np.interp(wanted, scores.ravel(), np.tile(grid.fine_t, len(scores)))
        return self._values(t.T.reshape(levels.shape))

    def cdf(self, grid: EffectGrid, v: np.ndarray) -> np.ndarray:
        scores, raised = self._scores(grid)
        t = _EVEN * np.arcsinh((v - self.top) / (self.width * _EVEN))
        places = np.interp(t.ravel(), grid.fine_t, np.arange(scores.shape[1])) + scores.shape[1] * np.arange(
            len(scores)
        )
        return special.ndtr(np.interp(places, np.arange(scores.size), (scores - raised).ravel())).reshape(v.shape)

    @np.errstate(all="ignore")
    def is_log_concave(self) -> bool:
        """Whether the density bends down everywhere near its top and across the prior, and so has no other peak."""
        near = self._values(np.linspace(-10, 10, 61)[:, None, None])
        across = np.broadcast_to(np.linspace(-8, 8, 161)[:, None, None], (161, *self.top.shape))
        for v in (near, across):
            heights = np.stack([self._log_density(each) for each in v]) - self._log_density(self.top)
            slopes = np.diff(heights, axis=0) / np.diff(v, axis=0)
            # Far below the top, rounding may do anything. A drop to zero from high up is a wall.
            matters = np.maximum(heights[:-2], heights[2:]) > -25
            if np.any(matters & ~(np.diff(slopes, axis=0) * self.width < 1e-3)):
                return False
        return True
