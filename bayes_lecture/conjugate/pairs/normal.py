"""A Normal row is one equation for the unknowns in its mean, and one residual for its scale."""

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks
from bayes_lecture.conjugate.pair import Pair
from bayes_lecture.conjugate.statistics import LinearRows
from bayes_lecture.distributions import Continuous
from bayes_lecture.model import laws
from bayes_lecture.model.links.forms import Form, monomial


def contribute(y: Form, mu: Form, sigma: Form) -> LinearRows:
    return LinearRows.of(y, mu, sigma)


def predict(posterior: Blocks, mu: Form, sigma: Form) -> Continuous:
    variance = sigma**2 if isinstance(sigma, np.ndarray) else monomial(sigma) ** 2
    return posterior.block(mu, sigma).predict(mu, variance)


PAIR = Pair(
    laws.NORMAL,
    ("mu", "sigma"),
    "Normal or Flat priors on the terms of an affine mu, with sigma known or with one InverseGamma variance "
    "(or Gamma precision) that also scales those priors",
    contribute,
    predict,
)
