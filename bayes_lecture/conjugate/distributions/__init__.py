"""Batched, immutable distributions with PyMC's parameter names and SciPy's methods."""

from bayes_lecture.conjugate.distributions.base import Distribution
from bayes_lecture.conjugate.distributions.beta import Beta, BetaPrime
from bayes_lecture.conjugate.distributions.categorical import Categorical
from bayes_lecture.conjugate.distributions.compound import BetaBinomial, BetaGeometric, BetaNegativeBinomial
from bayes_lecture.conjugate.distributions.continuous import Continuous, Unimodal
from bayes_lecture.conjugate.distributions.counts import (
    Bernoulli,
    Binomial,
    Geometric,
    NegativeBinomial,
    Poisson,
)
from bayes_lecture.conjugate.distributions.dirichlet import Dirichlet
from bayes_lecture.conjugate.distributions.discrete import Discrete
from bayes_lecture.conjugate.distributions.gamma import Gamma, InverseGamma
from bayes_lecture.conjugate.distributions.matrix_elements import InverseWishartElement, WishartElement
from bayes_lecture.conjugate.distributions.multinomial import DirichletMultinomial, Multinomial
from bayes_lecture.conjugate.distributions.multivariate import Multivariate
from bayes_lecture.conjugate.distributions.mvnormal import MvNormal, MvStudentT
from bayes_lecture.conjugate.distributions.normal import Normal, StudentT
from bayes_lecture.conjugate.distributions.pareto import Pareto, UniformPareto
from bayes_lecture.conjugate.distributions.record import concatenate, parametrised
from bayes_lecture.conjugate.distributions.standard import (
    Cauchy,
    Exponential,
    HalfCauchy,
    HalfNormal,
    Laplace,
    LogNormal,
    Uniform,
    Weibull,
)
from bayes_lecture.conjugate.distributions.transformed import (
    Affine,
    Exponentiated,
    Logarithm,
    Power,
    Transformed,
)
from bayes_lecture.conjugate.distributions.transforms import affine, exponential, logarithm, power
from bayes_lecture.conjugate.distributions.univariate import Univariate
from bayes_lecture.conjugate.distributions.wishart import InverseWishart, Wishart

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
    "Dirichlet",
    "DirichletMultinomial",
    "Discrete",
    "Distribution",
    "Exponential",
    "Exponentiated",
    "Gamma",
    "Geometric",
    "HalfCauchy",
    "HalfNormal",
    "InverseGamma",
    "InverseWishart",
    "InverseWishartElement",
    "Laplace",
    "LogNormal",
    "Logarithm",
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
