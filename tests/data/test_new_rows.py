"""New rows and labels that the model does not pin down are refused, never guessed at."""

import warnings

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import pytest

import bayes_lecture as bl
from bayes_lecture.models import coin, dice, gaussian, word_counts

X, Y = np.array([1.0, 2.0, 4.0]), np.array([0.5, 1.0, 2.5])


def line(covariate, spread=lambda x: 1.0):
    with pm.Model() as model:
        x = pm.Data("x", X)
        pm.Normal("y", pm.Normal("slope", 0, spread(x)) * covariate(x), 1, observed=Y)
    return bl.solve(model)


def rates(labels, prior=2.0, index=(0,)):
    with pm.Model(coords={"site": labels}) as model:
        rate = pm.Gamma("rate", prior, 1, dims="site")
        pm.Poisson("y", rate[pm.Data("index", np.array(index))], observed=np.ones(len(index)))
    return bl.solve(model)


@pytest.fixture(params=["keywords", "table"])
def update(request):
    return lambda exact, **rows: exact.update(**rows) if request.param == "keywords" else exact.update(rows)


def test_an_omitted_input(update):
    with pytest.raises(ValueError, match="x="):
        update(line(lambda x: x), y=Y)


@pytest.mark.parametrize(
    "covariate",
    [
        lambda x: x * X,
        lambda x: x - x.mean(),
        lambda x: x / x.std(),
        lambda x: x - x[0],
        lambda x: x[::-1],
        lambda x: pt.concatenate([[0.0], x[:-1]]),
        lambda x: pt.roll(x, 1),
        lambda x: pt.cumsum(x),
        lambda x: pt.sort(x),
        lambda x: x / x.shape[0],
        lambda x: x * pt.arange(x.shape[0]),
        lambda x: x[np.array([1, 0, 2])],
        lambda x: np.tril(np.ones((3, 3))) @ x,
    ],
)
def test_a_baked_in_array_or_a_link_that_mixes_rows(update, covariate):
    exact = line(covariate)
    with pytest.raises(ValueError, match="cannot take new rows"):
        update(exact, y=Y, x=X)


def test_an_input_that_also_feeds_a_prior(update):
    with pytest.raises(ValueError, match="prior"):
        update(line(lambda x: x, spread=lambda x: x.std()), y=Y, x=X)


def test_a_lag_of_the_observations(update):
    with pm.Model() as model:
        series = pm.Data("series", Y)
        pm.Normal("y", pm.Normal("rho") * series[:-1], 1, observed=series[1:])
    with pytest.raises(ValueError, match="cannot take new rows"):
        update(bl.solve(model), series=Y)


def test_a_function_of_each_row_is_fine(update):
    precision = 1 + 2 * (np.log(X) ** 2).sum()
    assert update(line(pt.log), y=Y, x=X)["slope"].sigma == pytest.approx(precision**-0.5)


def test_an_unseen_category(update):
    with pytest.raises(ValueError, match="'c'"):
        update(bl.solve(dice.model("ab")), y=["a", "c"])


def test_an_unseen_word():
    with pytest.raises(ValueError, match="'c'"):
        bl.solve(word_counts.model({"a": 1, "b": 2})).update(y={"a": 1, "c": 1})


def test_digits_are_positions_except_under_the_name_of_the_dimension(tmp_path):
    (tmp_path / "t.csv").write_text("face\n1\n1\n")
    exact = bl.solve(dice.model("ab"))
    assert list(exact.update(tmp_path / "t.csv", y="face")["theta"].a) == [2, 4]
    with pytest.raises(ValueError, match="'1'"):
        exact.update(tmp_path / "t.csv", category="face")


def test_a_new_group_needs_one_shared_prior(update):
    with pytest.raises(ValueError, match="scalar prior"):
        update(rates(["a", "b"], prior=np.array([1.0, 2.0])), y=[1], site=["c"])


