"""A Binomial row is y successes and n − y failures, in any order."""

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks
from bayes_lecture.conjugate.pair import Pair
from bayes_lecture.conjugate.predictive import beta_of
from bayes_lecture.conjugate.statistics import Counts
from bayes_lecture.distributions import BetaBinomial, Binomial, Distribution
from bayes_lecture.model import laws
from bayes_lecture.model.links.forms import Link


def contribute(y: np.ndarray, n: np.ndarray, p: Link) -> Counts:
    return Counts.of_trials(p, successes=y, trials=n, log_density=lambda p: Binomial(n, p).log_density(y))


def predict(posterior: Blocks, n: np.ndarray, p: Link) -> Distribution:
    beta = beta_of(posterior, p)
    return BetaBinomial(n, beta.alpha, beta.beta)


PAIR = Pair(laws.BINOMIAL, ("p",), "a Beta prior on p or on 1 - p", contribute, predict)
