"""A long series is a line with a band."""

import numpy as np
import pymc as pm
import pytest

import bayes_lecture as bl


@pytest.fixture(scope="module")
def exact():
    with pm.Model(coords={"river": list("abcde"), "year": np.arange(1900, 1950)}):
        level = pm.GaussianRandomWalk("level", init_dist=pm.Normal.dist(), dims=("river", "year"))
        pm.Deterministic("gap", level[0] - level[1], dims="year")
        pm.Normal("y", level, 1, observed=np.random.default_rng(0).normal(size=(5, 50)))
        return bl.solve()


def test_the_line_is_the_mean_and_the_band_is_the_interval(exact):
    [ax] = exact.plot("gap").axes
    [line], [band] = ax.lines, ax.collections
    np.testing.assert_allclose(line.get_xydata().T, [np.arange(1900, 1950), exact["gap"].mean()])
    ends = np.unique(exact["gap"].interval(0.89))
    np.testing.assert_allclose(np.unique(band.get_paths()[0].vertices[:, 1]), ends)


def test_chosen_series_are_named_lines_and_many_are_a_forest(exact):
    [ax] = exact.plot("level", coords={"river": ["b", "d"]}).axes
    assert [line.get_label() for line in ax.lines] == ["mean, b", "mean, d"]
    np.testing.assert_allclose([line.get_ydata() for line in ax.lines], np.asarray(exact["level"].mean())[[1, 3]])
    assert "highest means" in exact.plot("level").axes[0].get_title("right")
