"""Each unknown's prior as a record that a family can update."""

from typing import Any

import numpy as np

from ..conjugate import laws
from ..conjugate.distributions import Distribution
from ..conjugate.families import Prior
from ..conjugate.statistics import Statistic
from ..graph.description import Variable
from ..graph.expression import Evaluator, Values
from ..links import forms
from ..links.forms import NotConjugate
from .contribute import contribution
from .parameters import EVALUATION_ERRORS, Parameters, plugged_in
from .problem import Problem, distribution_name, law_of


def validate_hyperparameters(problem: Problem) -> None:
    for name, variable in problem.description.unknowns.items():
        if (law := law_of(variable)) is not None:
            _parameters(problem, variable).require_fit(forms.unknown(problem.layout, name), variable.event_ndim)
            if law is laws.UNIFORM and problem.layout.spaces[name].lower >= problem.layout.spaces[name].upper:
                raise ValueError(f"lower of {name} must be less than its upper")


def _parameters(problem: Problem, variable: Variable) -> Parameters:
    key = ("parameters", variable.name)
    if key not in problem.memo:
        problem.memo[key] = Parameters.read(variable, laws.LAWS[variable.op], problem.interpreter())
    return problem.memo[key]


def plain_prior(problem: Problem, name: str) -> Distribution | None:
    """An unknown's prior as it is written, if no other unknown and no Potential has a say in it."""
    variable, shape = problem.description.unknowns[name], problem.shapes[name]
    law, potentials = law_of(variable), problem.description.potentials.values()
    if law is None or law.distribution is None or variable.parents or any(name in x.unknowns for x in potentials):
        return None
    return law.distribution(**_parameters(problem, variable).forms).broadcast_to(
        shape[: len(shape) - variable.event_ndim]
    )


def is_gaussian(variable: Variable) -> bool:
    return law_of(variable) in (laws.NORMAL, laws.MV_NORMAL)


def gaussian_rows(problem: Problem, variable: Variable, fixed: Values | None = None) -> Statistic:
    """A Normal prior as rows that "observe" the unknown itself."""
    key = ("rows", variable.name)
    if fixed is None and key in problem.memo:
        return problem.memo[key]
    parameters = _parameters(problem, variable)
    if fixed is not None:
        parameters = Parameters.read(variable, parameters.law, problem.interpreter(fixed, frozenset(fixed)))
    rows = contribution(variable, forms.unknown(problem.layout, variable.name), parameters)
    if fixed is None:
        problem.memo[key] = rows
    return rows


def read_prior(problem: Problem, variable: Variable, exponent: np.ndarray | None, fixed: Values) -> tuple[Prior, Any]:
    """A prior that is not Gaussian, at each node of the `fixed` unknowns, and the nodes where it is valid."""
    name, law, space = variable.name, law_of(variable), problem.layout.spaces[variable.name]
    if free := sorted(variable.parents - fixed.keys()):
        raise NotConjugate(f"the {distribution_name(variable)} prior of {name} depends on {' and '.join(free)}")
    if variable.discrete:
        raise NotConjugate(f"{name} is a discrete unknown")
    if law is None or law.distribution is None:
        return Prior(name, space, distribution_name(variable), law, exponent=exponent), True
    if not variable.parents:
        if ("prior", name) not in problem.memo:
            problem.memo["prior", name] = law.distribution(**_parameters(problem, variable).forms)
        return Prior(name, space, law.name, law, problem.memo["prior", name], exponent=exponent), True

    evaluate, ndim = Evaluator(problem.values | dict(fixed), frozenset(fixed)), len(space.shape) - variable.event_ndim
    try:
        distribution, valid = plugged_in(variable, evaluate, ndim)
    except EVALUATION_ERRORS as error:
        raise ValueError(f"the prior of {name} cannot be evaluated: {error}") from None
    return Prior(name, space, law.name, law, distribution, exponent=exponent), valid.reshape(len(valid), -1).all(
        axis=-1
    )


def jeffreys_factors(problem: Problem, fixed: frozenset[str]) -> tuple[dict[str, np.ndarray], float]:
    """The exponents that Potentials put on unknowns that are not fixed, and their constant."""
    layout, constant = problem.layout, 0.0
    exponents: dict[str, np.ndarray] = {}
    for name, expression in problem.description.potentials.items():
        if expression.unknowns <= fixed:
            continue
        refusal = NotConjugate(
            f"the Potential {name} changes the density of {' and '.join(sorted(expression.unknowns - fixed))}, "
            "and is not a Jeffreys factor c * log(v) or c * logdet(precision)"
        )
        try:
            link = forms.affine(problem.interpreter()(expression))
        except NotConjugate:
            raise refusal from None
        if link.unknowns & fixed or any(term.function == "value" or term.factor for term in link.terms):
            raise refusal
        constant += float(np.broadcast_to(link.offset, link.shape).sum())
        weights = np.zeros(layout.size)
        for term in link.terms:
            shape = term.columns.shape[:1] + link.shape
            np.add.at(weights, np.broadcast_to(term.columns, shape), np.broadcast_to(term.weights, shape))
        for unknown in link.unknowns:
            exponents[unknown] = exponents.get(unknown, 0.0) + weights[layout.first_columns(unknown)]
    return exponents, constant
