"""A NegativeBinomial row is the y failures before the nth success."""

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks
from bayes_lecture.conjugate.pair import Pair
from bayes_lecture.conjugate.predictive import beta_of
from bayes_lecture.conjugate.statistics import Counts
from bayes_lecture.distributions import BetaNegativeBinomial, Distribution, NegativeBinomial
from bayes_lecture.model import laws
from bayes_lecture.model.links.forms import Link


def contribute(y: np.ndarray, n: np.ndarray, p: Link) -> Counts:
    return Counts.of_trials(p, successes=n, trials=n + y, log_density=lambda p: NegativeBinomial(n, p).log_density(y))


def predict(posterior: Blocks, n: np.ndarray, p: Link) -> Distribution:
    beta = beta_of(posterior, p)
    return BetaNegativeBinomial(n, beta.alpha, beta.beta)


PAIR = Pair(laws.NEGATIVE_BINOMIAL, ("p",), "a Beta prior on p or on 1 - p, with n known", contribute, predict)
