"""Correlated slopes, loops and sparse groups against lattices: how does the true error compare with `exact.error`?"""

import numpy as np
import pymc as pm

import bayes_lecture as bl

from . import Outcome
from .cubature import MOST_EXCESS, errors_of
from .refusals import Refused, ask
from .structures_models import KINDS

LEAST_SOLVED = 0.9


def examine(seed):
    with pm.Model() as model, np.errstate(all="ignore"):
        reference = KINDS[seed % len(KINDS)](np.random.default_rng(seed))
    try:
        exact = ask(bl.solve, model)
        errors = errors_of(exact, *reference)
    except Refused:
        return Outcome.REFUSED
    worst = max(errors, key=errors.get)
    assert errors[worst] <= MOST_EXCESS * exact.error, f"the {worst} is off by {errors[worst]:.2g}"
    return Outcome.SOLVED if errors[worst] <= exact.error else Outcome.BEYOND
