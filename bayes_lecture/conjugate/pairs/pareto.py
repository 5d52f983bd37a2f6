"""For a Pareto row, log(y / m) is Exponential with rate α."""

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks
from bayes_lecture.conjugate.pair import Pair
from bayes_lecture.conjugate.predictive import gamma_over_rate
from bayes_lecture.conjugate.statistics import Rates
from bayes_lecture.distributions import Distribution, Pareto, exponential
from bayes_lecture.model import laws
from bayes_lecture.model.links.forms import Link


def contribute(y: np.ndarray, alpha: Link, m: np.ndarray) -> Rates:
    return Rates.of(alpha, events=1, exposure=np.log(y / m), log_density=lambda alpha: Pareto(alpha, m).log_density(y))


def predict(posterior: Blocks, alpha: Link, m: np.ndarray) -> Distribution:
    return exponential(gamma_over_rate(posterior, 1.0, alpha), m)


PAIR = Pair(laws.PARETO, ("alpha",), "a Gamma prior on alpha, with m known", contribute, predict)
