"""Entropy, cross-entropy and Kullback-Leibler divergence in nats, and Hoeffding's sample size."""

import math
from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from bayes_lecture import distributions as d

from .dirichlet import SIMPLEX_TOLERANCE
from .matrices import cholesky, diagonal, solve_lower, squared_distance
from .mixture import Mixed
from .special import Result, Values, deviance, digamma_shortfall, log_factorial_excess

type _WithTrials = d.Bernoulli | d.Binomial | d.Geometric
type Probabilities = d.Distribution | ArrayLike | Mapping[str, float]


def entropy(p: Probabilities) -> Result:
    """The entropy −E log p, in nats.

    Parameters
    ----------
    p : Distribution, or array_like or dict of probabilities
        A marginal such as ``exact["theta"]``, or probabilities that sum to 1.

    Returns
    -------
    float or ndarray
        One value for each group.

    Examples
    --------
    >>> print(bl.entropy([0.5, 0.5]).round(3))
    0.693
    """
    return _as_distribution("p", p).entropy()


def cross_entropy(p: Probabilities, q: Probabilities) -> Result:
    """The cross-entropy −E log q under p, in nats.

    Parameters
    ----------
    p, q : Distribution, or array_like or dict of probabilities
        Two distributions of one family, or two vectors of probabilities for the same outcomes.

    Returns
    -------
    float or ndarray
        One value for each group.

    Raises
    ------
    ValueError
        If the two differ in family, size or labels.

    Examples
    --------
    >>> print(bl.cross_entropy([0.5, 0.5], [0.9, 0.1]).round(3))
    1.204
    """
    return kl(p, q) + entropy(p)


@np.errstate(all="ignore")
def kl(p: Probabilities, q: Probabilities) -> Result:
    """The Kullback-Leibler divergence E log(p / q) under p, in nats.

    Parameters
    ----------
    p, q : Distribution, or array_like or dict of probabilities
        Two distributions of one family, or two vectors of probabilities for the same outcomes.

    Returns
    -------
    float or ndarray
        One value for each group.

    Raises
    ------
    ValueError
        If the two differ in family, size or labels.

    Examples
    --------
    >>> from bayes_lecture.models import coin
    >>> print(bl.kl([0.5, 0.5], [0.9, 0.1]).round(3))
    0.511

    What five flips have taught:

    >>> exact = bl.solve(coin.example())
    >>> print(bl.kl(exact["theta"], exact.prior["theta"]).round(2))
    0.17
    """
    p, q = _as_distribution("p", p), _as_distribution("q", q)
    _require_comparable(p, q)
    # Rounding may leave a divergence of zero slightly negative.
    return np.maximum(_CLOSED_FORMS.get(type(p), _numerical)(p, q), 0.0)[()]


def flips_needed(error: float, confidence: float) -> int:
    """How many flips it takes to estimate any coin's probability of heads.

    By Hoeffding's inequality, P(|share of heads − truth| ≥ error) ≤ 2·exp(−2·n·error²).

    Parameters
    ----------
    error : float
        How far the share of heads may be from the truth, between 0 and 1.
    confidence : float
        The probability that it is within that distance, between 0 and 1.

    Returns
    -------
    int

    Examples
    --------
    >>> bl.flips_needed(error=0.1, confidence=0.95)
    185
    """
    for name, value in (("error", error), ("confidence", confidence)):
        if not 0 < value < 1:
            raise ValueError(f"{name} must be between 0 and 1, got {value}")
    return math.ceil(math.log(2 / (1 - confidence)) / (2 * error**2))


