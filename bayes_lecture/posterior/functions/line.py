"""What is asked of one element of a function, however it is computed."""

from abc import ABC, abstractmethod

import numpy as np

from bayes_lecture.caching import remembered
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
    def hdi(self, prob: float) -> tuple[float, float]:
        """The shortest of some intervals, and then the one near it whose ends have the same density."""
        shares = np.linspace(0, 1, 17)
        low, high = self._intervals(shares, prob)
        best = int(np.argmin(high - low))
        for _ in range(3):
            shares = np.linspace(shares[max(best - 1, 0)], shares[min(best + 1, len(shares) - 1)], 13)
            low, high = self._intervals(shares, prob)
            if len(self.atoms[0]):
                best = int(np.argmin(high - low))
            else:
                # The width shrinks for as long as the density is higher at the upper end.
                best = min(int(np.sum(self.density(high) > self.density(low))), len(shares) - 1)
        return low[best], high[best]

    def _intervals(self, shares_below: np.ndarray, prob: float) -> list[np.ndarray]:
        below = shares_below * (1 - prob)
        return np.split(self.ppf(np.concatenate([below, below + prob])), 2)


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
