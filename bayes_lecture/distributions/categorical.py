"""One of K outcomes, numbered from 0 or labelled."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special

from .base import Bounds
from .discrete import ROUNDING, Discrete
from .record import Shape, parametrised
from .selection import positions_of
from .special import Values


class _Outcomes(Discrete):
    """Declared apart from the parameters, so that `categories` is not taken for one."""

    categories: np.ndarray | None = None


@parametrised
class Categorical(_Outcomes):
    """Outcome k has probability p[..., k].

    With categories, every method takes and returns those: the mean of a fair die is 3.5. Categories that
    are not numbers have no mean and no quantiles.
    """

    p: Values

    own_axes: ClassVar[dict[str, int]] = {"p": 1}

    def with_categories(self, labels: Any) -> Self:
        """A copy whose outcomes are `labels` instead of 0, 1, ..."""
        categories = np.asarray(labels)
        if categories.shape != self.p.shape[-1:]:
            raise ValueError(f"expected {self.p.shape[-1]} categories, got shape {categories.shape}")
        return self._with(categories=categories)

    def numbered(self) -> Self:
        """A copy whose outcomes are 0, 1, ... again."""
        return self._with(categories=None)

    def log_density(self, x: Any) -> Values:
        if self.categories is not None:
            x = positions_of(x, self.categories, "this Categorical")
        return Discrete.log_density(self.numbered(), x)

    def mode(self) -> Values:
        return self._as_labels(super().mode())

    def rvs(self, size: int | Shape | None = None, random_state: Any = None) -> Values:
        return self._as_labels(super().rvs(size, random_state))

    def _as_labels(self, codes: Values) -> Values:
        if self.categories is None:
            return codes
        missing = np.isnan(codes)
        labels = self.categories[np.where(missing, 0, codes).astype(int)]
        if not missing.any():
            return labels
        return np.where(missing, np.nan, np.asarray(labels, float if self._numeric else object))[()]

    @property
    def _numeric(self) -> bool:
        return self.categories is None or np.array(self.categories.tolist()).dtype.kind in "biuf"

    @property
    def _values(self) -> np.ndarray:
        if not self._numeric:
            raise ValueError("These categories are not numbers, so they have no order or mean. Use pmf or mode.")
        return np.arange(self.p.shape[-1], dtype=float) if self.categories is None else self.categories.astype(float)

    def _support(self) -> Bounds:
        return self._values.min(), self._values.max()

    def _log_density(self, k: Values) -> Values:
        codes = np.clip(np.nan_to_num(k), 0, self.p.shape[-1] - 1).astype(int)
        chosen = self.p[(*np.indices(self.batch_shape, sparse=True), codes)]
        return np.where(np.isnan(k), np.nan, np.log(chosen))

    def _cdf_anywhere(self, x: Values) -> Values:
        return self._mass(self._values <= np.expand_dims(x, -1), x)

    def _sf_anywhere(self, x: Values) -> Values:
        return self._mass(self._values > np.expand_dims(x, -1), x)

    def _mass(self, included: np.ndarray, x: Values) -> Values:
        return np.where(np.isnan(x), np.nan, np.minimum(np.vecdot(self.p, included), 1))

    def _quantile(self, below: Values, above: Values) -> Values:
        order = np.argsort(self._values)
        short = np.cumsum(self.p[..., order], -1)[..., :-1] < np.expand_dims(below, -1) * (1 - ROUNDING)
        return self._values[order][short.sum(-1)] + 0 * self.p[..., 0]

    def _mean(self) -> Values:
        return self.p @ self._values

    def _var(self) -> Values:
        return np.vecdot(self.p, (self._values - np.expand_dims(self._mean(), -1)) ** 2)

    def _mode(self) -> Values:
        likeliest = self.p >= self.p.max(-1, keepdims=True) * (1 - 1e-15)
        return np.where(likeliest.sum(-1) == 1, self.p.argmax(-1), np.nan)

    def _entropy(self) -> Values:
        return special.entr(self.p).sum(-1)

    def _hdi(self, prob: Values) -> Bounds:
        raise ValueError("The likeliest categories need not be neighbours, so they form no interval. Use pmf.")

    def _expect(self, function: Callable[..., Values], *arguments: Values) -> Values:
        return sum(self.p[..., k] * function(value, *arguments) for k, value in enumerate(self._values))

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        return self.numbered()._ppf(1 - rng.random(size)).astype(np.int64)
