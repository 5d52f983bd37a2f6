"""What a posterior knows of each single number in it: its marginal, its tails, and what it is independent of."""

import math
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Literal

import numpy as np

from bayes_lecture.caching import remembered
from bayes_lecture.conjugate.blocks import Blocks
from bayes_lecture.distributions import (
    Beta,
    Continuous,
    Distribution,
    InverseWishartElement,
    Normal,
    StudentT,
    WishartElement,
    exponential,
)
from bayes_lecture.distributions.elements import quietly
from bayes_lecture.errors import NoExactSolution
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.model.problem import Problem, distribution_name
from bayes_lecture.posterior.clues.preconditions import bounds_of
from bayes_lecture.posterior.part import Part
from bayes_lecture.posterior.rule import Quantity

from .tails import End, Tails
from .terms import Scalar

type Growth = Literal["power", "exponential", "pole"]
"""How something grows with X: as |X|ᵏ, as exp(k·X), or as |X − end|⁻ᵏ."""


class Scalars:
    def __init__(self, problem: Problem, part_of: Mapping[str, Part], marginal: Callable[[str], Distribution]) -> None:
        self.problem, self.part_of, self._marginal = problem, part_of, marginal

    def __reduce__(self) -> tuple[object, ...]:
        return Scalars, (self.problem, self.part_of, self._marginal)

    @remembered
    def _elements(self, name: str) -> Distribution:
        return self._marginal(name).lenient().elementwise().broadcast_to(self.problem.shapes[name])

    def marginal(self, scalar: Scalar) -> Distribution:
        name, position = scalar
        return self._elements(name).taken(np.array(position))

    def is_improper(self, scalar: Scalar) -> bool:
        name, position = scalar
        return bool(self._improper(name).flat[position])

    @remembered
    def _improper(self, name: str) -> np.ndarray:
        mask, shape = self.part_of[name].improper(name)[0], self.problem.shapes[name]
        return np.broadcast_to(mask.reshape(mask.shape + (1,) * (len(shape) - mask.ndim)), shape)

    def source(self, scalar: Scalar) -> Hashable:
        """Scalars with different sources are independent."""
        name, position = scalar
        owner, sets = self._sets(name)
        return owner, int(sets.flat[position])

    @remembered
    def _sets(self, name: str) -> tuple[Hashable, np.ndarray]:
        part = self.part_of[name]
        if part.outer:
            return part, part.nodes.groups_of_unknown(name)
        block = part.typical_blocks.block_of[name]
        return block, np.broadcast_to(block.independent_sets(name), self.problem.shapes[name])

    @remembered
    def _ends(self, name: str) -> list[np.ndarray]:
        if self.part_of[name].rule.is_closed_form or self.problem.layout.spaces[name].discrete:
            return list(self._elements(name).support())
        return bounds_of(self.problem, name)

    def ends(self, scalar: Scalar) -> tuple[float, float]:
        name, position = scalar
        low, high = (float(np.asarray(end).flat[position]) for end in self._ends(name))
        return low, high

    @remembered
    def tails(self, scalar: Scalar) -> Tails:
        def end(at: float, side: int) -> End:
            power = partial(self._has_mean, scalar, "power" if math.isinf(at) else "pole", side)
            return End(at, power, partial(self._has_mean, scalar, "exponential", side))

        low, high = self.ends(scalar)
        return Tails(end(low, -1), end(high, 1), frozenset([self.source(scalar)]))

    def _has_mean(self, scalar: Scalar, growth: Growth, side: int, k: float) -> bool:
        name, position = scalar
        part = self.part_of[name]
        prior = self.problem.description.unknowns[name]
        is_normal = distribution_name(prior) in ("Normal", "HalfNormal") and not prior.parents
        # Rows do not fatten the tails of a Normal prior with known parameters. A Potential can.
        if is_normal and growth != "pole" and not part.conditional.submodel.potentials:
            return True
        # Each order costs an integral, so orders that are alike share one.
        if growth == "exponential" and part.outer:
            k = 2.0 ** math.ceil(math.log2(k))
        if growth != "exponential" and name in part.outer and self._holds_up(scalar, growth, side, k):
            return False
        return bool(self._have_means(name, growth, side, k).flat[position])

    def _holds_up(self, scalar: Scalar, growth: Growth, side: int, k: float) -> bool:
        """Whether a moment's integrand has stopped falling far along an axis, where a rule may see no mass at all."""
        (name, position), end = scalar, self.ends(scalar)[side > 0]
        rule = self.part_of[name].rule
        axis, x = rule.nodes.axis_names.index(name) + position, np.tile(rule.heaviest, (2, 1))
        if growth == "pole":
            distances = abs(x[0, axis] - end) * np.array([1e-7, 1e-10])
            x[:, axis], order = end - side * distances, 1 - k
        else:
            distances = (abs(x[0, axis]) + 1) * np.array([1e6, 1e9])
            x[:, axis], order = side * distances, 1 + k
        near, far = rule.log_weight(x) + order * np.log(distances)
        return bool(far > near - 0.01)

    @remembered
    def _have_means(self, name: str, growth: Growth, side: int, k: float) -> np.ndarray:
        part, shape = self.part_of[name], self.problem.shapes[name]

        def given(blocks: Blocks) -> Distribution:
            """The rules can tell whether a mixture has a variance, and this one's is the mean in question."""
            log_sd = _log_size(blocks.marginal(name).elementwise(), growth, side, k) / 2
            # An sd that grows exponentially overflows at the very nodes that show a divergence, so it stays a log.
            return exponential(Normal(log_sd, 1.0)) if growth == "exponential" else Normal(0.0, np.exp(log_sd))

        try:
            with quietly():
                if self.problem.layout.spaces[name].discrete:
                    # An endless sum has a geometric tail, and stops where that matters little to a low power.
                    return np.full(shape, growth == "power" and k <= 4)
                if name in part.outer or part.rule.is_named:
                    return np.broadcast_to(_log_size(self._elements(name), growth, side, k) < np.inf, shape)
                itself = self.problem.description.unknowns[name].value
                return np.broadcast_to(part.mix(Quantity(given, ((itself, 0),))).var() < np.inf, shape)
        except (NoExactSolution, NotConjugate):
            return np.zeros(shape, bool)


