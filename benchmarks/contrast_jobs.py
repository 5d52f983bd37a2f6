"""An A/B test, beside bayesian-testing, which simulates it."""

import numpy as np
from bayesian_testing.experiments import BinaryDataTest
from measure import against, timed
from scipy import integrate, stats

import bayes_lecture as bl
from bayes_lecture.models import coin

SALES, VISITS = [120, 150], [2400, 2450]


def simulated(draws):
    test = BinaryDataTest()
    for arm, sales, visits in zip("AB", SALES, VISITS, strict=True):
        test.add_variant_data_agg(arm, visits, sales, a_prior=1, b_prior=1)
    return test.evaluate(sim_count=draws, seed=0)[1]["prob_being_best"]


def ab_test():
    """The peer takes 20,000 draws by default. Our error must be under a hundredth of its standard error."""
    a, b = (stats.beta(sales + 1, visits - sales + 1) for sales, visits in zip(SALES, VISITS, strict=True))
    truth, _ = integrate.quad(lambda x: a.pdf(x) * b.sf(x), 0.01, 0.12, epsabs=1e-12)
    model = coin.model(SALES, trials=VISITS, by=["A", "B"])
    ours = timed(lambda: bl.solve(model).contrast("theta", "A").loc["B", "probability_greater"])
    for draws in (20_000, 2_000_000):
        peer_error = np.sqrt(truth * (1 - truth) / draws)
        np.testing.assert_allclose(ours.answer, truth, rtol=0, atol=peer_error / 100)
        peers = {f"bayesian-testing, to {peer_error:.1g}": timed(lambda draws=draws: simulated(draws))}
        job = f"`solve` and `contrast` of two arms, to 1e-6; against {draws:,} draws"
        yield against(job, ours, peers, 2, atol=5 * peer_error)


JOBS = (ab_test,)
