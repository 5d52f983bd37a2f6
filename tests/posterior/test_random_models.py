from collections import Counter

import numpy as np
import pymc as pm
import pytest
from oracle import build, identity_gap
from random_models import outcome, random_model

import bayes_lecture as bl
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.posterior.rules.cubature import Cubature


@pytest.fixture(autouse=True)
def without_cubature(monkeypatch):
    """It takes seconds for a model, and has an oracle of its own."""

    def refuse(submodel):
        raise NotConjugate("")

    monkeypatch.setattr(Cubature, "solve", refuse)


@pytest.mark.parametrize("first", [0, 50, *(pytest.param(n, marks=pytest.mark.slow) for n in range(100, 300, 50))])
def test_each_random_model_is_refused_or_right(first):
    outcomes = Counter(map(outcome, range(first, first + 50)))
    # Refusing everything would satisfy the identity too.
    assert outcomes["conjugate"] >= 20


def test_the_oracle_sees_a_hundredth_of_a_percent():
    def coin(alpha):
        return build(lambda: pm.Binomial("y", 10, pm.Beta("p", alpha, 5), observed=3))

    assert identity_gap(coin(2), bl.solve(coin(2))) < 1e-12
    assert identity_gap(coin(2), bl.solve(coin(2.0002))) > 1e-6


def closed_form(seed):
    try:
        exact = bl.solve(random_model(seed))
        exact.draw(1, 1)
    except (bl.NoExactSolution, bl.ImproperPosterior):
        return None
    return exact if exact.method == "conjugate" else None


@pytest.mark.parametrize("first", [1000, 1020])
def test_sample_and_check_work_on_every_closed_form(first):
    verdicts = Counter()
    for seed in range(first, first + 20):
        if (exact := closed_form(seed)) is not None:
            draws = bl.sample(exact, random_seed=seed, progressbar=False)
            report = bl.check(exact, draws, false_alarm_rate=1e-5)
            assert report.verdict != "fail", (seed, report.reasons)
            assert np.isfinite(report.p_value)
            verdicts[report.verdict] += 1
    # Neither refusing every model nor doubting every sample may pass.
    assert verdicts["pass"] >= 8, verdicts
