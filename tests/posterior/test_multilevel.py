"""Correlated slopes, and the effects of GLMs. `oracles/structures.py` holds both to lattices of its own."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from oracle import build
from scipy import special

import bayes_lecture as bl

rng = np.random.default_rng(0)
SUBJECT, TIME = np.tile(np.arange(12), 4), np.repeat(np.arange(4.0), 12)
HEIGHT = rng.normal(1, 1, 12)[SUBJECT] + rng.normal(0.5, 0.4, 12)[SUBJECT] * TIME + rng.normal(0, 0.5, 48)


def growth(is_centred, rows=48, width=2):
    with pm.Model() as model:
        chol, _, _ = pm.LKJCholeskyCov("chol", n=width, eta=2, sd_dist=pm.Exponential.dist(1, shape=width))
        mu = pm.Normal("mu", 0, 5, shape=width)
        if is_centred:
            lines = pm.MvNormal("lines", mu, chol=chol, shape=(12, width))
        else:
            lines = pm.Deterministic("lines", mu + pt.dot(chol, pm.Normal("z", shape=(width, 12))).T)
        subject, time = pm.Data("subject", SUBJECT[:rows]), pm.Data("time", TIME[:rows])
        pm.Normal("y", lines[subject, 0] + lines[subject, 1] * time, pm.HalfNormal("sigma"), observed=HEIGHT[:rows])
    return model


@pytest.fixture(scope="module")
def centred():
    return bl.solve(growth(is_centred=True))


def test_both_forms_of_correlated_slopes_have_one_posterior(centred):
    other = bl.solve(growth(is_centred=False))
    assert "cubature over chol and sigma" in repr(other)
    assert other.log_evidence == pytest.approx(centred.log_evidence, abs=other.error)
    assert other["lines"].std() == pytest.approx(centred["lines"].std(), rel=2 * other.error)
    ours, theirs = (x.predictive("y", subject=[3], time=[5.0]) for x in (centred, other))
    assert ours.cdf(theirs.ppf(0.2)) == pytest.approx(0.2, abs=other.error)
    assert bl.check(centred, other.draw(random_seed=0).posterior.to_dataset().drop_vars("z")).verdict == "pass"


@pytest.mark.parametrize("is_centred", [True, False])
def test_correlated_slopes_take_new_rows_and_are_stored(centred, is_centred, tmp_path):
    exact = bl.solve(growth(is_centred, rows=36), tolerance=0.05).update(
        subject=SUBJECT[36:], time=TIME[36:], y=HEIGHT[36:]
    )
    exact.save(tmp_path / "stored.json")
    again = bl.load(tmp_path / "stored.json", growth(is_centred, rows=36))
    assert again.log_evidence == pytest.approx(centred.log_evidence, abs=again.error + centred.error)


@pytest.mark.parametrize("is_centred", [True, False])
def test_a_refusal_counts_only_what_must_be_integrated(is_centred):
    with pytest.raises(bl.NoExactSolution, match=r"needs chol, sigma \(22 numbers\)"):
        bl.solve(growth(is_centred, width=6))


def test_a_glms_short_formula_agrees_with_the_density_as_written():
    """With an exposure of zero, and an effect that is a slope."""
    rng = np.random.default_rng(1)
    counts, exposure = np.append(0, rng.poisson(3, 47)), np.append(0, rng.uniform(0.5, 2, 47))

    def body(spelled):
        eta = pm.Normal("level") + pm.Normal("slope", 0, pm.HalfNormal("spread"), shape=12)[SUBJECT] * (TIME - 1)
        pm.Poisson("y", exposure * pt.exp(spelled(eta)), observed=counts)

    spellings = pt.as_tensor, lambda eta: pt.maximum(eta, -1e9)
    short, written = (bl.solve(build(lambda x=x: body(x)), tolerance=0.02) for x in spellings)
    assert short.log_evidence == pytest.approx(written.log_evidence, abs=1e-3)


def test_a_guard_against_rounding_leaves_the_logistic_as_it_is():
    """Bambi's link is written so. One group has no failures, so a vast spread is not ruled out by it."""
    rng = np.random.default_rng(2)
    y = rng.binomial(1, special.expit(rng.normal(0, 3, 12)[SUBJECT])) | (SUBJECT == 0)

    def body(is_guarded):
        p = pt.sigmoid(pm.Normal("level") + (pm.HalfCauchy("spread", 2) * pm.Normal("z", shape=12))[SUBJECT])
        pm.Bernoulli("y", pt.switch(pt.eq(p, 1), 1 - 2e-16, p) if is_guarded else p, observed=y)

    guarded, plain = (bl.solve(build(lambda x=x: body(x)), tolerance=0.02) for x in (True, False))
    assert "quadrature over each z" in repr(guarded)
    assert guarded.log_evidence == plain.log_evidence
