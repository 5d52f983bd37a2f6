"""The quick routes to the quantiles, modes and left-out rows of many groups, against plain ones."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import stats

import bayes_lecture as bl
from bayes_lecture.distributions import Beta, Gamma, Mixture, Normal
from bayes_lecture.distributions.bisection import first_float
from bayes_lecture.models import coin, gaussian, uniform
from bayes_lecture.quadrature.node_mixture import NodeMixture

RNG = np.random.default_rng(0)


class FromFirstNode(NodeMixture):
    def __init__(self, flat, weights):
        super().__init__(flat, weights[:, None], np.zeros(flat.shape[1], int))

    def _guess(self, q, elements):
        return self._from_node(0 * elements, q, elements)


@pytest.mark.parametrize("secants", [1, 10])
@pytest.mark.parametrize(
    "flat",
    [
        Normal(RNG.normal(0, 30, (6, 3)), RNG.lognormal(0, 2, (6, 3))),
        Gamma(RNG.uniform(1, 3, (6, 3)), RNG.lognormal(0, 1, (6, 3))),
        Beta(RNG.uniform(1, 50, (6, 3)), RNG.uniform(1, 3, (6, 3))),
    ],
    ids=["far apart", "skewed", "bounded"],
)
def test_quantiles_invert_the_cdf_with_secants_or_with_brackets(flat, secants, monkeypatch):
    monkeypatch.setattr("bayes_lecture.distributions.secants._MOST_SECANTS", secants)
    weights, q, elements = np.arange(1, 7) / 21, np.repeat([1e-5, 0.05, 0.5, 0.9, 0.9999], 3), np.tile([0, 1, 2], 5)
    x = FromFirstNode(flat, weights).evaluate("ppf", q, elements)
    below = weights @ flat.map_parameters(lambda array: array[:, elements]).cdf(x)
    assert stats.norm.ppf(below) == pytest.approx(stats.norm.ppf(q), abs=2e-8)


@pytest.mark.parametrize("differing_node", range(5))
def test_elements_share_their_work_only_if_they_are_alike_at_every_node(differing_node):
    means, weights = np.tile(np.arange(5.0)[:, None], 4), np.full(5, 0.2)
    means[differing_node, 2] += 1
    x, elements = np.array([1, 1, 1, 2, -np.inf, 1]), np.array([0, 1, 2, 3, 1, 3])
    found = FromFirstNode(Normal(means, 1.0), weights).evaluate("cdf", x, elements)
    assert found == pytest.approx(weights @ stats.norm.cdf(x, means[:, elements]), abs=1e-15)


@pytest.mark.parametrize("components", [3, 30])
def test_the_modes_of_a_batch_are_the_tops_of_a_fine_mesh(components):
    rng = np.random.default_rng(components)
    weights = rng.dirichlet(np.ones(components), (2, 4))
    means, sds = rng.normal(0, 2, weights.shape), rng.uniform(0.05, 1, weights.shape)
    mesh = np.linspace(-8, 8, 8001)
    heights = (weights * stats.norm.pdf(mesh[:, None, None, None], means, sds)).sum(axis=-1)
    assert Mixture(weights, Normal(means, sds)).mode() == pytest.approx(mesh[heights.argmax(axis=0)], abs=2e-3)


def test_only_the_mixture_with_two_level_peaks_has_no_mode():
    with pytest.warns(bl.UndefinedEstimateWarning):
        modes = Mixture(np.array([[0.5, 0.5], [0.4, 0.6]]), Normal(np.array([-9.0, 9]), 1.0)).mode()
    assert modes == pytest.approx([np.nan, 9], nan_ok=True)


@pytest.fixture(scope="module")
def pooled():
    return bl.solve(coin.model([0, 3, 3, 9, 5, 7], trials=10, by=list("ABCDEF"), pooled=True))


def test_labelled_points_are_matched_before_their_densities_are_vouched_for(pooled):
    points = pd.Series([0.02, 0.3, 0.3, 0.9, 0.5, 0.7], list("ABCDEF"))
    assert pooled["theta"].logpdf(points[::-1]) == pytest.approx(np.log(pooled["theta"].pdf(points.to_numpy())))


def test_a_pooled_coin_comes_up_heads_as_often_as_its_score_says():
    by = np.arange(60) % 10
    exact = bl.solve(coin.model(np.random.default_rng(0).random(60) < by / 10, by=by, pooled=True))
    scores = [exact.score(y=[1], by=[group]) for group in (0, 9)]
    assert exact.predictive("y", by=[0, 9]).logpmf(1) == pytest.approx(scores, abs=2e-6)


def test_the_largest_rows_of_all_groups_are_left_out_at_once(monkeypatch):
    monkeypatch.setattr("bayes_lecture.solution.pointwise._MOST_CLOSED_FORMS", 0)
    y = RNG.random((40, 3))
    exact = bl.solve(uniform.model(y.ravel(), by=np.arange(40).repeat(3)))
    shape, second, largest = exact["theta"].alpha - 1, *np.sort(y)[:, 1:].T
    found = exact.loo().elpd_i.values.reshape(y.shape)[np.arange(40), y.argmax(axis=1)]
    assert np.exp(found) == pytest.approx(shape / (shape + 1) * second**shape / largest ** (shape + 1))


def test_a_row_left_out_under_jeffreys_prior_equals_its_score_without_it():
    by = np.arange(48) % 12
    y = np.random.default_rng(0).normal(by / 4)
    found = bl.solve(gaussian.model(y, by=by, pooled=True)).loo().elpd_i.values
    without = bl.solve(gaussian.model(y[:-1], by=by[:-1], pooled=True))
    assert found[-1] == pytest.approx(without.score(y=y[-1:], by=by[-1:]), abs=2e-6)


@pytest.mark.parametrize("q", [1e-4, 0.01, 0.055, 0.5])
def test_a_quantile_may_lie_far_closer_to_zero_than_the_typical_components_does(q):
    shapes, weights = np.array([2.0, 0.02]), np.array([0.7, 0.3])
    mixture = FromFirstNode(Gamma(shapes[:, None], np.ones((2, 1))), weights)
    found = mixture.evaluate("ppf", np.array([q]), np.array([0]))
    assert weights @ stats.gamma.cdf(found, shapes) == pytest.approx(q, rel=1e-6)


def test_the_interval_of_a_rate_without_events_under_a_learned_shape():
    counts = np.array([0, 0, 0, 3])
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("rate", pm.Exponential("shape", 1), 1, shape=4), observed=counts)
    shapes = np.exp(np.arange(-25, 4, 0.02))
    weights = shapes * np.exp(-shapes) * stats.nbinom.pmf(counts, shapes[:, None], 0.5).prod(axis=1)
    q = np.array([0.001, 0.005, 0.025])
    found = bl.solve(model)[model["rate"][0]].ppf(q)
    assert np.average(stats.gamma.cdf(2 * found[:, None], shapes), 1, weights) == pytest.approx(q, abs=1e-6)


def test_bisection_finds_the_very_float_on_either_side_of_zero():
    wanted = np.array([-1e300, -3.0, -1e-320, 0, 5e-324, 1e-200, 0.1, 1e308, np.inf])
    ends = np.full(len(wanted), np.inf)
    assert first_float(lambda x: x >= wanted, -ends, ends).tolist() == wanted.tolist()
