"""New rows equal a model built on all the rows, or are refused with the cause."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import stats

import bayes_lecture as bl

X = np.array([1.0, 2.0, 4.0, 3.0, 0.5, 6.0])
Y = np.array([0.5, 1.0, 2.5, 2.0, -0.5, 4.0])


def build(write, rows):
    """`write` declares a variable y from x and its observed values, and there is a slope b to use."""
    with pm.Model(coords={"obs": range(rows)}) as model:
        write(pm.Normal("b", 0, 5), pm.Data("x", X[:rows], dims="obs"), Y[:rows])
    return model


def normal(mu, y, sigma=1.0, **settings):
    return pm.Normal("y", mu, sigma, observed=y, **settings)


def length(dim):
    return pm.modelcontext(None).dim_lengths[dim]


def design(x):
    return pt.stack([pt.ones_like(x), x], axis=1)


def design_as_long_as_x(b, x, y):
    beta = pm.Normal("beta", shape=2)
    normal(b + pt.concatenate([pt.ones((x.shape[0], 1)), x[:, None]], axis=1) @ beta, y)


def rowwise_log_density(value, mu):
    return -((value - mu) ** 2) / 2 - np.log(2 * np.pi) / 2


ACCEPTED = {
    "dims": lambda b, x, y: normal(b * x, y, dims="obs"),
    "shape of x": lambda b, x, y: normal(b * x, y, shape=x.shape),
    "shape of the mean": lambda b, x, y: normal(mu := b * x, y, shape=mu.shape),
    "observed pm.Data": lambda b, x, y: normal(b * x, pm.Data("outcome", y, dims="obs"), dims="obs"),
    "a column of ones": lambda b, x, y: normal(b + design(x) @ pm.Normal("beta", shape=2), y),
    "ones from a length": design_as_long_as_x,
    "powers": lambda b, x, y: normal(b + (x[:, None] ** np.arange(3) * pm.Normal("c", shape=3)).sum(axis=1), y),
    "a switch": lambda b, x, y: normal(pt.where(x > 1.5, b, pm.Normal("c")), y),
    "a computed index": lambda b, x, y: normal(b + pm.Normal("c", shape=2)[(x > 1.5).astype(int)], y),
    "an unknown of length one": lambda b, x, y: normal(b * x + pm.Normal("c", shape=1), y),
    "a spread for each row": lambda b, x, y: normal(b * x, y, sigma=pt.sqrt(x)),
    "a Deterministic for each row": lambda b, x, y: normal(pm.Deterministic("mu", b * x, dims="obs"), y),
    "an unrelated Potential": lambda b, x, y: (pm.Potential("p", -(b**4)), normal(b * x, y)),
    "no conjugate pair": lambda b, x, y: pm.Logistic("y", b * x, 1, observed=y, dims="obs"),
    "censoring": lambda b, x, y: pm.Censored("y", pm.Normal.dist(b * x, 1), -0.5, 4, observed=y, dims="obs"),
    "a mixture": lambda b, x, y: pm.Mixture(
        "y", [0.8, 0.2], [pm.Normal.dist(b * x, 1), pm.Normal.dist(0, 5)], observed=y
    ),
    "a custom density": lambda b, x, y: pm.CustomDist("y", b * x, logp=rowwise_log_density, observed=y),
    "a summed custom density": lambda b, x, y: pm.CustomDist(
        "y", b * x, logp=lambda value, mu: rowwise_log_density(value, mu).sum(), observed=y
    ),
}


@pytest.mark.parametrize("name", ACCEPTED)
def test_rows_that_stand_alone_equal_a_model_of_all_rows(name):
    first, whole = bl.solve(build(ACCEPTED[name], 4)), bl.solve(build(ACCEPTED[name], 6))
    updated = first.update(x=X[4:], y=Y[4:])
    assert updated["b"].mean() == pytest.approx(whole["b"].mean(), abs=1e-6)
    assert updated["b"].std() == pytest.approx(whole["b"].std(), abs=1e-6)
    assert first.score(x=X[4:], y=Y[4:]) == pytest.approx(whole.log_evidence - first.log_evidence, abs=1e-6)


def second_variable(covariate):
    def write(b, x, y):
        pm.Normal("z", b * covariate(x, normal(b * x, y)), 1, observed=y + 1)

    return write


def another_input_of_the_same_rows(b, x, y):
    weight = pm.Data("weight", np.arange(1.0, len(y) + 1), dims="obs")
    normal(b * x, y, sigma=weight.mean())


def prior_from_the_observations(b, x, y):
    outcome = pm.Data("outcome", y)
    normal(b * x + pm.Normal("a", outcome.mean()), outcome)


def with_effect(**shape):
    return lambda b, x, y: normal(b * x + pm.Normal("u", 0, 2, **shape), y, 0.1)


REFUSED = {
    "the number of rows": (lambda b, x, y: normal(b * x, y, pt.sqrt(x.shape[0])), "counts the rows of x"),
    "the dimension's length": (lambda b, x, y: normal(b * x / length("obs"), y), "counts the rows of obs"),
    "ones that are counted": (lambda b, x, y: normal(b * x * pt.ones_like(x).sum(), y), "counts the rows of x"),
    "a square of the rows": (
        lambda b, x, y: normal(b * pt.broadcast_to(x[:, None], (x.size, x.size)).sum(axis=1), y),
        "counts the rows of x",
    ),
    "another input, whole": (another_input_of_the_same_rows, "rows of weight"),
    "an effect as long as x": (lambda b, x, y: with_effect(shape=x.shape[0])(b, x, y), "shape of u depends on x"),
    "an effect by dimension": (with_effect(dims="obs"), "u has one element for each row"),
    "an effect by number": (with_effect(shape=3), "u has one element for each row"),
    "a random walk": (
        lambda b, x, y: normal(b * x + np.tril(np.ones((3, 3))) @ pm.Normal("u", shape=3), y),
        "built into the model",
    ),
    "an effect in reverse": (lambda b, x, y: normal(b * x + pm.Normal("u", shape=3)[::-1], y), "u has one element"),
    "an unused effect": (lambda b, x, y: (pm.Normal("u", dims="obs"), normal(b * x, y)), "shape of u depends on obs"),
    "a prior from the count": (lambda b, x, y: normal(pm.Normal("a", 0, x.shape[0]) + b * x, y), "prior of a"),
    "a prior from the dimension": (lambda b, x, y: normal(pm.Normal("a", 0, length("obs")) + b * x, y), "prior of a"),
    "a prior from the observations": (prior_from_the_observations, "prior of a depends on outcome"),
    "a prior below the observations": (lambda b, x, y: pm.Normal("a", normal(b * x, y).mean()), "prior of a"),
    "a Potential over x": (lambda b, x, y: (pm.Potential("p", -((b * x) ** 2)), normal(b * x, y)), "Potential p"),
    "a Potential over y": (lambda b, x, y: pm.Potential("p", -((normal(b * x, y) - b) ** 2)), "Potential p"),
    "another variable, centred": (second_variable(lambda x, y: x - x.mean()), "row of z depends on x"),
    "another variable, on y's mean": (second_variable(lambda x, y: y.mean()), "row of z depends on y"),
    "a custom density that mixes": (
        lambda b, x, y: pm.CustomDist(
            "y", b * x, logp=lambda value, mu: rowwise_log_density(value - value.mean(), mu), observed=y
        ),
        "rows of y",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_rows_that_change_the_model_are_refused(name):
    write, cause = REFUSED[name]
    exact = bl.solve(build(write, 3))
    for ask in (exact.update, exact.score):
        with pytest.raises(ValueError, match=f"y cannot take new rows: .*{cause}"):
            ask(x=X[3:], y=Y[3:])


@pytest.mark.parametrize("name", [name for name in REFUSED if "effect" in name or "centred" in name or "count" in name])
def test_nor_are_they_predicted(name):
    write, cause = REFUSED[name]
    with pytest.raises(ValueError, match=cause):
        bl.solve(build(write, 3)).predictive("y", x=X[3:])


def test_the_models_own_rows_are_predicted_with_their_own_unknowns():
    with pm.Model() as model:
        effect = pm.Normal("effect", pm.Normal("mu", 0, 5), 2, shape=3)
        pm.Normal("y", effect, pm.Data("error", X[:3]), observed=Y[:3])
    prior = 25 + 4 * np.eye(3)
    expected = prior @ np.linalg.solve(prior + np.diag(X[:3] ** 2), Y[:3])
    np.testing.assert_allclose(bl.solve(model).predictive("y", error=X[:3]).mean(), expected)


def test_separate_arms_are_observed_again():
    with pm.Model(coords={"arm": ["A", "B"]}) as model:
        trials = pm.Data("trials", [10, 20], dims="arm")
        pm.Binomial("y", trials, pm.Beta("p", 1, 1, dims="arm"), observed=[3, 5], dims="arm")
    exact = bl.solve(model)
    assert list(exact.update(y=[1, 2], trials=[4, 4])["p"].beta) == [11, 18]
    with pytest.raises(ValueError, match="does not fit"):
        exact.update(y=[1], trials=[4])


@pytest.mark.parametrize("shape", [{"shape": 2}, {"dims": "obs"}])
def test_elements_without_names_take_no_new_inputs(shape):
    with pm.Model(coords={"obs": [0, 1]}) as model:
        pm.Binomial("y", pm.Data("trials", [10, 20]), pm.Beta("p", 1, 1, **shape), observed=[3, 5])
    with pytest.raises(ValueError, match="p has one element for each row"):
        bl.solve(model).update(y=[1, 2], trials=[4, 4])


def test_one_new_row_is_not_predicted_from_every_old_element():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("u", 0, 1, shape=3) * pm.Data("x", [1.0, 2, 3]), 1, observed=[1.0, 0, 2])
    exact = bl.solve(model)
    np.testing.assert_allclose(exact.predictive("y", x=[2, 2, 2]).mean(), 2 * exact["u"].mean())
    with pytest.raises(ValueError, match="u has one element for each row"):
        exact.predictive("y", x=[2])


def test_a_fixed_number_of_separate_coins_is_tossed_again():
    with pm.Model() as model:
        pm.Binomial("y", 10, pm.Beta("p", 1, 1, shape=2), observed=[3, 5])
    assert list(bl.solve(model).update(y=[1, 2])["p"].alpha) == [5, 8]


def test_the_number_of_columns_may_be_used_anywhere():
    columns = np.column_stack([X, X**2])
    with pm.Model() as model:
        x = pm.Data("x", columns[:4])
        beta = pm.Normal("beta", 0, 1 / pt.sqrt(x.shape[1]), shape=x.shape[1])
        pm.Normal("y", x @ beta, 1, observed=Y[:4])
    expected = np.linalg.solve(2 * np.eye(2) + columns.T @ columns, columns.T @ Y)
    np.testing.assert_allclose(bl.solve(model).update(x=columns[4:], y=Y[4:])["beta"].mean(), expected)


def test_observations_with_columns():
    y = np.column_stack([X, Y])
    with pm.Model(coords={"obs": range(4), "column": ["x", "y"]}) as model:
        pm.Normal("y", pm.Normal("mu", dims="column"), 1, observed=y[:4], dims=("obs", "column"))
    np.testing.assert_allclose(bl.solve(model).update(y=y[4:])["mu"].mean(), y.sum(axis=0) / 7)


def test_one_variable_feeds_another_through_its_data():
    with pm.Model() as model:
        first = pm.Normal("first", pm.Normal("a"), 1, observed=pm.Data("seen", 1.0))
        pm.Normal("second", pm.Normal("b") * first, 1, observed=2.0)
    exact = bl.solve(model)
    assert exact.update(first=3.0, second=5.0)["b"].mean() == pytest.approx((1 * 2 + 3 * 5) / (1 + 1 + 9))
    with pytest.raises(ValueError, match="different values"):
        exact.update(first=3.0, seen=4.0)


@pytest.mark.parametrize("family", [pm.Normal, pm.Logistic])
def test_one_new_row_is_not_repeated_to_a_fixed_length(family):
    with pm.Model() as model:
        family("y", pm.Normal("mu") * pt.ones(3), 1, observed=Y[:3])
    with pytest.raises(ValueError, match="does not fit"):
        bl.solve(model).update(y=[1.0])


def test_new_values_of_a_time_series_could_continue_or_repeat_it():
    with pm.Model() as model:
        pm.GaussianRandomWalk("y", pm.Normal("drift"), 1, init_dist=pm.Normal.dist(), observed=Y[:3])
    with pytest.raises(ValueError, match="continue or repeat"):
        bl.solve(model).update(y=Y[3:])


def test_so_could_those_of_a_gaussian_process():
    with pm.Model() as model:
        x = pm.Data("x", X[:3])
        pm.MvNormal("y", pm.Normal("b") * x, pt.exp(-((x[:, None] - x) ** 2)), observed=Y[:3])
    exact = bl.solve(model)
    with pytest.raises(ValueError, match="continue or repeat"):
        exact.update(y=Y[3:])
    information = X[:3] @ np.linalg.solve(np.exp(-(np.subtract.outer(X[:3], X[:3]) ** 2)), X[:3])
    assert exact.update(y=[Y[3:]])["b"].var() == pytest.approx(1 / (1 + 2 * information))


def test_a_column_that_only_a_prior_reads_is_not_passed_over():
    with pm.Model() as model:
        pm.Bernoulli("y", pm.Beta("p", 2 + pm.Data("x", X[:2]).std(), 2), observed=[0, 1])
    with pytest.raises(ValueError, match=r"column '?x"):
        bl.solve(model).update({"y": [1, 1], "x": X[2:4]})


def test_a_column_does_not_repeat_a_series_of_one_value():
    with pm.Model() as model:
        x = pm.Data("x", X[:1])
        pm.MvNormal("y", pm.Normal("b") * x, pt.exp(-((x[:, None] - x) ** 2)), observed=Y[:1])
    with pytest.raises(ValueError, match="continue or repeat"):
        bl.solve(model).update({"y": Y[1:]})


@pytest.mark.parametrize("shape", [{"shape": 4}, {"dims": "obs"}])
def test_one_value_that_pymc_would_repeat(shape):
    with pm.Model(coords={"obs": range(4)}) as model:
        pm.Poisson("y", pm.Gamma("g", 3, 2), observed=[2], **shape)
    with pytest.raises(bl.NoExactSolution, match=r"shape \(4,\) but observes values of shape \(1,\)"):
        bl.solve(model)


@pytest.mark.parametrize("copy", [pm.Model.copy, lambda model: pm.do(model, {"exposure": np.array([1.0, 2.0, 3.0])})])
@pytest.mark.filterwarnings("ignore::pymc.exceptions.ImputationWarning", "ignore::RuntimeWarning")
def test_missing_values_stay_marginalised_in_a_copy(copy):
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("g", 3, 2) * pm.Data("exposure", [1.0, 2.0, 3.0]), observed=[1, np.nan, 3])
    posterior = bl.solve(copy(model)).update(y=5, exposure=0.5)["g"]
    assert (posterior.alpha, posterior.beta) == pytest.approx((3 + 1 + 3 + 5, 2 + 1 + 3 + 0.5))


def power_law(noise):
    x, y = np.arange(1.0, 5.0), np.arange(1.0, 5.0) ** 2
    with pm.Model() as model:
        mu = pm.Normal("a") + pm.Normal("b", 0, 3) * pm.Data("x", x) ** pm.Normal("k", 1, 1)
        pm.Normal("y", mu, noise, observed=y)
    return bl.solve(model), x, y


def test_a_power_of_zero_is_zero_where_the_exponent_is_surely_positive():
    exact, x, y = power_law(noise=0.3)
    weights, means = [], []
    for k in np.linspace(1, 3, 401):
        covariance = 1 + 9 * np.outer(x**k, x**k) + 0.09 * np.eye(4)
        weights.append(stats.norm.pdf(k, 1, 1) * stats.multivariate_normal.pdf(y, cov=covariance))
        means.append(np.linalg.solve(covariance, y).sum())
    assert exact.predictive("y", x=0).mean() == pytest.approx(np.average(means, weights=weights), abs=1e-6)


def test_a_power_of_zero_is_refused_where_the_exponent_may_be_negative():
    exact, _, _ = power_law(noise=3)
    with pytest.raises(ValueError, match="no predictive in row 1: its mu must be finite"):
        exact.predictive("y", x=[1, 0])


@pytest.mark.parametrize("slope", [lambda: 1.0, lambda: pm.Normal("b", 0, 3)])
@pytest.mark.parametrize("x", [-2.0, 0.0])
def test_a_logarithm_that_may_be_of_a_negative_number(slope, x):
    with pm.Model() as model:
        mu = slope() * pt.log(pm.Data("x", [1.0, 2, 3, 4]) - pm.Uniform("k", -1, 0.9))
        pm.Normal("y", mu, 0.3, observed=[0, 0.7, 1.1, 1.4])
    with pytest.raises(ValueError, match=r"no predictive at these inputs.*values of k"):
        bl.solve(model).predictive("y", x=x)
