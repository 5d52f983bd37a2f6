import re
import time

import arviz as az
import numpy as np
import pymc as pm
import pytest
from display_cases import MODELS, solved

import bayes_lecture as bl
from bayes_lecture.models import coin, dice, gaussian_mean
from bayes_lecture.solution.solution import posterior_of
from bayes_lecture.text.typeset import to_latex
from bayes_lecture.text.wording import number

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("case", MODELS)
def test_every_solution_prints_and_explains_itself(case):
    exact = solved(case)
    for name in exact:
        assert name in repr(exact)
        assert name in exact._repr_html_()
        assert name in posterior_of(exact).marginal(name)._repr_html_()
        assert name in str(exact.explain())
    for printed in (exact, exact.explain(), exact.prior, exact.mle, exact.map):
        assert str(printed).isascii()
    for equation in re.findall(r"^\$(.*)\$$", exact.explain()._repr_markdown_(), re.MULTILINE):
        assert equation.isascii()
        assert equation.count("{") == equation.count("}")


@pytest.mark.parametrize(
    ("case", "line"),
    [
        ("coin", "Beta(2 + 3, 2 + 2) = Beta(5, 4)"),
        ("coin", "MLE 0.6, MAP 0.5714, mean 0.5556"),
        ("die", "Dirichlet([3, 4, 2, 2, 4, 11])"),
        ("counts", "Gamma(3 + 6, 5 + 3) = Gamma(9, 8)"),
        ("bound", "Pareto(2 + 6, 8.6) = Pareto(8, 8.6)"),
        ("mean and variance", "(1 * 1.9 + 9 * 1.804) / 10 = 1.814"),
        ("mean and variance", "0.5 + (10 - 1) / 2 = 5"),
        ("improper group", "mu[b], one of 2 groups"),
        ("no data yet", "needs at least 1 row"),
        ("bivariate", "3.5 + 13 - 1 = 15.5"),
        ("regression", "Lambda = [[20.01, 40], [40, 109.5]]"),
        ("eight schools", "No closed form covers tau"),
    ],
)
def test_the_derivation_has_this_models_numbers(case, line):
    assert line in str(solved(case).explain())


def test_the_derivation_uses_the_prior_of_the_group_that_it_names():
    exact = bl.solve(gaussian_mean.model([1, 3, 9], sigma=2, mu0=[-4, 7], sigma0=[0.5, 1], by=["a", "a", "b"]))
    assert "(4 * -4 + 0.5 * 2) / 4.5 = -3.333" in str(exact.explain())


def test_a_label_is_printed_as_it_is_written():
    assert "theta[α×β]" in str(bl.solve(coin.model([1], by=["α×β"])).explain())


def test_quadrature_is_named_with_its_error():
    exact = solved("quadrature")
    for text in (repr(exact), exact._repr_html_()):
        assert "by quadrature over sigma, with an error below 1e-06" in text


@pytest.mark.parametrize(
    ("rates", "coins", "how"),
    [
        (0, 2, "in closed form"),
        (4, 0, "in 4 independent parts, each by quadrature, with"),
        (1, 1, "in 2 independent parts (1 by quadrature over rate0, 1 in closed form), with"),
        (2, 1, "in 3 independent parts (2 by quadrature, 1 in closed form), with"),
    ],
)
def test_the_heading_counts_the_parts(rates, coins, how):
    with pm.Model():
        for i in range(rates):
            pm.Poisson(f"count{i}", pm.LogNormal(f"rate{i}"), observed=2)
        for i in range(coins):
            pm.Bernoulli(f"flip{i}", pm.Beta(f"theta{i}", 1, 1), observed=1)
        assert repr(bl.solve()).startswith(f"Exact posterior, {how}")


def test_the_estimates_of_a_category_are_names():
    with pm.Model(coords={"coin": ["bent", "fair"]}):
        kind = pm.Categorical("kind", pm.Data("share", [0.1, 0.9], dims="coin"))
        pm.Bernoulli("y", pm.Data("chance", [0.25, 0.5])[kind], observed=[0, 0])
        assert "kind: MLE bent, MAP fair." in str(bl.solve().explain())


def test_labels_are_neither_markup_nor_mathematics():
    exact = solved("awkward labels")
    for page in (exact._repr_html_(), exact["theta"]._repr_html_()):
        assert "&lt;b&gt;bold" in page
        assert "$" not in page.replace("<span>$</span>", "")
    outside_code = re.sub(r"(`+).*?\1", "", exact.explain()._repr_markdown_())
    assert "bold" not in outside_code
    assert "$5" not in outside_code


def test_labelled_outcomes_show_their_probabilities():
    assert "<th>G</th><td>0.5</td>" in bl.solve(dice.model("GGA", categories="AGT")).predictive("y")._repr_html_()


def test_the_interval_follows_arviz():
    with az.rc_context({"stats.ci_prob": 0.5, "stats.ci_kind": "hdi"}):
        assert "50% HDI" in repr(solved("coin"))
        assert "50% interval" in repr(solved("U-shaped"))


def test_a_million_groups_print_as_fast_as_a_few():
    exact = bl.solve(coin.model(np.arange(10**6) % 11, trials=10, by=np.arange(10**6)))
    assert "8 of the 1,000,000 elements" in repr(exact)
    start = time.process_time()
    repr(exact), exact["theta"]._repr_html_()
    assert time.process_time() - start < 0.5
    assert "30 of 1,000,000" in exact.plot().axes[0].get_title("right")


def test_a_long_report_shows_its_worst_rows():
    exact = solved("many groups")
    theta = exact.draw(500, 2, 0)["posterior"]["theta"].values.copy()
    theta[..., 71] *= 0.9
    report = bl.check(exact, {"theta": theta})
    assert repr(report).startswith("FAIL")
    assert re.search(r"verdict\ntheta\[71\] ", repr(report))
    assert "of 100 rows" in report._repr_html_()


@pytest.mark.parametrize(
    ("value", "precision", "text"),
    [(1 / 3, np.inf, "0.3333"), (1000001, np.inf, "1000001"), (10000000.2, 0.003, "10000000.2"), (np.inf, 1, "inf")],
)
def test_numbers_keep_the_digits_that_matter(value, precision, text):
    assert number(value, precision) == text


@pytest.mark.parametrize(
    ("plain", "latex"),
    [
        ("(a + 1) / 2", r"\frac{a + 1}{2}"),
        ("1e-05 / 2.5", r"\frac{1{\cdot}10^{-5}}{2.5}"),
        ("Beta(1, inf)", r"\mathrm{Beta}(1, \infty )"),
        ("[[1, 2], [3, 4]]", r"\begin{bmatrix}1 & 2 \\ 3 & 4\end{bmatrix}"),
    ],
)
def test_typesetting(plain, latex):
    assert to_latex(plain) == latex
