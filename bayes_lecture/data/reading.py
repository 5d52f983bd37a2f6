"""From a `pm.Model` to its validated priors and reduced rows."""

from numbers import Real
from typing import TYPE_CHECKING

from bayes_lecture.model import laws
from bayes_lecture.model.graph.read import describe
from bayes_lecture.model.links import forms
from bayes_lecture.model.parameters import prior_parameters
from bayes_lecture.model.problem import TOLERANCE, Problem, law_of

from .reduced import ReducedModel

if TYPE_CHECKING:
    import pymc as pm

_LOOSEST = 0.05


def read(model: "pm.Model | None", tolerance: float | None = None) -> ReducedModel:
    """Raises ValueError for invalid data or hyperparameters."""
    tolerance = TOLERANCE if tolerance is None else tolerance
    if not isinstance(tolerance, Real) or not 0 < tolerance <= _LOOSEST:
        raise ValueError(f"tolerance must be a number above 0 and at most {_LOOSEST}, but is {tolerance!r}")
    problem = Problem.of(describe(model), float(tolerance))
    _validate_hyperparameters(problem)
    return ReducedModel.of_model(problem)


def _validate_hyperparameters(problem: Problem) -> None:
    for name, variable in problem.description.unknowns.items():
        for piece in variable.pieces:
            prior_parameters(problem, piece).require_fit(problem.interpreter()(piece.value), piece.event_ndim)
        if (law := law_of(variable)) is None:
            continue
        prior_parameters(problem, variable).require_fit(forms.unknown(problem.layout, name), variable.event_ndim)
        space = problem.layout.spaces[name]
        if law is laws.UNIFORM and space.lower >= space.upper:
            raise ValueError(f"lower of {name} must be less than its upper")
