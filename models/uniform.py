"""The uniform: how high can the values go?

    θ ~ Pareto(α, m)        y ~ Uniform(0, θ)

The likelihood of N rows is θ⁻ᴺ above their maximum and 0 below it, so the MLE is that maximum, which is always too
small. The prior is α mᵅ / θ^(α+1) above m, and the posterior is Pareto(α + N, max(m, max y)).

The default, α = m = 0, is the Jeffreys limit with density 1/θ. It has no scale of its own and no evidence, and needs
one row.
"""

import pymc as pm
from numpy.typing import ArrayLike

from bayes_lecture.arguments import Column
from bayes_lecture.domains import NON_NEGATIVE, POSITIVE

from ._groups import Groups, Hyperparameter, is_zero
from ._inputs import column


def model(data: ArrayLike, alpha: Hyperparameter = 0, m: Hyperparameter = 0, *, by: Column | None = None) -> pm.Model:
    """The Pareto-Uniform model of values below an unknown bound.

    Parameters
    ----------
    data : array_like
        Values from 0 up to the bound θ.
    alpha, m : float, default 0
        The Pareto prior's shape, and its least θ. With both 0, the prior is Jeffreys'.
    by : array_like of labels, or DataFrame, optional
        Each row's group. Each group gets its own θ, and a hyperparameter may then be a dict by group.

    Returns
    -------
    pm.Model
        With the unknown ``theta`` and the observed ``y``.

    Examples
    --------
    >>> from bayes_lecture.models import uniform
    >>> bl.solve(uniform.model([3, 7, 5]))["theta"]
    Pareto(alpha=3, m=7)
    """
    y = column(data, NON_NEGATIVE)
    groups = Groups.of(by, len(y), data=data)
    jeffreys = is_zero(alpha, m)
    if not jeffreys:
        alpha = groups.prior("alpha", alpha, POSITIVE)
        m = groups.prior("m", m, POSITIVE)

    with pm.Model(coords=groups.coords, model=None) as uniform:
        if jeffreys:
            theta = pm.HalfFlat("theta", dims=groups.dims())
            pm.Potential("jeffreys", -pm.math.log(theta))
        else:
            theta = pm.Pareto("theta", alpha, m, dims=groups.dims())
        pm.Uniform("y", 0, groups.of_rows(theta), observed=y)
    return uniform


def example() -> pm.Model:
    """Six waits, in minutes, for a bus that runs every θ minutes.

    Returns
    -------
    pm.Model

    Examples
    --------
    >>> from bayes_lecture.models import uniform
    >>> bl.solve(uniform.example())["theta"]
    Pareto(alpha=8, m=8.6)
    """
    return model([3.1, 7.4, 0.8, 5.9, 8.6, 2.2], alpha=2, m=5)
