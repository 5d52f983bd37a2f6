"""One small integral for each group at each node, over an effect v that has a standard Normal prior."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

_MOST_STEPS = 60
# This many widths from its top, a log density must have fallen by this much.
_FAR, _LEAST_FALL = 9.0, 7.0
_LONGEST_STEP = 3.0
# The grid is even within about this many widths of the top, and stretches beyond.
_EVEN = 3.5
_UNDERFLOW = -700.0
_SETTLED = 2e-4
_FINER = 3
_RAREST = 1e-9


class GroupLikelihood(ABC):
    """Each group's log likelihood at some nodes, but for a constant. Effects v and all results are (node, group)."""

    blur = 0.0
    """Over how many spacings on either side `derivatives` takes an average."""

    @abstractmethod
    def __call__(self, v: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def at(self, nodes: np.ndarray) -> "GroupLikelihood":
        """The same at some of its nodes, given by their positions."""

    @abstractmethod
    def first_guess(self) -> tuple[np.ndarray, np.ndarray]:
        """Of each posterior's top, and of its width."""

    @abstractmethod
    def derivatives(self, v: np.ndarray, spacing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first and the second."""


@dataclass(frozen=True)
class EffectGrid:
    """The trapezoid rule on `count` points from −`reach` to `reach`, stretched by a sinh.

    A total may halve its step a few times, at the nodes that need it.
    """

    reach: float
    count: int
    halvings: int = 0

    @cached_property
    def t(self) -> np.ndarray:
        return np.linspace(-self.reach, self.reach, self.count)

    @cached_property
    def fine_t(self) -> np.ndarray:
        return np.linspace(-self.reach, self.reach, _FINER * self.count)

    @property
    def step(self) -> float:
        return 2 * self.reach / (self.count - 1)

    @property
    def fine_step(self) -> float:
        return 2 * self.reach / (len(self.fine_t) - 1)

    @cached_property
    def shares_below(self) -> np.ndarray:
        """How much of each point's mass lies below each of `fine_t`, if the density is a sum of sinc functions."""
        return 0.5 + special.sici(np.pi * (self.fine_t - self.t[:, None]) / self.step)[0] / np.pi

    def doubled(self) -> "EffectGrid":
        return EffectGrid(self.reach + 1.5, 2 * self.count, self.halvings)


def _score(probability: np.ndarray) -> np.ndarray:
    """On this scale a cdf is nearly straight."""
    return special.ndtri(np.clip(probability, _RAREST / 1000, 1 - _RAREST / 1000))


def _newton_step(
    likelihood: GroupLikelihood, top: np.ndarray, width: np.ndarray, low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Better values of the last four, and whether all of each node's tops are found. It bisects if it overshoots."""
    spacing = width / 4
    slope, curvature = likelihood.derivatives(top, spacing)
    bend = np.maximum(1 - curvature, 1)
    # Where the likelihood has overflowed, the way back is towards the prior's centre.
    is_clear = np.isfinite(bend)
    step = np.where(is_clear, (slope - top) / bend, -top / 2)
    measured = np.where(is_clear, np.maximum(bend**-0.5, width / 30), width / 4)
    is_found = is_clear & (np.abs(step) < measured / 4) & (measured > width / 4) & (measured < 16 * width)

    low = np.where(step > 0, np.maximum(low, top - likelihood.blur * spacing), low)
    high = np.where(step < 0, np.minimum(high, top + likelihood.blur * spacing), high)
    longest = _LONGEST_STEP * (1 + np.abs(top))
    newton = top + np.clip(step, -longest, longest)
    # Newton's steps stay short on the steep side of an exponential, and can swing to and fro across a logistic.
    is_poor = (np.abs(step) > np.minimum(8 * measured, (high - low) / 2)) | (newton < low) | (newton > high)
    top = np.where(is_poor & np.isfinite(high - low) & ~is_found, (low + high) / 2, newton)
    return np.stack([top, measured, low, high]), is_found.all(axis=1)


class Effects:
    """Each group's posterior at each node, which must be log-concave. Arrays are (node, group)."""

    @np.errstate(all="ignore")
    def __init__(self, likelihood: GroupLikelihood) -> None:
        self._log_likelihood, (top, width) = likelihood, likelihood.first_guess()
        # Each top, its width, and a bracket round it.
        state = np.stack([top, width, np.full_like(top, -np.inf), np.full_like(top, np.inf)])
        nodes, some, self.is_found = np.arange(len(top)), likelihood, np.zeros(len(top), bool)
        for _ in range(_MOST_STEPS):
            state[:, nodes], self.is_found[nodes] = _newton_step(some, *state[:, nodes])
            if self.is_found.all():
                break
            if self.is_found[nodes].mean() > 0.3:
                nodes = np.flatnonzero(~self.is_found)
                some = likelihood.at(nodes)
        self.top, self.width = map(np.asfortranarray, state[:2])
        self._at_top = self._log_density(self.top)
        self._widen()

    def _widen(self) -> None:
        """A group with no failures, under a vast spread, is the prior cut off by a wall. Its bend is the wall's."""
        nodes, some = np.arange(len(self.top)), self._log_likelihood
        while len(nodes):
            top, width = self.top[nodes], self.width[nodes]
            heights = np.maximum(*(some(v) - v**2 / 2 for v in (top - _FAR * width, top + _FAR * width)))
            is_narrow = (heights > self._at_top[nodes] - _LEAST_FALL) & (width < 1) & self.is_found[nodes, None]
            self.width[nodes] = np.where(is_narrow, 2 * width, width)
            nodes = nodes[is_narrow.any(axis=1)]
            some = self._log_likelihood.at(nodes)

    def _log_density(self, v: np.ndarray) -> np.ndarray:
        return self._log_likelihood(v) - v**2 / 2

    def _values(self, t: np.ndarray) -> np.ndarray:
        return self.top + self.width * (_EVEN * np.sinh(t / _EVEN))

    def _masses(self, points: np.ndarray, step: float) -> Iterator[np.ndarray]:
        """At each point, prior × likelihood over the likelihood at the top, but for a factor width × exp(−top²/2)."""
        lengths = step * np.cosh(points / _EVEN) / np.sqrt(2 * np.pi)
        for t, length in zip(points, lengths, strict=True):
            # An overflow leaves NaN, where the density is 0.
            yield length * np.exp(np.fmax(self._log_density(self._values(t)) - self._at_top, _UNDERFLOW))

    @np.errstate(all="ignore")
    def log_integrals(self, grid: EffectGrid) -> np.ndarray:
        """log ∫ prior × likelihood, less the log likelihood at the top."""
        return np.log(self.width * self._totals(grid)) - self.top**2 / 2

    def _totals(self, grid: EffectGrid) -> np.ndarray:
        """Of the masses. The step is halved at the nodes where every other point alone gives a different one."""
        halves = np.zeros((2, *self.top.shape))
        for position, mass in enumerate(self._masses(grid.t, grid.step)):
            halves[position % 2] += mass
        total, change, t, step = halves.sum(axis=0), halves[0] - halves[1], grid.t, grid.step
        for _ in range(grid.halvings):
            nodes = np.flatnonzero((np.abs(change) > _SETTLED * total).any(axis=1))
            if not len(nodes):
                break
            between, step = (t[1:] + t[:-1]) / 2, step / 2
            change[:], t = 0, np.union1d(t, between)
            change[nodes] = sum(self._at(nodes)._masses(between, step)) - total[nodes] / 2
            total += change
        return total

    def _at(self, nodes: np.ndarray) -> "Effects":
        some = copy(self)
        some._log_likelihood = self._log_likelihood.at(nodes)
        some.top, some.width, some._at_top = self.top[nodes], self.width[nodes], self._at_top[nodes]
        return some

    @np.errstate(all="ignore")
    def log_totals(
        self, grid: EffectGrid, log_likelihood: Callable[[np.ndarray], np.ndarray], groups: np.ndarray
    ) -> np.ndarray:
        """log ∫ prior × some other likelihoods, one for each of the `groups`, but for a constant of each group.

        It is NaN where the grid is too short or too coarse for them.
        """
        terms = np.stack([log_likelihood(v) - (v**2 / 2)[:, groups] for v in map(self._values, grid.t)])
        terms -= (highest := np.fmax.reduce(terms))
        np.exp(np.fmax(terms, _UNDERFLOW, out=terms), out=terms)
        lengths, places = np.cosh(grid.t / _EVEN), np.arange(grid.count)
        total, of_even, of_ends = np.tensordot(
            [lengths, lengths * (places % 2 == 0), lengths * np.isin(places, places[[0, -1]])], terms, axes=1
        )
        # The trapezoid rule doubles its digits with its points, so every other point need only be roughly right.
        is_resolved = (np.abs(2 * of_even / total - 1) < 0.01) & (of_ends < 1e-4 * total)
        return np.where(is_resolved & self.is_found[:, None], highest + np.log(total), np.nan)

    @np.errstate(all="ignore")
    def _shares_below(self, grid: EffectGrid) -> Callable[[np.ndarray], np.ndarray]:
        """From positions in `grid.fine_t`, as (..., node, group), to the cdfs there."""
        masses = np.stack([x.ravel() for x in self._masses(grid.t, grid.step)], axis=1)
        below = (masses / masses.sum(axis=1, keepdims=True)) @ grid.shares_below
        below[:, 0], below[:, -1] = 0, 1
        starts = below.shape[1] * np.arange(len(below)).reshape(self.top.shape)
        return lambda positions: below.take(starts + positions)

    @np.errstate(all="ignore")
    def quantiles(self, grid: EffectGrid, levels: np.ndarray) -> np.ndarray:
        """At `levels` of the shape (any, node, group)."""
        below, levels = self._shares_below(grid), np.clip(levels, _RAREST, 1 - _RAREST)
        # Bisection, with one length of bracket for all.
        low, length = np.zeros(levels.shape, int), len(grid.fine_t) - 1
        while half := length // 2:
            low += half * (below(low + half) < levels)
            length -= half
        before, after = _score(below(low)), _score(below(low + 1))
        share = np.fmin(np.fmax((_score(levels) - before) / (after - before), 0), 1)
        return self._values(grid.fine_t[low] + share * grid.fine_step)

    @np.errstate(all="ignore")
    def cdf(self, grid: EffectGrid, v: np.ndarray) -> np.ndarray:
        below, t = self._shares_below(grid), _EVEN * np.arcsinh((v - self.top) / (self.width * _EVEN))
        place = np.clip((t + grid.reach) / grid.fine_step, 0, len(grid.fine_t) - 1)
        low = np.minimum(np.nan_to_num(place).astype(int), len(grid.fine_t) - 2)
        before, after = _score(below(low)), _score(below(low + 1))
        return special.ndtr(before + (place - low) * (after - before))

    @np.errstate(all="ignore")
    def is_log_concave(self) -> bool:
        """Whether the density bends down everywhere near its top and across the prior, and so has no other peak."""
        near = self._values(np.linspace(-10, 10, 61)[:, None, None])
        across = np.broadcast_to(np.linspace(-8, 8, 161)[:, None, None], (161, *self.top.shape))
        for v in (near, across):
            heights = np.stack([self._log_density(each) for each in v]) - self._at_top
            slopes = np.diff(heights, axis=0) / np.diff(v, axis=0)
            # Far below the top, rounding may do anything. A drop to zero from high up is a wall.
            matters = np.maximum(heights[:-2], heights[2:]) > -25
            if np.any(matters & ~(np.diff(slopes, axis=0) * self.width < 1e-3)):
                return False
        return True
