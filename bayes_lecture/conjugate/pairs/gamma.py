"""A Gamma row of known shape α is α events after an exposure of y."""

import numpy as np

from ...links.forms import Link, monomial
from .. import laws
from ..distributions import Distribution, Gamma
from ..pair import Pair
from ..posterior import Posterior
from ..predictive import gamma_over_rate
from ..statistics import Rates


def contribute(y: np.ndarray, alpha: np.ndarray, scale: Link) -> Rates:
    rate = monomial(scale) ** -1
    return Rates.of(rate, events=alpha, exposure=y, log_density=lambda rate: Gamma(alpha, rate).log_density(y))


def predict(posterior: Posterior, alpha: np.ndarray, scale: Link) -> Distribution:
    return gamma_over_rate(posterior, alpha, monomial(scale) ** -1)


PAIR = Pair(laws.GAMMA, ("scale",), "a Gamma prior on its rate beta, with alpha known", contribute, predict)
