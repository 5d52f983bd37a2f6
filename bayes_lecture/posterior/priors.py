"""Each unknown's prior as a record that a family can update."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from bayes_lecture.caching import remembered
from bayes_lecture.conjugate.families import Prior
from bayes_lecture.conjugate.statistics import LinearRows, Statistic
from bayes_lecture.data.contribute import contribution
from bayes_lecture.distributions import Distribution
from bayes_lecture.model import laws
from bayes_lecture.model.graph.description import Variable
from bayes_lecture.model.graph.expression import Evaluator, NamedArrays
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.model.parameters import EVALUATION_ERRORS, Parameters, plugged_in, prior_parameters
from bayes_lecture.model.potentials import powers_in
from bayes_lecture.model.problem import Problem, distribution_name, is_flat, law_of


def plain_prior(problem: Problem, name: str) -> Distribution | None:
    """An unknown's prior as it is written, if no other unknown and no Potential has a say in it."""
    variable, shape = problem.description.unknowns[name], problem.shapes[name]
    law, potentials = law_of(variable), problem.description.potentials.values()
    if law is None or law.distribution is None or variable.parents or any(name in x.unknowns for x in potentials):
        return None
    return _as_written(problem, variable).broadcast_to(shape[: len(shape) - variable.event_ndim])


@remembered
def gaussian_rows(problem: Problem, variable: Variable) -> tuple[Statistic, ...]:
    """A Gaussian prior as rows that "observe" the unknown itself."""
    return _as_rows(problem, variable, partial(prior_parameters, problem))


def gaussian_rows_at(problem: Problem, variable: Variable, numbers: NamedArrays) -> tuple[Statistic, ...]:
    """The same, where the rows can be read only once some unknowns are `numbers`."""
    interpret = problem.interpreter(numbers, frozenset(numbers))
    return _as_rows(problem, variable, lambda plain: Parameters.read(plain, laws.LAWS[plain.op], interpret))


def _as_rows(problem: Problem, variable: Variable, read: Callable[[Variable], Parameters]) -> tuple[Statistic, ...]:
    interpret = problem.interpreter()
    plain = [x for x in variable.pieces or [variable] if not is_flat(x)]
    rows = tuple(contribution(x, interpret(x.value), read(x)) for x in plain)
    if not variable.zero_sum_ndim:
        return rows
    space = problem.layout.spaces[variable.name]
    if 0 in space.free_shape:
        raise NotConjugate(f"{variable.name} sums to zero along an axis with one element, which leaves a constant")
    # The density is normalised over fewer dimensions than there are elements.
    return tuple(x.counting_as(math.prod(space.free_shape) / space.size) for x in rows if isinstance(x, LinearRows))


@remembered
def _as_written(problem: Problem, variable: Variable) -> Distribution:
    """The prior of an unknown that has no parents."""
    distribution = laws.LAWS[variable.op].distribution
    assert distribution is not None
    return distribution(**prior_parameters(problem, variable).forms)


def read_prior(
    problem: Problem, variable: Variable, exponent: np.ndarray | None, fixed: NamedArrays
) -> tuple[Prior, np.ndarray | bool]:
    """A prior that is not Gaussian, at each node of the `fixed` unknowns, and the nodes where it is valid."""
    name, law, space = variable.name, law_of(variable), problem.layout.spaces[variable.name]
    if free := sorted(variable.parents - fixed.keys()):
        raise NotConjugate(f"the {distribution_name(variable)} prior of {name} depends on {' and '.join(free)}")
    if variable.discrete:
        raise NotConjugate(f"{name} is a discrete unknown")
    if law is None or law.distribution is None:
        return Prior(name, space, distribution_name(variable), law, exponent=exponent), True
    if not variable.parents:
        return Prior(name, space, law.name, law, _as_written(problem, variable), exponent=exponent), True

    evaluate, ndim = Evaluator(problem.values | dict(fixed), frozenset(fixed)), len(space.shape) - variable.event_ndim
    try:
        distribution, valid = plugged_in(variable, evaluate, ndim)
    except EVALUATION_ERRORS as error:
        raise ValueError(f"the prior of {name} cannot be evaluated: {error}") from None
    valid_nodes = valid.reshape(len(valid), -1).all(axis=-1)
    return Prior(name, space, law.name, law, distribution, exponent=exponent), valid_nodes


@remembered
def jeffreys_factors(problem: Problem, inner: frozenset[str]) -> tuple[dict[str, np.ndarray], float]:
    """The exponents that Potentials put on the `inner` unknowns, and their constant."""
    constant = 0.0
    exponents: dict[str, np.ndarray] = {}
    for name, expression in problem.description.potentials.items():
        if not expression.unknowns & inner:
            continue
        refusal = NotConjugate(
            f"the Potential {name} changes the density of {' and '.join(sorted(expression.unknowns & inner))}, "
            "and is not a Jeffreys factor c * log(v) or c * logdet(precision)"
        )
        try:
            powers, own_constant = powers_in(problem, expression)
        except NotConjugate:
            raise refusal from None
        if powers.keys() - inner:
            raise refusal
        constant += own_constant
        for unknown, power in powers.items():
            exponents[unknown] = exponents.get(unknown, 0.0) + power
    return exponents, constant
