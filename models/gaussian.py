"""A Gaussian with unknown mean and variance.

    σ² ~ InverseGamma(α₀, β₀)        μ ~ Normal(μ₀, σ/√κ₀)        y ~ Normal(μ, σ)

The statistics are N, the mean ȳ and S = Σ (y − ȳ)². The MLE is ȳ and S/N, which is biased low. The posterior has the
prior's form, Normal-Inverse-Gamma, with

    κ = κ₀ + N        m = (κ₀ μ₀ + N ȳ) / κ        α = α₀ + N/2        β = β₀ + S/2 + κ₀ N (ȳ − μ₀)² / 2κ

Averaging over σ² makes μ, and a new row, Student-t. Seen through the precision 1/σ² ~ Gamma(α, β), the same
distribution is called Normal-Gamma.

κ₀ = 0 makes μ flat, and α₀ = β₀ = 0 gives σ² the Jeffreys density 1/σ². Both are the default, which has no evidence,
needs two different rows, and gives the classical t interval.

Pooled groups have one σ², and draw their means from one Normal, whose centre has the prior of μ above. Its sd
is learned from them all, and is expected to be between a twentieth of σ and seven times σ:

    spread ~ LogNormal(log σ − ½, 1.25)        μ ~ Normal(overall, spread)
"""

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from bayes_lecture.arguments import Column
from bayes_lecture.domains import POSITIVE
from bayes_lecture.errors import BadInput

from ._groups import Groups, Hyperparameter, is_zero
from ._inputs import column
from ._noise import noise


def model(
    data: ArrayLike,
    mu0: Hyperparameter = 0,
    kappa0: Hyperparameter = 0,
    alpha0: Hyperparameter = 0,
    beta0: Hyperparameter = 0,
    *,
    by: Column | None = None,
    pooled: bool = False,
) -> pm.Model:
    """The Normal-Inverse-Gamma model of an unknown mean and variance.

    Parameters
    ----------
    data : array_like
        One number for each row.
    mu0 : float, default 0
        The prior mean of μ.
    kappa0 : float, default 0
        How many rows `mu0` is worth. At 0 the prior of μ is flat.
    alpha0, beta0 : float, default 0
        The shape and the scale of the variance's prior. With both 0, it is Jeffreys'.
    by : array_like of labels, or DataFrame, optional
        Each row's group. Each group gets its own μ and σ², and a hyperparameter may then be a dict by group.
    pooled : bool, default False
        Whether the groups share one σ², and a prior on μ that is learned from them. `mu0` and `kappa0` are then about
        the overall mean.

    Returns
    -------
    pm.Model
        With the unknowns ``mu`` and ``variance``, the Deterministics ``sigma`` and ``precision``, and the
        observed ``y``. Pooling adds ``overall`` and ``spread``.

    Examples
    --------
    >>> from bayes_lecture.models import gaussian
    >>> bl.solve(gaussian.model([1, 2, 6]))["variance"]
    InverseGamma(alpha=1, beta=7)
    """
    y = column(data)
    groups = Groups.of(by, len(y), data=data)
    of_prior = groups.shared() if pooled else groups
    flat = is_zero(kappa0)
    if flat and not is_zero(mu0):
        raise BadInput("mu0 has no effect while kappa0 is 0. Give kappa0, the number of rows that mu0 is worth.")
    if not flat:
        mu0 = of_prior.prior("mu0", mu0)
        rows_worth = of_prior.prior("kappa0", kappa0, POSITIVE)

    dims = of_prior.dims()
    with pm.Model(coords=groups.coords, model=None) as gaussian:
        sigma = noise(alpha0, beta0, of_prior)
        pm.Deterministic("precision", 1 / gaussian["variance"], dims=dims)
        name = "overall" if pooled else "mu"
        mu = pm.Flat(name, dims=dims) if flat else pm.Normal(name, mu0, sigma / np.sqrt(rows_worth), dims=dims)
        if pooled:
            spread = pm.LogNormal("spread", pm.math.log(sigma) - 0.5, 1.25)
            mu = pm.Normal("mu", mu, spread, dims=groups.dims())
        pm.Normal("y", groups.of_rows(mu), of_prior.of_rows(sigma), observed=y)
    return gaussian


def example() -> pm.Model:
    """Nine midge wing lengths in millimetres, from Hoff, A First Course in Bayesian Statistical Methods.

    Returns
    -------
    pm.Model

    Examples
    --------
    >>> from bayes_lecture.models import gaussian
    >>> print(bl.solve(gaussian.example())["mu"].mean().round(3))
    1.814
    """
    return model([1.64, 1.70, 1.72, 1.74, 1.82, 1.82, 1.82, 1.90, 2.08], mu0=1.9, kappa0=1, alpha0=0.5, beta0=0.005)


def pooled_example() -> pm.Model:
    """Six invented orchards, and the yields of three trees in each.

    Returns
    -------
    pm.Model

    Examples
    --------
    >>> from bayes_lecture.models import gaussian
    >>> bl.solve(gaussian.pooled_example())["mu"].shape
    (6,)
    """
    yields = [11, 13, 12, 16, 18, 15, 21, 19, 22, 25, 27, 24, 30, 28, 31, 36, 33, 35]
    return model(yields, by=sorted("ABCDEF" * 3), pooled=True)
