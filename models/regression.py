"""A line through points: y given x.

    σ² ~ InverseGamma(α₀, β₀)        β ~ Normal(μ₀, σ/√κ₀)        y ~ Normal(intercept + x · slopes, σ)

If the pairs are independent, the conditional likelihood is ∏ p(yᵢ | xᵢ), and x needs no model. Let X be x with a first
column of ones, so that β is the intercept and then the slopes. The MLE is the least-squares line. The posterior is
Normal-Inverse-Gamma, as for one Gaussian:

    Λ = κ₀ I + XᵀX        m = Λ⁻¹ (κ₀ μ₀ + Xᵀy)        β | σ² ~ Normal(m, σ² Λ⁻¹)

So κ₀ is the penalty of ridge regression, here on the intercept too. κ₀ = 0 makes β flat, and α₀ = β₀ = 0 gives σ² the
density 1/σ². Both are the default, which has no evidence, and gives the classical t intervals.
"""

from collections.abc import Hashable

import numpy as np
import pandas as pd
import pymc as pm
from numpy.typing import ArrayLike

from bayes_lecture.arguments import Column
from bayes_lecture.domains import POSITIVE
from bayes_lecture.errors import BadInput

from ._groups import Groups, Hyperparameter, is_zero
from ._inputs import checked, column, column_names
from ._noise import noise


def model(
    x: ArrayLike,
    y: ArrayLike,
    mu0: Hyperparameter = 0,
    kappa0: Hyperparameter = 0,
    alpha0: Hyperparameter = 0,
    beta0: Hyperparameter = 0,
    *,
    by: Column | None = None,
) -> pm.Model:
    """The linear regression of y on x, with an intercept and an unknown variance.

    Parameters
    ----------
    x : array_like or DataFrame
        One number for each row, or a column for each input.
    y : array_like
        One number for each row.
    mu0 : float, array_like or dict, default 0
        The prior mean of every coefficient, or of each.
    kappa0 : float, array_like or dict, default 0
        The prior precision of every coefficient, or of each, in units of 1/σ². At 0 the prior is flat.
    alpha0, beta0 : float, default 0
        The shape and the scale of the variance's prior. With both 0, it is Jeffreys'.
    by : array_like of labels, or DataFrame, optional
        Each row's group. Each group gets its own line and σ².

    Returns
    -------
    pm.Model
        With the unknowns ``beta``, along the dimension ``term``, and ``variance``; the Deterministic ``sigma``; the
        input ``x``; and the observed ``y``.

    Examples
    --------
    >>> from bayes_lecture.models import regression
    >>> exact = bl.solve(regression.model([0, 1, 2, 3, 4], [1.1, 2.9, 5.2, 6.8, 9.1]))
    >>> print(exact["beta"].sel(term="x").mean().round(2))
    1.99
    >>> print(exact.predictive("y", x=5).mean().round(2))
    10.99
    """
    values, inputs = column(y), checked("x", x)
    if inputs.ndim not in (1, 2) or len(inputs) != len(values) or inputs.shape[1:] == (0,):
        raise BadInput(f"x must have numbers for each of the {len(values):,} rows of y, but has shape {inputs.shape}")
    features = _features(x, inputs)
    terms = pd.Index(["intercept", *features], tupleize_cols=False)
    if not terms.is_unique:
        raise BadInput(f"x repeats the term {terms[terms.duplicated()][0]!r}. The model adds the intercept itself.")
    groups = Groups.of(by, len(values), x=x, y=y)
    flat = is_zero(kappa0)
    if flat and not is_zero(mu0):
        raise BadInput("mu0 has no effect while kappa0 is 0. Give kappa0, the prior's precision.")

    coords = groups.coords | {"term": terms.tolist(), "feature": features}
    with pm.Model(coords=coords, model=None) as regression:
        sigma = noise(alpha0, beta0, groups)
        if flat:
            beta = pm.Flat("beta", dims=groups.dims("term"))
        else:
            centre = groups.prior("mu0", mu0, axes=(terms,))
            precision = groups.prior("kappa0", kappa0, POSITIVE, (terms,))
            beta = pm.Normal("beta", centre, sigma[..., None] / np.sqrt(precision), dims=groups.dims("term"))
        own = groups.of_rows(beta)
        if inputs.ndim == 1:
            rise = own[..., 1] * pm.Data("x", inputs)
        else:
            rise = (own[..., 1:] * pm.Data("x", inputs, dims=(None, "feature"))).sum(axis=-1)
        pm.Normal("y", own[..., 0] + rise, groups.of_rows(sigma), observed=values)
    return regression


def _features(x: object, inputs: np.ndarray) -> list[Hashable]:
    """The names that the columns came with, or else x, or x0, x1 and so on."""
    if inputs.ndim == 1:
        return [getattr(x, "name", None) or "x"]
    return column_names(x, otherwise=(f"x{i}" for i in range(inputs.shape[1])))


def example() -> pm.Model:
    """An invented response to eight doses, which rises by about 2 with each.

    Returns
    -------
    pm.Model

    Examples
    --------
    >>> from bayes_lecture.models import regression
    >>> bl.solve(regression.example())["beta"].coords["term"].tolist()
    ['intercept', 'dose']
    """
    dose = pd.Series(range(8), name="dose")
    return model(dose, [1.1, 2.9, 5.6, 6.4, 9.1, 11.5, 12.6, 15.2], kappa0=0.01, alpha0=2, beta0=1)
