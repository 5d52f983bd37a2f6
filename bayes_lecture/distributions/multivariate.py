"""The base class for vector and matrix variables."""

from typing import ClassVar

import numpy as np

from .base import Bounds
from .printing import Printable
from .special import Values


class Multivariate(Printable):
    """Define `event_shape`, `_elementwise`, and the joint `_log_density`, `_mode`, `_entropy`, `_rvs`."""

    event_ndim: ClassVar[int] = 1

    def _log_density(self, x: np.ndarray) -> Values:
        raise NotImplementedError

    def _log_density_anywhere(self, x: Values) -> Values:
        x = np.asarray(x)
        if x.shape[-self.event_ndim :] != self.event_shape:
            raise ValueError(f"expected values that end in shape {self.event_shape}, got {x.shape}")
        log_density = np.where(np.isinf(x).any(self._event_axes), -np.inf, self._log_density(x))
        return np.where(np.isnan(x).any(self._event_axes), np.nan, log_density)

    def _mean(self) -> Values:
        return self._elementwise()._mean()

    def _var(self) -> Values:
        return self._elementwise()._var()

    def _support(self) -> Bounds:
        return self._elementwise()._support()
