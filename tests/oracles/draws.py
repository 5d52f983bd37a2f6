"""Marginals, Deterministics, predictives and rankings agree with `draw`, and `draw` with `pm.sample`."""

import itertools
import warnings

import numpy as np
import pymc as pm
from scipy import stats

import bayes_lecture as bl

from . import Outcome, draws_derived
from .draws_bounds import Judge
from .draws_models import generate, pick
from .pointwise import check_groups
from .refusals import Refused, ask

LEAST_SOLVED = 0.9

DRAWS = {"conjugate": 40_000, "quadrature": 10_000}
CDF_ERROR = {"conjugate": 1e-8, "quadrature": 1e-6}
# The quantiles that are compared, evenly spaced on the Normal scale: from 3 in a million to the same from the top.
SCORES = np.linspace(-4.5, 4.5, 19)
LEVELS = stats.norm.cdf(SCORES)
# The error of a moment that is integrated from so few quantiles, in sds.
MOMENT_ERROR = 0.01
# `rank` draws more than this for models as small as these.
FEWEST_DRAWS_OF_RANK = 20_000
# `rank` may refuse where at least this share of the winners is 0 or inf.
ROUNDED_SHARE = 1e-3


def examine(seed):
    rng = np.random.default_rng([3, seed])
    with_nuts = seed % 100 == 99
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        case = generate(rng, tame=with_nuts)
        try:
            exact = ask(bl.solve, case.model)
        except Refused:
            if case.is_conjugate:
                raise
            return Outcome.REFUSED
        trial = Trial(case, ask(exact.update, **case.update) if case.update else exact, rng)
        try:
            trial.check_answers()
            draws_derived.check(trial)
            check_groups(trial)
            if with_nuts:
                trial.check_against_nuts()
        except Exception as fault:
            fault.add_note(case.model.str_repr())
            raise
    return Outcome.SOLVED


