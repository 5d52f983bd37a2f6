"""Owners are read from the graph. Here they are held against moving one group at a time."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest

from bayes_lecture.model.graph.expression import Evaluator
from bayes_lecture.model.graph.owners import NOBODY, SEVERAL, owners, row_by_row
from bayes_lecture.model.graph.read import describe

GROUP = np.array([0, 2, 2, 1, 0])
LIKELIHOODS = {
    "by index": lambda a, y: pm.StudentT("y", 4, mu=0, sigma=a[GROUP], observed=y),
    "some rows of no group": lambda a, y: pm.Laplace("y", pt.concatenate([a, [1.0, 2.0]]), 1, observed=y),
    "differences": lambda a, y: pm.Laplace("y", a[GROUP] - a[0], 1, observed=y),
    "their mean": lambda a, y: pm.Laplace("y", a.mean(), 1, observed=y),
    "a mixture": lambda a, y: pm.NormalMixture(
        "y", [0.3, 0.7], pt.stack([a[GROUP], 2 * a[GROUP]], axis=1), 1, observed=y
    ),
    "censored": lambda a, y: pm.Censored("y", pm.Normal.dist(0, a[GROUP]), None, 3, observed=y),
    "ordered": lambda a, y: pm.OrderedLogistic("y", a[GROUP], [0.0, 1, 2], observed=y, compute_p=False),
}


def density_of(likelihood):
    y = np.array([1, 2, 0, 3, 1])
    with pm.Model() as model:
        likelihood(pm.Flat("a", shape=3), y)
    return describe(model).source.log_density("y", 1), {"y": y, "a": np.array([0.4, 0.7, 1.6])}


@pytest.mark.parametrize("case", LIKELIHOODS)
def test_owners_are_the_groups_that_move_a_row(case):
    whole, values = density_of(LIKELIHOODS[case])
    density = row_by_row(whole)
    terms = Evaluator(values)(density)
    np.testing.assert_array_equal(terms, Evaluator(values)(whole))

    moved = Evaluator(values | {"a": values["a"] + 0.1 * np.eye(3)}, frozenset("a"))(density) != terms
    expected = np.select([moved.sum(axis=0) == 0, moved.sum(axis=0) > 1], [NOBODY, SEVERAL], moved.argmax(axis=0))
    found = owners(density, values, {"a": np.arange(3)})
    # a[0] − a[0] depends on its group, for all that the graph shows.
    np.testing.assert_array_equal(found, np.where(case == "differences" and GROUP == 0, 0, expected))


def test_an_invalid_parameter_rules_out_only_its_own_rows():
    density, values = density_of(LIKELIHOODS["by index"])
    terms = Evaluator(values | {"a": np.array([1.0, 1.0, -1.0])})(row_by_row(density))
    np.testing.assert_array_equal(np.isneginf(terms), GROUP == 2)
