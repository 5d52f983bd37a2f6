"""PyMC's model features."""

import pickle
import warnings

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from oracle import build, identity_gap
from scipy import stats

import bayes_lecture as bl


def test_the_model_can_be_left_out_inside_its_block():
    with pm.Model():
        pm.Bernoulli("wins", pm.Beta("theta", 2, 2), observed=[1, 0, 0, 1, 1])
        assert repr(bl.solve()["theta"]) == "Beta(alpha=5, beta=4)"


def test_a_solution_is_a_snapshot_that_cannot_change():
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("rate", pm.Data("shape", 2.0), 1), observed=pm.Data("counts", [1, 2]))
    before = bl.solve(model)
    pm.set_data({"counts": [5, 5, 5], "shape": 3.0}, model)
    assert (before["rate"].alpha, before.update(y=1)["rate"].alpha, bl.solve(model)["rate"].alpha) == (5, 6, 18)
    assert pickle.loads(pickle.dumps(before)).update(counts=[1])["rate"].alpha == 6
    with pytest.raises(AttributeError, match="immutable"):
        before.method = "other"


def test_labels_reach_every_result():
    with pm.Model(coords={"arm": ["A", "B"], "day": [1, 2, 3]}) as model:
        rate = pm.Beta("rate", 1, [[1], [2]], dims=("arm", "day"))
        pm.Binomial("y", 10, rate, observed=[[1, 2, 3], [4, 5, 6]], dims=("arm", "day"))
    exact = bl.solve(model)
    assert repr(exact["rate"].sel(arm="B", day=3)) == "Beta(alpha=7, beta=6)"
    assert repr(exact.prior["rate"].sel(arm="B", day=3)) == "Beta(alpha=1, beta=2)"
    assert exact.statistics["y"]["successes"].sel(arm="B", day=1) == 4
    assert exact.summary().loc["rate[B, 3]", "mle"] == 0.6
    assert exact.draw(5).posterior["rate"].sel(arm="A", day=2).shape == (4, 5)
    assert exact.predictive("y").sel(arm="B", day=3).mean() == pytest.approx(70 / 13)


def test_nested_models():
    with pm.Model() as model, pm.Model("shop"):
        pm.Poisson("y", pm.Exponential("rate", 2), observed=[3])
    assert repr(bl.solve(model).update(y=4)["shop::rate"]) == "Gamma(alpha=8, beta=4)"


def test_observe_and_do():
    with pm.Model() as model:
        rate = pm.Gamma("rate", 2, pm.HalfNormal("scale"))
        pm.Poisson("y", rate, shape=2)
    for fixed in (pm.do(model, {"scale": 3.0}), pm.observe(model, {"scale": 3.0})):
        conditioned = pm.observe(fixed, {"y": [1, 4]})
        assert repr(bl.solve(conditioned)["rate"]) == "Gamma(alpha=7, beta=5)"
        assert identity_gap(conditioned) < 1e-10


def regression_with(y):
    with pm.Model() as model, warnings.catch_warnings(action="ignore"):
        pm.Normal("y", pm.Normal("b") * pm.Data("x", [1.0, 2, 3]), 1, observed=y)
    return model


def test_missing_values_are_marginalised_and_new_rows_still_work():
    exact = bl.solve(regression_with([1, np.nan, 3]))
    assert list(exact) == ["b"]
    assert exact["b"].mean() == pytest.approx(10 / 11)
    assert exact.update(y=2, x=2)["b"].mean() == pytest.approx(14 / 15)
    assert bl.check(exact, exact.draw(random_seed=0))


def test_missing_values_through_set_data():
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("rate", 1, 1), observed=pm.Data("counts", [1.0, 2, 3]))
    pm.set_data({"counts": [1, np.nan, 3]}, model)
    assert repr(bl.solve(model)["rate"]) == "Gamma(alpha=5, beta=3)"


@pytest.mark.filterwarnings("ignore")
def test_a_missing_row_of_a_matrix():
    y = np.array([[1, 2], [np.nan, np.nan], [0, 1]])
    with_gap, without = (
        bl.solve(build(lambda y=y: pm.MvNormal("y", pm.Normal("mu", shape=2), np.eye(2), observed=y)))
        for y in (y, y[::2])
    )
    assert with_gap.log_evidence == pytest.approx(without.log_evidence)


