"""The sum over the joint states of some discrete unknowns, with the other unknowns in closed form at each."""

from collections.abc import Iterator

import numpy as np

from bayes_lecture.conjugate.blocks import Estimate
from bayes_lecture.conjugate.families.base import Uniforms
from bayes_lecture.conjugate.statistics.base import Point
from bayes_lecture.model.graph.expression import NamedArrays
from bayes_lecture.posterior.conditional import Slice
from bayes_lecture.text.steps import GroupOf, Step

from . import tables
from .base import (
    choose,
    gathered,
)
from .joint_estimates import JointEstimates
from .joint_mixtures import JointMixtures
from .joint_terms import StatesConditional


class JointConditional(StatesConditional):
    """Gives a `JointSum` at any nodes."""

    def sum_at(self, point: NamedArrays, batch: tuple[int, ...]) -> "JointSum":
        return JointSum(self, point, batch)


class JointSum(JointMixtures, JointEstimates):
    """Adds the joint density, draws, and the tests of another sampler's draws."""

    def log_density(self, point: Point) -> np.ndarray:
        point = {name: np.asarray(point[name]) if self.batch else np.asarray(point[name])[None] for name in self.names}
        return self.by_node(self.log_joint(self.nodes | point) - self.log_normaliser)

    def log_densities(self, points: NamedArrays) -> np.ndarray:
        return self.log_joint({name: points[name] for name in self.names}) - self.log_normaliser

    def log_joint(self, values: NamedArrays) -> np.ndarray:
        """log p(inner unknowns, data | outer unknowns), at values of them all along a first axis."""
        count = len(values[self.states.names[0]])
        # A value past the end of a sum that was cut short still has a density.
        within = {name: np.minimum(values[name], self.states.reach.get(name, np.inf)) for name in self.states.names}
        is_listed = self.states.find(within) >= 0
        if self.states.reach and not is_listed.all():
            is_listed |= np.any(
                [_by_point(values[name] > end).any(axis=1) for name, end in self.states.reach.items()], 0
            )
        for name in self.states.names:
            is_listed &= _by_point(values[name] % 1 == 0).all(axis=1)
        found, listed = np.full(count, -np.inf), np.flatnonzero(is_listed)
        if not len(listed):
            return found
        values = {name: x[listed].astype(int if name in self.states.names else x.dtype) for name, x in values.items()}
        with np.errstate(all="ignore"):
            log_prior = self.conditional.log_prior_of_states(values)
            for piece in self.given.slices({name: values[name] for name in self.given.outer}):
                inner = piece.blocks.log_density({name: values[name][piece.nodes] for name in self.given.inner})
                outer = log_prior[piece.nodes] + piece.log_likelihood
                found[listed[piece.nodes]] = np.where(outer > -np.inf, outer + inner, -np.inf)
        return found

    def draw(self, size: tuple[int, ...], rng: np.random.Generator) -> Estimate:
        states = choose(self.weights, size, rng)
        pairs = (states + self.states.count * np.arange(self.count)).ravel()
        drawn = self.states.at(states.ravel())
        if self.given.inner:
            drawn |= gathered(len(pairs), self._slices(pairs), lambda piece: piece.blocks.draw((), rng))
        return {name: x.reshape(size + self.batch + x.shape[1:]) for name, x in drawn.items()}

    def uniforms(self, draws: Point, tiny: float, rng: np.random.Generator) -> Uniforms:
        states = self.states.find(draws)
        # A draw past the end of the sum ranks last.
        states = np.where(states < 0, self.states.count - 1, states)
        nodes, elements = np.arange(len(states)) % self.count, {}

        def given_state(piece: Slice) -> Estimate:
            own = {name: draws[name][piece.nodes] for name in self.given.inner} | dict(piece.blocks.fixed)
            columns = piece.blocks.uniforms(own, tiny, rng, every=True)
            elements.update({name: positions for name, (positions, _) in columns.items()})
            return {name: values for name, (_, values) in columns.items()}

        ranks = self.states.uniforms(self.weights, nodes, states, rng)
        found = {name: (np.arange(u[0].size), u.reshape(len(u), -1)) for name, u in ranks.items()}
        if self.given.inner:
            inner = gathered(len(states), self._slices(nodes * self.states.count + states), given_state)
            found |= {name: (elements[name], u) for name, u in inner.items()}
        return found

    def is_impossible(self, draws: Point) -> np.ndarray:
        values = {name: draws[name] for name in (*self.nodes, *self.names)}
        states = self.states.find(values)
        nodes = np.arange(len(states)) % self.count
        found = (states < 0) | (self.log_weights[nodes, states] == -np.inf)
        if self.states.reach and found.any():
            found[found] = self.log_joint({name: x[found] for name, x in values.items()}) == -np.inf
        elif any(variable.discrete for variable in self.given.inner.values()):
            for piece in self._slices(nodes * self.states.count + np.maximum(states, 0)):
                own = {name: x[piece.nodes] for name, x in values.items()}
                found[piece.nodes] |= piece.blocks.is_impossible(own)
        return found

    def derivation(self, group_of: GroupOf | None = None) -> Iterator[Step]:
        inner = list(self.given.inner)
        yield from tables.of_states(self.states, inner, self.log_priors, self.log_likelihoods, self.weights[0])


def _by_point(values: np.ndarray) -> np.ndarray:
    return values.reshape(len(values), -1)
