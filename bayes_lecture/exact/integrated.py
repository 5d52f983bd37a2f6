"""The answer when one or two scalars are integrated numerically, and the rest solved in closed form at each node."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..conjugate.distributions import Distribution, concatenate
from ..conjugate.families import Block
from ..conjugate.posterior import Posterior, transformed
from ..conjugate.statistics.base import Point
from ..links.forms import Link
from ..quadrature import distributions
from ..quadrature.grid import Grid, Unresolved
from ..quadrature.integral import Integral, Integrand, NoDensity
from ..quadrature.search import Clues
from . import integrand, integrated_estimates, jumps
from .conditional import Conditional, Slice
from .formula import Formula
from .integrand import NotIntegrable, intervals_of, typical_value
from .nodes import Nodes, log_product

_NO_MASS = 1e-200
# Further below the prior's highest log density, underflow and overflow would pass for a loss of rank.
_PLAUSIBLE = 25.0
_MOST_STEPS = 2000


class Integrated:
    method = "quadrature"

    def __init__(self, conditional: Conditional) -> None:
        self.conditional, self.seen, self.problem = conditional, conditional.seen, conditional.problem
        names = [name for name in self.problem.shapes if name in conditional.fixed]
        # Nodes share their values of the first axis, even on a sheared grid.
        self.integrated = tuple(sorted(names, key=lambda name: name not in conditional.numeric))
        self.intervals = tuple(interval for name in self.integrated for interval in intervals_of(self.problem, name))
        self._mixtures: dict[str, Distribution] = {}
        self.nodes = Nodes(conditional, self.integrated)
        self._log_likelihood = self.nodes.function(self._log_likelihood_at)
        self._may_lose_rank = bool(conditional.numeric and conditional.free.keys() & self.problem.flat_unknowns)
        self._highest_prior = -np.inf
        integrand.require_countable_peaks(self.problem, conditional.fixed)
        steps = jumps.of_model(self.seen, self.integrated)
        self.between_jumps = [((x[1:] + x[:-1]) / 2)[:: len(x) // _MOST_STEPS + 1] for x in steps]
        self.jumps, self.formula = steps, Formula.of_model(self.seen, self.integrated)
        self.numbers = np.concatenate([integrand.notable_numbers(self.seen, self.integrated), *self.between_jumps])
        for name in self.integrated:
            integrand.require_density(self.problem, name, self.numbers)
        try:
            self.integral = Integral(self._integrand())
        except Unresolved as reason:
            self._require_proper_blocks({name: typical_value(self.problem, name) for name in self.integrated})
            raise NotIntegrable(str(reason)) from None
        except NoDensity:
            self._require_proper_blocks({name: typical_value(self.problem, name) for name in self.integrated})
            zero = f"the model's density is zero at every value of {' and '.join(self.integrated)} that was tried"
            if self.formula.ties_axes:
                raise NotIntegrable(f"{zero}: the data leave them no region, or one too small to find") from None
            raise ValueError(
                f"{zero}: a hyperparameter is invalid, or the data lie outside their distribution's support"
            ) from None
        self._require_proper_blocks(self.nodes.point(self.integral.grid.x[self.integral.grid.density.argmax()]))
        self.log_normaliser, self.error = self.integral.grid.log_total, self.integral.error

    def _integrand(self) -> Integrand:
        problem = self.problem
        flat = set(problem.flat_unknowns).union(*(x.unknowns for x in problem.description.potentials.values()))
        return Integrand(
            self._log_weight,
            self.intervals,
            Clues(self.numbers, self.formula.ingredients),
            self.explains,
            self._log_likelihood,
            self.jumps,
            problem.has_proper_prior,
            tuple(axis for axis, name in enumerate(self.axis_names) if name in flat),
        )

    @property
    def axis_names(self) -> list[str]:
        return [name for name in self.integrated for _ in range(self.problem.layout.spaces[name].size)]

    def explains(self, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
        """Whether the model itself makes the density zero between each pair of points."""
        passed = [
            np.searchsorted(x, inside[:, i]) != np.searchsorted(x, outside[:, i]) for i, x in enumerate(self.jumps)
        ]
        return np.any(passed, axis=0) | self.formula.explains(inside, outside)

    def _improper_blocks(self, point: Point) -> dict[str, Block]:
        with np.errstate(all="ignore"):
            blocks = self.conditional.at(point).posterior.block_of
        return {name: block for name, block in blocks.items() if block.improper(name).any()}

    def _require_proper_blocks(self, point: Point) -> None:
        for name, block in self._improper_blocks(point).items():
            where = "".join(f" where {x} is {np.round(point[x], 6)}" for x in sorted(self.conditional.numeric))
            raise NotIntegrable(f"the posterior of {name} is improper{where}, and needs {block.needs()}")

    def _log_weight(self, x: np.ndarray) -> np.ndarray:
        """log p(integrated unknowns, data)."""
        prior, likelihood = self.nodes.log_prior(x), self._log_likelihood(x)
        if self._may_lose_rank:
            density = prior + sum(axis.log_slope(axis.position(x[:, i])) for i, axis in enumerate(self.intervals))
            self._highest_prior = density.max(where=np.isfinite(density), initial=self._highest_prior)
            for node in x[np.isposinf(likelihood) & (density > self._highest_prior - _PLAUSIBLE)][:1]:
                self._require_proper_blocks(self.nodes.point(node))
        return prior + likelihood

    def _log_likelihood_at(self, part: Slice) -> Any:
        # A flat slope has no rows once its hinge lies beyond the data, and its integral is then infinite.
        if self._may_lose_rank and self._improper_blocks({name: x[0] for name, x in part.posterior.fixed.items()}):
            return np.inf
        return part.log_likelihood

    def improper(self, name: str) -> tuple[np.ndarray, str]:
        return np.array(False), ""

    def marginal(self, name: str) -> Distribution:
        if name in self.integrated:
            return distributions.marginal(self.integral, self.nodes.point(np.arange(len(self.intervals)))[name])
        if name not in self._mixtures:
            self._mixtures[name] = distributions.mixture(self.integral.grid, lambda grid: self._marginals(grid, name))
        return self._mixtures[name]

    def _marginals(self, grid: Grid, name: str) -> Any:
        """A refined grid keeps most nodes of the first one, where one pass has served every unknown."""
        solved = [(x, parts[name]) for x, parts in self._marginals_on_first_grid]
        x = self.nodes.equivalent(grid.x)
        return self._components(grid, x, lambda posterior: posterior.marginal(name).elementwise(), solved)

    @cached_property
    def _marginals_on_first_grid(self) -> list[tuple[np.ndarray, dict[str, Any]]]:
        def marginals(posterior: Posterior) -> dict[str, Any]:
            return {name: posterior.marginal(name).elementwise() for name in self.conditional.free}

        grid = self.integral.grid
        return self._solved(np.unique(self.nodes.equivalent(grid.x[grid.weights > _NO_MASS]), axis=0), marginals)

    def _solved[T](self, x: np.ndarray, make: Callable[[Posterior], T]) -> list[tuple[np.ndarray, T]]:
        """In pieces, each with its points."""
        with np.errstate(all="ignore"):
            return [(x[part.nodes], make(part.posterior)) for part in self.nodes.slices(x)]

    def _components(
        self, grid: Grid, x: np.ndarray, make: Callable[[Posterior], Any], solved: Sequence[tuple[np.ndarray, Any]] = ()
    ) -> Any:
        """Distributions at the grid's points `x`, on a first axis. A node without mass borrows the densest one's."""
        source = _found(x, [points for points, _ in solved])
        if (lacking := (source < 0) & (grid.weights > _NO_MASS)).any():
            solved = [*solved, *self._solved(x[lacking], make)]
            source = _found(x, [points for points, _ in solved])
        source[(source < 0) | (grid.weights <= _NO_MASS)] = source[grid.density.argmax()]
        return concatenate([part for _, part in solved]).map_parameters(lambda array: array[source])

    def mixture(
        self, distribution: Callable[[Posterior], Distribution], steps: Sequence[np.ndarray] = ()
    ) -> Distribution:
        """`steps` are where the distribution itself jumps."""
        grid = self.integral.grid.with_jumps(steps) if steps else self.integral.grid
        return distributions.mixture(grid, lambda grid: self._components(grid, grid.x, distribution))

    def marginal_of(self, link: Link) -> Distribution:
        if link.unknowns - self.conditional.fixed:
            return self.mixture(lambda posterior: posterior.of(link))

        def at(own: Any) -> Distribution:
            index = np.broadcast_to(own.elements, own.shape)
            return self.marginal(own.name).map_parameters(lambda x: x.ravel()[index])

        return transformed(link, at)

    def log_density(self, point: Point) -> Any:
        point = {name: np.asarray(x)[None] for name, x in point.items()}
        [x] = self.nodes.flat(point)
        if any(
            not interval.lower <= value <= interval.upper for interval, value in zip(self.intervals, x, strict=True)
        ):
            return -np.inf
        [value] = self.nodes.values(
            x[None], lambda part: log_product(part.log_likelihood, part.posterior.log_density(point))
        )
        return log_product(self.nodes.log_prior(x[None])[0], value) - self.log_normaliser

    def draw(self, count: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        x = self.integral.draw(count, rng)
        point = {name: np.empty((count, *self.problem.shapes[name])) for name in self.conditional.free}
        for part in self.nodes.slices(self.nodes.equivalent(x)):
            for name, values in part.posterior.draw((), rng).items():
                point[name][part.nodes] = values
        return point | self.nodes.point(x)

    def uniforms(self, draws: Point, tiny: float, rng: np.random.Generator) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """The integrated unknowns' cdfs, and then those of the others given each draw's own values of them."""
        x = self.nodes.flat(draws)
        own = self.nodes.point(self.integral.uniforms(x))
        result = {name: (np.arange(u[0].size), u.reshape(len(u), -1)) for name, u in own.items()}
        for part in self.nodes.slices(self.nodes.equivalent(x)):
            some = {name: value[part.nodes] for name, value in draws.items()}
            for name, (elements, u) in part.posterior.uniforms(some, tiny, rng, every=True).items():
                result.setdefault(name, (elements, np.full((len(x), u.shape[1]), np.nan)))[1][part.nodes] = u
        return result

    def mode(self) -> dict[str, np.ndarray]:
        return integrated_estimates.mode(self)

    def mle(self) -> dict[str, np.ndarray]:
        return integrated_estimates.mle(self)


def _found(points: np.ndarray, among: list[np.ndarray]) -> np.ndarray:
    """Where each point, of one or two numbers, is in the joined arrays, or −1."""
    known = np.concatenate([points[:0], *among])
    both = np.concatenate([known, points])
    _, first, kind = np.unique(both[:, 0] + 1j * both[:, -1], return_index=True, return_inverse=True)
    found = first[kind[len(known) :]]
    return np.where(found < len(known), found, -1)
