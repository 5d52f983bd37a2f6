"""Correct draws pass, wrong ones fail in the right words, and bad ones never pass."""

import json
import re

import numpy as np
import pymc as pm
import pytest
from arviz_stats.base import array_stats
from mcmc.family_models import FAMILIES, line
from scipy import signal, special

import bayes_lecture as bl
from bayes_lecture.diagnostics.mixing import ess_and_r_hat
from bayes_lecture.models import coin, dice, multivariate_gaussian, uniform
from bayes_lecture.text.wording import percent, rounded


def normals(*shape, rho=0.4, draws=1000, chains=4, seed=0):
    """Standard Normal chains, about as autocorrelated as NUTS by default."""
    noise = np.random.default_rng(seed).normal(size=(chains, draws, *shape))
    noise[:, 1:] *= (1 - rho**2) ** 0.5
    return signal.lfilter([1], [1, -rho], noise, axis=1)


def standard_normal(*shape):
    with pm.Model():
        pm.Normal("x", shape=shape)
        return bl.solve()


def exact_draws(model, **options):
    exact = bl.solve(model)
    tree = exact.draw(random_seed=0, **options)
    return {name: tree["posterior"][name].values for name in exact}


def number_in(report, pattern):
    assert report.verdict == "fail"
    return float(re.search(pattern, report.reasons[0])[1])


@pytest.mark.parametrize("family", FAMILIES)
def test_exact_draws_pass_in_either_precision_and_as_one_chain(family):
    exact, draws = bl.solve(model := FAMILIES[family]()), exact_draws(model)
    assert bl.check(exact, draws)
    assert bl.check(exact, {name: x[:1].astype(np.float32) for name, x in draws.items()})


@pytest.mark.parametrize("family", FAMILIES)
def test_the_middle_half_of_the_posterior_fails(family):
    model = FAMILIES[family]()
    draws = exact_draws(model, chains=1, draws=4000)
    first = next(iter(draws.values()))[0].reshape(4000, -1)[:, 0]
    kept = (first > np.quantile(first, 0.25)) & (first < np.quantile(first, 0.75))
    assert bl.check(model, {name: x[:, kept] for name, x in draws.items()}).verdict == "fail"


def test_p_values_allow_for_autocorrelation():
    """At most 10 of 100 are due below 0.1, and more than 20 would be a chance of 1 in 1,000."""
    exact = standard_normal()
    p_values = [bl.check(exact, {"x": normals(rho=0.7, seed=seed)}).p_value for seed in range(100)]
    assert 0 < np.count_nonzero(np.array(p_values) < 0.1) <= 20


def test_a_shift_is_named_with_its_size():
    report = bl.check(standard_normal(), {"x": normals() - 0.3})
    assert number_in(report, r"^x is ([\d.]+) sd too low\.$") == pytest.approx(0.3, abs=0.08)


@pytest.mark.parametrize(("factor", "word"), [(1.2, "wide"), (0.8, "narrow")])
def test_a_wrong_spread_is_named_with_its_size(factor, word):
    report = bl.check(standard_normal(), {"x": factor * normals()})
    assert number_in(report, rf"^x is (\d+)% too {word}\.$") == pytest.approx(20, abs=5)


def test_cut_tails_are_named():
    report = bl.check(standard_normal(), {"x": special.ndtri(0.02 + 0.96 * special.ndtr(normals()))})
    assert number_in(report, r"misses both tails: ([\d.]+)% of the draws lie where 4% should") == 0


def test_a_wrong_correlation_is_named_with_its_size():
    x = normals(2) @ np.linalg.cholesky([[1, 0.3], [0.3, 1]]).T
    report = bl.check(standard_normal(2), {"x": x})
    assert number_in(report, r"correlation of x\[0\] and x\[1\] is about ([\d.]+) too high") == pytest.approx(
        0.3, abs=0.06
    )


def test_right_marginals_without_their_correlation_fail():
    draws = exact_draws(line())
    draws["beta"][..., 1] = draws["beta"][::-1, :, 1].copy()
    assert "given the other unknowns" in bl.check(line(), draws).reasons[0]


