"""One independent part of a posterior: weighted nodes over its outer unknowns, with conjugate blocks at each."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks, transformed
from bayes_lecture.conjugate.statistics.base import Point
from bayes_lecture.distributions import Distribution
from bayes_lecture.domains import POSITIVE_DEFINITE, SIMPLEX
from bayes_lecture.model.graph.expression import Expression
from bayes_lecture.model.links.forms import Link, Monomial

from .clues import state_tails
from .conditional import Slice
from .rule import Quantity, Rule
from .sums.base import averaged, log_densities


class UniformColumns(NamedTuple):
    """One unknown's draws mapped to uniforms.

    Attributes
    ----------
    values
        The uniforms, as (draw, column).
    elements
        The flat position in the unknown that each column is named after.
    conditional
        Whether each column holds that element given others.
    independent
        Whether each column is independent of all other such.
    """

    values: np.ndarray
    elements: np.ndarray
    conditional: np.ndarray | bool
    independent: np.ndarray | bool = True


class Part:
    """Everything here works for any `rule`.

    Attributes
    ----------
    names
        All the part's unknowns.
    outer
        Those that the rule deals with. The others are conjugate given them.
    """

    def __init__(self, rule: Rule) -> None:
        self.rule, self.nodes, self.outer = rule, rule.nodes, rule.nodes.names
        self.conditional = rule.nodes.conditional
        self.names = self.conditional.submodel.names

    @cached_property
    def typical_blocks(self) -> Blocks:
        """The blocks at the heaviest node. With no outer unknowns, they are the whole part."""
        return self.rule.blocks_at(self.rule.heaviest)

    def improper(self, name: str) -> tuple[np.ndarray, str]:
        """Which of an unknown's groups are still improper, and what they need."""
        if name in self.outer:
            return np.array(False), ""
        block = self.typical_blocks.block_of[name]
        mask = block.improper(name)
        return mask, f"under an improper prior it needs {block.needs()}" if mask.any() else ""

    def mix(self, quantity: Quantity) -> Distribution:
        """The quantity's distribution, averaged over the states of any sum and then over the nodes."""
        mixture = self.rule.mix(replace(quantity, given=partial(averaged, quantity)))
        return state_tails.of_quantity(mixture, self.rule, quantity)

    def marginal_of(self, link: Link, expression: Expression) -> Distribution:
        """Of a Deterministic's `expression`, which has been read as this `link`."""
        if not link.unknowns <= set(self.outer):
            return self.mix(Quantity(lambda blocks: blocks.of(link), ((expression, 0),)))

        def of_elements(picked: Monomial) -> Distribution:
            # A link holds a probability vector or a matrix by its first element alone.
            whole = picked.shape[len(picked.shape) - picked.whole_ndim :]
            index = np.broadcast_to(picked.elements + np.arange(math.prod(whole)).reshape(whole), picked.shape)
            return self.rule.marginal(picked.name).taken(index)

        return transformed(link, of_elements)

    def log_densities(self, points: Point) -> np.ndarray:
        """The normalised joint log density, at values of the unknowns along a first axis."""
        if not self.outer:
            # Adding the evidence only to take it away again would lose digits.
            return log_densities(self.typical_blocks, points)
        x = self.nodes.flat(points)
        log_weights, found = self.rule.log_weight(x), np.full(len(x), -np.inf)
        possible = np.flatnonzero((log_weights > -np.inf) & self._meets_constraints(points))
        for piece in self.rule.slices(x[possible]) if len(possible) else ():
            own = possible[piece.nodes]
            given_outer = piece.blocks.log_density({name: points[name][own] for name in self.names})
            found[own] = log_weights[own] + given_outer - self.rule.log_normaliser
        return found

    def _meets_constraints(self, points: Point) -> np.ndarray:
        """PyMC's densities take it on trust that probabilities sum to 1, and that a matrix is symmetric."""
        met = np.array(True)
        for name in self.outer:
            space, values = self.nodes.problem.layout.spaces[name], points[name]
            if space.whole_ndim:
                domain = SIMPLEX if space.simplex else POSITIVE_DEFINITE
                met = met & domain.contains(values).reshape(len(values), -1).all(axis=1)
        return met

    def draw(self, count: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Independent draws: of the outer unknowns, and then of the inner ones given each of those."""
        return self.draw_at(self.rule.draw(count, rng), lambda _: rng)

    def draw_at(self, x: np.ndarray, rng_of: Callable[[np.ndarray], np.random.Generator]) -> dict[str, np.ndarray]:
        """One draw at each node. `rng_of` gives the generator for the nodes at some positions."""

        def one_for_each_node(piece: Slice) -> dict[str, np.ndarray]:
            return piece.blocks.draw(() if piece.blocks.batch else piece.nodes.shape, rng_of(piece.nodes))

        return self._over_nodes(x, one_for_each_node) | self.nodes.point(x)

    def uniforms(self, draws: Point, tiny: float, rng: np.random.Generator) -> dict[str, UniformColumns]:
        """Maps correct draws to independent uniforms, for the unknowns whose marginal cdfs do not already.

        The outer unknowns come first, and then the inner ones given each draw's own values of those.
        """
        x, elements = self.nodes.flat(draws), {}

        def given_outer(piece: Slice) -> dict[str, np.ndarray]:
            own = draws if len(piece.nodes) == len(x) else {name: draws[name][piece.nodes] for name in self.names}
            columns = piece.blocks.uniforms(own, tiny, rng, every=bool(self.outer))
            elements.update({name: positions for name, (positions, _) in columns.items()})
            return {name: values for name, (_, values) in columns.items()}

        outer, found = self.rule.outer_uniforms(x, rng), {}
        for name in self.outer:
            axes = np.flatnonzero(np.equal(self.nodes.axis_names, name))
            own = np.isin(outer.axes, axes)
            positions = np.searchsorted(axes, outer.axes[own])
            found[name] = UniformColumns(
                outer.values[:, own], positions, outer.conditional[own], outer.independent[own]
            )
        inner = self._over_nodes(x, given_outer)
        has_others = sum(self.nodes.problem.layout.spaces[name].size for name in self.names) > 1
        return found | {name: UniformColumns(u, elements[name], has_others) for name, u in inner.items()}

    def is_impossible(self, draws: Point) -> np.ndarray:
        """Which draws put the discrete unknowns in a state that has no probability."""
        x = self.nodes.flat(draws)
        found = np.zeros(len(x), bool)
        for piece in self.rule.slices(x):
            found[piece.nodes] = piece.blocks.is_impossible({name: draws[name][piece.nodes] for name in self.names})
        return found

    def _over_nodes(self, x: np.ndarray, compute: Callable[[Slice], dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
        """Arrays with a first axis of nodes, put together from each slice's. They are NaN where no slice is valid."""
        joined: dict[str, np.ndarray] = {}
        for piece in self.rule.slices(x):
            arrays = compute(piece)
            if len(piece.nodes) == len(x):
                return arrays
            for name, values in arrays.items():
                if name not in joined:
                    joined[name] = np.full((len(x), *values.shape[1:]), np.nan if values.dtype.kind == "f" else 0)
                joined[name][piece.nodes] = values
        return joined
