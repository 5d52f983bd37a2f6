"""`loo` equals the model written anew without each row, and its `p_loo_i` the model written with that row twice."""

import warnings

import numpy as np
from oracle import build, log_joint

import bayes_lecture as bl

from . import Outcome
from .left_out_models import FAMILIES
from .refusals import Refused, ask

LEAST_SOLVED = 0.9

# Each side may use up what its method promises, once for each of two evidences.
TOLERANCE = {"conjugate": 1e-8, "enumeration": 1e-8, "quadrature": 3e-6, "cubature": 0.015}


def examine(seed):
    try:
        return compare(list(FAMILIES)[seed % len(FAMILIES)], seed)
    except Refused:
        return Outcome.REFUSED


def compare(name, seed):
    rng = np.random.default_rng([11, seed])
    write, method = FAMILIES[name]
    count, body = write(rng)
    every = np.arange(count)
    with warnings.catch_warnings(action="ignore"):
        exact = ask(bl.solve, build(lambda: body(every)))
        loo, whole = ask(exact.loo), log_normaliser(body, every)
        # The first two rows and the last are the influential ones.
        for row in every if exact.error == 0 else [0, 1, count - 1]:
            left_out = whole - log_normaliser(body, np.delete(every, row))
            assert_close(f"{name}: row {row} given the others", loo.elpd_i[row], left_out, method)
        row = rng.integers(count)
        again = log_normaliser(body, np.append(every, row)) - whole
        assert_close(f"{name}: row {row} given all", loo.elpd_i[row] + loo.p_loo_i[row], again, method)
    return Outcome.SOLVED


def log_normaliser(body, keep):
    """Also under a flat prior, where Bayes' rule gives it from PyMC's log density at any point."""
    model = build(lambda: body(keep))
    exact = ask(bl.solve, model)
    if exact.log_evidence is not None:
        return exact.log_evidence
    point = {name: exact[name].median() for name in exact}
    return log_joint(model)(point) - exact.logp(point)


def assert_close(what, got, right, method):
    assert abs(got - right) <= TOLERANCE[method] * max(1, abs(right) / 100), f"{what} is {float(got)}, not {right}"
