"""The conjugate blocks of a submodel, given values of its outer unknowns."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks
from bayes_lecture.conjugate.families import Prior, Sparsities
from bayes_lecture.conjugate.statistics import Statistic
from bayes_lecture.data.contribute import reduce_rows
from bayes_lecture.data.unreduced import KeptRows
from bayes_lecture.domains import BadValue
from bayes_lecture.model.graph.description import Variable
from bayes_lecture.model.graph.expression import Evaluator, Expression, NamedArrays
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.model.links.layout import Layout
from bayes_lecture.model.problem import distribution_name, is_gaussian, prior_law

from .priors import gaussian_rows, gaussian_rows_at, jeffreys_factors, read_prior
from .submodel import Submodel

# The size of the largest array that one batch of nodes makes.
_NUMBERS_AT_ONCE, _MOST_NUMBERS_AT_ONCE = 2**20, 2**25
# Reading the links again takes as long as computing so many numbers.
_NUMBERS_IN_A_READING = 2000

type Reading = dict[str, tuple[Statistic, ...]]
"""The statistics of some observed variables, and the rows of some Gaussian priors, by name."""


@dataclass(frozen=True)
class Slice:
    """The `blocks` at some `nodes`, and where the priors' parameters are `valid`."""

    blocks: Blocks
    valid: np.ndarray
    nodes: np.ndarray = field(default_factory=lambda: np.zeros(0, int))

    @property
    def log_likelihood(self) -> np.ndarray:
        """log p(data | outer unknowns)."""
        return np.broadcast_to(np.where(self.valid, self.blocks.log_normaliser, -np.inf), self.blocks.batch)


