import matplotlib.pyplot as plt
import numpy as np
import pytest
from display_cases import AWKWARD, MODELS, solved
from matplotlib.figure import Figure
from scipy import stats

import bayes_lecture as bl
from bayes_lecture.models import coin, dice, gaussian, regression

pytestmark = pytest.mark.filterwarnings("error")
IMPROPER = ("no data yet", "improper group", "improper matrix")


def line(ax, label):
    return next(x for x in ax.lines if x.get_label().startswith(label)).get_data()


def entries(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("case", MODELS)
def test_every_solution_can_be_drawn(case):
    figure = solved(case).plot()
    assert isinstance(figure, Figure)
    figure.draw_without_rendering()


@pytest.mark.parametrize("case", [case for case in MODELS if case not in IMPROPER])
def test_every_proper_predictive_can_be_drawn(case):
    solved(case).plot_predictive().draw_without_rendering()


def test_the_curves_and_estimates_are_the_right_ones():
    [ax] = solved("coin").plot().axes
    for label, expected in {"prior": stats.beta(2, 2), "posterior": stats.beta(5, 4)}.items():
        x, y = line(ax, label)
        np.testing.assert_allclose(y, expected.pdf(x), atol=1e-9)
    x, y = line(ax, "likelihood")
    np.testing.assert_allclose(y / y.max(), stats.beta(4, 3).pdf(x) / stats.beta(4, 3).pdf(0.6), atol=1e-4)
    assert [line(ax, x)[0][0] for x in ("MLE", "MAP", "mean")] == pytest.approx([3 / 5, 4 / 7, 5 / 9])


def test_a_selected_group_has_its_own_likelihood():
    [ax] = solved("two coins").plot(coords={"group": "B"}).axes
    x, y = line(ax, "likelihood")
    assert ax.get_xlabel() == "theta[B]"
    assert x[y.argmax()] == pytest.approx(0.2, abs=0.002)


def test_no_likelihood_is_drawn_where_it_depends_on_another_unknown():
    [ax] = solved("mean and variance").plot("variance").axes
    assert not any("likelihood" in entry for entry in entries(ax))


def test_the_form_suits_the_unknown():
    assert not solved("three categories").plot().axes[0].axison
    assert len(solved("die").plot().axes[0].get_yticks()) == 6
    assert "95% of posterior" in entries(solved("mean and variance").plot().axes[2])
    assert "95% of posterior" in entries(solved("bivariate").plot("mu").axes[0])
    assert "cov[1, 0]" in [x.get_text() for x in solved("bivariate").plot("cov").axes[0].get_yticklabels()]


def test_a_contour_holds_the_mass_that_it_claims():
    exact = solved("bivariate")
    [contours] = exact.plot("mu").axes[0].collections
    inside = contours.get_paths()[-1].contains_points(exact["mu"].rvs(20_000, 1))
    assert inside.mean() == pytest.approx(0.5, abs=0.02)


def test_awkward_densities_get_a_readable_range_and_say_what_it_hides():
    assert np.ptp(solved("narrow").plot().axes[0].get_xlim()) < 1e-5
    [u_shaped], [heavy] = solved("U-shaped").plot().axes, solved("heavy bound").plot().axes
    assert u_shaped.get_ylim()[1] < 6
    assert "Infinite at 0" in u_shaped.get_title("right")
    assert "too narrow" in bl.solve(coin.model([1e15], trials=1e15)).plot().axes[0].get_title("right")
    assert heavy.get_xlim()[1] < 100
    assert "% of the mass" in " ".join(heavy.get_title("right").split())


def test_labels_stay_text():
    exact = bl.solve(coin.model([1, 0, 1], by=AWKWARD[2:]))
    figure = exact.plot()
    figure.draw_without_rendering()
    assert {entry.replace(r"\$", "$") for entry in entries(figure.axes[0])} == {f"theta[{x}]" for x in AWKWARD[2:]}
    bl.solve(dice.model(AWKWARD)).plot_predictive().draw_without_rendering()


def test_given_axes_are_used_and_no_style_is_changed():
    figure, axes = plt.subplots(1, 3)
    style = dict(plt.rcParams)
    assert solved("mean and variance").plot(ax=axes) is figure
    assert all(ax.has_data() for ax in axes)
    assert plt.get_fignums() == [figure.number]
    assert dict(plt.rcParams) == style


def test_updates_show_the_posterior_after_each_count():
    [ax] = bl.solve(coin.model([], 2, 2)).plot_updates(y=[1, 1, 0] * 10).axes
    assert entries(ax) == ["after 0 rows", "after 1 row", "after 2 rows", "after 10 rows", "after 30 rows"]
    x, y = line(ax, "after 10")
    np.testing.assert_allclose(y, stats.beta(9, 5).pdf(x), atol=1e-9)


def test_updates_skip_what_is_still_improper():
    [ax] = bl.solve(gaussian.model([])).plot_updates("mu", y=[1.0, 2.0, 4.0]).axes
    assert entries(ax) == ["after 2 rows", "after 3 rows"]
    assert ax.get_title("right") == "Still improper after 1 row."


def test_the_predictive_lies_over_the_frequencies():
    [ax] = solved("die").plot_predictive().axes
    np.testing.assert_allclose(line(ax, "predictive")[1], np.array([3, 4, 2, 2, 4, 11]) / 26)
    np.testing.assert_allclose([bar.get_height() for bar in ax.patches], np.array([2, 3, 1, 1, 3, 10]) / 20)


def test_the_predictive_says_when_later_rows_are_missing_from_it():
    [ax] = solved("coin").update(y=[1, 1]).plot_predictive().axes
    assert "data, before any update" in entries(ax)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: solved("coin").plot("nope"), KeyError, "theta"),
        (lambda: solved("two coins").plot(coords={"group": "C"}), KeyError, "no label 'C'"),
        (lambda: solved("two coins").plot(coords={"arm": "A"}), KeyError, "no dimension 'arm'"),
        (lambda: solved("regression").plot(ax=plt.gca()), ValueError, "3 panels"),
        (lambda: solved("coin").plot_updates(), ValueError, "give the rows"),
        (lambda: solved("coin").plot_updates(y=[1], after=[2]), ValueError, "from 0 to 1"),
        (lambda: solved("regression").plot_updates(y=[1], x=[1]), ValueError, "name the variable"),
        (lambda: solved("regression").plot_predictive(x="z"), ValueError, "pm.Data"),
        (lambda: solved("no data yet").plot_predictive(), bl.ImproperPosterior, "1 row"),
    ],
)
def test_refusals_say_why(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_each_group_has_a_panel_with_its_own_predictive_and_rows():
    exact = bl.solve(coin.model([1, 1, 0, 0, 0], by=list("bbbcc"))).update(y=[1], by=["a"])
    axes = exact.plot_predictive().axes
    assert [ax.get_title("left") for ax in axes] == list("abc")
    np.testing.assert_allclose([line(ax, "predictive")[1][1] for ax in axes], [2 / 3, 3 / 5, 1 / 4])
    np.testing.assert_allclose([bar.get_height() for ax in axes for bar in ax.patches], [1 / 3, 2 / 3, 1, 0])


def test_one_binomial_row_gets_its_pmf():
    [ax] = bl.solve(coin.model([7], trials=[10])).plot_predictive().axes
    x, y = line(ax, "predictive")
    np.testing.assert_allclose(y, stats.betabinom.pmf(x, 10, 8, 4))
    assert line(ax, "data")[0] == [7, 7]


def test_a_regression_gets_a_line_for_each_group():
    x, y = np.tile([0, 1, 2, 4], 2), np.array([1.1, 2.9, 5.2, 8.8, 3, 2.5, 1, -1])
    axes = bl.solve(regression.model(x, y, by=list("aaaabbbb"))).plot_predictive().axes
    for ax, own in zip(axes, y.reshape(2, 4), strict=True):
        grid, median = line(ax, "predictive")
        np.testing.assert_allclose(median, np.polyval(np.polyfit(x[:4], own, 1), grid), atol=1e-9)
        np.testing.assert_array_equal(line(ax, "data"), [x[:4], own])


def test_without_data_the_prior_is_called_the_prior():
    prior = bl.solve(coin.model([], 2, 2))
    assert entries(prior.plot().axes[0]) == ["prior", "89% interval"]
    assert entries(prior.plot_predictive().axes[0]) == ["prior predictive"]
    assert plt.gca().get_legend_handles_labels()[1] == ["prior predictive"]
    assert "posterior" in entries(prior.update(y=[1]).plot().axes[0])


def test_two_solutions_share_an_axis():
    _, ax = plt.subplots()
    bl.solve(coin.model([900], trials=1000)).plot(ax=ax, label="old", ci_prob=0.5)
    bl.solve(coin.model([10], trials=100)).plot(ax=ax, label="new")
    assert entries(ax) == ["old", "50% interval", "new", "89% interval"]
    assert len({curve.get_color() for curve in ax.lines}) == 2
    shaded = ax.collections[0].get_paths()[0].vertices[:, 0]
    assert (shaded.min(), shaded.max()) == pytest.approx(stats.beta(901, 101).interval(0.5))
    assert ax.get_xlim()[0] < 0.1 < 0.9 < ax.get_xlim()[1]
    assert ax.get_ylim()[1] > stats.beta(901, 101).pdf(0.9)


def test_updates_do_not_forget_the_rows_before_them():
    assert entries(solved("coin").plot_updates(y=[1]).axes[0]) == ["at the start", "after 1 more row"]


def test_curves_on_one_axis_share_an_entry_for_their_intervals():
    _, ax = plt.subplots()
    for heads in (2, 8):
        bl.solve(coin.model([heads], trials=10)).plot(ax=ax, label=f"{heads} heads")
    assert entries(ax) == ["2 heads", "89% interval", "8 heads"]


def test_curves_span_a_range_that_was_set_beforehand():
    _, ax = plt.subplots()
    ax.set_xlim(0, 1)
    bl.solve(coin.model([5000], trials=10_000)).plot(ax=ax)
    prior = ax.lines[0].get_xdata()
    assert (prior.min(), prior.max()) == ax.get_xlim() == (0, 1)
