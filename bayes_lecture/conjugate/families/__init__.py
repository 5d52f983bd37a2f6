"""The prior families. Each owns its update, its estimates, its draws and its density for MCMC."""

from bayes_lecture.model.links.forms import NotConjugate

from .base import Block, BlockInputs, Prior, inverse_key
from .beta import BetaBlock
from .dirichlet import DirichletBlock
from .gamma import GammaBlock
from .gaussian import GaussianBlock
from .pareto import ParetoBlock
from .sparsity import Sparsities
from .wishart import WishartBlock

FAMILIES: tuple[type[Block], ...] = (
    BetaBlock,
    DirichletBlock,
    GammaBlock,
    ParetoBlock,
    GaussianBlock,
    WishartBlock,
)

__all__ = [
    "FAMILIES",
    "Block",
    "BlockInputs",
    "GammaBlock",
    "GaussianBlock",
    "Prior",
    "Sparsities",
    "WishartBlock",
    "inverse_key",
    "solve_block",
]


def solve_block(inputs: BlockInputs) -> Block:
    """The posterior of some unknowns that are independent of all others."""
    for family in FAMILIES:
        if family.accepts(inputs):
            return family(inputs)
    priors = " and ".join(f"the {prior.distribution_name} prior of {name}" for name, prior in inputs.priors.items())
    raise NotConjugate(f"{priors} cannot be updated in closed form")