def test_one_group_in_fifty_is_singled_out():
    report = bl.check(standard_normal(50), {"x": normals(50) + 0.3 * (np.arange(50) == 7)})
    assert report.reasons[0].startswith("x[7] is 0.")
    assert report.table.query("verdict == 'fail'").index.tolist() == ["x[7]"]


def test_a_small_error_in_every_group_adds_up():
    report = bl.check(standard_normal(100), {"x": normals(100) + 0.02})
    assert number_in(report, r"over its elements, x is ([\d.]+) sd too high") == pytest.approx(0.02, abs=0.008)


def test_a_biased_sampler_with_a_perfect_r_hat_fails():
    with pm.Model() as model:
        pm.MvNormal("x", np.zeros(2), np.diag([1.0, 4.0]))
    report = bl.check(model, {"x": normals(2, draws=10_000) * [0.95, 1.9]})
    assert report.table["r_hat"].max() < 1.005
    assert number_in(report, r"is (\d+)% too narrow") == pytest.approx(5, abs=1)


def test_draws_that_are_far_off_fail():
    assert "far too high" in bl.check(standard_normal(), {"x": normals() + 100}).reasons[0]


def test_a_pass_says_what_it_would_have_caught():
    report = bl.check(standard_normal(), {"x": normals()})
    shift = float(re.search(r"off by ([\d.]+) sd", report.reasons[0])[1])
    caught = [not bl.check(standard_normal(), {"x": normals(seed=seed) + shift}) for seed in range(30)]
    assert report
    assert shift < 0.15
    assert sum(caught) >= 22


def test_sampling_by_itself_it_could_catch_a_twentieth_of_an_sd():
    report = bl.check(uniform.example(), random_seed=0)
    assert report
    assert float(re.search(r"off by ([\d.]+) sd", report.reasons[0])[1]) <= 0.05


def with_one(draws, value):
    draws = draws.copy()
    draws[(1, 5) + (0,) * (draws.ndim - 2)] = value
    return draws


@pytest.mark.parametrize(
    ("make", "name", "value", "words"),
    [
        (coin.example, "theta", np.nan, "theta is NaN in 1 of 4,000"),
        (coin.example, "theta", 1.0001, "outside its support"),
        (uniform.example, "theta", 8.5, "outside its support"),
        (uniform.example, "theta", np.inf, "infinite"),
        (dice.example, "theta", 0.9, "does not sum to 1"),
        (multivariate_gaussian.example, "precision", 1e-9, "positive definite"),
    ],
)
def test_one_impossible_draw_fails(make, name, value, words):
    draws = exact_draws(make())
    report = bl.check(make(), draws | {name: with_one(draws[name], value)})
    assert report.verdict == "fail"
    assert words in report.reasons[0]


def test_a_draw_that_the_likelihood_rules_out_fails_under_quadrature():
    with pm.Model() as model:
        pm.Uniform("y", 0, pm.HalfNormal("theta", 5), observed=[1.0, 3.0])
    draws = exact_draws(model)["theta"]
    assert bl.check(model, {"theta": draws})
    assert "outside its support" in bl.check(model, {"theta": with_one(draws, 2.9)}).reasons[0]


@pytest.mark.parametrize(
    ("draws", "words"),
    [
        (np.zeros((4, 1000)), "never moves"),
        (normals() * [[1], [1], [1], [0]], "never moves"),
        (0.87 * normals() + [[0.5], [0.5], [-0.5], [-0.5]], "chains disagree"),
        (normals(chains=1) + np.linspace(-1, 1, 1000), "ESS of only"),
        (normals(rho=0.88), "ESS of only"),
        (normals(chains=1, draws=20), "ESS of only"),
        (normals(draws=5), "only 20 draws"),
        (np.zeros((4, 0)), "only 0 draws"),
        (normals(chains=1000, draws=1), "as one chain"),
        (np.tile(normals(chains=1, draws=300, rho=0), (4, 1)), "move together"),
    ],
)
def test_draws_that_cannot_be_judged_are_inconclusive(draws, words):
    report = bl.check(standard_normal(), {"x": draws})
    assert report.verdict == "inconclusive"
    assert words in report.reasons[0]
    json.dumps(report.to_dict(), allow_nan=False)
    with pytest.raises(AssertionError, match=words):
        bl.testing.assert_matches_exact(standard_normal(), {"x": draws})


