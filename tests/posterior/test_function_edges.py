"""Functions of the unknowns in which rounding, the end of a sum or a changing shape could make up a number."""

import pickle

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import special, stats

import bayes_lecture as bl

pytestmark = pytest.mark.filterwarnings("ignore::bayes_lecture.UndefinedEstimateWarning")

with pm.Model() as MODEL:
    x = pm.Normal("x", shape=3)
    u = pm.Uniform("u", shape=2)
    w = pm.Dirichlet("w", [3.0, 4.0])
    count = pm.Geometric("count", 0.1)
    end = pm.DiscreteUniform("end", 0, 9)
    saturated = pm.Deterministic("saturated", pt.sigmoid(50 * x[:2]))
    pm.Deterministic("twice", pt.sigmoid(x[0] + np.array([0, 0, 1]) * x[1]))
    pm.Deterministic("floored", pt.maximum(x[:2], 0))
    pm.Deterministic("inverse", 1 / u)
    pm.Deterministic("ratio", x[:2] / x[2])
EXACT = bl.solve(MODEL)
ROWS = pt.arange(10.0)


@pytest.mark.parametrize(
    "expression",
    [
        u[u > 0.5].sum(),
        u[u > 0.5].size,
        (u > 0.5).nonzero()[0].sum(),
        ROWS[: pt.cast(10 * u[0], "int64")].sum(),
        pt.ones(pt.cast(10 * u[0], "int64")).sum(),
        (u[0] * pt.ones(end)).sum(),
        ROWS[:end].sum(),
        pt.arange(end).sum(),
    ],
)
def test_a_shape_that_changes_with_an_unknown_is_refused(expression):
    with pytest.raises(bl.NoExactSolution, match="shape of an array depends on"):
        EXACT[expression]


def test_so_is_one_in_the_model():
    with pm.Model() as model:
        p = pm.Beta("p", 1, 1, shape=2)
        pm.Normal("y", p[p > 0.5].size, observed=2.0)
    with pytest.raises(bl.NoExactSolution, match="shape of an array depends on p"):
        bl.solve(model)


def test_an_index_or_a_window_may_depend_on_an_unknown():
    assert EXACT[u[u.argmax()]].mean() == pytest.approx(2 / 3, abs=0.002)
    assert EXACT[pt.arange(12.0)[end : end + 2].sum()].mean() == pytest.approx(10)


def test_a_mean_that_diverges_past_the_end_of_a_sum_is_not_given():
    assert np.isnan(EXACT[pt.exp(count)].mean())
    assert EXACT[count**4].mean() == pytest.approx(stats.geom(0.1).moment(4))


@pytest.mark.parametrize("expression", [u[0] / end, x[0] / end, x[0] + pt.log(end)])
def test_a_state_in_which_it_is_infinite_is_refused(expression):
    with pytest.raises(bl.NoExactSolution, match="undefined or infinite"):
        EXACT[expression]


@pytest.mark.parametrize(
    "ask",
    [
        lambda: EXACT[saturated[0] > saturated[1]],
        lambda: EXACT[saturated[0] < 1],
        lambda: EXACT[w.sum() >= 1],
        lambda: EXACT.contrast("saturated", 0),
        lambda: EXACT.rank("saturated"),
    ],
)
def test_ties_that_rounding_makes_are_refused(ask):
    with pytest.raises(bl.NoExactSolution, match="closer together than floating point"):
        ask()


def test_real_ties_count():
    assert EXACT[pt.sigmoid(x[0]) > pt.sigmoid(x[1])].p == pytest.approx(0.5, abs=1e-6)
    np.testing.assert_allclose(EXACT.contrast("twice", 0)["probability_greater"], [0, 0.5], atol=0.005)
    np.testing.assert_allclose(EXACT.rank("twice")["probability_best"], [0.25, 0.25, 0.5], atol=0.005)
    np.testing.assert_allclose(EXACT.contrast("floored", 0)["probability_greater"], 3 / 8, atol=1e-6)
    np.testing.assert_allclose(EXACT.rank("floored")["probability_best"], 0.5, atol=0.005)


def test_a_small_event_is_an_event():
    found = EXACT[(x[0] - 0.3) ** 2 + (x[1] - 0.3) ** 2 < 0.0004]
    assert found.p == pytest.approx(stats.ncx2(2, 0.18).cdf(0.0004), abs=1e-6)


