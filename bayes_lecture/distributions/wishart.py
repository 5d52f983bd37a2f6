"""Distributions of precision and covariance matrices.

Both rest on Bartlett's decomposition: Wishart(nu, I) is A·Aᵀ for a lower triangular A of independent
elements, with A[i,i]² ~ χ²(nu − i) and standard Normals below. It holds for fractional nu, and its
terms stay small when nu is huge.
"""

from typing import ClassVar

import numpy as np

from .base import Distribution
from .gamma import Gamma
from .matrices import cholesky, diagonal, log_determinant, solve_lower, submatrix
from .matrix_elements import InverseWishartElement, WishartElement
from .multivariate import Multivariate
from .record import Shape, parametrised
from .selection import Selection
from .special import LOG_TWO_PI, Values


@parametrised
class _Bartlett(Multivariate):
    nu: Values
    V: np.ndarray

    event_ndim = 2
    own_axes: ClassVar[dict[str, int]] = {"V": 2}

    def _log_density_from(self, factor_of_x: np.ndarray) -> Values:
        raise NotImplementedError

    def _block_nu(self, size: int) -> Values:
        """The degrees of freedom of a square block on the diagonal."""
        raise NotImplementedError

    @property
    def event_shape(self) -> Shape:
        return self.V.shape[-2:]

    @property
    def _dimension(self) -> int:
        return self.V.shape[-1]

    @property
    def _squared_diagonal(self) -> Gamma:
        return Gamma((np.expand_dims(self.nu, -1) - np.arange(self._dimension)) / 2, 0.5)

    def _log_jacobian(self, log_squared_diagonal: Values) -> Values:
        """Of the map from the independent elements to A·Aᵀ."""
        return log_squared_diagonal @ np.arange(self._dimension)[::-1] / 2

    def _standard_log_density(self, triangle: np.ndarray) -> Values:
        squares = diagonal(triangle) ** 2
        below = triangle[..., *np.tril_indices(self._dimension, -1)]
        of_squares = np.sum(self._squared_diagonal._log_density(squares), -1)
        independent = of_squares - (below**2 + LOG_TWO_PI).sum(-1) / 2
        return independent - self._log_jacobian(np.log(squares))

    def _standard_entropy(self) -> Values:
        squares = self._squared_diagonal
        normals = self._dimension * (self._dimension - 1) / 2
        independent = np.sum(squares._entropy(), -1) + normals * (1 + LOG_TWO_PI) / 2
        return independent + self._log_jacobian(squares._log_mean_and_var()[0])

    def _triangles(self, size: Shape, rng: np.random.Generator) -> np.ndarray:
        squares = self._squared_diagonal._rvs((*size, self._dimension), rng)
        below = np.tril(rng.standard_normal(size + self.event_shape), -1)
        return below + np.sqrt(squares)[..., None] * np.eye(self._dimension)

    def _log_density(self, x: np.ndarray) -> Values:
        factor = cholesky(x)
        scales = np.sqrt(diagonal(x))
        lopsided = abs(x - x.mT) > 1e-6 * scales[..., :, None] * scales[..., None, :]
        is_outside = (np.isnan(factor) | lopsided).any((-2, -1))
        return np.where(is_outside, -np.inf, self._log_density_from(factor))

    def _element_parameters(self) -> tuple[Values, Values, Values]:
        roots = np.sqrt(diagonal(self.V))
        on_diagonal = np.eye(self._dimension, dtype=bool)
        scale = np.where(on_diagonal, self.V, roots[..., :, None] * roots[..., None, :])
        return np.expand_dims(self._block_nu(1), (-2, -1)), scale, self.V / scale

    def _marginal(self, events: Selection) -> Distribution:
        if len(events) == 2 and events[0].ndim == 1 and np.array_equal(events[0], events[1]):
            return type(self)(self._block_nu(len(events[0])), submatrix(self.V, events[0]))
        return super()._marginal(events)


class Wishart(_Bartlett):
    """The mean is nu·V."""

    _why_no_mode = "with nu below the dimension plus 1, the density is infinite at every singular matrix"

    def _block_nu(self, size: int) -> Values:
        return self.nu

    def _elementwise(self) -> WishartElement:
        return WishartElement(*self._element_parameters())

    def _log_density_from(self, factor_of_x: np.ndarray) -> Values:
        factor = cholesky(self.V)
        log_volume = (self._dimension + 1) / 2 * log_determinant(factor)
        return self._standard_log_density(solve_lower(factor, factor_of_x)) - log_volume

    def _mode(self) -> Values:
        excess = np.expand_dims(self.nu, (-2, -1)) - self._dimension - 1
        # In one dimension the only singular matrix is 0.
        return np.where((excess < 0) & (self._dimension > 1), np.nan, np.maximum(excess, 0) * self.V)

    def _entropy(self) -> Values:
        return self._standard_entropy() + (self._dimension + 1) / 2 * log_determinant(cholesky(self.V))

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        root = cholesky(self.V) @ self._triangles(size, rng)
        return root @ root.mT


class InverseWishart(_Bartlett):
    """The inverse of Wishart(nu, V⁻¹). In D dimensions the mean is V / (nu − D − 1)."""

    def _block_nu(self, size: int) -> Values:
        return self.nu - (self._dimension - size)

    def _elementwise(self) -> InverseWishartElement:
        return InverseWishartElement(*self._element_parameters())

    def _log_density_from(self, factor_of_x: np.ndarray) -> Values:
        factor = cholesky(self.V)
        log_volume = (self._dimension + 1) * (log_determinant(factor_of_x) - log_determinant(factor) / 2)
        return self._standard_log_density(solve_lower(factor_of_x, factor)) - log_volume

    def _mode(self) -> Values:
        return self.V / (np.expand_dims(self.nu, (-2, -1)) + self._dimension + 1)

    def _entropy(self) -> Values:
        mean_logs, _ = self._squared_diagonal._log_mean_and_var()
        standard = np.sum(mean_logs, -1)
        log_volume = (self._dimension + 1) * (log_determinant(cholesky(self.V)) / 2 - standard)
        return self._standard_entropy() + log_volume

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        root = solve_lower(self._triangles(size, rng), cholesky(self.V).mT)
        return root.mT @ root
