"""What the `draws` and `splitting` oracles ask about single rows, grids and ArviZ's groups."""

import contextlib

import numpy as np
from oracle import log_joint

from .refusals import Refused, ask
from .splitting_answers import TOLERANCE, assert_close

GROUPS = ["log_likelihood", "posterior_predictive", "prior", "prior_predictive"]
LEVELS = np.array([0.05, 0.5, 0.95])
DRAWS = 2000
POINTS = 3


def check_groups(trial):
    """For a trial of `draws`. The grids are held against single points, and the groups against exact answers."""
    exact, model = trial.exact, trial.case.model
    grid = {name: trial.draws.sortby(list({"arm"} & set(trial.draws.dims)))[name].values[:POINTS] for name in exact}
    points = [{name: x[i] for name, x in grid.items()} for i in range(POINTS)]
    # A vague prior's draws can overflow, or underflow to the edge of the support.
    if not all(np.isfinite(x).all() for x in grid.values()):
        return
    if not np.isfinite(alone := [ask(exact.logp, point) for point in points]).all():
        return
    np.testing.assert_allclose(ask(exact.logp, grid), alone, 1e-9, 1e-9, err_msg="logp on a grid")
    if trial.case.update or exact.log_evidence is None or "y" not in model.named_vars:
        return

    tree = ask(exact.draw, POINTS, 1, 0, list(exact), include=GROUPS[0])
    grid = {name: tree.posterior[name].values[0, :POINTS] for name in exact}
    by_pymc = log_joint(model, only="y")
    right = [by_pymc({name: x[i] for name, x in grid.items()}) for i in range(POINTS)]
    if not all(np.isfinite(x).all() for x in (right, *grid.values())):
        return
    totals = {name: x.values[0, :POINTS].reshape(POINTS, -1).sum(axis=1) for name, x in tree.log_likelihood.items()}
    np.testing.assert_allclose(totals["y"], right, 1e-6, 1e-6, err_msg="the group log_likelihood")
    np.testing.assert_allclose(
        ask(exact.log_likelihood, grid), sum(totals.values()), 1e-6, 1e-6, err_msg="log_likelihood"
    )
    if trial.case.is_conjugate and trial.case.simulate and len(exact.statistics) == 1:
        with contextlib.suppress(Refused):
            own = {x.name: x.get_value() for x in model.data_vars if x.name in trial.case.inputs}
            check_simulations(exact, own, trial.judge, trial.rng)


def check_simulations(exact, inputs, judge, rng):
    """The simulated groups have the exact distributions that the draws vouch for. `inputs` are the model's own."""
    tree = ask(exact.draw, DRAWS, 1, int(rng.integers(2**31)), list(exact), include=GROUPS)
    pairs = [(f"the prior of {name}", ask(exact.prior.__getitem__, name), tree.prior[name]) for name in exact]
    pairs.append(("the posterior predictive", ask(exact.predictive, "y", **inputs), tree.posterior_predictive["y"]))
    for what, distribution, sample in pairs:
        sample = sample.values[0]
        for level in LEVELS:
            point = distribution.ppf(level)
            hits = (sample <= point).sum(axis=0)
            judge.frequency(what, hits, DRAWS, np.broadcast_to(distribution.cdf(point), hits.shape), 0.005)
    return tree


def check_row_scores(trial, exact):
    """For a trial of `splitting`. By any route, a row's score is that of the row alone."""
    case, observations = trial.case, trial.recipe.observations
    trial.steps.append("pointwise score")
    rows = case.later
    if trial.recipe.trap:
        return
    table = case.table.iloc[rows].rename(columns=case.keyword_of)
    scores = ask(exact.score, table, pointwise=True, **trial.vector_columns())
    assert scores.shape == rows.shape, f"{len(rows)} rows have {scores.shape} scores"
    position = len(rows) // 2
    if present := [x for x in observations if len(case.complete(x, rows[[position]]))]:
        names = {name for x in present for name in (x.name, *x.inputs)}
        keywords = {case.keyword_of(name): case.values(name, rows[[position]]) for name in names}
        right = ask(exact.score, **keywords)
        for got in (scores[position], *ask(exact.score, pointwise=True, **keywords)):
            assert_close("the score of one row", got, right, 2 * TOLERANCE[exact.method])
    else:
        assert np.isnan(scores[position]), "a skipped row has a score"


def check_left_out(trial, whole):
    """For a trial of `splitting`. The last row's density given the others is a difference of two evidences."""
    rows_of, observation = trial.case.every_row(), trial.recipe.observations[-1]
    if trial.recipe.trap or whole.log_evidence is None or len(rows_of[observation.name]) < 2:
        return
    trial.steps.append("loo")
    without = trial.solved_anew(rows_of | {observation.name: rows_of[observation.name][:-1]})
    got = ask(whole.loo, observation.name).elpd_i.values
    if got.ndim == 1:
        right = whole.log_evidence - without.log_evidence
        assert_close("the last row given the others", got[-1], right, 2 * TOLERANCE[whole.method])
