"""Every worked number of the two lectures, and the right version of each error on their slides."""

import numpy as np
import pymc as pm
import pytest
from oracle import FIND_MAP, build
from pytest import approx  # noqa: PT013
from scipy import integrate, stats

import bayes_lecture as bl
from bayes_lecture.models import coin, dice, gaussian, gaussian_mean, multivariate_gaussian, uniform, word_counts


def flips(heads, total, alpha=1, beta=1):
    return bl.solve(coin.model([1] * heads + [0] * (total - heads), alpha, beta))


def test_the_mle_of_nadals_record_minimises_cross_entropy_and_kl():
    assert bl.solve(coin.model([1, 0, 0, 1, 1])).mle["theta"] == approx(3 / 5)
    grid = np.linspace(0.05, 0.95, 19)
    for distance in (bl.cross_entropy, bl.kl):
        assert grid[np.argmin([distance([0.6, 0.4], [p, 1 - p]) for p in grid])] == approx(0.6)


def test_equal_statistics_give_equal_likelihoods():
    a, b = (bl.solve(coin.model(y)) for y in ([1, 1, 1, 0, 0, 0], [1, 0, 1, 0, 1, 0]))
    assert a.statistics == b.statistics == {"y": {"rows": 6, "successes": 3, "failures": 3}}
    assert a.log_evidence == b.log_evidence


def test_more_flips_give_the_same_mle_and_more_certainty():
    few, many = flips(3, 5), flips(30, 50)
    assert few.mle["theta"] == many.mle["theta"]
    assert many["theta"].std() < few["theta"].std() / 2.5
    assert bl.flips_needed(0.1, 0.95) == 185


def test_smoothing_counts_a_pseudo_flip_on_each_side():
    exact = flips(0, 3)
    heads, tails = exact.predictive("y").pmf([1, 0])
    assert (exact.mle["theta"], heads, heads + tails) == approx((0, 1 / 5, 1))


def test_the_chain_rule():
    prior = flips(0, 0, 2, 3)
    assert prior.score(y=[1, 0]) == approx(prior.score(y=1) + prior.update(y=1).score(y=0))


def test_bayes_rule_divides_by_the_beta_function():
    exact = flips(1, 1, 2, 2)
    assert exact.prior["theta"].pdf(0.5) == approx(1.5)
    assert exact["theta"].pdf(0.3) == approx(0.3 * exact.prior["theta"].pdf(0.3) / np.exp(exact.log_evidence))
    assert repr(exact["theta"]) == "Beta(alpha=3, beta=2)"
    assert (exact.mle["theta"], exact.map["theta"], exact.predictive("y").p) == approx((1, 2 / 3, 3 / 5))


@pytest.mark.parametrize(
    ("heads", "total", "strength", "mean"),
    [(2, 10, 2, 0.25), (2, 10, 20, 0.4), (200, 1000, 2, 201 / 1002), (200, 1000, 20, 210 / 1020)],
)
def test_data_wash_out_the_prior(heads, total, strength, mean):
    assert flips(heads, total, strength / 2, strength / 2)["theta"].mean() == approx(mean)


def test_the_uniform_prior_is_not_jeffreys():
    assert flips(0, 0, 1, 1)["theta"].pdf([0.1, 0.5]) == approx([1, 1])
    assert flips(0, 0, 0.5, 0.5)["theta"].pdf(0.1) > 1.5 * flips(0, 0, 0.5, 0.5)["theta"].pdf(0.5)


def test_count_vectors_add_only_the_multinomial_coefficient():
    letters, counted = bl.solve(dice.model("GATTACA")), bl.solve(word_counts.model({"A": 3, "C": 1, "G": 1, "T": 2}))
    assert letters["theta"].a.tolist() == counted["theta"].a.tolist() == [4, 2, 2, 3]
    assert np.exp(counted.log_evidence - letters.log_evidence) == approx(420)
    assert letters.predictive("y").pmf("T") == approx(3 / 11)


def test_a_fair_die_against_a_loaded_one():
    fair = build(lambda: pm.Categorical("y", np.ones(6) / 6, observed=[5, 5, 5, 0]))
    models = {"fair": fair, "loaded": dice.model([6, 6, 6, 1], categories=range(1, 7))}
    table = bl.compare(models)
    assert np.exp(table["log_evidence"]).tolist() == approx([6.0**-4, 6 / (6 * 7 * 8 * 9)])
    assert table["probability"].tolist() == approx([0.28, 0.72])
    assert bl.compare(models, {"loaded": 0.28, "fair": 0.72})["probability"].tolist() == approx([0.5, 0.5])


