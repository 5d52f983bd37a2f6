"""Log densities far out, where a probability rounds to 0 or 1, against arithmetic with 2,000 digits."""

import mpmath as mp
import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest

from bayes_lecture.model.graph.expression import Evaluator
from bayes_lecture.model.graph.read import describe


def sigmoid(z):
    return 1 / (1 + mp.exp(-z))


LINKS = {
    "sigmoid": (pm.math.sigmoid, sigmoid),
    "written out": (lambda z: 1 / (1 + pt.exp(-z)), sigmoid),
    "as a power": (lambda z: (1 + pt.exp(-z)) ** -1, sigmoid),
    "odds": (lambda z: pt.exp(2 * z) / (1 + pt.exp(2 * z)), lambda z: sigmoid(2 * z)),
    "two strengths": (lambda z: pt.exp(z) / (pt.exp(-z) + pt.exp(z)), lambda z: sigmoid(2 * z)),
    "tanh": (lambda z: (1 + pt.tanh(z)) / 2, lambda z: sigmoid(2 * z)),
    "probit": (pm.math.invprobit, mp.ncdf),
    "erf": (lambda z: 0.5 + 0.5 * pt.erf(z / np.sqrt(2)), mp.ncdf),
    "cloglog": (lambda z: 1 - pt.exp(-pt.exp(z / 10)), lambda z: -mp.expm1(-mp.exp(z / 10))),
    "expm1": (lambda z: -pt.expm1(-pt.exp(z / 10)), lambda z: -mp.expm1(-mp.exp(z / 10))),
    "guessing": (lambda z: 0.25 + 0.75 * pm.math.sigmoid(z), lambda z: 0.25 + 0.75 * sigmoid(z)),
    "a product": (lambda z: pm.math.sigmoid(z) * pm.math.sigmoid(2 * z), lambda z: sigmoid(z) * sigmoid(2 * z)),
    "a power": (lambda z: pm.math.sigmoid(z) ** 3, lambda z: sigmoid(z) ** 3),
    "picked": (lambda z: pm.math.sigmoid(pt.stack([z, -z]))[1], lambda z: sigmoid(-z)),
    "a difference": (lambda z: pm.math.sigmoid(z) - pm.math.sigmoid(z - 1), lambda z: sigmoid(z) - sigmoid(z - 1)),
}
POINTS = np.array([-70.0, -40, -3, 0.2, 9, 40, 70])


def log_density(likelihood, y):
    with pm.Model() as model:
        likelihood(pm.Normal("z"), y)
    expression = describe(model).source.log_density("y", 0)
    return Evaluator({"z": POINTS, "y": np.array(y)}, frozenset("z"))(expression)


@pytest.mark.parametrize("y", [0, 1])
@pytest.mark.parametrize(("link", "exactly"), LINKS.values(), ids=LINKS)
def test_a_link_keeps_its_digits(link, exactly, y):
    with mp.workdps(2000):
        expected = [float(mp.log(exactly(mp.mpf(z)) if y else 1 - exactly(mp.mpf(z)))) for z in POINTS]
    found = log_density(lambda z, y: pm.Bernoulli("y", link(z), observed=y), y)
    np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-14)


DENSITIES = {
    "ordered logistic": (
        lambda z, y: pm.OrderedLogistic("y", z, [0.0, 1.0], compute_p=False, observed=y),
        lambda z: sigmoid(z) - sigmoid(z - 1),
    ),
    "softmax": (
        lambda z, y: pm.Categorical("y", logit_p=z * np.array([0, 20, 40]), observed=y),
        lambda z: 1 / (1 + mp.exp(20 * z) + mp.exp(-20 * z)),
    ),
    "zero-inflated": (
        lambda z, y: pm.ZeroInflatedBinomial("y", 1 - pm.math.sigmoid(z), 1, 0.5, observed=y),
        lambda z: sigmoid(-z) / 2,
    ),
    "skew normal": (
        lambda z, y: pm.SkewNormal("y", mu=z, sigma=1, alpha=1, observed=y),
        lambda z: 2 * mp.npdf(1 - z) * mp.ncdf(1 - z),
    ),
    "censored gamma": (
        lambda z, y: pm.Censored("y", pm.Gamma.dist(2, z**2 / 10), upper=1, observed=y),
        lambda z: mp.exp(-(z**2) / 10) * (1 + z**2 / 10),
    ),
    "censored exponential": (
        lambda z, y: pm.Censored("y", pm.Exponential.dist(z**2), upper=1, observed=y),
        lambda z: mp.exp(-(z**2)),
    ),
}


@pytest.mark.parametrize(("likelihood", "exactly"), DENSITIES.values(), ids=DENSITIES)
def test_a_density_keeps_its_digits(likelihood, exactly):
    with mp.workdps(2000):
        expected = [float(mp.log(exactly(mp.mpf(z)))) for z in POINTS]
    np.testing.assert_allclose(log_density(likelihood, 1), expected, rtol=1e-11, atol=1e-14)
