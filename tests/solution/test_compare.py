"""`compare` never holds a probability against a density."""

import numpy as np
import pymc as pm
import pytest
from oracle import build

import bayes_lecture as bl

Y = np.array([1, 2, 3, 3, 3, 0.5])
WITH_ZEROS = np.array([0, 0, 1.5, 2])


def censored(upper, unit=1.0):
    return build(
        lambda: pm.Censored(
            "y", pm.Normal.dist(pm.Normal("mu", 0, 5 * unit), unit), upper=np.multiply(upper, unit), observed=Y * unit
        )
    )


def normal(y=Y, unit=1.0):
    return build(lambda: pm.Normal("y", pm.Normal("mu", 0, 2 * unit), unit, observed=y * unit))


def custom(**how):
    return build(lambda: pm.CustomDist("y", pm.Gamma("lam", 2, 2), observed=Y, **how))


def hurdle(y):
    return build(lambda: pm.HurdleGamma("y", pm.Beta("psi", 1, 1), 2, 1, observed=y))


def spiked():
    parts = [pm.DiracDelta.dist(0.0), pm.Normal.dist(pm.Normal("mu"))]
    pm.Mixture("y", [0.5, 0.5], parts, observed=WITH_ZEROS)


def stacked():
    parts = pm.Censored.dist(pm.Normal.dist(pm.Normal("mu") + np.arange(2)), upper=[3, 10])
    pm.Mixture("y", [0.5, 0.5], parts, observed=Y)


@pytest.mark.parametrize(
    "pair",
    [
        lambda: (censored(3), censored(10)),
        lambda: (censored(3), censored([3, 3, 3, 3, 10, 3])),
        lambda: (bl.solve(censored(4)).update(y=[4.0]), bl.solve(censored(10)).update(y=[4.0])),
        lambda: (hurdle(WITH_ZEROS), normal(WITH_ZEROS)),
        lambda: (build(spiked), normal(WITH_ZEROS)),
        lambda: (build(stacked), normal()),
        lambda: (custom(logp=lambda y, lam: (y < 3) * pm.math.log(lam) - lam * y), normal()),
        lambda: (custom(logp=lambda y, lam: (Y < 3) * pm.math.log(lam) - lam * y), normal()),
        lambda: (custom(dist=lambda lam, size: pm.Normal.dist(lam, size=size).clip(-9, 3)), normal()),
    ],
)
def test_a_probability_against_a_density_is_refused(pair):
    with pytest.raises(ValueError, match=r"a probability (and )?where"):
        bl.compare(dict(zip("ab", pair(), strict=True)))


def test_a_bound_that_no_value_reaches_leaves_a_bayes_factor_without_units():
    metres, millimetres = (bl.compare({"a": censored(10, unit), "b": normal(unit=unit)}) for unit in (1.0, 1e3))
    assert metres["bayes_factor"].tolist() == pytest.approx(millimetres["bayes_factor"].tolist(), rel=1e-5)
    assert metres["bayes_factor"].min() < 0.9


def test_models_that_agree_on_their_atoms_are_compared():
    null = build(lambda: pm.Censored("y", pm.Exponential.dist(1), upper=3, observed=Y))
    assert bl.compare({"a": censored(3), "b": null})["log_evidence"]["b"] == pytest.approx(-Y.sum())
    assert len(bl.compare({"a": hurdle(WITH_ZEROS), "b": build(spiked)})) == 2


def test_a_custom_density_is_compared():
    own = custom(logp=lambda y, lam: pm.math.log(lam) - lam * y)
    pymcs = build(lambda: pm.Exponential("y", pm.Gamma("lam", 2, 2), observed=Y))
    assert bl.compare({"a": own, "b": pymcs})["probability"].tolist() == pytest.approx([0.5, 0.5], abs=1e-5)
