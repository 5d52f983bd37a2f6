"""The sampler is not blamed for an interrupt, nor for a fault of the integral."""

import signal
from dataclasses import replace

import numpy as np
import pymc as pm
import pytest

import bayes_lecture as bl
from bayes_lecture.models import coin
from bayes_lecture.posterior import outer_density

pytestmark = pytest.mark.usefixtures("mixtures_by_quadrature")

FAR = 40.0


def two_modes(weight, size, log_evidence):
    """A prior and so a posterior with a share `weight` of its mass far away, and right draws from it."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4, 1000)) + FAR * (rng.random((4, 1000)) < weight)
    with pm.Model() as model:
        own = pm.NormalMixture("x", [1 - weight, weight], [0, FAR], 1)
        pm.Exponential("scales the evidence", np.exp(log_evidence), observed=0.0)
        if size == 2:
            pm.Laplace("z", own, 0.5)
    return model, {"x": x} | ({"z": rng.laplace(x, 0.5)} if size == 2 else {})


def solved_without_the_far_mode(model, monkeypatch):
    """The density is hidden while the integral is found, as it is from a search that never goes there."""
    right, hiding = outer_density.Integral, [True]

    def crippled(integrand):
        def seen(x):
            hidden = np.maximum(x[:, 0] - FAR / 4, 0) ** 3 if hiding else 0
            return integrand.log_density(x) - hidden

        return right(replace(integrand, log_density=seen))

    with monkeypatch.context() as patch:
        patch.setattr(outer_density, "Integral", crippled)
        exact = bl.solve(model)
    assert exact["x"].sf(FAR / 2) < 1e-9
    hiding.clear()
    return exact


@pytest.mark.parametrize(("weight", "size"), [(1 - 1e-12, 1), (0.5, 1), (0.05, 1), (0.3, 2)])
def test_draws_that_find_what_the_integral_missed_are_not_blamed(monkeypatch, weight, size):
    model, draws = two_modes(weight, size, -300)
    report = bl.check(solved_without_the_far_mode(model, monkeypatch), draws)
    assert report.verdict == "inconclusive"
    assert "the integral missed, near x" in report.reasons[0]
    assert set(report.table["verdict"]) == {"inconclusive"}
    assert np.isnan(report.p_value)


@pytest.mark.parametrize("fault", [lambda x: x + 20, lambda x: x / 1000, lambda x: x % 7, lambda x: x + FAR * (x < 0)])
def test_wrong_draws_against_a_right_integral_still_fail(fault):
    model, draws = two_modes(0.3, 1, 300)
    assert bl.check(model, draws)
    assert bl.check(model, {"x": fault(draws["x"])}).verdict == "fail"


def test_so_do_draws_that_crowd_into_an_infinite_density():
    with pm.Model() as model:
        pm.Weibull("x", 0.5, 1)
    assert bl.check(model, {"x": 1e-12 * np.random.default_rng(0).weibull(0.5, (4, 1000))}).verdict == "fail"


def interrupted(*arguments, **options):
    """As PyMC and nutpie do, it answers Ctrl-C with the draws that it has."""
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        return {"theta": np.full((4, 100), np.nan)}


def test_an_interrupt_is_an_interrupt(monkeypatch):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    monkeypatch.setattr(pm, "sample", interrupted)
    with pm.Model() as model:
        pm.Weibull("theta", 2, 1)
    with pytest.raises(KeyboardInterrupt):
        bl.check(model)
    with pytest.raises(KeyboardInterrupt):
        bl.calibrate(coin.example(), interrupted, 2)
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


def test_the_draws_of_an_interrupted_run_are_not_judged():
    tree = bl.sample(coin.example(), random_seed=0)
    tree["posterior"]["theta"].values[3, 400:] = np.nan
    assert bl.check(coin.example(), tree).verdict == "fail"
    tree["sample_stats"]["step_size"].values[3, 400:] = np.nan
    tree["sample_stats"]["n_steps"].values[3, 400:] = 0
    with pytest.raises(ValueError, match="interrupted, and 600 of the 4,000"):
        bl.check(coin.example(), tree)