def _log_size(x: Distribution, growth: Growth, side: int, k: float) -> np.ndarray:
    """The log of a bound on the mean of what grows so, but for a factor. It is inf or NaN if there may be none."""
    assert isinstance(x, Continuous)
    low, high = x.support()
    if isinstance(x, Normal) and growth == "exponential":
        return np.asarray(side * k * x.mu + (k * x.sigma) ** 2 / 2)
    if isinstance(x, Normal | StudentT) and growth == "power":
        return np.where(getattr(x, "nu", np.inf) > k, k * np.log(np.abs(x.mu) + x.sigma), np.inf)
    if isinstance(x, Beta) and side > 0:
        return _log_size(Beta(x.beta, x.alpha), growth, -1, k)
    if isinstance(x, WishartElement | InverseWishartElement) and growth != "exponential":
        # An element is no larger than the diagonal allows, and only the diagonal has an end.
        return _log_size(x._mixing(), growth, side, k)

    found = None
    if growth == "exponential":
        found = x._log_mgf(side * k)
    elif np.all(low >= 0) and (growth == "power" or (side < 0 and np.all(low == 0))):
        order = k if growth == "power" else -k
        if (moment := x._power_moment(order)) is not None:
            found = order * np.log(moment[0]) + moment[1]
    elif growth == "power":
        found = x._log_expectation(lambda values: np.log1p(np.abs(values)), k)
    elif np.ptp(end := high if side > 0 else low) == 0:
        found = x._log_expectation(lambda values: np.log(np.abs(values - np.max(end))), -k)
    if found is None and growth == "power" and k <= 2:
        found = x.log_moment(math.ceil(k))
    return np.full(x.shape, np.nan) if found is None else np.asarray(found)
