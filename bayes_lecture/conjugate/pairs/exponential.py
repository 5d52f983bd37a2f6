"""An Exponential row is one event after an exposure of y."""

import numpy as np

from ...links.forms import Link, monomial
from .. import laws
from ..distributions import Distribution, Exponential
from ..pair import Pair
from ..posterior import Posterior
from ..predictive import gamma_over_rate
from ..statistics import Rates


def contribute(y: np.ndarray, scale: Link) -> Rates:
    rate = monomial(scale) ** -1
    return Rates.of(rate, events=1, exposure=y, log_density=lambda rate: Exponential(rate).log_density(y))


def predict(posterior: Posterior, scale: Link) -> Distribution:
    return gamma_over_rate(posterior, 1.0, monomial(scale) ** -1)


PAIR = Pair(
    laws.EXPONENTIAL,
    ("scale",),
    "a Gamma prior on its rate, or an InverseGamma prior on its scale",
    contribute,
    predict,
)
