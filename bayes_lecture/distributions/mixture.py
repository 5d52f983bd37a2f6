"""Finite mixtures: a closed form for each state of the discrete unknowns, or for each component of a prior."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayes_lecture.errors import NoExactSolution

from . import solvers
from .base import Bounds, Distribution
from .categorical import Categorical
from .continuous import Continuous
from .counts import Bernoulli
from .discrete import Discrete
from .expectations import flatten
from .finite import LEAST_WEIGHT, Finite
from .left_out import PartlySummed
from .record import Parametrised, Shape, concatenate, parametrised
from .special import Result, Values
from .univariate import Univariate

_NUMBERS_AT_ONCE = 2**20
_MOST_COUNTS = 1_000_000
# The search for a mode looks at these quantiles of the components that stand highest.
_QUANTILES = np.concatenate([[0], special.expit(np.linspace(-8, 8, 33)), [1]])
_MOST_PEAKS = 24
# Log densities closer than this are level.
_LEVEL = 1e-10
TOO_FAR_OUT = "This value lies too far in the mixture's tail for its log density. Try score()."


class Mixed(PartlySummed):
    """Both parameters have a last axis of components."""

    weights: np.ndarray
    components: Univariate

    own_axes: ClassVar[dict[str, int]] = {"weights": 1, "components": 1}

    def pdf(self, x: ArrayLike) -> Result:
        return np.exp(super().logpdf(x))

    def pmf(self, x: ArrayLike) -> Result:
        return np.exp(Univariate.logpmf(self, x))

    def logpdf(self, x: ArrayLike) -> Result:
        return self._unless_far_out(super().logpdf(x))

    def logpmf(self, x: ArrayLike) -> Result:
        return self._unless_far_out(super().logpmf(x))

    def require_log_density_over(self, other: Univariate) -> None:
        """Refuses if `other` has mass where this density rests on components whose weights are lost."""
        if self.left_out and np.any(np.greater(other.support()[1], self._support()[1])):
            raise NoExactSolution(TOO_FAR_OUT)
        if self.left_out or np.any(self.weights <= LEAST_WEIGHT):
            # A sum that was cut short cannot vouch for its own far tails.
            tail = 1e-4 if self.left_out else 1e-12
            for x in (other.ppf(tail), other.median(), other.isf(tail)):
                self._unless_far_out(np.asarray(self._log_density_anywhere(x)))

    @np.errstate(all="ignore")
    def _unless_far_out(self, log_density: Result) -> Result:
        """Far out, the components whose weights are lost could be all that matters."""
        lost = np.maximum(self.left_out, LEAST_WEIGHT * (self.weights <= LEAST_WEIGHT).any(axis=-1))
        if not lost.any():
            return log_density
        heights = self.components._log_density_anywhere(self.components._ppf_anywhere(np.array(0.5)))
        height = 0.0 if self.discrete else np.nanmax(heights, axis=-1)
        # A component that was left out may have values that no other has.
        may_have_mass = np.isfinite(log_density) | (self.left_out > 0)
        if np.any(may_have_mass & (log_density < np.log(1e6 * lost) + height)):
            raise NoExactSolution(TOO_FAR_OUT)
        return log_density

    def _picked(self, index: np.ndarray | slice | int) -> Univariate:
        """Some of the components."""
        leading = (slice(None),) * len(self.batch_shape)
        return self.components.map_parameters(lambda array: array[*leading, index])

    def _in_pieces(self, x: Values) -> Iterator[tuple[np.ndarray, Univariate, np.ndarray]]:
        """Weights, components and points that broadcast together, in pieces of bounded memory."""
        size = math.prod(np.broadcast_shapes(np.shape(x), self.batch_shape))
        step = _NUMBERS_AT_ONCE // max(size, 1) + 1
        for start in range(0, self.weights.shape[-1], step):
            some = slice(start, start + step)
            is_all = step >= self.weights.shape[-1]
            yield self.weights[..., some], self.components if is_all else self._picked(some), np.expand_dims(x, -1)

    def _average(self, values: Values) -> Values:
        return np.sum(self.weights * values, axis=-1, where=self.weights > 0)

    def _log_density(self, x: Values) -> Values:
        terms = (
            np.where(weights > 0, np.log(weights) + some._log_density_anywhere(at), -np.inf)
            for weights, some, at in self._in_pieces(x)
        )
        return reduce(np.logaddexp, (np.logaddexp.reduce(each, axis=-1) for each in terms))

    def _cdf(self, x: Values) -> Values:
        return np.minimum(sum(np.vecdot(w, some._cdf_anywhere(at)) for w, some, at in self._in_pieces(x)), 1)

    def _sf(self, x: Values) -> Values:
        return np.minimum(sum(np.vecdot(w, some._sf_anywhere(at)) for w, some, at in self._in_pieces(x)), 1)

    def _mean(self) -> Values:
        return self._average(self.components._mean())

    def _var(self) -> Values:
        mean = self._mean()
        between = (self.components._mean() - np.expand_dims(mean, -1)) ** 2
        return np.where(np.isinf(mean), np.inf, self._average(self.components._var() + between))

    def _support(self) -> Bounds:
        lower, upper = (np.broadcast_to(end, self.weights.shape) for end in self.components._support())
        counts = self.weights > 0
        return lower.min(axis=-1, where=counts, initial=np.inf), upper.max(axis=-1, where=counts, initial=-np.inf)

    def _expect(self, function: Callable[..., Values], *arguments: Values | Univariate) -> Values:
        each = (self._picked(k)._expect(function, *arguments) for k in range(self.weights.shape[-1]))
        return self._average(np.stack(np.broadcast_arrays(*each), axis=-1))

    def _rvs(self, size: Shape, rng: np.random.Generator) -> Values:
        chosen = np.asarray(Finite(np.arange(self.weights.shape[-1]), self.weights)._rvs(size, rng))
        index = (*np.indices(self.batch_shape, sparse=True), chosen)
        return self.components.map_parameters(lambda array: array[index])._rvs(size, rng)

    def _for_each(self, find: Callable[..., Values], *arguments: Values) -> np.ndarray:
        """`find(one mixture, *its arguments)` for every element, with a last axis if that gives several numbers."""
        shape, (flat, *flats) = flatten(self, *arguments)
        found = np.array([find(flat._at(i), *(x[i] for x in flats)) for i in range(math.prod(shape))])
        return found.reshape(shape + found.shape[1:])


@parametrised
class Mixture(Mixed, Continuous):
    """With probability `weights[..., k]`, a draw of the distribution `components[..., k]`."""

    weights: np.ndarray
    components: Univariate

    _why_no_mode = "the density is flat at its top, or has several peaks of one height"

    def _ppf(self, q: Values) -> Values:
        return self._quantile(q, 1 - q)

    def _isf(self, q: Values) -> Values:
        return self._quantile(1 - q, q)

    def _interval(self, confidence: Values) -> Bounds:
        """Both ends in one search, whose cost is mostly in its steps."""
        tail = np.broadcast_to((1 - confidence) / 2, np.broadcast_shapes(np.shape(confidence), self.batch_shape))
        low, high = np.asarray(self._quantile(np.stack([tail, 1 - tail]), np.stack([1 - tail, tail])))
        return low, high

    def _quantile(self, below: Values, above: Values) -> Values:
        """It lies between the least and the greatest of the components' own."""
        # Components whose weights together are lost in rounding need no work.
        least = 1e-17 * np.min([np.min(below, initial=1), np.min(above, initial=1)]) / self.weights.shape[-1]
        matters = np.any(~(self.weights < least), axis=tuple(range(self.weights.ndim - 1)))
        heavy = (
            self if matters.all() or not matters.any() else Mixture(self.weights[..., matters], self._picked(matters))
        )
        shape, (flat, below, above) = flatten(heavy, below, above)
        is_left = below <= above
        own = np.empty(flat.weights.shape)
        own[is_left] = flat._at(is_left).components._ppf_anywhere(below[is_left, None])
        own[~is_left] = flat._at(~is_left).components._isf_anywhere(above[~is_left, None])
        low, high = np.clip([own.min(axis=1), own.max(axis=1)], -1e307, 1e307)

        def excess(x: np.ndarray, i: np.ndarray) -> np.ndarray:
            i = i.astype(int)
            left, gap = is_left[i], np.empty(x.shape)
            if left.any():
                gap[left] = flat._at(i[left])._cdf(x[left]) / below[i[left]] - 1
            if not left.all():
                gap[~left] = 1 - flat._at(i[~left])._sf(x[~left]) / above[i[~left]]
            return gap

        index = np.arange(len(low))
        at_low, at_high = excess(low, index) >= 0, excess(high, index) <= 0
        quantile, inside = np.where(at_low, own.min(axis=1), own.max(axis=1)), index[~at_low & ~at_high]
        if inside.size:
            bracket, tolerances = (low[inside], high[inside]), {"fatol": 1e-15}
            quantile[inside] = solvers.find_root(excess, bracket, args=(inside,), tolerances=tolerances).x
        return quantile.reshape(shape)

    def _mode(self) -> Values:
        shape, (flat,) = flatten(self)
        step = _NUMBERS_AT_ONCE // (len(_QUANTILES) * self.weights.shape[-1]) + 1
        pieces = np.split(np.arange(math.prod(shape)), range(step, math.prod(shape), step))
        return np.concatenate([_highest_points(flat._at(some)) for some in pieces]).reshape(shape)