def test_a_clear_fault_outranks_a_low_ess():
    assert bl.check(standard_normal(), {"x": normals(rho=0.9) + 1}).verdict == "fail"


def test_copies_of_one_chain_are_not_more_evidence():
    chain = normals(chains=1) + 0.05
    assert bl.check(standard_normal(), {"x": np.tile(chain, (32, 1))}).verdict != "fail"


def test_a_tail_too_thin_to_test_must_still_be_reached():
    u = special.ndtr(normals(rho=0.9, draws=10_000))
    report = bl.check(standard_normal(), {"x": special.ndtri(0.004 + 0.996 * u)})
    assert "reaches the lowest 0.4" in report.reasons[0]


def test_a_slow_chain_that_is_short_of_a_tail_does_not_pass():
    x = normals(rho=0.97, draws=10_000)
    u = special.ndtr(x)
    thinned = np.where((u > 0.002) & (u < 0.02), special.ndtri(u + 0.015), x)
    assert bl.check(standard_normal(), {"x": x})
    assert not bl.check(standard_normal(), {"x": thinned})


@pytest.mark.parametrize(("count", "verdict"), [(5, "pass"), (100, "inconclusive")])
def test_a_few_divergences_are_only_a_note(count, verdict):
    tree = bl.sample(coin.example(), random_seed=0)
    tree["sample_stats"]["diverging"].values[0, :count] = True
    report = bl.check(coin.example(), tree)
    assert report.verdict == verdict
    assert any("diverged" in reason for reason in report.reasons)


@pytest.mark.parametrize("length", [100, 101])
def test_ess_and_r_hat_are_arvizs(length):
    values = np.moveaxis(normals(3, draws=length), -1, 0).round(1)
    ess, r_hat = ess_and_r_hat(values)
    np.testing.assert_allclose(ess, array_stats.ess(values, method="bulk"))
    np.testing.assert_allclose(r_hat, array_stats.rhat(values))


def test_a_sentence_gives_the_size_that_the_table_shows():
    report = bl.check(standard_normal(), {"x": 5 * normals()})
    assert number_in(report, r"([\d.]+) times as wide") == pytest.approx(report.table["sampled_sd"]["x"], abs=0.05)


def test_a_funnels_missing_neck_is_told_in_quantiles_and_with_the_tables_ess():
    with pm.Model():
        pm.Exponential("tau", 1)
        exact = bl.solve()
    u = special.ndtr(normals(rho=0.88))
    u = np.where(u < 0.15, 0.15 + u / 2, u)
    report = bl.check(exact, {"tau": -np.log1p(-u)})
    assert report.table["sampled_sd"]["tau"] == pytest.approx(1, abs=0.1)
    assert report.verdict == "fail"
    assert "0% of the draws lie" in report.reasons[0]
    assert "narrow" not in report.reasons[0]
    assert report.reasons[1] == f"tau has an ESS of only {report.table['ess_bulk']['tau']:.0f}, and a pass needs 400."


def test_a_tiny_fault_has_its_digits():
    report = bl.check(standard_normal(400), {"x": 1.004 * normals(400, rho=0, draws=2000)})
    assert number_in(report, r"is ([\d.]+)% too wide") == pytest.approx(0.4, abs=0.1)


def test_figures_make_sense_at_any_size():
    shares = [0, 4e-7, 0.004, 0.16, 0.9996, 1, 1.5]
    assert [percent(x) for x in shares] == ["0%", "0.00004%", "0.4%", "16%", "99.96%", "100%", "150%"]
    assert [rounded(x) for x in (1234, 0.5, 3e40)] == ["1200", "0.5", "3e+40"]
    assert "reaches the lower half" in " ".join(bl.check(standard_normal(), {"x": normals() + 100}).reasons)
