"""Mappings from variable names to results that are computed when first asked for."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bayes_lecture.arguments import not_one_of
from bayes_lecture.caching import remembered
from bayes_lecture.conjugate.families import inverse_key
from bayes_lecture.errors import ImproperPosterior, NoExactSolution, UndefinedEstimateWarning
from bayes_lecture.model.graph.expression import Evaluator
from bayes_lecture.model.graph.owners import NOBODY, owners
from bayes_lecture.model.potentials import unclear_potentials
from bayes_lecture.model.problem import Problem

from .part import Part
from .submodel import independent_sets


def _no_unknowns(problem: Problem) -> dict[str, str]:
    return {}


class WhyNot(NamedTuple):
    """Why an estimate is NaN: the `usual` reason, and the unknowns that a model rules out, each with its own."""

    usual: str
    ruled_out: Callable[[Problem], dict[str, str]] = _no_unknowns


def _without_a_clear_likelihood(problem: Problem) -> dict[str, str]:
    reason = "the Potential {} may be part of the prior or of the likelihood"
    found = {unknown: reason.format(name) for unknown, name in unclear_potentials(problem).items()}
    # A maximum over the missing values would count them as rows that fit perfectly.
    for series, missing in problem.description.gaps.items():
        tied = next(names for names in independent_sets(problem) if missing in names)
        found |= dict.fromkeys(tied, f"{series} has missing values")
    return found


WHY_NO_MLE = WhyNot(
    "no single maximum of the likelihood was found. Usually it has no rows, too few to tell the unknowns apart, "
    "no spread from which to estimate a precision, or a formula that overflows while it is still high",
    _without_a_clear_likelihood,
)
WHY_NO_MAP = WhyNot(
    "no single highest point of the posterior was found. Usually it is flat, has several peaks, is still improper, "
    "or grows without bound, as a centred hierarchy's does when its spread shrinks"
)


class ByName[T](Mapping[str, T]):
    def __init__(self, names: Iterable[str], compute: Callable[[str], T]) -> None:
        self._names, self._compute = list(names), compute

    def __getitem__(self, name: str) -> T:
        if name not in self._names:
            raise KeyError(not_one_of(name, self._names))
        return self._compute(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        def shown(name: str) -> str:
            try:
                value = self[name]
            except (ImproperPosterior, NoExactSolution) as reason:
                return f"<{reason}>"
            if isinstance(value, np.ndarray):
                return np.array2string(value, threshold=12, separator=", ")
            return f"{value:.8g}" if isinstance(value, np.generic) else repr(value)

        with warnings.catch_warnings(action="ignore", category=UndefinedEstimateWarning):
            return "{" + ", ".join(f"{name!r}: {shown(name)}" for name in self) + "}"


class Estimates(ByName[Any]):
    """A point estimate of every unknown, and every Deterministic evaluated there."""

    def __init__(
        self,
        problem: Problem,
        parts: Sequence[Part],
        find: Callable[[Part], dict[str, np.ndarray]],
        title: str,
        why_not: WhyNot,
    ) -> None:
        super().__init__([*problem.shapes, *problem.description.deterministics], self._explained)
        self._problem, self._parts, self._find, self._title, self._why_not = problem, parts, find, title, why_not

    def _point(self, names: frozenset[str]) -> dict[str, np.ndarray]:
        """The estimates of all the parts that hold these unknowns."""
        parts = (part for part in self._parts if part.names & names)
        return {name: value for part in parts for name, value in self._of_part(part).items()}

    @remembered
    def _of_part(self, part: Part) -> dict[str, np.ndarray]:
        return {name: np.asarray(value) for name, value in self._find(part).items()}

    @cached_property
    def _ruled_out(self) -> dict[str, str]:
        return self._why_not.ruled_out(self._problem)

    def why_ruled_out(self, name: str) -> str:
        """Why the model, whatever its data, leaves a variable without this estimate. Empty if it does not."""
        expression = self._problem.description.deterministics.get(name)
        sources = [name] if expression is None else sorted(expression.unknowns)
        return next((self._ruled_out[x] for x in sources if x in self._ruled_out), "")

    def silently(self, name: str) -> Any:
        """The estimate, with no warning where it is NaN."""
        if self.why_ruled_out(name):
            expression = self._problem.description.deterministics.get(name)
            shape = self._problem.shapes[name] if expression is None else self._problem.evaluate(expression).shape
            return np.full(shape, np.nan)[()]
        if name in self._problem.shapes:
            return self._point(frozenset([name]))[name].copy()[()]
        expression = self._problem.description.deterministics[name]
        point = self._point(expression.unknowns)
        spaces = self._problem.layout.spaces
        # NaN is no index, and would pass for false in a comparison.
        if any(spaces[x].discrete and np.isnan(point[x]).any() for x in expression.unknowns):
            return np.full(self._problem.evaluate(expression).shape, np.nan)[()]
        evaluate = Evaluator(self._problem.values | point)
        for node in expression.walk():
            if node.kind == "inverse" and inverse_key(node.inputs[0].name) in point:
                evaluate.results[node] = point[inverse_key(node.inputs[0].name)]
        value = np.array(evaluate(expression))
        lacking = {x: np.where(np.isnan(point[x]), 0, NOBODY) for x in expression.unknowns if np.isnan(point[x]).any()}
        if lacking and any(np.asarray(evaluate(x)).dtype.kind != "f" for x in expression.walk() if x.unknowns):
            value = np.where(owners(expression, self._problem.values, lacking) == NOBODY, value, np.nan)
        return value[()]

    def _explained(self, name: str) -> Any:
        value = self.silently(name)
        if (undefined := np.isnan(value)).any():
            where = self._problem.labels(name, np.shape(value)).some(undefined)
            warnings.warn(
                f"The {self._title} of {where} is NaN: {self.why_ruled_out(name) or self._why_not.usual}.",
                UndefinedEstimateWarning,
                stacklevel=3,
            )
        return value
