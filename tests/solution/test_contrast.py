"""`contrast`, `to_frame`, and the Deterministics in `summary` and `plot`."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import integrate, stats

import bayes_lecture as bl
from bayes_lecture.models import coin, gaussian


def probability(base, arm, threshold):
    """P(arm ≤ threshold(base))."""
    return integrate.quad(lambda u: arm.cdf(threshold(base.ppf(u))), 0, 1, epsabs=1e-8, limit=200)[0]


@pytest.mark.parametrize(
    ("heads", "flips"), [([120, 150], [2400, 2450]), ([0, 2], [3, 2]), ([3, 50_000], [10, 100_000])], ids=str
)
def test_every_column_is_right_to_a_millionth(heads, flips):
    table = bl.solve(coin.model(heads, trials=flips, by=["A", "B"])).contrast("theta", "A", (-0.01, 0.2), 0.9)
    row, (base, arm) = table.loc["B"], (stats.beta(h + 1, n - h + 1) for h, n in zip(heads, flips, strict=True))
    assert (list(table.index), table.attrs["error"]) == (["B"], 1e-6)

    def below(difference):
        return 1 - probability(arm, base, lambda x: x - difference)

    found = [below(row.difference_lower), below(row.difference), 1 - below(0), below(0.2) - below(-0.01)]
    found.append(1 - probability(arm, base, lambda x: x / (1 + row.lift_upper)))
    np.testing.assert_allclose(found, [0.05, 0.5, row.probability_greater, row.probability_in_rope, 0.95], atol=1e-6)


def test_arms_that_share_their_noise_give_the_t_test():
    y, arm = np.array([-1.0, 0.5, 0.2, 2.0, 1.1, 3.0]), np.repeat([0, 1], 3)
    with pm.Model(coords={"arm": ["old", "new"]}):
        pm.Normal("y", pm.Flat("mu", dims="arm")[arm], pm.math.exp(pm.Flat("log_sd")), observed=y)
        row = bl.solve().contrast("mu", "old", ci_prob=0.95).loc["new"]
    test = stats.ttest_ind(y[3:], y[:3])
    assert [row.difference_lower, row.difference_upper] == pytest.approx(list(test.confidence_interval()))
    assert row.probability_greater == pytest.approx(1 - test.pvalue / 2)
    assert np.isnan(row.lift)


def test_an_improper_arm_is_nan_and_an_improper_baseline_is_refused():
    exact = bl.solve(gaussian.model([1.0, 2, 4, 5, 9, 8, 3], by=list("AAABBBC")))
    assert exact.contrast("mu", "A")["difference"].isna().tolist() == [False, True]
    with pytest.raises(bl.ImproperPosterior, match="baseline"):
        exact.contrast("mu", "C")


@pytest.mark.parametrize(
    ("arguments", "error"),
    [(("Z",), KeyError), ((["A"],), ValueError), (("A", -0.1), ValueError), (("A", (1, 2, 3)), ValueError)],
)
def test_bad_arguments(arguments, error):
    with pytest.raises(error, match=r"label|rope"):
        bl.solve(coin.model([1, 0], by=["A", "B"])).contrast("theta", *arguments)


def test_the_smallest_of_two_is_the_one_that_is_not_the_largest():
    exact = bl.solve(coin.model([22, 30], trials=40, by=["A", "B"]))
    largest, smallest = exact.rank("theta"), exact.rank("theta", smallest=True)
    np.testing.assert_allclose(smallest.to_numpy(), largest.to_numpy()[::-1], atol=1e-6)
    assert (largest.columns.name, smallest.columns.name) == ("largest is best", "smallest is best")
    assert list(smallest) == ["probability_smallest", "expected_loss"]


@pytest.fixture(scope="module")
def exact():
    with pm.Model(coords={"shop": [7, 9]}):
        p = pm.Beta("p", [10, 9], [1, 2], dims="shop")
        pm.Deterministic("gain", pm.math.maximum(p[1] - p[0], 0))
        pm.Deterministic("wins", p[1] > p[0])
        pm.Deterministic("by_row", pm.math.sigmoid(p[0] * np.arange(10_000)))
        return bl.solve()


def test_a_summary_names_every_deterministic(exact):
    table = exact.summary()
    assert list(table.index) == ["p[7]", "p[9]", "gain", "wins", "by_row"]
    assert table.loc["wins", "mean"] == pytest.approx(9 / 38, abs=1e-6)
    assert np.isnan(table.loc["wins", "mle"])
    assert "10,000 elements" in table.loc["by_row", "note"]


def test_a_plot_names_every_deterministic(exact):
    figure = exact.plot()
    assert [ax.get_xlabel() for ax in figure.axes] == ["p", "gain", "wins"]
    assert "by_row" in figure.get_supxlabel()
    assert any("76% of the mass is at exactly 0" in x.get_text().replace("\n", " ") for x in figure.findobj(plt.Text))
    plt.close(figure)


def test_a_frame_joins_by_its_labels(exact):
    frame = exact.to_frame()
    assert list(frame) == ["variable", "shop", *exact.summary()]
    joined = frame.merge(pd.DataFrame({"shop": [9, 7], "town": ["Lyon", "Nice"]}), on="shop")
    assert dict(zip(joined["town"], joined["mean"], strict=True)) == pytest.approx({"Nice": 10 / 11, "Lyon": 9 / 11})
    pd.testing.assert_frame_equal(exact["p"].to_frame(), frame.iloc[:2, :6])


def test_a_label_that_occurs_twice_picks_no_group():
    with pm.Model(coords={"town": ["Salem", "Dover", "Dover"]}) as model:
        pm.Binomial("y", 10, pm.Beta("p", 1, 1, dims="town"), observed=[1, 3, 5])
    exact = bl.solve(model)
    for ask in (lambda: exact.contrast("p", "Dover"), lambda: exact["p"].sel(town="Dover")):
        with pytest.raises(ValueError, match="'Dover' more than once"):
            ask()
    assert exact["p"].sel(town="Salem").mean() == pytest.approx(2 / 12)
