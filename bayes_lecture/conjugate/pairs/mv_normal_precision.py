"""An MvNormal row adds its outer product to the scatter behind an unknown precision matrix."""

import numpy as np

from ...links.forms import Form, Link, NotConjugate
from .. import laws
from ..distributions import Distribution
from ..pair import Pair
from ..posterior import Posterior
from ..statistics import Scatter


def contribute(y: Form, mu: Form, cov: Form) -> Scatter:
    if isinstance(cov, np.ndarray):
        raise NotConjugate("a known covariance")
    return Scatter.of(y, mu, cov)


def predict(posterior: Posterior, mu: Form, cov: Link) -> Distribution:
    return posterior.block(mu, cov).predict(mu, cov)


PAIR = Pair(
    laws.MV_NORMAL,
    ("mu", "cov"),
    "a Wishart prior on tau, with mu known, Flat, or MvNormal with a multiple of that tau",
    contribute,
    predict,
    for_matrices=True,
)