def _as_distribution(name: str, value: Probabilities) -> d.Distribution:
    if hasattr(value, "log_evidence"):
        raise ValueError(f"{name} is a whole Solution. Give one of its marginals, such as exact['theta'].")
    if isinstance(value, d.Distribution):
        value.require_proper()
        return value
    vector = np.asarray(list(value.values()) if isinstance(value, dict) else value, object)
    if vector.ndim == 0 or not all(hasattr(x, "__float__") for x in vector.flat[:1]):
        raise ValueError(f"{name} must be a distribution or a vector of probabilities, got {type(value).__name__}")
    vector = vector.astype(float)
    is_probability = (vector >= 0) & (vector <= 1)
    if len(bad := np.argwhere(~is_probability)):
        raise ValueError(f"{name}{bad[0].tolist()} is {vector[tuple(bad[0])]:g}, which is not a probability")
    totals = vector.sum(-1, keepdims=True)
    if (wrong := np.abs(totals - 1) > SIMPLEX_TOLERANCE).any():
        raise ValueError(f"{name} must sum to 1, but sums to {totals[wrong][0]:.10g}")
    outcomes = d.Categorical(vector / totals)
    # A dict or a pandas Series names its outcomes, and two in different orders must not be paired by position.
    if vector.ndim == 1 and hasattr(value, "keys"):
        return outcomes.with_categories(list(value.keys()))
    return outcomes


def _require_comparable(p: d.Distribution, q: d.Distribution) -> None:
    if type(p) is not type(q):
        raise ValueError(f"p and q must be of one family, got {type(p).__name__} and {type(q).__name__}")
    sizes = [x.p.shape[-1:] if isinstance(x, d.Categorical) else x.event_shape for x in (p, q)]
    if sizes[0] != sizes[1]:
        raise ValueError(f"p and q must have the same size, got {sizes[0]} and {sizes[1]}")
    # Axes pair up from the last, as they broadcast.
    axes = [reversed(x.labels.coords if x.labels else ()) for x in (p, q)]
    categories = [getattr(x, "categories", None) for x in (p, q)]
    for ours, theirs in [*zip(*axes, strict=False), categories]:
        if ours is not None and theirs is not None and not np.array_equal(ours, theirs):
            raise ValueError(f"p and q must have the same labels in the same order, got {ours} and {theirs}")


def _numerical(p: d.Distribution, q: d.Distribution) -> Values:
    if not (isinstance(p, d.Univariate) and isinstance(q, d.Univariate)):
        raise ValueError(f"the divergence between two {type(p).__name__} distributions has no closed form")
    if isinstance(p, d.Finite) and isinstance(q, d.Finite):
        return p.divergence_to(q)
    if isinstance(q, Mixed):
        q.require_log_density_over(p)

    def integrand(x: Values, p: d.Univariate, q: d.Univariate, escapes: Values) -> Values:
        log_ratio = p._log_density_anywhere(x) - q._log_density_anywhere(x)
        # The 1 gives the relative tolerance something to hold on to when p and q are alike.
        return np.where(escapes, 1.0, 1 + log_ratio)

    escapes = _escapes(p, q)
    return np.where(escapes, np.inf, p._expect(integrand, p, q, escapes) - 1)


def _escapes(p: d.Distribution, q: d.Distribution) -> Values:
    """Whether p has mass outside the support of q."""
    (p_lower, p_upper), (q_lower, q_upper) = p.support(), q.support()
    return (p_lower < q_lower) | (p_upper > q_upper)


def _gamma(a: Values, c: Values, ratio_of_rates: Values) -> Result:
    """KL(Gamma(a, 1) ‖ Gamma(c, ratio_of_rates)), in terms that stay small at huge shapes."""
    of_shapes = (c - a) * digamma_shortfall(a) + log_factorial_excess(c) - log_factorial_excess(a) + np.log(a / c)
    of_means = deviance(c, a * ratio_of_rates)
    return of_shapes + of_means


def _dirichlet(a: np.ndarray, c: np.ndarray) -> Values:
    # The divergence between the Gammas, less that between their sums.
    a_total, c_total = a.sum(-1, keepdims=True), c.sum(-1, keepdims=True)
    ratio = c_total / a_total
    return _gamma(a, c, ratio).sum(-1) - _gamma(a_total, c_total, ratio)[..., 0]


def _beta(p: d.Beta, q: d.Beta) -> Values:
    of_p = np.stack([p.alpha, p.beta], -1)
    of_q = np.stack([q.alpha, q.beta], -1)
    return _dirichlet(of_p, of_q)


def _normal(p: d.Normal | d.LogNormal, q: d.Normal | d.LogNormal) -> Values:
    shift = (p.mu - q.mu) / q.sigma
    ratio = p.sigma / q.sigma
    return (shift**2 + deviance(1, ratio**2)) / 2


