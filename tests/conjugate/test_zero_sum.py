"""ZeroSumNormal, against conditioning its singular covariance matrix and against PyMC's own density."""

from functools import reduce

import numpy as np
import pymc as pm
import pytest
from oracle import build, identity_gap
from scipy import special, stats

import bayes_lecture as bl


def rows(shape):
    rng = np.random.default_rng(0)
    return rng.integers(np.prod(shape), size=40), rng.normal(3, 1, 40)


def anova(shape, axes=1, sigma=lambda: 0.7, unit=lambda: 1.0):
    picked, y = rows(shape)
    with pm.Model() as model:
        sd = unit()
        effect = pm.ZeroSumNormal("effect", sd * sigma(), n_zerosum_axes=axes, shape=shape)
        pm.Deterministic("contrast", effect.ravel()[0] - effect.ravel()[1])
        pm.Normal("y", pm.Normal("mean", 0, 2 * sd) + effect.ravel()[pm.Data("cell", picked)], sd, observed=y)
    return model


@pytest.mark.parametrize(
    ("shape", "axes"), [((2,), 1), ((5,), 1), ((60,), 1), ((3, 4), 1), ((3, 4), 2), ((2, 3, 4), 2), ((2, 3, 4), 3)]
)
def test_the_posterior_is_the_conditioned_prior(shape, axes):
    centring = [np.eye(n) - (axis >= len(shape) - axes) / n for axis, n in enumerate(shape)]
    prior, (picked, y) = 0.7**2 * reduce(np.kron, centring), rows(shape)
    of_y = prior[np.ix_(picked, picked)] + 4 + np.eye(len(y))
    gain = prior[:, picked] @ np.linalg.inv(of_y)
    cov = prior - gain @ prior[picked]

    model = anova(shape, axes)
    exact = bl.solve(model)
    np.testing.assert_allclose(np.ravel(exact["effect"].mean()), gain @ y, atol=1e-12)
    np.testing.assert_allclose(np.ravel(exact["effect"].var()), np.diag(cov))
    assert exact["contrast"].var() == pytest.approx(cov[0, 0] + cov[1, 1] - 2 * cov[0, 1])
    assert exact.log_evidence == pytest.approx(stats.multivariate_normal(cov=of_y).logpdf(y))
    assert identity_gap(model, exact) < 1e-9


@pytest.mark.parametrize(
    "scales",
    [
        {"sigma": lambda: np.array([[[0.5]], [[2.0]]])},
        {"sigma": lambda: pm.HalfNormal("spread")},
        {"unit": lambda: pm.InverseGamma("variance", 3, 2) ** 0.5},
    ],
)
def test_scales_obey_bayes_identity(scales):
    assert identity_gap(anova((2, 3, 4), 2, **scales)) < 1e-8


def test_new_rows_are_predicted_scored_and_added():
    exact = bl.solve(anova((4,), unit=lambda: pm.InverseGamma("variance", 3, 2) ** 0.5))
    score = exact.score(cell=3, y=1.5)
    assert exact.predictive("y", cell=3).logpdf(1.5) == pytest.approx(score)
    assert exact.update(cell=3, y=1.5).log_evidence == pytest.approx(exact.log_evidence + score)


def test_there_is_no_density_where_the_sum_is_not_zero():
    exact = bl.solve(anova((3,)))
    assert exact.logp({"mean": 3, "effect": [1, -1, 0]}) > -np.inf
    assert exact.logp({"mean": 3, "effect": [1, -1, 1e-3]}) == -np.inf


@pytest.mark.parametrize("shape", [(2,), (3, 4)])
def test_the_check_passes_right_draws_and_fails_those_that_do_not_sum_to_zero(shape):
    model = anova(shape, len(shape))
    assert bl.check(model, bl.sample(model, random_seed=0, progressbar=False), random_seed=0).passed
    draws = bl.solve(model).draw(random_seed=0)
    draws["posterior"]["effect"] += 1e-3
    assert "does not sum to 0" in str(bl.check(model, draws, random_seed=0))


def test_a_single_element_is_refused():
    with pytest.raises(bl.NoExactSolution, match="leaves a constant"):
        bl.solve(build(lambda: pm.Normal("y", pm.ZeroSumNormal("effect", shape=(30, 1)), observed=np.ones((30, 1)))))


def _one_row_each(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Data, and the covariance of their effects at an sd of 1. The last effect has no row."""
    return np.random.default_rng(3).normal(2, 1, size), np.eye(size) - 1 / (size + 1)


@pytest.mark.parametrize("noise", [1e-10, 1e-13, 1e-14])
def test_almost_exact_rows_leave_the_evidence_its_digits(noise):
    y, covariance = _one_row_each(12)
    with pm.Model():
        effect = pm.ZeroSumNormal("effect", 1, shape=13)
        pm.Normal("y", pm.Normal("level", 0, 5) + effect[:12], noise, observed=y)
        exact = bl.solve()
    assert exact.log_evidence == pytest.approx(stats.multivariate_normal(cov=25 + covariance).logpdf(y), abs=1e-9)


def test_effects_with_one_row_each_take_an_unknown_sd_and_noise():
    y, covariance = _one_row_each(12)
    with pm.Model():
        effect = pm.ZeroSumNormal("effect", pm.HalfNormal("sd"), shape=13)
        pm.Normal("y", pm.Normal("level", 0, 5) + effect[:12], pm.HalfNormal("noise"), observed=y)
        exact = bl.solve()

    nodes, weights = special.roots_legendre(100)
    scales, weights = 3.5 * (nodes + 1), 3.5 * weights
    weights = weights * stats.halfnorm.pdf(scales)
    sd, noise = (axis[..., None, None] for axis in np.meshgrid(scales, scales))
    whole = 25 + sd**2 * covariance + noise**2 * np.eye(12)
    likelihood = np.exp(-(np.linalg.solve(whole, y) @ y + np.linalg.slogdet(2 * np.pi * whole)[1]) / 2)
    assert exact.log_evidence == pytest.approx(np.log(weights @ likelihood @ weights), abs=exact.error)
