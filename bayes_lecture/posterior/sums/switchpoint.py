"""A switchpoint, whose rows are reduced twice in all, and not once for each of its values.

As a switchpoint rises, each row changes its regime at most once. So the statistics at any state are those of the
rows that have changed, which are a running total from the left, and of those that have not, from the right.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from operator import itemgetter

import numpy as np

from bayes_lecture.conjugate.statistics import LinearRows, Statistic
from bayes_lecture.data.contribute import contribution, statistics_of
from bayes_lecture.data.unreduced import Constant, Rows
from bayes_lecture.distributions.discrete import first_integer
from bayes_lecture.model.graph.description import Variable
from bayes_lecture.model.graph.expression import Expression, NamedArrays
from bayes_lecture.model.links import forms
from bayes_lecture.model.links.forms import Form, NotConjugate
from bayes_lecture.model.parameters import Parameters
from bayes_lecture.model.problem import Problem, law_of
from bayes_lecture.posterior.conditional import Reading
from bayes_lecture.posterior.submodel import Submodel
from bayes_lecture.posterior.switches import INEQUALITIES

from .stacks import Stacked
from .states import States

# Runs × elements of an unknown.
_MOST_SUMS = 2**25


class Switchpoint(Stacked):
    """Raises `NotConjugate` unless the `states` are of one number, which is only compared with a value for each row."""

    def __init__(self, submodel: Submodel, outer: frozenset[str], states: States) -> None:
        super().__init__(submodel, outer, states)
        name, *others = states.names
        if others or self.problem.shapes[name] or states.reach or None in self._prior_rows.values():
            raise NotConjugate("no switchpoint")
        self.name, self.values = name, range(first := int(states.one(0)[name]), first + states.count)
        batches = [(kept.variable, rows) for kept in self._to_read_again for rows in kept.batches]
        self._totals = [_Totals(self.problem, *batch, name, self.values) for batch in batches]

    @cached_property
    def kinds(self) -> np.ndarray:
        """A new one starts wherever a regime, or a cell of one, gains its first row or loses its last."""
        is_new = np.zeros(self.states.count, bool)
        for totals in self._totals:
            for cells in totals.cells_in_use():
                is_new[1:] |= np.diff(cells) != 0
        return np.cumsum(is_new)

    def stacks_at(self, states: np.ndarray) -> Reading:
        reading: Reading = {}
        for totals in self._totals:
            reading[totals.variable.name] = (*reading.get(totals.variable.name, ()), *totals.at(states))
        return reading


class _Totals:
    """The statistics of one batch of rows, at any of the `values` of the switchpoint `name`.

    The rows that change at the same value are a *run*.
    """

    def __init__(self, problem: Problem, variable: Variable, rows: Rows, name: str, values: range) -> None:
        self.problem, self.variable, self.rows, self.name = problem, variable, rows, name
        if law_of(variable) is None or rows.values.ndim != 1 or any(variable.parameter_ndims):
            raise NotConjugate("no switchpoint")
        changes, is_present = changes_of(problem, variable.inputs, rows.inputs, name, values), ~np.isnan(rows.values)
        if changes.shape != rows.values.shape:
            raise NotConjugate("no switchpoint")

        before, after = self._parameters(values[0]), self._parameters(values[-1])
        self.steady: list[Statistic] = []
        for chosen in (is_present & (changes == x) for x in (values[0] - 1, values[0])):
            if chosen.any():
                self.steady += statistics_of(variable, *self._picked(after, chosen), has_state=True)
        # Each running total comes with its place at each state, which is −1 where it has no rows.
        self.running: list[tuple[Statistic, np.ndarray]] = []
        if (chosen := is_present & (changes > values[0])).any():
            starts, runs = np.unique(changes[chosen], return_inverse=True)
            passed, last = np.searchsorted(starts, np.arange(values.start, values.stop), "right"), len(starts) - 1
            self.running.append((_running_total(self._by_run(after, chosen, runs), len(starts)), passed - 1))
            self.running.append((_running_total(self._by_run(before, chosen, last - runs), len(starts)), last - passed))

    def at(self, states: np.ndarray) -> Iterator[Statistic]:
        yield from self.steady
        for stack, places in self.running:
            if places[states.flat[0]] >= 0:
                own = stack.map_sums(itemgetter(places[states]))
                yield own.without_empty_cells() if isinstance(own, LinearRows) else own

    def cells_in_use(self) -> Iterator[np.ndarray]:
        """For each running total, how many it has at each state."""
        for stack, places in self.running:
            cells = np.count_nonzero(stack.moments.count, axis=1)[places] if isinstance(stack, LinearRows) else 1
            yield cells * (places >= 0)

    def _parameters(self, value: int) -> Parameters:
        law = law_of(self.variable)
        assert law is not None
        interpret = self.problem.interpreter({**self.rows.inputs, self.name: np.array(value)}, frozenset([self.name]))
        parameters = Parameters.read(self.variable, law, interpret)
        parameters.require_fit(self.rows.values, 0)
        parameters.require_data(self.rows.values, np.isnan(self.rows.values), 0)
        return parameters

    def _picked(
        self, parameters: Parameters, chosen: np.ndarray, runs: np.ndarray | None = None
    ) -> tuple[np.ndarray, Parameters]:
        """Some rows, whose links lose the unknowns of the other regime."""
        shape, layout = self.rows.values.shape, replace(self.problem.layout, runs=runs)

        def picked(form: Form) -> Form:
            if not forms.is_link(form):
                return np.broadcast_to(np.asarray(form), shape)[chosen]
            return forms.narrowed(
                forms.gather(forms.broadcast(replace(form, layout=layout), shape), lambda x: x[:, chosen])
            )

        return self.rows.values[chosen], replace(
            parameters, forms={key: picked(x) for key, x in parameters.forms.items()}
        )

    def _by_run(self, parameters: Parameters, chosen: np.ndarray, runs: np.ndarray) -> Statistic:
        """A stack with an entry for each run."""
        y, own = self._picked(parameters, chosen, runs)
        links = [x for x in own.forms.values() if forms.is_link(x)]
        if own.law.distribution and not (links or own.blocked):
            return Constant(np.bincount(runs, own.law.distribution(**own.forms).log_density(y)))
        sizes = [self.problem.layout.spaces[name].size for link in links for name in link.unknowns]
        if (runs.max() + 1) * max(sizes, default=1) > _MOST_SUMS:
            raise NotConjugate("no switchpoint")
        if (stack := contribution(self.variable, y, own)).pattern is None:
            raise NotConjugate("no switchpoint")
        return stack


def _running_total(stack: Statistic, length: int) -> Statistic:
    """Neighbours are merged in pairs, and the pairs' running total then gives the rest. The work is linear."""

    def part(statistic: Statistic, index: slice) -> Statistic:
        return statistic.map_sums(itemgetter(index))

    def interleaved(own: np.ndarray, odd: np.ndarray, *even: np.ndarray) -> np.ndarray:
        total = own.copy()
        total[1::2] = odd
        if even:
            [total[2::2]] = even
        return total

    if length == 1:
        return stack
    odd = _running_total(part(stack, slice(0, -1, 2)).merge(part(stack, slice(1, None, 2))), length // 2)
    if length == 2:
        return stack.map_sums(interleaved, odd)
    return stack.map_sums(interleaved, odd, part(odd, slice((length - 1) // 2)).merge(part(stack, slice(2, None, 2))))


def changes_of(
    problem: Problem, roots: Sequence[Expression], inputs: NamedArrays, name: str, values: range
) -> np.ndarray:
    """For each row, the least of the switchpoint's `values` at which it is in the same regime as at the last one."""

    def of_one(comparison: Expression) -> np.ndarray:
        known = [None if side.unknowns else problem.evaluate(side, inputs) for side in comparison.inputs]
        [shape] = (x.shape for x in known if x is not None)

        def holds(value: np.ndarray | float) -> np.ndarray:
            return comparison.compute(*(value if x is None else x for x in known))

        first, last = np.full(shape, values[0]), np.full(shape, values[-1])
        changes = first_integer(lambda value: holds(value) == holds(last), first, last)
        # The rows that never change are kept apart by their regime.
        return np.where(changes == first, first - holds(last), changes)

    each = [of_one(node) for node in {node for root in roots for node in _comparisons(root, name)}]
    if not each or each[0].ndim != 1 or not all(np.array_equal(own, each[0]) for own in each):
        raise NotConjugate("no switchpoint")
    return each[0]


def _comparisons(node: Expression, name: str) -> Iterator[Expression]:
    """The comparisons of the unknown with known values. Raises unless it reaches each row only through its own."""
    if name not in node.unknowns:
        return
    if node.is_step(*INEQUALITIES) and any(_is_unknown(side, name) for side in node.inputs):
        if all(side.unknowns for side in node.inputs):
            raise NotConjugate("no switchpoint")
        yield node
        return
    # rates[regime] picks for each row by that row's own index.
    is_lookup = node.name == "indexing" and node.value == {1: 0} and name not in node.inputs[0].unknowns
    if node.ndim != 1 or not (node.kind == "elementwise" or (is_lookup and len(node.inputs) == 2)):
        raise NotConjugate("no switchpoint")
    for operand in node.operands:
        yield from _comparisons(operand, name)


def _is_unknown(node: Expression, name: str) -> bool:
    while node.kind == "transpose":
        node = node.inputs[0]
    return node.kind == "unknown" and node.name == name