def test_a_small_island_is_found():
    for centre in np.random.default_rng(0).uniform(-1, 1, (6, 2)):
        found = EXACT[(abs(x[0] - x[1] - centre[0]) < 0.005) & (abs(x[0] + x[1] - centre[1]) < 0.005)]
        sides = stats.norm(0, 2**0.5).cdf(centre + 0.005) - stats.norm(0, 2**0.5).cdf(centre - 0.005)
        assert found.p == pytest.approx(sides.prod(), abs=1e-6)


def test_a_table_joins_values_that_differ_by_rounding():
    found = EXACT[(pt.floor(10 * u) * 0.1).sum()]
    assert found.mode() == pytest.approx(0.9)
    assert found.entropy() == pytest.approx(stats.entropy(np.convolve(np.ones(10), np.ones(10))), abs=1e-5)


def test_an_expected_loss_needs_means():
    assert EXACT.rank("inverse")["expected_loss"].isna().all()
    assert EXACT.rank("ratio")["expected_loss"].isna().all()
    assert EXACT.rank("floored")["expected_loss"].notna().all()
    with pm.Model() as cauchy:
        pm.Normal("y", pm.Flat("mu", shape=2)[[0, 0, 1, 1]], pm.HalfFlat("s"), observed=[1, 2, 2, 4.0])
    assert bl.solve(cauchy).rank("mu")["expected_loss"].isna().all()


@pytest.mark.parametrize(
    ("rope", "steps"), [(0.01, (-1, 1)), (0, (0, 0)), ((0.01, np.inf), (1, 9)), ((0, 0.02), (0, 2))]
)
def test_a_discrete_difference_on_either_edge_is_in_the_rope(rope, steps):
    with pm.Model() as model:
        k = pm.DiscreteUniform("k", 55, 59, shape=2)
        pm.Normal("y", k, 1, observed=[58, 57.0])
        pm.Deterministic("rate", k / 100)
    base, arm = (special.softmax(-((np.arange(55, 60) - y) ** 2) / 2) for y in (58, 57))
    apart = np.arange(5)[:, None] - np.arange(5)
    truth = np.outer(arm, base)[(steps[0] <= apart) & (apart <= steps[1])].sum()
    table = bl.solve(model).contrast("rate", 0, rope)
    assert table["probability_in_rope"].item() == pytest.approx(truth, abs=table.attrs["error"])
    assert table["probability_greater"].item() == pytest.approx(np.outer(arm, base)[apart > 0].sum(), abs=0.005)


def test_new_groups_leave_no_doubt_about_positions_or_shapes():
    with pm.Model(coords={"arm": ["B", "C"]}) as model:
        p = pm.Beta("p", 1, 1, dims="arm")
        pm.Binomial("y", 10, p[pm.Data("which", [0, 1])], observed=[1, 5])
    exact = bl.solve(model).update(y=[3], which=["A"])
    with pytest.raises(ValueError, match="new labels have moved"):
        exact[(p[:, None] > p)[0]]
    with pytest.raises(ValueError, match=r"p has the shape \(3,\)"):
        bl.solve(model).update(y=[3], which=["D"])[p * np.array([1, 2])]


@pytest.mark.parametrize("highest", [1, 10])
def test_an_sd_that_comes_from_the_far_tail_of_an_integrated_unknown(highest):
    logs = 0.25 * stats.norm.ppf((np.arange(20) + 0.5) / 20)
    with pm.Model() as model:
        mu, sigma = pm.Normal("mu"), pm.Uniform("sigma", 0, highest)
        pm.Normal("y", mu, sigma, observed=logs)
    found = bl.solve(model)[pt.exp(mu + sigma**2 / 2)].std()

    variances = np.linspace(0.05, highest, 20001) ** 2
    precisions = 20 / variances + 1
    weights = special.softmax(-10 * np.log(variances) - logs @ logs / (2 * variances) - np.log(precisions) / 2)
    first, second = (weights @ np.exp(k**2 / (2 * precisions) + k * variances / 2) for k in (1, 2))
    assert found == pytest.approx(np.sqrt(second - first**2), rel=0.01) or (highest == 10 and np.isnan(found))


def test_a_derived_quantity_can_be_pickled_after_a_summary():
    with pm.Model() as model:
        x = pm.Normal("x", shape=2)
    exact = bl.solve(model)
    exact.summary()
    assert pickle.loads(pickle.dumps(exact[x[0] * x[1]])).cdf(0) == pytest.approx(0.5)
