"""The short way to a node's evidence: against exact arithmetic, and against the blocks."""

import mpmath
import numpy as np
import pymc as pm
import pytest

import bayes_lecture as bl
from bayes_lecture.conjugate.factors import RESPONSE, VaryingEquations
from bayes_lecture.conjugate.factors.banded import BandedStructure
from bayes_lecture.conjugate.factors.crossed_squares import CrossedSquares
from bayes_lecture.conjugate.factors.dense import DenseStructure
from bayes_lecture.conjugate.factors.grouped import GroupedStructure
from bayes_lecture.posterior import heights
from bayes_lecture.solution.solution import posterior_of

LEAVES, SHARED = 6, 3


def hierarchy(rng, level):
    """Rows of a leaf and a shared effect about an intercept, as (row, slot), and then a prior for each coordinate."""
    size, rows = LEAVES + SHARED, 20
    ties = np.c_[np.arange(rows) % LEAVES, LEAVES + rng.integers(SHARED - 1, size=rows), np.full(rows, size - 1)]
    coordinates = np.c_[ties, np.full(rows, RESPONSE)].ravel()
    values = np.c_[np.ones(ties.shape), level + rng.normal(size=rows)].ravel()
    # The table holds a 1, the leaves' multiplier, and the weights of the rows and of the priors.
    return ties, VaryingEquations(
        np.r_[np.arange(rows).repeat(4), rows + np.arange(size)],
        np.r_[coordinates, np.arange(size)],
        np.r_[values, np.ones(size - 1), 1 / (1 + level)],
        np.r_[np.tile([1, 0, 0, 0], rows), np.zeros(size, int)],
        np.r_[np.full(rows, 2), np.full(size - 1, 3), 0],
    )


@mpmath.workdps(80)
def exactly(equations, column):
    matrix = mpmath.zeros(len(equations.weight_sources), LEAVES + SHARED + 1)
    terms = zip(equations.rows, equations.coordinates, equations.values, equations.sources, strict=True)
    for row, place, value, source in terms:
        weight = mpmath.sqrt(column[equations.weight_sources[row]])
        matrix[int(row), int(place) % matrix.cols] += weight * value * column[source]
    pivots = [2 * mpmath.log(mpmath.cholesky(matrix.T * matrix)[i, i]) for i in range(matrix.cols)]
    return float(sum(pivots[:-1])), float(mpmath.exp(pivots[-1]))


@pytest.mark.parametrize(("level", "least_answered"), [(0, 8), (1e3, 1), (1e9, 0)])
def test_every_solver_is_right_or_says_nothing(level, least_answered):
    rng, leaf = np.random.default_rng(0), np.r_[np.arange(LEAVES), np.full(SHARED, -1)]
    ties, equations = hierarchy(rng, level)
    table = np.vstack([np.ones(16), np.exp(rng.normal(size=(3, 16)) * np.linspace(0, 14, 16))])
    log_determinant, squares = np.transpose([exactly(equations, column) for column in table.T])

    structures = DenseStructure(len(leaf)), GroupedStructure(leaf), BandedStructure([ties], leaf < 0)
    solvers = [x.squares_solver(equations) for x in structures]
    for solver in [*solvers, CrossedSquares(equations, np.arange(len(leaf)), LEAVES)]:
        found = solver(table)
        errors = np.abs(found.log_determinant - log_determinant) + np.abs(found.squares - squares)
        assert not np.any(errors > 2e-7 + 2e-14 * squares), type(solver)
        assert np.isfinite(errors).sum() >= least_answered


def centred(rng):
    group = rng.integers(7, size=40)
    effect = pm.Normal("effect", pm.Normal("mu", 0, 5), pm.HalfNormal("tau"), shape=8)
    slope = pm.Flat("slope") * rng.normal(size=40)
    pm.Normal("y", effect[group] + slope, pm.HalfNormal("noise"), observed=rng.normal(group / 3))


def outer_mean(rng):
    group = rng.integers(5, size=30)
    effect = pm.ZeroSumNormal("effect", shape=5)[group] * pm.HalfNormal("tau")
    pm.Normal("y", pm.StudentT("mu", 4) + effect, rng.uniform(1, 2, 30), observed=rng.normal(group))


def noise_by_group(rng):
    level = pm.GaussianRandomWalk("level", sigma=0.3, init_dist=pm.Normal.dist(0, 3), shape=60)
    noise = pm.math.exp(pm.Normal("log_noise", shape=2))[np.arange(60) % 2]
    pm.Normal("y", level + pm.Normal("trend") * np.arange(60), noise, observed=rng.normal(size=60))


def crossed(rng):
    student, item = rng.integers(70, size=300), rng.integers(50, size=300)
    skill = pm.HalfNormal("tau") * pm.Normal("skill", shape=70)[student]
    pm.Normal("y", skill + pm.Normal("ease", shape=50)[item], pm.HalfNormal("noise"), observed=rng.normal(item / 20))


def fully_crossed(rng, level=0.0):
    student, item = rng.integers(60, size=1500), rng.integers(20, size=1500)
    mu = pm.Normal("mu", level, 5)
    skill = pm.Normal("skill", mu, pm.HalfNormal("tau"), shape=60)[student]
    y = level + np.round(64 * rng.normal(student / 60 + item / 20)) / 64
    pm.Normal("y", skill + pm.ZeroSumNormal("ease", shape=20)[item], pm.HalfNormal("noise"), observed=y)


def far_from_zero(rng):
    fully_crossed(rng, level=1e4)


def test_a_far_level_changes_no_evidence():
    evidences = []
    for level in (0.0, 2.0**30):
        with pm.Model():
            fully_crossed(np.random.default_rng(0), level)
            evidences.append(bl.solve().log_evidence)
    assert evidences[1] == pytest.approx(evidences[0], abs=1e-8)


@pytest.mark.parametrize("write", [centred, outer_mean, noise_by_group, crossed, fully_crossed, far_from_zero])
def test_the_short_way_agrees_with_the_blocks(write, monkeypatch):
    rng = np.random.default_rng(0)
    with pm.Model() as model:
        write(rng)
    [part] = posterior_of(bl.solve(model)).parts
    x, functions = part.rule.draw(10, rng), (heights.evidence, heights.at_inner_modes)

    with monkeypatch.context() as patch:
        patch.setattr(part.nodes, "values", lambda *_: pytest.fail("a node went through the blocks"))
        short = [function(part.nodes)(x) for function in functions]
    monkeypatch.setattr(heights, "_profile", lambda *_, **__: None)
    np.testing.assert_allclose(short, [function(part.nodes)(x) for function in functions], rtol=0, atol=1e-8)