def _landmarks(flat: Mixture) -> np.ndarray:
    """As (point, element), in order. A narrow component may stand highest with hardly any mass, so each has its own."""
    count, components = flat.weights.shape
    highest, of_whole = flat.components, []
    if components > _MOST_PEAKS:
        own_heights = np.log(flat.weights) + highest._log_density_anywhere(highest._ppf_anywhere(np.array(0.5)))
        chosen = np.argsort(-own_heights)[:, :_MOST_PEAKS]
        highest = highest.map_parameters(lambda array: array[np.arange(count)[:, None], chosen])
        of_whole = [flat._ppf_anywhere(_QUANTILES[:, None])]
    own = np.moveaxis(np.asarray(highest._ppf_anywhere(_QUANTILES[:, None, None])), -1, 0)
    x = np.vstack([*own, *of_whole])
    # An infinite one gives way to a repeat of the least.
    is_finite = np.isfinite(x)
    return np.sort(np.where(is_finite, x, x.min(axis=0, where=is_finite, initial=np.inf)), axis=0)


def _highest_points(flat: Mixture) -> np.ndarray:
    x = _landmarks(flat)
    heights = np.asarray(flat._log_density_anywhere(x))
    around = np.pad(heights, [(1, 1), (0, 0)], constant_values=-np.inf)
    tops, elements = np.nonzero((heights >= around[:-2]) & (heights >= around[2:]) & (heights > -np.inf))
    # Each top is narrowed down by grids, which need no smoothness.
    low, peaks, high = (x[np.clip(tops + side, 0, len(x) - 1), elements] for side in (-1, 0, 1))
    own, each = flat._at(elements), np.arange(len(tops))
    for _ in range(8):
        grid = np.vstack([np.linspace(low, peaks, 9)[:-1], np.linspace(peaks, high, 9)])
        best = np.argmax(own._log_density_anywhere(grid), axis=0)
        low, peaks, high = (grid[np.clip(best + side, 0, 16), each] for side in (-1, 0, 1))
    of_peaks, peak_heights = x.copy(), np.full(x.shape, -np.inf)
    of_peaks[tops, elements], peak_heights[tops, elements] = peaks, own._log_density_anywhere(peaks)

    # The places that are level with the highest peak must have next to no mass between them.
    places, is_level = np.vstack([of_peaks, x]), np.vstack([peak_heights, heights]) >= peak_heights.max(axis=0) - _LEVEL
    first = places.min(axis=0, where=is_level, initial=np.inf)
    last = places.max(axis=0, where=is_level, initial=-np.inf)
    is_single = np.abs(flat._cdf_anywhere(last) - flat._cdf_anywhere(first)) < 1e-3
    return np.where(is_single, of_peaks[peak_heights.argmax(axis=0), np.arange(x.shape[1])], np.nan)


