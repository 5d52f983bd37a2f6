"""A Categorical row adds one to the count of its category."""

import numpy as np

from ...links.forms import Link
from .. import laws
from ..distributions import Categorical, Distribution
from ..pair import Pair
from ..posterior import Posterior
from ..statistics import Counts
from ..statistics.counts import probability_vector


def contribute(y: np.ndarray, p: Link) -> Counts:
    return Counts.of_categories(p, category=y.astype(np.intp, copy=False)[..., None], counts=1)


def predict(posterior: Posterior, p: Link) -> Distribution:
    return Categorical(posterior.at(probability_vector(p)).mean())


PAIR = Pair(laws.CATEGORICAL, ("p",), "a Dirichlet prior on p", contribute, predict)
