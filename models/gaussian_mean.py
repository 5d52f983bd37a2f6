"""The mean of a Gaussian whose spread σ is known.

    μ ~ Normal(μ₀, σ₀)        y ~ Normal(μ, σ)

Precisions add, and the posterior mean is a mix of the prior mean and the sample mean ȳ, each weighted by its own:

    1/σ_N² = 1/σ₀² + N/σ²        μ_N = σ_N² (μ₀/σ₀² + N ȳ/σ²)

After one row, μ₁ = y − (y − μ₀) σ² / (σ² + σ₀²). As σ₀ grows, μ_N tends to ȳ, the MLE. The default, σ₀ = ∞, is that
limit: a flat density, which has no evidence and needs one row.
"""

import math

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from bayes_lecture.arguments import Column
from bayes_lecture.containers import entered
from bayes_lecture.domains import POSITIVE
from bayes_lecture.errors import BadInput

from ._groups import Groups, Hyperparameter
from ._inputs import column, per_row


def model(
    data: ArrayLike,
    sigma: ArrayLike,
    mu0: Hyperparameter = 0,
    sigma0: Hyperparameter | None = None,
    *,
    by: Column | None = None,
) -> pm.Model:
    """The Normal model of an unknown mean.

    Parameters
    ----------
    data : array_like
        One number for each row.
    sigma : float or array_like
        The known standard deviation of every row, or of each.
    mu0 : float, default 0
        The prior's mean.
    sigma0 : float, optional
        The prior's standard deviation. By default the prior is flat.
    by : array_like of labels, or DataFrame, optional
        Each row's group. Each group gets its own μ, and a hyperparameter may then be a dict by group.

    Returns
    -------
    pm.Model
        With the unknown ``mu`` and the observed ``y``.

    Examples
    --------
    >>> from bayes_lecture.models import gaussian_mean
    >>> bl.solve(gaussian_mean.model([1, 2, 4, 5], sigma=2))["mu"]
    Normal(mu=3, sigma=1)
    """
    y = column(data)
    groups = Groups.of(by, len(y), data=data, sigma=sigma)
    sigma = per_row("sigma", sigma, len(y), POSITIVE)
    mu0 = groups.prior("mu0", mu0)
    if sigma0 is None and np.any(mu0):
        raise BadInput("mu0 has no effect while the prior is flat. Give sigma0, the prior's standard deviation.")
    flat = sigma0 is None or np.all(np.asarray(entered("sigma0", sigma0, by_name=True)) == math.inf)
    if sigma0 is not None and not flat:
        sigma0 = groups.prior("sigma0", sigma0, POSITIVE)

    with pm.Model(coords=groups.coords, model=None) as gaussian_mean:
        mu = pm.Flat("mu", dims=groups.dims()) if flat else pm.Normal("mu", mu0, sigma0, dims=groups.dims())
        pm.Normal("y", groups.of_rows(mu), pm.Data("sigma", sigma), observed=y)
    return gaussian_mean


def example() -> pm.Model:
    """Ten values with mean 0.8 and variance 0.1, under a prior that expects 0.

    Returns
    -------
    pm.Model

    Examples
    --------
    >>> from bayes_lecture.models import gaussian_mean
    >>> print(bl.solve(gaussian_mean.example())["mu"].mean().round(2))
    0.75
    """
    y = np.random.default_rng(0).normal(0.8, math.sqrt(0.1), 10)
    return model(y, sigma=math.sqrt(0.1), mu0=0, sigma0=math.sqrt(0.1))
