"""A state counts however light it is, and whatever a sum has left out is never passed off as impossible."""

import numpy as np
import pymc as pm
import pytest
from scipy import special, stats

import bayes_lecture as bl

WIDE = np.array([10, -12, 9, 14, -8.0])


def test_a_light_state_gives_its_heavy_tail_to_a_conjugate_unknown():
    with pm.Model() as model:
        u = pm.Normal("u", 0, pm.HalfCauchy("tau", 1), shape=5)
        pm.Normal("y", pm.Bernoulli("k", 0.5) * u, 1, observed=WIDE)
    exact = bl.solve(model)
    with pytest.warns(bl.UndefinedEstimateWarning):
        assert np.isnan(exact["u"].mean()).all()
    # In that state the rows do not read u.
    assert exact.predictive("y").std() == pytest.approx(np.full(5, 2**0.5), rel=0.01)


def test_a_light_state_gives_its_heavy_tail_only_to_the_rows_that_read_it():
    with pm.Model() as model:
        tau = pm.HalfCauchy("tau", 1)
        pm.Normal("y", 0, pm.math.switch(pm.Bernoulli("k", 0.5), tau, 1), observed=WIDE)
        pm.Normal("z", 0, tau, observed=[1.0])
    exact = bl.solve(model)
    assert exact.predictive("z").std() == np.inf
    assert exact.predictive("z").mean() == pytest.approx(0, abs=1e-9)
    assert exact.predictive("y").var() == pytest.approx(_mean_square_given_all_rows(), rel=1e-5)


def _mean_square_given_all_rows():
    tau = np.geomspace(1, 1e4, 2000)
    weights = tau * stats.halfcauchy.pdf(tau) * stats.norm.pdf([*WIDE, 1], 0, tau[:, None]).prod(axis=1)
    return np.average(tau**2, weights=weights)


@pytest.mark.parametrize("has_shift", [False, True])
@pytest.mark.parametrize(("nu", "is_finite"), [(1, False), (1.5, True)])
def test_labels_that_all_leave_a_scale_give_it_the_tail_of_its_prior(has_shift, nu, is_finite):
    """A row that reads the scale adds 1 to the order of its tail, and a variance needs an order above 2."""
    with pm.Model() as model:
        sigma = pm.math.switch(pm.Bernoulli("z", 0.5, shape=30), pm.HalfStudentT("scale", nu=nu, sigma=1), 1)
        pm.Normal("y", pm.Bernoulli("shift", 0.5) if has_shift else 0, sigma, observed=np.tile(10 * WIDE, 6))
    exact = bl.solve(model)
    assert exact["scale"].std() == np.inf
    assert np.isfinite(exact["scale"].mean()) == is_finite
    assert np.all(np.isfinite(exact.predictive("y").std()) == is_finite)


def test_a_light_state_keeps_its_pole():
    with pm.Model() as model:
        rate = pm.Exponential("rate", 1)
        lam = pm.math.switch(pm.Bernoulli("k", 0.5), rate, 1)
        pm.StudentT("y", nu=30, lam=lam, observed=np.tile(WIDE, 4))
    exact = bl.solve(model)
    assert exact[1 / rate].mean() == np.inf
    assert exact[rate**-0.5].mean() < np.inf


def test_a_light_state_keeps_its_tail_under_cubature():
    with pm.Model() as model:
        k = pm.Bernoulli("k", 0.5)
        pm.StudentT("y", nu=30, sigma=pm.math.switch(k, pm.HalfCauchy("tau", 1), 1), observed=np.tile(WIDE, 4))
        pm.StudentT("u", nu=4, mu=pm.Normal("w", shape=2) + k, observed=[1, 2.0])
    exact = bl.solve(model)
    assert exact.method == "cubature"
    assert exact["tau"].mean() == np.inf
    assert np.isfinite(exact["w"].std()).all()


def test_a_light_state_that_is_improper_is_refused():
    with pm.Model() as model:
        sigma = pm.math.switch(pm.Bernoulli("k", 0.5), pm.HalfFlat("tau"), 1)
        pm.Normal("y", 0, sigma, observed=np.tile(WIDE, 40))
    with pytest.raises(bl.NoExactSolution, match="improper in some state"):
        bl.solve(model)


def test_a_component_whose_weight_underflows_still_counts():
    with pm.Model() as model:
        rate = pm.Mixture("rate", [0.5, 0.5], [pm.Gamma.dist(50, 1), pm.Gamma.dist(0.5, 1e9)])
        pm.Poisson("y", rate, observed=[60])
    assert bl.solve(model)[rate**-70.0].mean() == np.inf


@pytest.mark.parametrize("shape", [(), (3,)])
def test_a_state_whose_probability_underflows_is_not_impossible(shape):
    with pm.Model() as model:
        pm.Normal("x", 100 * pm.Bernoulli("k", 0.5, shape=shape), 1, observed=np.zeros(shape))
    k = bl.solve(model)["k"]
    assert np.all(k.support()[1] == 1)
    assert np.all(k.logpmf(2) == -np.inf)
    with pytest.raises(bl.NoExactSolution, match="too improbable"):
        k.logpmf(1)


def test_a_value_past_the_end_of_a_sum_is_not_impossible():
    with pm.Model() as model:
        n = pm.Poisson("n", 5)
        pm.Binomial("y", n, 0.5, observed=[2, 3])
    exact, counts = bl.solve(model), np.arange(1000)
    logs = stats.poisson.logpmf(counts, 5) + stats.binom.logpmf([[2], [3]], counts, 0.5).sum(axis=0)
    expected = special.logsumexp(special.log_softmax(logs) + stats.binom.logpmf([[4], [100]], counts, 0.5), axis=1)
    assert exact.score(y=[4, 100], pointwise=True) == pytest.approx(expected, rel=1e-10)
    for distribution in (exact.predictive("y"), exact[2 * n]):
        assert distribution.pmf([-1, 200]) == pytest.approx(0, abs=1e-24)
        with pytest.raises(bl.NoExactSolution):
            distribution.logpmf(200)