class Trial:
    def __init__(self, case, exact, rng):
        self.case, self.exact, self.rng = case, exact, rng
        self.judge = Judge()
        self.cdf_error = CDF_ERROR[exact.method]
        tree = ask(exact.draw, DRAWS[exact.method], 1, random_seed=int(rng.integers(2**31)))
        self.draws = tree.posterior.to_dataset().isel(chain=0)

    def check_answers(self):
        by_position = {name: x.values for name, x in self.draws.items()}
        # Marginals and rankings keep sorted labels sorted.
        by_label = self.draws.sortby("arm") if "arm" in self.draws.dims else self.draws

        marginals = {name: ask(self.exact.__getitem__, name) for name in self.exact}
        for name, derived in self.case.derived.items():
            np.testing.assert_allclose(by_position[name], derived.formula(by_position, np), 1e-7, 1e-9, err_msg=name)
            marginals[name] = ask(self.exact.__getitem__, name)
            if derived.promised and self.case.is_conjugate:
                assert not marginals[name].error, f"{name} has no closed form"
        for name, marginal in marginals.items():
            self.check_distribution(name, marginal, by_label[name].values)
        if self.case.simulate:
            predictive = ask(self.exact.predictive, "y", **self.case.inputs)
            self.check_distribution("the predictive", predictive, self.case.simulate(by_position))
        if self.case.ranked:
            name = pick(self.rng, *self.case.ranked)  # Only one, since a ranking takes as long as all the rest.
            self.check_ranking(name, marginals.get(name), by_label[name].values)

    def check_distribution(self, name, distribution, sample):
        assert not np.isnan(sample).any(), f"draws of {name} are NaN"
        if draws_derived.is_computed(distribution):
            draws_derived.check_function(self, name, distribution, sample)
            return
        levels = LEVELS.reshape(-1, *[1] * (sample.ndim - 1))
        points = np.asarray(ask(distribution.ppf, levels), float)
        assert points.shape[1:] == sample.shape[1:], (
            f"{name} has shape {points.shape[1:]}, and draws {sample.shape[1:]}"
        )
        assert not np.isnan(points).any(), f"a quantile of {name} is NaN"
        cdf = ask(distribution.cdf, points)

        is_discrete = sample.dtype.kind == "i"
        self.check_quantiles(name, distribution, levels, points, is_discrete)
        # Further out, draws and their squares leave the range of floating point, and counts that of an integer.
        size = np.abs(points)
        within = size < 1e9 if is_discrete else (size > 1e-100) & (size < 1e100)
        hits = np.array([(sample <= x).sum(axis=0) for x in points])
        self.judge.frequency(f"the cdf of {name}", hits[within], len(sample), cdf[within], self.cdf_error)
        if is_discrete:
            self.check_moments_of_counts(name, distribution, points)
        # The exponential of a mixture can owe its moments to a component that is too rare for any quantile here.
        elif self.case.is_conjugate or name in list(self.exact):
            self.check_moments(name, distribution, points)

    def check_quantiles(self, name, distribution, levels, points, is_discrete):
        """Each level lies between the cdf just below its quantile and just above it."""
        largest = np.finfo(float).max
        finite = np.clip(points, -largest / 2, largest / 2)
        step = 1e-9 * np.abs(finite) + 1e-300
        below = np.where(
            points == -np.inf, 0, ask(distribution.cdf, finite - (np.maximum(step, 1) if is_discrete else step))
        )
        above = np.where(points == np.inf, 1, ask(distribution.cdf, finite + step))
        wrong = ~((below - self.cdf_error <= levels) & (levels <= above + self.cdf_error))
        asked = np.broadcast_to(levels, wrong.shape)
        assert not wrong.any(), f"the {asked[wrong][:3]} quantiles of {name} have a cdf of {above[wrong][:3]}"

    def check_moments(self, name, distribution, points):
        """The draws vouch for the quantiles, and the moments are integrals of those."""
        weights = stats.norm.pdf(SCORES) / stats.norm.pdf(SCORES).sum()
        mean = np.tensordot(weights, points, 1)
        terms = np.moveaxis((points - mean) ** 2, 0, -1) * weights
        variance = terms.sum(axis=-1)
        has_light_tails = terms[..., [0, -1]].sum(axis=-1) < 1e-3 * variance
        self.compare_moments(name, distribution, mean, variance, has_light_tails)

    def check_moments_of_counts(self, name, distribution, points):
        counts = np.arange(200.0).reshape(-1, *[1] * (points.ndim - 1))
        if (has_light_tails := points[-1] < 20).any():
            masses = np.diff(ask(distribution.cdf, counts), axis=0, prepend=0)
            mean = (masses * counts).sum(axis=0)
            variance = (masses * (counts - mean) ** 2).sum(axis=0)
            self.compare_moments(name, distribution, mean, variance, has_light_tails)

    def compare_moments(self, name, distribution, mean, variance, where):
        sd = np.sqrt(variance)
        for what, got, right in [("mean", ask(distribution.mean), mean), ("sd", ask(distribution.std), sd)]:
            # The exponential of a Student-t has no moments, but only beyond the last quantile.
            excused = ~np.isfinite(got) & (name not in list(self.exact))
            wrong = where & ~excused & ~(np.abs(got - right) <= MOMENT_ERROR * sd)
            assert not np.any(wrong), f"the {what} of {name} is {got}, but its quantiles give {right}"

    def check_ranking(self, name, marginal, sample):
        try:
            table = ask(self.exact.rank, name, random_seed=int(self.rng.integers(2**31))).sort_index()
        except Refused:
            # The exponential of a Cauchy leaves the range of floating point, and rounding would then pick the winner.
            if name == "growth" and np.isin(sample.max(axis=1), [0, np.inf]).mean() > ROUNDED_SHARE:
                return
            raise
        own_draws = FEWEST_DRAWS_OF_RANK if "probability_mcse" in table else None
        best = sample.max(axis=1, keepdims=True)
        shares = (sample == best) / (sample == best).sum(axis=1, keepdims=True)
        probability = table["probability_best"].to_numpy()
        self.judge.mean(f"the probability that {name} is best", shares, 1, probability, 1e-5, own_draws)

        span, beyond = (self.case.derived[name].span, 0) if marginal is None else span_of_loss(marginal)
        if span is not None and np.isfinite(beyond):
            loss = np.minimum(best - sample, span)
            claimed = table["expected_loss"].to_numpy()
            self.judge.mean(f"the expected loss of {name}", loss, span, claimed, beyond + 1e-5 * span, own_draws)

    def check_against_nuts(self):
        """Events about one element and about two, so that the dependence between them is compared too."""
        seed = int(self.rng.integers(2**31))
        options = {"chains": 2, "cores": 1, "progressbar": False, "compute_convergence_checks": False}
        tree = pm.sample(10_000, tune=1000, target_accept=0.95, model=self.case.model, random_seed=seed, **options)
        chains = tree.posterior.to_dataset().stack(sample=("chain", "draw")).transpose("sample", ...)
        exact, sampled = (
            np.column_stack([x[name].values.reshape(len(x[name]), -1) for name in self.exact])
            for x in (self.draws, chains)
        )
        quantiles = np.quantile(exact, [0.1, 0.5, 0.9], axis=0)

        def events(sample):
            low, below, high = (sample < x for x in quantiles)
            pairs = [a == b for a, b in itertools.combinations(below.T, 2)]
            return np.column_stack([low, below, high, *pairs])

        self.judge.same_frequency("pm.sample against draw", events(exact), events(sampled))


def span_of_loss(marginal):
    """A loss that is hardly ever passed, and a bound by Cauchy–Schwarz on the expected loss beyond it."""
    low, high = marginal.ppf(LEVELS[0]), marginal.ppf(LEVELS[-1])
    chance_beyond = 2 * low.size * LEVELS[0]
    mean = marginal.mean()
    root_mean_square = np.sqrt(2 * np.sum(marginal.var() + (mean - mean.mean()) ** 2))
    return high.max() - low.min(), root_mean_square * np.sqrt(chance_beyond)
