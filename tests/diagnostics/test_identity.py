"""Bayes' identity sees an error in the exact posterior that no number of draws could."""

import numpy as np
import pytest
from mcmc.family_models import FAMILIES

import bayes_lecture as bl
from bayes_lecture.conjugate.factors import dense
from bayes_lecture.conjugate.families import beta, dirichlet, gamma, pareto, wishart
from bayes_lecture.data import reduced
from bayes_lecture.data.unreduced import Rows
from bayes_lecture.diagnostics.identity import verify
from bayes_lecture.models import coin
from bayes_lecture.solution.solution import posterior_of


def corrupt(monkeypatch, module, distribution, position, factor):
    """Make a family's update get one parameter of its posterior wrong."""
    right = getattr(module, distribution)

    def wrong(*parameters):
        return right(*(x * factor if i == position else x for i, x in enumerate(parameters)))

    monkeypatch.setattr(module, distribution, wrong)


def assert_caught(model):
    exact = bl.solve(model)
    report = bl.check(exact, exact.draw(random_seed=0))
    assert report.verdict == "fail"
    assert "disagrees with PyMC's own log density" in report.reasons[0]


@pytest.mark.parametrize("family", FAMILIES)
def test_no_false_alarms(family):
    exact, rng = bl.solve(FAMILIES[family]()), np.random.default_rng(0)
    for _ in range(3):
        identity = verify(posterior_of(exact), rng)
        assert identity.gap < identity.tolerance < 1e-7


@pytest.mark.parametrize(
    ("family", "module", "distribution", "position"),
    [
        ("Beta", beta, "Beta", 0),
        ("Beta by group", beta, "Beta", 1),
        ("Dirichlet", dirichlet, "Dirichlet", 0),
        ("Gamma", gamma, "Gamma", 0),
        ("Normal-Inverse-Gamma", gamma, "Gamma", 1),
        ("Pareto", pareto, "Pareto", 0),
        ("Normal-Wishart", wishart, "Wishart", 0),
        ("Wishart", wishart, "Wishart", 1),
    ],
)
def test_an_error_of_a_ten_thousandth_in_a_parameter_is_caught(monkeypatch, family, module, distribution, position):
    corrupt(monkeypatch, module, distribution, position, 1.0001)
    assert_caught(FAMILIES[family]())


def test_so_is_one_in_a_regressions_mean(monkeypatch):
    corrupt(monkeypatch, dense, "_solve_upper", 1, 1.0001)
    assert_caught(FAMILIES["line"]())


def test_so_is_one_in_the_statistics_which_the_sampler_shares(monkeypatch):
    observe = reduced.observe
    monkeypatch.setattr(reduced, "observe", lambda problem, x, rows: observe(problem, x, Rows(rows.values * 1.0001)))
    assert_caught(FAMILIES["Normal-Inverse-Gamma"]())


@pytest.mark.parametrize(
    ("family", "module", "distribution"),
    [
        ("Beta", beta, "Beta"),
        ("Dirichlet", dirichlet, "Dirichlet"),
        ("Normal-Gamma regression", gamma, "Gamma"),
        ("Pareto", pareto, "Pareto"),
    ],
)
def test_the_sampler_does_not_follow_a_corrupt_update(monkeypatch, family, module, distribution):
    model = FAMILIES[family]()
    right = bl.solve(model)
    corrupt(monkeypatch, module, distribution, 0, 1.3)
    draws = bl.sample(model, random_seed=0)
    assert bl.check(model, draws).p_value < 1e-6
    assert bl.check(right, draws)


def test_a_stream_is_verified_on_one_batch_and_says_so():
    exact = bl.solve(coin.example()).update(y=np.arange(5000) % 2)
    report = bl.check(exact, exact.draw(random_seed=0))
    assert report
    assert "on one batch" in report.reasons[-1]
