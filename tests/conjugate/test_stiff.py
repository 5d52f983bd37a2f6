"""Gaussian models whose sds lie many orders apart, against the normal equations in 200 digits."""

import mpmath
import numpy as np
import pymc as pm
import pytest
from scipy import integrate, stats

import bayes_lecture as bl

Y, SE = np.array([28, 8, -3, 7, -1, 1, 18, 12.0]), np.array([15, 10, 16, 11, 9, 11, 10, 18.0])


class Both:
    """Builds a PyMC model, and beside it the rows of the same model. A mean is a list of (slopes, name, index)."""

    def __init__(self):
        self.model, self.starts, self.rows, self.size = pm.Model(), {}, [], 0

    def _mean(self, terms, offset):
        return offset + sum(slopes * self.model[name][index] for slopes, name, index in terms)

    def _add_rows(self, terms, response, sd, count):
        for row in range(count):
            own = [(self.starts[name] + np.resize(i, count)[row], np.resize(a, count)[row]) for a, name, i in terms]
            self.rows.append((own, np.resize(response, count)[row], np.resize(sd, count)[row]))

    def unknown(self, name, size, sd, terms=(), offset=0.0):
        self.starts[name], self.size = self.size, self.size + size
        with self.model:
            if sd is None:
                pm.Flat(name, shape=size)
                return
            pm.Normal(name, self._mean(terms, offset), sd, shape=size)
        self._add_rows([*terms, (-1.0, name, np.arange(size))], -offset, sd, size)

    def walk(self, name, size, sd, start):
        self.starts[name], self.size = self.size, self.size + size
        with self.model:
            pm.GaussianRandomWalk(name, 0, np.float64(sd), init_dist=pm.Normal.dist(start, 5), shape=size)
        self._add_rows([(1.0, name, 0)], start, 5.0, 1)
        self._add_rows([(1.0, name, np.arange(1, size)), (-1.0, name, np.arange(size - 1))], 0.0, sd, size - 1)

    def observe(self, terms, y, sd):
        with self.model:
            pm.Normal("y", self._mean(terms, 0.0), sd, observed=y)
        self._add_rows(terms, y, sd, len(y))

    @mpmath.workdps(200)
    def truth(self):
        precision, shift, squares, constant = mpmath.zeros(self.size), mpmath.zeros(self.size, 1), 0, 0
        for terms, response, sd in self.rows:
            weight = mpmath.mpf(float(sd)) ** -2
            for i, a in terms:
                shift[int(i)] += weight * float(a) * float(response)
                for j, b in terms:
                    precision[int(i), int(j)] += weight * float(a) * float(b)
            squares += weight * mpmath.mpf(float(response)) ** 2
            constant += mpmath.log(weight / (2 * mpmath.pi)) / 2
        cov = precision**-1
        mean = cov * shift
        volume = self.size * mpmath.log(2 * mpmath.pi) - mpmath.log(mpmath.det(precision))
        evidence = constant + (volume - squares + (shift.T * mean)[0]) / 2
        sds = [mpmath.sqrt(cov[i, i]) for i in range(self.size)]
        return np.array(list(mean), float), np.array(sds, float), float(evidence)


def data(size, level):
    return level + np.resize(Y, size) + np.arange(size) / 7, np.resize(SE, size)


def hierarchy(size, top_sd=5.0):
    def build(m, tau, level):
        m.unknown("mu", 1, top_sd, offset=level)
        m.unknown("theta", size, tau, [(1.0, "mu", 0)])
        m.observe([(1.0, "theta", np.arange(size))], *data(size, level))

    return build


