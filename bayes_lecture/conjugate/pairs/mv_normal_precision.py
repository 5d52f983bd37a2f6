"""An MvNormal row adds its outer product to the scatter behind an unknown precision matrix."""

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks
from bayes_lecture.conjugate.pair import Pair
from bayes_lecture.conjugate.statistics import Scatter
from bayes_lecture.distributions import Distribution
from bayes_lecture.model import laws
from bayes_lecture.model.links.forms import Form, Link, NotConjugate


def contribute(y: Form, mu: Form, cov: Form) -> Scatter:
    if isinstance(cov, np.ndarray):
        raise NotConjugate("a known covariance")
    return Scatter.of(y, mu, cov)


def predict(posterior: Blocks, mu: Form, cov: Link) -> Distribution:
    return posterior.block(mu, cov).predict(mu, cov)


PAIR = Pair(
    laws.MV_NORMAL,
    ("mu", "cov"),
    "a Wishart prior on tau, with mu known, Flat, or MvNormal with a multiple of that tau",
    contribute,
    predict,
    for_matrices=True,
)
