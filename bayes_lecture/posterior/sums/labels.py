"""Discrete unknowns whose elements are independent given the rest, such as one label for each row.

Element g of every such unknown makes group g. All groups are put in the same state at once, and each term of the
density is credited to the one group that it depends on. So the work is a sum for each group.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from scipy import sparse

from bayes_lecture import limits
from bayes_lecture.conjugate.blocks import Blocks
from bayes_lecture.conjugate.families.base import Uniforms
from bayes_lecture.conjugate.statistics.base import Point
from bayes_lecture.data.unreduced import KeptRows
from bayes_lecture.distributions import Distribution, Finite
from bayes_lecture.model.graph.expression import Evaluator, Expression, NamedArrays
from bayes_lecture.model.graph.owners import NOBODY, SEVERAL, owners, row_by_row
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.posterior.row_likelihood import RowLikelihood, of_the_others
from bayes_lecture.posterior.rule import Quantity
from bayes_lecture.posterior.submodel import Submodel
from bayes_lecture.text.steps import GroupOf, Step

from . import tables
from .base import TAIL_STEPS, ByState, Sum, SummingConditional, choose, groups_behind, is_level, mixture_of, normalised
from .states import span_of

_MOST_STATES = 2000
_STATES_TO_READ = 8


@dataclass(frozen=True)
class Factor:
    """A log density, the `inputs` that it needs, and a matrix that adds up its terms by group.

    A last group takes the terms that depend on none. The terms of missing rows go nowhere.
    """

    expression: Expression
    inputs: NamedArrays
    by_group: sparse.csr_array


class LabelConditional(SummingConditional):
    """Every unknown is `outer` or one of the `labels`. Raises `NotConjugate` if a term ties two groups together."""

    def __init__(self, submodel: Submodel, outer: frozenset[str], labels: Sequence[str]) -> None:
        super().__init__(submodel, outer)
        problem, self.labels = self.problem, list(labels)
        self.size = math.prod(problem.shapes[labels[0]])
        self.groups = {name: np.arange(self.size).reshape(problem.shapes[name]) for name in labels}
        self.ranges = [self._range(name) for name in labels]
        if math.prod(map(len, self.ranges)) > _MOST_STATES:
            raise NotConjugate(f"each element of {' and '.join(labels)} has more than {_MOST_STATES:,} states")
        self.table = np.array(list(product(*self.ranges)))
        limits.require_within("states of all the labels", self.size * len(self.table), limits.MOST_NUMBERS)

        terms = [*map(problem.log_density, submodel.unknowns), *submodel.potentials.values()]
        self.priors = [self._factor(term, {}) for term in terms if term.unknowns & self.groups.keys()]
        self.others = [x for x in submodel.statistics if not x.unknowns & self.groups.keys()]
        self.likelihoods = []
        for kept in (x for x in submodel.statistics if x.unknowns & self.groups.keys()):
            if not isinstance(kept, KeptRows) or any(rows.implied for rows in kept.batches):
                raise NotConjugate("rows that cannot be told apart by group")
            for rows in kept.batches:
                self.likelihoods.append(self._factor(kept.log_density(rows), kept.values_for(rows), rows.values))

    def _range(self, name: str) -> range:
        span = span_of(self.problem, name)
        lower, upper = (self.problem.evaluate(end) for end in (span.lower, span.upper))
        if span.lower.unknowns or span.upper.unknowns or np.isinf(upper).any():
            raise NotConjugate(f"{name} has no fixed range")
        return range(math.ceil(np.min(lower)), math.floor(np.max(upper)) + 1)

    def _factor(self, log_density: Expression, inputs: NamedArrays, y: np.ndarray | None = None) -> Factor:
        expression = row_by_row(log_density)
        owner = owners(expression, self.problem.values | dict(inputs), self.groups)
        if np.any(owner == SEVERAL):
            raise NotConjugate(f"the elements of {' and '.join(self.labels)} depend on each other")
        is_missing = False if y is None else np.isnan(y).any(axis=tuple(range(owner.ndim, y.ndim)))
        present = np.flatnonzero(~np.broadcast_to(is_missing, owner.shape))
        groups = np.where(owner == NOBODY, self.size, owner).ravel()[present]
        by_group = sparse.coo_array((np.ones(len(present)), (groups, present)), (self.size + 1, owner.size))
        return Factor(expression, inputs, by_group.tocsr())

    def all_in(self, state: int) -> dict[str, np.ndarray]:
        """The labels, with every group in one state."""
        return {
            name: np.full(self.problem.shapes[name], x) for name, x in zip(self.labels, self.table[state], strict=True)
        }

    def some_states(self) -> list[NamedArrays]:
        return [self.all_in(state) for state in range(0, len(self.table), len(self.table) // _STATES_TO_READ + 1)]

    def sum_at(self, point: NamedArrays, batch: tuple[int, ...]) -> "LabelSum":
        return LabelSum(self, point, batch)


class LabelSum(Sum):
    """Arrays of weights are (node, group, state)."""

    def __init__(self, conditional: LabelConditional, point: NamedArrays, batch: tuple[int, ...]) -> None:
        super().__init__(conditional, point, batch)
        self.conditional = conditional

    def _by_group(self, factors: list[Factor]) -> np.ndarray:
        conditional, batched = self.conditional, frozenset(self.nodes)
        total = np.zeros((self.count, conditional.size + 1, len(conditional.table)))
        for state, factor in product(range(len(conditional.table)), factors):
            values = self.problem.values | dict(factor.inputs) | self.nodes | conditional.all_in(state)
            terms = np.asarray(Evaluator(values, batched)(factor.expression), float)
            terms = self.problem.zero_where_undefined(terms, factor.expression.unknowns)
            found = (factor.by_group @ terms.reshape(-1, factor.by_group.shape[1]).T).T
            total[..., state] = _log_product(total[..., state], found)
        return total

    @cached_property
    def _log_priors(self) -> np.ndarray:
        return self._by_group(self.conditional.priors)

    @cached_property
    def _log_likelihoods(self) -> np.ndarray:
        return self._by_group(self.conditional.likelihoods)

    @cached_property
    def log_weights(self) -> np.ndarray:
        return _log_product(self._log_priors, self._log_likelihoods)[:, :-1]

    @cached_property
    def log_normaliser(self) -> np.ndarray:
        of_no_group = _log_product(self._log_priors, self._log_likelihoods)[:, -1, 0]
        of_other_rows = sum(x.log_likelihood(self.nodes) for x in self.conditional.others)
        return self.by_node(normalised(self.log_weights)[0].sum(axis=1) + of_no_group + of_other_rows)

    @property
    def numbers_per_node(self) -> int:
        conditional = self.conditional
        terms = sum(factor.by_group.shape[1] for factor in conditional.priors + conditional.likelihoods)
        return len(conditional.table) * conditional.size + terms

    @property
    def _by_label(self) -> np.ndarray:
        """The weights with an axis for each label in place of the one for the states."""
        return self.counted_weights.reshape(self.count, -1, *map(len, self.conditional.ranges))

    def marginal(self, name: str) -> Distribution:
        position = self.conditional.labels.index(name)
        p = self._by_label.sum(axis=tuple(2 + i for i in range(len(self.names)) if i != position))
        p = np.minimum(p, 1).reshape(self.count, *self.problem.shapes[name], -1)
        return Finite(np.array(self.conditional.ranges[position]), self.by_node(p))

    def are_independent(self, name: str) -> bool:
        return True

    def averaged(self, quantity: Quantity) -> Distribution:
        groups, pieces = self._in_each_state(quantity)
        source = np.arange(self.count)[:, None] + self.count * np.arange(len(pieces))
        return mixture_of(pieces, self.by_node(source), self.by_node(self.counted_weights[:, groups]))

    def _in_each_state(self, quantity: Quantity) -> tuple[np.ndarray, list[Distribution]]:
        """The group of each element, and for each state the quantity at all the nodes."""
        conditional, states = self.conditional, np.arange(len(self.conditional.table))
        groups, pieces = groups_behind(quantity, self.problem, conditional.groups), []
        for state in states.tolist():
            labels = {name: np.broadcast_to(x, (self.count, *x.shape)) for name, x in conditional.all_in(state).items()}
            pieces.append(quantity.given(Blocks(self.problem.layout, {}, (), self.nodes | labels, (self.count,), {})))
        shape = pieces[0].shape[1:]
        return np.broadcast_to(groups.reshape(groups.shape + (1,) * pieces[0].event_ndim), shape), pieces

    @cached_property
    def _slowest(self) -> np.ndarray:
        """As (node, group): the log weight of the state that falls least in the last step of its path."""
        by_step = self.log_weights.reshape(TAIL_STEPS, -1, *self.log_weights.shape[1:])
        states = np.fmax(by_step[-1] - by_step[-2], -np.inf).argmax(axis=-1)
        return np.take_along_axis(by_step, states[None, ..., None], axis=-1).reshape(self.count, -1)

    def tail_weights(self) -> np.ndarray:
        shares = self._slowest - normalised(self.log_weights)[0]
        return (self.log_normaliser + shares.sum(axis=1))[:, None]

    def along_tails(self, quantity: Quantity) -> ByState:
        """An element's own group takes each state, while all the others stay in their slowest."""
        groups, pieces = self._in_each_state(quantity)
        by_group = (self.tail_weights() - self._slowest)[..., None] + self.log_weights
        pairs = np.arange(self.count * len(pieces)).reshape(self.count, -1).T.ravel()
        return ByState(np.moveaxis(by_group[:, groups], -1, 1), pairs, pieces)

    def log_means(self, rows: RowLikelihood) -> np.ndarray:
        """A row is left out of its group's weights and not divided out, since it may rule out some states."""
        conditional, values = self.conditional, self.problem.values
        groups = rows.groups(lambda x, inputs: owners(x, values | dict(inputs), conditional.groups))
        # With an axis of nodes on the labels, there is one even where no other unknown has it.
        states = (self._labels_in(np.full((self.count, conditional.size), k)) for k in range(len(conditional.table)))
        with_axis = ({name: x if self.batch else x[None] for name, x in labels.items()} for labels in states)
        logs = np.stack([rows.at(self.nodes | labels) for labels in with_axis], axis=-1)
        if rows.power > 0:
            without = self.log_weights[:, groups]
        else:
            name = rows.variables[0].variable.name
            factors = conditional.priors + [x for x in conditional.likelihoods if name not in x.inputs]
            without = _log_product(self._by_group(factors)[:, groups], of_the_others(logs, groups))
        without, logs = without[:, rows.chosen], logs[:, rows.chosen]
        return rows.power * (normalised(_log_product(without, logs))[0] - normalised(without)[0])

    def _states_of(self, point: Point, count: int) -> np.ndarray:
        """As (point, group), with −1 for values that are no state."""
        states, is_listed = np.zeros((), int), np.array(True)
        for name, own in zip(self.conditional.labels, self.conditional.ranges, strict=True):
            values = np.reshape(point[name], (count, -1))
            is_listed = is_listed & (values >= own.start) & (values < own.stop) & (values % 1 == 0)
            states = states * len(own) + np.where(is_listed, values - own.start, 0).astype(int)
        return np.where(is_listed, states, -1)

    def _at(self, by_state: np.ndarray, states: np.ndarray) -> np.ndarray:
        nodes = np.arange(len(states))[:, None] % self.count
        return by_state[nodes, np.arange(states.shape[1]), states]

    def _labels_in(self, states: np.ndarray) -> dict[str, np.ndarray]:
        """From states as (..., node, group)."""
        lead, table = states.shape[:-2] + self.batch, self.conditional.table
        return {
            name: table[states, position].reshape(lead + self.problem.shapes[name])
            for position, name in enumerate(self.conditional.labels)
        }

    def log_density(self, point: Point) -> np.ndarray:
        return self.by_node(self._log_density_of(self._states_of(point, self.count)))

    def log_densities(self, points: NamedArrays) -> np.ndarray:
        return self._log_density_of(self._states_of(points, len(points[self.names[0]])))

    def _log_density_of(self, states: np.ndarray) -> np.ndarray:
        terms = self._at(self.log_weights, states) - normalised(self.log_weights)[0]
        return np.where(states < 0, -np.inf, terms).sum(axis=1)

    def is_impossible(self, draws: Point) -> np.ndarray:
        states = self._states_of(draws, len(draws[self.names[0]]))
        return np.any((states < 0) | (self._at(self.log_weights, states) == -np.inf), axis=1)

    def interior(self) -> dict[str, np.ndarray]:
        return self._labels_in(self.weights.argmax(axis=-1))

    def mode(self) -> dict[str, np.ndarray]:
        return self._best(self.log_weights)

    def mle(self) -> dict[str, np.ndarray]:
        return self._best(np.where(self._log_priors > -np.inf, self._log_likelihoods, -np.inf)[:, :-1])

    def _best(self, heights: np.ndarray) -> dict[str, np.ndarray]:
        """Without a batch, a label that differs between level states is NaN."""
        best = self._labels_in(heights.argmax(axis=-1))
        if self.batch:
            return best
        level = is_level(heights[0])
        for name, values in zip(self.conditional.labels, self.conditional.table.T, strict=True):
            differs = np.any(level & (values != best[name].reshape(-1, 1)), axis=1).reshape(best[name].shape)
            best[name] = np.where(differs, np.nan, best[name]) if differs.any() else best[name]
        return best

    def draw(self, size: tuple[int, ...], rng: np.random.Generator) -> dict[str, np.ndarray]:
        return self._labels_in(choose(self.weights, size, rng))

    def uniforms(self, draws: Point, tiny: float, rng: np.random.Generator) -> Uniforms:
        """Randomised ranks of each label, given the labels before it in the same group."""
        states, found = self._states_of(draws, len(draws[self.names[0]])), {}
        masses = self.weights
        for name, own in reversed(list(zip(self.conditional.labels, self.conditional.ranges, strict=True))):
            masses = masses.reshape(*masses.shape[:2], -1, len(own))
            totals = masses.sum(axis=-1, keepdims=True)
            shares = masses / np.where(totals > 0, totals, 1)
            up_to, share = (self._at(x.reshape(*x.shape[:2], -1), states) for x in (shares.cumsum(axis=-1), shares))
            found[name] = np.arange(states.shape[1]), np.clip(up_to - rng.random(states.shape) * share, 0, 1)
            masses, states = totals[..., 0], states // len(own)
        return found

    def derivation(self, group_of: GroupOf | None = None) -> Iterator[Step]:
        conditional, first = self.conditional, (0, 0)
        logs = self._log_priors[first], self._log_likelihoods[first]
        yield from tables.of_labels(self.problem, conditional.labels, conditional.table, *logs, self.weights[first])


def _log_product(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Where one factor is zero, the other may be anything."""
    with np.errstate(invalid="ignore"):
        return np.where((first == -np.inf) | (second == -np.inf), -np.inf, first + second)
