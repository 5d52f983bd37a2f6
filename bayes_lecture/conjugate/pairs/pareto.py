"""For a Pareto row, log(y / m) is Exponential with rate α."""

import numpy as np

from ...links.forms import Link
from .. import laws
from ..distributions import Distribution, Pareto, exponential
from ..pair import Pair
from ..posterior import Posterior
from ..predictive import gamma_over_rate
from ..statistics import Rates


def contribute(y: np.ndarray, alpha: Link, m: np.ndarray) -> Rates:
    return Rates.of(alpha, events=1, exposure=np.log(y / m), log_density=lambda alpha: Pareto(alpha, m).log_density(y))


def predict(posterior: Posterior, alpha: Link, m: np.ndarray) -> Distribution:
    return exponential(gamma_over_rate(posterior, 1.0, alpha), m)


PAIR = Pair(laws.PARETO, ("alpha",), "a Gamma prior on alpha, with m known", contribute, predict)
