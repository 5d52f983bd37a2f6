"""A NegativeBinomial row is the y failures before the nth success."""

import numpy as np

from ...links.forms import Link
from .. import laws
from ..distributions import BetaNegativeBinomial, Distribution, NegativeBinomial
from ..pair import Pair
from ..posterior import Posterior
from ..predictive import beta_of
from ..statistics import Counts


def contribute(y: np.ndarray, n: np.ndarray, p: Link) -> Counts:
    return Counts.of_trials(p, successes=n, trials=n + y, log_density=lambda p: NegativeBinomial(n, p).log_density(y))


def predict(posterior: Posterior, n: np.ndarray, p: Link) -> Distribution:
    beta = beta_of(posterior, p)
    return BetaNegativeBinomial(n, beta.alpha, beta.beta)


PAIR = Pair(laws.NEGATIVE_BINOMIAL, ("p",), "a Beta prior on p or on 1 - p, with n known", contribute, predict)
