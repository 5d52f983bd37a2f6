"""The logarithm of a LogNormal row is a Normal row."""

import numpy as np

from ...links.forms import Form
from .. import laws
from ..distributions import Distribution, exponential
from ..pair import Pair
from ..posterior import Posterior
from ..statistics import LinearRows
from . import normal


def contribute(y: np.ndarray, mu: Form, sigma: Form) -> LinearRows:
    logs = np.asarray(np.log(y, dtype=float))
    return LinearRows.of(logs, mu, sigma, constant=-logs.sum())


def predict(posterior: Posterior, mu: Form, sigma: Form) -> Distribution:
    return exponential(normal.predict(posterior, mu, sigma))


PAIR = Pair(laws.LOG_NORMAL, ("mu", "sigma"), "the same priors as a Normal", contribute, predict)