def _mvnormal(p: d.MvNormal, q: d.MvNormal) -> Values:
    factor = cholesky(q.cov)
    squares, below = _split(solve_lower(factor, cholesky(p.cov)))
    distance = squared_distance(factor, p.mu - q.mu)
    return (deviance(1, squares).sum(-1) + below + distance) / 2


def _wishart(
    p: d.Wishart | d.InverseWishart, q: d.Wishart | d.InverseWishart, numerator: np.ndarray, denominator: np.ndarray
) -> Values:
    squares, below = _split(solve_lower(cholesky(denominator), cholesky(numerator)))
    rows = np.arange(squares.shape[-1])
    a, c = ((np.expand_dims(x.nu, -1) - rows) / 2 for x in (p, q))
    of_diagonal = _gamma(a, c, squares) + rows / 2 * deviance(1, squares)
    return of_diagonal.sum(-1) + p.nu / 2 * below


def _split(triangle: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The squares on the diagonal, and the sum of the squares below it."""
    return diagonal(triangle) ** 2, np.square(np.tril(triangle, -1)).sum((-2, -1))


def _pareto(p: d.Pareto, q: d.Pareto) -> Values:
    if_within = deviance(1, q.alpha / p.alpha) + q.alpha * q._log_ratio(p.m)
    return np.where(_escapes(p, q), np.inf, if_within)


def _uniform_pareto(p: d.UniformPareto, q: d.UniformPareto) -> Values:
    # Past q.m, log q falls by (alpha + 1)·log(x / m), whose expectation is ∫ sf(x) / x dx.
    knee = np.maximum(p.m, q.m)
    log_excess = p.sf(knee) / p.alpha + np.log(knee / q.m) - p._height * (knee - q.m)
    return (q.alpha + 1) * log_excess - np.log(q._height) - p.entropy()


def _laplace(p: d.Laplace, q: d.Laplace) -> Values:
    distance = np.abs(p.mu - q.mu)
    return deviance(1, p.b / q.b) + (distance + p.b * np.expm1(-distance / p.b)) / q.b


def _bernoulli(p: _WithTrials, q: _WithTrials) -> Values:
    return deviance(p.p, q.p) + deviance(1 - p.p, 1 - q.p)


def _binomial(p: d.Binomial, q: d.Binomial) -> Values:
    if np.all(p.n == q.n):
        return np.where(p.n == 0, 0.0, p.n * _bernoulli(p, q))
    summed = p._expect(lambda k, p, q: p._log_density_anywhere(k) - q._log_density_anywhere(k), p, q)
    return np.where((p.n > q.n) & (p.p > 0), np.inf, summed)


def _multinomial(p: d.Multinomial, q: d.Multinomial) -> Values:
    by_outcome = deviance(p._trials * p.p, p._trials * q.p)
    return np.where(p.n == q.n, by_outcome.sum(-1), np.inf)


_CLOSED_FORMS: dict[type, Callable[..., Values]] = {
    d.Beta: _beta,
    d.Dirichlet: lambda p, q: _dirichlet(p.a, q.a),
    d.Normal: _normal,
    d.LogNormal: _normal,
    d.MvNormal: _mvnormal,
    d.Gamma: lambda p, q: _gamma(p.alpha, q.alpha, q.beta / p.beta),
    d.InverseGamma: lambda p, q: _gamma(p.alpha, q.alpha, q.beta / p.beta),
    d.Exponential: lambda p, q: deviance(1, q.lam / p.lam),
    d.Laplace: _laplace,
    d.Pareto: _pareto,
    d.UniformPareto: _uniform_pareto,
    d.Uniform: lambda p, q: np.where(_escapes(p, q), np.inf, q.entropy() - p.entropy()),
    d.Bernoulli: _bernoulli,
    d.Binomial: _binomial,
    d.Geometric: lambda p, q: _bernoulli(p, q) / p.p,
    d.Categorical: lambda p, q: deviance(p.p, q.p).sum(-1),
    d.Multinomial: _multinomial,
    d.Poisson: lambda p, q: deviance(p.mu, q.mu),
    d.Wishart: lambda p, q: _wishart(p, q, p.V, q.V),
    d.InverseWishart: lambda p, q: _wishart(p, q, q.V, p.V),
}
