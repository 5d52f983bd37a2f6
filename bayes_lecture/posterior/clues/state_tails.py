"""A state may be so light that its tail overtakes the others only beyond an integral's nodes. It still counts.

So each state is looked at by itself, at three points far towards each end of each axis. An integral diverges there if
its integrand, on the scale of the log distance, neither falls nor has begun to bend down.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayes_lecture.distributions import Distribution
from bayes_lecture.domains import BadValue
from bayes_lecture.errors import NoExactSolution
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.posterior.rule import Quantity, Rule
from bayes_lecture.posterior.sums.base import TAIL_STEPS, Sum, SummingConditional, of_unknown
from bayes_lecture.quadrature.indexed import Indexed

from .obstacle import NotIntegrable
from .preconditions import bounds_by_axis

_FAR = 2.0 ** np.array([64, 77, 90])
# Rounding lets no number come much nearer to an end that is not zero.
_NEAR = 2.0 ** np.array([-24, -32, -40])
# Logs closer than this are level.
_LEVEL = 1e-3
# Whatever overflows has outgrown a tail that falls by less than this from one point to the next.
_SLOW_FALL = 50.0


class _End(NamedTuple):
    """Three nodes `x` towards one end of an `axis`, with the log of the prior's mass about each."""

    axis: int
    is_infinite: bool
    x: np.ndarray
    log_prior: np.ndarray

    def diverges(self, log_weights: np.ndarray, log_sizes: np.ndarray) -> np.ndarray:
        """Whether the mean of something of these sizes does in some state. Both arrays start as (node, state)."""
        masses = (self.log_prior + log_weights.T).T
        masses = np.expand_dims(masses, tuple(range(masses.ndim, log_sizes.ndim)))
        # Where the mass itself still rises, the tail has yet to begin.
        fall = masses[1] - masses[2]
        overflows = self.is_infinite & (fall < _SLOW_FALL) & (log_sizes == np.inf).all(axis=0)
        return np.any((fall > 0) & (_never_falls(masses + log_sizes) | overflows), axis=0)


def _never_falls(logs: np.ndarray) -> np.ndarray:
    first, second = np.diff(logs, axis=0)
    return np.isfinite(logs).all(axis=0) & (second > -_LEVEL) & (second > first - _LEVEL)


def _ends(rule: Rule) -> Iterator[_End]:
    nodes, through = rule.nodes, rule.heaviest
    bounds = bounds_by_axis(nodes.problem, nodes.names)
    for (side, axis), end in np.ndenumerate(bounds):
        x = np.tile(through, (TAIL_STEPS, 1))
        if np.isinf(end):
            distances = _FAR * (abs(through[axis]) + 1)
            x[:, axis] = np.sign(end) * distances
        else:
            x[:, axis] = end + (1 - 2 * side) * (_NEAR * abs(end) if end else abs(through[axis]) / _FAR)
            distances = abs(x[:, axis] - end)
        if np.isfinite(log_prior := nodes.log_prior(x) + np.log(distances)).all():
            yield _End(axis, bool(np.isinf(end)), x, log_prior)


def _sum_at(rule: Rule, end: _End) -> Sum:
    assert isinstance(rule.nodes.conditional, SummingConditional)
    return rule.nodes.conditional.sum_at(rule.nodes.point(end.x), (TAIL_STEPS,))


def _weights_at_ends(rule: Rule) -> Iterator[tuple[_End, np.ndarray]]:
    """Each end, with log weights as (node, state)."""
    for end in _ends(rule):
        with _where_solvable():
            yield end, _sum_at(rule, end).tail_weights()


def _where_solvable() -> suppress:
    """So far out a block may have no digits left, and then that end shows nothing."""
    return suppress(NotConjugate, NoExactSolution, BadValue, np.linalg.LinAlgError)


