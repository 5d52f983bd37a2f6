"""One of K outcomes, numbered from 0 or labelled."""

from collections.abc import Callable
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayes_lecture.arguments import Column, RandomSeed
from bayes_lecture.text.page import Page
from bayes_lecture.text.wording import number

from .base import Bounds
from .discrete import ROUNDING, Discrete
from .printing import MOST_ROWS
from .record import Shape, parametrised
from .selection import positions_of
from .special import Result, Values
from .univariate import Univariate


class _Outcomes(Discrete):
    """Declared apart from the parameters, so that `categories` is not taken for one."""

    categories: np.ndarray | None = None


@parametrised
class Categorical(_Outcomes):
    """Outcome k has probability p[..., k].

    With categories, every method takes and returns those: the mean of a fair die is 3.5. Categories that
    are not numbers have no mean and no quantiles.
    """

    p: np.ndarray

    own_axes: ClassVar[dict[str, int]] = {"p": 1}

    def with_categories(self, labels: Column) -> Self:
        """A copy whose outcomes are `labels` instead of 0, 1, ..."""
        categories = np.asarray(labels)
        if categories.shape != self.p.shape[-1:]:
            raise ValueError(f"expected {self.p.shape[-1]} categories, got shape {categories.shape}")
        return self._with(categories=categories)

    def numbered(self) -> Self:
        """A copy whose outcomes are 0, 1, ... again."""
        return self._with(categories=None)

    def log_density(self, x: ArrayLike) -> Result:
        if self.categories is not None:
            x = positions_of(x, self.categories, "this Categorical")
        return Discrete.log_density(self.numbered(), x)

    def _may_take(self, x: ArrayLike) -> Values:
        """A label that is none of the categories is an error."""
        return super()._may_take(x) if self.categories is None else np.array(True)

    def mode(self) -> Result:
        return self._as_labels(super().mode())

    def rvs(self, size: int | Shape | None = None, random_state: RandomSeed = None) -> Result:
        return self._as_labels(super().rvs(size, random_state))

    def _page(self, heading: str) -> Page:
        """Labels have no mean, so their probabilities are shown instead."""
        if self.categories is None:
            return super()._page(heading)
        if self.batch_shape:
            return Page(heading)
        likeliest = np.sort(np.argsort(-self.p, kind="stable")[:MOST_ROWS])
        rows = [[str(self.categories[k]), number(self.p[k])] for k in likeliest]
        notes = [f"The likeliest {len(rows)} of {len(self.p):,} are shown."] if len(rows) < len(self.p) else []
        return Page(heading, (), ["probability"], rows, notes)

    def _as_labels(self, codes: Result) -> Result:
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
        cdf = np.cumsum(self.p[..., order], -1)
        short = cdf[..., :-1] < np.expand_dims(below, -1) * (1 - ROUNDING)
        nan_if_undefined = 0 * self.p[..., 0]
        return self._values[order][short.sum(-1)] + nan_if_undefined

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

    def _expect(self, function: Callable[..., Values], *arguments: Values | Univariate) -> Values:
        return sum(self.p[..., k] * function(value, *arguments) for k, value in enumerate(self._values))

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        codes = self.numbered()._ppf(1 - rng.random(size))
        return np.asarray(codes).astype(np.int64)
