"""Every structure against the dense one and against NumPy, and the digits that long chains keep."""

import tracemalloc

import mpmath
import numpy as np
import pymc as pm
import pytest
from oracle import build, identity_gap

import bayes_lecture as bl
from bayes_lecture.conjugate.factors import Combinations, Equations, Slot
from bayes_lecture.conjugate.factors.banded import BandedStructure
from bayes_lecture.conjugate.factors.crossed import CrossedStructure
from bayes_lecture.conjugate.factors.dense import DenseStructure
from bayes_lecture.conjugate.factors.grouped import GroupedStructure
from bayes_lecture.posterior import components
from bayes_lecture.solution.solution import posterior_of

pytestmark = pytest.mark.filterwarnings("ignore::pymc.exceptions.ImputationWarning")


def random_equations(rng, leaf, reach, batch):
    """Rows that tie near neighbours within a leaf to each other and to a shared coordinate; and one for each alone."""
    size, shared = len(leaf), np.append(np.flatnonzero(leaf < 0), -1)
    first = rng.integers(size, size=3 * size)
    near = np.minimum(first[:, None] + rng.integers(reach, size=(len(first), 3)), size - 1)
    ties = np.c_[np.where(leaf[near] == leaf[first, None], near, -1), rng.choice(shared, len(first))]
    return [
        Equations(ties, rng.normal(size=batch + ties.shape), rng.normal(size=len(ties)), np.ones(1)),
        Equations(np.arange(size)[:, None], np.ones((size, 1)), rng.normal(size=size), rng.random((*batch, size))),
    ]


def as_matrix(coordinates, weights, size):
    return np.einsum("...s,...sj->...j", weights, coordinates[..., None] == np.arange(size))


@pytest.mark.parametrize("batch", [(), (1,), (30,)])
@pytest.mark.parametrize("shared", [0, 1, 7])
@pytest.mark.parametrize(("sizes", "reach"), [([1, 1, 1], 1), ([3, 1, 2], 2), ([20, 2, 14], 4)])
def test_the_structures_agree(sizes, reach, shared, batch):
    rng = np.random.default_rng(0)
    leaf = np.repeat(np.arange(-1, 3), [shared, *sizes])
    size, shuffle = len(leaf), rng.permutation(len(leaf))
    equations = [x.moved(shuffle) for x in random_equations(rng, leaf, reach, batch)]
    leaf = leaf[np.argsort(shuffle)]

    design = np.concatenate([as_matrix(x.coordinates, x.slopes, size) * x.weight[..., None] for x in equations], -2)
    response = np.concatenate([np.broadcast_to(x.response * x.weight, batch + x.response.shape) for x in equations], -1)
    precision = design.mT @ design
    cov = np.linalg.inv(precision)
    mean = np.matvec(cov, np.vecmat(response, design))

    # Pairs of combinations: of tied coordinates, and of any.
    asked = np.concatenate([equations[0].coordinates[:8, None].repeat(2, 1), rng.integers(-1, size, (8, 2, 4))])
    weights = rng.normal(size=batch + asked.shape) * (asked >= 0)
    combinations = Combinations([Slot(asked[..., k], weights[..., k]) for k in range(4)], weights.shape[:-1])
    matrix, u = as_matrix(asked, weights, size), rng.normal(size=(5, *batch, size))

    ties = [x.coordinates for x in equations]
    structures = [DenseStructure(size), GroupedStructure(leaf), BandedStructure(ties, leaf < 0)]
    for structure in structures + ([CrossedStructure(leaf)] if shared and max(sizes) == 1 else []):
        factor, rotated = structure.factorise(equations, batch)
        close = {"rtol": 1e-8, "atol": 1e-9, "err_msg": type(structure).__name__}
        np.testing.assert_allclose(factor.solve(rotated), mean, **close)
        np.testing.assert_allclose(factor.variances, np.diagonal(cov, 0, -2, -1), **close)
        np.testing.assert_allclose(2 * np.log(factor.diagonal).sum(-1), np.linalg.slogdet(precision)[1], **close)
        np.testing.assert_allclose((factor.times(u) ** 2).sum(-1), np.vecdot(u, np.matvec(precision, u)), **close)
        np.testing.assert_allclose(factor.solve(factor.times(u)), u, **close)
        np.testing.assert_allclose(factor.covariance(combinations), matrix @ cov[..., None, :, :] @ matrix.mT, **close)
        if not batch:
            x = u[0].copy()
            for row, column, value in zip(*factor.above_diagonal(), strict=True):
                x[row] -= value * x[column] / factor.diagonal[column]
            np.testing.assert_allclose(x / factor.diagonal, factor.solve(u[0]), **close)


