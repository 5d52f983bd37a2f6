"""The uniform: how high can the values go?

    θ ~ Pareto(α, m)        y ~ Uniform(0, θ)

The likelihood of N rows is θ⁻ᴺ above their maximum and 0 below it, so the MLE is that maximum, which is always too
small. The prior is α mᵅ / θ^(α+1) above m, and the posterior is Pareto(α + N, max(m, max y)).

The default, α = m = 0, is the Jeffreys limit with density 1/θ. It has no scale of its own and no evidence, and needs
one row.
"""

from typing import Any

import numpy as np
import pymc as pm

from bayes_lecture.domains import NON_NEGATIVE, POSITIVE

from ._inputs import Groups, column


def model(data: Any, alpha: Any = 0, m: Any = 0, *, by: Any = None) -> pm.Model:
    """`data` are values from 0 up to the unknown bound θ."""
    y = column(data, NON_NEGATIVE)
    groups = Groups.of(by, len(y), data=data)
    jeffreys = not np.any(alpha) and not np.any(m)
    if not jeffreys:
        alpha, m = groups.prior("alpha", alpha, POSITIVE), groups.prior("m", m, POSITIVE)

    with pm.Model(coords=groups.coords, model=None) as uniform:
        if jeffreys:
            theta = pm.HalfFlat("theta", dims=groups.dims())
            pm.Potential("jeffreys", -pm.math.log(theta))
        else:
            theta = pm.Pareto("theta", alpha, m, dims=groups.dims())
        pm.Uniform("y", 0, groups.of_rows(theta), observed=y)
    return uniform


def example() -> pm.Model:
    """Six waits, in minutes, for a bus that runs every θ minutes."""
    return model([3.1, 7.4, 0.8, 5.9, 8.6, 2.2], alpha=2, m=5)
