"""The answer when one or two scalars are integrated numerically, and the rest solved in closed form at each node."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..conjugate.distributions import Distribution, concatenate
from ..conjugate.posterior import Posterior, transformed
from ..conjugate.statistics.base import Point
from ..domains import BadValue
from ..links.forms import Link
from ..quadrature import distributions
from ..quadrature.coordinates import Interval
from ..quadrature.grid import Grid, Unresolved
from ..quadrature.integral import Integral, NoDensity
from ..quadrature.optimum import UNBOUNDED, maximise
from . import integrand
from .conditional import Conditional, Slice
from .integrand import NotIntegrable, intervals_of, typical_value

_NO_MASS = 1e-200
# Further out, underflow and overflow would pass for a loss of rank.
_LEAST_LOG_PRIOR = -25.0


class Integrated:
    method = "quadrature"

    def __init__(self, conditional: Conditional) -> None:
        self.conditional, self.seen, self.problem = conditional, conditional.seen, conditional.problem
        names = [name for name in self.problem.shapes if name in conditional.fixed]
        # Nodes share their values of the first axis, even on a sheared grid.
        self.integrated = tuple(sorted(names, key=lambda name: name not in conditional.numeric))
        self.intervals = tuple(interval for name in self.integrated for interval in intervals_of(self.problem, name))
        self._mixtures: dict[str, Distribution] = {}
        self._landmarks = integrand.landmarks(self.seen, self.integrated)
        integrand.require_countable_peaks(self.problem, conditional.fixed)
        for name in self.integrated:
            integrand.require_density(self.problem, name, self._landmarks)
        try:
            self.integral = Integral(self._log_weight, self.intervals, self._landmarks, self.problem.has_proper_prior)
        except Unresolved as reason:
            self._require_proper_blocks({name: typical_value(self.problem, name) for name in self.integrated})
            raise NotIntegrable(str(reason)) from None
        except NoDensity:
            self._require_proper_blocks({name: typical_value(self.problem, name) for name in self.integrated})
            raise ValueError(
                f"the model's density is zero at every value of {' and '.join(self.integrated)} that was tried: a "
                "hyperparameter is invalid, or the data lie outside their distribution's support"
            ) from None
        self._require_proper_blocks(self._point(self.integral.grid.x[self.integral.grid.density.argmax()]))
        self.log_normaliser, self.error = self.integral.grid.log_total, self.integral.error

    def _require_proper_blocks(self, point: Point) -> None:
        with np.errstate(all="ignore"):
            blocks = self.conditional.at(point).posterior.block_of
        for name, block in blocks.items():
            if block.improper(name).any():
                where = "".join(f" where {x} is {np.round(point[x], 6)}" for x in sorted(self.conditional.numeric))
                raise NotIntegrable(f"the posterior of {name} is improper{where}, and needs {block.needs()}")

    def _point(self, x: np.ndarray) -> dict[str, np.ndarray]:
        return self.problem.layout.split(x, self.integrated)

    def _flat(self, point: Point) -> np.ndarray:
        layout = self.problem.layout
        columns = np.concatenate([layout.columns(name).ravel() for name in self.integrated])
        return layout.flatten({name: point[name] for name in self.integrated})[..., columns]

    def _per_node(self, x: np.ndarray, value: Callable[[Slice], Any]) -> np.ndarray:
        values = np.full(len(x), -np.inf)
        for part in self.conditional.slices(self._point(x)):
            with np.errstate(all="ignore"):
                values[part.nodes] = value(part)
        return values

    def _log_weight(self, x: np.ndarray) -> np.ndarray:
        may_lose_rank = self.conditional.numeric and self.conditional.free.keys() & self.problem.flat_unknowns

        def log_weight(part: Slice) -> Any:
            # A flat slope has no rows once its hinge lies beyond the data, and the integral is then infinite.
            if may_lose_rank:
                own = x[part.nodes]
                slopes = (axis.log_slope(axis.position(own[:, i])) for i, axis in enumerate(self.intervals))
                if (plausible := own[part.log_prior + sum(slopes) > _LEAST_LOG_PRIOR]).size:
                    self._require_proper_blocks(self._point(plausible[0]))
            return part.log_weight

        return self._per_node(x, log_weight)

    def improper(self, name: str) -> tuple[np.ndarray, str]:
        return np.array(False), ""

    def marginal(self, name: str) -> Distribution:
        if name in self.integrated:
            return distributions.marginal(self.integral, self._point(np.arange(len(self.intervals)))[name])
        if name not in self._mixtures:
            self._mixtures[name] = distributions.mixture(self.integral.grid, lambda grid: self._marginals(grid, name))
        return self._mixtures[name]

    def _marginals(self, grid: Grid, name: str) -> Any:
        """A refined grid keeps most nodes of the first one, where one pass has served every unknown."""
        solved = [(x, parts[name]) for x, parts in self._marginals_on_first_grid]
        return self._components(grid, lambda posterior: posterior.marginal(name).elementwise(), solved)

    @cached_property
    def _marginals_on_first_grid(self) -> list[tuple[np.ndarray, dict[str, Any]]]:
        def marginals(posterior: Posterior) -> dict[str, Any]:
            return {name: posterior.marginal(name).elementwise() for name in self.conditional.free}

        grid = self.integral.grid
        return self._solved(grid.x[grid.weights > _NO_MASS], marginals)

    def _solved[T](self, x: np.ndarray, make: Callable[[Posterior], T]) -> list[tuple[np.ndarray, T]]:
        """In pieces, each with its points."""
        with np.errstate(all="ignore"):
            return [(x[part.nodes], make(part.posterior)) for part in self.conditional.slices(self._point(x))]

    def _components(
        self, grid: Grid, make: Callable[[Posterior], Any], solved: Sequence[tuple[np.ndarray, Any]] = ()
    ) -> Any:
        """Distributions with the nodes on their first axis. A node without mass borrows the densest one's."""
        if (lacking := (_positions(grid.x, [x for x, _ in solved]) < 0) & (grid.weights > _NO_MASS)).any():
            solved = [*solved, *self._solved(grid.x[lacking], make)]
        source = _positions(grid.x, [x for x, _ in solved])
        source[(source < 0) | (grid.weights <= _NO_MASS)] = source[grid.density.argmax()]
        return concatenate([part for _, part in solved]).map_parameters(lambda x: x[source])

    def mixture(self, distribution: Callable[[Posterior], Distribution]) -> Distribution:
        return distributions.mixture(self.integral.grid, lambda grid: self._components(grid, distribution))

    def marginal_of(self, link: Link) -> Distribution:
        if link.unknowns - self.conditional.fixed:
            return self.mixture(lambda posterior: posterior.of(link))

        def at(own: Any) -> Distribution:
            index = np.broadcast_to(own.elements, own.shape)
            return self.marginal(own.name).map_parameters(lambda x: x.ravel()[index])

        return transformed(link, at)

    def log_density(self, point: Point) -> Any:
        point = {name: np.asarray(x)[None] for name, x in point.items()}
        [x] = self._flat(point)
        if any(
            not interval.lower <= value <= interval.upper for interval, value in zip(self.intervals, x, strict=True)
        ):
            return -np.inf
        [value] = self._per_node(
            x[None],
            lambda part: np.where(
                part.log_weight > -np.inf, part.log_weight + part.posterior.log_density(point), -np.inf
            ),
        )
        return value - self.log_normaliser

    def draw(self, count: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        x = self.integral.draw(count, rng)
        point = {name: np.empty((count, *self.problem.shapes[name])) for name in self.conditional.free}
        for part in self.conditional.slices(self._point(x)):
            for name, values in part.posterior.draw((), rng).items():
                point[name][part.nodes] = values
        return point | self._point(x)

    def uniforms(self, draws: Point, tiny: float, rng: np.random.Generator) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """The integrated unknowns' cdfs, and then those of the others given each draw's own values of them."""
        x = self._flat(draws)
        own = self._point(self.integral.uniforms(x))
        result = {name: (np.arange(u[0].size), u.reshape(len(u), -1)) for name, u in own.items()}
        for part in self.conditional.slices(self._point(x)):
            some = {name: value[part.nodes] for name, value in draws.items()}
            for name, (positions, u) in part.posterior.uniforms(some, tiny, rng, every=True).items():
                result.setdefault(name, (positions, np.full((len(x), u.shape[1]), np.nan)))[1][part.nodes] = u
        return result

    def mode(self) -> dict[str, np.ndarray]:
        def log_joint(part: Slice) -> Any:
            point = {name: x for block in part.posterior.blocks for name, x in block.mode().items()}
            # A conditional mode that is infinite or not unique rules out a joint one.
            height = np.nan_to_num(part.posterior.log_density(point), nan=UNBOUNDED, posinf=UNBOUNDED, neginf=-np.inf)
            return np.where(part.log_weight > -np.inf, part.log_weight + height, -np.inf)

        x = maximise(lambda x: self._per_node(x, log_joint), self.intervals, self._landmarks, self._peaks)
        return self._completed(x, lambda block: block.mode())

    @property
    def _peaks(self) -> np.ndarray:
        return np.array([peak.u for peak in self.integral.peaks])

    def mle(self) -> dict[str, np.ndarray]:
        used, spaces = (
            frozenset[str]().union(*(statistic.unknowns for statistic in self.seen)),
            self.problem.layout.spaces,
        )
        axes = np.concatenate([np.full(spaces[name].size, name in used) for name in self.integrated])
        start = self.integral.grid.x[self.integral.grid.density.argmax()]

        def log_likelihood(part: Slice) -> Any:
            # An element without rows has no estimate, and needs none.
            estimates = {name: np.nan_to_num(x) for block in part.posterior.blocks for name, x in block.mle().items()}
            return sum(x.log_likelihood({**part.posterior.fixed, **estimates}) for x in part.posterior.statistics)

        def profile(some: np.ndarray) -> np.ndarray:
            x = np.tile(start, (len(some), 1))
            x[:, axes] = some
            return self._per_node(x, log_likelihood)

        x = start.copy()
        if axes.any():
            intervals = tuple(interval for interval, counts in zip(self.intervals, axes, strict=True) if counts)
            found = self._rest_has_an_mle(start)
            x[axes] = maximise(profile, intervals, self._landmarks, self._peaks[:, axes]) if found else np.nan
            if _rises_past_an_end(profile, intervals, x[axes], start[axes]):
                x[axes] = np.nan
        return self._completed(x, lambda block: block.mle()) | self._point(np.where(axes, x, np.nan))

    def _rest_has_an_mle(self, x: np.ndarray) -> bool:
        """Whether the likelihood can tell apart the other unknowns that it involves."""
        posterior = self.conditional.at(self._point(x)).posterior
        for block in posterior.blocks:
            estimates = block.mle()
            for name, prior in block.parts.priors.items():
                rows = sum(s.rows_behind(name) for s in block.parts.statistics if name in s.unknowns)
                undefined = np.isnan(estimates[name]).reshape((*prior.space.batch_shape, -1)).any(axis=-1)
                if np.any(undefined & (rows > 0)):
                    return False
        return True

    def _completed(self, x: np.ndarray, estimate: Callable[[Any], dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
        """The integrated unknowns at `x`, and the others' estimate given them."""
        point = {name: np.full(self.problem.shapes[name], np.nan) for name in self.conditional.free}
        if not np.isnan(x).any():
            inside = [
                np.clip(value, *interval.value(np.array(interval.reach)))
                for interval, value in zip(self.intervals, x, strict=True)
            ]
            try:
                with np.errstate(all="ignore"):
                    for block in self.conditional.at(self._point(np.array(inside))).posterior.blocks:
                        point |= estimate(block)
            except BadValue:
                pass
        return point | self._point(x)


def _positions(points: np.ndarray, among: list[np.ndarray]) -> np.ndarray:
    """Where each point, of one or two numbers, is in the joined arrays, or −1."""
    known = np.concatenate([points[:0], *among])
    both = np.concatenate([known, points])
    _, first, kind = np.unique(both[:, 0] + 1j * both[:, -1], return_index=True, return_inverse=True)
    found = first[kind[len(known) :]]
    return np.where(found < len(known), found, -1)


def _rises_past_an_end(function: Any, intervals: tuple[Interval, ...], x: np.ndarray, inside: np.ndarray) -> bool:
    """A likelihood ignores the prior's support, so its maximum may lie beyond the end where the search stopped."""
    on_end = np.array([value in (interval.lower, interval.upper) for interval, value in zip(intervals, x, strict=True)])
    if not on_end.any():
        return False
    within, beyond = function(x + np.array([[1e-6], [-1e-6]]) * on_end * (inside - x))
    return bool(beyond > within)
