"""Models whose log density is concave, and so has one peak at most: logistic and Poisson regressions."""

from bayes_lecture.model.graph.description import Variable
from bayes_lecture.model.graph.expression import Expression
from bayes_lecture.posterior.conditional import Conditional

_CONCAVE_PRIORS = ("Flat", "HalfFlat", "Uniform", "Normal", "HalfNormal", "Exponential", "Laplace", "Logistic")
# The function through which the last parameter must depend on a linear predictor.
_INVERSE_LINKS = {"Bernoulli": "expit", "Binomial": "expit", "Poisson": "exp"}


def is_log_concave(conditional: Conditional) -> bool:
    """Whether the graph shows that of the prior and of the likelihood, whatever the data are."""
    submodel = conditional.submodel
    if conditional.inner or submodel.potentials or submodel.names != conditional.outer:
        return False
    return all(map(_has_concave_prior, submodel.unknowns.values())) and all(map(_is_glm, submodel.observed.values()))


def _has_concave_prior(unknown: Variable) -> bool:
    return unknown.op.removesuffix("RV") in _CONCAVE_PRIORS and not unknown.parents


def _is_glm(observed: Variable) -> bool:
    if (inverse_link := _INVERSE_LINKS.get(observed.op.removesuffix("RV"))) is None or not observed.parameters:
        return False
    *others, mean = observed.parameters
    return mean.is_step(inverse_link) and _is_linear(mean.inputs[0]) and not any(x.unknowns for x in others)


def _is_linear(x: Expression) -> bool:
    """In the unknowns, with any offset."""
    varying = [position for position, operand in enumerate(x.operands) if operand.unknowns]
    if x.kind in ("transpose", "gather", "broadcast", "sum") or x.is_step("true_divide"):
        is_linear_step = varying in ([], [0])
    elif x.kind == "matmul" or x.is_step("multiply"):
        is_linear_step = len(varying) <= 1
    else:
        is_linear_step = not varying or x.kind == "join" or x.is_step("add", "subtract", "negative", "identity")
    return is_linear_step and all(_is_linear(x.operands[position]) for position in varying)
