"""`exact[expression]`, against answers that are known or that SciPy integrates."""

import pickle

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import integrate, special, stats

import bayes_lecture as bl
from bayes_lecture.models import coin

pytestmark = pytest.mark.filterwarnings("ignore::bayes_lecture.UndefinedEstimateWarning")

with pm.Model(coords={"arm": ["A", "B", "C"]}) as MODEL:
    p = pm.Beta("p", [10, 9, 1], [1, 2, 5], dims="arm")
    z = pm.Normal("z", shape=3)
    far = pm.Normal("far", 30, 1)
    g = pm.Gamma("g", [3, 5], 1)
    d = pm.Dirichlet("d", [3.0, 4.0, 9.0])
    v = pm.InverseGamma("v", 2, 2)
    t = pm.Normal("t", 0, pt.sqrt(v))  # A Student-t with 4 degrees of freedom.
    included = pm.Bernoulli("included", 0.3)
EXACT = bl.solve(MODEL)
LEVELS = np.array([0.001, 0.2, 0.5, 0.95])


def assert_equals(found, truth, error):
    assert found.error == error
    np.testing.assert_allclose(found.cdf(truth.ppf(LEVELS)), LEVELS, atol=error, rtol=0)
    np.testing.assert_allclose(truth.cdf(found.ppf(LEVELS)), LEVELS, atol=error, rtol=0)
    np.testing.assert_allclose(found.mean(), truth.mean(), atol=error * truth.std(), rtol=0)
    np.testing.assert_allclose(found.std(), truth.std(), rtol=2 * error)


@pytest.mark.parametrize(
    ("expression", "truth"),
    [
        (g[0] + g[1], stats.gamma(8)),
        (g[0] / g[1], stats.betaprime(3, 5)),
        (g[0] / (g[0] + g[1]), stats.beta(3, 5)),
        (p[2] / (1 - p[2]), stats.betaprime(1, 5)),
        ((far - 28) ** 2, stats.ncx2(1, 4)),
        (z[0] ** 2 + z[1] * z[1], stats.chi2(2)),
        (abs(z[0] - z[1]), stats.halfnorm(scale=2**0.5)),
        (pt.maximum(z[0], z[1]), stats.skewnorm(1)),
        (pt.exp(z[0] - z[1]), stats.lognorm(2**0.5)),
        (z[0] / pt.sqrt(g[1] / 5), stats.t(10)),
        (pt.sigmoid(z[0]), stats.johnsonsb(0, 1)),
        (1 - pt.exp(5 * pt.log1p(-p[2])), stats.uniform()),
    ],
    ids=range(12),
)
def test_a_function_of_two_independent_scalars_is_right_to_a_millionth(expression, truth):
    assert_equals(EXACT[expression], truth, 1e-6)


@pytest.mark.parametrize(
    ("expression", "truth"),
    [(d[0] + d[1], stats.beta(7, 9)), ((z**2).sum(), stats.chi2(3)), (pt.exp(z.mean()), stats.lognorm(3**-0.5))],
    ids=range(3),
)
def test_anything_else_is_right_to_the_error_that_it_states(expression, truth):
    assert_equals(found := EXACT[expression], truth, 0.005)
    assert "error=0.005" in repr(found)


def test_draws_are_repeatable():
    assert EXACT[d.max()].median() == bl.solve(MODEL)[d.max()].median()


def test_the_difference_of_two_betas():
    assert EXACT[p[0] - p[1]].mean() == pytest.approx(1 / 11, abs=1e-7)
    assert EXACT[p[1] > p[0]].p == pytest.approx(9 / 38, abs=1e-6)


def test_a_narrow_event_is_not_missed():
    assert EXACT[abs(z[0] - z[1] - 0.3) < 1e-3].p == pytest.approx(2e-3 * stats.norm.pdf(0.3, 0, 2**0.5), abs=1e-7)
    assert EXACT[p[1] * (1 - p[1]) > 0.2499].p == pytest.approx(np.ptp(stats.beta.cdf([0.49, 0.51], 9, 2)), abs=1e-7)


def test_the_density_its_mode_and_its_hdi():
    found, truth = EXACT[g[0] + g[1]], bl.distributions.Gamma(8, 1)
    np.testing.assert_allclose(found.pdf([3, 7, 15]), truth.pdf([3, 7, 15]), rtol=1e-4)
    np.testing.assert_allclose(found.hdi(0.9), truth.hdi(0.9), atol=0.01)
    assert found.mode() == pytest.approx(7, abs=0.01)


