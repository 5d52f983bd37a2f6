"""Predictions from tables, of Deterministics, of several trials, and under bounds and mixtures."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from oracle import build
from scipy import integrate, stats

import bayes_lecture as bl
from bayes_lecture import distributions as d
from bayes_lecture.distributions.truncated import truncated
from bayes_lecture.models import coin, regression


@pytest.fixture(scope="module")
def lines():
    with pm.Model(coords={"site": ["B", "C"]}):
        x, site = pm.Data("x", [0.0, 1, 2, 3]), pm.Data("where", [0, 0, 1, 1])
        a, b = pm.Normal("a", 0, 10, dims="site"), pm.Normal("b", 0, 10)
        pm.Normal("y", pm.Deterministic("mean", a[site] + b * x), 2, observed=[1, 3, 2, 5])
        pm.Deterministic("centred", b * (x - x.mean()))
        pm.Deterministic("at_one_place", a + b * pm.Data("place", 0.0), dims="site")
        return bl.solve()


@pytest.mark.parametrize("form", ["frame", "file", "batches"])
def test_a_table_equals_keywords(lines, tmp_path, form):
    frame = pd.DataFrame({"other": [1, 2, 3], "dose": [5.0, 5, -1], "site": ["C", "A", "B"]}, index=[7, 3, 5])
    frame.to_csv(tmp_path / "new.csv", index=False)
    table = {"frame": frame, "file": tmp_path / "new.csv", "batches": iter([frame[:1], frame[1:]])}[form]
    assert repr(lines.predictive("y", table, x="dose")) == repr(lines.predictive("y", x=[5, 5, -1], site=list("CAB")))


def test_the_mean_is_the_observation_without_its_noise(lines):
    mean, y = (lines.predictive(name, {"x": [5, 9], "where": ["C", "A"]}) for name in ("mean", "y"))
    np.testing.assert_allclose([mean.mean(), mean.var() + 4], [y.mean(), y.var()])
    assert lines.predictive("mean", x=5, site="C").mean() == pytest.approx(mean.mean()[0])
    assert lines.predictive("at_one_place", place=5).sel(site="C").std() == pytest.approx(mean.std()[0])


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        (("y", {"x": [1, None], "site": ["B", "C"]}), {}, "'x', row 2"),
        (("y", {"site": ["B"]}), {}, "no column for x"),
        (("y", pd.DataFrame(columns=["x", "site"])), {}, "no rows"),
        (("centred",), {"x": [1, 2]}, "mixes or counts the rows of x"),
        (("centred", {"x": [1, 2]}), {}, "mixes or counts the rows of x"),
        (("mean",), {"x": [1, 2]}, "also need where="),
        (("y",), {"x": 1, "site": "B", "trials": 3}, "trials is not"),
        (("b",), {}, "observed variables and Deterministics"),
    ],
)
def test_what_cannot_be_predicted_is_refused(lines, arguments, keywords, message):
    with pytest.raises(ValueError, match=message):
        lines.predictive(*arguments, **keywords)


def test_the_columns_of_a_matrix_are_matched_by_label():
    x = pd.DataFrame({"u": [0.0, 1, 2, 3, 5], "v": [1.0, 0, 4, 2, 2]})
    exact = bl.solve(regression.model(x, [1, 2, 2, 5, 7]))
    assert repr(exact.predictive("y", x[["v", "u"]])) == repr(exact.predictive("y", x=x))


def test_a_coin_predicts_its_heads_in_several_flips():
    exact = bl.solve(coin.model([1, 1, 0], by=["A", "A", "B"]))
    expected = "BetaBinomial(n=[10, 20], alpha=[1, 3], beta=[2, 1])"
    assert repr(exact.predictive("y", by=["B", "A"], trials=[10, 20])) == expected
    assert repr(exact.predictive("y", {"group": ["B", "A"], "n": [10, 20]}, trials="n")) == expected
    assert repr(bl.solve(coin.example()).predictive("y", trials=10)) == "BetaBinomial(n=10, alpha=5, beta=4)"
    with pytest.raises(ValueError, match="trials must be a whole number"):
        exact.predictive("y", by="A", trials=2.5)


def test_inputs_are_never_paired_with_arms_against_their_labels():
    with pm.Model(coords={"arm": ["A", "B"]}):
        p = pm.Beta("p", 1, 1, dims="arm")
        pm.Bernoulli("y", p, observed=[1, 0])
        pm.Deterministic("sales", p * pm.Data("visits", [1.0, 1.0]))
        exact = bl.solve()
    table = pd.DataFrame({"arm": ["B", "A"], "visits": [3, 6]})
    np.testing.assert_allclose(exact.predictive("sales", table[::-1].reset_index()).mean(), [4, 1])
    with pytest.raises(ValueError, match="paired by position"):
        exact.predictive("sales", table)
    with pytest.raises(ValueError, match="paired by position"):
        exact.predictive("sales", visits=table.set_index("arm")["visits"])
    with pytest.raises(ValueError, match="takes no input from the table"):
        exact.predictive("y", table, trials="visits")


def test_a_models_own_trials_keep_their_meaning():
    model = build(lambda: pm.Bernoulli("y", pm.Beta("p", 1, 1) ** pm.Data("trials", [1.0, 2]), observed=[1, 1]))
    assert bl.solve(model).predictive("y", trials=3).p == pytest.approx(4 / 7, abs=1e-6)


def test_a_censored_lifetime_against_its_formula():
    with pm.Model():
        rate, end = pm.Gamma("rate", 2, 1), pm.Data("end", [3.0, 3, 3])
        pm.Censored("y", pm.Exponential.dist(rate), upper=end, observed=[1, 3, 2])
        y = bl.solve().predictive("y", end=[2, 1e9])
    lifetime = stats.lomax(4, scale=7)
    np.testing.assert_allclose(y.mean(), [integrate.quad(lifetime.sf, 0, 2)[0], lifetime.mean()], rtol=1e-6)
    np.testing.assert_allclose(y.logpdf(2), [lifetime.logsf(2), lifetime.logpdf(2)], atol=1e-6)
    np.testing.assert_allclose(y.ppf(0.9), [2, lifetime.ppf(0.9)], rtol=1e-5)
    assert y.ppf(0.9)[0] == 2
    with pytest.raises(bl.NoExactSolution, match="no mode"):
        y.mode()


def test_a_hurdles_moments_are_finite_though_they_overflow_at_far_nodes():
    y = np.array([2.0, 4, 3])
    exact = bl.solve(build(lambda: pm.HurdleLogNormal("y", 0.7, pm.Normal("mu", 0, 2), 0.5, observed=y)))
    variance = 1 / (1 / 4 + 3 * 4)
    positive = stats.lognorm(np.sqrt(variance + 1 / 4), scale=np.exp(4 * np.log(y).sum() * variance))
    new = exact.predictive("y")
    np.testing.assert_allclose(new.mean(), 0.7 * positive.mean(), rtol=1e-6)
    np.testing.assert_allclose(new.var() + new.mean() ** 2, 0.7 * positive.moment(2), rtol=1e-6)


def test_a_variance_that_diverges_over_the_nodes_is_infinite():
    model = build(lambda: pm.Truncated("y", pm.Exponential.dist(pm.Gamma("rate", 0.5, 1)), lower=1, observed=1.5))
    y = bl.solve(model).predictive("y")
    assert (y.mean(), y.var()) == pytest.approx((1 + stats.lomax(1.5, scale=1.5).mean(), np.inf))


@pytest.mark.parametrize(
    ("ours", "theirs", "lower", "upper"),
    [
        (d.Normal(0, 1), stats.norm(), 20, np.inf),
        (d.Normal(0, 1), stats.norm(), -2, np.inf),
        (d.Normal(0, 1), stats.norm(), -np.inf, -3),
        (d.StudentT(3, 0, 1), stats.t(3), 1, np.inf),
        (d.Cauchy(0, 1), stats.cauchy(), -1, 50),
        (d.Gamma(0.3, 1), stats.gamma(0.3), -1, 2),
        (d.Poisson(0.1), stats.poisson(0.1), 10, np.inf),
        (d.Poisson(30), stats.poisson(30), 1.5, np.inf),
        (d.Poisson(30), stats.poisson(30), 0, 20),
    ],
)
def test_truncated_moments(ours, theirs, lower, upper):
    def total(function):
        if ours.discrete:
            counts = np.arange(np.ceil(lower), min(upper, 200) + 1)
            return function(counts) @ theirs.pmf(counts)
        return theirs.expect(function, lb=max(lower, theirs.support()[0]), ub=upper, epsabs=0)

    cut, mass = truncated(ours, lower, upper), total(np.ones_like)
    assert cut.mean() == pytest.approx(total(lambda x: x) / mass, abs=1e-6 * cut.std())
    assert cut.var() == pytest.approx(total(lambda x: (x - cut.mean()) ** 2) / mass, rel=1e-6)


def test_a_tail_that_is_left_whole_keeps_its_infinite_moments():
    cut = truncated(d.StudentT([1, 2], 0, 1), -np.inf, 0)
    np.testing.assert_allclose([cut.mean(), cut.var()], [[-np.inf, -(2**0.5)], [np.inf, np.inf]], rtol=1e-6)


@pytest.mark.parametrize(
    ("likelihood", "message"),
    [
        (lambda m: pm.Censored("y", pm.Normal.dist(), upper=m + 5, observed=[1.0, 2.0]), "a bound or a point"),
        (lambda m: pm.Censored("y", pm.Gumbel.dist(m, 1), upper=5, observed=[1.0, 2.0]), "Gumbel"),
    ],
)
def test_what_has_no_predictive_says_why(likelihood, message):
    exact = bl.solve(build(lambda: likelihood(pm.Uniform("m", 0, 1))))
    with pytest.raises(bl.NoExactSolution, match=message):
        exact.predictive("y")


@pytest.mark.parametrize("vector", [False, True])
def test_a_mean_beside_the_noise_of_another_group_is_refused_in_a_sentence(vector):
    with pm.Model() as model:
        own, other = pm.Data("own", [0, 1]), pm.Data("other", [0, 1])
        if vector:
            tau = pm.Wishart("tau", nu=4, V=np.eye(2), shape=(2, 2, 2))
            mu = pm.MvNormal("mu", np.zeros(2), tau=tau)
            pm.MvNormal("y", mu[own], tau=tau[other], observed=np.eye(2))
        else:
            tau = pm.Gamma("tau", 5, 2, shape=2)
            mu = pm.Normal("mu", 0, tau=tau)
            pm.Normal("y", mu[own], tau=tau[other], observed=[0.0, 1])

    with pytest.raises(bl.NoExactSolution, match="on mu and tau through a "):
        bl.solve(model).predictive("y", own=[0], other=[1])
