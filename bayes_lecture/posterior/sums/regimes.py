"""Rows under many values of a switchpoint at once.

A link can be read only with the switchpoint as one number. But a row changes its regime at most once, so among any
states it reads as it does at the lowest of them, or else as at the highest.
"""

from copy import copy

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks
from bayes_lecture.distributions import Distribution
from bayes_lecture.distributions.mixture import family
from bayes_lecture.distributions.record import selected
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.model.problem import law_of
from bayes_lecture.posterior.components import require_room
from bayes_lecture.posterior.conditional import Conditional
from bayes_lecture.posterior.row_likelihood import RowLikelihood
from bayes_lecture.posterior.rule import Quantity

from .expressions import require_no_broken_ties
from .switchpoint import Switchpoint, changes_of


class Regimes:
    """Each row takes its second regime at the value in `changes`."""

    def __init__(self, switchpoint: Switchpoint, changes: np.ndarray) -> None:
        self.problem, self.name, self.changes = switchpoint.problem, switchpoint.name, changes

    @classmethod
    def of_quantity(cls, given: Conditional, quantity: Quantity, states: int) -> "Regimes":
        """Raises `NotConjugate` unless the quantity has regimes."""
        if not isinstance(given, Switchpoint) or any(own_ndim for _, own_ndim in quantity.sources):
            raise NotConjugate("no switchpoint")
        roots = [expression for expression, _ in quantity.sources]
        changes = changes_of(given.problem, roots, quantity.inputs, given.name, given.values)
        require_room(states, changes.size)
        return cls(given, changes)

    @classmethod
    def of_rows(cls, given: Conditional, rows: RowLikelihood) -> "Regimes":
        """Raises `NotConjugate` unless each row is one number with regimes."""
        own, *others = rows.variables
        is_plain = law_of(own.variable) and not any(own.variable.parameter_ndims) and own.shape == (rows.count,)
        if not isinstance(given, Switchpoint) or others or not is_plain:
            raise NotConjugate("no switchpoint")
        changes = changes_of(own.problem, own.variable.inputs, own.rows.inputs, given.name, given.values)
        return cls(given, np.broadcast_to(changes, rows.count)[rows.chosen])

    def distribution(self, quantity: Quantity, blocks: Blocks) -> Distribution:
        """As `quantity.given(blocks)`."""
        for expression, _ in quantity.sources:
            require_no_broken_ties(self.problem, expression, {**quantity.inputs, **blocks.fixed})
        lowest, highest, has_changed = self._ends(blocks)
        before, after = quantity.given(lowest), quantity.given(highest)
        if family(before) != family(after) or any(x.ndim != 2 for x in before.arrays()):
            raise NotConjugate("regimes of different families")
        return selected([has_changed, ~has_changed], [after, before])

    def log_means(self, rows: RowLikelihood, blocks: Blocks) -> np.ndarray:
        """As `rows.log_means(blocks)`."""
        lowest, highest, has_changed = self._ends(blocks)
        found = np.array(np.broadcast_to(rows.log_means(lowest), has_changed.shape))
        if len(some := np.flatnonzero(has_changed.any(axis=0))):
            found[:, some] = np.where(has_changed[:, some], rows.only(some).log_means(highest), found[:, some])
        return found

    def _ends(self, blocks: Blocks) -> tuple[Blocks, Blocks, np.ndarray]:
        """These posteriors under the lowest state and the highest, and where, as (node, row), the second holds."""
        states = np.asarray(blocks.fixed[self.name])

        def read_at(state: np.ndarray) -> Blocks:
            same = copy(blocks)
            same.fixed = {**blocks.fixed, self.name: np.full_like(states, state)}
            return same

        has_changed = (states.min() < self.changes) & (self.changes <= states[:, None])
        return read_at(states.min()), read_at(states.max()), has_changed
