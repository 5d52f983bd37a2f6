"""Which part of a density to show, when it may be spiked, U-shaped or heavy-tailed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import SupportsFloat

import numpy as np

from bayes_lecture.distributions import Distribution, Mixture
from bayes_lecture.posterior.functions.distribution import Derived
from bayes_lecture.text.wording import number

_POINTS = 300
# Context may widen the view by this much before the density itself becomes too thin to read.
_MOST_WIDENING = 5
# The share of the view, beside an infinite density, that is allowed to run off the top.
_SPIKE = 0.01
_MOST_ATOMS = 3


@dataclass(frozen=True)
class Window:
    low: float
    high: float

    @classmethod
    def of(cls, distribution: Distribution) -> "Window":
        """Nearly all the mass, except that a heavy tail is cut short, though never before the mean."""
        first, low, high, last = distribution.ppf(np.array([0.001, 0.1, 0.9, 0.999]))
        mean = distribution.mean()
        reach = 1.5 * (high - low)
        if np.isfinite(mean):
            reach = max(reach, 2 * (mean - high), 2 * (low - mean))
        low, high = np.clip([max(first, low - reach), min(last, high + reach)], -1e300, 1e300)
        least = max(abs(low) * 1e-12, 1e-200)
        if not high - low > least:
            low, high = low - max(least, 1e-3), high + max(least, 1e-3)
        return cls(float(low), float(high))

    @classmethod
    def between(cls, low: SupportsFloat, high: SupportsFloat) -> "Window":
        return cls(float(low), float(high))

    @classmethod
    def around(cls, windows: Sequence["Window"]) -> "Window":
        return cls(min(x.low for x in windows), max(x.high for x in windows))

    @property
    def width(self) -> float:
        return self.high - self.low

    def with_context(self, others: Sequence["Window"]) -> "Window":
        """Widened to take in each of the `others` that is near enough."""
        view = self
        for other in others:
            wider = Window.around([view, other])
            if np.isfinite(other.width) and wider.width <= _MOST_WIDENING * self.width:
                view = wider
        return view

    def padded(self, lower: SupportsFloat = -np.inf, upper: SupportsFloat = np.inf) -> "Window":
        """With a margin, but none beyond the bounds."""
        margin = 0.06 * self.width
        low = max(self.low - margin, min(float(lower), self.low))
        high = min(self.high + margin, max(float(upper), self.high))
        return Window(low, high)

    def holds(self, x: np.ndarray | float) -> np.ndarray | bool:
        return (self.low <= x) & (x <= self.high)

    def points(self, count: int = _POINTS) -> np.ndarray:
        return np.linspace(self.low, self.high, count)


@dataclass(frozen=True, eq=False)
class Curve:
    """A density across a view. `peak` is the height worth showing, and `remarks` say what that leaves out."""

    x: np.ndarray
    y: np.ndarray
    peak: float
    remarks: list[str]

    @classmethod
    def of(cls, distribution: Distribution, view: Window) -> "Curve":
        ends = np.array([end for end in distribution.support() if view.holds(end)])
        near = _SPIKE * view.width
        # Points on both sides of an end of the support make a jump there vertical.
        beside_ends = [ends - near / 1e4, ends + near / 1e4]
        x = np.concatenate([view.points(), Window.of(distribution).points(), *beside_ends])
        x = np.unique(x[view.holds(x)])
        # A picture needs no digits in the far tails.
        y = np.exp(distribution.log_density(x))
        remarks = []
        clear = np.isfinite(y)
        for end in ends[np.isinf(distribution.pdf(ends))]:
            clear &= np.abs(x - end) >= near
            share = distribution.cdf(end + near) - distribution.cdf(end - near)
            remarks.append(f"Infinite at {number(end)}, with {share:.0%} of the mass within {near:.2g}.")
        for place, share in _spikes(distribution, x):
            clear &= np.abs(x - place) >= 2 * np.diff(x).max()
            remarks.append(f"{share:.0%} of the mass is in a spike at {number(place, view.width)}, too narrow to draw.")
        for place, share in _heaviest_atoms(distribution):
            remarks.append(f"{share:.0%} of the mass is at exactly {number(place)}.")
        outside = distribution.cdf(view.low) + distribution.sf(view.high)
        if outside >= 0.01:
            remarks.append(f"{outside:.0%} of the mass lies outside this range.")
        if not remarks and y.max() * view.width < 0.5:
            remarks.append(f"The mass is at {number(distribution.median())}, in a spike too narrow to draw.")
        peak = float(y[clear].max(initial=0)) or 1 / view.width
        return cls(x, np.minimum(y, 1e3 * peak), peak, remarks)


def _heaviest_atoms(distribution: Distribution) -> list[tuple[float, float]]:
    atoms = distribution.point_masses() if isinstance(distribution, Derived) else []
    return [(place, share) for place, share in sorted(atoms, key=lambda x: -x[1])[:_MOST_ATOMS] if share >= 0.005]


def _spikes(distribution: Distribution, x: np.ndarray) -> list[tuple[float, float]]:
    """The place and the weight of each component of a mixture that falls between the points x."""
    if not isinstance(distribution, Mixture):
        return []
    low, middle, high = distribution.components.ppf(np.array([[0.05], [0.5], [0.95]]))
    is_spike = (high - low < np.diff(x).max() / 10) & (x[0] <= middle) & (middle <= x[-1])
    cells = np.searchsorted(x + np.diff(x).max() / np.pi, middle)
    found = [(cells == cell) & is_spike for cell in np.unique(cells[is_spike])]
    spikes = [(float(middle[own].mean()), float(distribution.weights[own].sum())) for own in found]
    return [(place, share) for place, share in spikes if share >= 0.005]
