"""Pooled groups against grids over what they share."""

import numpy as np
import pytest
from scipy import special, stats

import bayes_lecture as bl
from bayes_lecture.models import coin, gaussian, poisson

COUNTS, SIZES, LABELS = np.array([0, 3, 9, 14, 1]), np.array([5, 20, 30, 25, 2]), list("abcde")


def nodes(low, high, count=200):
    x, weights = special.roots_legendre(count)
    return low + (high - low) * (x + 1) / 2, weights * (high - low) / 2


def assert_agrees(exact, name, weights, means):
    """`weights` are prior × likelihood × area at each node, and `means` each group's conditional mean there."""
    assert exact.log_evidence == pytest.approx(np.log(weights.sum()), abs=1e-5)
    np.testing.assert_allclose(exact[name].mean(), np.tensordot(weights, means, weights.ndim) / weights.sum(), 1e-5)


def test_coins():
    (x, dx), (u, du) = nodes(0, 1), nodes(-8, 14)
    overall, strength = x[:, None, None], np.exp(u)[None, :, None]
    a, b = overall * strength, (1 - overall) * strength
    log_likelihood = np.log(special.comb(SIZES, COUNTS) * special.poch(a, COUNTS) / special.poch(a + b, COUNTS))
    log_likelihood += np.log(special.poch(b, SIZES - COUNTS) / special.poch(a + b + COUNTS, SIZES - COUNTS))
    prior = np.outer(stats.beta.pdf(x, 2, 3) * dx, stats.norm.pdf(u, 3, 1.5) * du)
    weights = np.exp(log_likelihood.sum(axis=-1)) * prior
    start = bl.solve(coin.model(COUNTS[:2], 2, 3, SIZES[:2], by=LABELS[:2], pooled=True))
    exact = start.update(y=COUNTS[2:], trials=SIZES[2:], by=LABELS[2:])
    assert_agrees(exact, "theta", weights, (a + COUNTS) / (a + b + SIZES))
    # A group that has not been seen is expected to be like the others.
    expected = (weights.sum(axis=1) @ x) / weights.sum()
    assert exact.predictive("y", trials=1, by="new").mean() == pytest.approx(expected, rel=1e-5)
    assert exact.score(y=[1], trials=1, by="new") == pytest.approx(np.log(expected), abs=1e-5)


def test_rates():
    (log_overall, du), (log_strength, ds) = nodes(-8, 16, 400), nodes(-10, 13)
    shape = 1 + np.exp(log_strength)[None, :, None]
    rate = shape / np.exp(log_overall)[:, None, None]
    likelihood = stats.nbinom.pmf(COUNTS, shape, rate / (rate + SIZES)).prod(axis=-1)
    weights = likelihood * np.outer(stats.norm.pdf(log_overall, 0, 5) * du, stats.norm.pdf(log_strength, 1.5, 1.5) * ds)
    exact = bl.solve(poisson.model(COUNTS, exposure=SIZES, by=LABELS, pooled=True))
    assert_agrees(exact, "rate", weights, (shape + COUNTS) / (rate + SIZES))


def test_means():
    y, member = np.array([1.2, 0.4, 2.9, 3.8, 3.1, -0.5]), np.eye(3)[[0, 0, 1, 1, 1, 2]]
    # The log of σ² / spread² is Normal(1, 2.5), whatever σ is.
    u, du = nodes(-14, 18, 150)
    weights, means = [], []
    for strength in np.exp(u):
        of_means = 1 / 0.5 + np.eye(3) / strength
        of_rows = member @ of_means @ member.T + np.eye(6)
        weights.append(stats.multivariate_t(np.ones(6), 3 / 2 * of_rows, df=4).pdf(y))
        means.append(1 + of_means @ member.T @ np.linalg.solve(of_rows, y - 1))
    start = bl.solve(gaussian.model(y[2:5], 1, 0.5, 2, 3, by=list("bbb"), pooled=True))
    exact = start.update(y=y[[5, 0, 1]], by=list("caa"))
    assert_agrees(exact, "mu", np.array(weights) * stats.norm.pdf(u, 1, 2.5) * du, np.array(means))


def test_the_identity_holds_after_groups_were_added():
    exact = bl.solve(coin.model([], trials=[], by=[], pooled=True)).update(y=COUNTS, trials=SIZES, by=LABELS[::-1])
    assert bl.check(exact, exact.draw(random_seed=0))


def test_means_under_the_default_prior_in_any_units():
    y, member = np.array([1.2, 0.4, 2.9, 3.8, 3.1, -0.5]), np.eye(3)[[0, 0, 1, 1, 1, 2]]
    u, du = nodes(-14, 18, 150)
    weights, means = [], []
    for strength in np.exp(u):
        precision = np.linalg.inv(member @ member.T / strength + np.eye(6))
        overall = (precision @ y).sum() / precision.sum()
        squares = (y - overall) @ precision @ (y - overall)
        weights.append(np.sqrt(np.linalg.det(precision) / precision.sum() / squares**5))
        means.append(overall + member.T @ precision @ (y - overall) / strength)
    expected = np.average(means, axis=0, weights=weights * stats.norm.pdf(u, 1, 2.5) * du)
    exact = bl.solve(gaussian.model(5e4 + 1e3 * y, by=list("aabbbc"), pooled=True))
    np.testing.assert_allclose((exact["mu"].mean() - 5e4) / 1e3, expected, atol=1e-5)


@pytest.mark.parametrize("lecture", [coin, gaussian, poisson])
def test_pooling_needs_groups(lecture):
    with pytest.raises(ValueError, match="needs groups"):
        lecture.model([0, 1], pooled=True)


def test_a_group_of_one_row_has_a_finite_mean():
    y, by = np.array([1, 3, 2, 7, 5]), list("aabcc")
    rising, falling = (bl.solve(gaussian.model(sign * y, by=by, pooled=True))["mu"] for sign in (1, -1))
    assert np.all((rising.mean() > 1) & (rising.mean() < 7))
    np.testing.assert_allclose(falling.mean(), -rising.mean(), atol=1e-5)


def test_a_difference_of_groups_that_has_an_sd_has_a_mean():
    model = gaussian.model([1, 4, 2, 7, 1.5], by=list("abcda"), pooled=True)
    exact = bl.solve(model)
    first, second, *_ = exact["mu"].mean()
    assert exact[model["mu"][1] - model["mu"][0]].mean() == pytest.approx(second - first, abs=1e-5)
