"""Logistic and Poisson rows, whose likelihood has a short formula in their group's effect, with two derivatives.

A row's log likelihood is count × η − trials × b(η), but for a constant, where η = offset + slope × v. For a Poisson
b is exp, and for a binomial it is log(1 + exp). That is far less work than PyMC's log density.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from .effects import GroupLikelihood

# Beyond this, log(1 + exp(η)) is η.
_STRAIGHT = 36.0


@dataclass(frozen=True)
class CanonicalRows(GroupLikelihood):
    """The arrays are (row, node), or have one column for all nodes. `summing` adds up rows by their `groups`."""

    is_logistic: bool
    groups: np.ndarray
    summing: sparse.csr_array
    counts: np.ndarray
    trials: np.ndarray
    offset: np.ndarray
    slope: np.ndarray

    def at(self, nodes: np.ndarray) -> "CanonicalRows":
        trials = self.trials[:, nodes] if self.trials.shape[1] > 1 else self.trials
        return replace(self, trials=trials, offset=self.offset[:, nodes], slope=self.slope[:, nodes])

    def _by_group(self, values: np.ndarray) -> np.ndarray:
        return (self.summing @ values).T

    def _eta(self, v: np.ndarray) -> np.ndarray:
        eta = v.T[self.groups]
        eta *= self.slope
        eta += self.offset
        return eta

    @cached_property
    def _pull(self) -> np.ndarray:
        """The slope in v of the terms count × η."""
        return self._by_group(self.counts * self.slope)

    def __call__(self, v: np.ndarray) -> np.ndarray:
        eta = self._eta(v)
        if self.is_logistic:
            terms = np.minimum(eta, _STRAIGHT)
            np.log1p(np.exp(terms, out=terms), out=terms)
            np.maximum(terms, eta, out=terms)
        else:
            terms = np.exp(eta, out=eta)
        terms *= self.trials
        return self._pull * v - self._by_group(terms)

    def derivatives(self, v: np.ndarray, spacing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        eta = self._eta(v)
        if self.is_logistic:
            odds = np.exp(np.minimum(eta, 10 * _STRAIGHT))
            failure = 1 / (1 + odds)
            mean = self.trials * odds * failure
            variance = mean * failure
        else:
            mean = variance = self.trials * np.exp(eta)
        return self._by_group((self.counts - mean) * self.slope), -self._by_group(variance * self.slope**2)

    def first_guess(self) -> tuple[np.ndarray, np.ndarray]:
        """One step of least squares on each row's own estimate of η, as a GLM's fit begins."""
        successes, failures = self.counts + 0.5, self.trials - self.counts + 0.5
        if self.is_logistic:
            own, weights = np.log(successes / failures), 1 / (1 / successes + 1 / failures)
        else:
            own, weights = np.log(successes), successes
        precision = 1 + self._by_group(weights * self.slope**2)
        return self._by_group(weights * self.slope * (own - self.offset)) / precision, precision**-0.5