@parametrised
class CountMixture(Mixed, Discrete):
    """The same for counts."""

    weights: np.ndarray
    components: Univariate

    def _mode(self) -> Values:
        return self._for_each(lambda one: one._table(1e-9)._mode())

    def _hdi(self, prob: Values) -> Bounds:
        ends = self._for_each(lambda one, prob: one._table((1 - prob) * 1e-9)._hdi(prob), prob)
        return ends[..., 0], ends[..., 1]

    def _table(self, tail: float) -> Finite:
        """All the counts of one mixture, but for a `tail` at each end."""
        first, last = float(self._ppf(np.array(tail))), float(self._isf(np.array(tail)))
        if last - first > _MOST_COUNTS:
            raise NoExactSolution("This mixture is spread over too many counts to find its mode or its hdi.")
        counts = np.arange(first, last + 1)
        return Finite(counts, np.exp(self._log_density_anywhere(counts)))


def _from_either(method: str) -> Callable[..., Values]:
    def answer(self: "Either", *arguments: Values) -> Values:
        return np.where(self.is_first, *(getattr(x, method)(*arguments) for x in (self.first, self.second)))

    return answer


@parametrised
class Either(Univariate):
    """Components of two families side by side: `first` where `is_first`, and `second` elsewhere."""

    is_first: Values
    first: Univariate
    second: Univariate

    _log_density_anywhere = _from_either("_log_density_anywhere")
    _cdf_anywhere = _from_either("_cdf_anywhere")
    _sf_anywhere = _from_either("_sf_anywhere")
    _ppf_anywhere = _from_either("_ppf_anywhere")
    _isf_anywhere = _from_either("_isf_anywhere")
    _mean = _from_either("_mean")
    _var = _from_either("_var")
    _expect = _from_either("_expect")
    _rvs = _from_either("_rvs")

    def _support(self) -> Bounds:
        ends = zip(self.first._support(), self.second._support(), strict=True)
        lower, upper = (np.where(self.is_first, *pair) for pair in ends)
        return lower, upper


