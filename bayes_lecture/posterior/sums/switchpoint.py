"""Rows that are reduced once for each state of the discrete unknowns, or once in all for a switchpoint.

As a switchpoint rises, each row changes its regime at most once. So the statistics at any state are those of the
rows that have changed, which are a running total from the left, and of those that have not, from the right.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from bayes_lecture.conjugate.statistics import Statistic
from bayes_lecture.data.contribute import statistics_of
from bayes_lecture.data.reduced import merged_by_form
from bayes_lecture.data.unreduced import Rows
from bayes_lecture.distributions.discrete import first_integer
from bayes_lecture.model.graph.description import Variable
from bayes_lecture.model.graph.expression import Expression, NamedArrays
from bayes_lecture.model.links import forms
from bayes_lecture.model.links.forms import Form, NotConjugate
from bayes_lecture.model.parameters import Parameters
from bayes_lecture.model.problem import Problem, law_of
from bayes_lecture.posterior.conditional import Conditional
from bayes_lecture.posterior.submodel import Submodel

from .states import States

_INEQUALITIES = ("greater", "greater_equal", "less", "less_equal")

type Statistics = tuple[Statistic, ...]


class ReadOnce(Conditional):
    """Its numeric unknowns are all discrete, so an integral comes back to the same few values again and again."""

    def __init__(self, submodel: Submodel, outer: frozenset[str], numeric: frozenset[str]) -> None:
        super().__init__(submodel, outer, numeric)
        self._known: dict[bytes, list[Statistic]] = {}

    def read_again(self, numbers: NamedArrays) -> list[Statistic]:
        key = b"".join(np.asarray(numbers[name], np.int64).tobytes() for name in sorted(numbers))
        if key not in self._known:
            self._known[key] = super().read_again(numbers)
        return self._known[key]


class Switchpoint(Conditional):
    """Raises `NotConjugate` unless the `states` are of one number, which is only compared with a value for each row."""

    def __init__(self, submodel: Submodel, outer: frozenset[str], states: States) -> None:
        super().__init__(submodel, outer, frozenset(states.names))
        self.name, *others = states.names
        if others or self.problem.shapes[self.name] or states.reach:
            raise NotConjugate("no switchpoint")
        self.values = range(first := int(states.one(0)[self.name]), first + states.count)
        batches = [(kept.variable, rows) for kept in self._to_read_again for rows in kept.batches]
        self._totals = [_Totals(self.problem, *batch, self.name, self.values) for batch in batches]

    def read_again(self, numbers: NamedArrays) -> list[Statistic]:
        return [statistic for totals in self._totals for statistic in totals.at(int(numbers[self.name]))]


class _Totals:
    """The statistics of one batch of rows, at any of the `values` of the switchpoint `name`."""

    def __init__(self, problem: Problem, variable: Variable, rows: Rows, name: str, values: range) -> None:
        self.problem, self.variable, self.rows, self.name = problem, variable, rows, name
        if law_of(variable) is None or rows.values.ndim != 1 or any(variable.parameter_ndims):
            raise NotConjugate("no switchpoint")
        comparisons = {node for root in variable.inputs for node in _comparisons(root, name)}
        changes = [self._changes(node, values) for node in comparisons]
        if not changes or any(np.any(own != changes[0]) for own in changes):
            raise NotConjugate("no switchpoint")

        present = np.flatnonzero(~np.isnan(rows.values))
        order = present[np.argsort(changes[0][present], kind="stable")]
        self.changes, starts = np.unique(changes[0][order], return_index=True)
        runs = [order[start:end] for start, end in pairwise([*starts, len(order)])]
        before, after = self._parameters(values[0]), self._parameters(values[-1])
        nothing: Statistics = ()
        self.changed = list(accumulate((self._reduced(after, run) for run in runs), merged_by_form, initial=nothing))
        backwards = (self._reduced(before, run) for run in reversed(runs))
        self.unchanged = list(accumulate(backwards, merged_by_form, initial=nothing))[::-1]

    def at(self, value: int) -> Statistics:
        count = np.searchsorted(self.changes, value, "right")
        return self.changed[count] + self.unchanged[count]

    def _changes(self, comparison: Expression, values: range) -> np.ndarray:
        """For each row, the least value at which the comparison is as it is at the last one."""
        shape = self.rows.values.shape
        known = [None if side.unknowns else self.problem.evaluate(side, self.rows.inputs) for side in comparison.inputs]
        if any(x is not None and x.shape != shape for x in known):
            raise NotConjugate("no switchpoint")

        def holds(value: np.ndarray | float) -> np.ndarray:
            return comparison.compute(*(value if x is None else x for x in known))

        first, last = np.full(shape, values[0]), np.full(shape, values[-1])
        changes = first_integer(lambda value: holds(value) == holds(last), first, last)
        # The rows that never change are kept apart by their regime.
        return np.where(changes == first, first - holds(last), changes)

    def _parameters(self, value: int) -> Parameters:
        law = law_of(self.variable)
        assert law is not None
        interpret = self.problem.interpreter({**self.rows.inputs, self.name: np.array(value)}, frozenset([self.name]))
        parameters = Parameters.read(self.variable, law, interpret)
        parameters.require_fit(self.rows.values, 0)
        parameters.require_data(self.rows.values, np.isnan(self.rows.values), 0)
        return parameters

    def _reduced(self, parameters: Parameters, run: np.ndarray) -> Statistics:
        shape = self.rows.values.shape

        def picked(form: Form) -> Form:
            if not forms.is_link(form):
                return np.broadcast_to(np.asarray(form), shape)[run]
            return forms.narrowed(forms.gather(forms.broadcast(form, shape), lambda x: x[:, run]))

        own = replace(parameters, forms={key: picked(form) for key, form in parameters.forms.items()})
        return tuple(statistics_of(self.variable, self.rows.values[run], own, has_state=True))


def _comparisons(node: Expression, name: str) -> Iterator[Expression]:
    """The comparisons of the unknown with known values. Raises unless it reaches each row only through its own."""
    if name not in node.unknowns:
        return
    if node.is_step(*_INEQUALITIES) and any(_is_unknown(side, name) for side in node.inputs):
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
