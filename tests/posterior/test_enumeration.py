"""Discrete unknowns: the textbook's answers, every question about them, and what is refused."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from oracle import build
from scipy import special, stats

import bayes_lecture as bl
from bayes_lecture.posterior.sums import switchpoint

YEARS = np.arange(1851, 1891)


def disease(y=(1,)):
    pm.Bernoulli("y", pm.math.switch(pm.Bernoulli("ill", 0.01), 0.95, 0.10), observed=y)


def locomotive():
    pm.DiscreteUniform("y", 1, pm.DiscreteUniform("n", 1, 1000), observed=[60])


def which_die():
    pm.modelcontext(None).add_coord("kind", ["fair", "loaded"])
    die = pm.Categorical("die", pm.Data("prior", [0.9, 0.1], dims="kind"))
    pm.Categorical("y", pt.as_tensor([[1 / 6] * 6, [0.1] * 5 + [0.5]])[die], observed=[5, 5, 2])


def coal_mining(counts, years=YEARS):
    switchpoint = pm.DiscreteUniform("switchpoint", YEARS.min(), YEARS.max())
    rate = pm.math.switch(switchpoint >= years, pm.Exponential("early", 1), pm.Exponential("late", 1))
    pm.Poisson("y", rate, observed=counts)


def disasters():
    return np.random.default_rng(0).poisson(np.where(YEARS <= 1868, 3, 1)).astype(float)


def solved(write):
    return bl.solve(build(write))


def test_the_disease_test():
    exact = solved(disease)
    assert (exact.method, exact.error) == ("enumeration", 0)
    assert exact["ill"].pmf(1) == pytest.approx(0.0875576, abs=5e-8)
    assert (exact.map["ill"], exact.mle["ill"]) == (0, 1)
    assert exact.log_evidence == pytest.approx(np.log(0.1085))


def test_a_prior_on_three_points():
    def write():
        k = pm.Categorical("k", [0.10, 0.25, 0.65])
        pm.Binomial("y", 6, pm.Deterministic("theta", pt.as_tensor([0.2, 0.5, 0.8])[k]), observed=1)

    exact = solved(write)
    theta = exact["theta"]
    assert [bar.get_height() for bar in exact.plot("theta").axes[0].patches[:3]] == pytest.approx([0.10, 0.25, 0.65])
    assert theta.pmf([0.2, 0.5, 0.8, 0.3]) == pytest.approx([0.61674, 0.36760, 0.01566, 0], abs=5e-6)
    assert (theta.mode(), theta.ppf(0.7), theta.hdi(0.9)) == (0.2, 0.5, (0.2, 0.5))


def test_the_locomotive():
    exact = solved(locomotive)
    n, sizes = exact["n"], np.arange(60, 1001)
    cdf = np.cumsum(1 / sizes) / np.sum(1 / sizes)
    assert n.mean() == pytest.approx(333.42, abs=0.005)
    assert n.cdf(sizes) == pytest.approx(cdf, abs=1e-14)
    assert n.sf(999) == pytest.approx(1 - cdf[-2])
    assert n.support() == (60, 1000)
    assert n.hdi(0.9) == (60, sizes[np.searchsorted(cdf, 0.9)])
    assert exact.predictive("y").pmf(100) == pytest.approx(np.sum(n.pmf(sizes[40:]) / sizes[40:]))


@pytest.mark.filterwarnings("ignore::pymc.exceptions.ImputationWarning", "ignore:invalid value")
def test_coal_mining_with_missing_years():
    counts = disasters()
    counts[[10, 30]] = np.nan
    exact = solved(lambda: coal_mining(counts))
    is_early = YEARS[:, None] >= YEARS
    events = np.array([side @ np.nan_to_num(counts) for side in (is_early, ~is_early)]) + 1
    exposure = np.array([side @ (1.0 * ~np.isnan(counts)) for side in (is_early, ~is_early)]) + 1
    logs = np.sum(special.gammaln(events) - events * np.log(exposure), axis=0)
    weights = special.softmax(logs)
    assert exact["switchpoint"].pmf(YEARS) == pytest.approx(weights, rel=1e-11)
    assert exact["late"].cdf(1.1) == pytest.approx(weights @ stats.gamma.cdf(1.1 * exposure[1], events[1]))
    constant = -np.log(len(YEARS)) - np.nansum(special.gammaln(counts + 1))
    assert exact.log_evidence == pytest.approx(special.logsumexp(logs) + constant, abs=1e-11)


def test_a_switchpoint_reduces_each_row_twice(monkeypatch):
    reduced, reduce = [], switchpoint.contribution

    def counting(variable, y, *others, **keywords):
        reduced.append(len(y))
        return reduce(variable, y, *others, **keywords)

    monkeypatch.setattr(switchpoint, "contribution", counting)
    solved(lambda: coal_mining(disasters()))
    assert reduced == [len(YEARS) - 1] * 2


def test_a_switchpoint_takes_new_rows_and_predicts_on_both_sides():
    counts = disasters()
    whole = solved(lambda: coal_mining(counts))
    half = solved(lambda: coal_mining(counts[::2], pm.Data("year", YEARS[::2])))
    both = half.update(y=counts[1::2], year=YEARS[1::2])
    assert both["switchpoint"].p == pytest.approx(whole["switchpoint"].p, rel=1e-10)
    predictive = both.predictive("y", year=[1855, 1870, 1900])
    scores = [both.score(y=[2], year=[year]) for year in (1855, 1870, 1900)]
    assert predictive.logpmf(2) == pytest.approx(scores)


def test_inclusion_indicators():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(30, 6))
    y = x[:, 0] - 0.4 * x[:, 3] + rng.normal(size=30)

    def write():
        variance = pm.InverseGamma("variance", 3, 2)
        slopes = pm.Bernoulli("included", 0.5, shape=6) * pm.Normal("slopes", 0, variance**0.5, shape=6)
        pm.Normal("y", x @ slopes, variance**0.5, observed=y)

    subsets = np.array(list(np.ndindex((2,) * 6)))
    logs = [stats.multivariate_t.logpdf(y, shape=(np.eye(30) + (x * own) @ x.T) * 2 / 3, df=6) for own in subsets]
    assert solved(write)["included"].mean() == pytest.approx(special.softmax(logs) @ subsets, abs=1e-11)


@pytest.mark.filterwarnings("ignore::pymc.exceptions.ImputationWarning")
def test_a_label_for_each_of_many_rows():
    y = np.random.default_rng(0).normal(1, 2, 5000)
    y[7] = np.nan
    exact = solved(lambda: pm.Normal("y", 3 * pm.Bernoulli("z", 0.3, shape=5000), 1, observed=y))
    products = np.nan_to_num(stats.norm.pdf(y, [[0], [3]]), nan=1) * [[0.7], [0.3]]
    assert exact["z"].pmf(1) == pytest.approx(products[1] / products.sum(axis=0))
    assert exact.log_evidence == pytest.approx(np.log(products.sum(axis=0)).sum())


def test_a_million_states():
    exact = solved(lambda: pm.Normal("y", pm.DiscreteUniform("k", 1, 1000, shape=2).sum(), 1, observed=3.2))
    sums = np.add.outer(np.arange(1, 30), np.arange(1, 30))
    assert exact.log_evidence == pytest.approx(np.log(stats.norm.pdf(3.2, sums).sum() / 1e6))


def test_a_sum_goes_as_far_as_the_data_pull_it():
    exact = solved(lambda: pm.Binomial("y", pm.Poisson("n", 4), 0.25, observed=500))
    # The failures are Poisson, whatever the successes are.
    assert exact["n"].pmf(500 + np.arange(20)) == pytest.approx(stats.poisson.pmf(np.arange(20), 3))
    assert exact["n"].support() == (500, np.inf)
    assert exact.logp({"n": 2000}) == pytest.approx(stats.poisson.logpmf(1500, 3))
    with pytest.raises(bl.NoExactSolution, match="past the end"):
        exact["n"].logpmf(2000)


def test_a_mean_that_lies_in_the_tail_is_not_given():
    exact = solved(lambda: pm.Deterministic("prize", 2.0 ** pm.Geometric("tosses", 0.5)))
    assert exact["tosses"].mean() == pytest.approx(2)
    with pytest.warns(bl.UndefinedEstimateWarning, match="past the end of the sum"):
        assert np.isnan(exact["prize"].mean())


def test_update_score_compare_and_save(tmp_path):
    model = build(disease)
    once, twice = bl.solve(model), solved(lambda: disease([1, 1]))
    assert once.update(y=1)["ill"].p == pytest.approx(twice["ill"].p)
    assert once.score(y=1) == pytest.approx(once.predictive("y").logpmf(1))
    table = bl.compare({"test": model, "coin": build(lambda: pm.Bernoulli("y", 0.5, observed=[1]))})
    assert table.loc["test", "log_evidence"] == once.log_evidence
    once.update(y=1).save(tmp_path / "saved.json")
    assert bl.load(tmp_path / "saved.json", model)["ill"].p == pytest.approx(twice["ill"].p)


def test_categories_have_names():
    exact = solved(which_die)
    assert exact["die"].pmf("loaded") == exact["die"].pmf(1) == pytest.approx(0.0025 / (0.0025 + 0.9 / 216))
    assert (exact["die"].mode(), exact.prior["die"].pmf("fair")) == ("fair", 0.9)
    assert "P(loaded) = 0.375" in repr(exact)
    assert [text.get_text() for text in exact.plot().axes[0].get_xticklabels()] == ["fair", "loaded"]


def test_the_table_that_students_make():
    rows = [line.split() for line in repr(solved(disease).explain()).splitlines()]
    assert ["ill", "prior", "likelihood", "product", "posterior"] in rows
    assert ["1", "0.01", "0.95", "0.0095", "0.087558"] in rows


def test_the_bars_are_the_prior_and_the_posterior():
    heights = [bar.get_height() for bar in solved(disease).plot().axes[0].patches]
    assert heights == pytest.approx([0.99, 0.01, 0.9124424, 0.0875576])


def test_draws_are_integers():
    draws = solved(lambda: coal_mining(disasters())).draw(10, random_seed=0).posterior
    assert (draws["switchpoint"].dtype, draws["early"].dtype) == (np.int64, np.float64)


def test_level_states_have_no_map():
    exact = solved(
        lambda: pm.Normal("y", pm.Deterministic("x", pt.as_tensor([-1, 1])[pm.Bernoulli("k", 0.5)]), observed=0)
    )
    with pytest.warns(bl.UndefinedEstimateWarning):
        assert np.isnan([exact.map["k"], exact.map["x"], exact["k"].mode()]).all()


REFUSED = {
    "more than 1,048,576 states": lambda: pm.Normal("y", pm.Bernoulli("z", 0.5, shape=60).sum(), observed=3),
    "times 3,000 rows are more than": lambda: pm.StudentT(
        "y", 4, mu=pm.DiscreteUniform("k", 1, 3000), sigma=pm.HalfNormal("x"), observed=np.arange(3000.0)
    ),
    "no known bound": lambda: pm.Normal("y", 0, 1 / (1 + pm.Poisson("n", 3)), observed=0.0),
    "tail depends on rate": lambda: pm.Poisson("y", pm.Poisson("n", pm.Gamma("rate", 2, 1)), observed=3),
    "a Potential": lambda: pm.Potential("tilt", 2.0 * pm.Geometric("n", 0.5)),
    "shape of an array depends on k": lambda: pm.Normal("y", pt.ones(pm.DiscreteUniform("k", 1, 4)).sum(), observed=2),
    "shape of an array depends on n": lambda: pm.Normal("x", shape=(pm.DiscreteUniform("n", 1, 4),)),
    "improper where k is 0": lambda: pm.Normal("y", pm.Bernoulli("k", 0.5) * pm.Flat("x"), observed=[1.0, 2.0]),
    "jump at values of x that depend on k": lambda: pm.Uniform(
        "y", 0, pm.HalfNormal("x") * pm.DiscreteUniform("k", 1, 4), observed=1.0
    ),
    "cannot be listed": lambda: pm.ZeroInflatedPoisson("k", 0.5, 3),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_refusals(reason):
    with pytest.raises(bl.NoExactSolution, match=reason):
        solved(REFUSED[reason])


def test_impossible_data_are_an_error():
    with pytest.raises(ValueError, match="zero in every state of n"):
        solved(lambda: pm.Binomial("y", pm.DiscreteUniform("n", 1, 5), 0.5, observed=9))


def test_a_fair_die_against_any_other():
    def write():
        faces = pm.math.switch(pm.Bernoulli("loaded", 0.5), pm.Dirichlet("faces", np.ones(6)), np.ones(6) / 6)
        pm.Categorical("y", faces, observed=[5, 5, 5, 1])

    exact, evidences = solved(write), np.array([6.0**-4, 6 / (6 * 7 * 8 * 9)])
    assert exact["loaded"].p == pytest.approx(evidences / evidences.sum())
    assert exact.predictive("y").pmf(5) == pytest.approx(exact["loaded"].p @ [1 / 6, 0.4])


def test_no_state_hides_its_narrow_peak_from_quadrature():
    rng = np.random.default_rng(0)
    centres, widths = rng.normal(0, 30, 200)[:20], np.exp(rng.uniform(-8, 1, 200))[:20]
    centres = np.column_stack([centres, rng.normal(0, 30, 20)])

    def write():
        k, x = pm.DiscreteUniform("k", 0, 19), pm.StudentT("x", 3, mu=0, sigma=20, shape=2)
        pm.Normal("y", x + pt.as_tensor(centres)[k], pt.as_tensor(widths)[k], observed=[0.0, 0.0])

    z, weights = np.polynomial.hermite_e.hermegauss(40)
    by_axis = stats.t.pdf(centres[..., None] + widths[:, None, None] * z, 3, 0, 20) @ weights / weights.sum()
    assert solved(write).log_evidence == pytest.approx(np.log(by_axis.prod(axis=1).mean()), abs=1e-6)


def test_a_scale_has_no_mle_where_a_state_has_none():
    x = np.random.default_rng(0).normal(size=(9, 3))

    def write():
        slopes = pm.Bernoulli("included", 0.5, shape=2) * pm.Normal("slopes", shape=2)
        pm.Normal("y", x[:, :2] @ slopes + pm.Normal("a") + pm.Normal("b"), pm.HalfNormal("sigma"), observed=x[:, 2])

    with pytest.warns(bl.UndefinedEstimateWarning):
        assert np.isnan(solved(write).mle["sigma"])


def test_an_infinite_mean_counts_however_unlikely_its_state():
    def write():
        is_quiet = np.arange(6) < pm.DiscreteUniform("k", 0, 6)
        scale = pm.math.switch(is_quiet, pm.InverseGamma("quiet", 1e4, 1e4), pm.InverseGamma("loud", 0.5, 1))
        pm.Exponential("y", scale=scale, observed=[1, 0.5, 1, 900, 800, 700])

    exact = solved(write)
    assert (exact.method, exact["loud"].mean()) == ("enumeration", np.inf)
    assert 0 < exact["k"].pmf(6) < 1e-299


def test_a_log_density_that_rests_on_lost_states_is_refused():
    def trials():
        pm.Binomial("y", pm.Poisson("n", 5), 0.5, observed=[2])

    exact = solved(trials)
    assert exact.predictive("y").logpmf(8) == pytest.approx(exact.score(y=[8]), abs=1e-9)
    with pytest.raises(bl.NoExactSolution, match="too far in the mixture's tail"):
        exact.predictive("y").logpmf(40)

    exact = solved(lambda: pm.Normal("y", pm.NormalMixture("mu", [0.5, 0.5], [0, 100], 1), 1, observed=[0.0]))
    assert exact.predictive("y").logpdf(5) == pytest.approx(exact.score(y=[5.0]), abs=1e-9)
    with pytest.raises(bl.NoExactSolution, match="too far in the mixture's tail"):
        exact.predictive("y").logpdf(200)


def test_an_unbounded_count_has_an_mle_only_where_it_has_one_peak():
    def two_peaks():
        n = pm.Poisson("n", 5)
        pm.Normal("y", (n - 6) * (n - 80.5) / 80, 1, observed=[-0.46])

    with pytest.warns(bl.UndefinedEstimateWarning):
        assert np.isnan(solved(two_peaks).mle["n"])
    counts = np.arange(4, 100)
    best = counts[stats.binom.logpmf([[3], [4]], counts, 0.3).sum(axis=0).argmax()]
    assert solved(lambda: pm.Binomial("y", pm.Poisson("n", 5), 0.3, observed=[3, 4])).mle["n"] == best


@pytest.mark.parametrize(
    "arrange",
    [lambda p: p.T, lambda p: p.diagonal(), lambda p: p.reshape((9,)), lambda p: p[1], lambda p: 1 / p[:, 0]],
)
@pytest.mark.parametrize("prior", [lambda: pm.DiscreteUniform("c", 2, 4), lambda: 2 + pm.LogNormal("c")])
def test_elements_of_mixed_probability_vectors(prior, arrange):
    """There are as many states as rows and columns, so that a wrong axis would still fit."""

    def write():
        p = pm.Dirichlet("p", prior() * np.ones(3), shape=(3, 3))
        pm.Multinomial("y", 10, p, observed=[[1, 4, 5], [2, 0, 8], [3, 3, 4]])
        pm.Deterministic("arranged", arrange(p))

    exact = solved(write)
    draws = exact.draw(5000, random_seed=0).posterior["arranged"]
    below = (draws <= exact["arranged"].median()).mean(("chain", "draw"))
    np.testing.assert_allclose(below, 0.5, atol=0.02)
