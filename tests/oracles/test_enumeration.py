"""The quick slice of the oracle for enumeration, and proof that it can fail."""

from dataclasses import replace

import numpy as np
import pytest

import bayes_lecture as bl
from oracles import assert_sound, enumeration
from oracles.enumeration_models import KINDS, grid_prior, mixture_of_rates, unknown_trials


def test_sums_agree_with_brute_force():
    assert_sound(enumeration, range(len(KINDS)))


@pytest.mark.parametrize("kind", [grid_prior, unknown_trials, mixture_of_rates])
def test_a_slip_of_one_in_a_hundred_million_is_caught(kind):
    model, grids = enumeration.write(KINDS.index(kind))
    exact, table = bl.solve(model), enumeration.brute_force(model, grids)
    name = next(iter(exact))
    tilt = 1e-8 * (table.values[name] - table.weights @ table.values[name])
    slips = {
        "the log evidence": replace(table, log_masses=table.log_masses + 1e-8),
        "the mean": replace(table, log_masses=table.log_masses + tilt),
        "logp": replace(table, log_densities=table.log_densities + 1e-8),
    }
    for what, wrong in slips.items():
        with pytest.raises(AssertionError, match=what):
            enumeration.assert_agree(exact, wrong, enumeration.TOLERANCE)


def test_a_wrong_map_is_caught():
    model, grids = enumeration.write(KINDS.index(unknown_trials))
    table = enumeration.brute_force(model, grids)
    table.log_densities[table.weights.argmin()] = np.max(table.log_densities) + 1
    with pytest.raises(AssertionError, match="higher than the MAP"):
        enumeration.assert_agree(bl.solve(model), table, enumeration.TOLERANCE)
