"""The reciprocal of an InverseGamma row is a Gamma row with the same parameters."""

import numpy as np

from ...links.forms import Link
from .. import laws
from ..distributions import Distribution, InverseGamma, power
from ..pair import Pair
from ..posterior import Posterior
from ..predictive import gamma_over_rate
from ..statistics import Rates


def contribute(y: np.ndarray, alpha: np.ndarray, beta: Link) -> Rates:
    return Rates.of(
        beta, events=alpha, exposure=1 / y, log_density=lambda beta: InverseGamma(alpha, beta).log_density(y)
    )


def predict(posterior: Posterior, alpha: np.ndarray, beta: Link) -> Distribution:
    return power(gamma_over_rate(posterior, alpha, beta), -1.0)


PAIR = Pair(laws.INVERSE_GAMMA, ("beta",), "a Gamma prior on beta, with alpha known", contribute, predict)