def test_a_new_group_of_a_hierarchy(update):
    with pm.Model(coords={"g": ["a", "b"]}) as model:
        theta = pm.Normal("theta", pm.Normal("mu"), 1, dims="g")
        pm.Normal("y", theta[pm.Data("index", [0, 1])], 1, observed=[1, 2])
    # With theta integrated out, each row is Normal(mu, √2).
    exact = update(bl.solve(model), y=[4], g=["c"])
    mu = (1 + 2 + 4) / 2 / (1 + 3 / 2)
    assert exact["mu"].mean() == pytest.approx(mu)
    np.testing.assert_allclose(exact["theta"].mean(), (mu + np.array([1, 2, 4])) / 2)


def test_declared_order_is_kept_and_new_groups_follow_it_sorted(update):
    exact = update(update(rates(["z", "m"]), y=[1], site=["y"]), y=[2], site=["b"])
    assert list(exact["rate"].coords["site"]) == ["z", "m", "b", "y"]
    assert list(exact["rate"].alpha) == [3, 2, 4, 3]


def test_positions_keep_their_meaning_after_a_group_is_added(update):
    exact = update(update(rates(["m", "z"]), y=[0], site=["a"]), y=[10], index=[1])
    assert exact["rate"].sel(site="z").alpha == 12


@pytest.mark.parametrize("index", [[0, 1], [1, 2]])
@pytest.mark.parametrize("labels", [[1, 2, 3], ["1", "2", "3"]])
def test_numbers_that_could_be_positions_or_labels(update, labels, index):
    with pytest.raises(ValueError, match="positions or labels"):
        update(rates(labels), y=[1, 1], index=index)


def test_such_numbers_are_read_the_same_way_in_every_batch():
    with pytest.raises(ValueError, match="positions or labels"):
        rates([1, 2, 3]).update([{"y": [1], "index": [2]}, {"y": [1], "index": [0]}])


def test_labels_that_are_numbers_one_day_and_text_the_next(tmp_path):
    (tmp_path / "t.csv").write_text("group,y\n7,1\n")
    exact = bl.solve(coin.model([], by=[])).update(tmp_path / "t.csv").update(pd.DataFrame({"group": [7], "y": [1]}))
    assert list(exact["theta"].alpha) == [3]


def test_rows_of_an_improper_group_cannot_be_scored():
    exact = bl.solve(gaussian.model([1, 2, 4], by=list("aaa")))
    with pytest.raises(bl.ImproperPosterior, match=r"\[b\]"):
        exact.score({"y": [1.0], "group": ["b"]})


def test_a_model_without_statistics_takes_a_frame_but_no_stream():
    with pm.Model() as model:
        pm.StudentT("y", 4, mu=pm.Normal("mu"), observed=Y)
    exact = bl.solve(model)
    assert exact.update({"y": Y})["mu"].std() < exact["mu"].std()
    with pytest.raises(ValueError, match="no sufficient statistics"):
        exact.update(iter([{"y": Y}]))


def test_two_indexes_into_one_dimension_may_both_bring_groups(update):
    def matches(teams, home, away, margin):
        with pm.Model(coords={"team": teams}) as model:
            skill = pm.Normal("skill", dims="team")
            pm.Normal("y", skill[pm.Data("home", home)] - skill[pm.Data("away", away)], 1, observed=margin)
        return bl.solve(model)

    exact = update(matches(["m", "z"], [0], [1], [1.0]), home=["z", "k"], away=["a", "m"], y=[2.0, 3.0])
    whole = matches(["a", "k", "m", "z"], [2, 3, 1], [3, 0, 2], [1.0, 2.0, 3.0])
    np.testing.assert_allclose(exact["skill"].mean(), whole["skill"].mean())


def test_a_missing_category_among_kept_rows():
    def solved(y):
        with pm.Model() as model, warnings.catch_warnings(action="ignore"):
            pm.Categorical("y", pm.math.softmax(pm.Normal("slope") * np.arange(3)), observed=y)
        return bl.solve(model)

    assert solved(np.ma.masked_equal([2, -1, 0], -1)).log_evidence == pytest.approx(solved([2, 0]).log_evidence)
