"""A table of values and their probabilities: the posterior of a discrete unknown, or of a function of some."""

from collections.abc import Callable
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayes_lecture.arguments import RandomSeed
from bayes_lecture.errors import NoExactSolution

from .base import Bounds
from .discrete import TOO_IMPROBABLE, Discrete, first_integer
from .left_out import LEAST_TAIL, PAST_THE_SUM, PartlySummed
from .record import Shape, parametrised
from .selection import positions_of
from .special import Result, Values
from .univariate import Univariate

# Values this close, relatively, are one value: 0.1 + 0.2 is 0.3.
_SAME_VALUE = 1e-15
# Probabilities this close are equal. They come from logarithms, which have rounded away the later digits.
_SAME_PROBABILITY = 1e-11
# A probability that adds nothing to a divergence.
_NEGLIGIBLE = 1e-15
LEAST_WEIGHT = 1e-300
"""A weight that is no more than this may have underflowed."""


class _Table(PartlySummed, Discrete):
    """Declared apart from the parameters, so that these are not taken for any."""

    categories: np.ndarray | None = None
    """Names for the values 0, 1, ..."""
    is_cut_short: bool = False
    """Whether the values go on past the table, with a negligible probability between them."""


@parametrised
class Finite(_Table):
    """The value `values[..., k]` has the probability `p[..., k]`. The values ascend along that axis.

    With `categories`, `pmf` also takes a name, and `mode` and `rvs` give names.
    """

    values: np.ndarray
    p: np.ndarray

    own_axes: ClassVar[dict[str, int]] = {"values": 1, "p": 1}

    @classmethod
    def certain(cls, value: np.ndarray) -> Self:
        """All the probability on one value."""
        return cls(value[..., None], np.ones(1))

    @classmethod
    def tally(cls, values: np.ndarray, weights: np.ndarray) -> Self:
        """From weighted values along a last axis, in any order and with any repeats."""
        values, weights = np.broadcast_arrays(values, weights)
        order = np.argsort(values, axis=-1, kind="stable")
        values, weights = (np.take_along_axis(x, order, -1).reshape(-1, x.shape[-1]) for x in (values, weights))
        is_new = values[:, 1:] > _just_above(values[:, :-1])
        places = np.hstack([np.zeros((len(values), 1), int), np.cumsum(is_new, axis=1)])
        rows, width = np.arange(len(values))[:, None], places.max(initial=0) + 1
        # A shorter table repeats its last value, with no probability.
        distinct, p = np.repeat(values[:, -1:], width, axis=1), np.zeros((len(values), width))
        distinct[rows, places] = values
        np.add.at(p, (rows, places), weights)
        shape = (*order.shape[:-1], width)
        return cls(distinct.reshape(shape), p.reshape(shape))

    def with_categories(self, names: np.ndarray | None) -> Self:
        """A copy in which value k is called `names[k]`."""
        return self._with(categories=names)

    def cut_short(self) -> Self:
        """A copy that knows that its values go on past the table."""
        return self._with(is_cut_short=True)

    def widened(self, width: int) -> Self:
        """The same distribution in a longer table."""
        padding = [(0, 0)] * len(self.batch_shape) + [(0, width - self.p.shape[-1])]
        return self._with_parameters(values=np.pad(self.values, padding, "edge"), p=np.pad(self.p, padding))

    def log_density(self, x: ArrayLike) -> Result:
        return super().log_density(self._numbered(x))

    def _numbered(self, x: ArrayLike) -> ArrayLike:
        if self.categories is not None and np.asarray(x).dtype.kind in "UO":
            return positions_of(x, self.categories, self.labels.name if self.labels else "this table")
        return x

    def logpmf(self, x: ArrayLike) -> Result:
        if self.is_cut_short and np.any(self._floats(x) > self.values[..., -1]):
            raise NoExactSolution("This value lies past the end of the sum. Its probability is below 1e-12.")
        found = self.log_density(x)
        if np.any(self._lacks_digits(self._floats(self._numbered(x)), found)):
            raise NoExactSolution(TOO_IMPROBABLE)
        return found

    def isf(self, q: ArrayLike) -> Result:
        levels = self._floats(q, "q")
        if self.is_cut_short and np.any((levels > 0) & (levels < LEAST_TAIL)):
            raise NoExactSolution(PAST_THE_SUM)
        return super().isf(q)

    def divergence_to(self, other: "Finite") -> Values:
        """KL(self ‖ other). Refused where it rests on probabilities of `other` that have no digits of their own."""
        shape = np.broadcast_shapes(self.batch_shape, other.batch_shape)
        table = self.broadcast_to(shape)
        values, p = np.moveaxis(table.values, -1, 0), np.moveaxis(table.p, -1, 0)
        log_q = other._log_density_anywhere(values)
        lacks_digits = other._lacks_digits(values, log_q)
        is_missing = lacks_digits & (log_q == -np.inf)
        # Two probabilities that are both about as small as the error add little, whatever their digits.
        allowed = np.where(is_missing, _NEGLIGIBLE, max(_NEGLIGIBLE, 2 * other.error))
        goes_further = self.is_cut_short and not (other.is_cut_short or other.left_out)
        is_infinite = goes_further | np.any((p > 0) & (log_q == -np.inf) & ~is_missing, axis=0)
        if np.any(lacks_digits & (p > allowed) & ~is_infinite):
            raise NoExactSolution("p has mass at values that are too improbable under q for a logarithm to be known.")
        total = np.sum(p * (np.log(p) - log_q), axis=0, where=(p > 0) & ~is_missing)
        return np.where(is_infinite, np.inf, total)

    def _lacks_digits(self, x: Values, log_p: Values) -> np.ndarray:
        is_too_light = log_p < np.log(max(1e6 * LEAST_WEIGHT, 1e6 * self.left_out, self.error))
        return is_too_light & np.logical_or(log_p > -np.inf, self._may_be_missing(x))

    def _may_be_missing(self, x: Values) -> Values:
        """Whether a value may be possible although the table gives it no probability."""
        return (self.left_out > 0) | (self.is_cut_short & (x > self.values[..., -1]))

    def mode(self) -> Result:
        return self._named(super().mode())

    def rvs(self, size: int | Shape | None = None, random_state: RandomSeed = None) -> Result:
        return self._named(super().rvs(size, random_state))

    def _named(self, values: np.ndarray) -> np.ndarray:
        if self.categories is None:
            return values
        names = self.categories.astype(object)[np.nan_to_num(values).astype(int)]
        return np.where(np.isnan(values), np.nan, np.asarray(names, object))[()]

    def _entry(self, table: np.ndarray, k: Values) -> Values:
        return table[(*np.indices(self.batch_shape, sparse=True), np.clip(k, 0, table.shape[-1] - 1).astype(int))]

    def _count_below(self, ascending: np.ndarray, x: Values) -> Values:
        """How many entries of each table are less than x."""
        none = np.zeros(np.broadcast_shapes(np.shape(x), self.batch_shape))
        return first_integer(lambda k: self._entry(ascending, k) >= x, none, none + ascending.shape[-1])

    def _mass_before(self) -> np.ndarray:
        """Of the first 0, 1, ... entries."""
        return np.minimum(np.cumulative_sum(self.p, axis=-1, include_initial=True), 1)

    def _mass_after(self) -> np.ndarray:
        """Of all but the first 0, 1, ... entries."""
        return np.minimum(np.cumulative_sum(self.p[..., ::-1], axis=-1, include_initial=True)[..., ::-1], 1)

    def _support(self) -> Bounds:
        lowest = np.min(self.values, axis=-1, where=self.p > 0, initial=np.inf)
        highest = np.max(self.values, axis=-1, where=self.p > 0, initial=-np.inf)
        return lowest, np.inf if self.is_cut_short else highest

    def _log_density_anywhere(self, x: Values) -> Values:
        k = self._count_below(np.asarray(_just_above(self.values)), x)
        nearest = self._entry(self.values, k)
        is_listed = (x <= _just_above(nearest)) & (nearest <= _just_above(x))
        return np.where(np.isnan(x), np.nan, np.log(self._entry(self.p, k) * is_listed))

    def _cdf_anywhere(self, x: Values) -> Values:
        k = self._count_below(self.values, _just_above(x))
        return np.select([np.isnan(x), k == self.p.shape[-1]], [np.nan, 1.0], self._entry(self._mass_before(), k))

    def _sf_anywhere(self, x: Values) -> Values:
        k = self._count_below(self.values, _just_above(x))
        return np.select([np.isnan(x), k == 0], [np.nan, 1.0], self._entry(self._mass_after(), k))

    def _quantile(self, below: Values, above: Values) -> Values:
        from_left = self._count_below(self._mass_before()[..., 1:], below * (1 - _SAME_PROBABILITY))
        from_right = self._count_below(-self._mass_after()[..., 1:], -above * (1 + _SAME_PROBABILITY))
        return self._entry(self.values, np.where(below <= above, from_left, from_right))

    def _mean(self) -> Values:
        # About the likeliest value, so that a large offset costs no digits.
        centre = self._entry(self.values, self.p.argmax(axis=-1))
        return centre + np.vecdot(self.p, self.values - np.expand_dims(centre, -1))

    def _var(self) -> Values:
        return np.vecdot(self.p, (self.values - np.expand_dims(self._mean(), -1)) ** 2)

    def _mode(self) -> Values:
        likeliest = self.p >= self.p.max(axis=-1, keepdims=True) * (1 - _SAME_PROBABILITY)
        return np.where(likeliest.sum(axis=-1) == 1, self._entry(self.values, self.p.argmax(axis=-1)), np.nan)

    def _entropy(self) -> Values:
        return special.entr(self.p).sum(axis=-1)

    def _hdi(self, prob: Values) -> Bounds:
        return np.vectorize(shortest_run, [float, float], signature="(k),(k),()->(),()")(self.values, self.p, prob)

    def _expect(self, function: Callable[..., Values], *arguments: Values | Univariate) -> Values:
        entries = zip(np.moveaxis(self.values, -1, 0), np.moveaxis(self.p, -1, 0), strict=True)
        return sum(np.where(p > 0, p * function(value, *arguments), 0.0) for value, p in entries)

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        drawn = np.asarray(self._ppf(1 - rng.random(size)))
        return drawn.astype(np.int64) if np.all((self.values % 1 == 0) & (abs(self.values) < 2**53)) else drawn


def _just_above(x: Values) -> Values:
    return np.nextafter(x * (1 + _SAME_VALUE * np.sign(x)), np.inf)


def shortest_run(values: np.ndarray, p: np.ndarray, prob: float) -> tuple[float, float]:
    """The shortest interval that holds `prob`; of several, the most probable."""
    before = np.cumulative_sum(p, include_initial=True)
    ends = np.searchsorted(before[1:], before[:-1] + prob * (1 - _SAME_PROBABILITY))
    starts = np.flatnonzero(ends < len(p))
    ends = ends[starts]
    widths, masses = values[ends] - values[starts], before[ends + 1] - before[starts]
    best = np.where(widths <= widths.min() * (1 + 1e-9), masses, 0).argmax()
    return values[starts[best]], values[ends[best]]
