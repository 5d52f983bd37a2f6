"""Some unknowns, with all the terms of the density that involve them."""

from collections.abc import Mapping

from bayes_lecture.data.reduced import ReducedModel
from bayes_lecture.data.unreduced import KeptRows
from bayes_lecture.model.graph.description import Variable
from bayes_lecture.model.graph.expression import Expression
from bayes_lecture.model.problem import Problem
from bayes_lecture.model.ties import connected


class Submodel:
    """No term involves both one of the `names` and another unknown, so these can be solved by themselves.

    `reach` has the value at which the sum over each discrete unknown without an upper end stops.
    """

    def __init__(self, reduced: ReducedModel, names: frozenset[str], reach: Mapping[str, int] | None = None) -> None:
        self.reach = dict(reach or {})
        self.reduced, self.problem, self.names = reduced, reduced.problem, names
        self.statistics = [statistic for statistic in reduced if statistic.unknowns & names]

    @property
    def unknowns(self) -> dict[str, Variable]:
        return {name: x for name, x in self.problem.description.unknowns.items() if name in self.names}

    @property
    def observed(self) -> dict[str, Variable]:
        return {name: x for name, x in self.problem.description.observed.items() if x.parents & self.names}

    @property
    def potentials(self) -> dict[str, Expression]:
        return {name: x for name, x in self.problem.description.potentials.items() if x.unknowns & self.names}

    @property
    def kept_rows(self) -> list[KeptRows]:
        return [statistic for statistic in self.statistics if isinstance(statistic, KeptRows)]

    @property
    def rounding(self) -> float:
        """How far the log likelihood may be off at every point alike, which no integral can see."""
        return sum(kept.rounding for kept in self.kept_rows)

    @property
    def maybe_improper(self) -> frozenset[str]:
        """The unknowns whose prior may not integrate to one: it is flat, or a Potential may have undone it."""
        flat = self.names.intersection(self.problem.flat_unknowns)
        return flat.union(*(potential.unknowns for potential in self.potentials.values()))


def independent_sets(problem: Problem) -> list[frozenset[str]]:
    """The unknowns, in sets that are independent of each other whatever the data are."""
    description = problem.description
    ties = [variable.parents | {name} for name, variable in description.unknowns.items()]
    ties += [variable.parents for variable in description.observed.values()]
    ties += [potential.unknowns for potential in description.potentials.values()]
    return connected(description.unknowns, ties)
