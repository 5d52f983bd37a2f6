"""A Bernoulli row is one success or one failure."""

import numpy as np

from ...links.forms import Link
from .. import laws
from ..distributions import Bernoulli, Distribution
from ..pair import Pair
from ..posterior import Posterior
from ..predictive import beta_of
from ..statistics import Counts


def contribute(y: np.ndarray, p: Link) -> Counts:
    return Counts.of_trials(p, successes=y, trials=1)


def predict(posterior: Posterior, p: Link) -> Distribution:
    beta = beta_of(posterior, p)
    return Bernoulli(beta.alpha / (beta.alpha + beta.beta))


PAIR = Pair(laws.BERNOULLI, ("p",), "a Beta prior on p or on 1 - p", contribute, predict)
