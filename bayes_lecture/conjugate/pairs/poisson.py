"""A Poisson row is y events; a known factor of its mean is the exposure."""

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks
from bayes_lecture.conjugate.pair import Pair
from bayes_lecture.conjugate.statistics import Rates
from bayes_lecture.distributions import Distribution, NegativeBinomial, Poisson
from bayes_lecture.model import laws
from bayes_lecture.model.links.forms import Link


def contribute(y: np.ndarray, mu: Link) -> Rates:
    return Rates.of(mu, events=y, exposure=1, log_density=lambda mu: Poisson(mu).log_density(y))


def predict(posterior: Blocks, mu: Link) -> Distribution:
    phi, exposure = posterior.rate(mu)
    return NegativeBinomial.from_mean(phi.alpha * exposure / phi.beta, phi.alpha)


PAIR = Pair(laws.POISSON, ("mu",), "a Gamma prior on mu, times any known exposure", contribute, predict)
