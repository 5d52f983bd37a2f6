"""A sum over the states of the discrete unknowns. It is one node, whose block does the summing."""

from typing import Self

import numpy as np

from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.posterior.conditional import Conditional
from bayes_lecture.posterior.submodel import Submodel
from bayes_lecture.posterior.sums import tails
from bayes_lecture.posterior.sums.choice import discrete_unknowns, summing

from .one_node import OneNode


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

    def description(self) -> str:
        return f"by enumeration of {self._summed}"


RULE = Enumeration
