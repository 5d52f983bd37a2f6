"""The density of each row given all the others, by taking the row's own contribution out of the posterior again.

Each function takes the posterior of all the rows, the values `y`, and the parameters as its pair does.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from bayes_lecture import distributions as d
from bayes_lecture.model import laws
from bayes_lecture.model.links import forms, matrices
from bayes_lecture.model.links.forms import Form, Link, monomial

from .blocks import Blocks
from .families import WishartBlock
from .predictive import beta_of
from .statistics.counts import probability_vector
from .statistics.maximum import bound


class LeftOut(NamedTuple):
    """`share` is the least part of any posterior parameter that the other rows and the prior account for.

    The subtraction loses as many digits as it has leading zeros. At 0, the posterior without the row is improper.
    """

    log_density: np.ndarray
    share: np.ndarray


def _trials(
    posterior: Blocks, p: Link, successes: np.ndarray | float, failures: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The Beta's two parameters without the row, and their share."""
    beta = beta_of(posterior, p)
    a, b = np.asarray(beta.alpha - successes), beta.beta - failures
    return a, b, np.minimum(a / beta.alpha, b / beta.beta)


def _bernoulli(posterior: Blocks, y: np.ndarray, p: Link) -> LeftOut:
    a, b, share = _trials(posterior, p, y, 1 - y)
    return LeftOut(np.log(np.where(y, a, b) / (a + b)), share)


def _binomial(posterior: Blocks, y: np.ndarray, n: np.ndarray, p: Link) -> LeftOut:
    a, b, share = _trials(posterior, p, y, n - y)
    return _of(d.BetaBinomial(n, a, b), y, share)


def _geometric(posterior: Blocks, y: np.ndarray, p: Link) -> LeftOut:
    a, b, share = _trials(posterior, p, 1.0, y - 1)
    return _of(d.BetaGeometric(a, b), y, share)


def _negative_binomial(posterior: Blocks, y: np.ndarray, n: np.ndarray, p: Link) -> LeftOut:
    a, b, share = _trials(posterior, p, n, y)
    return _of(d.BetaNegativeBinomial(n, a, b), y, share)


def _categorical(posterior: Blocks, y: np.ndarray, p: Link) -> LeftOut:
    a = posterior.at(probability_vector(p)).a
    own = a[..., np.arange(len(y)) % a.shape[-2], y.astype(int)]
    return LeftOut(np.log((own - 1) / (a.sum(axis=-1) - 1)), 1 - 1 / own)


def _multinomial(posterior: Blocks, y: np.ndarray, n: np.ndarray, p: Link) -> LeftOut:
    a = posterior.at(probability_vector(p)).a
    return _of(d.DirichletMultinomial(n, a - y), y, (1 - y / a).min(axis=-1))


