"""What is asked of one element of a function, however it is computed."""

from abc import ABC, abstractmethod
from functools import partial

import numpy as np

from bayes_lecture.caching import remembered
from bayes_lecture.distributions.finite import shortest_run
from bayes_lecture.distributions.sliding import Ends, bracket_shortest, narrowed
from bayes_lecture.errors import NoExactSolution


class Line(ABC):
    """The distribution of one number. Every method takes and gives a vector."""

    @property
    @abstractmethod
    def atoms(self) -> tuple[np.ndarray, np.ndarray]:
        """The values that have a probability of their own, in order, and those probabilities."""

    @abstractmethod
    def moment(self, k: int) -> float:
        """The mean for k = 1 and the variance for k = 2, or NaN if it misses the error. It must exist."""

    @abstractmethod
    def cdf(self, x: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def ppf(self, q: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def density(self, x: np.ndarray) -> np.ndarray:
        """Of the part that is not in the atoms."""

    def sharp_density(self, x: np.ndarray) -> np.ndarray:
        """The same with any more work that its error needs, and NaN where that does not help."""
        return self.density(x)

    @abstractmethod
    def mode(self) -> float: ...

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.ppf(rng.random(count))

    def mass_at(self, x: np.ndarray) -> np.ndarray:
        values, masses = self.atoms
        return np.isclose(x[:, None], values, rtol=1e-14, atol=0) @ masses

    @remembered
    def hdi(self, prob: float, error: float) -> tuple[float, float]:
        """The shortest of some intervals, and then the one near it whose ends have the same density."""
        values, masses = self.atoms
        if masses.sum() > 1 - error / 10:
            return shortest_run(values, masses / masses.sum(), prob)
        ends = partial(self._intervals, prob)
        rough = bracket_shortest(ends, np.array([prob]), cells=16)
        if not len(values):
            low, high = self._balanced(ends, rough.start[0], rough.stop[0])
            if not rough.beats(high - low, error):
                return low, high
        lows, highs = ends(narrowed(ends, rough, error))
        return lows.item(), highs.item()

    def _balanced(self, ends: Ends, start: float, stop: float) -> tuple[float, float]:
        for _ in range(3):
            shares = np.linspace(start, stop, 13)
            low, high = map(np.asarray, ends(shares))
            # The width shrinks for as long as the density is higher at the upper end.
            turn = int(np.sum(self.density(high) > self.density(low)))
            near = np.clip([turn - 1, turn], 0, len(shares) - 1)
            start, stop = shares[np.clip([turn - 1, turn + 1], 0, len(shares) - 1)]
        # Where the density drops at once, one step too far makes the interval much longer.
        best = near[np.argmin((high - low)[near])]
        return low[best], high[best]

    def _intervals(self, prob: float, shares_below: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        below = shares_below * (1 - prob)
        low, high = self.ppf(np.ravel([below, below + prob])).reshape(2, *below.shape)
        return low, high


class Constant(Line):
    """An element that depends on no unknown. It is NaN for one that is improper."""

    def __init__(self, value: float) -> None:
        self.value = float(value)

    @property
    def atoms(self) -> tuple[np.ndarray, np.ndarray]:
        return np.array([self.value]), np.ones(1)

    def moment(self, k: int) -> float:
        return self.value if k == 1 else 0 * self.value

    def cdf(self, x: np.ndarray) -> np.ndarray:
        return (x >= self.value) + 0 * self.value

    def ppf(self, q: np.ndarray) -> np.ndarray:
        return np.full(len(q), self.value)

    def density(self, x: np.ndarray) -> np.ndarray:
        return np.zeros(len(x))

    def mode(self) -> float:
        return self.value


def undefined() -> NoExactSolution:
    return NoExactSolution("This quantity is undefined or infinite for some values that the unknowns may well take.")
