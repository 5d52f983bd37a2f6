"""Every form that draws come in gets the same report."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr

import bayes_lecture as bl
from bayes_lecture.models import coin


def three_coins(labels):
    with pm.Model(coords={"group": labels}):
        pm.Binomial("y", 20, pm.Beta("theta", 1, 1, dims="group"), observed=[2, 10, 18])
        exact = bl.solve()
    return exact, exact.draw(random_seed=0)


EXACT, TREE = three_coins(["a", "b", "c"])
POSTERIOR = TREE["posterior"].to_dataset()
THETA = POSTERIOR["theta"].values


@pytest.mark.parametrize(
    "draws",
    [
        TREE["posterior"],
        POSTERIOR,
        {"theta": THETA, "other": 1},
        {"theta": THETA.tolist()},
        {"theta": POSTERIOR["theta"]},
        POSTERIOR.transpose("group", "draw", "chain"),
        POSTERIOR.sel(group=["c", "a", "b"]),
        POSTERIOR.sel(group=["c", "a", "b"]).rename(group="team"),
        POSTERIOR.drop_vars("group"),
        POSTERIOR.rename(group="theta_dim_0").assign_coords(theta_dim_0=[0, 1, 2]),
    ],
)
def test_forms_agree(draws):
    report = bl.check(EXACT, draws)
    assert report
    pd.testing.assert_frame_equal(report.table, bl.check(EXACT, TREE).table)


@pytest.mark.parametrize("labels", [["a", "b", "c"], [2, 0, 1], pd.date_range("2020", periods=3)])
def test_labels_in_a_file_are_matched_by_label(labels, tmp_path):
    exact, tree = three_coins(labels)
    tree["posterior"].to_dataset().isel(group=[1, 2, 0]).to_netcdf(tmp_path / "draws.nc", engine="h5netcdf")
    assert bl.check(exact, tmp_path / "draws.nc")
    assert bl.check(exact, str(tmp_path / "draws.nc"))


def test_draws_under_the_wrong_labels_fail():
    assert bl.check(EXACT, POSTERIOR.assign_coords(group=["c", "b", "a"])).verdict == "fail"


def test_one_chain_needs_no_chain_dimension():
    assert bl.check(EXACT, POSTERIOR.isel(chain=0))


def test_a_named_dimension_finds_its_place_in_a_square():
    with pm.Model(coords={"row": ["a", "b"], "column": ["c", "d"]}) as model:
        pm.Normal("x", [[0, 1], [2, 3]], dims=("row", "column"))
    draws = bl.solve(model).draw(random_seed=0)["posterior"].to_dataset()
    assert bl.check(model, draws.transpose(..., "row").rename(column="other"))


@pytest.mark.parametrize(
    ("draws", "words"),
    [
        ({"p": THETA}, "no variable theta. They have: p"),
        (xr.DataTree(), "They have: nothing"),
        ({"theta": THETA[..., :2]}, r"shape \(chain, draw, 3\)"),
        ({"theta": THETA[0]}, "For one chain"),
        ({"theta": THETA.astype(str)}, "must be numbers"),
        (POSTERIOR.isel(group=[0, 1]), r"shape \(chain, draw, 3\)"),
        (POSTERIOR.assign_coords(group=["a", "b", "z"]), "have the labels"),
        (POSTERIOR.assign_coords(group=["a", "a", "b"]), "have the labels"),
        (POSTERIOR.rename(draw="step"), "dimension named draw"),
        ("no such file.nc", "cannot read"),
    ],
)
def test_draws_that_do_not_fit_are_an_error(draws, words):
    with pytest.raises(ValueError, match=words):
        bl.check(EXACT, draws)


def test_variables_of_different_lengths_are_an_error():
    with pm.Model():
        pm.Normal("a"), pm.Normal("b")
        with pytest.raises(ValueError, match="different numbers"):
            bl.check(idata={"a": np.zeros((4, 10)), "b": np.zeros((4, 11))})


def test_other_bad_arguments():
    with pytest.raises(TypeError, match="but got ndarray"):
        bl.check(EXACT, THETA)
    with pytest.raises(ValueError, match="false_alarm_rate"):
        bl.check(EXACT, TREE, false_alarm_rate=5)


def test_bare_draws_are_refused_where_new_groups_leave_two_orders():
    exact = bl.solve(coin.model([1, 1, 0], by=list("BBC"))).update(y=[0, 0], by=["A", "A"])
    tree = exact.draw(random_seed=0)
    assert bl.check(exact, tree)
    assert bl.check(exact, bl.sample(exact, random_seed=0))
    with pytest.raises(ValueError, match="no labels for group"):
        bl.check(exact, {"theta": tree["posterior"]["theta"].values})


def test_a_check_that_would_not_fit_in_memory_is_refused_before_sampling():
    with pm.Model() as model:
        pm.GaussianRandomWalk("level", init_dist=pm.Normal.dist(), shape=130_000)
    with pytest.raises(ValueError, match="too many unknowns"):
        bl.check(model)


def test_draws_and_their_tests_are_the_same_in_slices(monkeypatch):
    with pm.Model():
        level = pm.GaussianRandomWalk("level", init_dist=pm.Normal.dist(), shape=10)
        pm.Normal("y", level, observed=np.arange(10.0))
        exact = bl.solve()
    whole = exact.draw(200, random_seed=0)
    p_value = bl.check(exact, whole).p_value
    monkeypatch.setattr("bayes_lecture.limits._NUMBERS_AT_ONCE", 700)
    sliced = exact.draw(200, random_seed=0)
    np.testing.assert_allclose(sliced.posterior["level"], whole.posterior["level"])
    assert bl.check(exact, sliced).p_value == pytest.approx(p_value)
