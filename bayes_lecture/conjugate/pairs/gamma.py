"""A Gamma row of known shape α is α events after an exposure of y."""

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks
from bayes_lecture.conjugate.pair import Pair
from bayes_lecture.conjugate.predictive import gamma_over_rate
from bayes_lecture.conjugate.statistics import Rates
from bayes_lecture.distributions import Distribution, Gamma
from bayes_lecture.model import laws
from bayes_lecture.model.links.forms import Link, monomial


def contribute(y: np.ndarray, alpha: np.ndarray, scale: Link) -> Rates:
    rate = monomial(scale) ** -1
    return Rates.of(rate, events=alpha, exposure=y, log_density=lambda rate: Gamma(alpha, rate).log_density(y))


def predict(posterior: Blocks, alpha: np.ndarray, scale: Link) -> Distribution:
    return gamma_over_rate(posterior, alpha, monomial(scale) ** -1)


PAIR = Pair(laws.GAMMA, ("scale",), "a Gamma prior on its rate beta, with alpha known", contribute, predict)