@np.errstate(all="ignore")
def require_proper(rule: Rule) -> None:
    """Raises `NotIntegrable` if some state has infinite mass, as under a flat prior when it has no rows."""
    if not _has_hidden_states(rule) or not rule.nodes.conditional.submodel.maybe_improper:
        return
    for end, log_weights in _weights_at_ends(rule):
        if _never_falls(end.log_prior[:, None] + log_weights).any():
            name = rule.nodes.axis_names[end.axis]
            raise NotIntegrable(f"the posterior of {name} is improper in some state, so it needs a proper prior")


@dataclass(eq=False)
class _OfOuter:
    """The `HiddenTails` of elements that are these `axes` of the nodes."""

    rule: Rule
    axes: np.ndarray

    @cached_property
    def _weights(self) -> list[tuple[_End, np.ndarray]]:
        return list(_weights_at_ends(self.rule))

    @cached_property
    def lack_moments(self) -> np.ndarray:
        every = np.tile(np.arange(len(self.axes)), (2, 1))
        return self.lack_mean(lambda x: np.array([[1], [2]]) * np.log(np.abs(x)), every)

    @np.errstate(all="ignore")
    def lack_mean(self, log_function: Callable[[np.ndarray], np.ndarray], elements: np.ndarray) -> np.ndarray:
        found = np.zeros(elements.shape, bool)
        for end, log_weights in self._weights:
            log_sizes = np.array([log_function(x[self.axes[elements]]) for x in end.x])
            found |= end.diverges(log_weights, log_sizes[:, None])
        return found


@dataclass(eq=False)
class _OfQuantity:
    """The `HiddenTails` of a quantity that has a distribution in each state at each node."""

    rule: Rule
    quantity: Quantity
    shape: tuple[int, ...]

    @cached_property
    @np.errstate(all="ignore")
    def lack_moments(self) -> np.ndarray:
        found = np.zeros((*self.shape, 2), bool)
        for end in _ends(self.rule):
            with _where_solvable():
                log_weights, pairs, pieces = _sum_at(self.rule, end).along_tails(self.quantity)
                sizes = np.full((TAIL_STEPS * log_weights.shape[1], *found.shape), np.nan)
                sizes[pairs] = np.concatenate([_log_sizes(piece.elementwise()) for piece in pieces])
                found |= end.diverges(log_weights, sizes.reshape(TAIL_STEPS, -1, *found.shape))
        return found.reshape(-1, 2).T

    def lack_mean(self, log_function: Callable[[np.ndarray], np.ndarray], elements: np.ndarray) -> np.ndarray:
        raise NotImplementedError("a function of a mixture is taken of each of its components")


def _log_sizes(x: Distribution) -> np.ndarray:
    """The logs of about E |X| and E X², on a last axis."""
    mean, variance, (lower, upper) = x._mean(), x._var(), x._support()
    has_both_signs = np.isinf(lower) & np.isinf(upper) & np.isfinite(variance)
    sizes = np.abs(mean) + np.where(has_both_signs, np.sqrt(variance), 0), mean**2 + variance
    return np.log(np.stack([np.broadcast_to(size, x.shape) for size in sizes], axis=-1))


def _has_hidden_states(rule: Rule) -> bool:
    return bool(rule.nodes.names) and isinstance(rule.nodes.conditional, SummingConditional)


def of_outer(marginal: Distribution, rule: Rule, axes: np.ndarray) -> Distribution:
    """An outer unknown's marginal, whose moments then count every state. Its source's elements are these `axes`."""
    return marginal._with(_hidden=_OfOuter(rule, axes)) if _has_hidden_states(rule) else marginal


def of_quantity(mixture: Distribution, rule: Rule, quantity: Quantity) -> Distribution:
    """The same for a quantity's mixture over the nodes."""
    if _has_hidden_states(rule) and isinstance(mixture, Indexed):
        return mixture._with(_hidden=_OfQuantity(rule, quantity, mixture.shape))
    return mixture


def of_inner(marginal: Distribution, rule: Rule, name: str) -> Distribution:
    """The same for an inner unknown."""
    return of_quantity(marginal, rule, of_unknown(name, rule.nodes.problem))
