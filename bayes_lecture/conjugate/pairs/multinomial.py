"""A Multinomial row is a count for every category."""

import numpy as np

from ...links.forms import Link
from .. import laws
from ..distributions import DirichletMultinomial, Distribution, Multinomial
from ..pair import Pair
from ..posterior import Posterior
from ..statistics import Counts
from ..statistics.counts import probability_vector


def contribute(y: np.ndarray, n: np.ndarray, p: Link) -> Counts:
    return Counts.of_categories(p, np.arange(y.shape[-1]), y, log_density=lambda p: Multinomial(n, p).log_density(y))


def predict(posterior: Posterior, n: np.ndarray, p: Link) -> Distribution:
    return DirichletMultinomial(n, posterior.at(probability_vector(p)).a)


PAIR = Pair(laws.MULTINOMIAL, ("p",), "a Dirichlet prior on p", contribute, predict)
