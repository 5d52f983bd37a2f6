"""The joint density of the outer unknowns and the data, with all that the model shows about it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from bayes_lecture.conjugate.statistics.base import Point
from bayes_lecture.domains import BadValue
from bayes_lecture.quadrature import layers
from bayes_lecture.quadrature.grid import Unresolved
from bayes_lecture.quadrature.integral import Integral, Integrand, NoDensity
from bayes_lecture.quadrature.landmarks import Ingredient
from bayes_lecture.quadrature.scans import Clues

from . import heights
from .clues import jumps, preconditions
from .clues.concavity import is_log_concave
from .clues.formula import Formula
from .clues.obstacle import NotIntegrable
from .clues.preconditions import intervals_of
from .clues.state_peaks import missed_peaks
from .conditional import Slice
from .nodes import Nodes
from .outer_unknowns import typical_value

# Further below the prior's highest log density, underflow and overflow would pass for a loss of rank.
_PLAUSIBLE = 25.0
_MOST_JUMPS = 2000


class OuterDensity:
    """Raises `NotIntegrable` where the model's formula rules out an integral that can be trusted."""

    def __init__(self, nodes: Nodes) -> None:
        self.nodes, self.conditional, self.problem = nodes, nodes.conditional, nodes.problem
        submodel, names = self.conditional.submodel, nodes.names
        self.intervals = intervals_of(nodes, names)
        self._typical = {name: typical_value(self.problem, name) for name in names}
        preconditions.require_countable_peaks(submodel, self.conditional.outer)
        preconditions.require_fixed_edges(self.conditional)
        self.jumps = self.by_axis(jumps.of_model(submodel, names))
        self.between_jumps = [((x[1:] + x[:-1]) / 2)[:: len(x) // _MOST_JUMPS + 1] for x in self.jumps]
        self.formula = Formula.of_model(nodes)
        self.numbers = np.concatenate([preconditions.notable_numbers(submodel, names), *self.between_jumps])
        for name in names:
            preconditions.require_density(nodes, name, self.numbers)

        self.log_likelihood = heights.evidence(nodes, self._log_likelihood_at)
        has_flat_inner = bool(self.conditional.inner.keys() & self.problem.flat_unknowns)
        self._may_lose_rank = has_flat_inner and bool(self.conditional.numeric)
        self._highest_prior = -np.inf

    def by_axis(self, jumps: list[np.ndarray]) -> list[np.ndarray]:
        """Some jumps of each outer element, as those of each axis of the integral."""
        if self.nodes.groups > 1 and any(map(len, jumps)):
            raise NotIntegrable("the density jumps, which is not supported for many groups at once")
        return jumps[: len(self.intervals)]

    def of_points(self, function: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
        """A function of nodes, as the integral calls it."""
        typical = np.concatenate([x.ravel() for x in self._typical.values()])
        return layers.of_points(function, typical.reshape(self.nodes.groups, -1))

    def integrate(self) -> Integral:
        """Raises `NotIntegrable` with the reason, or ValueError if the data are impossible."""
        maybe_improper = self.conditional.submodel.maybe_improper
        integrand = Integrand(
            self.of_points(self.log_density),
            self.intervals,
            Clues(self.numbers, self._ingredients, self.nodes.groups, is_log_concave(self.conditional)),
            self.of_points(self.explains),
            self.of_points(self.log_likelihood),
            self.jumps,
            proper=not maybe_improper,
            flat_axes=tuple(axis for axis, name in enumerate(self.nodes.axis_names) if name in maybe_improper),
        )
        try:
            return self._with_every_state(integrand)
        except Unresolved as failure:
            # A parameter may be invalid at that one point, which says nothing about the failure.
            with suppress(BadValue):
                self.require_proper_blocks(self._typical)
            raise self._in_users_words(failure) from None

    def _with_every_state(self, integrand: Integrand) -> Integral:
        """The integral, taken again if it has missed the peak of some discrete state."""
        integral = Integral(integrand)
        if len(missed := missed_peaks(self.nodes, integral, least_share=1e-14)):
            integral = Integral(replace(integrand, hints=missed))
            if len(missed_peaks(self.nodes, integral, least_share=1e-8)):
                raise Unresolved("the discrete states have too many narrow peaks between them")
        return integral

    def _ingredients(self, x: np.ndarray) -> list[Ingredient]:
        """Those of the formula, and the terms of any sum over discrete states."""
        with np.errstate(all="ignore"):
            terms = self.conditional.log_weights_by_state(self.nodes.point(x))
            by_state = [own + self.nodes.log_prior(x)[:, None] for own in terms]
        return self.formula.ingredients(x) + [Ingredient(own, np.zeros(own.shape[1], int), True) for own in by_state]

    def _in_users_words(self, failure: Unresolved) -> Exception:
        names, is_grouped = self.nodes.names, self.nodes.groups > 1
        subject = self.problem.labels(names[0]).element(failure.group) if is_grouped else " and ".join(names)
        if not isinstance(failure, NoDensity):
            reason = f"for {subject}, {failure}" if is_grouped else str(failure)
            if self.problem.flat_unknowns and "improper" not in reason:
                reason += ". Under a flat prior, that can mean that the posterior is improper"
            return NotIntegrable(reason)
        zero = f"the model's density is zero at every value of {subject} that was tried"
        if self.formula.ties_axes:
            return NotIntegrable(f"{zero}: the data leave them no region, or one too small to find")
        return ValueError(f"{zero}: a hyperparameter is invalid, or the data lie outside their distribution's support")

    def log_density(self, x: np.ndarray) -> np.ndarray:
        """log p(outer unknowns, data)."""
        prior, likelihood = self.nodes.log_prior(x), self.log_likelihood(x)
        if self._may_lose_rank:
            self._require_rank(x, prior, is_infinite=np.isposinf(likelihood))
        return prior + likelihood

    def explains(self, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
        """Whether the model itself makes the density zero between each pair of nodes, as (node, group)."""
        explained = self.formula.explains(inside, outside)
        for axis, places in enumerate(self.jumps):
            explained |= np.searchsorted(places, inside[:, [axis]]) != np.searchsorted(places, outside[:, [axis]])
        return explained

    def require_proper_blocks(self, point: Point) -> None:
        where = "".join(f" where {x} is {np.round(point[x], 6)}" for x in sorted(self.conditional.numeric))
        if reason := self._why_improper(point, where):
            if where and self.formula.is_extreme(np.hstack([np.ravel(point[x]) for x in self.nodes.names])).any():
                reason += ". Or else a link has overflowed there: centre any input that is far from zero"
            raise NotIntegrable(reason)

    @np.errstate(all="ignore")
    def _why_improper(self, point: Point, where: str = "") -> str:
        return self.conditional.at(point).blocks.why_improper(where)

    def _log_likelihood_at(self, piece: Slice) -> np.ndarray:
        # A flat slope has no rows once its hinge lies beyond the data, and its integral is then infinite.
        if self._may_lose_rank and self._why_improper({name: x[0] for name, x in piece.blocks.fixed.items()}):
            return np.array(np.inf)
        return self.nodes.log_evidence(piece)

    def _require_rank(self, x: np.ndarray, log_prior: np.ndarray, is_infinite: np.ndarray) -> None:
        """Refuse an infinite likelihood at any node that the prior makes plausible."""
        for axis, interval in enumerate(self.intervals):
            log_prior = log_prior + interval.log_slope(interval.position(x[:, axis]))
        self._highest_prior = log_prior.max(where=np.isfinite(log_prior), initial=self._highest_prior)
        for node in x[is_infinite & (log_prior > self._highest_prior - _PLAUSIBLE)][:1]:
            self.require_proper_blocks(self.nodes.point(node))
