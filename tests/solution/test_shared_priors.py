"""`compare` under an improper prior that every model has."""

import numpy as np
import pymc as pm
import pytest
from oracle import build
from scipy import integrate, stats

import bayes_lecture as bl
from bayes_lecture.models import coin, gaussian

# Student's sleep data: the extra hours of ten patients under two drugs.
FIRST = np.array([0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0])
SECOND = np.array([1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4])
GAINS = SECOND - FIRST
R = 2**-0.5


def jzs(t, n, nu):
    """The default t test's Bayes factor, as one integral over the variance g of the effect size."""

    def under_alternative(g):
        spread = 1 + n * g * R**2
        return spread**-0.5 * (1 + t**2 / (spread * nu)) ** (-(nu + 1) / 2) * stats.invgamma.pdf(g, 0.5, scale=0.5)

    return integrate.quad(under_alternative, 0, np.inf, epsabs=0)[0] / (1 + t**2 / nu) ** (-(nu + 1) / 2)


def scale(power=-1, constant=0.0):
    s = pm.HalfFlat("s")
    pm.Potential("jeffreys", power * pm.math.log(s) + constant)
    return s


def null(sd=lambda s: s, **prior):
    return build(lambda: pm.Normal("y", 0, sd(scale(**prior)), observed=GAINS))


def alternative():
    with pm.Model() as model:
        s = scale()
        pm.Normal("y", pm.Cauchy("delta", 0, R) * s, s, observed=GAINS)
    return model


def odds(table):
    return table["bayes_factor"].iloc[1] / table["bayes_factor"].iloc[0]


def test_the_paired_t_test():
    table = bl.compare({"none": null(constant=3.0), "some": alternative()})
    assert odds(table) == pytest.approx(jzs(stats.ttest_1samp(GAINS, 0).statistic, 10, 9), rel=1e-5)
    assert table["log_evidence"].isna().all()


def two_samples(has_effect, unit=1.0):
    with pm.Model() as model:
        mu, s = unit * pm.Flat("mu"), pm.math.exp(pm.Flat("log_s"))
        half = pm.Normal("gap", 0, R * s * pm.InverseGamma("g", 0.5, 0.5) ** 0.5) / 2 if has_effect else 0
        pm.Normal("first", mu - half, s, observed=FIRST)
        pm.Normal("second", mu + half, s, observed=SECOND)
    return model


def test_the_t_test_of_two_samples():
    table = bl.compare({"none": two_samples(False), "some": two_samples(True)})
    assert odds(table) == pytest.approx(jzs(stats.ttest_ind(FIRST, SECOND).statistic, 5, 18), rel=1e-5)


def test_an_updated_solution_is_compared_where_no_input_hides_its_meaning():
    some = bl.solve(gaussian.model(GAINS[:4], kappa0=1)).update(y=GAINS[4:])
    assert odds(bl.compare({"a": gaussian.model(GAINS, kappa0=1), "b": some})) == pytest.approx(1)


def weighted(w):
    model = build(lambda: pm.Normal("y", 0, scale() * pm.Data("w", np.ones(4)), observed=GAINS[:4]))
    return bl.solve(model).update(y=GAINS[4:], w=w)


def slope(x, y=(1.0, 4.0, 2.0)):
    return build(lambda: pm.Normal("y", pm.Flat("b") * np.array(x), 1, observed=np.array(y)))


def test_rows_may_come_in_another_order():
    assert odds(bl.compare({"a": slope([1, 2, 3]), "b": slope([3, 2, 1], [2.0, 4.0, 1.0])})) == pytest.approx(1)


@pytest.mark.parametrize(
    ("pair", "message"),
    [
        (lambda: (slope([1, 2, 2], [np.nan, 1, 2]), slope([2, 1, 1], [np.nan, 1, 2])), "b is not seen"),
        (lambda: (slope([0, 0, 1]), slope([1, 1, 0])), "b is not seen"),
        (lambda: (null(), null(sd=np.sqrt)), "in the same way"),
        (lambda: (null(power=-2), null(sd=lambda s: 2 * s, power=-2)), "in the same way"),
        (lambda: (two_samples(False), two_samples(False, unit=1000.0)), "mu is not seen"),
        (lambda: (null(), build(lambda: pm.Laplace("y", 0, scale(), observed=GAINS))), "same likelihood"),
        (lambda: (weighted(1.0), weighted(2.0)), "are not kept"),
        (lambda: (null(), null(power=-2)), "differs from"),
        (lambda: (null(), build(lambda: pm.Normal("y", 0, 1, observed=GAINS))), "not every model has one on s"),
        (lambda: (gaussian.model(GAINS, kappa0=1), gaussian.model(GAINS)), "not every model has one on mu"),
        (lambda: (coin.model([1, 1], 0, 0), coin.model([1, 1], 0, 0)), "posterior of theta is improper"),
    ],
)
def test_a_constant_that_may_not_cancel_is_refused(pair, message):
    with pytest.raises(ValueError, match=message):
        bl.compare(dict(zip("ab", pair(), strict=True)))
