"""The record that makes a likelihood conjugate."""

from collections.abc import Callable
from dataclasses import dataclass

from bayes_lecture.distributions import Distribution
from bayes_lecture.model.laws import Law

from .statistics import Statistic


@dataclass(frozen=True, eq=False)
class Pair:
    """A likelihood, the parameters in which it may hold `unknowns`, and what its rows contribute.

    `contribute(y, **parameters)` and `predict(posterior, **parameters)` receive those parameters as links and the
    others as arrays. They raise `NotConjugate` for a link of the wrong form. `conjugate_to` completes the sentence
    "it is conjugate to ...", for refusals and the manual.
    """

    law: Law
    unknowns: tuple[str, ...]
    conjugate_to: str
    contribute: Callable[..., Statistic]
    predict: Callable[..., Distribution]
    for_matrices: bool = False