def joined(pieces: Sequence[Distribution]) -> Distribution:
    """Distributions of single elements, end to end along their first axis, whatever their families."""
    if len({piece.discrete for piece in pieces}) > 1:
        raise NoExactSolution("It has a point mass beside a density, which no distribution here can hold.")
    tables = [piece for piece in pieces if isinstance(piece, Finite)]
    if len(tables) == len(pieces):
        width = max(table.p.shape[-1] for table in tables)
        return concatenate([table.widened(width) for table in tables])
    is_first = [family(piece) == family(pieces[0]) for piece in pieces]
    if all(is_first):
        return concatenate(pieces)
    flags = np.repeat(is_first, [piece.batch_shape[0] for piece in pieces])

    def spread(side: bool) -> Distribution:
        own = joined([piece for piece, flag in zip(pieces, is_first, strict=True) if flag == side])
        return own.map_parameters(lambda array: array[np.maximum(np.cumsum(flags == side) - 1, 0)])

    by_element = flags.reshape((-1,) + (1,) * (len(pieces[0].batch_shape) - 1))
    return Either(by_element, spread(True), spread(False))._with(discrete=pieces[0].discrete)  # type: ignore[arg-type]


def family(record: Parametrised) -> tuple[object, ...]:
    return type(record), *(family(x) for x in record.parameters.values() if isinstance(x, Parametrised))


def mixed(weights: np.ndarray, components: Distribution) -> Distribution:
    """The mixture over the last batch axis of some `components`, under a better-known name if it has one."""
    if isinstance(components, Finite):
        shape = (*components.batch_shape[:-1], -1)
        return Finite.tally(components.values.reshape(shape), (weights[..., None] * components.p).reshape(shape))
    if isinstance(components, Bernoulli):
        return Bernoulli(np.minimum(np.vecdot(weights, components.p), 1))
    if isinstance(components, Categorical):
        return Categorical(np.sum(weights[..., None] * components.p, axis=-2))
    assert isinstance(components, Univariate)
    return (CountMixture if components.discrete else Mixture)(weights, components)
