"""A Poisson row is y events; a known factor of its mean is the exposure."""

import numpy as np

from ...links.forms import Link
from .. import laws
from ..distributions import Distribution, NegativeBinomial, Poisson
from ..pair import Pair
from ..posterior import Posterior
from ..statistics import Rates


def contribute(y: np.ndarray, mu: Link) -> Rates:
    return Rates.of(mu, events=y, exposure=1, log_density=lambda mu: Poisson(mu).log_density(y))


def predict(posterior: Posterior, mu: Link) -> Distribution:
    phi, exposure = posterior.rate(mu)
    return NegativeBinomial.from_mean(phi.alpha * exposure / phi.beta, phi.alpha)


PAIR = Pair(laws.POISSON, ("mu",), "a Gamma prior on mu, times any known exposure", contribute, predict)
