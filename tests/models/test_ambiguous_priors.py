"""A prior that could be read in two ways is an error that shows both."""

import re

import numpy as np
import pandas as pd
import pytest

import bayes_lecture as bl
from bayes_lecture.models import coin, dice, gaussian, gaussian_mean, multivariate_gaussian, uniform, word_counts

BY = ["weak", "strong"]
TWO = np.array([[1, 2], [3, 4]])
MODELS = {
    "coin": lambda x, by: coin.model([2, 2], trials=10, by=by, alpha=x),
    "uniform": lambda x, by: uniform.model([1, 1], alpha=x, m=1, by=by),
    "gaussian_mean": lambda x, by: gaussian_mean.model([1, 1], 1, sigma0=x, by=by),
    "gaussian": lambda x, by: gaussian.model([1, 1], kappa0=x, alpha0=2, beta0=1, by=by),
    "dice": lambda x, by: dice.model([0, 1], x, by=by),
    "word_counts": lambda x, by: word_counts.model(TWO, x, by=by),
    "multivariate_gaussian": lambda x, by: multivariate_gaussian.model(TWO, 0, 1, 5, x, by=by),
}
VALUES = {"dice": TWO, "word_counts": TWO, "multivariate_gaussian": np.array([np.eye(2), 3 * np.eye(2)])}


def means(model):
    return bl.solve(model).summary()["mean"].tolist()


def offered(error):
    return [eval(text, {"pd": pd}) for text in re.findall(r"=((?:pd.DataFrame\()?\{.*?\}\)?), in", str(error.value))]


@pytest.mark.parametrize("name", MODELS)
def test_an_array_for_unsorted_groups_is_refused_with_two_mappings_that_work(name):
    build, values = MODELS[name], VALUES.get(name, np.array([1, 10]))
    with pytest.raises(ValueError, match="has no labels") as error:
        build(values, BY)
    as_met, as_sorted = offered(error)
    # Numbers have one order, and "strong" sorts before "weak".
    assert means(build(as_met, BY)) == means(build(values[::-1], [1, 0]))
    assert means(build(as_sorted, BY)) == means(build(values, [1, 0])) != means(build(as_met, BY))


@pytest.mark.parametrize("by", [np.array(BY), pd.Series(BY), pd.Categorical(BY[::-1], BY)])
@pytest.mark.parametrize("alpha", [[1, 10], pd.Series([1, 10])])
def test_in_any_container(by, alpha):
    with pytest.raises(ValueError, match="has no labels"):
        MODELS["coin"](alpha, by)


def test_an_array_with_one_reading_is_taken():
    assert bl.solve(MODELS["coin"]([1, 10], sorted(BY)))["theta"].alpha.tolist() == [3, 12]
    assert bl.solve(MODELS["coin"]([3, 3], BY))["theta"].alpha.tolist() == [5, 5]
    assert bl.solve(dice.model([0, 1], [1, 10], by=BY))["theta"].a.tolist() == [[1, 11], [2, 10]]


@pytest.mark.parametrize(("alpha", "by"), [([1, 10], None), ([[1, 10], [2, 20]], [0, 0, 1])])
def test_the_faces_of_a_die_need_an_order_too(alpha, by):
    with pytest.raises(ValueError, match="has no labels") as error:
        dice.model("THT", alpha, by=by)
    as_met, _ = offered(error)
    named = bl.solve(dice.model("THT", alpha, categories="TH", by=by))["theta"].a
    assert bl.solve(dice.model("THT", as_met, by=by))["theta"].a.tolist() == named[..., ::-1].tolist()


def test_a_prior_mean_without_a_spread_is_refused():
    with pytest.raises(ValueError, match="mu0 has no effect"):
        gaussian_mean.model([1.0], sigma=1, mu0=50)


def test_keys_that_look_like_positions_are_still_labels():
    with pytest.raises(ValueError, match="alpha has the labels"):
        MODELS["coin"]({0: 1, 1: 10}, [1, 2])


@pytest.mark.parametrize("name", ["by", "trials"])
def test_columns_that_pandas_would_pair_otherwise_are_refused(name):
    frame = pd.DataFrame({"k": [1, 2], "trials": [5, 9], "by": BY})
    with pytest.raises(ValueError, match=f"data and {name} have the same index in different orders"):
        coin.model(frame["k"], **{"trials": 9, name: frame[name][::-1]})