def nested(size):
    def build(m, tau, level):
        m.unknown("mu", 1, 5.0, offset=level)
        m.unknown("b", 2, 3.0)
        x = np.arange(size)
        m.unknown("theta", size, tau, [(1.0, "mu", 0), (x < 2, "b", 0), (x / 3, "b", 1)])
        m.unknown("leaf", size, 3 * tau**0.5, [(0.3, "theta", x // 2)], 0.7 * level)
        m.observe([(1.0, "leaf", x)], *data(size, level))

    return build


def walk(m, tau, level):
    m.unknown("b", 1, 2.0)
    m.walk("theta", 36, tau, level)
    m.observe([(1.0, "theta", np.arange(36)), (np.sin(np.arange(36)), "b", 0)], *data(36, level))


def pinned(m, tau, level):
    m.unknown("b", 7, np.array([5, tau, 1, 2, tau, 3, 4]), offset=level / 3)
    m.observe([(np.cos(np.arange(8) * k), "b", k) for k in range(7)], *data(8, 0))


def one_exact_row(m, tau, level):
    m.unknown("b", 2, 5.0, offset=np.array([level, 0]))
    y, sd = data(8, level)
    m.observe([(1.0, "b", 0), (np.arange(8) / 3, "b", 1)], y, np.where(np.arange(8) == 3, tau, sd))


def wide_effects(m, tau, level):
    m.unknown("mu", 1, 5.0, offset=level)
    m.unknown("z", 14, 1.0)
    m.observe([(1.0, "mu", 0), (1 / tau, "z", np.arange(28) % 14)], *data(28, level))


MODELS = {
    "narrow": hierarchy(3),
    "dense": hierarchy(8),
    "grouped": hierarchy(16),
    "flat": hierarchy(8, top_sd=None),
    "nested and dense": nested(4),
    "nested and grouped": nested(12),
    "banded": walk,
    "pinned": pinned,
    "one exact row": one_exact_row,
    "wide effects": wide_effects,
}


def assert_right(m, exact):
    mean, sd, evidence = m.truth()
    found_mean, found_sd = (np.concatenate([getattr(exact[x], f)() for x in m.starts]) for f in ("mean", "std"))
    np.testing.assert_array_less(np.abs(found_mean - mean), 1e-6 * sd + 1e-14 * np.abs(mean))
    np.testing.assert_allclose(found_sd, sd, rtol=1e-8)
    if not isinstance(m.model.free_RVs[0].owner.op, type(pm.Flat.rv_op)):
        assert exact.log_evidence == pytest.approx(evidence, rel=1e-12, abs=1e-6)


@pytest.mark.parametrize(("tau", "level"), [(1e-8, 1e6), (1e-12, 0.0), (1e-30, 1e6)])
@pytest.mark.parametrize("name", MODELS)
def test_a_tiny_known_sd(name, tau, level):
    m = Both()
    MODELS[name](m, tau, level)
    assert_right(m, bl.solve(m.model))


@pytest.mark.parametrize("tau", [1e-6, 1e-13, 1e-30])
@pytest.mark.parametrize("in_a_chain", [False, True])
def test_heavy_rows_that_repeat_each_other_are_right_or_refused(in_a_chain, tau):
    m, steps = Both(), np.arange(34)
    sd = np.where(steps % 5 == 1, tau, 9.0)
    if in_a_chain:
        m.walk("theta", 36, tau, 10.0)
        m.observe([(1.0, "theta", steps), (-1.0 * (sd < 1), "theta", steps + 2)], data(34, 0)[0] * (sd > 1), sd)
    else:
        m.unknown("b", 3, 5.0)
        x = np.where(sd < 1, steps % 2, steps / 3)
        m.observe([(1.0, "b", 0), (x, "b", 1), (x**2, "b", 2)], np.where(sd < 1, x, data(34, 0)[0]), sd)
    try:
        exact = bl.solve(m.model)
    except bl.NoExactSolution as refusal:
        assert tau < 1e-6 and "rounding would decide" in str(refusal)  # noqa: PT017, PT018
    else:
        assert_right(m, exact)


@pytest.mark.parametrize("tau", [1e-9, 1e-30])
def test_a_tiny_covariance(tau):
    with pm.Model() as model:
        theta = pm.MvNormal("theta", pm.Normal("mu", 1e6, 5) * np.ones(8), tau**2 * (np.eye(8) + 0.5))
        pm.Normal("y", theta, SE, observed=Y + 1e6)
    pooled = stats.multivariate_normal.logpdf(Y, cov=np.diag(SE**2) + 25)
    assert bl.solve(model).log_evidence == pytest.approx(pooled, abs=1e-6)


@pytest.mark.parametrize("tau", [1e-9, 1e-30])
def test_a_spike_and_a_slab(tau):
    with pm.Model() as model:
        theta = pm.NormalMixture("theta", [0.5, 0.5], [1e6 + 0.1, 1e6], [tau, 5.0], shape=8)
        pm.Normal("y", theta, SE, observed=Y + 1e6)
    densities = stats.norm.pdf(Y, 0.1, SE) + stats.norm.pdf(Y, 0, np.hypot(5, SE))
    assert bl.solve(model).log_evidence == pytest.approx(np.log(densities / 2).sum(), abs=1e-6)


def schools(tau, centred, size, repeats=1):
    with pm.Model() as model:
        sd = tau()
        group = np.arange(size * repeats) // size
        mu, sd = pm.Normal("mu", 0, 5, shape=sd.type.shape)[group], sd[group]
        theta = pm.Normal("theta", mu, sd) if centred else mu + sd * pm.Normal("z", shape=size)
        pm.Normal("y", theta, np.resize(SE, len(group)), observed=np.resize(Y, len(group)))
    return bl.solve(model)


@pytest.mark.parametrize(
    ("tau", "size"),
    [
        (lambda: pm.Gamma("tau", 0.3, 0.1, shape=1), 8),
        (lambda: pm.LogNormal("tau", 0, 10, shape=1), 8),
        (lambda: pm.HalfCauchy("tau", 5, shape=1), 20),
    ],
)
def test_an_unknown_sd_near_zero(tau, size):
    centred, other = schools(tau, True, size), schools(tau, False, size)
    assert centred.method == "quadrature"
    assert centred.log_evidence == pytest.approx(other.log_evidence, abs=1e-6)
    near_zero = [[0], [1e-40], [1e-14], [1e-9]]
    np.testing.assert_allclose(centred["tau"].pdf(near_zero), other["tau"].pdf(near_zero), rtol=1e-6)


def test_an_unknown_sd_in_each_group():
    each = schools(lambda: pm.HalfNormal("tau", 5, shape=4), True, 8, repeats=4)
    one = schools(lambda: pm.HalfNormal("tau", 5, shape=1), False, 8)
    assert each.log_evidence == pytest.approx(4 * one.log_evidence, abs=1e-6)
    np.testing.assert_allclose(each["tau"].pdf(0), one["tau"].pdf(0)[0], rtol=1e-6)


@pytest.mark.parametrize("ratio", [1e-9, 1e-30])
@pytest.mark.parametrize("unit", [1e-12, 1.0])
def test_an_unknown_noise_level(ratio, unit):
    def solved(centred):
        with pm.Model() as model:
            sd = pm.math.sqrt(pm.InverseGamma("variance", 2, 100 * unit**2))
            mu = pm.Normal("mu", 1e6 * unit, sd)
            theta = pm.Normal("theta", mu, ratio * sd, shape=8) if centred else mu
            pm.Normal("y", theta, sd, observed=(Y + 1e6) * unit)
        return bl.solve(model)

    centred, pooled = solved(True), solved(False)
    assert centred["variance"].mean() == pytest.approx(pooled["variance"].mean(), rel=1e-8, abs=0)
    assert centred.log_evidence == pytest.approx(pooled.log_evidence, abs=1e-7)


@pytest.mark.parametrize("sd", [1.0, 1e-5])
def test_collinear_columns_are_not_taken_for_stiff_rows(sd):
    rng = np.random.default_rng(0)
    x, y = np.eye(7)[rng.integers(7, size=200)], rng.normal(size=200)

    def model(rows, sds):
        with pm.Model() as model:
            mean = pm.Normal("a") + pm.Data("x", x[:rows]) @ pm.Normal("b", shape=7)
            pm.Normal("y", mean, pm.Data("sd", sds), observed=y[:rows])
        return model

    updated = bl.solve(model(199, np.ones(199))).update(x=x[199:], y=y[199:], sd=[sd])
    whole = bl.solve(model(200, np.append(np.ones(199), sd)))
    np.testing.assert_allclose(updated["b"].mean(), whole["b"].mean(), atol=1e-8)
    assert updated.log_evidence == pytest.approx(whole.log_evidence, abs=1e-7)


def test_weights_whose_squares_overflow_at_a_far_node_are_not_refused():
    x, y = np.arange(5.0), np.array([1.0, 2, 0, 3, 9])
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("a", 0, 3), pm.math.exp(pm.Normal("b") * x), observed=y)

    def joint(b):
        cov = 9 + np.diag(np.exp(2 * b * x))
        return stats.norm.pdf(b) * np.exp(
            -(np.linalg.slogdet(2 * np.pi * cov).logabsdet + y @ np.linalg.solve(cov, y)) / 2
        )

    assert bl.solve(model).log_evidence == pytest.approx(np.log(integrate.quad(joint, -1, 6, epsabs=0)[0]), abs=1e-6)
