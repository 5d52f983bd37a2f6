"""Cubature against posteriors that are known: how does the true error compare with `exact.error`?"""

import warnings
from contextlib import nullcontext
from unittest import mock

import numpy as np
import pymc as pm
from scipy import special

import bayes_lecture as bl
from bayes_lecture.posterior.conditional import Conditional

from . import Outcome
from .cubature_cases import KINDS
from .refusals import Refused, ask

LEAST_SOLVED = 0.8
MOST_EXCESS = 3
LEVELS = special.ndtr(np.linspace(-3, 3, 61))


def case_of(seed):
    with pm.Model() as model, np.errstate(all="ignore"):
        truths, log_evidence = KINDS[seed % len(KINDS)](np.random.default_rng(seed))
    return model, truths, log_evidence


def _is_judged(moment, truth):
    return np.isfinite(moment) or (np.isinf(moment) and np.isfinite(truth))


def errors_of(exact, truths, log_evidence):
    """Each true error, on the scale of `exact.error`. A moment may be NaN, but not made up, nor wrongly infinite."""
    assert (exact.log_evidence is None) == (log_evidence is None)
    errors = {} if log_evidence is None else {"log evidence": exact.log_evidence - log_evidence}
    for name, elements in truths.items():
        marginal = ask(exact.__getitem__, name)
        with warnings.catch_warnings(action="ignore", category=bl.UndefinedEstimateWarning):
            means, sds = np.ravel(marginal.mean()), np.ravel(marginal.std())
        for i, truth in enumerate(elements):
            x = truth.ppf(LEVELS)
            cdf = marginal.cdf(x[:, None])[:, i] if marginal.shape else marginal.cdf(x)
            errors[f"cdf of {name}[{i}]"] = np.abs(cdf - truth.cdf(x)).max()
            unit = truth.sd if np.isfinite(truth.sd) else np.ptp(truth.ppf(np.array([0.02, 0.98])))
            if _is_judged(means[i], truth.mean):
                errors[f"mean of {name}[{i}]"] = (means[i] - truth.mean) / unit
            if _is_judged(sds[i], truth.sd):
                errors[f"sd of {name}[{i}]"] = (sds[i] - truth.sd) / unit / 2
    return {what: abs(np.nan_to_num(error, nan=np.inf)) for what, error in errors.items()}


def as_if_costly():
    """Only a large model takes the surrogate and the scouts, but the awkward posteriors are those of small ones."""
    return mock.patch.object(Conditional, "numbers_per_node", 5000)


def examine(seed):
    model, *reference = case_of(seed)
    try:
        with as_if_costly() if seed // len(KINDS) % 2 else nullcontext():
            exact = ask(bl.solve, model)
        errors = errors_of(exact, *reference)
    except Refused:
        return Outcome.REFUSED
    # A case with two scalars goes to quadrature, which is finer than these references are.
    allowed = exact.error if exact.method == "cubature" else 1e-4
    assert exact.error <= 0.005
    worst = max(errors, key=errors.get)
    assert errors[worst] <= MOST_EXCESS * allowed, f"the {worst} is off by {errors[worst]:.2g}, not {exact.error:.2g}"
    return Outcome.SOLVED if errors[worst] <= allowed else Outcome.BEYOND
