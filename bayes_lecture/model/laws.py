"""PyMC's distributions as they appear in a graph: their parameters, in order, and what those may be."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from bayes_lecture import distributions as d
from bayes_lecture import domains
from bayes_lecture.domains import COUNT, NON_NEGATIVE, POSITIVE, PROBABILITY, REAL, Domain

LAWS: dict[str, "Law"] = {}


@dataclass(frozen=True, eq=False)
class Law:
    """Creating a law registers it under `op`, the name of its PyTensor class.

    `distribution` takes the graph's parameters, and is absent for an improper prior. `support` is absent where
    any finite value will do. `agree` gives a requirement that ties data to parameters, and where it is met;
    an unknown parameter reaches it as NaN.
    `implied` gives parameters that the data determine, so that new rows need not supply them. `rate` is what PyMC
    calls the argument whose reciprocal is the graph's scale.
    """

    op: str
    name: str
    parameters: Mapping[str, Domain]
    distribution: Callable[..., d.Distribution] | None
    support: Domain | None = None
    agree: Callable[..., tuple[str, np.ndarray]] | None = None
    implied: Mapping[str, Callable[[np.ndarray], np.ndarray]] = field(default_factory=dict)
    rate: str = ""

    def __post_init__(self) -> None:
        LAWS[self.op] = self

    def __reduce__(self) -> tuple[Callable[[str], "Law"], tuple[str]]:
        return _registered, (self.op,)


def _registered(op: str) -> Law:
    return LAWS[op]


def _mv_normal(mu: np.ndarray, cov: np.ndarray) -> d.Distribution:
    return d.MvNormal(mu + np.zeros(cov.shape[-1]), cov)


def _within_trials(y: np.ndarray, n: np.ndarray, **_: np.ndarray) -> tuple[str, np.ndarray]:
    return "at most the number of trials", ~(y > n)


def _half_normal(loc: np.ndarray, sigma: np.ndarray) -> d.Distribution:
    return d.affine(d.HalfNormal(sigma), 1.0, loc)


def _hypergeometric(good: np.ndarray, bad: np.ndarray, n: np.ndarray) -> d.Distribution:
    """Undefined where the sample is larger than the population."""
    return d.HyperGeometric(np.where(n <= good + bad, good + bad, np.nan), good, n)


def _within_population(y: np.ndarray, good: np.ndarray, bad: np.ndarray, n: np.ndarray) -> tuple[str, np.ndarray]:
    return "from n − (N − k) to the lesser of k and n", ~(y > good) & ~(y > n) & ~(n - y > bad)


FLAT = Law("FlatRV", "Flat", {}, None)
HALF_FLAT = Law("HalfFlatRV", "HalfFlat", {}, None, POSITIVE)
# No class of PyTensor's: this is a Flat that the log-odds transform keeps between 0 and 1.
FLAT_PROBABILITY = Law("FlatProbabilityRV", "Flat between 0 and 1", {}, None, PROBABILITY)
BETA = Law("BetaRV", "Beta", {"alpha": POSITIVE, "beta": POSITIVE}, d.Beta, PROBABILITY)
DIRICHLET = Law("DirichletRV", "Dirichlet", {"a": domains.POSITIVE_VECTOR}, d.Dirichlet)
WISHART = Law(
    "WishartRV",
    "Wishart",
    {"nu": POSITIVE, "V": domains.CHOLESKY_FACTOR},
    lambda nu, V: d.Wishart(nu, V @ V.mT),
)
UNIFORM = Law(
    "UniformRV",
    "Uniform",
    {"lower": REAL, "upper": REAL},
    d.Uniform,
    agree=lambda y, lower, upper: ("between lower and upper", ~(y < lower) & ~(y > upper)),
)
NORMAL = Law("NormalRV", "Normal", {"mu": REAL, "sigma": POSITIVE}, d.Normal)
LOG_NORMAL = Law("LogNormalRV", "LogNormal", {"mu": REAL, "sigma": POSITIVE}, d.LogNormal, POSITIVE)
MV_NORMAL = Law("MvNormalRV", "MvNormal", {"mu": domains.REAL_VECTOR, "cov": domains.POSITIVE_DEFINITE}, _mv_normal)
GAMMA = Law(
    "GammaRV",
    "Gamma",
    {"alpha": POSITIVE, "scale": POSITIVE},
    lambda alpha, scale: d.Gamma(alpha, 1 / scale),
    POSITIVE,
    rate="beta",
)
INVERSE_GAMMA = Law("InvGammaRV", "InverseGamma", {"alpha": POSITIVE, "beta": POSITIVE}, d.InverseGamma, POSITIVE)
EXPONENTIAL = Law(
    "ExponentialRV",
    "Exponential",
    {"scale": POSITIVE},
    lambda scale: d.Exponential(1 / scale),
    NON_NEGATIVE,
    rate="lam",
)
PARETO = Law(
    "ParetoRV",
    "Pareto",
    {"alpha": POSITIVE, "m": POSITIVE},
    d.Pareto,
    POSITIVE,
    agree=lambda y, alpha, m: ("at least m", ~(y < m)),
)
BERNOULLI = Law("BernoulliRV", "Bernoulli", {"p": PROBABILITY}, d.Bernoulli, domains.BINARY)
BINOMIAL = Law(
    "BinomialRV",
    "Binomial",
    {"n": COUNT, "p": PROBABILITY},
    d.Binomial,
    COUNT,
    agree=_within_trials,
)
NEGATIVE_BINOMIAL = Law(
    "NegBinomialRV", "NegativeBinomial", {"n": POSITIVE, "p": PROBABILITY}, d.NegativeBinomial, COUNT
)
GEOMETRIC = Law("GeometricRV", "Geometric", {"p": PROBABILITY}, d.Geometric, domains.POSITIVE_COUNT)
POISSON = Law("PoissonRV", "Poisson", {"mu": NON_NEGATIVE}, d.Poisson, COUNT)
CATEGORICAL = Law(
    "CategoricalRV",
    "Categorical",
    {"p": domains.SIMPLEX},
    d.Categorical,
    COUNT,
    agree=lambda y, p: (f"a category from 0 to {p.shape[-1] - 1}", y < p.shape[-1]),
)
MULTINOMIAL = Law(
    "MultinomialRV",
    "Multinomial",
    {"n": COUNT, "p": domains.SIMPLEX},
    d.Multinomial,
    COUNT,
    agree=lambda y, n, p: ("counts that sum to n", ~(np.abs(y.sum(axis=-1) - n) > 0)),
    implied={"n": lambda y: y.sum(axis=-1)},
)

# These are in no conjugate pair. They give quadrature its priors and predictive distributions.
Law("StudentTRV", "StudentT", {"nu": POSITIVE, "mu": REAL, "sigma": POSITIVE}, d.StudentT)
Law("CauchyRV", "Cauchy", {"alpha": REAL, "beta": POSITIVE}, d.Cauchy)
Law("LaplaceRV", "Laplace", {"mu": REAL, "b": POSITIVE}, d.Laplace)
Law("HalfNormalRV", "HalfNormal", {"loc": REAL, "sigma": POSITIVE}, _half_normal, NON_NEGATIVE)
Law("HalfCauchyRV", "HalfCauchy", {"beta": POSITIVE}, d.HalfCauchy, NON_NEGATIVE)
WEIBULL = Law("WeibullBetaRV", "Weibull", {"alpha": POSITIVE, "beta": POSITIVE}, d.Weibull, NON_NEGATIVE)
Law(
    "DiscreteUniformRV",
    "DiscreteUniform",
    {"lower": REAL, "upper": REAL},
    d.DiscreteUniform,
    Domain("a whole number", lambda x: np.asarray(domains.is_whole(x))),
    agree=UNIFORM.agree,
)
Law(
    "HyperGeometricRV",
    "HyperGeometric",
    {"good": COUNT, "bad": COUNT, "n": COUNT},
    _hypergeometric,
    COUNT,
    agree=_within_population,
)
BETA_BINOMIAL = Law(
    "BetaBinomialRV",
    "BetaBinomial",
    {"n": COUNT, "alpha": POSITIVE, "beta": POSITIVE},
    d.BetaBinomial,
    COUNT,
    agree=_within_trials,
)
