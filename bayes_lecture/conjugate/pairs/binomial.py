"""A Binomial row is y successes and n − y failures, in any order."""

import numpy as np

from ...links.forms import Link
from .. import laws
from ..distributions import BetaBinomial, Binomial, Distribution
from ..pair import Pair
from ..posterior import Posterior
from ..predictive import beta_of
from ..statistics import Counts


def contribute(y: np.ndarray, n: np.ndarray, p: Link) -> Counts:
    return Counts.of_trials(p, successes=y, trials=n, log_density=lambda p: Binomial(n, p).log_density(y))


def predict(posterior: Posterior, n: np.ndarray, p: Link) -> Distribution:
    beta = beta_of(posterior, p)
    return BetaBinomial(n, beta.alpha, beta.beta)


PAIR = Pair(laws.BINOMIAL, ("p",), "a Beta prior on p or on 1 - p", contribute, predict)
