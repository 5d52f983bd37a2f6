"""A Bambi model's results mean what those of `model.fit()` mean."""

import bambi
import numpy as np
import pandas as pd
import pytest

import bayes_lecture as bl
from bayes_lecture.model.graph.formulas import as_bambi_samples_it, with_reported_intercepts

rng = np.random.default_rng(0)
TABLE = pd.DataFrame({"year": rng.normal(2000, 3, 48), "kind": list("uvw") * 16, "site": np.repeat(list("ABCDEF"), 8)})
TABLE["y"] = 2 * (TABLE.year - 2000) + (TABLE.kind == "v") + rng.normal(size=6).repeat(8) + rng.normal(size=48)
TABLE["won"] = rng.binomial(1, 0.4, 48)


def test_the_intercept_is_that_of_the_predictors_as_they_are():
    model = bambi.Model("y ~ year", TABLE)
    exact = bl.solve(model)
    _, intercept = np.polyfit(TABLE.year, TABLE.y, 1)
    assert exact.mle["Intercept"] == pytest.approx(intercept, rel=1e-6)
    assert not model.built

    model.build()
    assert exact.log_evidence == pytest.approx(bl.solve(model.backend.model).log_evidence, abs=2e-6)
    predicted = model.predict(exact.draw(random_seed=0), inplace=False).posterior["mu"].mean(["chain", "draw"])
    assert predicted.values == pytest.approx(exact["Intercept"].mean() + exact["year"].mean() * TABLE.year, abs=0.05)
    assert bl.compare({"line": model, "level": bambi.Model("y ~ 1", TABLE)}).probability["line"] > 0.99


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ year + kind + (year|site)", {}),
        ("y ~ 0 + kind", {}),
        ("y ~ year", {"center_predictors": False}),
        ("won ~ year + kind", {"family": "bernoulli", "priors": {"Intercept": bambi.Prior("Flat")}}),
        ("kind ~ year + site", {"family": "categorical"}),
        (bambi.Formula("y ~ year", "sigma ~ kind"), {}),
    ],
)
def test_the_density_is_bambis_own_once_bambi_has_centred_the_draws(formula, options):
    model = bambi.Model(formula, TABLE, **options)
    model.build()
    ours, theirs = with_reported_intercepts(model), model.backend.model
    point = {
        x: np.random.default_rng(1).normal(0, 0.01, np.shape(value)) for x, value in theirs.initial_point().items()
    }
    reported = dict(point)
    for intercept, means in as_bambi_samples_it(model)[1].items():
        [built] = (
            x for x in model.backend.distributional_components.values() if x.component.intercept_term.name == intercept
        )
        coefficients = np.concatenate([point[name].reshape(-1, *point[intercept].shape) for name in means])
        reported[intercept] = point[intercept] - built.design_matrix_without_intercept.mean(axis=0) @ coefficients
    expected = theirs.compile_logp(mode="FAST_COMPILE")(point)
    assert ours.compile_logp(mode="FAST_COMPILE")(reported) == pytest.approx(expected, rel=1e-9)


@pytest.mark.slow
def test_fit_and_sample_pass_the_check():
    model = bambi.Model("y ~ year + kind + (1|site)", TABLE)
    fitted = model.fit(random_seed=0, chains=4, cores=1, target_accept=0.95, progressbar=False)
    exact = bl.solve(model)
    assert bl.check(exact, fitted).verdict == "pass"
    assert bl.check(exact, bl.sample(model, random_seed=0, target_accept=0.95, progressbar=False)).verdict == "pass"
    with pytest.raises(ValueError, match="Pass the Bambi model"):
        bl.check(model.backend.model, fitted)


def test_an_intercept_whose_prior_cannot_be_moved_is_refused():
    model = bambi.Model("y ~ year", TABLE, priors={"Intercept": bambi.Prior("Uniform", lower=-5, upper=5)})
    with pytest.raises(bl.NoExactSolution, match="center_predictors=False"):
        bl.solve(model)