@pytest.mark.parametrize(("other", "error"), [(far, 1e-6), (far + 0 * pt.sin(z[0]), 0.005)], ids=["two", "three"])
def test_a_point_mass_beside_a_density(other, error):
    found = EXACT[included * other]
    np.testing.assert_allclose([found.pmf(0), found.cdf(-1e-9), found.cdf(30)], [0.7, 0, 0.85], atol=error)
    assert found.median() == 0
    assert found.pdf(30) == pytest.approx(0.3 * stats.norm.pdf(0), rel=0.05)


def test_a_count_is_a_table():
    np.testing.assert_allclose(EXACT[(z > 0).sum()].pmf(range(4)), stats.binom.pmf(range(4), 3, 0.5), atol=0.005)
    np.testing.assert_allclose(EXACT[pt.floor(4 * p[2])].p, np.diff(stats.beta.cdf(np.arange(5) / 4, 1, 5)), atol=1e-6)


@pytest.mark.parametrize(
    ("expression", "moments"),
    [
        (z[0] / far, 0),
        (z[0] / (far + z[1]), 0),
        (p[0] / p[2], 0),
        (p[0] / (1 - p[0]), 0),
        (p[1] / (1 - p[1]), 1),
        (1 / (p[1] - 0.01), 0),
        (1 / (d[2] - d[0] + 0.9), 0),
        (pt.exp(t / 100) + z[0], 0),
        (pt.exp(g[0]) + z[0], 0),
        (pt.exp(g[0] / 1.5) + z[0], 1),
        (pt.exp(z[0] * z[1]), 0),
        (t**2, 1),
        (t * v, 0),
        (pt.floor(1 / p[2]), 0),
        (pt.tan(far / 100), 0),
        (pt.log(p[2]) * t, 2),
        (pt.minimum(1 / p[2], 50), 2),
        (1 / pt.sigmoid(z[0]), 2),
    ],
    ids=range(18),
)
def test_only_the_moments_that_exist_are_given(expression, moments):
    found = EXACT[expression]
    assert np.isfinite([found.mean(), found.std()]).tolist() == [moments > 0, moments > 1]
    assert np.isfinite(found.median())


def test_what_is_undefined_is_refused():
    with pytest.raises(bl.NoExactSolution, match="undefined"):
        EXACT[pt.log(z[0])]


def test_draws_that_round_to_an_end_make_no_false_ties():
    with pm.Model():
        q = pm.Beta("q", 0.02, 0.02, shape=2)
        with pytest.raises(bl.NoExactSolution, match="floating point"):
            bl.solve()[q[1] > q[0]]


def test_a_product_across_parts_one_of_which_is_integrated():
    with pm.Model():
        rate = pm.Beta("rate", 3, 40)
        basket = pm.HalfNormal("basket", 30)
        pm.Exponential("spent", 1 / basket, observed=[20.0, 35.0, 12.0])
        revenue = bl.solve()[rate * basket]

    def expectation(function):
        return integrate.quad(lambda x: function(x) * np.exp(-(x**2) / 1800 - 67 / x) / x**3, 0, 400, epsabs=0)[0]

    total = expectation(np.ones_like)
    assert revenue.mean() == pytest.approx(3 / 43 * expectation(lambda x: x) / total, rel=1e-6)
    assert revenue.cdf(2) == pytest.approx(expectation(lambda x: stats.beta.cdf(2 / x, 3, 40)) / total, abs=1e-6)


def test_a_ratio_of_integrated_unknowns_has_no_mean():
    with pm.Model():
        b = pm.Logistic("b", [0, 40, 0], 1)
        pm.Bernoulli("y", logit_p=0 * b.sum(), observed=[1])
        exact = bl.solve()
    assert exact.method == "cubature"
    assert np.isnan(exact[b[0] / b[1]].mean())
    assert exact[pt.sigmoid(b[0])].std() == pytest.approx(12**-0.5, rel=0.01)
    assert exact[b[0] > 1].p == pytest.approx(special.expit(-1), abs=0.005)


def test_a_pole_where_cubature_sees_no_mass_leaves_no_mean():
    with pm.Model():
        s = pm.HalfNormal("s", 100, shape=3)
        pm.Normal("y", s + s.sum(), 1, observed=[240.0] * 3)
        exact = bl.solve()
    assert np.isnan([exact[1 / s[0]].mean(), exact[s[1] / s[0]].mean()]).all()
    assert exact[s[1] / s[0]].median() == pytest.approx(1, abs=1e-3)


