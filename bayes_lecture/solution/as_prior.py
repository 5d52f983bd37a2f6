"""A closed-form posterior as the prior of a new model."""

from collections.abc import Iterator

import numpy as np

from bayes_lecture import distributions as d
from bayes_lecture.conjugate.families import Block, GammaBlock, GaussianBlock, WishartBlock
from bayes_lecture.conjugate.statistics.base import Tensor
from bayes_lecture.errors import NoExactSolution
from bayes_lecture.model.graph.declaring import Declaration, MeanVectors, Named, NewModel, OneOf, Scale
from bayes_lecture.posterior.part import Part
from bayes_lecture.posterior.posterior import Posterior

from .gaussian_chain import GaussianChain

_MIXABLE = (d.Beta, d.Gamma, d.InverseGamma, d.Normal)


def as_prior(posterior: Posterior) -> dict[str, Tensor]:
    """Nothing is declared unless everything can be."""
    problem = posterior.problem
    posterior.require_proper()
    declarations = [x for part in posterior.parts for x in _of_part(part)]
    model = NewModel(problem.shapes, problem.description.dims)
    for name, shape in problem.shapes.items():
        for dim, length in zip(problem.description.dims.get(name, ()), shape, strict=False):
            if dim is not None:
                model.add_dimension(dim, length, problem.index(dim).tolist() if dim in problem.coords else None)
    for declaration in declarations:
        model.declare(declaration)
    return {name: model.variables[name] for name in problem.shapes}


def _of_part(part: Part) -> list[Declaration]:
    if part.rule.is_named:
        return [x for block in part.typical_blocks for x in _of_block(block)]
    name, *others = names = sorted(part.names)
    if not part.outer and not others and not (marginal := part.rule.marginal(name)).shape:
        if isinstance(marginal, d.Finite) and not marginal.is_cut_short:
            return [OneOf(name, marginal.values.astype(np.int64), np.array(marginal.p))]
        if isinstance(marginal, d.Mixture) and type(marginal.components) in _MIXABLE:
            components = marginal.components
            return [Named(name, type(components).__name__, components.parameters, np.array(marginal.weights))]
    raise NoExactSolution(
        f"The posterior of {', '.join(names)} is no distribution that PyMC can declare. as_prior takes conjugate "
        "posteriors, and a lone scalar with a finite or a mixture prior. update() takes new rows in any case."
    )


def _of_block(block: Block) -> Iterator[Declaration]:
    """Each unknown given those before it."""
    match block:
        case GammaBlock():
            alpha, beta = np.array(block.phi.alpha), np.array(block.phi.beta)
            yield Scale(block.name, alpha, beta, block.view.power, block.view.base == "exp")
        case GaussianBlock():
            yield from _of_block(block.scale) if block.scale else ()
            yield from GaussianChain(block).declarations() if block.members else ()
        case WishartBlock():
            nu = np.asarray(block.posterior.nu)
            if np.ptp(nu):
                raise NoExactSolution(
                    f"The groups of {block.prior.name} differ in their degrees of freedom, and PyMC's Wishart takes "
                    "only one nu. Solve each group apart, or add the new rows with update()."
                )
            yield Named(block.prior.name, "Wishart", block.posterior.parameters | {"nu": nu.max()})
            if block.mean_name:
                pooled, batch = block.pooled, block.mean_shape[:-1]
                mean, weight = pooled.mean.reshape(block.mean_shape), block.weight.reshape(batch)
                yield MeanVectors(block.mean_name, mean, weight, block.prior.name, pooled.matrix.reshape(batch))
        case _:
            [name] = block.inputs.priors
            yield Named(name, block.family, block.marginal(name).parameters)