def test_a_continuous_variable_has_probabilities_only_for_ranges():
    predictive = bl.solve(uniform.model([2.0, 7], alpha=2, m=5)).predictive("y")
    assert predictive.pdf([1, 6]) == approx([4 / 35] * 2)
    assert predictive.cdf(9) - predictive.cdf(3) == approx(integrate.quad(predictive.pdf, 3, 9, points=[7])[0])


def test_the_mle_of_a_variance_is_biased_and_consistent():
    rng = np.random.default_rng(0)
    for rows in (4, 100):
        y, by = rng.normal(size=rows * 4000), np.arange(rows * 4000) // rows
        estimates = bl.solve(gaussian.model(y, by=by)).mle["variance"]
        assert estimates == approx(y.reshape(-1, rows).var(axis=1))
        assert estimates.mean() == approx(1 - 1 / rows, abs=4 * (2 / rows / 4000) ** 0.5)


@pytest.mark.parametrize("rows", [2, 3, 4])
def test_the_scatter_matrix_is_singular_until_there_are_more_rows_than_dimensions(rows):
    y = np.random.default_rng(rows).normal(size=(rows, 3))
    exact = bl.solve(multivariate_gaussian.model(y, kappa0=1, nu0=3.5, V0=1))
    assert exact.mle["cov"] == approx(np.cov(y.T, bias=True))
    assert exact["precision"].nu == 3.5 + rows
    if rows > 3:
        assert exact.mle["precision"] == approx(np.linalg.inv(np.cov(y.T, bias=True)))
    else:
        with pytest.warns(bl.UndefinedEstimateWarning):
            assert np.isnan(exact.mle["precision"]).all()


def test_the_multivariate_density_has_two_pi_to_half_the_dimension():
    exact = bl.solve(build(lambda: pm.MvNormal("y", np.zeros(3), np.eye(3), observed=np.zeros(3))))
    assert np.exp(exact.log_evidence) == approx((2 * np.pi) ** -1.5)


def test_one_point_moves_the_mean_by_the_noises_share():
    x, mu0, noise, prior = 0.8, 0.1, 0.1, 0.4
    mu = bl.solve(gaussian_mean.model([x], noise**0.5, mu0, prior**0.5))["mu"]
    assert (mu.mean(), 1 / mu.var()) == approx((x - (x - mu0) * noise / (noise + prior), 1 / noise + 1 / prior))


def test_the_flat_limit_is_the_sample_mean():
    y = np.random.default_rng(0).normal(0.8, 0.1**0.5, 10)
    for sigma0 in (1e6, np.inf):
        assert bl.solve(gaussian_mean.model(y, 0.1**0.5, mu0=-5, sigma0=sigma0))["mu"].mean() == approx(y.mean())


def test_kl_is_an_asymmetric_extra_coding_cost():
    p, q = [0.5, 0.5], [0.9, 0.1]
    assert bl.kl(p, p) == 0
    assert (bl.kl(p, q), bl.kl(q, p)) == approx((stats.entropy(p, q), stats.entropy(q, p)))
    assert bl.kl(p, q) == approx(bl.cross_entropy(p, q) - bl.entropy(p))


def test_algebra_gradient_ascent_and_sampling_agree():
    model = coin.example()
    assert bl.solve(model).map["theta"] == approx(float(pm.find_MAP(model=model, **FIND_MAP)["theta"]), abs=1e-5)
    assert bl.check(model, bl.sample(model, random_seed=0, progressbar=False))


def test_held_out_likelihood_classifies_a_text():
    words = ["ball", "serve", "vote"]
    topics = bl.solve(word_counts.model(dict(zip(words, [[9, 1], [7, 0], [0, 12]], strict=True)), by=["sport", "news"]))
    text = {"ball": 2, "serve": 1}
    assert topics.score(y=text, by="sport") == approx(stats.dirichlet_multinomial.logpmf([2, 1, 0], [10, 8, 1], 3))
    assert topics.score(y=text, by="sport") > topics.score(y=text, by="news") + 4
