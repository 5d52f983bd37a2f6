"""The distribution of a probability vector."""

from typing import ClassVar

import numpy as np
from scipy import special

from .beta import Beta
from .gamma import Gamma
from .multivariate import Multivariate
from .record import Shape, parametrised
from .special import Values

# Loose enough for a vector that was normalised in single precision.
SIMPLEX_TOLERANCE = 1e-6


def sum_of_others(a: np.ndarray) -> np.ndarray:
    """The total less each element, without the subtraction that would lose a small rest."""
    zero = np.zeros_like(a[..., :1])
    before = np.concatenate([zero, np.cumsum(a[..., :-1], -1)], -1)
    after = np.concatenate([np.cumsum(a[..., :0:-1], -1)[..., ::-1], zero], -1)
    return before + after


@parametrised
class Dirichlet(Multivariate):
    """Independent Gamma(a[k]) variables divided by their sum, which is independent of the result."""

    a: np.ndarray

    own_axes: ClassVar[dict[str, int]] = {"a": 1}
    _why_no_mode = "no concentration is above 1, so the density is flat or has a peak in several corners"

    @property
    def event_shape(self) -> Shape:
        return self.a.shape[-1:]

    def _elementwise(self) -> Beta:
        # A lone category is certain, which is the limit of a Beta as its second shape goes to 0.
        return Beta(self.a, np.maximum(sum_of_others(self.a), 1e-300))

    def _log_density(self, x: np.ndarray) -> Values:
        # The Gammas' density at x, over the density of their sum at 1. This rate keeps every term small.
        total = self.a.sum(-1)
        gammas = Gamma(self.a, np.expand_dims(total, -1))
        parts = np.asarray(gammas._log_density(x))
        off_simplex = (x < 0).any(-1) | (abs(x.sum(-1) - 1) > SIMPLEX_TOLERANCE)
        outside = off_simplex | (parts == -np.inf).any(-1)
        return np.where(outside, -np.inf, parts.sum(-1) - Gamma(total, total)._log_density(1.0))

    def _mode(self) -> Values:
        """Where every uphill path ends.

        A concentration below 1 makes the density infinite on a whole face. Uphill paths still lead to one
        point of it, provided that some concentration is above 1, or that just one is equal to 1.
        """
        pull = np.maximum(self.a - 1, 0)
        corner = (self.a == 1) & ((self.a >= 1).sum(-1, keepdims=True) == 1)
        weights = pull + corner
        return weights / weights.sum(-1, keepdims=True)

    def _entropy(self) -> Values:
        total = self.a.sum(-1)
        log_jacobian = (self.a.shape[-1] - 1) * special.digamma(total)
        return np.sum(Gamma(self.a, 1)._entropy(), -1) - Gamma(total, 1)._entropy() - log_jacobian

    def _rvs(self, size: Shape, rng: np.random.Generator) -> np.ndarray:
        # In logs, as Gamma(a + 1)·U^(1/a): with a tiny concentration all the Gammas underflow to 0.
        shape = size + self.event_shape
        log_gammas = np.log(rng.standard_gamma(self.a + 1, shape)) - rng.standard_exponential(shape) / self.a
        return special.softmax(log_gammas, axis=-1)
