"""A Uniform(0, θ) row says only that θ is at least as large."""

import numpy as np

from ...links.forms import Link, NotConjugate
from .. import laws
from ..distributions import Distribution, UniformPareto
from ..pair import Pair
from ..posterior import Posterior
from ..statistics import Maximum
from ..statistics.maximum import bound


def contribute(y: np.ndarray, lower: np.ndarray, upper: Link) -> Maximum:
    _require_zero(lower)
    return Maximum.of(upper, y)


def predict(posterior: Posterior, lower: np.ndarray, upper: Link) -> Distribution:
    _require_zero(lower)
    pareto = posterior.at(theta := bound(upper))
    return UniformPareto(pareto.alpha, pareto.m * theta.coefficient)


def _require_zero(lower: np.ndarray) -> None:
    if np.any(lower):
        raise NotConjugate("a lower bound other than 0")


PAIR = Pair(laws.UNIFORM, ("upper",), "a Pareto prior on upper, with lower = 0", contribute, predict)
