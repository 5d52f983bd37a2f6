"""The prior families. Each owns its update, its estimates, its draws and its density for MCMC."""

from ...links.forms import NotConjugate
from .base import Block, Parts, Prior, inverse_key
from .beta import BetaBlock
from .dirichlet import DirichletBlock
from .gamma import GammaBlock
from .gaussian import GaussianBlock
from .pareto import ParetoBlock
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
    "Block",
    "GammaBlock",
    "GaussianBlock",
    "Parts",
    "Prior",
    "WishartBlock",
    "inverse_key",
    "solve_block",
]


def solve_block(parts: Parts) -> Block:
    """The posterior of some unknowns that are independent of all others."""
    for family in FAMILIES:
        if family.accepts(parts):
            return family(parts)
    priors = " and ".join(f"the {prior.distribution_name} prior of {name}" for name, prior in parts.priors.items())
    raise NotConjugate(f"{priors} cannot be updated in closed form")