class Conditional:
    """The `inner` unknowns, given the `outer` ones.

    Statistics are shared by all nodes where they exist. Some links are conjugate only once an outer unknown is a
    number, such as a * exp(-k * x) in k. Those are read again for each value of the `numeric` unknowns.

    Raises `NotConjugate` if the inner unknowns have no closed form.
    """

    numbers_per_node = _NUMBERS_AT_ONCE
    """Roughly how many are computed at one node, once `slices` has measured one."""

    def __init__(
        self, submodel: Submodel, outer: frozenset[str] = frozenset(), numeric: frozenset[str] = frozenset()
    ) -> None:
        self.submodel, self.outer, self.numeric, self.problem = submodel, outer, numeric, submodel.problem
        unknowns = submodel.unknowns
        for name in sorted(outer):
            if inner_parents := sorted(unknowns[name].parents - outer):
                raise NotConjugate(f"the prior of {name} depends on {' and '.join(inner_parents)}")
        self.inner = {name: variable for name, variable in unknowns.items() if name not in outer}
        self._exponents, self._jeffreys_constant = jeffreys_factors(self.problem, submodel.names - outer)

        self._to_read_again = [kept for kept in submodel.kept_rows if kept.unknowns - outer]
        for kept in self._to_read_again:
            if not kept.unknowns & numeric:
                raise NotConjugate(kept.reason)
        self.statistics = [x for x in submodel.statistics if not any(x is kept for kept in self._to_read_again)]
        self._prior_rows = {name: self._shared_rows(x) for name, x in self.inner.items() if is_gaussian(x)}
        self._sparsities: Sparsities = {}
        self._nodes_at_once = 1

    @property
    def layout(self) -> Layout:
        """The columns that the blocks know."""
        return self.problem.layout

    @property
    def has_fixed_rows(self) -> bool:
        """Whether the same statistics and Gaussian prior rows serve at every node."""
        return not self.numeric

    def _shared_rows(self, variable: Variable) -> tuple[Statistic, ...] | None:
        """A Gaussian prior as rows, or None if they must be read again at each node."""
        try:
            return gaussian_rows(self.problem, variable)
        except NotConjugate:
            if variable.parents & self.numeric:
                return None
            raise

    def fixed_at(self, point: NamedArrays, batch: tuple[int, ...]) -> tuple[NamedArrays, np.ndarray]:
        """The columns of the blocks' `layout` that the outer unknowns fix, and whether they can be."""
        return point, np.array(True)

    def at(self, point: NamedArrays, batch: tuple[int, ...] = ()) -> Slice:
        """The blocks at one point of the outer unknowns, or at a `batch` of points that share their numeric ones."""
        nodes = point if batch else {name: np.asarray(x)[None] for name, x in point.items()}
        reading = self._reading(nodes, batch)
        priors, valid = {}, np.array(True)
        for name, variable in self.inner.items():
            if name in self._prior_rows:
                priors[name] = self._gaussian_prior(variable, self._prior_rows[name] or reading.get(name, ()))
                continue
            prior, allowed = read_prior(self.problem, variable, self._exponents.get(name), nodes)
            has_axis_of_nodes = variable.parents and prior.distribution is not None
            priors[name] = prior.at_first_node() if has_axis_of_nodes and not batch else prior
            valid = valid & allowed

        statistics = self.statistics + [x for name, own in reading.items() if name not in self.inner for x in own]
        # Rows that are read again may involve other elements each time, as they do on either side of a changepoint.
        sparsities = {} if reading else self._sparsities
        blocks = Blocks(self.layout, priors, statistics, point, batch, sparsities)
        return Slice(blocks, valid if batch else np.reshape(valid, ()))

    def _reading(self, nodes: NamedArrays, batch: tuple[int, ...]) -> Reading:
        return self.read_again({name: nodes[name][0, ...] for name in self.numeric})

    def read_again(self, numbers: NamedArrays) -> Reading:
        """Of the rows that have statistics only at given values of the numeric unknowns."""
        unread = (name for name, rows in self._prior_rows.items() if rows is None)
        reading = {name: gaussian_rows_at(self.problem, self.inner[name], numbers) for name in unread}
        for kept in self._to_read_again:
            own = (x for rows in kept.batches for x in reduce_rows(self.problem, kept.variable, rows, numbers))
            reading[kept.variable.name] = (*reading.get(kept.variable.name, ()), *own)
        return reading

    def _gaussian_prior(self, variable: Variable, rows: tuple[Statistic, ...]) -> Prior:
        name = variable.name
        space, exponent = self.problem.layout.spaces[name], self._exponents.get(name)
        return Prior(name, space, distribution_name(variable), prior_law(variable), rows=rows, exponent=exponent)

    @property
    def outer_terms(self) -> list[Expression]:
        """The log priors of the outer unknowns, and the Potentials that involve no others."""
        potentials = [x for x in self.submodel.potentials.values() if x.unknowns <= self.outer]
        return potentials + [self.problem.log_density(name) for name in sorted(self.outer)]

    def some_states(self) -> list[NamedArrays]:
        """Values of the unknowns that are summed out, at which the model's formula is worth reading."""
        return [{}]

    def log_weights_by_state(self, nodes: NamedArrays) -> list[np.ndarray]:
        """The log of each term of any sum over states, as (node, term). Each may have a peak of its own."""
        return []

    @cached_property
    def _of_data(self) -> Evaluator:
        return Evaluator(self.problem.values)

    def log_prior(self, nodes: NamedArrays) -> np.ndarray:
        """The sum of the `outer_terms` at each node."""
        evaluate = self._of_data.at(nodes, self.outer)
        total = np.array(self._jeffreys_constant)
        for term in self.outer_terms:
            values = np.asarray(evaluate(term))
            first_own_axis = 1 if term.unknowns else 0
            total = total + values.sum(axis=tuple(range(first_own_axis, values.ndim)))
        return total

    def slices(self, nodes: NamedArrays) -> Iterator[Slice]:
        """The blocks at all `nodes`, in pieces of bounded memory. Nodes with invalid parameters may be left out."""
        for waiting in self._sharing_numbers(nodes):
            while len(waiting):
                chosen, waiting = np.split(waiting, [self._nodes_at_once])
                try:
                    with np.errstate(all="ignore"):
                        solved = self.at({name: x[chosen] for name, x in nodes.items()}, chosen.shape)
                except (BadValue, np.linalg.LinAlgError):
                    if self.numeric:
                        break
                    raise
                # One node is measured before a batch of them is sized.
                if self._nodes_at_once == 1:
                    self.numbers_per_node = self._numbers_per_node(solved.blocks)
                    least = max((block.least_nodes for block in solved.blocks), default=1)
                    allowed = min(least, _MOST_NUMBERS_AT_ONCE // self.numbers_per_node)
                    self._nodes_at_once = max(_NUMBERS_AT_ONCE // self.numbers_per_node, allowed, 1)
                yield replace(solved, nodes=chosen)

    def _sharing_numbers(self, nodes: NamedArrays) -> list[np.ndarray]:
        """The positions of the nodes, in sets that have the same values of the numeric unknowns."""
        count = len(next(iter(nodes.values())))
        if not self.numeric:
            return [np.arange(count)]
        numbers = np.hstack([nodes[name].reshape(count, -1) for name in self.numeric])
        _, kind, sizes = np.unique(numbers, axis=0, return_inverse=True, return_counts=True)
        return np.split(np.argsort(kind, kind="stable"), np.cumsum(sizes)[:-1])

    def _numbers_per_node(self, blocks: Blocks) -> int:
        count = 16 + self.problem.layout.size + sum(block.numbers_per_node for block in blocks)
        count += _NUMBERS_IN_A_READING if self.numeric else 0
        for kept in (x for x in self.statistics if isinstance(x, KeptRows)):
            for rows in kept.batches:
                # Every step of a formula is kept. A vector has a covariance matrix, unless a loop goes through it.
                has_loop = kept.uses_pymc(rows) and any(node.body for node in kept.log_density(rows).walk())
                width = rows.values.shape[-1] if kept.variable.event_ndim and not has_loop else 1
                count += 16 * rows.values.size * width
        return count
