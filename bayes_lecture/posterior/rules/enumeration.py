"""A sum over the states of the discrete unknowns. It is one node, whose block does the summing."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from bayes_lecture.distributions import Distribution
from bayes_lecture.distributions.finite import LEAST_WEIGHT
from bayes_lecture.distributions.left_out import PartlySummed
from bayes_lecture.model.graph.thresholds import COMPARISONS
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.posterior.conditional import Conditional
from bayes_lecture.posterior.rule import Quantity
from bayes_lecture.posterior.submodel import Submodel
from bayes_lecture.posterior.sums import tails
from bayes_lecture.posterior.sums.base import SummedBlocks, averaged, of_unknown
from bayes_lecture.posterior.sums.choice import discrete_unknowns, summing
from bayes_lecture.posterior.sums.leaps import may_leap

from .one_node import OneNode

# Beside this, the probability that a sum leaves out is negligible.
_LEAST_VARIANCE = 1e-12


class Enumeration(OneNode):
    method = "enumeration"
    order = 10
    is_closed_form = False
    is_named = False

    def __init__(self, conditional: Conditional) -> None:
        super().__init__(conditional)
        self._summed = " and ".join(discrete_unknowns(conditional.submodel))
        if not self.log_normaliser < np.inf:
            raise NotConjugate(f"the density is undefined or infinite in some state of {self._summed}")

    @classmethod
    def solve(cls, submodel: Submodel) -> Self:
        if not discrete_unknowns(submodel):
            raise NotConjugate("")
        try:
            rule = tails.far_enough(submodel, lambda cut: cls(summing(cut, {})))
        except NotConjugate as obstacle:
            raise NotConjugate(f"enumeration fails: {obstacle}") from None
        if rule.log_normaliser == -np.inf:
            raise ValueError(
                f"the model's density is zero in every state of {rule._summed}: a hyperparameter is invalid, "
                "or the data are impossible"
            )
        return rule

    def marginal(self, name: str) -> Distribution:
        if self.nodes.problem.layout.spaces[name].discrete or not self.nodes.conditional.submodel.reach:
            return super().marginal(name)
        itself = of_unknown(name, self.nodes.problem)
        return self.mix(replace(itself, given=partial(averaged, itself)))

    def mix(self, quantity: Quantity) -> Distribution:
        """A sum that is long enough for probabilities is carried on where it may be too short for the moments."""
        found = super().mix(quantity)
        if not isinstance(found, PartlySummed) or not found.left_out or self._is_long_enough(quantity, found):
            return found
        if self._carried_on is None:
            return found.without_moments()
        try:
            return found if self._carried_on is self else OneNode.mix(self._carried_on, quantity)
        except NotConjugate:
            return found.without_moments()

    def _is_long_enough(self, quantity: Quantity, found: PartlySummed) -> bool:
        if found.known_moments < 2:
            return False
        if all(formula.is_step(*COMPARISONS) for formula, _ in quantity.sources):
            # A truth value can leap no further than from 0 to 1.
            return bool(np.all(found.var() > _LEAST_VARIANCE))
        # What is constant so far has shown nothing of its course.
        return bool(np.all(found.var() > 0)) and not may_leap(quantity, self.nodes.conditional.submodel)

    @cached_property
    def _carried_on(self) -> "Enumeration | None":
        """The same sum until its terms underflow. None if that takes too many states."""
        submodel, blocks = self.nodes.conditional.submodel, self._solved.blocks
        assert isinstance(blocks, SummedBlocks)
        if blocks.sum.weight_at_end < LEAST_WEIGHT:
            return self
        reach = {name: last + last // 2 for name, last in submodel.reach.items()}
        try:
            return Enumeration(summing(Submodel(submodel.reduced, submodel.names, reach), {}))._carried_on
        except NotConjugate:
            return None

    def description(self) -> str:
        return f"by enumeration of {self._summed}"


RULE = Enumeration
