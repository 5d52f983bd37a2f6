"""A sum over the states of the discrete unknowns. It is one node, whose block does the summing."""

from collections.abc import Iterator
from typing import Self

import numpy as np

from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.posterior.conditional import Conditional
from bayes_lecture.posterior.submodel import Submodel
from bayes_lecture.posterior.sums import tails
from bayes_lecture.posterior.sums.choice import discrete_unknowns, summing
from bayes_lecture.text.steps import Step

from .one_node import OneNode

# The tail is judged against the sum so far, which can be far too small at first.
_GROWTH = 3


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
            rule = cls._far_enough(submodel) if tails.unbounded(submodel) else cls(summing(submodel, {}))
        except NotConjugate as obstacle:
            raise NotConjugate(f"enumeration fails: {obstacle}") from None
        if rule.log_normaliser == -np.inf:
            raise ValueError(
                f"the model's density is zero in every state of {rule._summed}: a hyperparameter is invalid, "
                "or the data are impossible"
            )
        return rule

    @classmethod
    def _far_enough(cls, submodel: Submodel) -> Self:
        highest = tails.highest_log_likelihood(submodel)
        reach = tails.reach_for(submodel, tails.LOG_TAIL)
        while True:
            try:
                rule = cls(summing(submodel, {}, reach=reach))
            except NotConjugate as obstacle:
                ends = " and ".join(f"{name} up to {last:,}" for name, last in reach.items())
                raise NotConjugate(f"a tail below 1e-12 takes at least {ends}, and {obstacle}") from None
            at_most = {name: _GROWTH * last for name, last in reach.items()}
            needed = tails.reach_for(submodel, tails.LOG_TAIL + rule.log_normaliser - highest, at_most)
            if all(needed[name] <= last for name, last in reach.items()):
                return rule
            reach = {name: max(last, needed[name]) for name, last in reach.items()}

    def description(self) -> str:
        return f"by enumeration of {self._summed}"

    def derivation(self) -> Iterator[Step]:
        [block] = self._solved.blocks
        yield from block.derivation(None)  # type: ignore[arg-type]


RULE = Enumeration
