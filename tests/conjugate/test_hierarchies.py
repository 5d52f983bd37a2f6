"""Unbalanced hierarchies of random shape, against the dense covariance matrix of their rows."""

import numpy as np
import pymc as pm
import pytest
from oracle import identity_gap
from scipy import integrate, stats

import bayes_lecture as bl


class Schools:
    """Pupils in classes in schools of any size, some empty, with shared slopes and perhaps each school's own."""

    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        self.count = int(rng.integers(5, 12))
        self.school = np.repeat(np.arange(self.count), rng.integers(0, rng.choice([3, 7, 16]), self.count))
        self.of_row = np.repeat(np.arange(len(self.school)), rng.integers(0, 4, len(self.school)))
        self.x, self.y = rng.normal(size=(len(self.of_row), rng.integers(1, 5))), rng.normal(3, 2, len(self.of_row))
        self.z = rng.normal(size=len(self.y)) * (seed % 2)

    def model(self, spread):
        with pm.Model() as model:
            schools = pm.Normal("schools", pm.Normal("mu", 0, 5), spread(), shape=self.count)
            mean = pm.Normal("classes", schools[self.school], 0.5, shape=len(self.school))[self.of_row]
            mean += self.x @ pm.Normal("b", 0, 2, shape=self.x.shape[1])
            if self.z.any():
                mean += self.z * pm.Normal("slopes", 0, 1, shape=self.count)[self.school[self.of_row]]
            pm.Normal("y", mean, 1, observed=self.y)
        return model

    def covariance(self, spread):
        same_school, same_class = (np.equal.outer(x, x) for x in (self.school[self.of_row], self.of_row))
        by_school = (spread**2 + np.outer(self.z, self.z)) * same_school
        return 25 + by_school + same_class / 4 + 4 * self.x @ self.x.T + np.eye(len(self.y))

    def log_evidence(self, spread):
        return stats.multivariate_normal(cov=self.covariance(spread)).logpdf(self.y)


@pytest.mark.parametrize("seed", range(20))
def test_known_spreads(seed):
    data = Schools(seed)
    exact, precision = bl.solve(model := data.model(lambda: 0.7)), np.linalg.inv(data.covariance(0.7))
    with_classes = 25 + 0.49 * np.equal.outer(data.school, data.school[data.of_row])
    with_classes += np.equal.outer(np.arange(len(data.school)), data.of_row) / 4
    for name, prior, with_rows in [("mu", 25, np.full(len(data.y), 25)), ("classes", 25.74, with_classes)]:
        np.testing.assert_allclose(exact[name].mean(), with_rows @ precision @ data.y, rtol=1e-8)
        np.testing.assert_allclose(exact[name].var(), prior - np.vecdot(with_rows @ precision, with_rows), rtol=1e-8)
    assert exact.log_evidence == pytest.approx(data.log_evidence(0.7), abs=1e-9)
    assert identity_gap(model, exact) < 1e-9


@pytest.mark.parametrize("seed", range(6))
def test_an_unknown_spread(seed):
    data = Schools(seed)
    exact = bl.solve(data.model(lambda: pm.HalfNormal("spread")))

    def moments(spread):
        density = np.exp(data.log_evidence(spread) - exact.log_evidence) * stats.halfnorm.pdf(spread)
        return density * np.array([1, spread, 25 * np.linalg.solve(data.covariance(spread), data.y).sum()])

    expected = integrate.quad_vec(moments, 0, 9)[0]
    np.testing.assert_allclose([1, exact["spread"].mean(), exact["mu"].mean()], expected, rtol=1e-6)
