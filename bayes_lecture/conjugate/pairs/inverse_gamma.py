"""The reciprocal of an InverseGamma row is a Gamma row with the same parameters."""

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks
from bayes_lecture.conjugate.pair import Pair
from bayes_lecture.conjugate.predictive import gamma_over_rate
from bayes_lecture.conjugate.statistics import Rates
from bayes_lecture.distributions import Distribution, InverseGamma, power
from bayes_lecture.model import laws
from bayes_lecture.model.links.forms import Link


def contribute(y: np.ndarray, alpha: np.ndarray, beta: Link) -> Rates:
    return Rates.of(
        beta, events=alpha, exposure=1 / y, log_density=lambda beta: InverseGamma(alpha, beta).log_density(y)
    )


def predict(posterior: Blocks, alpha: np.ndarray, beta: Link) -> Distribution:
    return power(gamma_over_rate(posterior, alpha, beta), -1.0)


PAIR = Pair(laws.INVERSE_GAMMA, ("beta",), "a Gamma prior on beta, with alpha known", contribute, predict)
