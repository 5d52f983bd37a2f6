"""The logarithm of a LogNormal row is a Normal row."""

from dataclasses import replace

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks
from bayes_lecture.conjugate.pair import Pair
from bayes_lecture.conjugate.statistics import LinearRows
from bayes_lecture.distributions import Distribution, exponential
from bayes_lecture.model import laws
from bayes_lecture.model.links.forms import Form

from . import normal


def contribute(y: np.ndarray, mu: Form, sigma: Form) -> LinearRows:
    logs = np.asarray(np.log(y, dtype=float))
    rows = LinearRows.of(logs, mu, sigma)
    return replace(rows, constant=rows.constant - rows.layout.total(logs, logs.size))


def predict(posterior: Blocks, mu: Form, sigma: Form) -> Distribution:
    return exponential(normal.predict(posterior, mu, sigma))


PAIR = Pair(laws.LOG_NORMAL, ("mu", "sigma"), "the same priors as a Normal", contribute, predict)
