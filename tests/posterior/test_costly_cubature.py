"""What spares a costly density most of its evaluations: the surrogate, the scouts and the control variates."""

import numpy as np
import pytest
from scipy import special, stats

from bayes_lecture.cubature.integral import Integral
from bayes_lecture.cubature.sample import Sample
from bayes_lecture.cubature.target import Target

SHAPE = 30.0


def integral_of(extra=lambda u: 0.0):
    """Three logs of Gammas, times exp(extra). Also gives the sizes of the batches that were evaluated."""
    sizes = []

    def log_likelihood(u):
        sizes.append(len(u))
        return (SHAPE * u - np.exp(u) - special.gammaln(SHAPE)).sum(axis=1) + extra(u)

    def lines(through, by_formula):
        return [through + np.outer(np.linspace(-5, 5, 41), direction) for direction in np.eye(3)]

    flat, always = (lambda u: np.zeros(len(u))), (lambda u, _: np.ones(len(u), bool))
    target = Target(flat, log_likelihood, np.exp, np.ones(3, bool), lines, always, cost=10_000)
    return Integral(target, 0.005, 0.005), sizes


def test_a_smooth_density_is_evaluated_at_few_of_the_nodes():
    integral, sizes = integral_of()
    assert abs(integral.sample.log_total) < integral.error
    before = sum(sizes)
    integral.sample_of(2 * len(integral.sample))
    assert sum(sizes) - before < len(integral.sample) / 20
    assert before < 10_000


@pytest.mark.parametrize("factor", [0.0, 0.5, 3.0])
@pytest.mark.parametrize("share", [0.3, 0.02, 0.004])
def test_a_step_that_no_polynomial_follows_is_integrated_all_the_same(share, factor):
    edge = np.log(stats.gamma(SHAPE).isf(share))
    integral, _ = integral_of(lambda u: np.log(np.where(u[:, 0] > edge, factor, 1)))
    total, sample = 1 + share * (factor - 1), integral.sample
    assert sample.log_total == pytest.approx(np.log(total), abs=integral.error)
    assert sample.weights @ (sample.u[:, 0] > edge) == pytest.approx(share * factor / total, abs=integral.error / 3)


def test_the_first_nodes_give_a_smooth_moment_with_the_help_of_the_rest():
    integral, _ = integral_of()
    few = integral.sample_of(512)
    values = np.exp(np.vstack([few.u, integral.outpost_points]))
    moments = integral.moments(few, values)
    assert np.all(np.abs(moments.mean - SHAPE) / SHAPE**0.5 < moments.mean_error)
    assert np.all(moments.mean_error < few.mean(values[:512])[1] / SHAPE**0.5 / 4)


@pytest.mark.parametrize("k", [0.3, 0.8])
def test_pareto_k(k):
    weights = 1 + 30 * stats.genpareto(k).ppf((np.arange(2**14) + 0.5) / 2**14)
    assert Sample(np.empty((2**14, 0)), np.log(weights)).tail_index == pytest.approx(k, abs=0.05)
    assert Sample(np.empty((2**14, 0)), np.log(1e6 + weights)).tail_index == 0
