"""The multivariate Normal and Student-t."""

from typing import ClassVar

import numpy as np

from .base import Distribution
from .matrices import cholesky, diagonal, log_determinant, squared_distance, submatrix
from .multivariate import Multivariate
from .normal import Normal, StudentT, student_entropy, student_log_density
from .record import Shape, parametrised
from .selection import Selection
from .special import LOG_TWO_PI, Values


class _Elliptical(Multivariate):
    """mu + L·Z, where Z is spherical and L is the Cholesky factor of the parameter named by `_matrix`."""

    mu: np.ndarray
    _matrix: ClassVar[str]

    def __post_init__(self) -> None:
        # One mean may serve every element, as in PyMC.
        dimension = np.shape(getattr(self, self._matrix))[-1]
        self.__dict__["mu"] = np.broadcast_to(self.mu, (*np.shape(self.mu)[:-1], dimension))
        super().__post_init__()

    def _spherical_log_density(self, squared_distance: Values) -> Values:
        raise NotImplementedError

    def _spherical_entropy(self) -> Values:
        raise NotImplementedError

    def _spherical_draws(self, size: Shape, rng: np.random.Generator) -> Values:
        return rng.standard_normal(size + self.event_shape)

    @property
    def event_shape(self) -> Shape:
        return self.mu.shape[-1:]

    @property
    def _factor(self) -> np.ndarray:
        return cholesky(getattr(self, self._matrix))

    def _log_density(self, x: np.ndarray) -> Values:
        factor = self._factor
        return self._spherical_log_density(squared_distance(factor, x - self.mu)) - log_determinant(factor) / 2

    def _mode(self) -> Values:
        return self.mu

    def _entropy(self) -> Values:
        return self._spherical_entropy() + log_determinant(self._factor) / 2

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        return self.mu + np.matvec(self._factor, self._spherical_draws(size, rng))

    def _marginal(self, events: Selection) -> Distribution:
        positions = events[0]
        if positions.ndim == 0:
            return super()._marginal(events)
        matrix = submatrix(getattr(self, self._matrix), positions)
        return self._with_parameters(mu=self.mu[..., positions], **{self._matrix: matrix})


@parametrised
class MvNormal(_Elliptical):
    mu: np.ndarray
    cov: np.ndarray

    own_axes: ClassVar[dict[str, int]] = {"mu": 1, "cov": 2}
    _matrix = "cov"

    def _elementwise(self) -> Normal:
        return Normal(self.mu, np.sqrt(diagonal(self.cov)))

    def _spherical_log_density(self, squared_distance: Values) -> Values:
        return -(squared_distance + self.event_shape[0] * LOG_TWO_PI) / 2

    def _spherical_entropy(self) -> Values:
        return self.event_shape[0] * (1 + LOG_TWO_PI) / 2


@parametrised
class MvStudentT(_Elliptical):
    """The covariance is scale·nu / (nu − 2)."""

    nu: Values
    mu: np.ndarray
    scale: np.ndarray

    own_axes: ClassVar[dict[str, int]] = {"mu": 1, "scale": 2}
    _matrix = "scale"

    def _elementwise(self) -> StudentT:
        return StudentT(np.expand_dims(self.nu, -1), self.mu, np.sqrt(diagonal(self.scale)))

    def _spherical_log_density(self, squared_distance: Values) -> Values:
        return student_log_density(self.nu, squared_distance, self.event_shape[0])

    def _spherical_entropy(self) -> Values:
        return student_entropy(self.nu, self.event_shape[0])

    def _spherical_draws(self, size: Shape, rng: np.random.Generator) -> Values:
        stretch = np.sqrt(self.nu / rng.chisquare(self.nu, size))
        return super()._spherical_draws(size, rng) * np.expand_dims(stretch, -1)
