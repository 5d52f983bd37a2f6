"""A closed form: there are no outer unknowns, so there is one node, and it has all the mass."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks
from bayes_lecture.distributions import Distribution
from bayes_lecture.posterior.conditional import Conditional, Slice
from bayes_lecture.posterior.nodes import NodeFunction, Nodes
from bayes_lecture.posterior.row_likelihood import RowLikelihood
from bayes_lecture.posterior.rule import OuterUniforms, Quantity, Rule
from bayes_lecture.posterior.submodel import Submodel
from bayes_lecture.posterior.sums.base import log_means
from bayes_lecture.text.steps import Step


class OneNode(Rule):
    method = "conjugate"
    order = 0
    is_closed_form = True
    is_named = True

    def __init__(self, conditional: Conditional) -> None:
        self.nodes = Nodes(conditional)
        self._solved = conditional.at({})

    @classmethod
    def solve(cls, submodel: Submodel) -> Self:
        return cls(Conditional(submodel))

    @cached_property
    def log_normaliser(self) -> float:  # type: ignore[override]
        with np.errstate(all="ignore"):
            return float(self.nodes.conditional.log_prior({}) + self._solved.log_likelihood)

    def weighted_nodes(self) -> tuple[np.ndarray, np.ndarray]:
        return np.empty((1, 0)), np.ones(1)

    def mix(self, quantity: Quantity) -> Distribution:
        return quantity.given(self._solved.blocks)

    def log_means(self, rows: RowLikelihood) -> np.ndarray:
        return log_means(rows, self._solved.blocks)[0]

    def marginal(self, name: str) -> Distribution:
        return self._solved.blocks.marginal(name)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return np.empty((count, 0))

    def outer_uniforms(self, x: np.ndarray, rng: np.random.Generator) -> OuterUniforms:
        return OuterUniforms.one_for_each_axis(x, np.zeros(0, bool))

    def maximise(self, function: NodeFunction, axes: np.ndarray, within_support: bool) -> np.ndarray:
        return np.empty(0)

    def description(self) -> str:
        return "in closed form"

    def derivation(self) -> Iterator[Step]:
        """Named blocks are explained group by group elsewhere. A sum is one block, which explains itself."""
        for block in () if self.is_named else self._solved.blocks:
            yield from block.derivation(None)  # type: ignore[arg-type]

    def slices(self, x: np.ndarray) -> Iterator[Slice]:
        yield replace(self._solved, nodes=np.arange(len(x)))

    def blocks_at(self, x: np.ndarray) -> Blocks:
        return self._solved.blocks


RULE = OneNode
