"""A Gaussian with unknown mean and variance.

    σ² ~ InverseGamma(α₀, β₀)        μ ~ Normal(μ₀, σ/√κ₀)        y ~ Normal(μ, σ)

The statistics are N, the mean ȳ and S = Σ (y − ȳ)². The MLE is ȳ and S/N, which is biased low. The posterior has the
prior's form, Normal-Inverse-Gamma, with

    κ = κ₀ + N        m = (κ₀ μ₀ + N ȳ) / κ        α = α₀ + N/2        β = β₀ + S/2 + κ₀ N (ȳ − μ₀)² / 2κ

Averaging over σ² makes μ, and a new row, Student-t. Seen through the precision 1/σ² ~ Gamma(α, β), the same
distribution is called Normal-Gamma.

κ₀ = 0 makes μ flat, and α₀ = β₀ = 0 gives σ² the Jeffreys density 1/σ². Both are the default, which has no evidence,
needs two different rows, and gives the classical t interval.
"""

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from bayes_lecture.arguments import Column
from bayes_lecture.domains import POSITIVE

from ._groups import Groups, Hyperparameter, is_zero
from ._inputs import column


def model(
    data: ArrayLike,
    mu0: Hyperparameter = 0,
    kappa0: Hyperparameter = 0,
    alpha0: Hyperparameter = 0,
    beta0: Hyperparameter = 0,
    *,
    by: Column | None = None,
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
    by : array_like of labels, optional
        Each row's group. Each group gets its own μ and σ², and a hyperparameter may then be a dict by group.

    Returns
    -------
    pm.Model
        With the unknowns ``mu`` and ``variance``, the Deterministics ``sigma`` and ``precision``, and the
        observed ``y``.

    Examples
    --------
    >>> from bayes_lecture.models import gaussian
    >>> bl.solve(gaussian.model([1, 2, 6]))["variance"]
    InverseGamma(alpha=1, beta=7)
    """
    y = column(data)
    groups = Groups.of(by, len(y), data=data)
    flat = is_zero(kappa0)
    jeffreys = is_zero(alpha0, beta0)
    if flat and not is_zero(mu0):
        raise ValueError("mu0 has no effect while kappa0 is 0. Give kappa0, the number of rows that mu0 is worth.")
    if not flat:
        mu0 = groups.prior("mu0", mu0)
        rows_worth = groups.prior("kappa0", kappa0, POSITIVE)
    if not jeffreys:
        alpha0 = groups.prior("alpha0", alpha0, POSITIVE)
        beta0 = groups.prior("beta0", beta0, POSITIVE)

    dims = groups.dims()
    with pm.Model(coords=groups.coords, model=None) as gaussian:
        if jeffreys:
            variance = pm.HalfFlat("variance", dims=dims)
            pm.Potential("jeffreys", -pm.math.log(variance))
        else:
            variance = pm.InverseGamma("variance", alpha0, beta0, dims=dims)
        sigma = pm.Deterministic("sigma", pm.math.sqrt(variance), dims=dims)
        pm.Deterministic("precision", 1 / variance, dims=dims)
        mu = pm.Flat("mu", dims=dims) if flat else pm.Normal("mu", mu0, sigma / np.sqrt(rows_worth), dims=dims)
        pm.Normal("y", groups.of_rows(mu), groups.of_rows(sigma), observed=y)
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
