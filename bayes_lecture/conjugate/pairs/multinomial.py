"""A Multinomial row is a count for every category."""

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks
from bayes_lecture.conjugate.pair import Pair
from bayes_lecture.conjugate.statistics import Counts
from bayes_lecture.conjugate.statistics.counts import probability_vector
from bayes_lecture.distributions import DirichletMultinomial, Distribution, Multinomial
from bayes_lecture.model import laws
from bayes_lecture.model.links.forms import Link


def contribute(y: np.ndarray, n: np.ndarray, p: Link) -> Counts:
    return Counts.of_categories(p, np.arange(y.shape[-1]), y, log_density=lambda p: Multinomial(n, p).log_density(y))


def predict(posterior: Blocks, n: np.ndarray, p: Link) -> Distribution:
    return DirichletMultinomial(n, posterior.at(probability_vector(p)).a)


PAIR = Pair(laws.MULTINOMIAL, ("p",), "a Dirichlet prior on p", contribute, predict)
