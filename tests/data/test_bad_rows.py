"""Whatever is given as new rows, the result is right or the error names the keyword."""

import datetime

import numpy as np
import pandas as pd
import pytensor.tensor as pt
import pytest
from scipy import sparse

import bayes_lecture as bl
from bayes_lecture.models import coin, dice, gaussian_mean

DAYS = pd.to_datetime(["2020-01-01", "2020-01-02"])


@pytest.mark.parametrize("values", [[10**400], pt.as_tensor([1]), sparse.csr_array([[1]]), {1}, [[1], [0, 1]], [1j]])
def test_values_that_are_not_numbers(values):
    with pytest.raises(ValueError, match=r"\by\b"):
        bl.solve(coin.model([1])).update(y=values)


@pytest.mark.parametrize("values", [{"a": 1}, {1, 2}, [[1], [0, 1]], [10**400], [1j]])
def test_values_that_are_not_labels(values):
    with pytest.raises(ValueError, match=r"^y must"):
        bl.solve(dice.model("ab")).update(y=values)


@pytest.mark.parametrize(
    ("labels", "first"),
    [
        ([False, True], [0]),
        ([False, True], ["False"]),
        ([0, 1], [False]),
        (["1", "2"], [1.0]),
        (["1.0", "2.0"], [1.0]),
        ([0.1, 0.2], np.float32([0.1])),
        (DAYS, [datetime.date(2020, 1, 1)]),
        (list(DAYS.date), ["2020-01-01"]),
    ],
)
def test_a_label_in_another_spelling_is_the_same_group(labels, first):
    assert list(bl.solve(coin.model([1, 1], by=labels)).update(y=[1], group=first)["theta"].alpha) == [3, 2]


@pytest.mark.parametrize(
    ("labels", "new"),
    [
        (DAYS, [1]),
        (DAYS, DAYS[:1].tz_localize("UTC")),
        (DAYS.tz_localize("UTC"), ["2020-01-01"]),
        (["a", "b"], DAYS[:1]),
    ],
)
def test_a_label_of_another_kind_is_no_new_group(labels, new):
    with pytest.raises(ValueError, match="every label so far is"):
        bl.solve(coin.model([1, 1], by=labels)).update(y=[1], group=new)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_score_that_overflows():
    with pytest.raises(ValueError, match="too large for floating point"):
        bl.solve(gaussian_mean.model([1.0, 2.0], sigma=1)).score(y=[1e300, 1e300])