def local_level(y, step, noise, first=0.0, spread=1e3):
    with pm.Model() as model:
        level = pm.GaussianRandomWalk("level", sigma=step, init_dist=pm.Normal.dist(first, spread), shape=len(y))
        pm.Deterministic("change", level[1:] - level[:-1])
        pm.Normal("y", level, noise, observed=y)
    return model


@mpmath.workdps(80)
def kalman_smoother(y, step, noise, first, spread):
    """The textbook recursions in 80 digits: the means, the variances, those of the changes, and the log evidence."""
    step, noise, mean, variance = mpmath.mpf(step) ** 2, mpmath.mpf(noise) ** 2, first, mpmath.mpf(spread) ** 2
    filtered, evidence = [], 0
    for value in y:
        if not np.isnan(value):
            evidence += mpmath.log(mpmath.npdf(value, mean, mpmath.sqrt(variance + noise)))
            gain = variance / (variance + noise)
            mean, variance = mean + gain * (mpmath.mpf(value) - mean), (1 - gain) * variance
        filtered.append((mean, variance))
        variance += step
    smoothed, changes = [filtered.pop()], []
    for mean, variance in reversed(filtered):
        gain, (next_mean, next_variance) = variance / (variance + step), smoothed[-1]
        smoothed.append((mean + gain * (next_mean - mean), variance + gain**2 * (next_variance - variance - step)))
        changes.append(smoothed[-1][1] + next_variance - 2 * gain * next_variance)
    return *np.array(smoothed[::-1], float).T, np.array(changes[::-1], float), float(evidence)


@pytest.mark.parametrize(
    ("step", "noise", "first"),
    [(1469.1**0.5, 15099**0.5, 1e3), (1e-8, 1, 0), (1, 1e-8, 0), (1e4, 1e-4, 0), (1, 2, 1e9), (0.01, 1, 1e9)],
)
def test_a_local_level_is_the_kalman_smoother(step, noise, first):
    rng = np.random.default_rng(0)
    y = first + rng.normal(0, step, 300).cumsum() + rng.normal(0, noise, 300)
    y[[0, 50, 51, 298, 299]] = np.nan
    exact = bl.solve(local_level(y, step, noise, first))
    mean, variance, of_changes, evidence = kalman_smoother(y, step, noise, first, 1e3)
    np.testing.assert_allclose(exact["level"].mean(), mean, rtol=0, atol=1e-14 * np.abs(mean).max())
    np.testing.assert_allclose(exact["level"].var(), variance, rtol=1e-12)
    np.testing.assert_allclose(exact["change"].var(), of_changes, rtol=1e-12)
    assert exact.log_evidence == pytest.approx(evidence, rel=1e-8)


def structure_of(exact):
    [block] = posterior_of(exact).parts[0].typical_blocks
    return block.sparsity.structure


def test_a_trend_with_seasons_and_a_covariate_is_one_narrow_chain():
    rng, time = np.random.default_rng(0), np.arange(2000)
    with pm.Model() as model:
        slope = pm.GaussianRandomWalk("slope", sigma=0.01, init_dist=pm.Normal.dist(), shape=1999)
        level = pm.GaussianRandomWalk("level", mu=slope, sigma=0.1, init_dist=pm.Flat.dist(), shape=2000)
        mu = level + pm.ZeroSumNormal("season", shape=4)[time % 4] + pm.Normal("b") * rng.normal(size=2000)
        pm.Normal("y", mu, 1, observed=rng.normal(size=2000).cumsum())
    exact = bl.solve(model)
    assert structure_of(exact).across <= 8
    assert identity_gap(model, exact) < 1e-7


def test_a_walk_that_no_data_anchor_is_improper_and_leaves_the_others_alone():
    y = np.random.default_rng(0).normal(size=100)

    def walks(count):
        level = pm.GaussianRandomWalk("level", init_dist=pm.Flat.dist(), shape=(count, 100))
        pm.Normal("y", level[-1], 1, observed=y)

    both, alone = (bl.solve(build(lambda count=count: walks(count)))["level"] for count in (2, 1))
    assert both.improper.tolist() == [[True] * 100, [False] * 100]
    np.testing.assert_allclose([both.mu[1], both.sigma[1]], [alone.mu[0], alone.sigma[0]])


def crossed(rows, first, second):
    rng = np.random.default_rng(0)
    a = pm.Normal("a", shape=first)[rng.integers(first, size=rows)]
    b = pm.Normal("b", shape=second)[rng.integers(second, size=rows)]
    pm.Normal("y", pm.Normal("intercept") + a + b, 1, observed=rng.normal(size=rows))


def test_crossed_effects_share_the_smaller_factor():
    model = build(lambda: crossed(10_000, 3000, 600))
    exact = bl.solve(model)
    assert structure_of(exact).across == 602
    assert identity_gap(model, exact) < 1e-7


def test_a_system_that_is_too_large_is_refused_before_the_memory_is_taken():
    model = build(lambda: crossed(100_000, 20_000, 15_000))
    tracemalloc.start()
    with pytest.raises(bl.NoExactSolution, match="past the limit"):
        bl.solve(model)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6