def test_several_families_on_one_unknown_beside_other_blocks():
    with pm.Model() as model:
        rate = pm.Gamma("rate", 2, 1)
        pm.Poisson("counts", rate, observed=[3, 1])
        pm.Exponential("waits", rate, observed=[0.5])
        pm.Normal("noise", pm.Normal("mu", 0, tau=rate), tau=rate, observed=[2.0])
        pm.Beta("unused", 3, 4)
    exact = bl.solve(model)
    assert (exact["rate"].alpha, exact["rate"].beta) == pytest.approx((7.5, 4.5))
    assert repr(exact["unused"]) == "Beta(alpha=3, beta=4)"
    assert identity_gap(model, exact) < 1e-10
    assert exact.predictive("counts").mean() == pytest.approx(7.5 / 4.5)


def test_a_switch_between_separate_unknowns():
    with pm.Model() as model:
        p = pt.where(pm.Data("treated", [True, False, True]), pm.Beta("a", 1, 1), pm.Beta("b", 1, 1))
        pm.Bernoulli("y", p, observed=[1, 0, 1])
    exact = bl.solve(model).update(y=[0], treated=[False])
    assert (repr(exact["a"]), repr(exact["b"])) == ("Beta(alpha=3, beta=1)", "Beta(alpha=1, beta=3)")


@pytest.mark.parametrize(
    ("function", "inverse"),
    [
        (pt.sqrt, np.square),
        (lambda v: 3 * v**2, lambda y: np.sqrt(y / 3)),
        (lambda v: pt.log(v) / 2 + 1, lambda y: np.exp(2 * (y - 1))),
        (lambda v: 2 * v + 5, lambda y: (y - 5) / 2),
    ],
)
def test_a_monotone_deterministic_has_an_exact_marginal(function, inverse):
    def body():
        variance = pm.InverseGamma("v", 6, 2)
        pm.Deterministic("f", function(variance))
        pm.Normal("y", 0, pt.sqrt(variance), observed=[1.0, -1])

    exact = bl.solve(build(body))
    assert inverse(exact["f"].ppf(0.3)) == pytest.approx(stats.invgamma(7, scale=3).ppf(0.3))
    assert inverse(exact.map["f"]) == pytest.approx(3 / 8)


def test_any_other_deterministic_is_drawn_and_evaluated_and_has_a_marginal():
    with pm.Model() as model:
        p = pm.Beta("p", [3, 5], 2)
        pm.Deterministic("lift", pt.cumsum(pt.sin(p))[1] / p.max())
    exact = bl.solve(model)
    median = np.median(exact.draw(5000, random_seed=0).posterior["lift"])
    assert exact["lift"].median() == pytest.approx(median, rel=0.01)
    draws = exact.draw(20).posterior
    np.testing.assert_allclose(draws["lift"], np.sin(draws["p"].values).sum(-1) / draws["p"].values.max(-1))
    assert exact.map["lift"] == pytest.approx(np.sin([2 / 3, 0.8]).sum() / 0.8)


def test_solving_compiles_nothing_and_leaves_the_model_as_it_was(monkeypatch):
    model = regression_with([1, 2, 3])
    before = model.str_repr(), dict(model.named_vars), dict(model.rvs_to_transforms)
    monkeypatch.setattr("pytensor.link.basic.Linker.make_thunk", None)
    monkeypatch.setattr("pytensor.compile.maker.FunctionMaker.__init__", None)
    bl.solve(model).update(y=1, x=2).summary()
    monkeypatch.undo()
    assert (model.str_repr(), model.named_vars, model.rvs_to_transforms) == before


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("shape", [(), (2,), (2, 1), (2, 2)])
@pytest.mark.parametrize("y", [[[np.nan, 9], [1, np.nan]], [[3, 9], [np.nan, 2]], [[np.nan, np.nan], [1, 2]]])
def test_missing_cells_of_a_matrix_keep_their_places(shape, y):
    model = build(lambda: pm.Binomial("y", 10, pm.Beta("p", 1, 2, shape=shape), observed=np.array(y)))
    assert identity_gap(model) < 1e-10


