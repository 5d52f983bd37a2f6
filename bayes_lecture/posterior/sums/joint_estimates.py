"""The best of the joint states, with the best values of the other unknowns in it."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks, Estimate
from bayes_lecture.model import laws
from bayes_lecture.model.problem import law_of
from bayes_lecture.posterior.conditional import Slice

from .base import (
    LEVEL,
    gathered,
    is_level,
)
from .joint_terms import JointTerms

_FURTHEST_PEAK = 10**7
_ONE_PEAK = (laws.BINOMIAL, laws.POISSON, laws.NORMAL)


class JointEstimates(JointTerms):
    """The MAP and the MLE."""

    def interior(self) -> Estimate:
        return self._best(self.log_weights, Blocks.interior, may_tie=False)

    def mode(self) -> Estimate:
        return self._best(self._peak_densities(), Blocks.mode)

    def _peak_densities(self) -> np.ndarray:
        def height(piece: Slice) -> np.ndarray:
            peak = piece.blocks.log_density(self._on_top(piece.blocks.mode()))
            return np.where(piece.log_likelihood > -np.inf, self.log_weights.flat[piece.nodes] + peak, -np.inf)

        return self._heights(height)

    def _on_top(self, modes: Estimate) -> Estimate:
        """A Beta without a single mode is flat or U-shaped. Either way it is as high at 0 as anywhere."""
        spaces = self.problem.layout.spaces
        return {
            name: np.nan_to_num(x) if (spaces[name].lower, spaces[name].upper) == (0, 1) else x
            for name, x in modes.items()
        }

    def mle(self) -> Estimate:
        if not self.states.reach:
            return self._best(self._peak_likelihoods, Blocks.mle)
        best = None if self.batch or self._may_rise_again else self._likeliest_count()
        if best is None:
            return self._best(np.full(self.weights.shape, np.nan), Blocks.mle)
        point = {self.states.names[0]: np.array(best)}
        with np.errstate(all="ignore"):
            return self.given.at(point).blocks.mle() | point

    def hides_its_mle(self) -> bool:
        return bool(self.states.reach) or not np.isfinite(self._peak_likelihoods.max())

    @cached_property
    def _peak_likelihoods(self) -> np.ndarray:
        return self._heights(_peak_likelihood)

    @np.errstate(all="ignore")
    def _likeliest_count(self) -> int | None:
        """The one peak of the likelihood, which may lie past the end of the sum. None unless it is clear."""
        [name] = self.states.names

        def heights(counts: np.ndarray) -> np.ndarray:
            found = np.full(len(counts), -np.inf)
            for piece in self.given.slices({name: counts}):
                found[piece.nodes] = _peak_likelihood(piece)
            return np.where(self.conditional.log_prior_of_states({name: counts}) > -np.inf, found, -np.inf)

        first = int(self.states.one(0)[name])
        rows = sum(np.sum(x.rows_behind(name)) for x in self.conditional.submodel.statistics)
        counts = first + np.unique(np.geomspace(1, _FURTHEST_PEAK, 200).astype(int)) - 1
        while (best := (own := heights(counts)).argmax()) + 1 < len(counts) and np.isfinite(own[best]):
            around = slice(max(best - 1, 0), best + 2)
            low, *_, high = counts[around]
            if high - low < len(own[around]):
                # Each log density is a difference of terms as large as n log n.
                rounding = LEVEL + 1e-14 * high * np.log(high + 1) * rows
                return int(counts[best]) if np.sum(own[around] > own[best] - rounding) == 1 else None
            counts = np.unique(np.linspace(low, high, 33).round().astype(int))
        return None

    @property
    def _may_rise_again(self) -> bool:
        """Past the end of the sum. Only as a lone count of trials, or a lone mean, is it known to have one peak."""
        name, *others = self.states.names
        observed = self.conditional.submodel.observed.values()
        readers = [(variable, x) for variable in observed for x in variable.inputs if name in x.unknowns]
        is_plain = all(law_of(variable) in _ONE_PEAK and x.kind == "unknown" for variable, x in readers)
        return bool(others or self.problem.shapes[name]) or not is_plain

    def _heights(self, height: Callable[[Slice], np.ndarray]) -> np.ndarray:
        """As (node, state). One that is NaN or infinite leaves its node without a highest point."""
        heights = np.full(len(self.log_priors), -np.inf)
        with np.errstate(all="ignore"):
            for piece in self._solved():
                heights[piece.nodes] = height(piece)
                if self.count == 1 and not np.all(heights[piece.nodes] < np.inf):
                    break
        return heights.reshape(self.count, -1)

    def _best(self, heights: np.ndarray, estimate: Callable[[Blocks], Estimate], may_tie: bool = True) -> Estimate:
        """The highest state with the estimate given it. Without a batch, what differs between level ones is NaN."""
        is_defined = np.isfinite(heights.max(axis=1))
        if self.batch:
            pairs = np.arange(self.count) * self.states.count + np.nan_to_num(heights, nan=-np.inf).argmax(axis=1)
            inner = self._estimates(pairs, estimate)
            for name in (name for name, x in inner.items() if x.dtype.kind == "f"):
                inner[name][~is_defined] = np.nan
            return inner | self.states.at(pairs % self.states.count)
        if not is_defined[0]:
            return {name: np.full(self.problem.shapes[name], np.nan) for name in self.names}
        level = np.flatnonzero(is_level(heights[0]))[: None if may_tie else 1]
        if len(level) > 1:
            found = self._estimates(level, estimate) | self.states.at(level)
            return {name: _common(values) for name, values in found.items()}
        point = {name: x[0, ...] for name, x in self._values(level).items()}
        with np.errstate(all="ignore"):
            return estimate(self.given.at(point).blocks) | {name: point[name] for name in self.states.names}

    def _estimates(self, pairs: np.ndarray, estimate: Callable[[Blocks], Estimate]) -> Estimate:
        shapes = {name: self.problem.shapes[name] for name in self.given.inner}

        def for_each_node(piece: Slice) -> Estimate:
            found = estimate(piece.blocks)
            return {name: np.broadcast_to(found[name], piece.nodes.shape + shape) for name, shape in shapes.items()}

        with np.errstate(all="ignore"):
            found = gathered(len(pairs), self._slices(pairs), for_each_node)
        return {name: found.get(name, np.zeros((len(pairs), *shape), int)) for name, shape in shapes.items()}


def _peak_likelihood(piece: Slice) -> np.ndarray:
    """With the inner unknowns at their MLE. NaN if the likelihood depends on an element that has none."""
    blocks, estimates = piece.blocks, piece.blocks.mle()

    def with_stand_in(number: float) -> np.ndarray:
        point = {**blocks.fixed, **{name: np.nan_to_num(x, nan=number) for name, x in estimates.items()}}
        return np.where(piece.valid, sum(x.log_likelihood(point) for x in blocks.statistics), -np.inf)

    height = with_stand_in(0.0)
    return np.where(height == with_stand_in(0.5), height, np.nan) if blocks.lacks_a_maximum(estimates) else height


def _common(values: np.ndarray) -> np.ndarray:
    """What is the same all along a first axis, and NaN elsewhere."""
    agrees = np.isclose(values, values[0], rtol=1e-9 * (values.dtype.kind == "f"), atol=0).all(axis=0)
    return values[0, ...] if agrees.all() else np.where(agrees, values[0], np.nan)
