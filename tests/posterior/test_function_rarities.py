"""Functions of the unknowns with a rare value, a small region or a saturation that is easy to miss."""

import pickle

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import integrate, stats

import bayes_lecture as bl

pytestmark = pytest.mark.filterwarnings("ignore::bayes_lecture.UndefinedEstimateWarning")

with pm.Model() as MODEL:
    x, y, z = (pm.Normal(name) for name in "xyz")
    u, v = (pm.Uniform(name) for name in "uv")
    included = pm.Bernoulli("included", 0.3)
EXACT = bl.solve(MODEL)


@pytest.mark.parametrize(
    "expression",
    [x + y + 1e4 * (z > 4.5), x + y + pt.exp(5 * z - 25), pt.maximum(x + y + z - 9, 0), x + y + z > 7, x + y + z > 9],
)
def test_an_sd_that_rests_on_values_too_rare_to_draw_is_nan(expression):
    assert np.isnan(EXACT[expression].std())


def test_a_rare_value_that_adds_little_leaves_the_sd():
    assert EXACT[x + y + 1.0 * (z > 4.5)].std() == pytest.approx(2**0.5, rel=0.01)


@pytest.mark.parametrize(("event", "score"), [(x > 6.8, 6.8), (x + y + z > 2 * 3**0.5, 2)])
def test_an_events_sd_is_within_its_bound(event, score):
    found, p = EXACT[event], stats.norm.sf(score)
    assert found.std() == pytest.approx((p * (1 - p)) ** 0.5, rel=2 * found.error, abs=0)


def test_a_tables_moments_count_a_value_too_rare_to_list():
    table, p = EXACT[1.0 * (x > 0) + 1e7 * (y > 6)], stats.norm.sf(6)
    assert table.mean() == pytest.approx(0.5 + 1e7 * p, rel=1e-6)
    assert table.var() == pytest.approx(0.25 + 1e14 * p, rel=4e-6)


def test_a_variance_that_underflows_is_not_zero():
    assert np.isnan(EXACT[1e-200 * u * v].std())


def test_the_cdf_finds_a_small_tilted_ellipse():
    s, t = (x - 0.5) + 0.6 * (y - 0.7), 0.3 * (x - 0.5) + (y - 0.7)
    area = np.pi * 0.01**2 / (1 - 0.6 * 0.3)
    assert EXACT[s**2 + t**2].cdf(0.01**2) == pytest.approx(area * stats.norm.pdf([0.5, 0.7]).prod(), abs=1e-7)


@pytest.mark.parametrize("join", [pt.and_, lambda a, b: 1.0 * a * b])
def test_two_thin_bands_are_found_where_they_cross(join):
    inside = join(abs(u + v - 1.1) < 0.001, abs(u - v + 0.7) < 0.001)
    assert EXACT[inside].mean() == pytest.approx(2e-6, rel=0.01)


def test_a_pole_is_not_taken_for_many_pits():
    ratio = EXACT[x / (y + 0.1 * x)]
    assert ratio.error == 1e-6
    assert ratio.cdf(0) == pytest.approx(0.5 - np.arctan(0.1) / np.pi, abs=1e-6)


@pytest.mark.parametrize("log_odds", [30 * x, 30 * (x + y + z), 30 * x * included])
def test_a_saturated_sigmoid_has_no_point_mass_at_one(log_odds):
    found = EXACT[pt.sigmoid(log_odds)]
    assert found.pmf(1) == 0
    assert 1 not in dict(found.point_masses())


def test_a_real_point_mass_beside_a_saturation_is_kept():
    assert EXACT[pt.sigmoid(30 * x * included)].pmf(0.5) == pytest.approx(0.7, abs=1e-6)


def test_an_exponential_that_underflows_is_still_positive():
    found = EXACT[pt.exp(-1000 * u - v)]
    assert (found.pmf(0), found.sf(0)) == (0, 1)


@pytest.mark.parametrize("expression", [pm.math.invprobit(5 * x), pt.switch(y > 0, pt.sigmoid(30 * x), 2)])
def test_a_point_mass_that_rounding_may_have_made_is_refused(expression):
    with pytest.raises(bl.NoExactSolution, match="round to one float"):
        EXACT[expression].pmf(1)


@pytest.mark.parametrize("expression", [u > v, u * v, 1 * (u > 0.1) + (v > 0.6), pt.stack([x * y, z]).sum()])
def test_a_result_can_be_pickled(expression):
    found = EXACT[expression]
    sd = found.std()
    assert pickle.loads(pickle.dumps(found)).std() == sd


STEPS = 0.2 * stats.norm.ppf(np.linspace(0.02, 0.98, 30))


def growth_after_four_steps(make_sd):
    """A log price that has ended at 0, whose forecast is Normal(0, 2·sd) for each sd."""
    log_prices = np.r_[0, STEPS.cumsum(), [np.nan] * 4]
    with pm.Model() as model, pytest.warns(pm.exceptions.ImputationWarning):
        pm.GaussianRandomWalk("y", sigma=make_sd(), init_dist=pm.Normal.dist(), observed=log_prices)
    return bl.solve(model)[pt.exp(model["y_unobserved"][-1]) - 1]


@pytest.mark.parametrize("make_sd", [lambda: pm.HalfCauchy("sd", 1), lambda: pm.InverseGamma("v", 2, 0.1) ** 0.5])
def test_a_mean_that_diverges_only_where_it_overflows_is_nan(make_sd):
    # The mean is that of exp(2·sd²), and the posterior of the sd falls only as a power.
    growth = growth_after_four_steps(make_sd)
    assert np.isnan(growth.mean())
    assert np.isnan(growth.std())
    assert growth.cdf(0) == pytest.approx(0.5, abs=growth.error)


def test_a_bounded_sd_leaves_the_mean_of_an_exponential():
    def total(f):
        return integrate.quad(lambda sd: f(sd) * stats.norm.pdf(STEPS, 0, sd).prod(), 0, 1, points=[0.2])[0]

    mean = total(lambda sd: np.expm1(2 * sd**2)) / total(lambda sd: 1)
    growth = growth_after_four_steps(lambda: pm.Uniform("sd", 0, 1))
    assert growth.mean() == pytest.approx(mean, abs=growth.error * growth.std())