def test_a_difference_of_independent_gaussians_and_an_element_of_a_vector():
    with pm.Model() as model:
        pm.Deterministic("gap", pm.Normal("a", 1, 3) - 2 * pm.Normal("b", 5, 2) + 1)
        pm.Deterministic("first", pm.Dirichlet("p", [1, 2, 3])[0])
    exact = bl.solve(model)
    assert (repr(exact["gap"]), repr(exact["first"])) == ("Normal(mu=-8, sigma=5)", "Beta(alpha=1, beta=5)")


def test_an_observed_variable_that_feeds_another_is_never_stale():
    def solved(value):
        with pm.Model() as model:
            pm.Binomial("k", pm.Poisson("n", pm.Gamma("rate", 2, 1), observed=value()), pm.Beta("p", 1, 1), observed=2)
        return bl.solve(model)

    with pytest.raises(ValueError, match="k depends on the values of n"):
        solved(lambda: 5).update(n=10, k=3)
    assert repr(solved(lambda: pm.Data("total", 5)).update(total=10, k=3)["p"]) == "Beta(alpha=6, beta=11)"


def test_new_rows_do_not_overflow_integer_data():
    exact = bl.solve(build(lambda: pm.Normal("y", pm.Normal("b", 1) * pm.Data("x", [1, 2]) ** 5, observed=[1, 32])))
    assert exact.predictive("y", x=30_000).mu == pytest.approx(30_000.0**5)


def test_no_group_is_added_beside_a_constant_for_each_group():
    with pm.Model(coords={"site": ["a", "b"]}) as model:
        rate = pm.Gamma("rate", 1, 1, dims="site")
        pm.Deterministic("weighted", rate * np.array([1.0, 2]))
        pm.Poisson("y", rate[pm.Data("i", [0, 1])], observed=[1, 2])
    with pytest.raises(ValueError, match="a value for each of the present groups"):
        bl.solve(model).update(y=3, site="c")


def test_a_category_that_could_be_a_code_or_a_label_is_refused():
    with pm.Model(coords={"face": [1, 2, 3]}) as model:
        pm.Categorical("y", pm.Dirichlet("p", np.ones(3), dims="face"), observed=[1, 2])
    with pytest.raises(ValueError, match="positions or labels"):
        bl.solve(model).update(y=[1, 2])
    assert bl.solve(model).update(face=[1, 2])["p"].a.tolist() == [2, 3, 2]


@pytest.mark.parametrize(
    "body",
    [
        lambda y: pm.MvNormal("y", 0, np.eye(2), observed=y),
        lambda y: pm.MvNormal("y", pm.MvNormal("mu", 0, np.eye(2)), np.eye(2), observed=y),
        lambda y: pm.MvNormal("y", pm.Normal("mu"), np.eye(2), observed=y),
        lambda y: pm.MvNormal("y", 1, pm.InverseGamma("v", 3, 2) * np.eye(2), observed=y),
        lambda y: pm.MvNormal("y", 1, tau=pm.Wishart("tau", 4, np.eye(2)), observed=y),
        lambda y: pm.MvNormal("y", pm.MvNormal("mu", 1, tau=(t := pm.Wishart("tau", 4, np.eye(2)))), tau=t, observed=y),
        lambda y: pm.MvNormal("y", 1, pm.HalfNormal("v") * np.eye(2) + 1, observed=y),
    ],
)
def test_a_scalar_stands_for_a_whole_mean_vector(body):
    model = build(lambda: body(np.array([[1.0, 2], [0, 1.5]])))
    exact = bl.solve(model)
    assert identity_gap(model, exact) < 1e-10
    assert all(np.isfinite(exact.prior[name].mean()).all() for name in exact)
    assert exact.predictive("y").shape == (2,)
    if exact.method == "conjugate":
        assert exact.predictive("y").logpdf([1, 0]) == pytest.approx(exact.score(y=[1, 0]))
