"""Adaptive quadrature over one or two continuous scalars."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks
from bayes_lecture.distributions import Distribution
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.posterior.clues import jumps
from bayes_lecture.posterior.clues.preconditions import NotIntegrable
from bayes_lecture.posterior.components import Components
from bayes_lecture.posterior.conditional import Conditional
from bayes_lecture.posterior.nodes import NodeFunction, Nodes
from bayes_lecture.posterior.outer_density import OuterDensity
from bayes_lecture.posterior.outer_unknowns import conditional_on, fewest_outer, never_conjugate
from bayes_lecture.posterior.rule import Quantity, Rule
from bayes_lecture.posterior.submodel import Submodel
from bayes_lecture.quadrature import distributions
from bayes_lecture.quadrature.coordinates import positions
from bayes_lecture.quadrature.grid import ERROR
from bayes_lecture.quadrature.missed_mass import missed_mass
from bayes_lecture.quadrature.optimum import maximise, rises_past_an_end
from bayes_lecture.quadrature.search import Clues
from bayes_lecture.text.steps import Step, listed

MOST_SCALARS = 2


class Quadrature(Rule):
    method = "quadrature"
    order = 20
    error = ERROR

    def __init__(self, conditional: Conditional) -> None:
        # Nodes share their values of the first axis, even on a sheared grid, so a numeric unknown goes there.
        names = [name for name in conditional.submodel.unknowns if name in conditional.outer]
        self.nodes = Nodes(conditional, sorted(names, key=lambda name: name not in conditional.numeric))
        self.density = OuterDensity(self.nodes)
        self.integral = self.density.integrate()
        self.log_normaliser, self.evidence_error = self.integral.grid.log_total, self.integral.error
        self.density.require_proper_blocks(self.nodes.point(self.heaviest))

    @classmethod
    def solve(cls, submodel: Submodel) -> Self:
        failure = None
        for conditional in _cheapest_first(submodel):
            try:
                return cls(conditional)
            except NotConjugate as obstacle:
                failure = f"quadrature over {' and '.join(sorted(conditional.outer))} fails: {obstacle}"
                # Otherwise the rest only looked conjugate at the one point that was tried, and another choice may do.
                if isinstance(obstacle, NotIntegrable):
                    break
        raise NotConjugate(failure or _why_no_choice(submodel))

    def weighted_nodes(self) -> tuple[np.ndarray, np.ndarray]:
        return self.integral.grid.x, self.integral.grid.weights

    @cached_property
    def _components(self) -> Components:
        return Components(self.nodes, *self.weighted_nodes())

    def mix(self, quantity: Quantity) -> Distribution:
        expressions = [expression for expression, _ in quantity.sources]
        own_jumps = jumps.of_expressions(self.nodes.problem, expressions, quantity.inputs, self.nodes.names)
        grid = self.integral.grid.with_jumps(own_jumps)
        return distributions.mixture(grid, lambda grid: self._components.of(quantity.given, grid.x, grid.weights))

    def marginal(self, name: str) -> Distribution:
        if name in self.nodes.names:
            axes = self.nodes.point(np.arange(len(self.nodes.axis_names)))[name]
            return distributions.marginal(self.integral, axes)
        return distributions.mixture(
            self.integral.grid, lambda grid: self._components.of_unknown(name, grid.x, grid.weights)
        )

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.integral.draw(count, rng)

    def uniforms(self, x: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        return self.integral.uniforms(x), np.arange(x.shape[1]) > 0

    def maximise(self, function: NodeFunction, axes: np.ndarray, within_support: bool) -> np.ndarray:
        integrand, start = self.integral.integrand, self.heaviest

        def filled(some: np.ndarray) -> np.ndarray:
            x = np.tile(start, (len(some), 1))
            x[:, axes] = some
            return x

        intervals = tuple(x for x, counts in zip(self.integral.intervals, axes, strict=True) if counts)
        clues = Clues(integrand.clues.numbers, lambda some: integrand.clues.ingredients(filled(some)))
        peaks = np.array([peak.u for peak in self.integral.all_peaks])
        best = maximise(
            lambda some: function(filled(some)),
            intervals,
            clues,
            lambda inside, outside: integrand.explains(filled(inside), filled(outside)),
            peaks[:, axes],
            self._trail()[:, axes],
        )
        if not within_support and rises_past_an_end(lambda some: function(filled(some)), intervals, best, start[axes]):
            best[:] = np.nan
        return filled(best[None])[0]

    def _trail(self) -> np.ndarray:
        """The points between the jumps, and the nodes of a grid of one axis, in order."""
        grid, lines = self.integral.grid, []
        for axis, between in enumerate(self.density.between_jumps):
            along = np.union1d(between, grid.x) if grid.ndim == 1 else between
            lines.append(np.tile(self.heaviest, (len(along), 1)))
            lines[-1][:, axis] = along
        return positions(self.integral.intervals, np.concatenate(lines))

    def blocks_at(self, x: np.ndarray) -> Blocks:
        """An estimate may lie on an end of the support, where the blocks are the limit of those just inside."""
        ends = np.array([interval.value(np.array(interval.reach)) for interval in self.integral.intervals])
        return super().blocks_at(np.clip(x, *ends.T))

    def missed_mass(self, x: np.ndarray) -> np.ndarray | None:
        return missed_mass(self.integral, x)

    def description(self) -> str:
        return f"by quadrature over {' and '.join(self.nodes.names)}"

    def derivation(self) -> Iterator[Step]:
        outer, inner = list(self.nodes.names), list(self.nodes.conditional.inner)
        yield Step("Model", f"No closed form covers {listed(outer)}, called η below, so it is integrated numerically.")
        sentence = (
            f"Bayes' rule is normalised on {self.integral.grid.weights.size:,} nodes, to within {self.error:.1g}."
        )
        if inner:
            given = f"Given η, the posterior of {listed(inner)}, called β, has a closed form, and so has this integral."
            yield Step("Conjugate part", given, ("p(y | η) = ∫ p(y | β, η) p(β | η) dβ",))
            sentence += " The other marginals are mixtures over those nodes."
        yield Step("Quadrature", sentence, ("p(η | y) ∝ p(y | η) p(η)",))


def _cheapest_first(submodel: Submodel) -> Iterator[Conditional]:
    """By how many numbers they integrate and, among those, at how many of them links must be read again."""
    for count in range(1, MOST_SCALARS + 1):
        slower = []
        for conditional in filter(None, (conditional_on(submodel, x) for x in _choices(submodel, count))):
            if conditional.numeric:
                slower.append(conditional)
            else:
                yield conditional
        yield from sorted(slower, key=lambda conditional: len(conditional.numeric))


def _choices(submodel: Submodel, count: int) -> Iterator[frozenset[str]]:
    """The sets of unknowns that could be outer ones, and have `count` numbers between them."""
    spaces, required = submodel.problem.layout.spaces, never_conjugate(submodel)
    continuous = [name for name, x in submodel.unknowns.items() if not x.discrete and not spaces[name].whole_ndim]
    small = [name for name in continuous if 0 < spaces[name].size <= count]
    # A mean is cheap to keep in closed form, and costly to resolve numerically.
    small.sort(key=lambda name: spaces[name].linear)
    for length in range(1, count + 1):
        for names in map(frozenset, combinations(small, length)):
            if required <= names and sum(spaces[name].size for name in names) == count:
                yield names


def _why_no_choice(submodel: Submodel) -> str:
    if discrete := [name for name, variable in submodel.unknowns.items() if variable.discrete]:
        return f"quadrature cannot sum over {discrete[0]}, which is discrete"
    needed = fewest_outer(submodel)
    size = sum(submodel.problem.layout.spaces[name].size for name in needed)
    names = f"{', '.join(needed)} ({size:,} {'number' if size == 1 else 'numbers'})"
    return f"quadrature takes at most {MOST_SCALARS} continuous scalars, where this model needs {names} integrated"


RULE = Quadrature
