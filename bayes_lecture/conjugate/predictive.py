"""Steps that the predictive distributions of several pairs share."""

import numpy as np

from bayes_lecture.distributions import Beta, BetaPrime
from bayes_lecture.model.links.forms import Link

from .blocks import Blocks
from .statistics.counts import probability


def beta_of(posterior: Blocks, p: Link) -> Beta:
    """The posterior of a probability that is θ or 1 − θ."""
    theta, flipped = probability(p)
    beta = posterior.at(theta)
    return Beta(np.where(flipped, beta.beta, beta.alpha), np.where(flipped, beta.alpha, beta.beta))


def gamma_over_rate(posterior: Blocks, shape: np.ndarray | float, rate: Link) -> BetaPrime:
    """The distribution of a Gamma(shape, rate) variable, when the rate has a Gamma posterior."""
    phi, coefficient = posterior.rate(rate)
    return BetaPrime(shape, phi.alpha, phi.beta / coefficient)
