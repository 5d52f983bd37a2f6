"""Generated models of one to three unknowns, against a brute-force grid of PyMC's own log density."""

import warnings
from dataclasses import dataclass
from functools import partial

import numpy as np

import bayes_lecture as bl

from . import Outcome
from .integrals_cases import generate
from .integrals_density import log_densities
from .integrals_grid import Unresolved, two_grids
from .integrals_peaks import assert_highest, has_clear_peak, is_level

LEAST_SOLVED = 0.8

# What docs/quadrature.md promises. Means and sds are measured in posterior sds.
MOMENT, CDF = 1e-6, 1e-6
INTERVAL = 0.9


@dataclass
class Answers:
    """What the library says. Each list has one entry for each unknown."""

    log_evidence: float | None
    means: np.ndarray
    sds: np.ndarray
    cdfs: list
    intervals: list
    modes: list
    map: np.ndarray
    mle: np.ndarray


def examine(seed):
    case = generate(seed)
    try:
        return _examine_improper(case) if case.is_improper else judge(case, ask(case))
    except bl.NoExactSolution:
        return Outcome.REFUSED
    except Unresolved:
        return Outcome.UNCHECKED
    except Exception as fault:
        fault.add_note(f"kind: {case.kind}")
        raise


def ask(case):
    exact = bl.solve(case.model)
    marginals = [exact[name] for name in case.axes]
    return Answers(
        log_evidence=exact.log_evidence,
        means=_estimate(lambda: [marginal.mean() for marginal in marginals]),
        sds=_estimate(lambda: [marginal.std() for marginal in marginals]),
        cdfs=[marginal.cdf for marginal in marginals],
        intervals=[marginal.interval(INTERVAL) for marginal in marginals],
        modes=[_estimate(lambda marginal=marginal: [marginal.mode()]) for marginal in marginals],
        map=_estimate(lambda: [exact.map[name] for name in case.axes]),
        mle=_estimate(lambda: [exact.mle[name] for name in case.axes]),
    )


def _estimate(compute):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", bl.UndefinedEstimateWarning)
        estimate = np.array(compute(), dtype=float)
    warned = any(warning.category is bl.UndefinedEstimateWarning for warning in caught)
    assert warned or not np.isnan(estimate).any(), "an estimate is NaN, with no warning"
    return estimate


def judge(case, answers):
    log_joint, log_likelihood = log_densities(case.stable_model or case.model, case.axes)
    coarse, fine = two_grids(log_joint, list(case.axes.values()), answers.intervals)
    if case.has_flat_prior:
        assert answers.log_evidence is None, "a flat prior has no evidence"
    else:
        _compare("the log evidence", answers.log_evidence, coarse.log_evidence, fine.log_evidence, MOMENT)
    for k, name in enumerate(case.axes):
        _compare_marginal(name, k, answers, coarse, fine)

    sds = np.array([fine.std(k) for k in range(len(case.axes))])
    likeliest = coarse.highest_point(log_likelihood(*np.ix_(*coarse.nodes)))
    top = fine.highest_point(fine.heights)
    answered = [
        not np.isnan([answers.means, answers.sds]).any(),
        _compare_estimate("the MAP", answers.map, log_joint, top, top, sds, case),
        _compare_estimate("the MLE", answers.mle, log_likelihood, likeliest, top, sds, case),
        *(_compare_mode(name, k, answers.modes[k], coarse) for k, name in enumerate(case.axes)),
    ]
    return Outcome.SOLVED if all(answered) else Outcome.REFUSED


def _compare(what, answer, coarse, fine, tolerance):
    own_error = np.abs(fine - coarse)
    if not np.all(own_error <= tolerance):
        raise Unresolved(f"two resolutions disagree on {what}")
    allowed = tolerance + own_error + 1e-14 * np.abs(fine)
    worst = np.argmax(np.abs(answer - fine) - allowed)
    answer, fine, allowed = (np.ravel(values)[worst] for values in (answer, fine, allowed))
    assert abs(answer - fine) <= allowed, f"{what} is {answer:.12g}, but should be {fine:.12g} ± {allowed:.2g}"


def _compare_marginal(name, k, answers, coarse, fine):
    sd = fine.std(k)
    if not np.isnan(answers.means[k]):
        _compare(f"the mean of {name}", answers.means[k], coarse.mean(k), fine.mean(k), MOMENT * sd)
    if not np.isnan(answers.sds[k]):
        _compare(f"the sd of {name}", answers.sds[k], coarse.std(k), sd, MOMENT * sd)
    edges = fine.edge_values(k)
    _compare(f"the cdf of {name}", answers.cdfs[k](edges), coarse.cdf(k, edges), fine.cdf(k, edges), CDF)
    ends, claimed = answers.intervals[k], np.array([1 - INTERVAL, 1 + INTERVAL]) / 2
    _compare(f"the mass below an end of {name}'s interval", claimed, coarse.cdf(k, ends), fine.cdf(k, ends), CDF)


def _compare_estimate(what, estimate, log_density, rival, centre, sds, case):
    """False if the library declined to give an estimate that seems to exist."""
    if np.isnan(estimate).any():
        return not has_clear_peak(log_density, rival, sds)
    assert_highest(what, estimate, log_density, rival, sds)

    def within_supports(*point):
        # Beyond them PyMC's likelihood may mean nothing: censored rows are certain under a negative rate.
        inside = [(axis.lower <= x) & (x <= axis.upper) for axis, x in zip(case.axes.values(), point, strict=True)]
        return np.where(np.all(inside, axis=0), log_density(*point), -np.inf)

    # A likelihood's peak that lies thousands of sds from the posterior has a scale of its own.
    scales = np.maximum(sds, np.abs(estimate - centre) / 1000)
    assert not is_level(within_supports, estimate, scales), f"{what} is {estimate}, but is not unique"
    return True


def _compare_mode(name, k, mode, grid):
    log_marginal, rival, sd = partial(grid.log_marginal, k), np.array([grid.densest_node(k)]), np.array([grid.std(k)])
    if np.isnan(mode).any():
        return not has_clear_peak(log_marginal, rival, sd)
    assert_highest(f"the mode of {name}", mode, log_marginal, rival, sd, rounds=2)
    return True


def _examine_improper(case):
    try:
        exact = bl.solve(case.model)
        means = [exact[name].mean() for name in case.axes]
    except bl.ImproperPosterior:
        return Outcome.REFUSED
    except bl.NoExactSolution as refusal:
        if "improper" in str(refusal):
            return Outcome.REFUSED
        raise AssertionError("an improper posterior is refused for another reason") from refusal
    raise AssertionError(f"an improper posterior has the means {means}")
