"""Every pair: Bayes' identity on drawn data, the predictive against PyMC, and the estimates against an optimiser."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import FIND_MAP, build, identity_gap, log_joint
from scipy import optimize

import bayes_lecture as bl
from bayes_lecture.conjugate.pairs import PAIRS

SPREAD = np.array([[2.0, 0.6], [0.6, 1.0]])
COUNTS, POSITIVE, REAL = st.integers(0, 7), st.floats(0.6, 30), st.floats(-30, 30)


def vectors(elements, size):
    return st.lists(elements, min_size=size, max_size=size)


def normal(y, a, b, law=pm.Normal):
    variance = pm.InverseGamma("variance", a, b)
    law("y", pm.Normal("mu", 0.4, 1.5 * pt.sqrt(variance)), pt.sqrt(variance), observed=y)


def mv_normal(y, a, b):
    tau = pm.Gamma("tau", a, b)
    pm.MvNormal("y", pm.MvNormal("mu", [0.4, -1], tau=tau * np.diag([1, 2])), SPREAD / tau, observed=y)


def wishart(y, a, b):
    tau = pm.Wishart("tau", pt.as_tensor(a + 2), b * SPREAD)
    pm.MvNormal("y", pm.MvNormal("mu", [0.4, -1], tau=0.7 * tau), tau=tau, observed=y)


def multinomial(y, a, b):
    pm.Multinomial("y", pm.Data("n", np.sum(y, axis=1)), pm.Dirichlet("p", [a, b, 1.5]), observed=y)


# The model, what one row can be, and some rows.
CASES = {
    "bernoulli": (lambda y, a, b: pm.Bernoulli("y", pm.Beta("p", a, b), observed=y), st.integers(0, 1), [1, 0, 1, 1]),
    "binomial": (lambda y, a, b: pm.Binomial("y", 7, 1 - pm.Beta("p", a, b), observed=y), COUNTS, [3, 0, 7, 2]),
    "geometric": (lambda y, a, b: pm.Geometric("y", pm.Beta("p", a, b), observed=y), st.integers(1, 9), [1, 4, 2, 3]),
    "negative_binomial": (
        lambda y, a, b: pm.NegativeBinomial("y", n=2.5, p=pm.Beta("p", a, b), observed=y),
        COUNTS,
        [0, 4, 2, 3],
    ),
    "categorical": (
        lambda y, a, b: pm.Categorical("y", pm.Dirichlet("p", [a, b, 1.5]), observed=y),
        st.integers(0, 2),
        [2, 0, 1, 2],
    ),
    "multinomial": (multinomial, vectors(COUNTS, 3), [[1, 0, 4], [2, 2, 1], [0, 3, 3], [1, 1, 2]]),
    "poisson": (lambda y, a, b: pm.Poisson("y", 1.7 * pm.Gamma("r", a, b), observed=y), COUNTS, [0, 4, 2, 3]),
    "exponential": (
        lambda y, a, b: pm.Exponential("y", scale=2 * pm.InverseGamma("s", a, b), observed=y),
        POSITIVE,
        [0.7, 4, 2, 3],
    ),
    "gamma": (lambda y, a, b: pm.Gamma("y", 2.5, 3 * pm.Gamma("r", a, b), observed=y), POSITIVE, [0.7, 4, 2, 3]),
    "inverse_gamma": (
        lambda y, a, b: pm.InverseGamma("y", 2.5, 3 * pm.Gamma("r", a, b), observed=y),
        POSITIVE,
        [0.7, 4, 2, 3],
    ),
    "pareto": (lambda y, a, b: pm.Pareto("y", 2 * pm.Gamma("r", a, b), 0.5, observed=y), POSITIVE, [0.7, 4, 2, 3]),
    "uniform": (lambda y, a, b: pm.Uniform("y", 0, 2 * pm.Pareto("top", a, b), observed=y), POSITIVE, [0.7, 9, 2, 11]),
    "normal": (normal, REAL, [-0.7, 4, 2, 3]),
    "log_normal": (lambda y, a, b: normal(y, a, b, pm.LogNormal), POSITIVE, [0.7, 4, 2, 3]),
    "mv_normal": (mv_normal, vectors(REAL, 2), [[1, 0.5], [2, -2], [0, 3], [1.5, 1]]),
    "mv_normal_precision": (wishart, vectors(REAL, 2), [[1, 0.5], [2, -2], [0, 3], [1.5, 1]]),
}


def model_of(case, y=None, a=2.3, b=3.1):
    body, _, rows = CASES[case]
    return build(lambda: body(np.array(rows if y is None else y), a, b))


def test_every_pair_has_a_case():
    assert {pair.contribute.__module__.rpartition(".")[2] for pair in PAIRS} == set(CASES)


@pytest.mark.parametrize("case", CASES)
@settings(max_examples=8, deadline=None, derandomize=True, database=None)
@given(data=st.data(), a=st.floats(0.7, 9), b=st.floats(0.7, 9))
def test_bayes_identity(case, data, a, b):
    model = model_of(case, data.draw(st.lists(CASES[case][1], min_size=1, max_size=6)), a, b)
    exact = bl.solve(model)
    assert exact.method == "conjugate"
    assert identity_gap(model, exact) < 1e-8


@pytest.mark.parametrize("case", CASES)
def test_the_predictive_and_the_score_are_a_ratio_of_evidences(case):
    *seen, new = CASES[case][2]
    earlier, whole = bl.solve(model_of(case, seen)), bl.solve(model_of(case))
    inputs = {"n": sum(new)} if case == "multinomial" else {}
    ratio = whole.log_evidence - earlier.log_evidence
    assert earlier.predictive("y", **inputs).log_density(new) == pytest.approx(ratio, abs=1e-10)
    assert earlier.score(y=new) == pytest.approx(ratio, abs=1e-10)


@pytest.mark.parametrize("case", CASES)
def test_one_row_at_a_time_in_any_order_equals_all_at_once(case):
    rows = CASES[case][2]
    exact = bl.solve(model_of(case, [rows[2]]))
    for i in (3, 0, 1):
        exact = exact.update(y=rows[i])
    assert identity_gap(model_of(case), exact) < 1e-10


# The uniform's maximum is on a cliff, where an optimiser cannot go.
@pytest.mark.parametrize("case", [case for case in CASES if case != "uniform"])
def test_the_map_is_where_pymcs_optimiser_ends(case):
    model = model_of(case)
    exact, found = bl.solve(model), pm.find_MAP(model=model, tol=1e-13, **FIND_MAP)
    for name in exact:
        np.testing.assert_allclose(exact.map[name], found[name], rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("case", [case for case in CASES if case not in ("uniform", "mv_normal_precision")])
def test_the_mle_maximises_pymcs_likelihood(case):
    model = model_of(case)
    exact, likelihood = bl.solve(model), log_joint(model, only="y")
    best = {name: exact.mle[name] for name in exact}

    def loss(step):
        ends = np.cumsum([np.size(x) for x in best.values()])
        steps = zip(best.items(), np.split(step, ends[:-1]), strict=True)
        point = {name: x * np.exp(part.reshape(np.shape(x))) for (name, x), part in steps}
        if case in ("categorical", "multinomial"):
            point["p"] /= point["p"].sum()
        return -likelihood(point)

    start = np.zeros(sum(np.size(x) for x in best.values()))
    assert (
        optimize.minimize(loss, start - 0.05, method="Powell", bounds=[(-0.1, 0.1)] * len(start)).fun
        >= loss(start) - 1e-12
    )