def test_the_spread_of_two_arms():
    with pm.Model():
        rate = pm.Beta("rate", [3, 2], 1)
        spread = bl.solve()[rate.std()]
    # It is half the gap, which has the mean 1/4 and the mean square 1/10.
    assert spread.mean() == pytest.approx(1 / 8, abs=1e-7)
    assert spread.var() == pytest.approx(1 / 40 - 1 / 64, abs=1e-7)
    below, _ = integrate.quad(lambda y: 2 * y * (min(y + 0.2, 1) ** 3 - max(y - 0.2, 0) ** 3), 0, 1, points=[0.2, 0.8])
    assert spread.cdf(0.1) == pytest.approx(below, abs=1e-6)


def test_labels_are_inherited():
    lift = EXACT[p / p[0] - 1]
    assert lift.sel(arm="A").mean() == 0
    assert lift.sel(arm="B").mean() == pytest.approx(9 / 11 * 10 / 9 - 1, abs=1e-6)
    assert EXACT[p[:, None] > p].sel(arm="B", arm_2="A").p == pytest.approx(9 / 38, abs=1e-6)
    assert EXACT[p] is EXACT["p"]


def test_after_update_load_and_pickling(tmp_path):
    model = coin.model([1, 0], by=["B", "C"])
    exact = bl.solve(model).update(y=[1, 1], by=["B", "D"])
    exact.save(tmp_path / "arms.json")
    theta = model["theta"]
    for same in (exact, bl.load(tmp_path / "arms.json", model), pickle.loads(pickle.dumps(exact))):
        assert same[theta[0] - theta[1]].mean() == pytest.approx(3 / 4 - 1 / 3, abs=1e-7)
    assert exact[theta.mean()].mean() == pytest.approx(exact["theta"].mean().mean(), abs=1e-3)

    moved = exact.update(y=[1], by=["A"])
    assert moved[theta / (1 + theta)].sel(group="A").median() == pytest.approx(1 / (1 + 2**0.5))
    with pytest.raises(ValueError, match="have moved the groups"):
        moved[theta[0] - theta[1]]


def test_moved_groups_are_not_picked_or_weighed_by_position():
    with pm.Model(coords={"arm": ["B", "D"]}):
        rate = pm.Beta("rate", 1, 1, dims="arm")
        which, control = pm.Data("which", [0, 1]), pm.Data("control", np.array(0))
        pm.Bernoulli("y", rate[which], observed=[0, 1])
        moved = bl.solve().update(y=[1, 1], which=["A", "A"])

    assert moved[2 * rate[which]].mean() == pytest.approx([2 / 3, 4 / 3])
    assert moved[rate - rate.mean()].sel(arm="A").mean() == pytest.approx(3 / 4 - 7 / 12, abs=1e-3)
    for by_position in (rate[control], rate[which] * which, rate * pt.arange(rate.shape[0]), rate * np.arange(3)):
        with pytest.raises(ValueError, match="have moved the groups"):
            moved[by_position]


def test_complex_numbers_are_refused():
    with pytest.raises(bl.NoExactSolution, match="complex number"):
        EXACT[abs(p[0] + 1j)]
    with pm.Model():
        pm.Normal("y", abs(pm.Normal("x") + 1j), 1, observed=[3.0, 3.0])
        with pytest.raises(bl.NoExactSolution, match="complex number"):
            bl.solve()


def test_only_this_models_unknowns_are_taken():
    model = coin.example()
    with pytest.raises(ValueError, match="y is observed"):
        bl.solve(model)[model["y"] - model["theta"]]
    with pytest.raises(ValueError, match="no unknown of this model"):
        bl.solve(model)[model["theta"] - far]
    with pytest.raises(TypeError, match="a name, or an expression"):
        bl.solve(model)[0]


def test_an_improper_group_leaves_the_others_usable():
    with pm.Model(coords={"arm": ["A", "B"]}):
        mu = pm.Flat("mu", dims="arm")
        pm.Normal("y", mu[pm.Data("which", [0])], 1, observed=[2.0])
        squares = bl.solve()[mu**2]
    assert squares.sel(arm="A").mean() == pytest.approx(5)
    with pytest.raises(bl.ImproperPosterior):
        squares.mean()
