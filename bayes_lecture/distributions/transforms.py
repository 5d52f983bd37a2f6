"""Monotone functions of a distribution, under the name of a known family whenever there is one."""

import numpy as np

from .beta import Beta, BetaPrime
from .continuous import Continuous
from .gamma import Gamma, InverseGamma
from .normal import Normal, StudentT
from .pareto import Pareto
from .special import Values
from .standard import Cauchy, Exponential, Laplace, LogNormal, Uniform
from .transformed import Affine, Exponentiated, Logarithm, Power


@np.errstate(all="ignore")
def power(base: Continuous, exponent: Values, coefficient: Values = 1.0) -> Continuous:
    """coefficient·X^exponent, for positive X."""
    k, c = _nonzero("exponent", exponent), _nonzero("coefficient", coefficient)
    if np.all(k == 1):
        return affine(base, c, 0.0)
    _require_positive(base, "a power")
    if np.any(c < 0):
        return affine(power(base, k), c, 0.0)
    reciprocal = np.all(k == -1)
    match base:
        case Power():
            return power(base.base, base.exponent * k, c * base.coefficient**k)
        case Exponentiated():
            return exponential(affine(base.base, k, 0.0), c * base.coefficient**k)
        case LogNormal():
            return LogNormal(k * base.mu + np.log(c), abs(k) * base.sigma)
        case Pareto() if np.all(k > 0):
            return Pareto(base.alpha / k, c * base.m**k)
        case Gamma() if reciprocal:
            return InverseGamma(base.alpha, base.beta * c)
        case InverseGamma() if reciprocal:
            return Gamma(base.alpha, base.beta / c)
        case BetaPrime() if reciprocal:
            return BetaPrime(base.beta, base.alpha, c / base.scale)
        case Uniform() if np.all(base.lower == 0):
            return power(Beta(1, 1), k, c * base.upper**k)
    return Power(base, k, c)


@np.errstate(all="ignore")
def logarithm(base: Continuous, slope: Values = 1.0, offset: Values = 0.0) -> Continuous:
    """offset + slope·log X, for positive X."""
    slope = _nonzero("slope", slope)
    _require_positive(base, "a logarithm")
    match base:
        case Power():
            return logarithm(base.base, slope * base.exponent, offset + slope * np.log(base.coefficient))
        case Exponentiated():
            return affine(base.base, slope, offset + slope * np.log(base.coefficient))
        case LogNormal():
            return affine(Normal(base.mu, base.sigma), slope, offset)
    return Logarithm(base, slope, offset)


@np.errstate(all="ignore")
def exponential(base: Continuous, coefficient: Values = 1.0) -> Continuous:
    """coefficient·exp X."""
    c = _nonzero("coefficient", coefficient)
    _require_continuous(base)
    if np.any(c < 0):
        return affine(exponential(base), c, 0.0)
    match base:
        case Logarithm():
            return power(base.base, base.slope, c * np.exp(base.offset))
        case Normal():
            return LogNormal(base.mu + np.log(c), base.sigma)
        case Exponential():
            return Pareto(base.lam, c)
    return Exponentiated(base, c)


@np.errstate(all="ignore")
def affine(base: Continuous, slope: Values, offset: Values) -> Continuous:
    """offset + slope·X."""
    slope, offset = _nonzero("slope", slope), np.asarray(offset, float)
    _require_continuous(base)
    shape = np.broadcast_shapes(base.shape, slope.shape, offset.shape)
    base = base if shape == base.shape else base.broadcast_to(shape)
    if np.all((slope == 1) & (offset == 0)):
        return base
    match base:
        case Affine():
            return affine(base.base, slope * base.slope, offset + slope * base.offset)
        case Logarithm():
            return Logarithm(base.base, slope * base.slope, offset + slope * base.offset)
        case Normal():
            return Normal(offset + slope * base.mu, abs(slope) * base.sigma)
        case StudentT():
            return StudentT(base.nu, offset + slope * base.mu, abs(slope) * base.sigma)
        case Cauchy():
            return Cauchy(offset + slope * base.alpha, abs(slope) * base.beta)
        case Laplace():
            return Laplace(offset + slope * base.mu, abs(slope) * base.b)
        case Uniform():
            return Uniform(*Affine(base, slope, offset)._support())
        case Beta() if np.all((slope == -1) & (offset == 1)):
            return Beta(base.beta, base.alpha)
    return _scaled(base, slope) if np.all((slope > 0) & (offset == 0)) else Affine(base, slope, offset)


def _scaled(base: Continuous, factor: Values) -> Continuous:
    match base:
        case Gamma():
            return Gamma(base.alpha, base.beta / factor)
        case InverseGamma():
            return InverseGamma(base.alpha, base.beta * factor)
        case BetaPrime():
            return BetaPrime(base.alpha, base.beta, base.scale * factor)
        case Pareto():
            return Pareto(base.alpha, base.m * factor)
        case Exponential():
            return Exponential(base.lam / factor)
        case LogNormal():
            return LogNormal(base.mu + np.log(factor), base.sigma)
        case Power():
            return Power(base.base, base.exponent, base.coefficient * factor)
        case Exponentiated():
            return Exponentiated(base.base, base.coefficient * factor)
    return Affine(base, factor, 0.0)


def _nonzero(name: str, value: Values) -> np.ndarray:
    value = np.asarray(value, float)
    if np.any(value == 0):
        raise ValueError(f"the {name} must not be 0: the result would be a constant, which has no density")
    return value


def _require_continuous(base: Continuous) -> None:
    if not isinstance(base, Continuous):
        raise TypeError(f"only a univariate continuous distribution can be transformed, not {base!r}")
    base.require_proper()


def _require_positive(base: Continuous, what: str) -> None:
    _require_continuous(base)
    if np.any(base._support()[0] < 0):
        raise ValueError(f"{what} needs a positive variable, and {base!r} can be negative")
