"""The quick slice of the oracle for groups, and proof that it can fail."""

import numpy as np
import pytest

import bayes_lecture as bl
from oracles import assert_sound, groups


def test_groups_at_once_equal_each_alone():
    assert_sound(groups, range(len(groups.KINDS)))


def test_groups_that_are_mixed_up_are_caught():
    index = np.array([0, 1, 2, 2])
    y, rows = groups.robust(np.random.default_rng(0), 1.0, 3.0 * index)
    alone = [bl.solve(groups.model_of(rows, y[index == group], None, None)) for group in (0, 2, 1)]
    with pytest.raises(AssertionError, match="the mean of mu"):
        groups.compare(bl.solve(groups.model_of(rows, y, index, 3)), alone, y)
