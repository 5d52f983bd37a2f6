"""A Categorical row adds one to the count of its category."""

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks
from bayes_lecture.conjugate.pair import Pair
from bayes_lecture.conjugate.statistics import Counts
from bayes_lecture.conjugate.statistics.counts import probability_vector
from bayes_lecture.distributions import Categorical, Distribution
from bayes_lecture.model import laws
from bayes_lecture.model.links.forms import Link


def contribute(y: np.ndarray, p: Link) -> Counts:
    return Counts.of_categories(p, category=y.astype(np.intp, copy=False)[..., None], counts=1)


def predict(posterior: Blocks, p: Link) -> Distribution:
    return Categorical(posterior.at(probability_vector(p)).mean())


PAIR = Pair(laws.CATEGORICAL, ("p",), "a Dirichlet prior on p", contribute, predict)
