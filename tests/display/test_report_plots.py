import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pytest
from display_cases import solved

import bayes_lecture as bl
from bayes_lecture.models import coin


def draws(case, count=1000, seed=0):
    posterior = solved(case).draw(count, 4, seed)["posterior"]
    return {name: posterior[name].values.copy() for name in solved(case)}


def leaves_its_band(ax):
    return any(line.get_label() == "beyond" for line in ax.lines)


def fails_a_test(ax):
    return any(line.get_marker() == "X" and len(line.get_xdata()) for line in ax.lines)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "case", ["coin", "spike at zero", "corners", "awkward labels", "heavy bound", "Cauchy", "bivariate", "quadrature"]
)
def test_right_draws_stay_inside_the_band(case):
    report = bl.check(solved(case), draws(case))
    figure = report.plot()
    figure.draw_without_rendering()
    assert report.verdict != "fail"
    assert not any(leaves_its_band(ax) or fails_a_test(ax) for ax in figure.axes)


@pytest.mark.parametrize("shift", [0, 0.03, 0.05, 0.06, 0.07, 0.09, 0.2])
def test_the_picture_agrees_with_the_verdict(shift):
    exact = solved("mean")
    report = bl.check(exact, {"mu": draws("mean")["mu"] + shift * exact["mu"].std()})
    _, gap, tests = report.plot().axes
    failed = report.verdict == "fail"
    assert fails_a_test(tests) == failed
    assert (leaves_its_band(gap) or "fails on" in gap.get_title("right")) == failed
    assert leaves_its_band(gap) or shift < 0.2


def test_the_band_allows_for_autocorrelation():
    repeated = np.repeat(draws("coin", 200)["theta"], 20, axis=1)
    assert not leaves_its_band(bl.check(solved("coin"), {"theta": repeated}).plot().axes[1])


def test_the_worst_element_comes_first():
    theta = draws("many groups", 300)["theta"]
    theta[..., 71] *= 0.9
    report = bl.check(solved("many groups"), {"theta": theta})
    figure = report.plot()
    assert figure.axes[0].get_xlabel() == "theta[71]"
    assert "4 of 100" in figure.get_suptitle()
    figure, ax = plt.subplots()
    assert report.plot(ax=ax) is figure
    assert ax.get_xlabel() == "theta[71]"


def test_variables_can_be_named():
    report = bl.check(solved("mean and variance"), draws("mean and variance"))
    assert [ax.get_xlabel() for ax in report.plot("mu").axes[::3]] == ["mu"]
    with pytest.raises(KeyError, match="variance"):
        report.plot("nope")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "spoil",
    [lambda x: x * np.nan, lambda x: x[:, :3], lambda x: x[:, :0], lambda x: x * 0 + 0.5, lambda x: x + 100],
    ids=["NaN", "few", "none", "stuck", "far away"],
)
def test_useless_draws_still_give_a_picture(spoil):
    report = bl.check(solved("coin"), {"theta": spoil(draws("coin")["theta"])})
    figure = report.plot()
    figure.draw_without_rendering()
    assert figure.get_suptitle().startswith(report.verdict.upper())
    assert report.verdict.upper() in report._repr_html_()


@pytest.mark.parametrize(("power", "verdict"), [(1, "pass"), (1.1, "fail"), (np.nan, "fail")])
def test_calibration_is_drawn(power, verdict):
    def sampler(model, seed):
        return {"theta": bl.solve(model)["theta"].rvs((2, 500), seed) ** power}

    report = bl.calibrate(coin.example(), sampler, replications=15, random_seed=0, progressbar=False)
    figure = report.plot()
    figure.draw_without_rendering()
    assert repr(report).startswith(verdict.upper())
    assert leaves_its_band(figure.axes[0]) == (power > 1)


@pytest.mark.parametrize("source", ["sample", "draw"])
def test_arviz_reads_our_draws_as_they_are(source):
    exact = solved("two coins")
    tree = exact.draw(200, 2, 0) if source == "draw" else bl.sample(exact, 200, random_seed=0, progressbar=False)
    assert az.summary(tree).index.tolist() == ["theta[A]", "theta[B]"]
    plots = [az.plot_dist, az.plot_trace_dist, az.plot_forest, az.plot_rank, az.plot_pair]
    for plot in plots + [az.plot_energy] * (source == "sample"):
        plot(tree, backend="matplotlib")
        assert any(ax.has_data() for ax in plt.gcf().axes)
