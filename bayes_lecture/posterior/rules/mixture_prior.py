"""A mixture of conjugate priors: still a closed form, with one posterior for each component."""

from typing import Self

from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.posterior.submodel import Submodel
from bayes_lecture.posterior.sums.components import ComponentConditional

from .one_node import OneNode


class MixturePrior(OneNode):
    order = 5
    is_named = False

    @classmethod
    def solve(cls, submodel: Submodel) -> Self:
        mixtures = [name for name, variable in submodel.unknowns.items() if variable.mixture]
        if not mixtures:
            raise NotConjugate("")
        try:
            return cls(ComponentConditional(submodel, mixtures))
        except NotConjugate as obstacle:
            raise NotConjugate(f"one component at a time, {obstacle}") from None


RULE = MixturePrior
