"""An Exponential row is one event after an exposure of y."""

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks
from bayes_lecture.conjugate.pair import Pair
from bayes_lecture.conjugate.predictive import gamma_over_rate
from bayes_lecture.conjugate.statistics import Rates
from bayes_lecture.distributions import Distribution, Exponential
from bayes_lecture.model import laws
from bayes_lecture.model.links.forms import Link, monomial


def contribute(y: np.ndarray, scale: Link) -> Rates:
    rate = monomial(scale) ** -1
    return Rates.of(rate, events=1, exposure=y, log_density=lambda rate: Exponential(rate).log_density(y))


def predict(posterior: Blocks, scale: Link) -> Distribution:
    return gamma_over_rate(posterior, 1.0, monomial(scale) ** -1)


PAIR = Pair(
    laws.EXPONENTIAL,
    ("scale",),
    "a Gamma prior on its rate, or an InverseGamma prior on its scale",
    contribute,
    predict,
)
