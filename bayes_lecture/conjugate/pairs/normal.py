"""A Normal row is one equation for the unknowns in its mean, and one residual for its scale."""

from typing import Any

import numpy as np

from ...links.forms import Form, monomial
from .. import laws
from ..pair import Pair
from ..posterior import Posterior
from ..statistics import LinearRows


def contribute(y: Form, mu: Form, sigma: Form) -> LinearRows:
    return LinearRows.of(y, mu, sigma)


def predict(posterior: Posterior, mu: Form, sigma: Form) -> Any:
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
