"""What continuous and discrete distributions share: the behaviour at and beyond the ends of the support."""

from collections.abc import Callable
from typing import Self

import numpy as np

from .base import Bounds
from .printing import Printable
from .record import Shape
from .special import Values


class Univariate(Printable):
    """Whatever a hook returns outside the support, or at probability 0 or 1, is replaced here."""

    def _log_density(self, x: Values) -> Values:
        raise NotImplementedError

    def _cdf(self, x: Values) -> Values:
        raise NotImplementedError

    def _sf(self, x: Values) -> Values:
        raise NotImplementedError

    def _ppf(self, q: Values) -> Values:
        raise NotImplementedError

    def _isf(self, q: Values) -> Values:
        return self._ppf(1 - q)

    def _hdi(self, prob: Values) -> Bounds:
        raise NotImplementedError

    def _u_shaped(self) -> Values:
        return False

    def _expect(self, function: Callable[..., Values], *arguments: "Values | Univariate") -> Values:
        """E function(X, *arguments), numerically. The arguments are arrays or distributions."""
        raise NotImplementedError

    def nudged(self) -> Self:
        """With each probability that is next to 1 lowered by its last bit, or else this very object.

        What that changes rests on digits of 1 − p that rounding has lost.
        """
        return self._with_nested(lambda x: x.nudged())

    def sharpened(self) -> Self:
        """With a numerical density that is held to its own error at each value, which a search has no time for."""
        return self._with_nested(lambda x: x.sharpened())

    def _with_nested(self, change: Callable[["Univariate"], "Univariate"]) -> Self:
        nested = {name: x for name, x in self.parameters.items() if isinstance(x, Univariate)}
        changed = {name: new for name, x in nested.items() if (new := change(x)) is not x}
        return self._with(**changed) if changed else self

    def parts(self) -> list["Univariate"]:
        """What it is a blend of. An integral that mixes it must resolve the narrowest of them."""
        return [self]

    @np.errstate(all="ignore")
    def log_moment(self, k: int) -> Values:
        """log |E Xᵏ| for k of 1 or 2. It is finite where the moment has only overflowed, if the family can tell."""
        return np.log(np.abs(self._mean() if k == 1 else self._mean() ** 2 + self._var()))

    def _interval(self, confidence: Values) -> Bounds:
        tail = (1 - confidence) / 2
        return self._ppf(tail), self._isf(tail)

    def _entropy(self) -> Values:
        return -self._expect(lambda x, same: same._log_density_anywhere(x), self)

    def _log_density_anywhere(self, x: Values) -> Values:
        lower, upper = self._support()
        is_outside = (x < lower) | (x > upper) | np.isinf(x)
        return np.where(is_outside, -np.inf, self._log_density(x))

    def _cdf_anywhere(self, x: Values) -> Values:
        lower, upper = self._support()
        if np.all((lower < x) & (x < upper)):
            return self._cdf(x)
        inside = self._cdf(np.clip(x, lower, upper))
        return np.where(x < lower, 0.0, np.where(x >= upper, 1.0, inside))

    def _sf_anywhere(self, x: Values) -> Values:
        lower, upper = self._support()
        if np.all((lower < x) & (x < upper)):
            return self._sf(x)
        inside = self._sf(np.clip(x, lower, upper))
        return np.where(x < lower, 1.0, np.where(x >= upper, 0.0, inside))

    def _ppf_anywhere(self, q: Values) -> Values:
        return _with_ends(self._ppf, q, *self._support())

    def _isf_anywhere(self, q: Values) -> Values:
        return _with_ends(self._isf, q, *self._support()[::-1])

    def _flat(self, shape: Shape) -> Self:
        """Broadcast to `shape`, then with one batch axis."""
        rank = len(shape)
        size = int(np.prod(shape))
        return self.broadcast_to(shape).map_parameters(lambda array: array.reshape(size, *array.shape[rank:]))

    def _at(self, index: np.ndarray) -> Self:
        """Some elements of a flat batch. SciPy's solvers drop elements as they converge."""
        return self.map_parameters(lambda array: array[index])


def _with_ends(quantile: Callable[[Values], Values], q: Values, at_zero: Values, at_one: Values) -> Values:
    inside = quantile(np.where((q == 0) | (q == 1), 0.5, q))
    return np.where(q == 0, at_zero, np.where(q == 1, at_one, inside))
