"""Saves most evaluations of a costly density, without bias.

A polynomial guesses the log density. A node is checked against the density itself only with some chance, and what the
check finds is multiplied by one over that chance. So a weight is right on average however poor the guess is, and the
noise shows in the error like any other. Where guesses have been poor, and in the tails, the chance is 1.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from .target import Target

_MOST_DEGREE = 8
_MOST_TERMS = 1800
# A polynomial may have one term for this much of the cost of a node.
_COST_PER_TERM = 10
_POINTS_PER_TERM = 3
_MOST_POINTS = 6000
_LEAST_CHANCE = 1 / 64
# The chance of a check is this many times the worst miss so far, so that no correction outweighs its node.
_CAUTION = 3.0
# No guess is made where a Normal has less mass than this further out, nor beyond the last few known points.
_OUTERMOST = 1e-5
_WITNESSES = 8
_NUMBERS_AT_ONCE = 2**18


@dataclass(frozen=True)
class Polynomial:
    """In the coordinates that a `centre` and the `inverse` of a frame give."""

    centre: np.ndarray
    inverse: np.ndarray
    degree: int
    coefficients: np.ndarray

    def standardised(self, u: np.ndarray) -> np.ndarray:
        return (u - self.centre) @ self.inverse.T

    def __call__(self, z: np.ndarray) -> np.ndarray:
        pieces = np.array_split(z, len(z) * len(self.coefficients) // _NUMBERS_AT_ONCE + 1)
        return np.concatenate([self.coefficients @ monomials(some, self.degree) for some in pieces])


def monomials(z: np.ndarray, degree: int) -> np.ndarray:
    """As (term, point). Those of each degree are in order of their last axis, so that none is made twice."""
    axes = np.ascontiguousarray(z.T) / 2
    blocks, ends = [np.ones((1, len(z)))], np.ones(len(axes), int)
    for _ in range(degree):
        blocks.append(np.vstack([blocks[-1][:end] * axis for end, axis in zip(ends, axes, strict=True)]))
        ends = ends.cumsum()
    return np.vstack(blocks)


@dataclass(frozen=True)
class Surrogate:
    """Guesses the log density less its `top`. The `chances` of a check rise with the `depths`."""

    polynomial: Polynomial
    top: float
    depths: np.ndarray
    chances: np.ndarray

    @classmethod
    def through(
        cls, u: np.ndarray, heights: np.ndarray, centre: np.ndarray, frame: np.ndarray, terms: int
    ) -> Self | None:
        """From known heights round a peak, with at most so many terms. None if too few of them are near it."""
        inverse, top, ndim = np.linalg.inv(frame), heights.max(), len(centre)
        z = (u - centre) @ inverse.T
        depths = _depths(z, heights - top)
        near = np.flatnonzero(depths < special.gammainccinv(ndim / 2, _OUTERMOST))[-_MOST_POINTS:]
        near = near[np.argsort(depths[near])]
        terms = min(terms, len(near) // _POINTS_PER_TERM)
        degree = max((k for k in range(_MOST_DEGREE + 1) if math.comb(ndim + k, k) <= terms), default=0)
        if degree < 2:
            return None

        # A miss costs least where there are few nodes.
        care = 1 / (1 + (depths[near] / ndim) ** 2)
        wanted = care * (heights[near] - top)
        basis, triangle = np.linalg.qr((care * monomials(z[near], degree)).T)
        along = wanted @ basis
        # What each point's miss would be, had it been left out of the fit.
        misses = np.abs(wanted - basis @ along) / care / (1 - np.vecdot(basis, basis))
        chances = np.clip(_CAUTION * np.maximum.accumulate(misses), _LEAST_CHANCE, 1)
        polynomial = Polynomial(centre, inverse, degree, np.linalg.solve(triangle, along))
        return cls(polynomial, top, depths[near][:-_WITNESSES], chances[_WITNESSES:])

    def guess(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The log density, the depth, and the chance of a check."""
        z = self.polynomial.standardised(u)
        guesses = self.polynomial(z)
        # Far above the top, the polynomial has lost its way.
        depths = np.where(guesses < 1, _depths(z, guesses), np.inf)
        return guesses + self.top, depths, np.append(self.chances, 1)[np.searchsorted(self.depths, depths)]


def _depths(z: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """How far out points are: their fall from the top, or a Normal's if that is more."""
    return np.maximum(np.vecdot(z, z) / 2, -heights)


class Estimator:
    """Unbiased estimates of a density. They are exact until it has `learned` a surrogate."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self._terms = min(target.cost // _COST_PER_TERM, _MOST_TERMS)
        self._surrogate: Surrogate | None = None
        self._known: list[tuple[np.ndarray, np.ndarray]] = []

    @property
    def first_count(self) -> int:
        """How many points a first surrogate needs: enough for a cubic."""
        terms = min(math.comb(self.target.ndim + 3, 3), self._terms)
        return 2 ** math.ceil(math.log2(max(1.5 * _POINTS_PER_TERM * terms, 512)))

    def learn(self, centre: np.ndarray, frame: np.ndarray) -> None:
        """From the heights that were kept. A Normal with this centre and frame should be close to the density."""
        u, heights = map(np.concatenate, zip(*self._known, strict=True))
        self._surrogate = Surrogate.through(u, heights, centre, frame, self._terms)

    @np.errstate(all="ignore")
    def heights(self, u: np.ndarray, lots: np.ndarray, keep: bool = False) -> np.ndarray:
        """The logs of the estimates. Uniform `lots` choose the points to check, whose heights it may `keep`."""

        def exactly(points: np.ndarray) -> np.ndarray:
            heights = self.target.height(points)
            if keep:
                self._known.append((points, heights))
            return heights

        if self._surrogate is None:
            return exactly(u)
        heights, depths, chances = self._surrogate.guess(u)
        is_checked = lots < chances
        found = exactly(u[is_checked])
        corrections = np.zeros(len(u))
        corrections[is_checked] = np.expm1(found - heights[is_checked]) / chances[is_checked]
        # A miss too large to correct shows something that the fit has not met, so all from there outwards is checked.
        is_surprise = (chances < 1) & ~(np.abs(corrections) < 1)
        is_exact = (chances == 1) | (depths > depths[is_surprise].min(initial=np.inf) - 1)
        estimates = heights + np.log1p(corrections)
        estimates[is_checked & is_exact] = found[is_exact[is_checked]]
        estimates[~is_checked & is_exact] = exactly(u[~is_checked & is_exact])
        return estimates
