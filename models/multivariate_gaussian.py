"""A Gaussian in D dimensions, with unknown mean and precision matrix Λ = Σ⁻¹.

    Λ ~ Wishart(ν₀, V₀)        μ ~ MvNormal(μ₀, (κ₀Λ)⁻¹)        y ~ MvNormal(μ, Λ⁻¹)

The density's constant is (2π)^(−D/2) det(Λ)^½. The statistics are N, the mean ȳ and the scatter matrix
S = Σ (y − ȳ)(y − ȳ)ᵀ. The MLE of Σ is S/N, which has no inverse when N ≤ D. A proper prior still gives a posterior:

    κ = κ₀ + N      m = (κ₀ μ₀ + N ȳ) / κ      ν = ν₀ + N      V⁻¹ = V₀⁻¹ + S + κ₀ N (ȳ − μ₀)(ȳ − μ₀)ᵀ / κ

κ₀ = 0 makes μ flat, and leaving out ν₀ and V₀ gives Λ the Jeffreys density det(Λ)^(−(D+1)/2). Both are the default,
which has no evidence and needs D + 1 rows.
"""

from collections.abc import Hashable, Mapping

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike
from pymc.distributions.transforms import CholeskyCovTransform

from bayes_lecture import limits
from bayes_lecture.arguments import Column
from bayes_lecture.domains import POSITIVE, POSITIVE_DEFINITE, require
from bayes_lecture.errors import BadInput

from ._groups import Groups, Hyperparameter, is_zero
from ._inputs import checked, column_names


def model(
    data: ArrayLike,
    mu0: Hyperparameter = 0,
    kappa0: Hyperparameter = 0,
    nu0: Hyperparameter | None = None,
    V0: Hyperparameter | None = None,
    *,
    by: Column | None = None,
) -> pm.Model:
    """The Normal-Wishart model of an unknown mean vector and precision matrix.

    Parameters
    ----------
    data : array_like or DataFrame
        A row for each observation, and a column for each dimension.
    mu0 : float or array_like, default 0
        The prior mean of μ.
    kappa0 : float, default 0
        How many rows `mu0` is worth. At 0 the prior of μ is flat.
    nu0 : float, optional
        The Wishart prior's degrees of freedom, above D − 1. Without `nu0` and `V0`, the prior is Jeffreys'.
    V0 : float or array_like, optional
        Its scale matrix, or a multiple of the identity. The prior mean of Λ is ν₀ V₀.
    by : array_like of labels, or DataFrame, optional
        Each row's group. Each group gets its own μ and Λ, and a hyperparameter may then be a dict by group.

    Returns
    -------
    pm.Model
        With the unknowns ``mu`` and ``precision``, the Deterministic ``cov``, and the observed ``y``.

    Examples
    --------
    >>> from bayes_lecture.models import multivariate_gaussian
    >>> model = multivariate_gaussian.model([[1, 2], [3, 4]], kappa0=2, nu0=3, V0=1)
    >>> print(bl.solve(model)["mu"].mean().round(2))
    [1.  1.5]
    """
    y = checked("y", data)
    if y.ndim != 2 or not y.shape[1]:
        raise BadInput(f"y must have a row for each observation and a column for each dimension, not shape {y.shape}")
    groups = Groups.of(by, len(y), data=data)
    size = y.shape[1]
    limits.require_within("dimensions", size, limits.MOST_DIMENSIONS)
    limits.require_within("groups × dimensions²", groups.count * size**2, limits.MOST_NUMBERS // 10)
    features = column_names(data, otherwise=range(size))
    flat = is_zero(kappa0)
    jeffreys = nu0 is None and V0 is None
    if flat and not is_zero(mu0):
        raise BadInput("mu0 has no effect while kappa0 is 0. Give kappa0, the number of rows that mu0 is worth.")
    if not flat:
        mu0 = groups.prior("mu0", mu0, axes=(features,))
        rows_worth = groups.prior("kappa0", kappa0, POSITIVE)[..., None, None]
    if not jeffreys:
        nu0, V0 = _checked_wishart(nu0, V0, groups, features)

    vector, matrix = groups.dims("feature"), groups.dims("feature", "other_feature")
    with pm.Model(coords=groups.coords | {"feature": features, "other_feature": features}, model=None) as gaussian:
        if jeffreys:
            # The transform makes this flat over positive-definite matrices, and not over all matrices.
            start = np.broadcast_to(np.eye(size), (*groups.shape, size, size))
            precision = pm.Flat("precision", dims=matrix, default_transform=CholeskyCovTransform(size), initval=start)
            pm.Potential("jeffreys", -(size + 1) / 2 * pm.math.logdet(precision))
        else:
            # As a tensor, because PyMC cuts the fraction off a plain number here.
            precision = pm.Wishart("precision", nu=pt.as_tensor(nu0), V=V0, dims=matrix)
        cov = pm.Deterministic("cov", pt.linalg.inv(precision), dims=matrix)
        mu = pm.Flat("mu", dims=vector) if flat else pm.MvNormal("mu", mu0, cov / rows_worth, dims=vector)
        pm.MvNormal("y", groups.of_rows(mu), groups.of_rows(cov), observed=y)
    return gaussian


def _checked_wishart(
    nu0: Hyperparameter | None, V0: Hyperparameter | None, groups: Groups, features: list[Hashable]
) -> tuple[np.ndarray, np.ndarray]:
    if nu0 is None or V0 is None:
        raise BadInput("give both nu0 and V0, or neither")
    size = len(features)
    nu0 = groups.prior("nu0", nu0)
    require("nu0", f"more than {size - 1}, one less than the dimension", nu0, np.asarray(nu0 > size - 1))
    if isinstance(V0, Mapping):
        if not all(np.ndim(x) == 2 for x in V0.values()):
            raise BadInput("V0 must map each group to a matrix")
    elif not np.ndim(V0):
        V0 = checked("V0", V0) * np.eye(size)
    V0 = groups.prior("V0", V0, axes=(features, features))
    POSITIVE_DEFINITE.require("V0", V0)
    return nu0, V0


def example() -> pm.Model:
    """Twelve correlated pairs.

    Returns
    -------
    pm.Model

    Examples
    --------
    >>> from bayes_lecture.models import multivariate_gaussian
    >>> bl.solve(multivariate_gaussian.example())["cov"].shape
    (2, 2)
    """
    y = np.random.default_rng(0).multivariate_normal([1, -1], [[1, 0.6], [0.6, 2]], 12)
    return model(y, kappa0=1, nu0=3.5, V0=0.3)
