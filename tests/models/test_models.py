"""The lecture models: their inputs, their groups, and their edges."""

import importlib

import arviz as az
import mpmath
import numpy as np
import pandas as pd
import polars as pl
import pymc as pm
import pytest
from oracle import build, identity_gap
from scipy import stats

import bayes_lecture as bl
from bayes_lecture import models
from bayes_lecture.models import coin, dice, gaussian, gaussian_mean, multivariate_gaussian, uniform, word_counts

RNG = np.random.default_rng(0)
BY = list("bacabcabcbca")
DATA = {
    "coin": (RNG.integers(0, 2, 12), {}),
    "dice": (RNG.choice(list("ACGT"), 12), {"categories": list("TGCA")}),
    "word_counts": (RNG.integers(0, 5, (12, 3)), {}),
    "uniform": (RNG.uniform(0, 900, 12), {}),
    "gaussian_mean": (RNG.normal(900, 9, 12), {"sigma": 9}),
    "gaussian": (RNG.normal(4000, 9, 12), {}),
    "multivariate_gaussian": (RNG.normal(4000, 9, (12, 2)), {}),
    "poisson": (RNG.poisson(4, 12), {}),
}


def test_every_lecture_model_is_covered():
    # The regression takes two arguments of data, and has a file of its own.
    assert set(models.NAMES) == {*DATA, "regression"}


def lesson(name):
    return importlib.import_module(f"bayes_lecture.models.{name}")


def assert_same(a, b):
    for name in a:
        for key, value in a[name].parameters.items():
            np.testing.assert_allclose(value, b[name].parameters[key], rtol=1e-10)


@pytest.mark.parametrize("name", DATA)
def test_examples_and_default_priors_satisfy_bayes_identity(name):
    y, options = DATA[name]
    for model in (lesson(name).example(), lesson(name).model(y, **options), lesson(name).model(y, **options, by=BY)):
        assert identity_gap(model) < 1e-8


@pytest.mark.parametrize("name", DATA)
def test_lists_arrays_pandas_and_polars_agree(name):
    y, options = DATA[name]
    expected = bl.solve(lesson(name).model(y, **options, by=np.array(BY)))
    frames = (pd.Series, pl.Series) if y.ndim == 1 else (pd.DataFrame, lambda x: pl.DataFrame(x, orient="row"))
    for data, by in [(y.tolist(), BY), (frames[0](y), pd.Categorical(BY)), (frames[1](y), pl.Series(BY))]:
        assert_same(bl.solve(lesson(name).model(data, **options, by=by)), expected)


@pytest.mark.parametrize("name", DATA)
def test_each_group_is_a_model_of_its_own_however_the_rows_arrive(name):
    y, options = DATA[name]
    whole, streamed = (
        bl.solve(lesson(name).model(y, **options, by=BY)),
        bl.solve(lesson(name).model(y[:0], **options, by=[])),
    )
    for i in np.random.default_rng(1).permutation(12):
        streamed = streamed.update(y=y[i], by=BY[i])
    assert_same(streamed, whole)
    alone = bl.solve(lesson(name).model(y[np.array(BY) == "b"], **options))
    for unknown in alone:
        np.testing.assert_allclose(whole[unknown].sel(group="b").median(), alone[unknown].median(), rtol=1e-7)
        np.testing.assert_allclose(whole.mle[unknown][1], alone.mle[unknown])


def test_no_data_gives_the_prior():
    exact = bl.solve(gaussian.model([], mu0=3, kappa0=2, alpha0=4, beta0=5))
    assert repr(exact["variance"]) == "InverseGamma(alpha=4, beta=5)"
    assert repr(exact["mu"]) == repr(exact.prior["mu"])
    assert exact.log_evidence == pytest.approx(0, abs=1e-12)
    with pytest.warns(bl.UndefinedEstimateWarning, match="MLE of mu is NaN") as caught:
        assert np.isnan(exact.mle["mu"])
    assert len(caught) == 1


@pytest.mark.parametrize("shape", [1, 0.5])
def test_a_flat_or_u_shaped_posterior_has_no_map(shape):
    with pytest.warns(bl.UndefinedEstimateWarning, match="no single highest point"):
        assert np.isnan(bl.solve(coin.model([], shape, shape)).map["theta"])


def test_means_can_fail_to_exist():
    exact = bl.solve(gaussian.model([1, 2]))
    assert np.isnan(exact["mu"].mean())
    assert exact["variance"].mean() == bl.solve(uniform.model([3]))["theta"].mean() == np.inf


def test_the_default_gaussian_gives_the_classical_interval():
    y = DATA["gaussian"][0]
    exact = bl.solve(gaussian.model(y))
    assert exact["mu"].interval(0.95) == pytest.approx(tuple(stats.ttest_1samp(y, 0).confidence_interval(0.95)))
    assert (exact["precision"].alpha, exact["precision"].beta) == pytest.approx((5.5, 6 * y.var()))
    assert exact.log_evidence is None