@pytest.mark.parametrize("spread", [1e6, 1e8, 1e10])
def test_an_intercept_with_all_dummies_keeps_its_digits_under_a_wide_prior(spread):
    group = np.arange(30) % 3
    x, y = np.c_[np.ones(30), np.eye(3)[group]], np.random.default_rng(0).normal(group)
    exact = bl.solve(build(lambda: pm.Normal("y", x @ pm.Normal("b", 0, spread, shape=4), 1, observed=y)))
    # So wide a prior picks the shortest of the best fits.
    np.testing.assert_allclose(exact["b"].mean(), np.linalg.lstsq(x, y)[0], atol=1e-9)


def test_a_mixture_that_is_too_large_is_refused_and_a_part_of_it_is_not(monkeypatch):
    monkeypatch.setattr(components, "MOST_COMPONENTS", 20_000)
    with pm.Model():
        level = pm.GaussianRandomWalk("level", sigma=pm.HalfNormal("step"), init_dist=pm.Normal.dist(), shape=1000)
        pm.Deterministic("last", level[-1])
        pm.Normal("y", level, 1, observed=np.random.default_rng(0).normal(size=1000).cumsum())
        exact = bl.solve()
    with pytest.raises(bl.NoExactSolution, match="past the limit"):
        exact["level"]
    last = exact["last"].mean()
    monkeypatch.undo()
    assert exact["level"].mean()[-1] == pytest.approx(last)


def test_the_limit_on_a_mixture_counts_the_nodes_that_refinement_keeps(monkeypatch):
    # The first grid fits in this, and so do the nodes that each round adds.
    monkeypatch.setattr(components, "MOST_COMPONENTS", 500)
    with pm.Model():
        series = pm.AR("state", [pm.Uniform("rho", -1, 1)], sigma=1e-4, init_dist=pm.Normal.dist(), shape=2)
        pm.Normal("others", series.sum(), 1, shape=10)
        state = bl.solve()["state"]
    with pytest.raises(bl.NoExactSolution, match="past the limit"):
        state.cdf(0)


@pytest.mark.parametrize("spelling", ["centred", "scaled", "scaled twice", "zero sum", "walk"])
def test_rows_that_are_condensed_for_the_nodes_obey_bayes_identity(spelling):
    rng = np.random.default_rng(0)
    i, j, k = rng.integers([40, 6, 40], size=(300, 3)).T
    with pm.Model() as model:
        spread = pm.HalfNormal("spread")
        effect = {
            "centred": lambda: pm.Normal("a", 0, spread, shape=40)[i],
            "scaled": lambda: spread * pm.Normal("a", shape=40)[i],
            "scaled twice": lambda: spread * pm.Normal("a", shape=40)[i] + model["a"][k],
            "zero sum": lambda: spread * pm.ZeroSumNormal("a", shape=40)[i],
            "walk": lambda: pm.GaussianRandomWalk("a", sigma=spread, init_dist=pm.Normal.dist(), shape=40)[i],
        }[spelling]()
        mu = pm.Flat("intercept") + effect + pm.Normal("b", shape=6)[j]
        pm.Normal("y", mu, pm.HalfNormal("noise") if spelling == "centred" else 1, observed=rng.normal(i / 20 + j))
    assert identity_gap(model) < 1e-8


@pytest.mark.parametrize("level", [0, 1e9])
def test_crossed_effects_keep_their_digits_at_nodes_that_cholesky_cannot_take(level):
    rng, leaf = np.random.default_rng(0), np.append(np.arange(60), np.full(41, -1))
    ties = np.column_stack([rng.integers(60, size=400), rng.integers(60, 100, size=400), np.full(400, 100)])
    noise, size = np.geomspace(1e-8, 1e4, 25)[:, None], len(leaf)
    equations = [
        Equations(ties, np.ones(ties.shape), level + rng.normal(size=400), 1 / noise),
        Equations(np.arange(size)[:, None], np.ones((size, 1)), level * (np.arange(size) == 100), np.ones(1)),
    ]
    ours, rotated = CrossedStructure(leaf).factorise(equations, (25,))
    plain, right = GroupedStructure(leaf).factorise(equations, (25,))
    np.testing.assert_allclose(ours.variances, plain.variances, rtol=1e-6)
    np.testing.assert_allclose(np.log(ours.diagonal).sum(-1), np.log(plain.diagonal).sum(-1), rtol=0, atol=1e-6)
    gaps = np.abs(ours.solve(rotated) - plain.solve(right)) / np.sqrt(plain.variances)
    # Below this noise, rotations themselves disagree on what the rows leave to the prior.
    assert gaps[noise[:, 0] > 1e-3].max() < (1e-5 if level else 1e-7)