def _events(
    posterior: Blocks, rate: Link, events: np.ndarray | float, exposure: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The shape and the rate of the Gamma that the row's own `rate` has without the row, and their share."""
    phi, coefficient = posterior.rate(rate)
    a, b = np.asarray(phi.alpha - events), phi.beta - exposure * coefficient
    return a, b / coefficient, np.minimum(a / phi.alpha, b / phi.beta)


def _poisson(posterior: Blocks, y: np.ndarray, mu: Link) -> LeftOut:
    a, b, share = _events(posterior, mu, y, 1.0)
    return _of(d.NegativeBinomial.from_mean(a / b, a), y, share)


def _waiting_time(posterior: Blocks, time: np.ndarray, alpha: np.ndarray | float, rate: Link) -> LeftOut:
    a, b, share = _events(posterior, rate, alpha, time)
    return _of(d.BetaPrime(alpha, a, b), time, share)


def _gamma(posterior: Blocks, y: np.ndarray, scale: Link, alpha: np.ndarray | float = 1.0) -> LeftOut:
    return _waiting_time(posterior, y, alpha, monomial(scale) ** -1)


def _inverse_gamma(posterior: Blocks, y: np.ndarray, alpha: np.ndarray, beta: Link) -> LeftOut:
    return _times(_waiting_time(posterior, 1 / y, alpha, beta), -2 * np.log(y))


def _pareto(posterior: Blocks, y: np.ndarray, alpha: Link, m: np.ndarray) -> LeftOut:
    return _times(_waiting_time(posterior, np.log(y / m), 1.0, alpha), -np.log(y))


def _uniform(posterior: Blocks, y: np.ndarray, lower: np.ndarray, upper: Link) -> LeftOut:
    """A maximum cannot be taken out again, so the row that sets it leaves no share."""
    pareto = posterior.at(theta := bound(upper))
    share = np.where(y / theta.coefficient < pareto.m, 1 - 1 / pareto.alpha, 0.0)
    return _of(d.UniformPareto(pareto.alpha - 1, pareto.m * theta.coefficient), y, share)


def _normal(posterior: Blocks, y: np.ndarray, mu: Form, sigma: Form) -> LeftOut:
    """With leverage h, the residual from the other rows' fit is r / (1 − h), and its variance is noise / (1 − h)."""
    block = posterior.block(mu, sigma)
    variance = sigma**2 if isinstance(sigma, np.ndarray) else monomial(sigma) ** 2
    mean, fitted, noise, scales = block.at_unit_scale(mu, variance)
    share = 1 - fitted / noise
    squares = (y - mean) ** 2 / (noise * share)
    return _gaussian(block.shape_and_rate(scales), 1, squares, np.log(noise / share), share)


def _log_normal(posterior: Blocks, y: np.ndarray, mu: Form, sigma: Form) -> LeftOut:
    return _times(_normal(posterior, np.log(y), mu, sigma), -np.log(y))


def _mv_normal(posterior: Blocks, y: np.ndarray, mu: Form, cov: Form) -> LeftOut:
    """As for a Normal, along each of the directions in which the noise and the fit are both independent."""
    block = posterior.block(mu, cov)
    if isinstance(block, WishartBlock):
        return _with_wishart(block, y, mu, cov)
    like = next(x for x in (mu, cov) if not isinstance(x, np.ndarray))
    mu = forms.broadcast(forms.affine(mu, like), cov.shape[:-1])
    cov = cov if isinstance(cov, np.ndarray) else matrices.scalar_times_matrix(cov)
    mean, fitted, noise, scales = block.at_unit_scale(mu, cov, vector=True)
    variances, axes = np.linalg.eigh(noise)
    whitening = (axes / np.sqrt(variances[..., None, :])).mT
    leverages, directions = np.linalg.eigh(np.nan_to_num(whitening @ fitted @ whitening.mT))
    residuals, shares = (directions.mT @ whitening @ (y - mean)[..., None])[..., 0], 1 - leverages
    squares, log_determinant = (residuals**2 / shares).sum(axis=-1), np.log(variances / shares).sum(axis=-1)
    return _gaussian(block.shape_and_rate(scales), y.shape[-1], squares, log_determinant, shares.min(axis=-1))


def _gaussian(
    gamma: tuple[np.ndarray, np.ndarray] | None,
    size: int,
    squares: np.ndarray,
    log_determinant: np.ndarray,
    share: np.ndarray,
) -> LeftOut:
    """The row has added half its `size` to the shape of the `gamma` of φ, and half its squares to the rate."""
    constant = -(size * math.log(2 * math.pi) + log_determinant) / 2
    if gamma is None:
        return LeftOut(constant - squares / 2, share)
    shape, rate = gamma
    rest, taken = shape - size / 2, squares / (2 * rate)
    log_density = constant + _log_rising(rest, size / 2) + rest * np.log1p(-taken) - size / 2 * np.log(rate)
    # The squares have lost digits already, and the rate loses more.
    return LeftOut(log_density, np.minimum(share * np.maximum(1 - taken, 0), rest / shape))


def _with_wishart(block: WishartBlock, y: np.ndarray, mu: Form, cov: Form) -> LeftOut:
    """The row has added 1 to ν, and the outer product of its residual to V⁻¹."""
    mean, fitted, noise, matrix = block.at_unit_scale(mu, cov)
    size, nu, spread = block.size, block.nu[..., matrix], block.spread[..., matrix, :, :]
    share = 1 - fitted / noise
    taken = ((spread.mT @ (y - mean)[..., None]) ** 2).sum(axis=(-2, -1)) / (noise * share)
    log_scale = np.linalg.slogdet(block.spread).logabsdet[..., matrix] - size / 2 * np.log(math.pi * noise / share)
    log_density = log_scale + _log_rising((nu - size) / 2, size / 2) + (nu - 1) / 2 * np.log1p(-taken)
    return LeftOut(log_density, np.minimum(share * np.maximum(1 - taken, 0), 1 - size / nu))


def _log_rising(start: np.ndarray, steps: float) -> np.ndarray:
    """log Γ(start + steps) / Γ(start)."""
    return special.gammaln(steps) - special.betaln(start, steps)


def _of(predictive: d.Distribution, y: np.ndarray, share: np.ndarray) -> LeftOut:
    return LeftOut(np.asarray(predictive.log_density(y)), share)


def _times(left_out: LeftOut, log_jacobian: np.ndarray) -> LeftOut:
    return LeftOut(left_out.log_density + log_jacobian, left_out.share)


LEFT_OUT: dict[laws.Law, Callable[..., LeftOut]] = {
    laws.BERNOULLI: _bernoulli,
    laws.BINOMIAL: _binomial,
    laws.GEOMETRIC: _geometric,
    laws.NEGATIVE_BINOMIAL: _negative_binomial,
    laws.CATEGORICAL: _categorical,
    laws.MULTINOMIAL: _multinomial,
    laws.POISSON: _poisson,
    laws.EXPONENTIAL: _gamma,
    laws.GAMMA: _gamma,
    laws.INVERSE_GAMMA: _inverse_gamma,
    laws.PARETO: _pareto,
    laws.UNIFORM: _uniform,
    laws.NORMAL: _normal,
    laws.LOG_NORMAL: _log_normal,
    laws.MV_NORMAL: _mv_normal,
}
"""A likelihood that is not listed is solved again without each row."""