@pytest.mark.parametrize(
    ("model", "name", "needs"),
    [
        (lambda: gaussian_mean.model([], 1), "mu", "at least 1 row"),
        (lambda: uniform.model([]), "theta", "at least 1 row"),
        (lambda: gaussian.model([3]), "mu", "at least 2 rows"),
        (lambda: gaussian.model([0.1] * 7), "sigma", "not all equal"),
        (lambda: multivariate_gaussian.model(np.eye(3)), "cov", "at least 4 rows"),
    ],
)
def test_an_improper_posterior_says_how_much_data_it_needs(model, name, needs):
    exact = bl.solve(model())
    for ask in (lambda: exact[name], exact.draw, lambda: exact.predictive("y"), lambda: bl.sample(exact)):
        with pytest.raises(bl.ImproperPosterior, match=needs):
            ask()


def test_other_groups_stay_usable_beside_an_improper_one():
    exact, alone = bl.solve(gaussian.model([1, 2, 4, 9], by=list("aaab"))), bl.solve(gaussian.model([1, 2, 4]))
    assert exact["mu"].sel(group="a").median() == pytest.approx(7 / 3)
    assert exact.score(y=3, by="a") == pytest.approx(alone.score(y=3))
    for ask in (exact["mu"].mean, lambda: exact.score(y=3, by="b"), lambda: exact.predictive("y", by="b")):
        with pytest.raises(bl.ImproperPosterior, match=r"\[b\]"):
            ask()
    row = exact.summary().loc["mu[b]"]
    assert np.isnan(row["mean"])
    assert "at least 2 rows" in row["note"]


@mpmath.workdps(40)
def test_counts_of_a_trillion_keep_their_digits():
    heads, total = 3e11 + 7, 1e12
    exact = bl.solve(coin.model([heads], 2, 5, trials=[total])).update(y=[heads + 1e5], trials=[total])
    coefficients = sum(mpmath.log(mpmath.binomial(total, y)) for y in (heads, heads + 1e5))
    a, b = 2 + 2 * heads + 1e5, 5 + 2 * (total - heads) - 1e5
    assert (exact["theta"].alpha, exact["theta"].beta) == (a, b)
    assert exact.log_evidence == pytest.approx(
        float(coefficients + mpmath.log(mpmath.beta(a, b) / mpmath.beta(2, 5))), abs=1e-8
    )
    assert bl.solve(coin.model([total], trials=total)).log_evidence == pytest.approx(-np.log(total + 1), abs=1e-8)


@pytest.mark.parametrize("shape", [(200,), (200, 2)])
def test_data_near_a_billion_keep_their_digits_row_by_row(shape):
    model = gaussian.model if len(shape) == 1 else multivariate_gaussian.model
    y = 1e9 + np.random.default_rng(0).normal(size=shape)
    exact = bl.solve(model(y[:0]))
    for row in y:
        exact = exact.update(y=row)
    np.testing.assert_allclose(exact["precision"].mean(), bl.solve(model(y - 1e9))["precision"].mean(), rtol=1e-11)


BAD = {
    "y must be 0 or 1, but is 0.9 at position 1": lambda: coin.model([1, 0.9]),
    "y must be a number, but is 'W' at position 0": lambda: coin.model(["W", "L"], trials=2),
    "missing.*at position 1": lambda: coin.model(pl.Series([1, None])),
    "at position 2": lambda: coin.model(pd.Series([1, 0, None], dtype="Int64")),
    "at most the number of trials, but is 9": lambda: coin.model([9], trials=5),
    "trials must be a whole number": lambda: coin.model([3], trials=10.7),
    "alpha must be positive": lambda: coin.model([1], alpha=0, by=["A"], pooled=True),
    "one label for each of the 2 rows": lambda: coin.model([1, 0], by=["a"]),
    "by must be a label": lambda: coin.model([1, 0], by=["a", None]),
    "one of the categories, but is 7 at position 1": lambda: dice.model([1, 7], categories=range(1, 7)),
    "at least 2 categories": lambda: dice.model([6, 6]),
    "but is -1 at position 0, 1": lambda: word_counts.model([[1, -1]]),
    "not negative, but is -2": lambda: uniform.model([1, -2]),
    "m must be positive": lambda: uniform.model([1], alpha=2),
    "sigma must be positive": lambda: gaussian_mean.model([1], 0),
    "mu0 has no effect": lambda: gaussian.model([1], mu0=5),
    "one column": lambda: gaussian.model(np.eye(2)),
    "nu0 must be more than 1": lambda: multivariate_gaussian.model(np.eye(2), nu0=1, V0=1),
    "different lengths": lambda: multivariate_gaussian.model([[1, 2], [3]]),
    "past the limit": lambda: multivariate_gaussian.model(np.zeros((1, 2000))),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_input_is_named_before_pymc_sees_it(message):
    with pytest.raises(ValueError, match=message):
        BAD[message]()


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda: coin.model([2], trials=10), "observes 10 discrete values and 'other' observes 1 discrete"),
        (lambda: coin.model([1] * 3 + [0] * 7), "other values"),
        (lambda: gaussian_mean.model([1] * 2 + [0] * 8, 1, sigma0=1), "10 continuous values"),
        (lambda: gaussian_mean.model([1] * 2 + [0] * 8, 1), "improper prior"),
    ],
)
def test_compare_refuses_a_false_bayes_factor(other, message):
    with pytest.raises(ValueError, match=message):
        bl.compare({"flips": coin.model([1] * 2 + [0] * 8), "other": other()})


