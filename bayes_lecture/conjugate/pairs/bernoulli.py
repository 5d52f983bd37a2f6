"""A Bernoulli row is one success or one failure."""

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks
from bayes_lecture.conjugate.pair import Pair
from bayes_lecture.conjugate.predictive import beta_of
from bayes_lecture.conjugate.statistics import Counts
from bayes_lecture.distributions import Bernoulli, Distribution
from bayes_lecture.model import laws
from bayes_lecture.model.links.forms import Link


def contribute(y: np.ndarray, p: Link) -> Counts:
    return Counts.of_trials(p, successes=y, trials=1)


def predict(posterior: Blocks, p: Link) -> Distribution:
    beta = beta_of(posterior, p)
    return Bernoulli(beta.alpha / (beta.alpha + beta.beta))


PAIR = Pair(laws.BERNOULLI, ("p",), "a Beta prior on p or on 1 - p", contribute, predict)
