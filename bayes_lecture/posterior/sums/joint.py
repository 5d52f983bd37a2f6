"""The sum over the joint states of some discrete unknowns, with the other unknowns in closed form at each."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks, Estimate
from bayes_lecture.conjugate.families.base import Uniforms
from bayes_lecture.conjugate.statistics.base import Point
from bayes_lecture.data.unreduced import KeptRows
from bayes_lecture.distributions import Distribution, Finite
from bayes_lecture.distributions.mixture import Mixed
from bayes_lecture.model import laws
from bayes_lecture.model.graph.expression import Evaluator, NamedArrays
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.model.problem import law_of
from bayes_lecture.posterior.conditional import Conditional, Slice
from bayes_lecture.posterior.nodes import log_product
from bayes_lecture.posterior.row_likelihood import RowLikelihood
from bayes_lecture.posterior.rule import Quantity
from bayes_lecture.quadrature import by_group
from bayes_lecture.text.steps import GroupOf, Step

from . import tables
from .base import (
    LEVEL,
    ByState,
    Sum,
    SummingConditional,
    averaged,
    choose,
    gathered,
    is_level,
    log_means,
    mixture_of,
    normalised,
    of_unknown,
)
from .states import LEFT_OUT, States

MOST_READINGS = 100_000
"""States for each of which the rows may be read again, at a fraction of a millisecond each."""

_PRIORS_AT_ONCE = 2**15
_STATES_TO_READ, _STATES_TO_SCAN = 8, 32
# Solved blocks of up to this many numbers in all are kept, for the next question.
_MOST_KEPT = 2**25
_NUMBERS_IN_A_SLICE = 1000
# The share of a variance that the last state of a sum that was cut short may have.
_NEGLIGIBLE = 1e-12
_FURTHEST_PEAK = 10**7
_ONE_PEAK = (laws.BINOMIAL, laws.POISSON, laws.NORMAL)


class JointConditional(SummingConditional):
    """`given` takes the unknowns of the `states` as outer ones, beside those that this takes."""

    def __init__(self, given: Conditional, states: States) -> None:
        summed = frozenset(states.names)
        super().__init__(given.submodel, given.outer - summed, given.numeric - summed)
        self.given, self.states = given, states
        self._terms = [term for term in given.outer_terms if term.unknowns & summed]

    def sum_at(self, point: NamedArrays, batch: tuple[int, ...]) -> "JointSum":
        return JointSum(self, point, batch)

    def some_states(self) -> list[NamedArrays]:
        some = map(self.states.one, self._evenly(_STATES_TO_READ))
        return [state | dict(own) for state in some for own in self.given.some_states()]

    def _evenly(self, count: int) -> np.ndarray:
        return np.unique(np.linspace(0, self.states.count - 1, count).round().astype(int))

    def log_weights_by_state(self, nodes: NamedArrays) -> list[np.ndarray]:
        """Closed forms have no narrow peak that does not show from afar, so a few of their states will do."""
        if any(isinstance(x, KeptRows) for x in self.given.statistics) or isinstance(self.given, SummingConditional):
            return super().log_weights_by_state(nodes)
        states = self._evenly(_STATES_TO_SCAN)
        count = len(next(iter(nodes.values())))
        pairs = {name: np.repeat(x, len(states), axis=0) for name, x in nodes.items()}
        return [self.log_weight_of(pairs, np.tile(states, count)).reshape(count, -1)]

    def log_prior_of_states(self, values: NamedArrays) -> np.ndarray:
        """The priors and the Potentials that involve the summed unknowns, at values along a first axis."""
        evaluate = Evaluator(self.problem.values | dict(values), self.given.outer)
        total = np.array(self.given._jeffreys_constant)
        for term in self._terms:
            terms = self.problem.zero_where_undefined(np.asarray(evaluate(term)), term.unknowns)
            # Once a state is impossible, the later terms may be anything.
            total = np.where(total == -np.inf, total, total + terms.reshape(len(terms), -1).sum(axis=1))
        return total

    @np.errstate(all="ignore")
    def log_priors_of(self, count: int, values_at: Callable[[np.ndarray], NamedArrays]) -> np.ndarray:
        """The same for `count` numbered values, in pieces of bounded memory."""
        pieces = np.split(np.arange(count), range(_PRIORS_AT_ONCE, count, _PRIORS_AT_ONCE))
        return np.concatenate([self.log_prior_of_states(values_at(some)) for some in pieces])

    @cached_property
    def shared_log_priors(self) -> np.ndarray | None:
        """Of each state, if they are the same at every node."""
        if any(term.unknowns & self.outer for term in self._terms):
            return None
        return self.log_priors_of(self.states.count, self.states.at)

    def log_weight_of(self, nodes: NamedArrays, states: np.ndarray) -> np.ndarray:
        """log p(state, data | node), for one state at each node."""
        values, log_likelihood = dict(nodes) | self.states.at(states), np.full(len(states), -np.inf)
        for piece in self.given.slices(values):
            log_likelihood[piece.nodes] = piece.log_likelihood
        return log_product(self.log_prior_of_states(values), log_likelihood)


class JointSum(Sum):
    """A *pair* is a node and a state, numbered as node × the number of states + state."""

    def __init__(self, conditional: JointConditional, point: NamedArrays, batch: tuple[int, ...]) -> None:
        super().__init__(conditional, point, batch)
        self.conditional, self.given, self.states = conditional, conditional.given, conditional.states
        self._kept: list[Slice] | None = None

    def _values(self, pairs: np.ndarray) -> dict[str, np.ndarray]:
        nodes, states = np.divmod(pairs, self.states.count)
        return {name: x[nodes] for name, x in self.nodes.items()} | self.states.at(states)

    def _slices(self, pairs: np.ndarray) -> Iterator[Slice]:
        """The blocks at these pairs. Each slice's `nodes` are positions among them."""
        return self.given.slices(self._values(pairs)) if len(pairs) else iter(())

    @cached_property
    def log_priors(self) -> np.ndarray:
        """Of each pair."""
        if self.conditional.shared_log_priors is not None:
            return np.tile(self.conditional.shared_log_priors, self.count)
        return self.conditional.log_priors_of(self.count * self.states.count, self._values)

    def _solved(self) -> Iterator[Slice]:
        """The blocks at all the pairs that the prior allows. Each slice's `nodes` are those pairs."""
        if self._kept is not None:
            yield from self._kept
            return
        allowed, kept, numbers = np.flatnonzero(self.log_priors != -np.inf), [], 0
        for piece in self._slices(allowed):
            yield (piece := replace(piece, nodes=allowed[piece.nodes]))
            numbers += _NUMBERS_IN_A_SLICE + len(piece.nodes) * sum(block.numbers_per_node for block in piece.blocks)
            kept += [piece] if numbers <= _MOST_KEPT else []
        self._kept = kept if numbers <= _MOST_KEPT else None

    @cached_property
    def log_likelihoods(self) -> np.ndarray:
        """Of each pair, with the conjugate unknowns integrated out."""
        found = np.full(len(self.log_priors), -np.inf)
        with np.errstate(all="ignore"):
            for piece in self._solved():
                found[piece.nodes] = piece.log_likelihood
        return found

    @cached_property
    def log_weights(self) -> np.ndarray:
        """log p(state, data | node), as (node, state)."""
        return (self.log_priors + self.log_likelihoods).reshape(self.count, -1)

    @cached_property
    def log_normaliser(self) -> np.ndarray:
        return self.by_node(normalised(self.log_weights)[0])

    @property
    def numbers_per_node(self) -> int:
        return self.states.count * (4 + self.problem.layout.size)

    def marginal(self, name: str) -> Distribution:
        if name in self.states.names:
            return self.states.marginal(name, self.counted_weights).map_parameters(self.by_node)
        return self.averaged(of_unknown(name, self.problem))

    def averaged(self, quantity: Quantity) -> Distribution:
        if self.batch:
            self._require_no_growth(quantity)
        is_possible = np.ravel(self.log_weights > -np.inf)
        pairs, pieces = self._at_possible_pairs(quantity)
        # An impossible state borrows the distribution of the heaviest one.
        source = np.full(self.weights.shape, -1)
        source.flat[pairs] = np.arange(len(pairs))
        heaviest = np.take_along_axis(source, self.weights.argmax(axis=1, keepdims=True), axis=1)
        source = np.where(source < 0, np.maximum(heaviest, 0), source)
        if self.batch:
            mixture = mixture_of(pieces, source, self.counted_weights)
        else:
            mixture = mixture_of(pieces, source[0, is_possible], self.counted_weights[0, is_possible])
        if self.states.reach and not self.batch:
            self._require_light_tail(mixture, pieces, pairs)
            return mixture._with(left_out=LEFT_OUT) if isinstance(mixture, Mixed | Finite) else mixture
        return mixture

    def _at_possible_pairs(self, quantity: Quantity) -> tuple[np.ndarray, list[Distribution]]:
        is_possible = np.ravel(self.log_weights > -np.inf)
        try:
            return self._evaluated(quantity, self._possible_slices(is_possible))
        except NotConjugate:
            # A link may be conjugate only once the discrete unknowns are numbers.
            return self._evaluated(quantity, self._state_by_state(np.flatnonzero(is_possible)))

    def tail_weights(self) -> np.ndarray:
        inner = self._inner_sum()
        return self.log_weights if inner is None else self._with_priors(inner.tail_weights())

    def along_tails(self, quantity: Quantity) -> ByState:
        if (inner := self._inner_sum()) is None:
            return ByState(self.log_weights, *self._at_possible_pairs(quantity))
        log_weights, pairs, pieces = inner.along_tails(quantity)
        return ByState(self._with_priors(log_weights), pairs, pieces)

    def _inner_sum(self) -> Sum | None:
        """The sum over any labels, with a node for each pair."""
        if not isinstance(self.given, SummingConditional):
            return None
        return self.given.sum_at(self._values(np.arange(len(self.log_priors))), self.log_priors.shape)

    def _with_priors(self, log_weights: np.ndarray) -> np.ndarray:
        """From (pair, inner state, ...) to (node, both states, ...)."""
        return (self.log_priors + log_weights.T).T.reshape(self.count, -1, *log_weights.shape[2:])

    def log_means(self, rows: RowLikelihood) -> np.ndarray:
        try:
            return self._log_means(rows, self._at_pairs)
        except NotConjugate:
            return self._log_means(rows, self._state_by_state)

    def _log_means(self, rows: RowLikelihood, slices: Callable[[np.ndarray], Iterator[Slice]]) -> np.ndarray:
        log_shares = np.ravel(self.log_weights - normalised(self.log_weights)[0][:, None])
        found, of_last = np.full((2, self.count, len(rows)), -np.inf)
        for piece in (x for some in rows.in_pieces(np.flatnonzero(log_shares > -np.inf)) for x in slices(some)):
            nodes, states = np.divmod(piece.nodes, self.states.count)
            terms = log_shares[piece.nodes, None] + log_means(rows, piece.blocks)
            for total, some in ((found, slice(None)), (of_last, self.states.is_last(states))):
                own, groups = np.unique(nodes[some], return_inverse=True)
                total[own] = np.logaddexp(total[own], by_group.log_sums(terms[some], groups, len(own)))
        if self.states.reach:
            # A row may owe its density to the states past the end, also if it has none before.
            found[of_last >= found + np.log(_NEGLIGIBLE)] = np.nan

        # Under other labels than the typical ones, a row may be the only one to rule out a state.
        alone = np.arange(rows.count) if isinstance(self.given, SummingConditional) else None
        for some in rows.in_pieces(np.flatnonzero((log_shares == -np.inf) & (self.log_priors > -np.inf))):
            pairs, vetoing = np.nonzero(rows.vetoes(self._values(some), alone))
            found[some[pairs] // self.states.count, vetoing] = np.nan
        return found

    def _possible_slices(self, is_possible: np.ndarray) -> Iterator[Slice]:
        if self._kept is None:
            yield from self._at_pairs(np.flatnonzero(is_possible))
        for piece in self._kept or ():
            pairs = piece.nodes[is_possible[piece.nodes]]
            yield from [piece] if len(pairs) == len(piece.nodes) else self._at_pairs(pairs)

    def _at_pairs(self, pairs: np.ndarray) -> Iterator[Slice]:
        return (replace(piece, nodes=pairs[piece.nodes]) for piece in self._slices(pairs))

    def _state_by_state(self, pairs: np.ndarray) -> Iterator[Slice]:
        states = pairs % self.states.count
        if len(np.unique(states)) > MOST_READINGS:
            raise NotConjugate(f"a new reading of the model for each of more than {MOST_READINGS:,} states")
        return (piece for state in np.unique(states) for piece in self._at_pairs(pairs[states == state]))

    def _evaluated(self, quantity: Quantity, slices: Iterator[Slice]) -> tuple[np.ndarray, list[Distribution]]:
        with np.errstate(all="ignore"):
            found = [(piece.nodes, averaged(quantity, piece.blocks)) for piece in slices]
        if not found:
            raise NotConjugate("no state that is possible")
        return np.concatenate([pairs for pairs, _ in found]), [distribution for _, distribution in found]

    def _require_no_growth(self, quantity: Quantity) -> None:
        """At one node of an integral the tail need not be light, so nothing may depend on it but through the data."""
        unknowns = frozenset[str]().union(*(expression.unknowns for expression, _ in quantity.sources))
        if unbounded := self.states.reach.keys() & frozenset[str]().union(*map(self.problem.ancestors, unknowns)):
            raise NotConjugate(f"{min(unbounded)}, which has no upper end and is summed inside an integral")

    def _require_light_tail(self, mixture: Distribution, pieces: list[Distribution], pairs: np.ndarray) -> None:
        """The tail has no mass to speak of, but a quantity that grows fast enough could owe its moments to it."""
        is_last, weights = self.states.is_last(pairs), self.weights.ravel()[pairs]
        with np.errstate(all="ignore"):
            sizes = np.concatenate([np.abs(x.mean()) for x in pieces])
            squares = np.concatenate([(x.mean() - mixture.mean()) ** 2 + x.var() for x in pieces])
            # An infinite variance says nothing about the mean, which is therefore tested too.
            for terms, total in ((squares, mixture.var()), (sizes, np.tensordot(weights, sizes, axes=1))):
                if np.any(np.tensordot(weights[is_last], terms[is_last], axes=1) > _NEGLIGIBLE * total + 1e-30):
                    raise NotConjugate(f"growth in {' and '.join(self.states.reach)} that is too fast for its sum")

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


def _peak_likelihood(piece: Slice) -> np.ndarray:
    """With the inner unknowns at their MLE. NaN if the likelihood depends on an element that has none."""
    blocks, estimates = piece.blocks, piece.blocks.mle()

    def with_stand_in(number: float) -> np.ndarray:
        point = {**blocks.fixed, **{name: np.nan_to_num(x, nan=number) for name, x in estimates.items()}}
        return np.where(piece.valid, sum(x.log_likelihood(point) for x in blocks.statistics), -np.inf)

    height = with_stand_in(0.0)
    return np.where(height == with_stand_in(0.5), height, np.nan) if blocks.lacks_a_maximum(estimates) else height


def _by_point(values: np.ndarray) -> np.ndarray:
    return values.reshape(len(values), -1)


def _common(values: np.ndarray) -> np.ndarray:
    """What is the same all along a first axis, and NaN elsewhere."""
    agrees = np.isclose(values, values[0], rtol=1e-9 * (values.dtype.kind == "f"), atol=0).all(axis=0)
    return values[0, ...] if agrees.all() else np.where(agrees, values[0], np.nan)