def test_compare_takes_the_same_values_in_any_order_and_by_any_route():
    streamed = bl.solve(coin.model([0])).update(y=[1, 0]).update(y=1)
    assert bl.compare({"a": coin.model([1, 1, 0, 0]), "b": streamed})["bayes_factor"].tolist() == pytest.approx([1, 1])
    streamed = bl.solve(coin.model([3], trials=[5])).update(y=[1, 0], trials=[2, 9])
    whole = coin.model([0, 3, 1], trials=[9, 5, 2])
    assert bl.compare({"a": whole, "b": streamed})["bayes_factor"].tolist() == pytest.approx([1, 1])


def test_summary_follows_arviz():
    exact = bl.solve(coin.model([1, 0, 1]))
    assert list(exact.summary()) == ["mean", "sd", "eti89_lb", "eti89_ub", "mle", "map"]
    with az.rc_context({"stats.ci_prob": 0.5, "stats.ci_kind": "hdi"}):
        assert exact.summary().loc["theta", ["hdi50_lb", "hdi50_ub"]].tolist() == list(exact["theta"].hdi(0.5))


@pytest.mark.parametrize("prob", [0.975, 0.999, 0.58])
def test_summarys_intervals_have_arvizs_names(prob):
    exact = bl.solve(coin.example())
    theirs = az.summary(exact.draw(50, random_seed=0), ci_prob=prob, kind="stats")
    assert list(exact.summary(ci_prob=prob))[:4] == list(theirs)


@pytest.mark.parametrize(
    ("pair", "message"),
    [
        (lambda: (coin.model([3], trials=10), coin.model([3], trials=100)), "trials differ"),
        (lambda: (coin.model([3, 1], trials=[10, 5]), coin.model([3, 1], trials=[5, 10])), "trials differ"),
        (lambda: [bl.solve(coin.model([3], trials=[5])).update(y=1, trials=n) for n in (5, 6)], "trials differ"),
        (
            lambda: (build(lambda: pm.Poisson("y", 3, observed=[3])), *(coin.model([3], trials=n) for n in (5, 6))),
            "'b' and 'c' .* trials differ",
        ),
        (lambda: (dice.model("AAB"), dice.model("CCD")), "categories differ"),
        (
            lambda: (
                build(lambda: pm.Censored("y", pm.Normal.dist(), lower=0, observed=[0.0, 1])),
                build(lambda: pm.Normal("y", observed=[0.0, 1])),
            ),
            "censoring bound",
        ),
    ],
)
def test_compare_refuses_equal_values_that_mean_different_events(pair, message):
    with pytest.raises(ValueError, match=message):
        bl.compare(dict(zip("abc", pair(), strict=False)))


def test_a_score_keeps_its_digits_beside_an_enormous_evidence():
    exact = bl.solve(gaussian_mean.model([-1e4, 1e4], sigma=1e-4))
    assert exact.score(y=1e-4) == pytest.approx(stats.norm.logpdf(1e-4, 0, 1e-4 * 1.5**0.5), abs=1e-6)


@pytest.mark.parametrize("labelled", [pd.Series, dict])
def test_a_labelled_prior_goes_to_its_own_label(labelled):
    alpha = labelled({"B": 100, "A": 1})
    assert bl.solve(dice.model("AAB", alpha))["theta"].a.tolist() == [3, 101]
    assert bl.solve(coin.model([1, 0], alpha, by=["A", "B"]))["theta"].alpha.tolist() == [2, 100]
    with pytest.raises(ValueError, match="alpha has the labels"):
        dice.model("AC", alpha)


def test_labelled_values_are_matched_by_label():
    frame = pd.DataFrame(DATA["multivariate_gaussian"][0] * [1, -1], columns=["a", "b"])
    exact = bl.solve(multivariate_gaussian.model(frame, mu0=pd.Series({"b": -5, "a": 5}), kappa0=1e12))
    assert exact["mu"].mean() == pytest.approx([5, -5])
    predictive = exact.predictive("y")
    assert predictive.logpdf(frame[["b", "a"]]).tolist() == predictive.logpdf(frame.to_numpy()).tolist()
    die = bl.solve(dice.model("AAC"))
    assert die.logp({"theta": pd.Series({"C": 0.1, "A": 0.9})}) == die.logp({"theta": [0.9, 0.1]})


def test_faces_that_are_digits_are_labels_in_any_container():
    exact = bl.solve(dice.model("123"))
    for updated in (exact.update(y=[1]), exact.update(y="1"), exact.update(pd.DataFrame({"y": [1]}))):
        assert updated["theta"].a.tolist() == [3, 2, 2]


@pytest.mark.parametrize("column", [pd.Series([1, 0]), pl.Series(["a"]), [1, 0]])
def test_a_bare_column_is_sent_to_a_keyword(column):
    with pytest.raises(ValueError, match="by keyword"):
        bl.solve(coin.model([])).update(column)
