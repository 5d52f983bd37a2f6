"""A Uniform(0, θ) row says only that θ is at least as large."""

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks
from bayes_lecture.conjugate.pair import Pair
from bayes_lecture.conjugate.statistics import Maximum
from bayes_lecture.conjugate.statistics.maximum import bound
from bayes_lecture.distributions import Distribution, UniformPareto
from bayes_lecture.model import laws
from bayes_lecture.model.links.forms import Link, NotConjugate


def contribute(y: np.ndarray, lower: np.ndarray, upper: Link) -> Maximum:
    _require_zero(lower)
    return Maximum.of(upper, y)


def predict(posterior: Blocks, lower: np.ndarray, upper: Link) -> Distribution:
    _require_zero(lower)
    pareto = posterior.at(theta := bound(upper))
    return UniformPareto(pareto.alpha, pareto.m * theta.coefficient)


def _require_zero(lower: np.ndarray) -> None:
    if np.any(lower):
        raise NotConjugate("a lower bound other than 0")


PAIR = Pair(laws.UNIFORM, ("upper",), "a Pareto prior on upper, with lower = 0", contribute, predict)
