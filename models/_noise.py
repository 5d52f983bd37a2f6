"""The unknown variance that the Gaussian and the regression share."""

import pymc as pm
from pytensor.tensor import TensorVariable

from bayes_lecture.domains import POSITIVE

from ._groups import Groups, Hyperparameter, is_zero


def noise(alpha0: Hyperparameter, beta0: Hyperparameter, groups: Groups) -> TensorVariable:
    """Declares `variance`, as InverseGamma(α₀, β₀) or with the density 1/σ² if both are 0, and gives its root."""
    dims = groups.dims()
    if is_zero(alpha0, beta0):
        variance = pm.HalfFlat("variance", dims=dims)
        pm.Potential("jeffreys", -pm.math.log(variance))
    else:
        shape = groups.prior("alpha0", alpha0, POSITIVE)
        scale = groups.prior("beta0", beta0, POSITIVE)
        variance = pm.InverseGamma("variance", shape, scale, dims=dims)
    return pm.Deterministic("sigma", pm.math.sqrt(variance), dims=dims)
