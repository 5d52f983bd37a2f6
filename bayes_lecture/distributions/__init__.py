"""Batched, immutable distributions with PyMC's parameter names and SciPy's methods."""

from .base import Distribution
from .beta import Beta, BetaPrime
from .categorical import Categorical
from .compound import BetaBinomial, BetaGeometric, BetaNegativeBinomial
from .continuous import Continuous, Unimodal
from .counts import Bernoulli, Binomial, DiscreteUniform, Geometric, NegativeBinomial, Poisson
from .dirichlet import Dirichlet
from .discrete import Discrete
from .finite import Finite
from .gamma import Gamma, InverseGamma
from .hypergeometric import HyperGeometric
from .matrix_elements import InverseWishartElement, WishartElement
from .mixture import CountMixture, Mixture
from .multinomial import DirichletMultinomial, Multinomial
from .multivariate import Multivariate
from .mvnormal import MvNormal, MvStudentT
from .normal import Normal, StudentT
from .pareto import Pareto, UniformPareto
from .record import concatenate, parametrised
from .standard import Cauchy, Exponential, HalfCauchy, HalfNormal, Laplace, LogNormal, Uniform, Weibull
from .transformed import Affine, Exponentiated, Logarithm, Power, Transformed
from .transforms import affine, exponential, logarithm, power
from .univariate import Univariate
from .wishart import InverseWishart, Wishart

__all__ = [
    "Affine",
    "Bernoulli",
    "Beta",
    "BetaBinomial",
    "BetaGeometric",
    "BetaNegativeBinomial",
    "BetaPrime",
    "Binomial",
    "Categorical",
    "Cauchy",
    "Continuous",
    "CountMixture",
    "Dirichlet",
    "DirichletMultinomial",
    "Discrete",
    "DiscreteUniform",
    "Distribution",
    "Exponential",
    "Exponentiated",
    "Finite",
    "Gamma",
    "Geometric",
    "HalfCauchy",
    "HalfNormal",
    "HyperGeometric",
    "InverseGamma",
    "InverseWishart",
    "InverseWishartElement",
    "Laplace",
    "LogNormal",
    "Logarithm",
    "Mixture",
    "Multinomial",
    "Multivariate",
    "MvNormal",
    "MvStudentT",
    "NegativeBinomial",
    "Normal",
    "Pareto",
    "Poisson",
    "Power",
    "StudentT",
    "Transformed",
    "Uniform",
    "UniformPareto",
    "Unimodal",
    "Univariate",
    "Weibull",
    "Wishart",
    "WishartElement",
    "affine",
    "concatenate",
    "exponential",
    "logarithm",
    "parametrised",
    "power",
]
