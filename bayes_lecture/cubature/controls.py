"""Control variates: the expectation of a smooth function that is known only at the first few nodes of a sample.

Polynomials are cheap at every node. So the whole sample integrates a polynomial that is close to the function, and the
few nodes integrate only what that leaves.
"""

import math

import numpy as np

from .sample import REPLICATES, Sample
from .surrogate import monomials

_NODES_PER_TERM = 12
_MOST_TERMS = 60
# Further out than about this many sds, the polynomials level off.
_REACH = 4.0


class Controls:
    """For the first `count` nodes of the `whole` sample, which a Normal with this centre and frame is close to."""

    def __init__(self, whole: Sample, count: int, centre: np.ndarray, frame: np.ndarray) -> None:
        self._whole, self._few, ndim = whole, whole.first(count), len(centre)
        most = min(count // _NODES_PER_TERM, _MOST_TERMS)
        degree = max(k for k in range(5) if math.comb(ndim + k, k) <= most)
        z = (whole.u - centre) @ np.linalg.inv(frame).T
        terms = monomials(_REACH * np.tanh(z / _REACH), degree).T
        self._terms, self._sums = terms[:count].copy(), whole.replicate_sums(terms)
        # Each half of the replicates uses the other's fit, since a fit to its own nodes would hide its error.
        roots = np.sqrt(self._few.weights)
        self._fits = [np.linalg.pinv(roots[half::2, None] * self._terms[half::2]) * roots[half::2] for half in (1, 0)]

    def mean(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As `Sample.mean`."""
        residuals = np.where(self._few.weights[:, None] > 0, values, 0.0)
        fits = [fit @ residuals[half::2] for half, fit in zip((1, 0), self._fits, strict=True)]
        sums = np.empty((REPLICATES, values.shape[1]))
        for half, coefficients in enumerate(fits):
            residuals[half::2] -= self._terms[half::2] @ coefficients
            sums[half::2] = self._sums[half::2] @ coefficients
        return self._whole.from_replicates(sums + self._few.replicate_sums(residuals))
