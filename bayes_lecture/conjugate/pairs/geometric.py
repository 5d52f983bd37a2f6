"""A Geometric row is one success after y − 1 failures."""

import numpy as np

from ...links.forms import Link
from .. import laws
from ..distributions import BetaGeometric, Distribution
from ..pair import Pair
from ..posterior import Posterior
from ..predictive import beta_of
from ..statistics import Counts


def contribute(y: np.ndarray, p: Link) -> Counts:
    return Counts.of_trials(p, successes=1, trials=y)


def predict(posterior: Posterior, p: Link) -> Distribution:
    beta = beta_of(posterior, p)
    return BetaGeometric(beta.alpha, beta.beta)


PAIR = Pair(laws.GEOMETRIC, ("p",), "a Beta prior on p or on 1 - p", contribute, predict)
