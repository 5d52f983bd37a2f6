import numpy as np
import pytest

from bayes_lecture.posterior.row_likelihood import RowLikelihood
from bayes_lecture.quadrature import row_means
from oracles import left_out
from oracles.left_out_models import FAMILIES

# The audit has these.
SLOW = ("decay", "effects", "position", "simplex")


@pytest.mark.parametrize("name", [name for name in FAMILIES if name not in SLOW])
def test_leaving_out_a_row_equals_solving_without_it(name):
    for seed in range(8 if FAMILIES[name][1] == "conjugate" else 1):
        left_out.compare(name, seed)


def test_a_density_that_is_off_by_a_millionth_is_caught(monkeypatch):
    log_means = RowLikelihood.log_means
    monkeypatch.setattr(RowLikelihood, "log_means", lambda *given: log_means(*given) + 1e-6)
    with pytest.raises(AssertionError, match="given the others"):
        left_out.compare("rates", 0)


def test_overlooking_what_one_row_rules_out_is_caught(monkeypatch):
    monkeypatch.setattr(RowLikelihood, "vetoes", lambda rows, *_: np.zeros((1, len(rows)), bool))
    with pytest.raises(AssertionError, match="given the others"):
        left_out.compare("edge", 0)


def test_overlooking_a_peak_that_one_row_holds_down_is_caught(monkeypatch):
    monkeypatch.setattr("bayes_lecture.posterior.row_means._MOST_LEVERAGE", np.inf)
    monkeypatch.setattr("bayes_lecture.posterior.row_means._LEAST_FALL", np.inf)
    monkeypatch.setattr(row_means._Means, "may_raise_a_peak", lambda _, means: np.zeros(len(means), bool))
    with pytest.raises(AssertionError, match="given the others"):
        left_out.compare("mirrored", 0)
