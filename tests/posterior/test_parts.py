"""Independent parts are solved each by its own rule, and independent groups all at once."""

import numpy as np
import pymc as pm
import pytest
from oracle import build, identity_gap
from scipy import stats

import bayes_lecture as bl

ROWS = [[0.3, 1.1, -0.4, 9.0], [5.0, 5.5], [-20.0, 20.5, 20.0]]


def student_location(y):
    """The evidence, mean, sd and median of one location, by the trapezoid rule."""
    x = np.linspace(-80, 80, 160_001)
    density = stats.norm.pdf(x, 0, 10) * stats.t.pdf(np.subtract.outer(y, x), 3).prod(axis=0)
    total = np.trapezoid(density, x)
    mean = np.trapezoid(x * density, x) / total
    return np.log(total), mean, np.sqrt(np.trapezoid((x - mean) ** 2 * density, x) / total)


def test_three_locations_and_a_coin():
    with pm.Model() as model:
        for number, y in enumerate(ROWS):
            pm.StudentT(f"y{number}", 3, mu=pm.Normal(f"mu{number}", 0, 10), sigma=1, observed=y)
        pm.Bernoulli("flips", pm.Beta("p", 2, 2), observed=[1, 0, 1])
    exact = bl.solve(model)
    evidences, means, sds = zip(*map(student_location, ROWS), strict=True)

    assert (exact.method, exact.error) == ("quadrature", 1e-6)
    assert repr(exact["p"]) == "Beta(alpha=4, beta=3)"
    assert "p ~ Beta(alpha=4, beta=3)" in repr(exact)
    assert "Beta(2 + 2, 2 + 1)" in repr(exact.explain())
    assert exact.log_evidence == pytest.approx(sum(evidences) + np.log(0.1), abs=1e-6)
    for number, (mean, sd) in enumerate(zip(means, sds, strict=True)):
        assert (exact[f"mu{number}"].mean(), exact[f"mu{number}"].std()) == pytest.approx((mean, sd), abs=1e-6 * sd)
    assert identity_gap(model, exact) < 1e-9
    assert repr(exact.predictive("flips")) == "Bernoulli(p=0.571429)"
    assert bl.check(exact, exact.draw(random_seed=0))


def test_a_closed_form_has_no_error():
    assert bl.solve(build(lambda: pm.Poisson("y", pm.Gamma("rate", 2, 1), observed=3))).error == 0


def test_a_deterministic_across_two_parts():
    with pm.Model():
        a, b = pm.Normal("a", 1, 2), pm.Normal("b", 0, 10)
        pm.Normal("y", b, pm.HalfNormal("s", 1), observed=[3.0, 4.0])
        pm.Deterministic("total", a + b)
        exact = bl.solve()
    assert repr(exact["a"]) == "Normal(mu=1, sigma=2)"
    assert exact["total"].mean() == pytest.approx(1 + exact["b"].mean(), abs=1e-6)
    assert exact["total"].var() == pytest.approx(4 + exact["b"].var(), abs=1e-5)


def test_a_part_without_an_estimate_leaves_the_others_theirs():
    with pm.Model():
        pm.Normal("y", pm.Normal("theta", 0, pm.HalfNormal("tau"), shape=2), 1, observed=[1.0, 2.0])
        pm.Bernoulli("flips", pm.Beta("p", 2, 2), observed=[1, 0, 1])
        assert bl.solve().map["p"] == pytest.approx(0.6)


def test_printing_shows_no_digit_below_the_error():
    exact = bl.solve(build(lambda: pm.StudentT("y", 3, mu=pm.Normal("mu", 0, 10), sigma=1, observed=[-0.7, 0.7])))
    assert repr(exact["mu"]).startswith("Quadrature(mean=0, sd=0.")
    assert len(repr(exact["mu"]).rpartition(".")[2]) <= 7
    assert repr(exact).splitlines()[3].split()[:2] == ["mu", "0"]


def locations(rows):
    group = np.repeat(np.arange(len(rows)), [len(y) for y in rows])
    with pm.Model(coords={"site": [f"site {number:04}" for number in range(len(rows))]}) as model:
        mu = pm.Normal("mu", 0, 10, dims="site")
        pm.StudentT("y", 3, mu=mu[pm.Data("index", group)], sigma=1, observed=np.concatenate(rows))
    return model


def test_a_thousand_locations():
    rng = np.random.default_rng(0)
    rows = ROWS + [rng.normal(0, 5) + rng.standard_t(3, rng.integers(0, 8)) for _ in range(997)]
    exact = bl.solve(locations(rows))
    means, sds = exact["mu"].mean(), exact["mu"].std()
    for number in [0, 1, 2, *range(3, 1000, 83)]:
        _, mean, sd = student_location(rows[number])
        assert (means[number], sds[number]) == pytest.approx((mean, sd), abs=1e-6 * sd)


def test_the_check_on_groups():
    exact = bl.solve(locations(ROWS))
    draws = exact.draw(random_seed=0).posterior["mu"].to_numpy()
    assert bl.check(exact, {"mu": draws})
    assert bl.check(exact, {"mu": draws + np.array([0, 0.3, 0])}).table["verdict"].tolist() == ["pass", "fail", "pass"]


def test_a_group_that_cannot_be_integrated_is_named():
    with pm.Model(coords={"site": ["a", "b", "c"]}):
        pm.StudentT("y", 3, mu=pm.Flat("mu", dims="site")[[0, 0, 2]], sigma=1, observed=[1.0, 2, 3])
        with pytest.raises(bl.NoExactSolution, match=r"for mu\[b\], the posterior is improper"):
            bl.solve()
